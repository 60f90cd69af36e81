"""What the audit reports."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Kind = Literal["contaminant", "held", "mislabel", "pseudogene", "disputed", "outlier", "shared_haplotype"]

KINDS: tuple[Kind, ...] = get_args(Kind)
COLUMNS = ("accession", "marker", "name", "kind", "score", "proposed", "evidence")


class Finding(NamedTuple):
    """One fault of a sequence, and so of every record that has it under the same name."""

    kind: Kind
    score: float
    evidence: str
    proposed: int | None = None  # a taxon's number in the index


@dataclass(frozen=True, slots=True)
class Suspect:
    """A record that deserves a curator's look. Each record is listed once, under its gravest fault."""

    record_id: int
    accession: str
    marker: str
    name: str  # the taxon that it is filed under
    kind: Kind
    score: float  # from 0 to 1; it orders the list, and is no calibrated probability
    evidence: str
    proposed: str | None = None  # a name to relabel it to
    proposed_id: int | None = None  # that taxon's id, since a name may be a homonym

    def row(self) -> dict[str, object]:
        return {column: getattr(self, column) for column in COLUMNS}
