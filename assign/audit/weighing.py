"""Weigh a sequence's neighbours for and against its name.

A specimen that is d differences away gives its own name the support (1 + d / 1.5) ** -5. The tail is heavy,
so 0 against 3 differences says much, and 30 against 33 says nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from assign.audit.neighbours import FAR_SHARE, FEWEST_FAR_DIFFERENCES, Neighbour, Neighbourhood
from assign.library import Library
from refdb.progress import Progress
from refdb.ranks import NO_TAXON, SPECIES

_EFFORT = 0.25  # support is divided by this power of a species' depth, so that sampling effort counts less
_STRANGER = 5.0  # the factor on the odds for each rank above the home at which the rival's name differs
_WIDER = 3.0  # a home above species has distances this many times wider
_HALF_TRUSTED = 10.0  # the odds against a name at which its record has half a voice


class Weighing:
    """The *home* is the deepest rank at which a trusted neighbour shares the name, and its *kin* are those.

    The *rivals* are the neighbours of the one taxon outside the home that has the most support, nearest
    first, and `odds` is their support over the home's.
    """

    def __init__(self, library: Library, neighbourhood: Neighbourhood, doubt: Mapping[int, float]) -> None:
        self.library = library
        self.entry, self.label, self.sites, _ = neighbourhood
        neighbours = sorted(neighbourhood.neighbours(), key=self.apart)
        self._trust = {each.entry: 1 - doubt.get(each.entry, 0) for each in neighbours} | {self.entry: 1}
        self.trusted = [each for each in neighbours if self._trust[each.entry] > 0.5]
        self.home = max((each.shared_rank for each in self.trusted), default=-1)
        self.kin = [each for each in self.trusted if each.shared_rank == self.home]
        self.rivals, self.odds = self._strongest_rival(neighbours)

    def apart(self, neighbour: Neighbour) -> float:
        """Differences over the whole sequence. Sites left uncovered count more against another species."""
        scale = self.sites / neighbour.compared
        penalty = 1 if neighbour.shared_rank == SPECIES else 2 * scale
        return neighbour.differences * scale + penalty * max(1 - 1 / scale, 0)

    def taxon_of(self, neighbour: Neighbour) -> int:
        """Its species, or the taxon above that an open name stands for."""
        species = int(self.library.index.taxa.lineages[neighbour.label, SPECIES])
        return neighbour.label if species == NO_TAXON else species

    def _strongest_rival(self, neighbours: list[Neighbour]) -> tuple[list[Neighbour], float]:
        groups: dict[int, list[Neighbour]] = defaultdict(list)
        for each in neighbours:
            if each.split_rank <= self.home > each.shared_rank:
                groups[self.taxon_of(each)].append(each)
        if not groups:
            return [], 0.0
        rivals = max(groups.values(), key=self._total)
        own = _support(FAR_SHARE * self.sites)  # a lineage that nobody has sampled yet
        if self.home == SPECIES:
            own += self._total([each for each in neighbours if each.shared_rank == SPECIES]) * self._camp()
        else:
            own += _support(self.apart(self.kin[0]) / _WIDER)
        return rivals, self._total(rivals) / own * _STRANGER ** min(self.home - rivals[0].split_rank, 3)

    def _camp(self) -> float:
        """The share of its species that stands with it, where a gap parts them from the rest; otherwise 1.

        Records are often misnamed in batches, so a few that vouch for each other count for less.
        """
        near = reach = 0
        for each in self.kin:
            if each.differences >= reach + FEWEST_FAR_DIFFERENCES:
                return (1 + near) / int(self.library.depths[self.taxon_of(each)]) if near else 1
            near, reach = near + each.specimens, max(reach, each.differences)
        return 1

    def _total(self, group: list[Neighbour]) -> float:
        total = sum(each.specimens * self._trust[each.entry] * _support(self.apart(each)) for each in group)
        return float(total / int(self.library.depths[self.taxon_of(group[0])]) ** _EFFORT)


def weigh_all(
    library: Library, neighbourhoods: Sequence[Neighbourhood], doubt: dict[int, float], progress: Progress
) -> Iterator[Weighing]:
    """The worst lose their voice first, so that a misnamed record does not accuse its neighbours.

    `doubt` gains, for each entry under suspicion, the share of its voice that it loses.
    """

    def weighed(some: Sequence[Neighbourhood], stage: str) -> Iterator[Weighing]:
        for done, each in enumerate(some):
            if done % 1000 == 0:
                progress(stage, done, len(some))
            yield Weighing(library, each, doubt)

    odds = {each.entry: each.odds for each in weighed(neighbourhoods, "Ranking doubtful sequences")}
    worst = sorted(
        (each for each in neighbourhoods if odds[each.entry] > 1), key=lambda each: -odds[each.entry]
    )
    for each in weighed(worst, "Setting the worst aside"):
        doubt[each.entry] = each.odds**2 / (each.odds**2 + _HALF_TRUSTED**2)
    return weighed(neighbourhoods, "Weighing the evidence")


def _support(differences: float) -> float:
    return float((1 + differences / 1.5) ** -5)
