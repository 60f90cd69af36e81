"""How well species are sampled: table columns, a species' figures and the histograms."""

from collections.abc import Sequence

from assign.membership.depth_notice import depth_notices
from refdb.depth import Bin, Depth
from tui.app.lines import ACCENT, BAD, BLANK, DIM, GOOD, SPECIES_NAME, WARN, Line, facts, heading, wrap
from tui.app.views.charts import histogram
from tui.app.views.membership import depth_box, depth_mark, depth_strip
from tui.app.widgets.table import Column
from tui.wording import counted

_GRADES = {
    "A": "over 10 specimens in one cluster of their own",
    "B": "3 to 10 specimens in one cluster of their own",
    "C": "splits into several clusters",
    "D": "under 3 specimens",
    "E": "shares a cluster with another species",
}


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:z.1%}"


def level_cell(depth: Depth) -> Line:
    notices = depth_notices(depth)
    return depth_mark(notices[0].code) if notices else [("adequate", DIM)]


def _last_if_none(value: float | None) -> float:
    return float("inf") if value is None else value


def _gap_cell(depth: Depth) -> Line:
    return [(percent(depth.gap), BAD if depth.gap is not None and depth.gap <= 0 else "")]


SPECIES: Column[Depth] = Column(
    "Species", 18, lambda d: [(d.species, SPECIES_NAME)], lambda d: d.species, grow=2
)
SPECIMENS: Column[Depth] = Column("n", 5, lambda d: f"{d.specimens:,}", lambda d: d.specimens, right=True)
LEVEL: Column[Depth] = Column("Depth", 12, level_cell)
MARKER: Column[Depth] = Column("Marker", 6, lambda d: d.marker, lambda d: d.marker, needs=66)
PLACES: Column[Depth] = Column(
    "Places", 7, lambda d: str(d.localities or ""), lambda d: d.localities, right=True, needs=72
)
DEPTH_COLUMNS: list[Column[Depth]] = [
    SPECIES,
    MARKER,
    SPECIMENS,
    LEVEL,
    Column("Grade", 5, lambda d: d.grade or "", lambda d: d.grade or "Z"),
    Column("Gap", 6, _gap_cell, lambda d: _last_if_none(d.gap), right=True),
    PLACES,
    Column("Haplo.", 7, lambda d: f"{d.haplotypes:,}", lambda d: d.haplotypes, right=True, needs=84),
    Column(
        "θ/site",
        7,
        lambda d: "" if d.theta is None else f"{d.theta:.4f}",
        lambda d: d.theta or 0,
        right=True,
        needs=92,
    ),
    Column(
        "Nearest species",
        18,
        lambda d: [(d.nearest or "", DIM)],
        lambda d: d.nearest or "",
        grow=2,
        needs=112,
    ),
]
COLLECT_COLUMNS: list[Column[Depth]] = [
    SPECIES,
    MARKER,
    SPECIMENS,
    PLACES,
    Column("To reach adequate depth", 24, lambda d: d.advice, lambda d: d.collect, grow=2),
]


def sample_sentence(depth: Depth) -> str:
    places = f" from {counted(depth.localities, 'place')}" if depth.localities else ""
    specimens = counted(depth.specimens, f"{depth.marker} specimen")
    return f"{specimens}{places}, with {counted(depth.haplotypes, 'haplotype')}"


def before_test(depth: Depth, width: int) -> list[Line]:
    lines = wrap(f"The reference holds {sample_sentence(depth)} of {depth.species}.", width)
    warning = depth_box(depth_notices(depth), width) or wrap("That is enough for the test.", width, GOOD)
    return [*lines, *warning, *wrap("Press enter to run the test.", width, DIM)]


def species_figures(depth: Depth, width: int) -> list[Line]:
    pairs = [("Sample", sample_sentence(depth))]
    if depth.grade:
        pairs.append(("Grade", f"{depth.grade}: {_GRADES[depth.grade]}"))
    if depth.specimens > 1 and depth.theta is not None and depth.pi is not None:
        sites = counted(depth.segregating_sites or 0, "variable site")
        pairs.append(
            ("Within", f"up to {percent(depth.max_within)}; θ {depth.theta:.4f}, π {depth.pi:.4f}; {sites}")
        )
    if depth.nearest:
        gap = f"barcode gap {percent(depth.gap)}" if depth.gap and depth.gap > 0 else "no barcode gap"
        pairs.append(("Nearest", f"{depth.nearest} at {percent(depth.nearest_distance)}; {gap}"))
    return [heading(depth.marker, width), *facts(pairs, width), *depth_strip(depth_notices(depth), width)]


def charts(depths: Sequence[Bin], gaps: Sequence[Bin], width: int) -> list[Line]:
    width = min(width, 90)
    depth_styles = (BAD, BAD, WARN, WARN, *[GOOD] * len(depths))
    return [
        heading("Species by number of specimens", width),
        *histogram([(*bin, style) for bin, style in zip(depths, depth_styles, strict=False)], width),
        BLANK,
        heading("Species by barcode gap", width),
        *histogram([(*bin, ACCENT if number else BAD) for number, bin in enumerate(gaps)], width),
        *wrap("Gap: distance to the nearest species, less the largest within.", width, DIM),
    ]
