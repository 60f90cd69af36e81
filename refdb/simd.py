"""Word and vector operations for kernels. LLVM lowers each to what the processor has."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic

LANES = 64
_WORD = ir.IntType(64)
_BYTES = ir.VectorType(ir.IntType(8), LANES)


def _load_bytes(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.load(builder.bitcast(builder.gep(data, [start]), _BYTES.as_pointer()), align=1)


@intrinsic
def base_planes(_: Any, codes: Any, start: Any) -> Any:
    """Four words, for A, C, G and T: bit i says that `codes[start + i]` allows the base.

    It reads 64 bytes from the start of a contiguous array's data without a bounds check,
    so the array must be padded.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = _load_bytes(context, builder, signature.args[0], *arguments)
        planes = []
        for bit in (1, 2, 4, 8):
            allowed = builder.icmp_unsigned("!=", builder.and_(block, _BYTES([bit] * LANES)), _BYTES(None))
            planes.append(builder.bitcast(allowed, _WORD))
        return context.make_tuple(builder, signature.return_type, planes)

    return types.UniTuple(types.int64, 4)(codes, types.int64), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, words: builder.ctpop(words[0])


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64."""

    def generate(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.cttz(words[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@intrinsic
def leading_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.ctlz(words[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate
