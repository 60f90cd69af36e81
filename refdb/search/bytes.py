"""Operations on contiguous byte arrays that numba's own loops are slow at. None checks its bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from refdb.simd import LANES, intrinsic


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [start])


@intrinsic
def copy_bytes(_: Any, target: Any, at: Any, source: Any, start: Any, length: Any) -> Any:
    """`target[at : at + length] = source[start : start + length]`, for a length of 0 or more."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to = _address(context, builder, signature.args[0], *arguments[0:2])
        origin = _address(context, builder, signature.args[2], *arguments[2:4])
        cgutils.raw_memcpy(builder, to, origin, arguments[4], 1)
        return context.get_dummy_value()

    return types.none(target, types.int64, source, types.int64, types.int64), generate


@intrinsic
def clear_bytes(_: Any, target: Any, at: Any, length: Any) -> Any:
    """`target[at : at + length] = 0`, for a length of 0 or more."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cgutils.memset(
            builder, _address(context, builder, signature.args[0], *arguments[:2]), arguments[2], 0
        )
        return context.get_dummy_value()

    return types.none(target, types.int64, types.int64), generate


@intrinsic
def at_least(_: Any, values: Any, start: Any, threshold: Any) -> Any:
    """A word whose bit i says that `values[start + i] >= threshold`. It reads 64 bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), LANES)
        address = _address(context, builder, signature.args[0], *arguments[:2])
        block = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        first = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        thresholds = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return builder.bitcast(builder.icmp_unsigned(">=", block, thresholds), ir.IntType(LANES))

    return types.int64(values, types.int64, types.uint8), generate
