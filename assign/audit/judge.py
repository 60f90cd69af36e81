"""From a sequence's weighed neighbours to a finding, with its evidence in words."""

import math
from collections import Counter

from assign.audit.neighbours import FAR_SHARE, FEWEST_FAR_DIFFERENCES, FOREIGN_SHARE, Neighbour
from assign.audit.suspect import Finding
from assign.audit.weighing import Weighing
from refdb.ranks import FAMILY, GENUS, NO_TAXON, ORDER, RANKS, SPECIES

_LEAST_ODDS = 25.0  # for a mislabel; one difference between two single specimens gives less
_EVEN_ODDS = 100.0  # those that score one half
_NAMED_SHARE = 0.02  # a rival that differs at more of the sites lends only its genus
_RELATED_SHARE = 0.15  # beyond this, the nearest sequence says little of a record's group
_PAIR_AMONG = 7  # beside this many other specimens, a far pair are outliers too
_COVER = 0.8
_SHARERS_NAMED = 3
_HELD_SCORE, _HELD_AND_NAMED_SCORE = 0.9, 0.9995


def judge(case: Weighing) -> Finding | None:
    return _mislabel(case) or _outlier(case) or _shared(case)


def judge_held(case: Weighing, note: str) -> Finding:
    evidence = f"Held back, and not counted: it {note}."
    if not case.rivals or case.apart(case.rivals[0]) >= case.apart(case.kin[0]):
        return Finding("held", _HELD_SCORE, evidence)
    named = case.rivals[0].share <= _NAMED_SHARE
    score = _HELD_AND_NAMED_SCORE if named else _HELD_SCORE
    return Finding("held", score, f"{evidence} {_rival_sentence(case)}", _proposal(case))


def _mislabel(case: Weighing) -> Finding | None:
    if case.odds < _LEAST_ODDS or case.apart(case.rivals[0]) > FAR_SHARE * case.sites:
        return None
    limit = case.apart(case.rivals[0]) + 0.5
    if as_close := sum(each.specimens for each in case.kin if case.apart(each) <= limit):
        verb = "is" if as_close == 1 else "are"
        own = f"Of the {_others(case):,} other specimens of {_home_name(case)}, {as_close:,} {verb} as close."
    else:
        own = _kin_sentence(case, case.kin[0])
    score = 1 / (1 + math.sqrt(_EVEN_ODDS / case.odds))
    return Finding("mislabel", score, f"{_rival_sentence(case)} {own}", _proposal(case))


def _outlier(case: Weighing) -> Finding | None:
    """Far from its species. With no conspecific: nearer to another order, or foreign to its own family."""
    far = [
        each
        for each in case.kin
        if each.share >= FAR_SHARE and each.differences >= min(FEWEST_FAR_DIFFERENCES, each.compared)
    ]
    if case.home < 0 or not far:
        return None
    companions = sum(each.specimens for each in case.kin) - sum(each.specimens for each in far)
    gap, nearest = far[0].share, case.trusted[0]
    drawn_away = nearest.split_rank <= case.home and nearest.share < min(gap / 1.5, _RELATED_SHARE)
    if case.home == SPECIES:
        stands_out = companions <= (_others(case) >= _PAIR_AMONG)
    else:
        foreign = case.home >= FAMILY and gap >= FOREIGN_SHARE
        stands_out = not companions and (foreign or (drawn_away and nearest.split_rank <= ORDER))
    if not stands_out:
        return None
    evidence = _kin_sentence(case, far[0], but_for_one=bool(companions))
    if drawn_away:
        evidence += f" It is nearer to {_name(case, nearest)}, at {_distance(nearest)}."
    either_may_be_wrong = _others(case) == 1 or case.home < SPECIES
    return Finding("outlier", 0.25 + 3 * min(gap, 0.15) + 0.1 * (drawn_away - either_may_be_wrong), evidence)


def _shared(case: Weighing) -> Finding | None:
    """Of two names on one barcode, the one with far more specimens is not in question."""
    same = [each for each in case.trusted if not each.differences and each.compared >= _COVER * case.sites]
    own = 1 + sum(each.specimens for each in same if each.shared_rank == SPECIES)
    others = [each for each in same if each.split_rank <= SPECIES]
    counts: Counter[int] = Counter()
    for each in others:
        counts[case.taxon_of(each)] += each.specimens
    if own > 3 * counts.total():
        return None
    ranked = counts.most_common(_SHARERS_NAMED)
    listed = ", ".join(f"{_specimens(count)} of {case.library.index.names[taxon]}" for taxon, count in ranked)
    more = ", among other taxa" if len(counts) > len(ranked) else ""
    company = f"{_specimens(own)} with this barcode" if own > 1 else "no other specimen with this barcode"
    commonest, share = ranked[0][0], ranked[0][1] / (ranked[0][1] + own)
    strangers = all(each.split_rank <= GENUS for each in others)
    return Finding(
        "shared_haplotype",
        (0.3 * share + 0.1 * strangers) / math.sqrt(len(counts)),
        f"Identical to {listed}{more}. Its own name has {company}.",
        commonest if len(counts) == 1 and share >= 0.75 else None,
    )


def _proposal(case: Weighing) -> int | None:
    nearest = case.rivals[0]
    if nearest.share <= _NAMED_SHARE:
        return case.taxon_of(nearest)
    genus = int(case.library.index.taxa.lineages[nearest.label, GENUS])
    another_genus = genus != NO_TAXON and nearest.split_rank <= GENUS
    return genus if another_genus and nearest.share <= 2 * FAR_SHARE else None


def _rival_sentence(case: Weighing) -> str:
    nearest, kin_apart = case.rivals[0], case.apart(case.kin[0])
    closest = sum(each.specimens for each in case.rivals if each.differences <= nearest.differences)
    further = sum(
        each.specimens
        for each in case.rivals
        if each.differences > nearest.differences
        and case.apart(each) < min(kin_apart, FAR_SHARE * case.sites)
    )
    whom = f"{_specimens(closest)} of {_name(case, nearest)}"
    more = f"; {further:,} more {'is' if further == 1 else 'are'} close" if further else ""
    if nearest.differences:
        return f"Differs from {whom} at {_distance(nearest)}{more}."
    return f"Identical to {whom} over {nearest.compared:,} sites{more}."


def _kin_sentence(case: Weighing, nearest: Neighbour, but_for_one: bool = False) -> str:
    others, home = _others(case), _home_name(case)
    differs = "does not align with it" if nearest.share == 1 else f"differs at {_distance(nearest)}"
    if others == 1:
        return f"The only other specimen of {home} {differs}."
    lead = "One specimen aside, the" if but_for_one else "The"
    return f"{lead} nearest of the {others:,} other specimens of {home} {differs}."


def _home(case: Weighing) -> int:
    return int(case.library.index.taxa.lineages[case.label, case.home])


def _others(case: Weighing) -> int:
    return int(case.library.depths[_home(case)]) - 1


def _home_name(case: Weighing) -> str:
    name = case.library.index.names[_home(case)]
    return name if case.home == SPECIES else f"the {RANKS[case.home]} {name}"


def _name(case: Weighing, neighbour: Neighbour) -> str:
    """With its family or higher taxon, where that is what differs."""
    index, taxon = case.library.index, case.taxon_of(neighbour)
    group = int(index.taxa.lineages[taxon, neighbour.split_rank]) if neighbour.split_rank < GENUS else taxon
    return index.names[taxon] if group == taxon else f"{index.names[taxon]} ({index.names[group]})"


def _distance(neighbour: Neighbour) -> str:
    return f"{neighbour.differences:,} of {neighbour.compared:,} sites ({neighbour.share:.1%})"


def _specimens(count: int) -> str:
    return f"{count:,} specimen{'s' * (count != 1)}"
