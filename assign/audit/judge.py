"""Weigh a sequence's neighbours for and against its name.

A specimen that is d differences away gives its own name the support (1 + d / 1.5) ** -5. The tail is heavy,
so 0 against 3 differences says much and 30 against 33 says nothing.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from assign.audit.neighbours import FAR_SHARE, Neighbour, Neighbourhood, far_differences
from assign.audit.suspect import Finding
from assign.library import Library
from refdb.progress import Progress
from refdb.ranks import GENUS, NO_TAXON, ORDER, RANKS, SPECIES

_LEAST_ODDS = 10.0  # of the rival's support to the name's own, for a mislabel
_EFFORT = 0.25  # support is divided by this power of a species' depth, so that sampling effort counts less
_STRANGER = 5.0  # the factor on the odds for each rank above species at which the rival's name differs
_WIDER = 3.0  # distances to other species of a genus count as this many times smaller
_NAMED_SHARE = 0.02  # a rival that is farther than this share of the sites lends only its genus
_COVER = 0.8


def _support(differences: float) -> float:
    return float((1 + differences / 1.5) ** -5)


class Judge:
    """`doubt` holds, for each entry under suspicion, the share of its voice that it loses as a witness."""

    def __init__(self, library: Library) -> None:
        self.doubt: dict[int, float] = {}
        self._names = library.index.names
        self._lineages = library.index.taxa.lineages
        self._depths = library.depths

    def findings(self, neighbourhoods: Sequence[Neighbourhood], progress: Progress) -> dict[int, Finding]:
        """By entry. The worst are judged first, so that a misnamed record does not accuse its neighbours."""

        def cases(some: Sequence[Neighbourhood], stage: str) -> Iterator[_Case]:
            for done, each in enumerate(some):
                if done % 1000 == 0:
                    progress(stage, done, len(some))
                yield _Case(self, each)

        odds = {case.entry: case.odds for case in cases(neighbourhoods, "Ranking doubtful sequences")}
        worst = sorted(
            (each for each in neighbourhoods if odds[each.entry] > 1), key=lambda n: -odds[n.entry]
        )
        for case in cases(worst, "Setting the worst aside"):
            self.doubt[case.entry] = case.odds**2 / (case.odds**2 + _LEAST_ODDS**2)
        judged = cases(neighbourhoods, "Weighing the evidence")
        return {case.entry: finding for case in judged if (finding := case.finding())}

    def nearest_name(self, neighbourhood: Neighbourhood) -> tuple[str, int | None]:
        """What a sequence resembles instead of its own species, in words, and the taxon to propose."""
        case = _Case(self, neighbourhood)
        return (case.rival_sentence(), case.proposal()) if case.rivals else ("", None)


class _Case:
    """The *home* is the deepest taxon of the sequence's name that has another trusted specimen."""

    def __init__(self, judge: Judge, neighbourhood: Neighbourhood) -> None:
        self.judge, self.label, self.sites = judge, neighbourhood.label, neighbourhood.sites
        self.entry = neighbourhood.entry
        self.lineage: list[int] = judge._lineages[self.label].tolist()
        self.all = neighbourhood.neighbours()
        doubt = judge.doubt
        self.voices = {
            each: each.specimens * (1 if each.entry == self.entry else 1 - doubt.get(each.entry, 0))
            for each in self.all
        }
        self.trusted = [each for each, voice in self.voices.items() if 2 * voice > each.specimens]
        self.home = max((each.shared_rank for each in self.trusted), default=-1)
        self.kin = [each for each in self.trusted if each.shared_rank == self.home]
        self.rivals: list[Neighbour] = []
        self.odds = 0.0
        if self.home >= 0:
            self._weigh()

    def _taxon(self, neighbour: Neighbour) -> int:
        species = int(self.judge._lineages[neighbour.label, SPECIES])
        return neighbour.label if species == NO_TAXON else species

    def _apart(self, neighbour: Neighbour) -> float:
        """Differences over the whole sequence. Sites left uncovered count against a rival more than against kin."""
        scale = self.sites / neighbour.compared
        uncovered = max(1 - 1 / scale, 0)
        return neighbour.differences * scale + uncovered * (
            1 if neighbour.shared_rank == SPECIES else 2 * scale
        )

    def _weigh(self) -> None:
        groups: dict[int, list[Neighbour]] = defaultdict(list)
        for each in self.all:
            if each.split_rank <= self.home and each.shared_rank < self.home:
                groups[self._taxon(each)].append(each)
        if not groups:
            return
        supports = {taxon: self._total(group, taxon) for taxon, group in groups.items()}
        rival = max(supports, key=supports.__getitem__)
        self.rivals = sorted(groups[rival], key=self._apart)
        if self.home == SPECIES:
            own = self._total(
                [each for each in self.all if each.shared_rank == SPECIES], self.lineage[SPECIES]
            )
        else:
            own = _support(min(map(self._apart, self.kin)) / _WIDER)
        own += _support(FAR_SHARE * self.sites)  # a lineage that nobody has sampled yet
        self.odds = supports[rival] / own * _STRANGER ** min(self.home - self.rivals[0].split_rank, 3)

    def _total(self, group: list[Neighbour], taxon: int) -> float:
        total = sum(self.voices[each] * _support(self._apart(each)) for each in group)
        return float(total / max(self.judge._depths[taxon], 1) ** _EFFORT)

    def finding(self) -> Finding | None:
        return self._mislabel() or self._outlier() or self._shared()

    def _mislabel(self) -> Finding | None:
        if self.odds < _LEAST_ODDS or self._apart(self.rivals[0]) > FAR_SHARE * self.sites:
            return None
        if min(map(self._apart, self.kin)) > self._apart(self.rivals[0]) + 0.5:
            own = self._kin_sentence(self.kin)
        else:
            share = f"{_within(self.kin, self.rivals[0]):,} of the {self._others():,} other specimens"
            own = f"As close are only {share} of {self._home_name()}."
        score = 1 / (1 + math.sqrt(_LEAST_ODDS / self.odds))
        return Finding("mislabel", score, f"{self.rival_sentence()} {own}", self.proposal())

    def _outlier(self) -> Finding | None:
        if self.home < 0:
            return None
        far = float(far_differences(self.sites))
        rest = [each for each in self.kin if self._apart(each) >= far and each.differences >= far / 2]
        companions = sum(each.specimens for each in self.kin if each not in rest)
        if not rest:
            return None
        gap = min(each.differences / each.compared for each in rest)
        nearest = min(self.trusted, key=self._apart)
        drawn_away = nearest.split_rank <= self.home and 1.5 * self._apart(nearest) < gap * self.sites
        if self.home == SPECIES:
            if companions > (self._others() >= 7):
                return None
        elif companions or not (drawn_away and nearest.split_rank <= ORDER):
            return None
        words = [self._kin_sentence(rest, bool(companions))]
        if nearest.split_rank <= self.home:
            words.append(f"It is nearer to {self._name(nearest)}, at {_distance(nearest)}.")
        score = (
            0.25 + 3 * min(gap, 0.15) + 0.1 * drawn_away - 0.1 * (self._others() == 1 or self.home < SPECIES)
        )
        return Finding("outlier", score, " ".join(words))

    def _shared(self) -> Finding | None:
        """Of two names on one barcode, the one with far more specimens is not in question."""
        same = [
            each for each in self.trusted if not each.differences and each.compared >= _COVER * self.sites
        ]
        counts: dict[int, int] = defaultdict(int)
        for each in same:
            if each.split_rank <= SPECIES:
                counts[self._taxon(each)] += each.specimens
        own = 1 + sum(each.specimens for each in same if each.shared_rank == SPECIES)
        if not counts or own > 3 * sum(counts.values()):
            return None
        ranked = sorted(counts, key=lambda taxon: (-counts[taxon], taxon))
        listed = [f"{_specimens(counts[taxon])} of {self.judge._names[taxon]}" for taxon in ranked[:3]]
        more = f", and others of {len(ranked) - 3} more taxa" if len(ranked) > 3 else ""
        company = f"{own - 1:,} more under its own name" if own > 1 else "none other under its own name"
        share = counts[ranked[0]] / (counts[ranked[0]] + own)
        strangers = all(each.split_rank <= GENUS for each in same if each.split_rank <= SPECIES)
        score = (0.35 * share + 0.1 * strangers) / math.sqrt(len(ranked))
        proposed = ranked[0] if len(ranked) == 1 and share >= 0.75 else None
        evidence = f"Identical to {', '.join(listed)}{more}, and to {company}."
        return Finding("shared_haplotype", score, evidence, proposed)

    def proposal(self) -> int | None:
        nearest = self.rivals[0]
        if nearest.differences <= _NAMED_SHARE * nearest.compared:
            return self._taxon(nearest)
        genus = int(self.judge._lineages[nearest.label, GENUS])
        return (
            genus if genus != NO_TAXON and nearest.differences <= 2 * FAR_SHARE * nearest.compared else None
        )

    def rival_sentence(self) -> str:
        nearest = self.rivals[0]
        whom = f"{_specimens(_within(self.rivals, nearest))} of {self._name(nearest)}"
        if nearest.differences:
            return f"Differs from {whom} at {_distance(nearest)}."
        return f"Identical to {whom} over {nearest.compared:,} sites."

    def _kin_sentence(self, kin: list[Neighbour], but_for_one: bool = False) -> str:
        distance, others = _distance(min(kin, key=self._apart)), self._others()
        if others == 1:
            return f"The only other specimen of {self._home_name()} differs at {distance}."
        lead = "One specimen aside, the" if but_for_one else "The"
        return (
            f"{lead} nearest of the {others:,} other specimens of {self._home_name()} differs at {distance}."
        )

    def _others(self) -> int:
        return int(self.judge._depths[self.lineage[self.home]]) - 1

    def _home_name(self) -> str:
        name = self.judge._names[self.lineage[self.home]]
        return name if self.home == SPECIES else f"the {RANKS[self.home]} {name}"

    def _name(self, neighbour: Neighbour) -> str:
        """With its family or higher taxon, where that is what differs."""
        names, taxon = self.judge._names, self._taxon(neighbour)
        group = (
            int(self.judge._lineages[taxon, neighbour.split_rank]) if neighbour.split_rank < GENUS else taxon
        )
        return names[taxon] if group == taxon else f"{names[taxon]} ({names[group]})"


def _within(neighbours: list[Neighbour], limit: Neighbour) -> int:
    """The specimens that differ at no more sites than `limit` does."""
    return sum(each.specimens for each in neighbours if each.differences <= limit.differences)


def _distance(neighbour: Neighbour) -> str:
    share = neighbour.differences / neighbour.compared
    return f"{neighbour.differences:,} of {neighbour.compared:,} sites ({share:.1%})"


def _specimens(count: int) -> str:
    return f"{count:,} specimen{'s' * (count != 1)}"
