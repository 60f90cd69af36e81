"""Find the gapless segments that two sequences share, and chain the best of them."""

from refdb.jit import inlined_step
from refdb.search.scoring import MATCH, MISMATCH, Ints, base_number, compare, gap_cost
from refdb.sequence import Codes
from refdb.simd import LANES, trailing_zeros

SEED = 8
SEED_TABLE = 4**SEED
MAX_SEGMENTS = 96
QUERY_START, SEQUENCE_START, LENGTH, SCORE, CHAIN_SCORE, PREVIOUS = range(6)
SEGMENT_FIELDS = 6

_DROP = 20  # an extension ends when its score falls this far below its best


@inlined_step
def mark_seeds(query: Codes, seeds: Ints, present: int) -> None:
    """Set `seeds[word]` to one past the word's first start in the query; with `present` 0, undo that."""
    word = run = 0
    for i in range(len(query) - 1, -1, -1):
        base = base_number(query[i])
        run = run + 1 if base < 4 else 0
        word = (word >> 2) | ((base & 3) << (2 * SEED - 2))
        if run >= SEED:
            seeds[word] = (i + 1) * present


@inlined_step
def _extend_right(query: Codes, i: int, sequence: Codes, j: int) -> tuple[int, int]:
    """The length and score of the best gapless extension from (i, j)."""
    room = min(len(query) - i, len(sequence) - j)
    penalty = best = best_length = 0
    for offset in range(0, room, LANES):
        differ = compare(query, i + offset, sequence, j + offset, room - offset)[1]
        while differ:
            length = offset + trailing_zeros(differ)
            differ &= differ - 1
            score = MATCH * length - penalty
            best_length = length if score > best else best_length
            best = max(best, score)
            if score < best - _DROP:
                return best_length, best
            penalty += MATCH - MISMATCH
    score = MATCH * room - penalty
    return (room, score) if score > best else (best_length, best)


@inlined_step
def _extend_left(query: Codes, i: int, sequence: Codes, j: int) -> tuple[int, int]:
    score = best = best_length = 0
    for length in range(1, min(i, j) + 1):
        score += MATCH if query[i - length] & sequence[j - length] else MISMATCH
        if score > best:
            best, best_length = score, length
        elif score < best - _DROP:
            break
    return best_length, best


@inlined_step
def find_segments(query: Codes, seeds: Ints, sequence: Codes, segments: Ints) -> int:
    """Walk along `sequence`, extend each shared word, and go on from the end of each good segment."""
    enough = MATCH * (SEED if min(len(query), len(sequence)) < 128 else SEED + 4)
    found = word = run = j = 0
    while j < len(sequence) and found < MAX_SEGMENTS:
        base = base_number(sequence[j])
        run = run + 1 if base < 4 else 0
        word = ((word << 2) | (base & 3)) & (SEED_TABLE - 1)
        j += 1
        if run < SEED or seeds[word] == 0:
            continue
        i, start = seeds[word] - 1, j - SEED
        right, right_score = _extend_right(query, i, sequence, start)
        left, left_score = _extend_left(query, i, sequence, start)
        if left_score + right_score >= enough:
            segments[found, QUERY_START] = i - left
            segments[found, SEQUENCE_START] = start - left
            segments[found, LENGTH] = left + right
            segments[found, SCORE] = left_score + right_score
            found += 1
            j, run = start + right, 0
    return found


@inlined_step
def overlap(segments: Ints, first: int, second: int) -> int:
    """The sites to cut from the start of one segment so that it follows another in both sequences."""
    in_query = segments[first, QUERY_START] - segments[second, QUERY_START]
    in_sequence = segments[first, SEQUENCE_START] - segments[second, SEQUENCE_START]
    cut: int = segments[first, LENGTH] + max(in_query, in_sequence)
    return cut


@inlined_step
def chain_segments(segments: Ints, count: int, query_length: int, sequence_length: int) -> int:
    """Link the colinear segments with the best total, through PREVIOUS, and return the last of them.

    A chain scores its segments, less a gap for each change of diagonal, less half a point for each
    pair of sites that lies between segments or before the nearer end.
    """
    last, best = -1, -(1 << 30)
    for b in range(count):
        i, j = segments[b, QUERY_START], segments[b, SEQUENCE_START]
        lead, previous = -(min(i, j) >> 1), -1
        for a in range(b):
            cut = overlap(segments, a, b)
            if cut < segments[b, LENGTH]:
                shift = abs(i - j - segments[a, QUERY_START] + segments[a, SEQUENCE_START])
                joined = segments[a, CHAIN_SCORE] - gap_cost(shift) - (MATCH * cut if cut > 0 else -cut >> 1)
                if joined > lead:
                    lead, previous = joined, a
        segments[b, CHAIN_SCORE] = lead + segments[b, SCORE]
        segments[b, PREVIOUS] = previous
        rest = min(query_length - i, sequence_length - j) - segments[b, LENGTH]
        if segments[b, CHAIN_SCORE] - (rest >> 1) > best:
            last, best = b, segments[b, CHAIN_SCORE] - (rest >> 1)
    return last
