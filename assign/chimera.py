"""Find a stretch of a query that comes from another species than the rest.

Windows alone cannot tell: those of a species that the reference lacks favour one relative here and
another there. A chimera is a near copy of two references, whose telling sites fall in separate runs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from assign.identify import Identifier
from assign.results import Identification
from assign.selection import select_records
from refdb.search.pairwise import project
from refdb.sequence import ANY_BASE, NO_BASE, encode, reverse_complement

_FEWEST_SITES = 4  # that two parents must explain beyond the best single one
_MOST_LEFT = 0.5  # unexplained differences for each explained one
_MOST_CHANCE = 0.005  # of so clean a run, were the telling sites in random order
_GAP_COST = 0.125  # of a site that a reference does not cover, in differences
_MAIN_PARENTS = 8
_BURST = 5  # bases

Costs = NDArray[np.float32]


@dataclass(slots=True, frozen=True)
class Splice:
    """The first and last base that tell of the other species, counted from 1, and how many do."""

    start: int
    end: int
    inside: str
    outside: str
    sites: int

    def __str__(self) -> str:
        return f"bases {self.start}-{self.end} match {self.inside}, the rest {self.outside}"


def find_splice(
    identifier: Identifier,
    sequence: str,
    whole: Identification,
    spans: Sequence[tuple[int, int]],
    pieces: Sequence[Identification],
) -> Splice | None:
    """Try as parents the best species of the whole sequence and of its pieces, which lie at `spans`."""
    names, costs = _parents(identifier, sequence, whole, spans, pieces)
    if len(set(names)) < 2:
        return None
    totals = costs.sum(axis=1)
    options = []
    for main in np.argsort(totals, kind="stable")[:_MAIN_PARENTS].tolist():
        # The stretch where another parent saves most: the largest rise of a running sum.
        saved = np.pad(np.cumsum(costs[main] - costs, axis=1), ((0, 0), (1, 0)))
        rise = saved - np.minimum.accumulate(saved, axis=1)
        rise[np.array(names) == names[main]] = -1
        other, end = divmod(int(rise.argmax()), rise.shape[1])
        start = end - int(saved[other, end::-1].argmin())
        options.append((float(totals[main] - rise[other, end]), end - start, start, end, main, other))
    left, _, start, end, main, other = min(options)
    inside = np.zeros(len(sequence), np.bool_)
    inside[start:end] = True
    for_other, for_main = (costs[main] == 1) & (costs[other] == 0), (costs[other] == 1) & (costs[main] == 0)
    telling = np.flatnonzero(for_other & inside)
    for_other, for_main = _without_bursts(for_other), _without_bursts(for_main)
    explained = min(float(totals.min()) - left, int((for_other & inside).sum()))
    unexplained = np.count_nonzero(np.where(inside, costs[other], costs[main]) == 1)
    if explained < _FEWEST_SITES - 0.5 or unexplained > _MOST_LEFT * explained:
        return None
    if _chance(for_other, for_main, inside) > _MOST_CHANCE:
        return None
    return Splice(int(telling[0]) + 1, int(telling[-1]) + 1, names[other], names[main], len(telling))


def _parents(
    identifier: Identifier,
    sequence: str,
    whole: Identification,
    spans: Sequence[tuple[int, int]],
    pieces: Sequence[Identification],
) -> tuple[list[str], Costs]:
    """Each species' nearest sequences, overall and in each span, and what each site costs them."""
    reference, forward = identifier.reference, whole.strand != "-"
    excluded = {record.record_id for record in select_records(reference, identifier.settings.exclude)}
    calls = (result.lineage.get("species") for result in (whole, *pieces) if result.marker == whole.marker)
    query = encode(sequence if forward else reverse_complement(sequence))
    starts, ends = np.array([(0, len(sequence)), *spans]).T
    names: list[str] = []
    costs = [np.empty((0, len(sequence)), np.float32)]
    for taxon_id, name in sorted({(call.taxon_id, call.taxon) for call in calls if call}):
        specimens = reference.specimens_of(taxon_id, whole.marker or "")
        haplotypes = sorted({each.sequence for each in specimens if each.record_id not in excluded})
        rows = project(query, [encode(haplotype) for haplotype in haplotypes])
        unknown = (rows == NO_BASE) | (rows == ANY_BASE)
        cost = np.where(unknown, np.float32(_GAP_COST), (rows & query) == 0)[:, :: 1 if forward else -1]
        running = np.pad(np.cumsum(cost, axis=1), ((0, 0), (1, 0)))
        within = running[:, ends] - running[:, starts] + running[:, -1:] / len(sequence)
        nearest = np.unique(within.argmin(axis=0))
        names += [name] * len(nearest)
        costs.append(cost[nearest])
    return names, np.concatenate(costs)


def _without_bursts(sites: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Differences that follow each other closely count once: they are often one insertion, badly aligned."""
    places = np.flatnonzero(sites)
    spaced = sites.copy()
    spaced[places[1:][np.diff(places) <= _BURST]] = False
    return spaced


def _chance(for_other: NDArray[np.bool_], for_main: NDArray[np.bool_], inside: NDArray[np.bool_]) -> float:
    """The hypergeometric chance of the split between inside and outside, times the places for a run."""
    telling = for_other | for_main
    ways = math.prod(
        math.comb(int((telling & part).sum()), int((for_other & part).sum())) for part in (inside, ~inside)
    )
    return int(telling.sum()) * ways / math.comb(int(telling.sum()), int(for_other.sum()))
