"""Vectors for kernels: 16 floats or 8 words, with arithmetic operators. LLVM fits them to the processor."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from refdb.simd import intrinsic

FLOAT_LANES = 16
WORD_LANES = 8

Vector = Any  # exists only inside kernels
Record = Any  # a NumPy record, which kernels pass by reference
Floats = NDArray[np.float32]
Words = NDArray[np.int64]


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, native: Any) -> None:
        super().__init__(name)
        self.native = native


_FLOATS = _VectorType("floats", ir.VectorType(ir.FloatType(), FLOAT_LANES))
_WORDS = _VectorType("words", ir.VectorType(ir.IntType(64), WORD_LANES))
_INTEGERS = ir.VectorType(ir.IntType(32), FLOAT_LANES)
_VECTOR_OF = {types.float32: _FLOATS, types.int64: _WORDS}

register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.native))


def aligned(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """A zeroed array that starts on a cache line, as vectors load fastest from."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype)


def new_record(dtype: np.dtype[Any]) -> Record:
    return aligned(1, dtype).view(np.recarray)[0]


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _VectorType):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS.native(ir.Undefined), number, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * FLOAT_LANES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation for an operation whose plain numbers stand for the same value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, value, kind) for value, kind in pairs))

    return generate


def _define_operator(function: Any, kind: _VectorType, emit: Callable[..., Any]) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return kind if kind in (left, right) else None

    type_callable(function)(lambda _: result_type)
    for operands in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(function, *operands)(_lanewise(emit))


_define_operator(operator.add, _FLOATS, ir.IRBuilder.fadd)
_define_operator(operator.sub, _FLOATS, ir.IRBuilder.fsub)
_define_operator(operator.mul, _FLOATS, ir.IRBuilder.fmul)
_define_operator(operator.truediv, _FLOATS, ir.IRBuilder.fdiv)
_define_operator(operator.and_, _WORDS, ir.IRBuilder.and_)
_define_operator(operator.or_, _WORDS, ir.IRBuilder.or_)


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR_OF[array_type.dtype].native.as_pointer()), [row])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """The `row`th vector of a contiguous float32 or int64 array of any shape, without a bounds check."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _VECTOR_OF[array.dtype](array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.int64, _VECTOR_OF[array.dtype]), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _FLOATS(types.float32), _lanewise(lambda builder, vector: vector)


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    def emit(builder: Any, *vectors: Any) -> Any:
        return _call(builder, "llvm.fmuladd.v16f32", _FLOATS.native, *vectors)

    return _FLOATS(first, second, addend), _lanewise(emit)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    return _FLOATS(first, second), _lanewise(_larger)


def _fold(builder: Any, vector: Any, emit: Callable[..., Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        lanes = list(range(2 * half))
        vector = emit(
            builder, _shuffle(builder, vector, lanes[:half]), _shuffle(builder, vector, lanes[half:])
        )
    return builder.extract_element(vector, ir.IntType(32)(0))


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(builder: Any, floats: Any) -> Any:
        wide = builder.fpext(floats, ir.VectorType(ir.DoubleType(), FLOAT_LANES))
        return _fold(builder, wide, ir.IRBuilder.fadd)

    return types.float64(_FLOATS), _lanewise(emit)


@intrinsic
def lane_max(_: Any, vector: Any) -> Any:
    return types.float32(_FLOATS), _lanewise(lambda builder, floats: _fold(builder, floats, _larger))


@intrinsic
def binary_scale(_: Any, vector: Any) -> Any:
    """For positive x: 2^-e and e, where e is the whole number with 1 ≤ x 2^-e < 2."""
    pair = types.UniTuple(_FLOATS, 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shift, bias, twice_bias = (_INTEGERS([number] * FLOAT_LANES) for number in (23, 127, 254))
        biased = builder.lshr(builder.bitcast(values[0], _INTEGERS), shift)
        factor = builder.bitcast(builder.shl(builder.sub(twice_bias, biased), shift), _FLOATS.native)
        exponent = builder.sitofp(builder.sub(biased, bias), _FLOATS.native)
        return context.make_tuple(builder, pair, [factor, exponent])

    return pair(_FLOATS), generate


@intrinsic
def bits_as_floats(_: Any, word: Any) -> Any:
    """The lowest 16 bits of a word, as zeros and ones."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low = builder.trunc(values[0], ir.IntType(FLOAT_LANES))
        return builder.uitofp(builder.bitcast(low, ir.VectorType(ir.IntType(1), FLOAT_LANES)), _FLOATS.native)

    return _FLOATS(types.int64), generate


@intrinsic
def without(_: Any, words: Any, unwanted: Any) -> Any:
    return _WORDS(_WORDS, _WORDS), _lanewise(
        lambda builder, kept, gone: builder.and_(kept, builder.not_(gone))
    )


@intrinsic
def bit_total(_: Any, words: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        return _fold(builder, _call(builder, "llvm.ctpop.v8i64", _WORDS.native, vector), ir.IRBuilder.add)

    return types.int64(_WORDS), _lanewise(emit)


@intrinsic
def any_bit(_: Any, words: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        lanes = builder.bitcast(
            builder.icmp_unsigned("!=", vector, vector.type(None)), ir.IntType(WORD_LANES)
        )
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return types.boolean(_WORDS), _lanewise(emit)


@intrinsic
def first_words(_: Any, words: Any) -> Any:
    pair = types.UniTuple(types.int64, 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = [builder.extract_element(values[0], ir.IntType(32)(lane)) for lane in range(2)]
        return context.make_tuple(builder, pair, lanes)

    return pair(_WORDS), generate
