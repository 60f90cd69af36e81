"""The result of one membership test."""

from dataclasses import asdict, dataclass, field
from typing import Literal

from assign.notices import Notice

Outcome = Literal["rejected", "not_rejected", "untestable"]

COLUMNS = ("query", "species", "depth", "depth_level", "statistic", "p_value", "membership", "warnings")


@dataclass(slots=True, frozen=True)
class Estimates:
    """What the test learnt besides its statistic."""

    split_time: float  # the T of highest likelihood, in coalescent units
    theta: float  # posterior mean, per locus
    monte_carlo_error: float  # standard error of the statistic
    references: int  # specimens used; fewer than the depth for a very deep species
    sites: int  # sites of the query that the references cover
    differences: int  # to the nearest reference


@dataclass(slots=True, frozen=True)
class Power:
    """How often the test rejects specimens of the nearest other species."""

    species: str
    tested: int
    rejected: int

    @property
    def share(self) -> float:
        return self.rejected / self.tested


@dataclass(slots=True)
class Membership:
    """Could the query belong to the species? `not_rejected` confirms nothing."""

    query: str
    species: str
    depth: int
    depth_level: str
    outcome: Outcome = "untestable"
    statistic: float | None = None  # −2 log(L(0) / max L(T))
    p_value: float | None = None
    warnings: list[Notice] = field(default_factory=list)
    marker: str | None = None
    estimates: Estimates | None = None
    curve: list[tuple[float, float]] = field(default_factory=list)  # (T, L(T) / max L), T rising from 0
    power: Power | None = None

    def row(self) -> dict[str, object]:
        """The values of `COLUMNS`."""
        values = (self.query, self.species, self.depth, self.depth_level, self.statistic, self.p_value)
        warnings = [str(warning) for warning in self.warnings]
        return dict(zip(COLUMNS, (*values, self.outcome, warnings), strict=True))

    def as_json(self) -> dict[str, object]:
        """The row, with what a table has no room for."""
        return self.row() | {
            "marker": self.marker,
            "estimates": asdict(self.estimates) if self.estimates else None,
            "curve": [{"split_time": time, "likelihood": likelihood} for time, likelihood in self.curve],
            "power": asdict(self.power) | {"share": self.power.share} if self.power else None,
        }
