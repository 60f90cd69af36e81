"""Align references to a query so that no run of substitutions is lost to gaps.

The test reads a gap as missing data. An aligner would sooner open two gaps than accept a dozen differences in
a row, which would hide the very sites that tell the query apart.
"""

from collections.abc import Collection

import numpy as np

from refdb.search.pairwise import BLOCKS, SCORE, AlignedPairs, align_pairs
from refdb.search.pool import encode_pool
from refdb.search.scoring import Ints
from refdb.sequence import NO_BASE, Codes, encode

_LONGEST_DETOUR = 40
_MOST_SLIPS = 4  # a lost and a gained base are read errors, and explain a stretch with few edits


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
    return rows, aligned.tallies[:, SCORE]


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
