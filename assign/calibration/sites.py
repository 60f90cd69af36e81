"""Compare hits with each other site by site, through bit masks over the query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.homologues import Homologues, write_hit
from refdb.jit import kernel, step
from refdb.search.blocks import gap_within
from refdb.search.bytes import copy_bytes
from refdb.search.hits import CANDIDATE, ENTRY, Hits
from refdb.search.index import Index
from refdb.search.layout import Clusters
from refdb.search.pool import PADDING
from refdb.search.scoring import Ints, Longs, compare
from refdb.sequence import Codes
from refdb.simd import LANES, count_bits

CANDIDATES = 8  # the nearest leaders, whose taxa get a probability
_HAPLOTYPES_SEEN = 12


class Sites(NamedTuple):
    margins: Ints  # [query, candidate, leader]: the leader's extra differences over the sites that both cover
    fixed: Ints  # [query, candidate]: differences from the query that all of the species' haplotypes have
    varying: Ints  # [query, candidate]: differences that only some of them have


def compare_sites(index: Index, hits: Hits, homologues: Homologues) -> Sites:
    size, leaders = homologues.leaders.shape
    width = homologues.alignments.shape[2]
    sites = Sites(
        np.empty((size, CANDIDATES, leaders), np.int32),
        np.empty((size, CANDIDATES), np.int32),
        np.empty((size, CANDIDATES), np.int32),
    )
    masks = np.empty((leaders + 2, 2, width // LANES), np.int64)
    member, row = np.zeros(index.widest + PADDING, np.uint8), np.empty(width, np.uint8)
    _compare_sites(index.clusters, hits, homologues, masks, member, row, sites)
    return sites


@step
def _write_masks(
    clusters: Clusters,
    query: Codes,
    hit: Ints,
    blocks: Ints,
    counts: Ints,
    member: Codes,
    row: Codes,
    masks: Longs,
) -> None:
    """The sites that a hit covers, and those where it differs. A gap is covered, and differs at one site."""
    write_hit(clusters, hit, blocks, counts, member, row)
    own = blocks[hit[CANDIDATE]]
    start, end = np.int64(clusters.extents[hit[ENTRY], 0]), np.int64(clusters.extents[hit[ENTRY], 1])
    for b in range(1, counts[hit[CANDIDATE]]):
        if gap_within(own, b, start, end):  # type: ignore[arg-type]
            opened = own[b - 1, 0] + own[b - 1, 2]
            copy_bytes(row, opened, query, opened, own[b, 0] - opened)
            row[opened] = query[opened] ^ 15
    for word in range(masks.shape[1]):
        same, differ, _ = compare(query, word * LANES, row, word * LANES, len(row))
        masks[0, word], masks[1, word] = same | differ, differ


@kernel
def _compare_sites(
    clusters: Clusters,
    hits: Hits,
    homologues: Homologues,
    masks: NDArray[np.int64],
    member: Codes,
    row: Codes,
    sites: Sites,
) -> None:
    one, species = masks[-1], masks[-2]
    for q in range(len(hits.counts)):
        query, table, leaders = homologues.alignments[q, 0], hits.table[q], homologues.leader_counts[q]
        for leader in range(leaders):
            hit = table[homologues.leaders[q, leader]]
            _write_masks(
                clusters, query, hit, hits.blocks[q], hits.block_counts[q], member, row, masks[leader]
            )
        for k in range(min(leaders, CANDIDATES)):
            for leader in range(leaders):
                margin = 0
                for word in range(masks.shape[2]):
                    margin += count_bits(masks[leader, 1, word] & masks[k, 0, word])
                    margin -= count_bits(masks[k, 1, word] & masks[leader, 0, word])
                sites.margins[q, k, leader] = margin
            for word in range(masks.shape[2]):
                species[0, word] = species[1, word] = masks[k, 1, word]
            seen = 1
            for h in range(homologues.leaders[q, k] + 1, hits.counts[q]):
                if homologues.leader_of[q, h] == k and seen < _HAPLOTYPES_SEEN:
                    _write_masks(
                        clusters, query, table[h], hits.blocks[q], hits.block_counts[q], member, row, one
                    )
                    seen += 1
                    for word in range(masks.shape[2]):
                        species[0, word] &= one[1, word] | ~one[0, word]
                        species[1, word] |= one[1, word]
            fixed = ever = 0
            for word in range(masks.shape[2]):
                fixed, ever = fixed + count_bits(species[0, word]), ever + count_bits(species[1, word])
            sites.fixed[q, k], sites.varying[q, k] = fixed, ever - fixed
