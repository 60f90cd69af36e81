"""What became of every input record."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from refdb.records import Skipped

COLUMNS = ("outcome", "accession", "reason", "origin")

_MEANINGS = {
    "skipped": "skipped",
    "merged": "merged with an identical record",
    "changed": "changed",
    "renamed": "renamed",
    "copied": "kept under a new id, since another record has the same one (--replace overwrites instead)",
    "duplicate": "counted once with another record",
    "held": "held for review (`conspec curate restore` accepts one)",
    "disputed": "taxa given different parents",
    "spelling": "spelt nearly like another species (`conspec curate relabel` mends a slip)",
    "unmatched": "sheet rows match no record",
    "conflicting": "sheet rows left out",
}
_KINDS_SHOWN = 8


class Remark(NamedTuple):
    outcome: str  # a key of `_MEANINGS`
    accession: str
    reason: str
    origin: str = ""


@dataclass
class ImportReport:
    """Each record read is added, changed, unchanged, merged or skipped. `remarks` say more of some."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    merged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    placed: int | None = None  # records that a specimen sheet matched

    @property
    def read(self) -> int:
        return self.added + self.changed + self.unchanged + self.merged + len(self.skipped)

    @property
    def held(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.outcome == "held"]

    def counts(self) -> dict[str, int]:
        counts = {name: getattr(self, name) for name in ("read", "added", "changed", "unchanged", "merged")}
        return counts | {"skipped": len(self.skipped), "held": len(self.held)}

    def listing(self) -> Iterator[Remark]:
        """Every record that was not simply added or already there, with the reason."""
        yield from (Remark("skipped", each.accession, each.reason, each.origin) for each in self.skipped)
        yield from self.remarks

    def rows(self) -> Iterator[dict[str, str]]:
        return (remark._asdict() for remark in self.listing())

    def summary(self) -> list[str]:
        """Lines for a person: the counts, then each kind of remark with an example."""
        parts = [f"{count:,} {name}" for name, count in self.counts().items() if count or name == "added"]
        lines = [f"Records: {', '.join(parts)}."] if self.read or self.placed is None else []
        if self.placed is not None:
            lines.append(f"The specimen sheet matched {self.placed:,} records.")
        kinds: Counter[tuple[str, str]] = Counter()
        examples: dict[tuple[str, str], Remark] = {}
        for remark in self.listing():
            kind = (
                remark.outcome,
                re.sub(r"\d+", "", remark.reason)[:20] if remark.outcome == "skipped" else "",
            )
            kinds[kind] += 1
            examples.setdefault(kind, remark)
        rare_skips = [kind for kind, _ in kinds.most_common() if kind[0] == "skipped"][_KINDS_SHOWN:]
        for kind, example in examples.items():
            if kind not in rare_skips:
                lead = f"{kinds[kind]:,} {_MEANINGS[kind[0]]}{', such as' if kinds[kind] > 1 else ':'}"
                origin = f" ({example.origin})" if example.origin else ""
                lines.append(f"  {lead} {example.accession}{origin}: {example.reason}")
        if rare_skips:
            lines.append(f"  {sum(kinds[kind] for kind in rare_skips):,} skipped for other reasons")
        return lines
