"""An alignment's columns as site patterns, for parsimony and for the likelihood."""

import numpy as np
from numpy.typing import NDArray

from assign.trees.lanes import FLOAT_LANES, WORD_LANES, Floats, Record, Words, bits_as_floats, spread, store
from assign.trees.likelihood import BASES, EXPONENT, FACTOR, layout
from assign.trees.parsimony import CHUNK
from assign.trees.topology import BASE_SETS, PARTIAL, QUERY
from refdb.jit import step
from refdb.sequence import Codes
from refdb.simd import LANES, base_planes, count_bits, trailing_zeros

CONSTANT_PATTERNS = 4


@step
def choose_patterns(
    tree: Record, model: Record, alignment: Codes, length: int, columns: NDArray[np.int64], partials: Floats
) -> tuple[int, int]:
    """List the variable columns and weigh the patterns. Returns the counts of all sites and of those.

    A column where one base fits every sequence counts towards that base's constant pattern, gaps or
    not. Those four patterns come last. The query's bases go to `model.frequencies` as counts.
    """
    variable = 0
    for base in range(4):
        model.frequencies[base] = model.rates[base] = 0.0
    for start in range(0, length, LANES):
        inside = -1 if length - start >= LANES else (1 << (length - start)) - 1
        a = c = g = t = inside
        for leaf in range(tree.leaves):
            planes = base_planes(alignment, leaf * alignment.shape[1] + start)
            gap = ~(planes[0] | planes[1] | planes[2] | planes[3])
            a, c, g, t = (
                a & (planes[0] | gap),
                c & (planes[1] | gap),
                g & (planes[2] | gap),
                t & (planes[3] | gap),
            )
        only = (a & ~(c | g | t), c & ~(a | g | t), g & ~(a | c | t), t & ~(a | c | g))
        planes = base_planes(alignment, QUERY * alignment.shape[1] + start)
        for base in range(4):
            model.rates[base] += count_bits(only[base])
            model.frequencies[base] += count_bits(planes[base] & inside)
        varying = inside & ~(a | c | g | t)
        while varying:
            columns[variable] = start + trailing_zeros(varying)
            variable += 1
            varying &= varying - 1
    tree.blocks = (variable + CONSTANT_PATTERNS + FLOAT_LANES - 1) // FLOAT_LANES
    tree.chunks = (variable + CONSTANT_PATTERNS + CHUNK - 1) // CHUNK
    sites = 0.0
    for pattern in range(tree.blocks * FLOAT_LANES):
        base = pattern - variable
        partials[pattern] = 1.0 if base < 0 else model.rates[base] if base < CONSTANT_PATTERNS else 0.0
        sites += partials[pattern]
    return max(int(sites), 1), variable


@step
def set_leaf_bases(tree: Record, sets: Words, leaf: int, patterns: Codes) -> None:
    """A leaf's bit planes from its codes, which fill whole chunks. No base means any base."""
    for word in range(tree.chunks * WORD_LANES):
        planes = base_planes(patterns, word * LANES)
        gap = ~(planes[0] | planes[1] | planes[2] | planes[3])
        for base in range(4):
            row = 4 * (leaf * tree.chunks + word // WORD_LANES) + base
            sets[row * WORD_LANES + word % WORD_LANES] = planes[base] | gap
    tree.fresh[leaf] |= BASE_SETS


@step
def set_leaf_partials(tree: Record, sets: Words, partials: Floats) -> None:
    for leaf in range(tree.leaves):
        row, block_rows, _ = layout(tree, leaf)
        for block in range(tree.blocks):
            store(partials, row + FACTOR, spread(1.0))
            store(partials, row + EXPONENT, spread(0.0))
            word, shift = block >> 2, FLOAT_LANES * (block & 3)
            first = 4 * (leaf * tree.chunks + word // WORD_LANES) * WORD_LANES + word % WORD_LANES
            for base in range(4):
                store(partials, row + BASES + base, bits_as_floats(sets[first + base * WORD_LANES] >> shift))
            row += block_rows
        tree.fresh[leaf] |= PARTIAL


@step
def gather_patterns(
    tree: Record, sets: Words, alignment: Codes, columns: NDArray[np.int64], variable: int, patterns: Codes
) -> None:
    for pattern in range(variable, tree.chunks * CHUNK):
        patterns[pattern] = 1 << (pattern - variable) if pattern < variable + CONSTANT_PATTERNS else 0
    for leaf in range(tree.leaves):
        for pattern in range(np.uint64(variable)):
            patterns[pattern] = alignment[leaf, np.uint64(columns[pattern])]
        set_leaf_bases(tree, sets, leaf, patterns)
