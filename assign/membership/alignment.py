"""Align references to a query, telling runs of substitutions from slips in the read.

The test reads a gap as missing data. An aligner would sooner open two gaps than accept a dozen differences in
a row, which hides the sites that tell the query apart. It also takes a lost and a gained base that lie close
together for several substitutions, which would reject a member.
"""

from collections.abc import Collection

import numpy as np

from assign.membership.patterns import with_gaps_unknown
from refdb.search.pairwise import BLOCKS, SCORE, AlignedPairs, align_pairs
from refdb.search.pool import encode_pool
from refdb.search.scoring import Ints
from refdb.sequence import ANY_BASE, NO_BASE, Codes, encode

_LONGEST_DETOUR = 40
_MOST_SLIPS = 4  # a lost and a gained base are read errors, and explain a stretch with few edits
_LEAST_EXPLAINED = 4
_CLEAN_FLANK = 6


def best_score(query: str, sequences: Collection[str]) -> int:
    return int(_align(query, sequences, width=0).tallies[:, SCORE].max(initial=0))


def align_to_query(query: str, sequences: Collection[str]) -> tuple[Codes, Ints]:
    """The query and each sequence as rows in the query's coordinates, and each sequence's score."""
    aligned = _align(query, sequences, width=len(query))
    rows = np.vstack([encode(query), aligned.rows])
    for number, (sequence, count) in enumerate(
        zip(sequences, aligned.tallies[:, BLOCKS].tolist(), strict=True)
    ):
        if count > 1:
            _straighten(rows[0], rows[1 + number], encode(sequence), aligned.blocks[number, :count].tolist())
    scores = aligned.tallies[:, SCORE]
    _mask_slips(rows[0], rows[1 + scores.argmax()])
    return rows, scores


def _align(query: str, sequences: Collection[str], width: int) -> AlignedPairs:
    others = np.arange(1, len(sequences) + 1, dtype=np.int32)
    return align_pairs(encode_pool([query, *sequences]), np.zeros_like(others), others, width)


def _straighten(query: Codes, row: Codes, sequence: Codes, blocks: list[list[int]]) -> None:
    """Undo each short, untidy detour that leaves a diagonal and comes back to it."""
    left_at: dict[int, int] = {}
    for query_start, sequence_start, length in blocks:
        shift = sequence_start - query_start
        if shift in left_at and query_start - left_at[shift] <= _LONGEST_DETOUR:
            span = slice(left_at[shift], query_start)
            # Each base of the query that a detour skips is matched by one that it skips in the sequence.
            edits = np.count_nonzero(row[span] & query[span] == 0) + np.count_nonzero(row[span] == NO_BASE)
            if edits > _MOST_SLIPS:
                row[span] = sequence[span.start + shift : span.stop + shift]
        left_at[shift] = query_start + length


def _mask_slips(query: Codes, nearest: Codes) -> None:
    """Blank each isolated cluster of differences that a shift of one base explains."""
    nearest = with_gaps_unknown(nearest)
    different = np.flatnonzero(query & nearest == 0)
    if len(different) < _LEAST_EXPLAINED:
        return
    for shift in (1, -1):
        misfits = query & np.roll(nearest, shift) == 0
        explained = different[~misfits[different]]
        stretch = np.cumsum(misfits)[explained]
        for number in np.flatnonzero(np.bincount(stretch) >= _LEAST_EXPLAINED):
            sites = explained[stretch == number]
            nearby = different[(different > sites[0] - _CLEAN_FLANK) & (different < sites[-1] + _CLEAN_FLANK)]
            if len(nearby) <= len(sites) + 1:  # the gained base fits neither way
                query[nearby] = ANY_BASE
