"""What a leave-out validation found, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Length = Literal["whole", "fragment"]

CUTOFF = 0.95
SPECIFICITIES = (0.99, 0.98, 0.95, 0.9, 0.8)  # at which tables compare the methods
COLUMNS = ("marker", "table", "group", "level", "measure", "value")


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


@dataclass(frozen=True, slots=True)
class Accuracy:
    """One rank, for queries of one length. A *call* has a probability of `CUTOFF` or more.

    A share is None where it has no case to stand on.
    """

    length: Length
    rank: str
    known: int  # cases whose taxon is in the reference
    novel: int  # cases whose taxon was left out
    top1: float | None  # known cases whose best taxon is right
    best_hit_top1: float | None  # the same for the taxon of the nearest sequence
    called: float | None  # known cases called rightly
    precision: float | None  # calls that are right
    novel_named: float | None  # novel cases called all the same
    best_hit_errors_avoided: float | None  # cases that the nearest sequence misnames, with no wrong call
    brier: float
    calibration_error: float


@dataclass(frozen=True, slots=True)
class CurvePoint:
    """Species calls on whole sequences, when all from `cutoff` up are accepted."""

    method: Literal["conspec", "best_hit"]
    cutoff: float  # a probability; for `best_hit`, an identity
    sensitivity: float  # known cases called rightly
    specificity: float  # calls that are right


@dataclass(frozen=True, slots=True)
class ReliabilityBin:
    """The whole sequences whose best species has a probability from `low` up to `high`."""

    low: float
    high: float
    cases: int
    mean_probability: float
    right: float


@dataclass(frozen=True, slots=True)
class ErrorRates:
    """The membership test against `depth` specimens of a species."""

    depth: int
    species: int  # a small reference has each drawn several times
    members: int  # true members tested
    type_1_error: float | None  # the share of them rejected
    outsiders: int  # specimens of the nearest other species tested
    power: float | None  # the share of them rejected


@dataclass(frozen=True, slots=True)
class MarkerEvaluation:
    """Any list may be empty, if the reference is too small for it; `notes` then says so."""

    marker: str
    species: int
    specimens: int
    tested_species: int
    accuracy: list[Accuracy] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)  # each method from its strictest cutoff down
    reliability: list[ReliabilityBin] = field(default_factory=list)  # bins that hold a case
    membership: list[ErrorRates] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def sensitivity(self, method: str, specificity: float) -> float | None:
        """The most that any point of a method's curve gives at this specificity."""
        points = (
            point for point in self.curve if point.method == method and point.specificity >= specificity
        )
        return max((point.sensitivity for point in points), default=None)

    def rows(self) -> Iterator[dict[str, object]]:
        """Every figure on a row of its own, under `COLUMNS`, as spreadsheets and data frames want them."""
        for table, group, level in _TABLES:
            for item in [self] if table == "reference" else getattr(self, table):
                figures = {name: getattr(item, name) for name in item.__slots__}
                keys = self.marker, table, figures.pop(group, None), figures.pop(level, None)
                for measure, value in figures.items():
                    if not isinstance(value, str | list):
                        yield dict(zip(COLUMNS, (*keys, measure, value), strict=True))


# Each table, and the fields that tell its rows apart.
_TABLES = (
    ("reference", "", ""),
    ("accuracy", "length", "rank"),
    ("curve", "method", "cutoff"),
    ("reliability", "", "low"),
    ("membership", "", "depth"),
)


@dataclass(frozen=True, slots=True)
class Evaluation:
    reference: str  # the file's name
    fingerprint: str
    simulated: bool
    alpha: float  # the level of the membership test
    markers: list[MarkerEvaluation]

    def summary(self) -> list[str]:
        """Lines for a person."""
        from assign.evaluation.summary import describe

        return describe(self)
