"""An evaluation as lines of plain text, narrow enough for any terminal."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from assign.evaluation.result import CUTOFF, SPECIFICITIES, Evaluation, MarkerEvaluation

_WIDTH = 76


def describe(evaluation: Evaluation) -> list[str]:
    lines = ["The reference is simulated, and its names are invented.", ""] if evaluation.simulated else []
    for each in evaluation.markers:
        lines += wrap(f"{each.marker}: {each.specimens:,} specimens of {each.species:,} species.", _WIDTH)
        lines += [line for note in each.notes for line in wrap(note, _WIDTH)]
        for title, *table in _sections(each, evaluation.alpha):
            lines += ["", *wrap(title, _WIDTH), *table]
        lines.append("")
    return lines[:-1]


def _sections(marker: MarkerEvaluation, alpha: float) -> Iterator[list[str]]:
    for length, title in (
        ("whole", f"Whole sequences, left out one at a time. A call has a probability of {CUTOFF} or more."),
        ("fragment", "Fragments of a twelfth of a sequence or more."),
    ):
        yield from _table(
            title,
            ("|rank", "known|cases", "best is|right", "best hit|is right", "called|rightly", "calls|right"),
            ("novel|cases", "novel|named", "calibr.|error"),
            rows=[
                (
                    *(row.rank, f"{row.known:,}"),
                    *map(_percent, (row.top1, row.best_hit_top1, row.called, row.precision)),
                    *(f"{row.novel:,}", _percent(row.novel_named), f"{row.calibration_error:.3f}"),
                )
                for row in marker.accuracy
                if row.length == length
            ],
        )
    yield from _table(
        "Sensitivity (known species called rightly) at a specificity (calls that are right), by a cutoff on "
        "probability and by a cutoff on the best hit's identity.",
        ("specificity", "conspec", "best hit"),
        rows=[
            (f"{level:.0%}", *(_percent(marker.sensitivity(each, level)) for each in ("conspec", "best_hit")))
            for level in SPECIFICITIES
            if marker.curve
        ],
    )
    yield from _table(
        "Reliability: how often the best species is right, by its probability.",
        ("probability", "cases", "mean", "right"),
        rows=[
            (
                f"{row.low:.1f} to {row.high:.1f}",
                f"{row.cases:,}",
                *map(_percent, (row.mean_probability, row.right)),
            )
            for row in marker.reliability
        ],
    )
    yield from _table(
        f"Membership test at p < {alpha:g}. Outsiders are of the nearest other species.",
        ("|depth", "|species", "members|tested", "rejected|(type I)", "outsiders|tested", "rejected|(power)"),
        rows=[
            (
                *(str(row.depth), f"{row.species:,}"),
                *(f"{row.members:,}", _percent(row.type_1_error), f"{row.outsiders:,}", _percent(row.power)),
            )
            for row in marker.membership
        ],
    )


def _table(title: str, *headings: Sequence[str], rows: list[tuple[str, ...]]) -> Iterator[list[str]]:
    """A title and its table, unless that is empty. A bar divides the two lines of a heading."""
    if rows:
        cells = [*zip(*(heading.split("|") for some in headings for heading in some), strict=True), *rows]
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        yield [
            title,
            *("  ".join([line[0].ljust(first), *map(str.rjust, line[1:], widths)]) for line in cells),
        ]


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
