"""What the app and the reports both show of a result, before either draws it."""

from collections.abc import Iterator, Sequence
from math import log1p
from typing import NamedTuple

from assign.membership.result import Membership
from assign.results import Call, Evidence, Homologue, Identification
from refdb.ranks import RANKS
from tui.wording import cautions, counted, probability_text

DIM_BELOW = 0.5
ALIGNED_REFERENCES = 8
TIME_TICKS = (0, 0.1, 1, 10, 100, 1000)

TREE_LEGEND = "Probability allows for unlisted species; the Tree posterior does not."
UNKNOWN_POWER = "Power is unknown: no other species was there to try."

VERDICT_SYMBOLS = {
    "identified": "●",
    "probable": "◐",
    "ambiguous": "=",
    "conflict": "≠",
    "higher_rank": "↑",
    "no_match": "○",
    "contaminant": "×",
    "unusable": "–",
}
DEPTH_MARKS = {"too_few": "!! too few", "low_power": "! low power", "narrow_sampling": "! few places"}

_WORTH_A_BRANCH = 0.01
_NEAREST_OF_ANY_TAXON = 3
_ALIGNED_SITES = 3000
_SHORT_TIME = 0.1

_Node = tuple[str, str]  # rank and name
_Tree = dict[_Node, "_Tree"]


class Branch(NamedTuple):
    """A row of the probability tree."""

    rank: str
    name: str
    last: tuple[bool, ...]  # for each step down from the root, whether it goes to the last child
    p: float | None  # calibrated; only the best lineage has it
    tree_p: float | None
    answer: bool
    tied: bool

    @property
    def dimmed(self) -> bool:
        return self.p is None or self.p < DIM_BELOW

    @property
    def figure(self) -> str:
        return probability_text(self.p) if self.p is not None else "tied" if self.tied else ""


def probability_tree(
    result: Identification, evidence: Evidence | None, posterior: Sequence[Call]
) -> list[Branch]:
    """The best lineage and the rivals that tie with it or that the tree supports, parents first."""
    if not result.lineage:
        return []
    calibrated = {(call.rank, call.taxon): call.p for call in result.lineage.values()}
    supported = {(call.rank, call.taxon): call.p for call in posterior}
    root: _Tree = {}
    _graft(root, list(calibrated))
    for homologue in evidence.homologues if evidence else ():
        path = [(rank, name) for rank, name in homologue.lineage.items() if rank != RANKS[0]]
        tied = homologue.lineage.get("species") in result.tied_with
        while path and not tied and supported.get(path[-1], 0) < _WORTH_A_BRANCH:
            path.pop()
        _graft(root, path)
    answer = result.answer and result.answer[:2]
    return [
        Branch(
            *node,
            last[1:],
            calibrated.get(node),
            supported.get(node),
            node == answer,
            node[1] in result.tied_with,
        )
        for node, last in _walk(root, ())
    ]


def _graft(tree: _Tree, path: list[_Node]) -> None:
    for node in path:
        tree = tree.setdefault(node, {})


def _walk(tree: _Tree, above: tuple[bool, ...]) -> Iterator[tuple[_Node, tuple[bool, ...]]]:
    for number, (node, children) in enumerate(tree.items(), 1):
        last = (*above, number == len(tree))
        yield node, last
        yield from _walk(children, last)


def chosen_references(evidence: Evidence) -> list[Homologue]:
    """The very nearest, then each other taxon's nearest, so that a deep species cannot hide its rivals."""
    distinct: dict[tuple[int, frozenset[str]], Homologue] = {}
    for homologue in evidence.homologues:
        distinct.setdefault((homologue.taxon_id, frozenset(homologue.accessions)), homologue)
    homologues = list(distinct.values())
    taxa = [homologue.taxon_id for homologue in homologues]
    places = sorted(
        range(len(taxa)), key=lambda place: place >= _NEAREST_OF_ANY_TAXON and taxa[place] in taxa[:place]
    )
    return [homologues[place] for place in sorted(places[:ALIGNED_REFERENCES])]


def differing_sites(sequence: str, homologue: Homologue) -> list[int]:
    """Counted from 0. An ambiguous base that could match is no difference, and nor is a gap."""
    from refdb.sequence import encode  # numpy would delay the app's first screen

    query, other = encode(sequence), encode(homologue.aligned)
    return [int(site) for site in ((query & other == 0) & (other != 0)).nonzero()[0]]


def aligned_span(sequence: str, homologues: Sequence[Homologue], block: int) -> tuple[int, int]:
    """The sites to show in blocks of this size: of a long read, those where its references lie."""
    starts = [len(homologue.aligned) - len(homologue.aligned.lstrip("-")) for homologue in homologues]
    first = min(starts, default=0) // block * block
    return first, min(len(sequence), first + _ALIGNED_SITES)


_AS_DOTS = str.maketrans(dict.fromkeys("ACMGRSVTWYHKDBN", "·"))


def against_read(aligned: str, sites: Sequence[int], start: int, end: int) -> list[tuple[str, str]]:
    """A stretch of a reference as pairs: dots and dashes, then the base that differs ("" at the end)."""
    pairs = []
    for site in sites:
        if start <= site < end:
            pairs.append((aligned[start:site].translate(_AS_DOTS), aligned[site]))
            start = site + 1
    return [*pairs, (aligned[start:end].translate(_AS_DOTS), "")]


def time_position(time: float) -> float:
    """A log axis for L(T) that still has a place for T = 0."""
    return log1p(time / _SHORT_TIME)


def membership_figures(test: Membership) -> list[tuple[str, str]]:
    if (found := test.estimates) is None or test.statistic is None:
        return []
    return [
        ("Statistic", f"{test.statistic:.2f} ± {found.monte_carlo_error:.2f} (Monte Carlo error)"),
        ("Best T", f"{found.split_time:.2f}"),
        ("θ", f"{found.theta:.2f} per locus"),
        ("Nearest", f"{counted(found.differences, 'difference')} in {found.sites:,} sites"),
        ("References", f"{found.references:,} used of {test.depth:,}"),
    ]


def read_facts(result: Identification, length: int) -> str:
    parts = [
        result.marker,
        length > 0 and counted(length, "base"),  # a refused read is not kept
        result.identity is not None and f"{result.identity:.1%} identity",
        result.strand == "-" and "reversed",
    ]
    return " · ".join(part for part in parts if part)


def is_doubtful(result: Identification) -> bool:
    return result.verdict != "identified" or bool(cautions(result.warnings))
