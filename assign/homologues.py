"""Choose each query's homologue set, by the rules of Munch et al. (2008), and lay out its alignment."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdb.jit import inlined_step, kernel, step
from refdb.ranks import GENUS, NO_TAXON, PHYLUM, RANK_COUNT, SPECIES
from refdb.search.blocks import project_row
from refdb.search.bytes import clear_bytes, copy_bytes
from refdb.search.hits import CANDIDATE, CLUSTER, ENTRY, SCORE, SPECIMENS, Hits, Scope, significant_score
from refdb.search.index import Index
from refdb.search.layout import Clusters, write_member
from refdb.search.pool import PADDING
from refdb.search.scoring import Ints
from refdb.sequence import Codes
from refdb.simd import LANES

MOST_HOMOLOGUES = 50
MOST_INCLUDED = 50
FEWEST_FOR_A_TREE = 5
_MOST_SPECIES = 30
_SPREAD = (0, 2, 3, 5, 6, 10)  # taxa wanted at each rank, from kingdom to genus


class Homologues(NamedTuple):
    """For a batch of queries. A *leader* is the nearest hit of a species, or of a label with no species."""

    lineages: Ints  # [query, hit, rank], for every hit
    leaders: Ints  # [query, leader]: hits, nearest first
    leader_counts: Ints
    leader_of: Ints  # [query, hit]
    chosen: Ints  # [query, homologue]: hits, nearest first; a haplotype may stand for several specimens
    sizes: Ints
    tree_sizes: Ints  # 0 where too few hits are significant
    lengths: Ints
    alignments: Codes  # [query, 1 + homologue, site]
    chosen_lineages: Ints  # [query, homologue, rank]


def choose_homologues(index: Index, scope: Scope, hits: Hits) -> Homologues:
    size, room = hits.table.shape[:2]
    lengths = np.diff(hits.queries.starts).astype(np.int32)
    most = MOST_HOMOLOGUES + (MOST_INCLUDED if len(scope.included_clusters) else 0)
    homologues = Homologues(
        np.empty((size, room, RANK_COUNT), np.int32),
        np.empty((size, hits.blocks.shape[1]), np.int32),
        np.zeros(size, np.int32),
        np.empty((size, room), np.int32),
        np.empty((size, most), np.int32),
        np.zeros(size, np.int32),
        np.zeros(size, np.int32),
        lengths,
        np.empty((size, most + 1, -(-int(lengths.max()) // LANES) * LANES), np.uint8),
        np.empty((size, most, RANK_COUNT), np.int32),
    )
    _choose(
        index.clusters,
        index.cluster_taxa,
        index.taxa.lineages,
        scope.included,
        index.significant,
        hits,
        np.empty((2, room), np.int32),
        np.zeros(index.widest + PADDING, np.uint8),
        homologues,
    )
    return homologues


@inlined_step
def write_hit(
    clusters: Clusters, hit: Ints, blocks: Ints, block_counts: Ints, member: Codes, row: Codes
) -> None:
    """Write a hit's sequence in the query's coordinates."""
    write_member(clusters, hit[CLUSTER], hit[ENTRY], member)
    project_row(member, blocks[hit[CANDIDATE]][: block_counts[hit[CANDIDATE]]], row)


@step
def _find_leaders(
    table: Ints, cluster_taxa: Ints, taxa: Ints, lineages: Ints, keys: Ints, leaders: Ints, leader_of: Ints
) -> int:
    count = 0
    for h in range(len(table)):
        label = cluster_taxa[table[h, CLUSTER]]
        for rank in range(RANK_COUNT):
            lineages[h, rank] = taxa[label, rank]
        keys[count] = label if taxa[label, SPECIES] == NO_TAXON else taxa[label, SPECIES]
        leader = 0
        while keys[leader] != keys[count]:
            leader += 1
        leader_of[h] = leader
        if leader == count:
            leaders[count] = h
            count += 1
    return count


@inlined_step
def _is_new(lineages: Ints, leaders: Ints, copies: Ints, hit: int, rank: int) -> bool:
    """Whether the hit names a taxon at this rank that no chosen leader before it does."""
    for leader in leaders:
        if leader < hit and copies[leader] and lineages[leader, rank] == lineages[hit, rank]:
            return False
    return bool(lineages[hit, rank] != NO_TAXON)


@step
def _count_copies(
    table: Ints, lineages: Ints, leaders: Ints, leader_of: Ints, included: NDArray[np.bool_], copies: Ints
) -> None:
    """How many times each hit enters the set.

    Of the hits with at least half the best score: the best of each of 30 species, then more genera,
    families, orders, classes and phyla, then further haplotypes of the chosen species, then further
    specimens of their haplotypes, up to 50. Included hits come on top.
    """
    cutoff = 0
    for h in range(len(table)):
        copies[h], cutoff = 0, max(cutoff, table[h, SCORE] // 2)
    count = 0
    for leader in leaders:
        if count < _MOST_SPECIES and (table[leader, SCORE] >= cutoff or leader == 0):
            copies[leader], count = 1, count + 1
    for rank in range(GENUS, PHYLUM - 1, -1):
        taxa = 0
        for leader in leaders:
            if taxa == _SPREAD[rank] or count == MOST_HOMOLOGUES:
                break
            if (copies[leader] or table[leader, SCORE] >= cutoff) and _is_new(
                lineages, leaders, copies, leader, rank
            ):
                taxa, count, copies[leader] = taxa + 1, count + 1 - copies[leader], 1
    for copy in range(MOST_HOMOLOGUES):
        before = count
        for h in range(len(table)):
            wanted = copies[h] == copy < table[h, SPECIMENS] and (copy > 0 or table[h, SCORE] >= cutoff)
            if wanted and count < MOST_HOMOLOGUES and copies[leaders[leader_of[h]]]:
                copies[h], count = copy + 1, count + 1
        if count == MOST_HOMOLOGUES or (copy and count == before):
            break
    for h in range(len(table)):
        if included[table[h, ENTRY]] and copies[h] == 0 and count < MOST_HOMOLOGUES + MOST_INCLUDED:
            copies[h], count = 1, count + 1


@kernel
def _choose(
    clusters: Clusters,
    cluster_taxa: Ints,
    taxa: Ints,
    included: NDArray[np.bool_],
    significant: float,
    hits: Hits,
    scratch: Ints,
    member: Codes,
    out: Homologues,
) -> None:
    keys, copies = scratch[0], scratch[1]
    for q in range(len(hits.counts)):
        if hits.counts[q] == 0:
            continue
        table, lineages, alignment = hits.table[q][: hits.counts[q]], out.lineages[q], out.alignments[q]
        out.leader_counts[q] = _find_leaders(
            table, cluster_taxa, taxa, lineages, keys, out.leaders[q], out.leader_of[q]
        )
        _count_copies(
            table, lineages, out.leaders[q][: out.leader_counts[q]], out.leader_of[q], included, copies
        )
        clear_bytes(alignment[0], 0, alignment.shape[1])
        copy_bytes(alignment[0], 0, hits.queries.codes, hits.queries.starts[q], out.lengths[q])
        threshold = significant_score(significant, out.lengths[q])
        size = sure = 0
        for h in range(len(table)):
            for _ in range(copies[h]):
                write_hit(
                    clusters, table[h], hits.blocks[q], hits.block_counts[q], member, alignment[size + 1]
                )
                for rank in range(RANK_COUNT):
                    out.chosen_lineages[q, size, rank] = lineages[h, rank]
                out.chosen[q, size] = h
                size, sure = size + 1, sure + (table[h, SCORE] >= threshold)
        out.sizes[q], out.tree_sizes[q] = size, size if sure >= FEWEST_FOR_A_TREE else 0
