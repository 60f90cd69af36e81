"""Each sequence's nearest records with itself left out, kept only where they cast doubt on its name."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from assign.library import Library
from refdb.ranks import NO_TAXON, ORDER, RANK_COUNT, SPECIES
from refdb.search import hits as columns
from refdb.search.clustering import entry_pool
from refdb.search.index import Index
from refdb.search.pairwise import distances
from refdb.search.pool import Pool
from refdb.search.scoring import Ints, Longs
from refdb.sequence import Codes

FAR_SHARE = 0.03  # of the sites; few specimens lie farther than this from all others of their species
FEWEST_FAR_DIFFERENCES = 6
FOREIGN_SHARE = 0.25  # and few lie this far from all others of their family
NO_ENTRY = -1

_CLUSTERS_ALIGNED = 24
_KEPT = 20  # neighbours at each degree of kinship
_SAMPLED = 128
_ENOUGH_SEEN = 3
_MUST_OVERLAP = 0.75  # of a whole barcode's length
_CHANCE_DISTANCE = 0.33  # fragments from different parts of a barcode align no better than this


class Neighbour(NamedTuple):
    entry: int
    label: int
    specimens: int
    differences: int
    compared: int
    shared_rank: int  # the deepest, down to species, at which the two names agree; -1 if none
    split_rank: int  # the highest at which they disagree; RANK_COUNT if none

    @property
    def share(self) -> float:
        """Of the sites that differ; 1 for a sequence that should align and does not."""
        return self.differences / self.compared


class Neighbourhood(NamedTuple):
    entry: int  # NO_ENTRY for a record that the index does not hold
    label: int
    sites: int
    table: Ints  # rows of `Neighbour`; an array, since there may be a hundred thousand of these

    def neighbours(self) -> list[Neighbour]:
        return list(map(Neighbour._make, self.table.tolist()))


def doubtful_neighbourhoods(
    library: Library, pool: Pool, labels: Ints, entries: Longs
) -> dict[int, Neighbourhood]:
    """By place in the pool. One specimen of each of `entries` is left out; NO_ENTRY is always in doubt."""
    index = library.index
    leave_out = np.column_stack([entries, np.zeros((len(entries), 2), np.int64)])
    hits = index.search(pool, _CLUSTERS_ALIGNED, leave_out=leave_out, both_strands=False)
    table = hits.table[:, : max(hits.counts.max(), 1)]
    found = np.arange(table.shape[1]) < hits.counts[:, None]
    hit_labels = index.cluster_taxa[np.where(found, table[..., columns.CLUSTER], 0)]
    shared, split = _compare_names(index, labels[:, None], hit_labels)
    called = np.cumsum(np.bitwise_count(pool.codes) == 1)
    sites = np.diff(np.append(0, called)[pool.starts])

    apart = np.where(found, table[..., columns.DISTANCE] * columns.DISTANCE_UNIT * sites[:, None], np.inf)
    own = np.where(shared == SPECIES, apart, np.inf)
    rival = np.where(split <= SPECIES, apart, np.inf).min(axis=1)
    far = np.maximum(FAR_SHARE * sites, FEWEST_FAR_DIFFERENCES)
    companions = (table[..., columns.SPECIMENS] * (own < far[:, None])).sum(axis=1)
    species = index.taxa.lineages[labels, SPECIES]
    others = np.where(species == NO_TAXON, 0, library.depths[species] - 1)
    doubtful = (
        (entries == NO_ENTRY)
        | (companions < np.minimum(others, 2))
        | (rival < np.minimum(own.min(axis=1) + 1.5, far))
        | (apart[:, 0] >= FOREIGN_SHARE * sites)
        | (split[:, 0] <= ORDER)
    )

    neighbourhoods = {}
    for query in np.flatnonzero(doubtful).tolist():
        near = table[query, :, [columns.ENTRY, columns.SPECIMENS, columns.DIFFERENCES, columns.COMPARED]]
        rows = np.column_stack([near[0], hit_labels[query], *near[1:], shared[query], split[query]])
        rows = rows[found[query]]
        entry, label = int(entries[query]), int(labels[query])
        sequence = pool.codes[pool.starts[query] : pool.starts[query + 1]]
        kin = _measure(library, sequence, label, _unseen_kin(library, label, np.append(rows[:, 0], entry)))
        neighbourhoods[query] = Neighbourhood(
            entry, label, int(sites[query]), _trimmed(np.vstack([rows, kin]))
        )
    return neighbourhoods


def _compare_names(index: Index, ours: Ints, theirs: Ints) -> tuple[Ints, Ints]:
    """The `shared_rank` and `split_rank` of labels. A missing name disagrees with nothing."""
    shared, split = np.full(theirs.shape, -1, np.int32), np.full(theirs.shape, RANK_COUNT, np.int32)
    for rank in range(SPECIES + 1):
        our, their = index.taxa.lineages[ours, rank], index.taxa.lineages[theirs, rank]
        named = (our != NO_TAXON) & (their != NO_TAXON)
        shared[named & (our == their)] = rank
        split[named & (our != their) & (split == RANK_COUNT)] = rank
    return shared, split


def _unseen_kin(library: Library, label: int, seen: Longs) -> Longs:
    """A sample of the entries of its species, and of the first wider taxon, where the search met few or none.

    A misnamed sequence is too far from its supposed kin for a search to find them.
    """
    index, depths = library.index, library.depths
    lineage = [taxon for taxon in index.taxa.lineages[label, : SPECIES + 1].tolist() if taxon != NO_TAXON]
    wider = next((taxon for taxon in reversed(lineage) if depths[taxon] > depths[lineage[-1]]), lineage[-1])
    ranges = index.cluster_ranges(np.array([lineage[-1], wider], np.int32)).tolist()
    own, wide = (index.clusters.member_starts[first : last + 1] for first, last in ranges)
    in_own, in_wide = (int(((seen >= starts[0]) & (seen < starts[-1])).sum()) for starts in (own, wide))
    sample: set[int] = set()
    if in_own <= _ENOUGH_SEEN:
        sample.update(_spread(own[:-1]), _spread(range(own[0], own[-1])))
    if in_wide == in_own:
        sample.update(entry for entry in _spread(wide[:-1]) if not own[0] <= entry < own[-1])
    return np.array(sorted(sample.difference(seen.tolist())), np.int64)


def _spread(entries: Longs | range) -> list[int]:
    return list(map(int, entries[:: -(-len(entries) // _SAMPLED)]))


def _measure(library: Library, sequence: Codes, label: int, entries: Longs) -> Ints:
    """Rows of `Neighbour` for the entries that overlap the sequence, or are so long that they must."""
    index = library.index
    if len(entries) == 0:
        return np.empty((0, len(Neighbour._fields)), np.int32)
    pool = entry_pool(index.clusters, entries)
    differences, compared = distances(
        sequence, [pool.codes[start:end] for start, end in pairwise(pool.starts)]
    )
    shorter = np.minimum(np.diff(pool.starts), len(sequence))
    aligned = (2 * compared >= shorter) & (differences < _CHANCE_DISTANCE * compared)
    counts = (np.where(aligned, each, shorter) for each in (differences, compared))
    labels = index.entry_taxa[entries]
    names = _compare_names(index, np.array([label], np.int32), labels)
    rows = np.column_stack([entries, labels, index.specimens[entries], *counts, *names])
    kept: Ints = rows if aligned.all() else rows[aligned | (shorter >= _MUST_OVERLAP * _usual_length(index))]
    return kept


def _usual_length(index: Index) -> float:
    """That of a whole barcode: nine sequences in ten are no longer."""
    extents = index.clusters.extents[:: len(index.specimens) // 500 + 1]
    return float(np.sort(extents[:, 1] - extents[:, 0])[9 * len(extents) // 10])


def _trimmed(rows: Ints) -> Ints:
    """The nearest few at each degree of kinship."""
    _, _, _, differences, compared, shared, _ = rows.T
    order = np.lexsort((differences / compared, shared))
    place = np.arange(len(rows)) - np.searchsorted(shared[order], shared[order])
    return np.asarray(rows[np.sort(order[place < _KEPT])], np.int32)
