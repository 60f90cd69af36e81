"""Variation within each species, and the gap to its nearest neighbour."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdb.jit import kernel, step
from refdb.parallel import map_threads
from refdb.ranks import NO_TAXON, SPECIES
from refdb.search.blocks import project_row
from refdb.search.clustering import entry_pool
from refdb.search.hits import COMPARED, DIFFERENCES, DISTANCE, ENTRY
from refdb.search.index import Index, group_bounds
from refdb.search.layout import Clusters, write_member
from refdb.search.pairwise import BLOCKS, align_pairs
from refdb.search.pool import PADDING, Pool, starts_of
from refdb.search.scoring import Ints, Longs, base_number, compare
from refdb.sequence import Codes
from refdb.simd import LANES, count_bits

SEGREGATING, THETA, PI, MAX_WITHIN, SPLIT = range(5)

_MOST_PAIRED = 1000  # haplotypes of one species that are compared in all pairs
_NEIGHBOUR_CANDIDATES = 12
_BATCH = 1000


class Neighbours(NamedTuple):
    species: Ints  # NO_TAXON where nothing else aligns
    distances: NDArray[np.float64]


class _Scratch(NamedTuple):
    member: Codes
    rows: Codes
    bases: Ints  # [site, base]: specimens
    groups: Longs


def within_species(index: Index, species: NDArray[np.integer], link: float) -> NDArray[np.float64]:
    """A row of SEGREGATING, THETA, PI, MAX_WITHIN and SPLIT for each species; SPLIT is at distance `link`."""
    clusters, ranges = index.clusters, index.cluster_ranges(species)
    backbones = Pool(clusters.backbones, clusters.backbone_starts)
    widths, starts = np.diff(clusters.backbone_starts), starts_of(ranges[:, 1] - ranges[:, 0])

    def measure(bounds: tuple[int, int]) -> NDArray[np.float64]:
        own = ranges[slice(*bounds)]
        sizes = own[:, 1] - own[:, 0]
        firsts = starts_of(sizes)
        members = np.arange(firsts[-1]) + np.repeat(own[:, 0] - firsts[:-1], sizes)
        # The longest backbone of a species gives its sites.
        frames = members[np.lexsort((-widths[members], np.repeat(own[:, 0], sizes)))[firsts[:-1]]]
        aligned = align_pairs(backbones, np.repeat(frames, sizes).astype(np.int32), members.astype(np.int32))
        most = min(int(np.diff(clusters.member_starts[own]).max()), _MOST_PAIRED)
        scratch = _Scratch(
            np.zeros(index.widest + PADDING, np.uint8),
            np.zeros((most + 1, int(widths[frames].max()) + PADDING), np.uint8),
            np.empty((index.widest, 5), np.int32),
            np.empty(most, np.int64),
        )
        table = np.zeros((len(own), SPLIT + 1))
        block_counts = aligned.tallies[:, BLOCKS].copy()
        _measure(
            clusters, index.specimens, own, widths[frames], aligned.blocks, block_counts, link, scratch, table
        )
        return table

    return np.concatenate(list(map_threads(measure, group_bounds(starts, _BATCH))))


def nearest_species(index: Index, species: NDArray[np.integer]) -> Neighbours:
    """For each species, the other one with the closest haplotype to any of its own."""
    entry_species = index.taxa.lineages[index.entry_taxa, SPECIES]
    scope = index.scope(np.where(entry_species == NO_TAXON, 0, index.specimens).astype(np.int32))

    def search(entries: Longs) -> Ints:
        leave_out = np.column_stack([np.full(len(entries), -1), index.cluster_ranges(entry_species[entries])])
        queries = entry_pool(index.clusters, entries)
        hits = index.search(queries, _NEIGHBOUR_CANDIDATES, scope, leave_out=leave_out, both_strands=False)
        found = np.column_stack(
            [entry_species[entries], hits.table[:, 0, [DISTANCE, ENTRY, DIFFERENCES, COMPARED]]]
        )
        return found[hits.counts > 0]

    named = np.flatnonzero(entry_species != NO_TAXON)
    found = np.concatenate(list(map_threads(search, np.array_split(named, len(named) // _BATCH + 1))))
    found = found[np.lexsort((found[:, 1], found[:, 0]))]
    own, _, entries, differences, compared = found[np.flatnonzero(np.diff(found[:, 0], prepend=-1))].T
    neighbours = Neighbours(np.full(len(species), NO_TAXON, np.int32), np.full(len(species), np.nan))
    neighbours.species[np.searchsorted(species, own)] = entry_species[entries]
    neighbours.distances[np.searchsorted(species, own)] = differences / compared
    return neighbours


@step
def _diversity(bases: Ints, result: NDArray[np.float64]) -> None:
    """Per site, over the sites that n ≥ 2 specimens cover (n varies from site to site):

    θ = mean of [site segregates] / (1 + 1/2 + … + 1/(n-1)), and π = mean of (n² - Σ n_base²) / (n (n-1)).
    """
    covered = 0
    for site in range(len(bases)):
        n = squares = 0
        for base in range(4):
            n += bases[site, base]
            squares += bases[site, base] * bases[site, base]
        covered += n >= 2
        if squares < n * n:
            harmonic = 0.0
            for k in range(1, n):
                harmonic += 1 / k
            result[SEGREGATING] += 1
            result[THETA] += 1 / harmonic
            result[PI] += (n * n - squares) / (n * (n - 1))
    result[THETA] /= max(covered, 1)
    result[PI] /= max(covered, 1)


@step
def _compare_pairs(rows: Codes, width: int, link: float, groups: Longs, result: NDArray[np.float64]) -> None:
    """The largest distance, and whether single linkage leaves several groups.

    A pair that shares under a third of the sites says nothing on either count.
    """
    for a in range(len(rows)):
        groups[a], comparable = a, False
        for b in range(a):
            matches = differences = 0
            for site in range(0, width, LANES):
                same, differ, _ = compare(rows[a], site, rows[b], site, width - site)
                matches, differences = matches + count_bits(same), differences + count_bits(differ)
            if 3 * (matches + differences) < width:
                continue
            distance, comparable = differences / (matches + differences), True
            result[MAX_WITHIN] = max(result[MAX_WITHIN], distance)
            if distance <= link and groups[a] != groups[b]:
                kept, joined = min(groups[a], groups[b]), max(groups[a], groups[b])
                for row in range(a + 1):
                    groups[row] = kept if groups[row] == joined else groups[row]
        if not comparable:
            groups[a] = 0
    for row in range(len(rows)):
        result[SPLIT] = max(result[SPLIT], groups[row] != 0)


@kernel
def _measure(
    clusters: Clusters,
    specimens: Ints,
    ranges: Longs,
    widths: Longs,
    blocks: Ints,
    block_counts: Ints,
    link: float,
    scratch: _Scratch,
    table: NDArray[np.float64],
) -> None:
    aligned = 0
    for s in range(len(ranges)):
        first, last = clusters.member_starts[ranges[s, 0]], clusters.member_starts[ranges[s, 1]]
        if last - first == 1:
            aligned += 1
            continue
        bases = scratch.bases[: widths[s]]
        for site in range(len(bases)):
            for base in range(5):
                bases[site, base] = 0
        stride, kept = -((first - last) // _MOST_PAIRED), 0
        for cluster in range(ranges[s, 0], ranges[s, 1]):
            for entry in range(clusters.member_starts[cluster], clusters.member_starts[cluster + 1]):
                row = scratch.rows[kept]
                write_member(clusters, cluster, entry, scratch.member)
                project_row(scratch.member, blocks[aligned][: block_counts[aligned]], row)
                for site in range(len(bases)):
                    bases[site, base_number(row[site])] += specimens[entry]
                kept += (entry - first) % stride == 0
            aligned += 1
        _diversity(bases, table[s])
        _compare_pairs(scratch.rows[:kept], widths[s], link, scratch.groups, table[s])
