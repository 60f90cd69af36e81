"""An alignment is a list of gapless blocks: rows of (query start, sequence start, length), in order."""

from refdb.jit import inlined_step
from refdb.search.bytes import clear_bytes, copy_bytes
from refdb.search.scoring import MATCH, MISMATCH, Ints, compare, gap_cost
from refdb.sequence import Codes
from refdb.simd import LANES, count_bits

MAX_BLOCKS = 128


@inlined_step
def add_block(blocks: Ints, count: int, i: int, j: int, length: int) -> int:
    if length <= 0 or count == MAX_BLOCKS:
        return count
    blocks[count, 0], blocks[count, 1], blocks[count, 2] = i, j, length
    return count + 1


@inlined_step
def order_blocks(blocks: Ints, count: int) -> int:
    """Sort blocks that were added in any order, and join those that touch."""
    for a in range(1, count):
        b = a
        while b and blocks[b - 1, 0] > blocks[b, 0]:
            for field in range(3):
                blocks[b - 1, field], blocks[b, field] = blocks[b, field], blocks[b - 1, field]
            b -= 1
    kept = min(count, 1)
    for b in range(1, count):
        i, j, length = blocks[kept - 1, 0], blocks[kept - 1, 1], blocks[kept - 1, 2]
        if blocks[b, 0] == i + length and blocks[b, 1] == j + length:
            blocks[kept - 1, 2] += blocks[b, 2]
        else:
            kept = add_block(blocks, kept, blocks[b, 0], blocks[b, 1], blocks[b, 2])
    return kept


@inlined_step
def gap_within(blocks: Ints, b: int, start: int, end: int) -> bool:
    """Whether the gap before block `b` lies inside the stretch from `start` to `end` of the sequence."""
    return bool(b > 0 and start < blocks[b - 1, 1] + blocks[b - 1, 2] and blocks[b, 1] < end)


@inlined_step
def tally(
    query: Codes, sequence: Codes, blocks: Ints, start: int, end: int
) -> tuple[int, int, int, int, int]:
    """Matches, substitutions, transversions, gaps and score. The bases run from `start` to `end`."""
    matches = substitutions = transversions = gaps = penalty = 0
    for b in range(len(blocks)):
        i, j, length = blocks[b, 0], blocks[b, 1], blocks[b, 2]
        for offset in range(0, length, LANES):
            same, differ, transversion = compare(query, i + offset, sequence, j + offset, length - offset)
            matches += count_bits(same)
            substitutions += count_bits(differ)
            transversions += count_bits(transversion)
        if gap_within(blocks, b, start, end):
            gaps += 1
            penalty += gap_cost(i - blocks[b - 1, 0] - blocks[b - 1, 2])
            penalty += gap_cost(j - blocks[b - 1, 1] - blocks[b - 1, 2])
    return matches, substitutions, transversions, gaps, MATCH * matches + MISMATCH * substitutions - penalty


@inlined_step
def project_row(sequence: Codes, blocks: Ints, row: Codes) -> None:
    """Write the sequence in the query's coordinates, with 0 where it has no base."""
    clear_bytes(row, 0, len(row))
    for b in range(len(blocks)):
        copy_bytes(row, blocks[b, 0], sequence, blocks[b, 1], blocks[b, 2])
