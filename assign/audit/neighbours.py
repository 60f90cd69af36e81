"""Each sequence's nearest records with itself left out, kept only where they cast doubt on its name."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
NO_ENTRY = -1

_CLUSTERS_ALIGNED = 24
_KEPT = 20  # neighbours of the sequence's own species, and as many of others
_SAMPLED = 32
_CHANCE_DISTANCE = 0.33  # fragments from different parts of a barcode align no better than this


class Neighbour(NamedTuple):
    entry: int
    label: int
    specimens: int
    differences: int
    compared: int
    shared_rank: int  # the deepest, down to species, at which the two names agree; -1 if none
    split_rank: int  # the highest at which they disagree; RANK_COUNT if none


class Neighbourhood(NamedTuple):
    entry: int  # NO_ENTRY for a record that the index does not hold
    label: int
    sites: int
    table: Ints  # rows of `Neighbour`; an array, since there may be a hundred thousand of these

    def neighbours(self) -> list[Neighbour]:
        return list(map(Neighbour._make, self.table.tolist()))


def far_differences(sites: int | NDArray[np.integer]) -> NDArray[np.float64]:
    return np.asarray(np.maximum(FAR_SHARE * sites, FEWEST_FAR_DIFFERENCES))


def doubtful_neighbourhoods(
    library: Library, pool: Pool, labels: Ints, entries: Longs
) -> dict[int, Neighbourhood]:
    """By place in the pool. One specimen of each of `entries` is left out; NO_ENTRY is always in doubt."""
    index = library.index
    leave_out = np.column_stack([entries, np.zeros((len(entries), 2), np.int64)])
    hits = index.search(pool, _CLUSTERS_ALIGNED, library.scope, leave_out=leave_out, both_strands=False)
    table = hits.table[:, : max(hits.counts.max(), 1)]
    found = np.arange(table.shape[1]) < hits.counts[:, None]
    hit_labels = index.cluster_taxa[np.where(found, table[..., columns.CLUSTER], 0)]
    shared, split = _compare_names(index, labels[:, None], hit_labels)
    called = np.cumsum(np.bitwise_count(pool.codes) == 1)
    sites = np.diff(np.append(0, called)[pool.starts])

    apart = np.where(found, table[..., columns.DISTANCE] * columns.DISTANCE_UNIT * sites[:, None], np.inf)
    own = np.where(shared == SPECIES, apart, np.inf)
    rival = np.where(split <= SPECIES, apart, np.inf).min(axis=1)
    far = far_differences(sites)
    companions = (table[..., columns.SPECIMENS] * (own < far[:, None])).sum(axis=1)
    species = index.taxa.lineages[labels, SPECIES]
    others = np.where(species == NO_TAXON, 0, library.depths[species] - 1)
    doubtful = (
        (entries == NO_ENTRY)
        | (companions < np.minimum(others, 2))
        | (rival < np.minimum(own.min(axis=1) + 1.5, far))
        | (found[:, 0] & (split[:, 0] <= ORDER))
    )

    neighbourhoods = {}
    for query in np.flatnonzero(doubtful).tolist():
        near = table[query, :, [columns.ENTRY, columns.SPECIMENS, columns.DIFFERENCES, columns.COMPARED]]
        rows = np.column_stack([near[0], hit_labels[query], *near[1:], shared[query], split[query]])
        rows = rows[found[query]]
        entry, label = int(entries[query]), int(labels[query])
        sequence = pool.codes[pool.starts[query] : pool.starts[query + 1]]
        kin = _unseen_kin(
            library, sequence, entry, label, rows[:, 0], bool(companions[query] < others[query])
        )
        neighbourhoods[query] = Neighbourhood(entry, label, int(sites[query]), _trimmed([rows, *kin]))
    return neighbourhoods


def _compare_names(index: Index, ours: Ints, theirs: Ints) -> tuple[Ints, Ints]:
    """The `shared_rank` and `split_rank` of labels. An open name disagrees with nothing below its own rank."""
    shared, split = np.full(theirs.shape, -1, np.int32), np.full(theirs.shape, RANK_COUNT, np.int32)
    for rank in range(SPECIES + 1):
        our, their = index.taxa.lineages[ours, rank], index.taxa.lineages[theirs, rank]
        named = (our != NO_TAXON) & (their != NO_TAXON)
        shared[named & (our == their)] = rank
        split[named & (our != their) & (split == RANK_COUNT)] = rank
    return shared, split


def _unseen_kin(
    library: Library, sequence: Codes, entry: int, label: int, seen: Ints, some_are_far: bool
) -> list[Ints]:
    """A misnamed sequence is too far from its supposed kin for the search to find them, so measure a sample.

    The kin are its own species, and the first wider taxon that has other specimens.
    """
    index, depths = library.index, library.depths
    lineage = index.taxa.lineages[label, : SPECIES + 1].tolist()
    own = label if lineage[SPECIES] == NO_TAXON else lineage[SPECIES]
    wider = [taxon for taxon in lineage if taxon != NO_TAXON and depths[taxon] > depths[own]][-1:]
    measured = []
    passed = np.append(seen, entry)
    for taxon in [own, *wider]:
        first, last = index.cluster_ranges(np.array(taxon)).tolist()
        starts = index.clusters.member_starts[first : last + 1]
        inside = int(((passed >= starts[0]) & (passed < starts[-1])).sum())
        if taxon == own:
            known, spent = inside, (starts[0], starts[-1])
            if inside > 2 or inside == starts[-1] - starts[0] or (inside == 2 and not some_are_far):
                continue
            sample = np.union1d(_spread(starts[:-1]), _spread(range(starts[0], starts[-1])))
        elif inside > known:
            continue
        else:
            sample = _spread(starts[:-1])
            sample = sample[(sample < spent[0]) | (sample >= spent[1])]
        sample = sample[(library.scope.specimens[sample] > 0) & ~np.isin(sample, passed)]
        measured.append(_measure(library, sequence, label, sample))
    return measured


def _spread(items: Longs | range) -> Longs:
    return np.array(items[:: -(-len(items) // _SAMPLED)], np.int64)


def _measure(library: Library, sequence: Codes, label: int, entries: Longs) -> Ints:
    index = library.index
    pool = entry_pool(index.clusters, entries)
    differences, compared = distances(sequence, np.split(pool.codes, pool.starts[1:])[:-1])
    labels, specimens = index.entry_taxa[entries], library.scope.specimens[entries]
    names = _compare_names(index, np.array([label], np.int32), labels)
    overlap = 2 * compared >= np.minimum(np.diff(pool.starts), len(sequence))
    rows = np.column_stack([entries, labels, specimens, differences, compared, *names])
    return rows[overlap & (differences < _CHANCE_DISTANCE * compared)]


def _trimmed(parts: list[Ints]) -> Ints:
    """The nearest few at each degree of kinship."""
    rows = np.concatenate(parts).astype(np.int32)
    shared = rows[:, Neighbour._fields.index("shared_rank")]
    order = np.lexsort((rows[:, 3] / rows[:, 4], shared))
    place = np.arange(len(rows)) - np.searchsorted(shared[order], shared[order])
    return rows[np.sort(order[place < _KEPT])]
