"""Cases with known answers, made by leaving a specimen, a species, a genus or a family out of a reference."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdb.limits import QUERY_LENGTH
from refdb.ranks import FAMILY, GENUS, NO_TAXON, SPECIES
from refdb.search.clustering import entry_pool
from refdb.search.index import Index
from refdb.search.pool import Pool, pool_of, starts_of
from refdb.search.scoring import Ints, Longs

NOVEL_SHARE = 1 / 3
# In place of a rank: only the specimen itself is left out, or it was never in the search's scope.
SPECIMEN, NOTHING = -1, -2

_NOVEL_RANKS = {SPECIES: 0.87, GENUS: 0.10, FAMILY: 0.03}
# The share of novel cases at which those of species alone are NOVEL_SHARE against the known ones. Genera and
# families come on top: they are easy, and in the place of species would make the fit too sure.
_FITTED_SHARE = NOVEL_SHARE / (NOVEL_SHARE + (1 - NOVEL_SHARE) * _NOVEL_RANKS[SPECIES])
_FRAGMENT_SHARE = 0.3
_SHORTEST_TO_CUT = 150
_DRAWS_PER_SPECIES = 8


class Cases(NamedTuple):
    entries: Longs
    left_ranks: Longs  # the rank of the taxon that is left out, SPECIMEN or NOTHING
    windows: Longs  # the start and end of the bases that form the query

    def take(self, selection: slice | NDArray[np.bool_] | NDArray[np.integer]) -> "Cases":
        return Cases(*(field[selection] for field in self))

    def lineages(self, index: Index) -> Ints:
        return index.taxa.lineages[index.entry_taxa[self.entries]]

    def queries(self, index: Index) -> Pool:
        whole = entry_pool(index.clusters, self.entries)
        spans = (whole.starts[:-1, None] + self.windows).tolist()
        return pool_of([whole.codes[start:end] for start, end in spans])

    def leave_out(self, index: Index) -> Longs:
        taxa = self.lineages(index)[np.arange(len(self.entries)), self.left_ranks]
        ranges = np.where(self.left_ranks[:, None] < 0, 0, index.cluster_ranges(taxa))
        return np.column_stack([np.where(self.left_ranks == NOTHING, -1, self.entries), ranges])


def draw_cases(
    index: Index,
    specimens: Ints,
    count: int,
    rng: np.random.Generator,
    *,
    novel_share: float = _FITTED_SHARE,
    fragment_share: float = _FRAGMENT_SHARE,
) -> Cases:
    """Up to `count` cases in random order, from the `specimens` of each entry, all species alike.

    A specimen can be left out only where its species has another. With few such species there are few
    cases of either kind, since the share of novel ones must hold.
    """
    depths = index.depths(specimens)
    species = np.flatnonzero((index.taxa.lineages[:, SPECIES] == np.arange(len(depths))) & (depths > 0))
    sampled = species[depths[species] > 1]
    count = min(count, _DRAWS_PER_SPECIES * len(sampled))
    novel = round(count * novel_share)
    drawn = np.concatenate(
        [
            np.resize(rng.permutation(pool), size)
            for pool, size in ((species, novel), (sampled, count - novel))
        ]
    )
    before = starts_of(specimens)
    first = before[index.clusters.member_starts[index.cluster_ranges(drawn)[:, 0]]]
    entries = (
        np.searchsorted(before, first + (rng.random(count) * depths[drawn]).astype(np.int64), side="right")
        - 1
    )

    left_ranks = np.full(count, SPECIMEN)
    left_ranks[:novel] = rng.choice(list(_NOVEL_RANKS), novel, p=list(_NOVEL_RANKS.values()))
    unnamed = index.taxa.lineages[drawn, left_ranks] == NO_TAXON
    left_ranks[unnamed & (left_ranks != SPECIMEN)] = SPECIES
    return Cases(entries, left_ranks, draw_windows(index, entries, rng, fragment_share)).take(
        rng.permutation(count)
    )


def draw_windows(index: Index, entries: Longs, rng: np.random.Generator, fragment_share: float) -> Longs:
    """Whole sequences, but for a share that is cut to between a twelfth and all of its length."""
    lengths = np.diff(index.clusters.extents[entries])[:, 0].astype(np.int64)
    shortest = np.maximum(lengths / 12, 40)
    cut = (rng.random(len(entries)) < fragment_share) & (lengths >= _SHORTEST_TO_CUT)
    kept = np.where(
        cut, shortest * (lengths / shortest) ** np.sqrt(rng.random(len(entries))), lengths
    ).astype(np.int64)
    kept = np.minimum(kept, QUERY_LENGTH)  # a generic marker's records may be whole genomes
    starts = (rng.random(len(entries)) * (lengths - kept + 1)).astype(np.int64)
    return np.column_stack([starts, starts + kept])
