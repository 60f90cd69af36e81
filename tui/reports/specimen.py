"""Gather what one specimen's section shows. Its figures are the given result's, never a rerun's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from assign.membership.result import Membership
from assign.results import Call, Homologue, Identification
from refdb.records import Query
from tui.evidence import (
    TIME_TICKS,
    Branch,
    against_read,
    aligned_span,
    chosen_references,
    differing_sites,
    probability_tree,
    time_position,
)
from tui.reports.charts import Axis, Chart, Series

if TYPE_CHECKING:
    from assign.identify import Identifier
    from assign.membership.tester import Tester

_BLOCK = 100


class Neighbour(NamedTuple):
    homologue: Homologue
    sites: list[int]  # where it differs from the read


class Block(NamedTuple):
    """A stretch of the alignment."""

    ruler: str
    read: str
    rows: list[tuple[str, list[tuple[str, str]]]]  # each reference's name, and its `against_read`


@dataclass(slots=True)
class Grounds:
    """What an answer rests on."""

    sequence: str = ""
    tree: list[tuple[Branch, int | None]] = field(default_factory=list)  # each with its parent's row
    neighbours: list[Neighbour] = field(default_factory=list)
    span: tuple[int, int] = (0, 0)
    test: Membership | None = None
    curve: Chart | None = None

    def blocks(self) -> Iterator[Block]:
        first, last = self.span
        for start in range(first, last, _BLOCK):
            end = min(start + _BLOCK, last)
            yield Block(
                "".join(f"{site + 1:<10}" for site in range(start, end, 10)).rstrip(),
                self.sequence[start:end],
                [
                    (each.name, against_read(each.aligned, sites, start, end))
                    for each, sites in self.neighbours
                ],
            )


class Gatherer:
    """For results that `identifier` gave, with the references in `excluded` left out as well."""

    def __init__(self, identifier: "Identifier", excluded: tuple[str, ...] = ()) -> None:
        # The curve and the power owe nothing to the bootstrap, so it is not run again.
        settings = replace(
            identifier.settings, exclude=(*identifier.settings.exclude, *excluded), bootstrap=0
        )
        self._tester = identifier.with_settings(settings).tester
        self._placer = identifier.with_settings(
            replace(settings, engine="place", membership=False, tree_posterior=True)
        )

    def grounds(self, result: Identification) -> Grounds:
        if result.verdict in ("unusable", "contaminant"):
            return Grounds()
        query = Query(result.query, result.sequence)
        evidence = self._placer.evidence(query)
        chosen = chosen_references(evidence)
        test = _in_detail(result, self._tester)
        return Grounds(
            evidence.sequence,
            list(_with_parents(probability_tree(result, evidence, self._posterior(result, query)))),
            [Neighbour(homologue, differing_sites(evidence.sequence, homologue)) for homologue in chosen],
            aligned_span(evidence.sequence, chosen, _BLOCK),
            test,
            _curve(test) if test and len(test.curve) > 1 else None,
        )

    def _posterior(self, result: Identification, query: Query) -> list[Call]:
        """Placement is quick, and can be redone for the rivals' posteriors. A chain is not run again."""
        if result.tree_posterior is not None or not result.lineage:
            return result.tree_posterior or []
        if result.tree_error is None:
            [again] = self._placer.identify_batch([query])
            if (again.lineage, again.species_tree_p) == (result.lineage, result.species_tree_p):
                return again.tree_posterior or []
        species = result.lineage.get("species")
        if species is None or result.species_tree_p is None:
            return []
        return [species._replace(p=result.species_tree_p)]


def _in_detail(result: Identification, tester: "Tester | None") -> Membership | None:
    """The result's test, with the curve and the power if running it again gives the same statistic."""
    test, species = result.test, result.lineage.get("species")
    if not (test and tester and species and result.marker) or test.outcome == "untestable" or test.curve:
        return test
    again = tester.test_oriented(result.query, result.sequence, result.marker, species.taxon_id, detail=True)
    if (again.species, again.depth, again.statistic) != (test.species, test.depth, test.statistic):
        return test
    return replace(test, estimates=test.estimates or again.estimates, curve=again.curve, power=again.power)


def _with_parents(branches: list[Branch]) -> Iterator[tuple[Branch, int | None]]:
    latest: dict[int, int] = {}
    for row, branch in enumerate(branches):
        latest[len(branch.last)] = row
        yield branch, latest.get(len(branch.last) - 1)


def _curve(test: Membership) -> Chart:
    longest = test.curve[-1][0]
    ticks = [*((time, f"{time:g}") for time in TIME_TICKS if time <= longest), (longest, "")]
    return Chart(
        "L(T), the likelihood that the specimen split from the species T ago",
        Axis("T, in coalescent units", ticks, time_position),
        Axis("L(T) / max L", [(0, "0"), (0.5, "0.5"), (1, "1")]),
        [Series("L(T)", test.curve, "area")],
        height=170,
    )
