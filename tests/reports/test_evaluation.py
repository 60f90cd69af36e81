import pytest

from assign.evaluation.result import (
    Accuracy,
    CurvePoint,
    ErrorRates,
    Evaluation,
    MarkerEvaluation,
    ReliabilityBin,
)
from tests.reports.reading import assert_stands_alone, cells, of_class, text
from tui.reports import write_evaluation
from tui.reports.charts import Chart, percent_axis

COI = MarkerEvaluation(
    "COI",
    species=1200,
    specimens=3400,
    tested_species=50,
    accuracy=[Accuracy("whole", "species", 1000, 500, 0.97, 0.96, 0.7, 0.99, None, 0.9, 0.045, 0.009)],
    curve=[
        CurvePoint("conspec", 0.99, 0.0, 1.0),
        CurvePoint("conspec", 0.5, 1.0, 0.95),
        CurvePoint("best_hit", 1.0, 0.5, 0.95),
    ],
    reliability=[ReliabilityBin(0.4, 0.5, 10, 0.5, 0.0), ReliabilityBin(0.9, 1.0, 1000, 1.0, 1.0)],
    membership=[ErrorRates(10, 50, 200, 0.04, 0, None)],
)


@pytest.fixture
def draw(parse, tmp_path):
    def draw(*markers, name="insects.db"):
        write_evaluation(tmp_path / "page.html", Evaluation(name, "abc123", False, 0.05, list(markers)))
        return parse(tmp_path / "page.html")

    return draw


def test_tables_give_each_figure_under_its_heading(draw):
    accuracy, trade_off, reliability, membership = draw(COI).iter("table")
    assert list(zip(map(text, accuracy.find("thead")[1]), cells(accuracy)[0], strict=True)) == [
        *[
            ("Rank", "species"),
            ("Cases", "1,000"),
            ("Best is right", "97.0%"),
            ("Best hit is right", "96.0%"),
        ],
        *[
            ("Called rightly", "70.0%"),
            ("Cases", "500"),
            ("Called all the same", "–"),
            ("Calls right", "99.0%"),
        ],
        *[("Best hit's errors avoided", "90.0%"), ("Brier score", "0.045"), ("Calibration error", "0.009")],
    ]
    assert ["99%", "0.0%", "not reached"] in cells(trade_off) and ["95%", "100.0%", "50.0%"] in cells(
        trade_off
    )
    assert cells(reliability)[0] == ["0.4 to 0.5", "10", "50.0%", "0.0%"]
    assert cells(membership) == [["10", "50", "200", "4.0%", "0", "–"]]


def test_curves_pass_through_their_figures(draw):
    trade_off, reliability, _type_1_error = of_class(draw(COI), "chart")  # no outsiders, so no power
    left, right, top, bottom = Chart.left, Chart.right, Chart.top, 256
    middle = (left + right) / 2
    ours, theirs = (line.get("points") for line in trade_off.iter("polyline"))
    assert (ours, theirs) == (f"{left},{top} {right},{bottom}", f"{middle:g},{bottom}")
    few, many = ([float(dot.get(key)) for key in ("cx", "cy", "r")] for dot in reliability.iter("circle"))
    assert few[:2] == [middle, bottom] and many[:2] == [right, top] and few[2] < many[2]


def test_a_marker_too_small_to_validate_says_so_and_names_stay_text(draw):
    name = "</title><script>x()</script>"
    page = draw(MarkerEvaluation(name, 1, 1, 0, notes=[name]), name=name)
    assert_stands_alone(page)
    assert text(page.find(".//h1")) == f"Validation of {name}" and text(of_class(page, "caution")[0]) == name
    assert page.find(".//svg") is None and page.find(".//table") is None


@pytest.mark.parametrize(
    ("shares", "ends"),
    [([0, 1], (0, 1)), ([0.95, 1], (0.95, 1)), ([0.64, 1], (0.6, 1)), ([0, 0.07], (0, 0.08))],
)
def test_axes_take_in_their_figures(shares, ends):
    ticks = percent_axis("", shares).ticks
    assert (ticks[0][0], ticks[-1][0]) == ends and len(ticks) <= 6


def test_command_draws_every_curve(conspec, demo_db, parse, tmp_path):
    path = tmp_path / "validation.html"
    conspec("evaluate", "--db", demo_db, "--marker", "COI", "--cases", 60, "--tests", 5, "--report", path)
    page = parse(path)
    assert_stands_alone(page)
    assert len(of_class(page, "chart")) == 4 and of_class(page, "simulated")
