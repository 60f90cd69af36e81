"""Global alignment with free end gaps: chain shared segments, then fill what lies between them."""

from typing import NamedTuple

import numpy as np

from refdb.jit import step
from refdb.search.anchors import (
    CHAIN_SCORE,
    LENGTH,
    MAX_SEGMENTS,
    PREVIOUS,
    QUERY_START,
    SEED_TABLE,
    SEGMENT_FIELDS,
    SEQUENCE_START,
    chain_segments,
    find_segments,
    overlap,
)
from refdb.search.blocks import add_block, order_blocks
from refdb.search.scoring import GAP_EXTEND, GAP_OPEN, MATCH, MISMATCH, Ints
from refdb.sequence import Codes

Span = tuple[int, int, int, int]  # start and end in the query, start and end in the sequence

_MAX_CELLS = 1 << 13  # a larger stretch without a shared word holds no homology worth the time
_FEW_CELLS = 128
_END_SLACK = 16  # the longest gap that is looked for past the last segment
WORST = -(1 << 20)
_FROM_LEFT, _FROM_ABOVE, _LEFT_GOES_ON, _ABOVE_GOES_ON = 1, 2, 4, 8


class Aligner(NamedTuple):
    """Scratch space for one thread."""

    seeds: Ints
    segments: Ints
    scores: Ints
    moves: Codes


def new_aligner() -> Aligner:
    return Aligner(
        np.zeros(SEED_TABLE, np.int32),
        np.empty((MAX_SEGMENTS, SEGMENT_FIELDS), np.int32),
        np.empty((_MAX_CELLS, 2), np.int32),
        np.empty(_MAX_CELLS, np.uint8),
    )


@step
def _fill_moves(
    rows: Codes, columns: Codes, end_row: bool, end_column: bool, aligner: Aligner
) -> tuple[int, int]:
    """Gotoh's recurrences from the corner (0, 0). Return the best cell at which the path may end.

    H(a, b) = max(H(a-1, b-1) + s(a, b), E(a, b), F(a, b)), where E(a, b) = max(E(a, b-1), H(a, b-1) - open)
    - extend, and F is the same down a column. The path ends in the far corner, or anywhere in the
    last row or the last column where `end_row` or `end_column` allows.
    """
    scores, moves, width = aligner.scores, aligner.moves, len(columns) + 1
    for b in range(width):
        scores[b, 0] = -GAP_OPEN - GAP_EXTEND * b if b else 0
        scores[b, 1] = WORST
    best, best_row, best_column = WORST, len(rows), len(columns)
    for a in range(1, len(rows) + 1):
        diagonal, left, across = scores[0, 0], -GAP_OPEN - GAP_EXTEND * a, WORST
        scores[0, 0], code = left, rows[a - 1]
        for b in range(1, width):
            above = scores[b, 0]
            move = _LEFT_GOES_ON * (across > left - GAP_OPEN) + _ABOVE_GOES_ON * (
                scores[b, 1] > above - GAP_OPEN
            )
            across = max(across, left - GAP_OPEN) - GAP_EXTEND
            down = max(scores[b, 1], above - GAP_OPEN) - GAP_EXTEND
            paired = diagonal + MISMATCH + (MATCH - MISMATCH) * (code & columns[b - 1] != 0)
            left = max(paired, down, across)
            moves[a * width + b] = move + (left > paired) * (_FROM_LEFT + (down >= across))
            scores[b, 0], scores[b, 1], diagonal = left, down, above
        if end_column and left > best:
            best, best_row = left, a
    for b in range(1 if end_row else width - 1, width):
        if scores[b, 0] > best:
            best, best_row, best_column = scores[b, 0], len(rows), b
    return best_row, best_column


@step
def _fill_with_one_gap(query: Codes, sequence: Codes, span: Span, blocks: Ints, count: int) -> int:
    """Put a single gap where it leaves the fewest differences."""
    i, end_i, j, end_j = span
    pairs = min(end_i - i, end_j - j)
    lead = best = before = 0
    for k in range(pairs):
        lead += (query[i + k] & sequence[j + k] != 0) - (
            query[end_i - pairs + k] & sequence[end_j - pairs + k] != 0
        )
        best, before = (lead, k + 1) if lead > best else (best, before)
    count = add_block(blocks, count, i, j, before)
    return add_block(blocks, count, end_i - pairs + before, end_j - pairs + before, pairs - before)


@step
def _fill(
    query: Codes, sequence: Codes, span: Span, cells: int, aligner: Aligner, blocks: Ints, count: int
) -> int:
    """Add the blocks for a stretch before, between or after segments, by a table of at most `cells`."""
    i, end_i, j, end_j = span
    pairs = min(end_i - i, end_j - j)
    if pairs == 0:
        return count
    leading = i == 0 and j == 0
    at_end = leading or (end_i == len(query) and end_j == len(sequence))
    height = min(end_i - i, pairs + _END_SLACK) if at_end else end_i - i
    width = min(end_j - j, pairs + _END_SLACK) if at_end else end_j - j
    # The leading stretch is aligned backwards, from the segment that holds it.
    rows = query[i:end_i][:: -1 if leading else 1][:height]
    columns = sequence[j:end_j][:: -1 if leading else 1][:width]
    gain = 0
    for k in range(pairs):
        gain += (MATCH - MISMATCH) * (rows[k] & columns[k] == 0)
    gaps_to_pay = 1 if at_end else 2 if height == width else 0
    if gain <= gaps_to_pay * (GAP_OPEN + GAP_EXTEND) or (height + 1) * (width + 1) > cells:
        if not at_end:
            return _fill_with_one_gap(query, sequence, span, blocks, count)
        return add_block(
            blocks, count, end_i - pairs if leading else i, end_j - pairs if leading else j, pairs
        )

    a, b = _fill_moves(rows, columns, at_end and height == end_i - i, at_end and width == end_j - j, aligner)
    state = 0
    while a and b:
        run = 0
        while a and b and not state and not aligner.moves[a * (width + 1) + b] & 3:
            a, b, run = a - 1, b - 1, run + 1
        if run:
            first_i, first_j = (end_i - a - run, end_j - b - run) if leading else (i + a, j + b)
            count = add_block(blocks, count, first_i, first_j, run)
            continue
        move = aligner.moves[a * (width + 1) + b]
        if (state or move & 3) == _FROM_LEFT:
            b, state = b - 1, _FROM_LEFT if move & _LEFT_GOES_ON else 0
        else:
            a, state = a - 1, _FROM_ABOVE if move & _ABOVE_GOES_ON else 0
    return count


@step
def align_blocks(query: Codes, sequence: Codes, worth_care: int, aligner: Aligner, blocks: Ints) -> int:
    """Align a sequence to the query whose seeds are marked. Return the number of blocks; 0 if unrelated.

    A chain that scores below `worth_care` gets one gap in each long stretch between its segments.
    """
    segments = aligner.segments
    found = find_segments(query, aligner.seeds, sequence, segments)
    if found == 0:
        return 0
    current = chain_segments(segments, found, len(query), len(sequence))
    cells = _MAX_CELLS if segments[current, CHAIN_SCORE] >= worth_care else _FEW_CELLS
    count, end_i, end_j = 0, len(query), len(sequence)
    while current >= 0:
        i, j = segments[current, QUERY_START], segments[current, SEQUENCE_START]
        length, previous = segments[current, LENGTH], segments[current, PREVIOUS]
        count = _fill(query, sequence, (i + length, end_i, j + length, end_j), cells, aligner, blocks, count)
        cut = max(overlap(segments, previous, current), 0) if previous >= 0 else 0
        end_i, end_j, current = i + cut, j + cut, previous
        count = add_block(blocks, count, end_i, end_j, length - cut)
    count = _fill(query, sequence, (0, end_i, 0, end_j), cells, aligner, blocks, count)
    return order_blocks(blocks, count)
