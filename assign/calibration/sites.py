"""Compare hits with each other site by site, through bit masks over the query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.homologues import Homologues, write_hit
from refdb.jit import inlined_step, kernel
from refdb.search.blocks import gap_within
from refdb.search.bytes import copy_bytes
from refdb.search.hits import CANDIDATE, ENTRY, Hits
from refdb.search.index import Index
from refdb.search.layout import Clusters
from refdb.search.pool import PADDING
from refdb.search.scoring import Ints, Longs, compare
from refdb.sequence import Codes
from refdb.simd import LANES, count_bits, leading_zeros, trailing_zeros

CANDIDATES = 8  # the nearest leaders, whose taxa get a probability
_HAPLOTYPES_SEEN = 12

# Kinds of difference. Some tell of another species, and some of a misread base.
_FIXED = 0  # every haplotype of the species has it
VARYING = 1  # only some have it
_QUERY_ALONE = 2  # every leader has it
_HIT_ALONE = 3  # no other leader has it
_NEAR_AN_END = 4  # where reads are poorest
_OFF_PHASE = 5  # not at the codon position that varies most
_AFTER_A_RUN = 6  # of one base, where polymerases slip
KINDS = 7
_END_SITES = 20


class Sites(NamedTuple):
    margins: Ints  # [query, candidate, leader]: the leader's extra differences over the sites that both cover
    kinds: Ints  # [query, candidate, kind]: how many of its differences from the query are of each kind


def compare_sites(index: Index, hits: Hits, homologues: Homologues) -> Sites:
    size, leaders = homologues.leaders.shape
    width = homologues.alignments.shape[2]
    sites = Sites(
        np.empty((size, CANDIDATES, leaders), np.int32),
        np.zeros((size, CANDIDATES, KINDS), np.int32),
    )
    masks = np.empty((leaders + 2, 2, width // LANES), np.int64)
    member, row = np.zeros(index.widest + PADDING, np.uint8), np.empty(width, np.uint8)
    _compare_sites(index.clusters, hits, homologues, masks, member, row, sites)
    return sites


@inlined_step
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
    start, end = clusters.extents[hit[ENTRY], 0], clusters.extents[hit[ENTRY], 1]
    for b in range(1, counts[hit[CANDIDATE]]):
        if gap_within(own, b, start, end):
            opened = own[b - 1, 0] + own[b - 1, 2]
            copy_bytes(row, opened, query, opened, own[b, 0] - opened)
            row[opened] = query[opened] ^ 15
    for word in range(masks.shape[1]):
        same, differ, _ = compare(query, word * LANES, row, word * LANES, len(row))
        masks[0, word], masks[1, word] = same | differ, differ


@inlined_step
def _most_varied_phase(masks: Longs) -> int:
    first = second = third = 0
    for word in range(masks.shape[2]):
        varied = 0
        for leader in range(len(masks)):
            varied |= masks[leader, 1, word]
        while varied:
            phase, varied = (word * LANES + trailing_zeros(varied)) % 3, varied & (varied - 1)
            first, second, third = first + (phase == 0), second + (phase == 1), third + (phase == 2)
    return 0 if first >= max(second, third) else 1 if second >= third else 2


@inlined_step
def _count_kinds(query: Codes, masks: Longs, k: int, phase: int, kinds: Ints) -> None:
    start, end = 1 << 30, 0
    for word in range(masks.shape[2]):
        if masks[k, 0, word]:
            start = min(start, word * LANES + trailing_zeros(masks[k, 0, word]))
            end = (word + 1) * LANES - leading_zeros(masks[k, 0, word])
    for word in range(masks.shape[2]):
        differ = everywhere = masks[k, 1, word]
        elsewhere = 0
        for leader in range(len(masks)):
            everywhere &= masks[leader, 1, word] | ~masks[leader, 0, word]
            elsewhere |= masks[leader, 1, word] if leader != k else 0
        kinds[_QUERY_ALONE] += count_bits(everywhere)
        kinds[_HIT_ALONE] += count_bits(differ & ~elsewhere)
        while differ:
            site, differ = word * LANES + trailing_zeros(differ), differ & (differ - 1)
            kinds[_NEAR_AN_END] += (site < start + _END_SITES) | (site >= end - _END_SITES)
            kinds[_OFF_PHASE] += site % 3 != phase
            before = max(site - 4, 0)
            kinds[_AFTER_A_RUN] += (
                query[before] & query[before + 1] & query[before + 2] & query[before + 3] != 0
            )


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
        blocks, block_counts = hits.blocks[q], hits.block_counts[q]
        for leader in range(leaders):
            hit = table[homologues.leaders[q, leader]]
            _write_masks(clusters, query, hit, blocks, block_counts, member, row, masks[leader])
        phase = _most_varied_phase(masks[:leaders])
        for k in range(min(leaders, CANDIDATES)):
            for leader in range(leaders):
                margin = 0
                for word in range(masks.shape[2]):
                    margin += count_bits(masks[leader, 1, word] & masks[k, 0, word])
                    margin -= count_bits(masks[k, 1, word] & masks[leader, 0, word])
                sites.margins[q, k, leader] = margin
            _count_kinds(query, masks[:leaders], k, phase, sites.kinds[q, k])
            for word in range(masks.shape[2]):
                species[0, word] = species[1, word] = masks[k, 1, word]
            seen = 1
            for h in range(homologues.leaders[q, k] + 1, hits.counts[q]):
                if homologues.leader_of[q, h] == k and seen < _HAPLOTYPES_SEEN:
                    _write_masks(clusters, query, table[h], blocks, block_counts, member, row, one)
                    seen += 1
                    for word in range(masks.shape[2]):
                        species[0, word] &= one[1, word] | ~one[0, word]
                        species[1, word] |= one[1, word]
            for word in range(masks.shape[2]):
                sites.kinds[q, k, _FIXED] += count_bits(species[0, word])
                sites.kinds[q, k, VARYING] += count_bits(species[1, word] & ~species[0, word])
