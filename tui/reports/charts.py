"""The geometry of a line chart. `templates/chart.html` draws it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

Point = tuple[float, float]

_PERCENT_STEPS = (1, 2, 5, 10, 20)
_MOST_STEPS = 5


class Axis(NamedTuple):
    """It runs from its first tick to its last."""

    label: str
    ticks: Sequence[tuple[float, str]]
    scale: Callable[[float], float] = float

    def share(self, value: float) -> float:
        low, high = self.scale(self.ticks[0][0]), self.scale(self.ticks[-1][0])
        return (self.scale(value) - low) / (high - low) if high > low else 0.5


class Series(NamedTuple):
    """Styles differ in dashes as well as in colour."""

    label: str
    points: Sequence[Point]
    style: Literal["main", "rival", "guide", "area"] = "main"
    radii: Sequence[float] = ()  # of a dot on each point
    joined: bool = True


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    height: int = 300

    width: ClassVar = 440
    left: ClassVar = 58
    right: ClassVar = 420
    top: ClassVar = 14

    @property
    def bottom(self) -> int:
        return self.height - 44

    def across(self, value: float) -> float:
        return round(self.left + self.x.share(value) * (self.right - self.left), 1)

    def down(self, value: float) -> float:
        return round(self.bottom - self.y.share(value) * (self.bottom - self.top), 1)

    def line(self, series: Series) -> str:
        """SVG's `points`, without those that fall on the same spot."""
        return " ".join(dict.fromkeys(f"{self.across(x):g},{self.down(y):g}" for x, y in series.points))


def percent_axis(label: str, shares: Iterable[float] = (0, 1)) -> Axis:
    """An axis with round ticks that takes in all these shares."""
    percents = [round(100 * share, 6) for share in shares]
    for step in _PERCENT_STEPS:
        first, last = int(min(percents) // step), -int(-max(percents) // step)
        if last - first <= _MOST_STEPS:
            break
    return Axis(label, [(tick * step / 100, f"{tick * step}%") for tick in range(first, last + 1)])
