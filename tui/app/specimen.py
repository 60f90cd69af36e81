"""A row of a run: the query, its answer and its review, and how they are saved."""

import json
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from assign.membership.result import Estimates, Membership, Power
from assign.notices import Notice
from assign.results import Call, Identification
from refdb.history.store import Entry
from tui.evidence import is_doubtful
from tui.wording import VERDICT_LABELS

Engine = Literal["place", "mcmc"]


@dataclass(slots=True, eq=False)
class Specimen:
    entry: Entry
    result: Identification | None = None
    engine: Engine = "place"
    excluded: tuple[str, ...] = ()  # references left out of this answer
    asked: list[Membership] = field(default_factory=list)  # tests against species that the user named
    before: str | None = None  # in a rerun, the earlier answer if it was another
    group: str | None = None  # of unidentified specimens that match each other
    group_size: int = 0
    doubtful: bool = field(default=False, init=False)  # kept, since each review counts it over the whole run

    def __post_init__(self) -> None:
        if self.result:
            self.set_result(self.result)

    def set_result(self, result: Identification) -> None:
        self.result, self.doubtful = result, is_doubtful(result)

    @property
    def name(self) -> str:
        return self.entry.query.id

    @property
    def answer(self) -> str:
        """The part of the result that a person signs for. If this changes, so has the answer."""
        if (result := self.result) is None:
            return ""
        parts = [VERDICT_LABELS[result.verdict], *([result.answer.taxon] if result.answer else [])]
        if result.test and result.test.outcome == "rejected":
            parts.append(f"{result.test.species} rejected")
        return ", ".join(parts)

    @property
    def searchable(self) -> str:
        taxa = [call.taxon for call in self.result.lineage.values() if call.p >= 0.5] if self.result else []
        return "\n".join([self.name, self.entry.note, self.group or "", *taxa]).casefold().replace("_", " ")

    def saved(self) -> str:
        kept = {name: getattr(self, name) for name in ("result", "engine", "excluded", "asked", "before")}
        return json.dumps(kept, default=lambda part: {f.name: getattr(part, f.name) for f in fields(part)})

    @classmethod
    def restored(cls, entry: Entry, saved: dict[str, Any] | None) -> "Specimen":
        if saved is None:
            return cls(entry)
        result, asked = _identification(saved["result"]), [_membership(test) for test in saved["asked"]]
        return cls(entry, result, saved["engine"], tuple(saved["excluded"]), asked, saved["before"])


def _identification(saved: dict[str, Any]) -> Identification:
    result = Identification(**saved)
    result.answer = saved["answer"] and Call(*saved["answer"])
    result.lineage = {rank: Call(*call) for rank, call in saved["lineage"].items()}
    result.contaminant = saved["contaminant"] and tuple(saved["contaminant"])
    result.tied_with = tuple(saved["tied_with"])
    result.test = saved["test"] and _membership(saved["test"])
    result.warnings = [Notice(*notice) for notice in saved["warnings"]]
    result.tree_posterior = saved["tree_posterior"] and [Call(*call) for call in saved["tree_posterior"]]
    return result


def _membership(saved: dict[str, Any]) -> Membership:
    test = Membership(**saved)
    test.warnings = [Notice(*notice) for notice in saved["warnings"]]
    test.estimates = saved["estimates"] and Estimates(**saved["estimates"])
    test.curve = [(time, likelihood) for time, likelihood in saved["curve"]]
    test.power = saved["power"] and Power(**saved["power"])
    return test
