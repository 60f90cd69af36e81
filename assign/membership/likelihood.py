"""The finite-sites likelihood of a genealogy, by pruning, eight patterns at a time.

`partials[2 × node + slot, block, base, lane]` holds two copies of each node, so that a refused move costs
nothing to undo. `model` is the four base frequencies, then the three decay rates per mutation of the locus.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types

from assign.membership.genealogy import (
    CHANGED,
    HEIGHT,
    LEFT,
    MOVED,
    ORDER,
    PARENT,
    RIGHT,
    SLOT,
    STALE,
    Floats,
    Links,
)
from refdb.jit import inlined_step
from refdb.simd import intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


@intrinsic
def _join(_: Any, partials: Any, blocks: Any, frequencies: Any, left_edge: Any, right_edge: Any) -> Any:
    """Carry the second and third of `blocks` up their edges, and store their product in the first."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        from numba.core.cgutils import unpack_tuple

        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        data = builder.bitcast(array.data, _VECTOR.as_pointer())
        word, add, times = ir.IntType(64), builder.fadd, builder.fmul

        def addresses(block: Any) -> list[Any]:
            return [
                builder.gep(data, [builder.add(builder.mul(block, word(4)), word(base))]) for base in range(4)
            ]

        def spread(value: Any) -> Any:
            first = builder.insert_element(_VECTOR(None), value, word(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        target, left, right = map(addresses, unpack_tuple(builder, arguments[1]))
        pi, *edges = ([spread(value) for value in unpack_tuple(builder, values)] for values in arguments[2:])

        def carried(child: list[Any], edge: list[Any]) -> list[Any]:
            below = [builder.load(address, align=8) for address in child]
            classes = [add(times(pi[i], below[i]), times(pi[i + 2], below[i + 2])) for i in range(2)]
            anywhere = times(edge[4], add(*classes))
            redrawn = [add(times(edge[2 + i], classes[i]), anywhere) for i in range(2)]
            return [add(times(edge[base % 2], below[base]), redrawn[base % 2]) for base in range(4)]

        for address, *factors in zip(target, carried(left, edges[0]), carried(right, edges[1]), strict=True):
            builder.store(times(*factors), address, align=8)
        return context.get_dummy_value()

    return types.none(partials, blocks, frequencies, left_edge, right_edge), generate


@inlined_step
def _decay(x: float) -> float:
    """exp(−x). Within a species x is nearly always small, where the series is as exact and much quicker."""
    if x > 0.05:
        return math.exp(-x)
    square = x * x
    high = 1 / 24 - x * (1 / 120) + square * (1 / 720 - x * (1 / 5040))
    return 1 - x + square * (1 / 2 - x * (1 / 6) + square * high)


@inlined_step
def _edge(
    clock: Floats, per_class: tuple[float, float], node: int, child: int
) -> tuple[float, float, float, float, float]:
    """HKY along an edge, as the chances of keeping a base, redrawing it in its class, or redrawing it freely.

    P(a → b) = keep(a) [a = b] + within(a) π(b) [same class] + anywhere π(b), for purines and pyrimidines.
    """
    same_class = clock[1, node] / clock[1, child]
    purine, pyrimidine = clock[2, node] / clock[2, child], clock[3, node] / clock[3, child]
    within = ((same_class - purine) * per_class[0], (same_class - pyrimidine) * per_class[1])
    return purine, pyrimidine, within[0], within[1], 1 - same_class


@inlined_step
def log_likelihood(links: Links, clock: Floats, partials: Floats, weights: Floats, model: Floats) -> float:
    """Bring the stale nodes up to date, each in its other slot. Equal `weights` should stand together."""
    blocks = partials.shape[1]
    frequencies = (model[0], model[1], model[2], model[3])
    per_class = (1 / (model[0] + model[2]), 1 / (model[1] + model[3]))
    target = 0
    for rank in range(links.shape[1] // 2 - 1):
        node = links[ORDER, rank]
        if links[STALE, node] == MOVED:
            for rate in range(3):
                clock[1 + rate, node] = _decay(model[4 + rate] * clock[HEIGHT, node])
        if links[STALE, node]:
            links[STALE, node] = 0
            links[STALE, links[PARENT, node]] = max(links[STALE, links[PARENT, node]], CHANGED)
            links[SLOT, node] ^= 1
            left, right = links[LEFT, node], links[RIGHT, node]
            left_edge, right_edge = _edge(clock, per_class, node, left), _edge(clock, per_class, node, right)
            target = 2 * node + links[SLOT, node]
            left, right = 2 * left + links[SLOT, left], 2 * right + links[SLOT, right]
            for block in range(blocks):
                places = (target * blocks + block, left * blocks + block, right * blocks + block)
                _join(partials, places, frequencies, left_edge, right_edge)
    total, product = 0.0, 1.0
    for pattern in range(len(weights)):
        site = 0.0
        for base in range(4):
            site += model[base] * partials[target, pattern // LANES, base, pattern % LANES]
        product *= site
        if pattern + 1 == len(weights) or weights[pattern + 1] != weights[pattern] or product < 1e-150:
            total += weights[pattern] * math.log(product)
            product = 1.0
    return total
