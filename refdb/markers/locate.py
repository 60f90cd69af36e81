"""Align sequences to a marker's profile, in time that grows with their length alone.

Seeds are extended without gaps into blocks, and the best chain of blocks in order is the alignment.
Scores are in bits, against bases drawn at the sequence's own composition, so that AT-rich DNA does not
pass for an AT-rich marker.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdb.jit import kernel, step
from refdb.markers import Marker
from refdb.markers.batch import Integers, concatenate
from refdb.markers.profile import SEED_SPAN, Profile, profile_of
from refdb.sequence import Codes

Scores = NDArray[np.float32]

MAX_BLOCKS = 24
_DROP = 16.0  # extension ends this far below its best score
_WEAKEST_BLOCK = 9.0
_SURE_BLOCK = 40.0
_GAP = 5.0
_FRAMESHIFT = 6.0
# The two bits of each unambiguous code, packed so that `_TWO_BITS >> 2 * code & 3` looks them up.
_TWO_BITS = 1 << 4 | 2 << 8 | 3 << 16


class Chains(NamedTuple):
    """Each sequence's alignment to the profile, on the strand given."""

    codes: Codes
    bounds: Integers
    scores: Scores
    counts: Integers
    blocks: Integers  # [sequence, block]: position, column, length

    def blocks_of(self, number: int) -> list[list[int]]:
        blocks: list[list[int]] = self.blocks[number, : self.counts[number]].tolist()
        return blocks


def align_to_profile(profile: Profile, sequences: Sequence[str]) -> Chains:
    codes, bounds = concatenate(sequences)
    size = len(sequences)
    blocks = np.zeros((size, MAX_BLOCKS, 3), np.int64)
    chains = Chains(codes, bounds, np.zeros(size, np.float32), np.zeros(size, np.int64), blocks)
    room = 64 + int(np.diff(bounds).max(initial=0)) // 8
    scratch = np.empty((room, 4), np.int64), np.empty((room, 2), np.float32), np.zeros(16, np.float32)
    reached = np.empty(1024, np.int64)
    _align(
        *chains, profile.scores, profile.seeds, profile.longest_insertion, profile.coding, *scratch, reached
    )
    return chains


def is_match(score: float, length: int) -> bool:
    """Whether a chain scores more than chance gives a sequence of this length."""
    return score >= 8 + 4.4 * math.log2(length + 16)


def within_loop(marker: Marker, blocks: Sequence[Sequence[int]]) -> bool:
    """Whether a chain lies in the marker's loop alone, where it proves little about place or strand."""
    if marker.loop is None:
        return False
    offset = profile_of(marker).start
    first, last = blocks[0][1] - offset, blocks[-1][1] + blocks[-1][2] - offset
    return marker.loop.start - SEED_SPAN <= first and last <= marker.loop.end + SEED_SPAN


def position_of(blocks: Sequence[Sequence[int]], column: int) -> tuple[int, int]:
    """Where a column's left edge falls in the sequence, and how many columns away the nearest block is."""
    distance, position = min(
        (max(first - column, column - first - length), start + column - first)
        for start, first, length in blocks
    )
    return position, max(distance, 0)


@kernel
def _align(
    codes: Codes,
    bounds: Integers,
    totals: Scores,
    counts: Integers,
    blocks: Integers,
    scores: Scores,
    seeds: NDArray[np.int16],
    longest_insertion: int,
    coding: bool,
    found: Integers,
    worth: Scores,
    background: Scores,
    reached: Integers,
) -> None:
    """Find each sequence's blocks from left to right, chain them, and write out the best chain.

    `found` holds a block's position, column, length and predecessor, and `worth` its score and its chain's.
    `reached` is how far each diagonal has been extended. `history` is the last bases, two bits each, from
    which `word` takes those at `SEED_OFFSETS`.
    """
    for number in range(len(bounds) - 1):
        first, size = bounds[number], bounds[number + 1] - bounds[number]
        strong = 0
        for position in range(size):
            code = codes[first + position]
            strong += (code == 2) | (code == 4)
        gc = (strong + 20) / (size + 50)
        background[1] = background[8] = math.log2((1 - gc) / 2)
        background[2] = background[4] = math.log2(gc / 2)
        for diagonal in range(len(reached)):
            reached[diagonal] = 0

        total = history = 0
        best, position = -1, 0
        while position < size and total < len(found):
            history = history << 2 | _TWO_BITS >> 2 * codes[first + position] & 3
            position += 1
            start = position - SEED_SPAN
            word = history >> 6 & 0xF000 | history >> 4 & 0xF00 | history >> 2 & 0xF0 | history & 0xF
            diagonal = start - seeds[word]
            if seeds[word] < 0 or start < reached[diagonal & 1023] or start < 0:
                continue
            column = start - diagonal
            room = min(size - start, len(scores) - column)
            ahead, gain = _extend(codes, first + start, scores, column, background, room, 1)
            room = min(start, column)
            behind, more = _extend(codes, first + start - 1, scores, column - 1, background, room, -1)
            reached[diagonal & 1023] = start + ahead
            if gain + more < _WEAKEST_BLOCK:
                continue
            found[total, 0], found[total, 1] = start - behind, column - behind
            found[total, 2], worth[total, 0] = behind + ahead, gain + more
            _link(codes, first, scores, background, found, worth, total, longest_insertion, coding)
            if best < 0 or worth[total, 1] > worth[best, 1]:
                best = total
            total += 1
            if gain + more > _SURE_BLOCK:
                position = max(position, start + ahead - 2 * SEED_SPAN)

        if best >= 0:
            totals[number] = worth[best, 1]
        count, block = 0, best
        while block >= 0 and count < MAX_BLOCKS:
            count, block = count + 1, found[block, 3]
        counts[number] = count
        for place in range(count - 1, -1, -1):
            for field in range(3):
                blocks[number, place, field] = found[best, field]
            best = found[best, 3]


@step
def _extend(
    codes: Codes, at: int, scores: Scores, column: int, background: Scores, room: int, direction: int
) -> tuple[int, float]:
    """The length and score of the best extension."""
    score = best = 0.0
    length = 0
    for taken in range(room):
        code = codes[np.uint64(at + direction * taken)]
        score += scores[np.uint64(column + direction * taken), code] - background[code]
        if score > best:
            best, length = score, taken + 1
        elif score < best - _DROP:
            break
    return length, best


@step
def _link(
    codes: Codes,
    first: int,
    scores: Scores,
    background: Scores,
    found: Integers,
    worth: Scores,
    new: int,
    longest_insertion: int,
    coding: bool,
) -> None:
    """Choose the predecessor. A shift of d bases costs `_GAP` + 1.5 log2(1 + d); overlaps count once."""
    start, column, length = found[new, 0], found[new, 1], found[new, 2]
    found[new, 3], worth[new, 1] = -1, worth[new, 0]
    for old in range(new - 1, max(new - 200, -1), -1):
        skipped_bases = start - found[old, 0] - found[old, 2]
        skipped_columns = column - found[old, 1] - found[old, 2]
        overlap = max(0, -min(skipped_bases, skipped_columns))
        shift = abs(skipped_bases - skipped_columns)
        if shift > longest_insertion or overlap >= min(length, found[old, 2]):
            continue
        cost = _GAP + 1.5 * math.log2(1.0 + shift)
        for taken in range(overlap):
            code = codes[first + start + taken]
            cost += scores[column + taken, code] - background[code]
        if coding and shift % 3:
            cost += _FRAMESHIFT
        if worth[old, 1] + worth[new, 0] - cost > worth[new, 1]:
            found[new, 3], worth[new, 1] = old, worth[old, 1] + worth[new, 0] - cost
