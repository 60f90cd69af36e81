"""Align sequences in pairs, from Python. All are taken to be on the same strand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from refdb.jit import kernel
from refdb.search.alignment import WORST, Aligner, align_blocks, new_aligner
from refdb.search.anchors import mark_seeds
from refdb.search.blocks import MAX_BLOCKS, project_row, tally
from refdb.search.pool import Pool, pool_of
from refdb.search.scoring import Ints
from refdb.sequence import Codes

MATCHES, SUBSTITUTIONS, GAPS, SCORE, BLOCKS = range(5)


class Alignment(NamedTuple):
    score: int
    blocks: Ints  # rows of (query start, sequence start, length); none if the two share no word


class AlignedPairs(NamedTuple):
    tallies: Ints  # a row for each pair: MATCHES, SUBSTITUTIONS, GAPS, SCORE, BLOCKS
    blocks: Ints
    rows: Codes


def align(query: Codes, sequence: Codes) -> Alignment:
    aligned = _align_to(query, [sequence], width=0)
    return Alignment(int(aligned.tallies[0, SCORE]), aligned.blocks[0, : aligned.tallies[0, BLOCKS]])


def project(query: Codes, sequences: Sequence[Codes]) -> Codes:
    """Each sequence as a row in the query's coordinates, with 0 where it has no base."""
    return _align_to(query, sequences, width=len(query)).rows


def distances(query: Codes, sequences: Sequence[Codes]) -> tuple[Ints, Ints]:
    """The differences from each sequence, and the sites compared. A gap of any length counts as one."""
    tallies = _align_to(query, sequences, width=0).tallies
    differences = tallies[:, SUBSTITUTIONS] + tallies[:, GAPS]
    return differences, differences + tallies[:, MATCHES]


def align_pairs(pool: Pool, queries: Ints, sequences: Ints, width: int = 0) -> AlignedPairs:
    """Align numbered sequences of a pool. Pairs with the same query go faster side by side."""
    aligned = AlignedPairs(
        np.empty((len(queries), 5), np.int32),
        np.empty((len(queries), MAX_BLOCKS, 3), np.int32),
        np.empty((len(queries), width), np.uint8),
    )
    _align_pairs(pool, queries, sequences, new_aligner(), aligned)
    return aligned


def _align_to(query: Codes, sequences: Sequence[Codes], width: int) -> AlignedPairs:
    others = np.arange(1, len(sequences) + 1, dtype=np.int32)
    return align_pairs(pool_of([query, *sequences]), np.zeros_like(others), others, width)


@kernel
def _align_pairs(pool: Pool, queries: Ints, sequences: Ints, aligner: Aligner, aligned: AlignedPairs) -> None:
    for pair in range(len(queries)):
        query = pool.codes[pool.starts[queries[pair]] : pool.starts[queries[pair] + 1]]
        sequence = pool.codes[pool.starts[sequences[pair]] : pool.starts[sequences[pair] + 1]]
        if pair == 0 or queries[pair] != queries[pair - 1]:
            mark_seeds(query, aligner.seeds, 1)
        blocks = aligned.blocks[pair][: align_blocks(query, sequence, WORST, aligner, aligned.blocks[pair])]
        matches, substitutions, _, gaps, score = tally(query, sequence, blocks, 0, len(sequence))
        row = aligned.tallies[pair]
        row[MATCHES], row[SUBSTITUTIONS], row[GAPS] = matches, substitutions, gaps
        row[SCORE], row[BLOCKS] = score, len(blocks)
        if aligned.rows.shape[1]:
            project_row(sequence, blocks, aligned.rows[pair])
        if pair + 1 == len(queries) or queries[pair] != queries[pair + 1]:
            mark_seeds(query, aligner.seeds, 0)
