"""The page of `evaluate --report`."""

from collections.abc import Sequence
from math import log, sqrt
from pathlib import Path

from assign.evaluation.result import CUTOFF, SPECIFICITIES, Evaluation, MarkerEvaluation
from tui.reports.charts import Axis, Chart, Point, Series, percent_axis
from tui.reports.page import write_page

_DOT = 3.5
_LARGEST_DOT = 11


def write_evaluation(path: Path, evaluation: Evaluation) -> None:
    """Write a validation's tables and curves as one page."""
    markers = [(marker, _charts(marker, evaluation.alpha)) for marker in evaluation.markers]
    write_page(
        path, "evaluation.html", evaluation=evaluation, markers=markers, cutoff=CUTOFF, levels=SPECIFICITIES
    )


def _charts(marker: MarkerEvaluation, alpha: float) -> dict[str, Chart | None]:
    return {
        "trade_off": _trade_off(marker),
        "reliability": _reliability(marker),
        "type_1_error": _type_1_error(marker, alpha),
        "power": _power(marker),
    }


def _trade_off(marker: MarkerEvaluation) -> Chart | None:
    if not marker.curve:
        return None
    ours, theirs = (
        [(each.sensitivity, each.specificity) for each in marker.curve if each.method == method]
        for method in ("conspec", "best_hit")
    )
    # The dot marks the strictest cutoff, and is all there is to see of a curve with one point.
    series = [Series("conspec", ours, "main", [_DOT]), Series("best hit", theirs, "rival", [_DOT])]
    return Chart(
        "Specificity against sensitivity, for conspec and for the best hit",
        percent_axis("Sensitivity: known species called rightly"),
        percent_axis(
            "Specificity: calls that are right", [0.95, 1, *(each.specificity for each in marker.curve)]
        ),
        series,
    )


def _reliability(marker: MarkerEvaluation) -> Chart | None:
    if not marker.reliability:
        return None
    most = max(each.cases for each in marker.reliability)
    points = [(each.mean_probability, each.right) for each in marker.reliability]
    radii = [round(max(_LARGEST_DOT * sqrt(each.cases / most), 2), 1) for each in marker.reliability]
    return Chart(
        "How often the best species is right, by its probability",
        percent_axis("Probability given"),
        percent_axis("Right"),
        [
            Series("true probabilities", [(0, 0), (1, 1)], "guide"),
            Series("observed; a larger dot has more cases", points, radii=radii, joined=False),
        ],
    )


def _type_1_error(marker: MarkerEvaluation, alpha: float) -> Chart | None:
    points = [(each.depth, each.type_1_error) for each in marker.membership if each.type_1_error is not None]
    if not points:
        return None
    depths = _depth_axis(marker)
    level = Series(
        f"the test's level, {alpha:g}", [(depths.ticks[end][0], alpha) for end in (0, -1)], "guide"
    )
    shares = percent_axis("Members rejected", [0, min(2 * alpha, 1), *(share for _, share in points)])
    return Chart("Type I error by depth", depths, shares, [level, _dotted("type I error", points)], 240)


def _power(marker: MarkerEvaluation) -> Chart | None:
    points = [(each.depth, each.power) for each in marker.membership if each.power is not None]
    if not points:
        return None
    shares = percent_axis("Outsiders rejected")
    return Chart("Power by depth", _depth_axis(marker), shares, [_dotted("power", points)], 240)


def _depth_axis(marker: MarkerEvaluation) -> Axis:
    depths = sorted(each.depth for each in marker.membership)
    # Unlabelled ends keep the dots off the frame, and give a lone depth an axis to stand on.
    ticks = [(depths[0] / 1.2, ""), *((depth, str(depth)) for depth in depths), (depths[-1] * 1.2, "")]
    return Axis("Depth: specimens of the species in the reference", ticks, log)


def _dotted(label: str, points: Sequence[Point]) -> Series:
    return Series(label, points, radii=[_DOT] * len(points))
