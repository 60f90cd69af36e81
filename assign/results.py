"""The result objects behind every command, screen, report and HTTP reply."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from assign.membership.result import Membership
from assign.notices import Notice
from refdb.ranks import REPORTED_RANKS

Verdict = Literal[
    "unusable", "contaminant", "no_match", "ambiguous", "conflict", "identified", "probable", "higher_rank"
]

TEST_COLUMNS = ("depth", "depth_level", "statistic", "p_value", "membership", "warnings")
COLUMNS = (
    *("query", "marker", "verdict", "taxon", "rank", "probability"),
    *(column for rank in REPORTED_RANKS for column in (rank, f"{rank}_p")),
    *("species_tree_p", "identity", "strand", "tied_with"),
    *TEST_COLUMNS,
)


class Call(NamedTuple):
    """A taxon with its probability."""

    rank: str
    taxon: str
    p: float
    taxon_id: int


@dataclass(slots=True)
class Identification:
    """One query's answer."""

    query: str
    verdict: Verdict
    sequence: str = ""  # as analysed: on the reference's strand, without primers
    marker: str | None = None
    answer: Call | None = None  # the deepest taxon that is probable enough
    contaminant: tuple[str, str] | None = None  # rank and name in the panel; a match has no probability
    lineage: dict[str, Call] = field(default_factory=dict)  # the best lineage by rank, calibrated
    species_tree_p: float | None = None
    identity: float | None = None
    strand: str | None = None
    tied_with: tuple[str, ...] = ()
    depth: int | None = None
    depth_level: str | None = None
    test: Membership | None = None
    warnings: list[Notice] = field(default_factory=list)  # the test's warnings included
    tree_posterior: list[Call] | None = None  # every taxon, when the settings ask for it
    tree_error: float | None = None  # Monte Carlo error of the `mcmc` engine

    def row(self) -> dict[str, object]:
        """The values of `COLUMNS`."""
        row: dict[str, object] = dict.fromkeys(COLUMNS)
        row.update(query=self.query, marker=self.marker, verdict=self.verdict)
        if self.answer:
            row.update(taxon=self.answer.taxon, rank=self.answer.rank, probability=self.answer.p)
        elif self.contaminant:
            row["rank"], row["taxon"] = self.contaminant
        for rank, call in self.lineage.items():
            row[rank], row[f"{rank}_p"] = call.taxon, call.p
        row.update(species_tree_p=self.species_tree_p, identity=self.identity, strand=self.strand)
        row.update(tied_with=list(self.tied_with), depth=self.depth, depth_level=self.depth_level)
        if self.test:
            row.update(statistic=self.test.statistic, p_value=self.test.p_value, membership=self.test.outcome)
        row["warnings"] = [str(warning) for warning in self.warnings]
        return row

    def as_json(self) -> dict[str, object]:
        """The row, with what a table has no room for."""
        posterior = [
            {"rank": call.rank, "taxon": call.taxon, "p": call.p} for call in self.tree_posterior or ()
        ]
        test = self.test.as_json() if self.test else None
        return self.row() | {"tree_posterior": posterior, "tree_error": self.tree_error, "test": test}


@dataclass(slots=True, frozen=True)
class Homologue:
    """A reference sequence in a query's homologue set."""

    accessions: tuple[str, ...]  # every record of this taxon with this sequence
    taxon_id: int
    lineage: dict[str, str]
    specimens: int
    identity: float
    overlap: int
    aligned: str  # one letter for each site of the query; "-" where it has no base

    @property
    def name(self) -> str:
        return next(reversed(self.lineage.values()), "")


@dataclass(slots=True, frozen=True)
class Evidence:
    """What an answer rests on: the query as analysed, and its homologues, nearest first."""

    sequence: str
    homologues: list[Homologue]
