"""Felsenstein's pruning under GTR+Γ, 16 site patterns at a time. Both engines use it.

For each block of patterns, the partial likelihood of a subtree is a run of vectors in `partials`: a
power of two that brings it near 1, the sum of the exponents taken out so far, and then one vector for
each category and base. A leaf is alike in every category, so it holds its four bases once.
The array starts with the patterns' weights.
"""

import math

import numpy as np

from assign.trees.lanes import (
    FLOAT_LANES,
    Floats,
    Record,
    Vector,
    aligned,
    binary_scale,
    lane_sum,
    load,
    multiply_add,
    spread,
    store,
)
from assign.trees.model import CATEGORIES, set_matrices
from assign.trees.topology import MAX_LEAVES, PARTIAL, children, claim_stale
from refdb.jit import inlined_step, step

FACTOR, EXPONENT, BASES = 0, 1, 2
LEAF_ROWS = BASES + 4
_INNER_ROWS = BASES + 4 * CATEGORIES
_FLOOR = 1e-16  # keeps clear of subnormal numbers, which are slow
_LOG_2 = math.log(2.0)


def new_partials(leaves: int, patterns: int) -> Floats:
    rows = 1 + leaves * (LEAF_ROWS + 3 * _INNER_ROWS)
    return aligned(rows * -(-patterns // FLOAT_LANES) * FLOAT_LANES, np.float32)


@inlined_step
def layout(tree: Record, end: int) -> tuple[int, int, int]:
    """The first row of an end's partial, and the rows from block to block and from category to category."""
    if end < MAX_LEAVES:
        return (1 + end * LEAF_ROWS) * tree.blocks, LEAF_ROWS, 0
    return (1 + tree.leaves * LEAF_ROWS + (end - MAX_LEAVES) * _INNER_ROWS) * tree.blocks, _INNER_ROWS, 4


@inlined_step
def _carry(model: Record, slot: int, category: int, partials: Floats, row: int) -> tuple[Vector, ...]:
    """A partial as seen from the other end of an edge: P(t) times the four bases at `row`."""
    a, c, g, t = (
        load(partials, row),
        load(partials, row + 1),
        load(partials, row + 2),
        load(partials, row + 3),
    )
    p = model.matrices[slot, category]
    return (
        multiply_add(t, p[3], multiply_add(g, p[2], multiply_add(c, p[1], a * p[0]))),
        multiply_add(t, p[7], multiply_add(g, p[6], multiply_add(c, p[5], a * p[4]))),
        multiply_add(t, p[11], multiply_add(g, p[10], multiply_add(c, p[9], a * p[8]))),
        multiply_add(t, p[15], multiply_add(g, p[14], multiply_add(c, p[13], a * p[12]))),
    )


@step
def merge(
    tree: Record,
    model: Record,
    partials: Floats,
    end: int,
    ends: tuple[int, int],
    lengths: tuple[float, float],
) -> None:
    """Make the partial of `end` that of a node with two subtrees on edges of the given lengths."""
    set_matrices(model, 0, lengths[0])
    set_matrices(model, 1, lengths[1])
    left, left_block, left_category = layout(tree, ends[0])
    right, right_block, right_category = layout(tree, ends[1])
    target = layout(tree, end)[0]
    for _ in range(tree.blocks):
        factor = load(partials, left + FACTOR) * load(partials, right + FACTOR)
        total = spread(0.0)
        for category in range(CATEGORIES):
            first = _carry(model, 0, category, partials, left + BASES + category * left_category)
            second = _carry(model, 1, category, partials, right + BASES + category * right_category)
            for base in range(4):
                product = multiply_add(first[base] * second[base], factor, _FLOOR)
                store(partials, target + BASES + 4 * category + base, product)
                total = total + product
        factor, exponent = binary_scale(total)
        store(partials, target + FACTOR, factor)
        exponent = exponent + load(partials, left + EXPONENT) + load(partials, right + EXPONENT)
        store(partials, target + EXPONENT, exponent)
        left, right, target = left + left_block, right + right_block, target + _INNER_ROWS


@step
def update_partial(tree: Record, model: Record, partials: Floats, end: int) -> None:
    for place in range(claim_stale(tree, end, PARTIAL) - 1, -1, -1):
        left, right = children(tree, tree.queue[place])
        merge(
            tree, model, partials, tree.queue[place], (left, right), (tree.length[left], tree.length[right])
        )


@step
def log_likelihood(
    tree: Record, model: Record, partials: Floats, first: int, second: int, length: float
) -> float:
    """The log-likelihood of two subtrees, whose partials are current, joined by an edge of `length`."""
    set_matrices(model, 0, length)
    left, left_block, left_category = layout(tree, first)
    right, right_block, right_category = layout(tree, second)
    logs, exponents = spread(0.0), spread(0.0)
    for block in range(tree.blocks):
        site = spread(_FLOOR * _FLOOR)
        for category in range(CATEGORIES):
            carried = _carry(model, 0, category, partials, left + BASES + category * left_category)
            row = right + BASES + category * right_category
            within = spread(0.0)
            for base in range(4):
                within = multiply_add(carried[base], load(partials, row + base) * model.root[base], within)
            site = site + within
        site = site * load(partials, left + FACTOR) * load(partials, right + FACTOR)
        factor, exponent = binary_scale(site * math.sqrt(2.0))
        # log m = 2 artanh((m − 1) / (m + 1)), by its series, for m within a factor √2 of 1
        z = (site * factor - 1.0) / (site * factor + 1.0)
        square = z * z
        series = multiply_add(square, multiply_add(square, multiply_add(square, 2 / 7, 2 / 5), 2 / 3), 2.0)
        exponent = exponent + load(partials, left + EXPONENT) + load(partials, right + EXPONENT)
        weights = load(partials, block)
        logs, exponents = multiply_add(z * series, weights, logs), multiply_add(exponent, weights, exponents)
        left, right = left + left_block, right + right_block
    result: float = lane_sum(logs) + _LOG_2 * lane_sum(exponents)
    return result


@step
def change_rate(tree: Record, model: Record, partials: Floats, end: int) -> float:
    """Λ, the changes to expect over all sites per unit length, given the data under an inner end."""
    row = layout(tree, end)[0]
    total = spread(0.0)
    for block in range(tree.blocks):
        mass, changing = spread(0.0), spread(0.0)
        for state in range(4 * CATEGORIES):
            weight = load(partials, row + block * _INNER_ROWS + BASES + state) * model.root[state]
            mass, changing = mass + weight, multiply_add(weight, model.leaving[state], changing)
        total = multiply_add(changing / mass, load(partials, block), total)
    rate: float = lane_sum(total)
    return rate
