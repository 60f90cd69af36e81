"""A membership test. Each way of showing one here brings its depth warning along, ahead of the result."""

from collections.abc import Sequence

from assign.membership.result import Membership
from assign.notices import Notice
from tui.app.lines import ACCENT, BAD, BLANK, BOLD, DIM, PLAIN, WARN, Line, boxed, facts, heading, wrap
from tui.app.views.charts import AXIS_WIDTH, area_chart
from tui.evidence import DEPTH_MARKS, TIME_TICKS, UNKNOWN_POWER, membership_figures, time_position
from tui.wording import (
    OUTCOME_LABELS,
    REMARK_CODES,
    depth_warnings,
    membership_sentence,
    other_warnings,
    power_sentence,
)

# A failure to reject is no good news, so it has no colour.
_OUTCOME_STYLES = {"rejected": BAD, "not_rejected": PLAIN, "untestable": DIM}


def depth_mark(code: str) -> Line:
    return [(DEPTH_MARKS.get(code, ""), BAD if code == "too_few" else WARN)]


def outcome_cell(test: Membership) -> Line:
    label = (OUTCOME_LABELS[test.outcome].ljust(13), _OUTCOME_STYLES[test.outcome])
    warnings = depth_warnings(test.warnings)
    return [label, *depth_mark(warnings[0].code if warnings else "")]


def warning_lines(warnings: Sequence[Notice], width: int) -> list[Line]:
    lines: list[Line] = []
    for code, message in warnings:
        style, mark = (DIM, "· ") if code in REMARK_CODES else (WARN, "! ")
        lines += wrap(message, width, style, (mark, f"bold {style}"))
    return lines


def depth_strip(warnings: list[Notice], width: int) -> list[Line]:
    if not (messages := [warning.message for warning in depth_warnings(warnings)]):
        return []
    first, *rest = wrap(f"! DEPTH  {' '.join(messages)}", width - 1, WARN)
    label = ("! DEPTH ", f"bold reverse {WARN}")
    return [[label, (first[-1][0].removeprefix(label[0]), WARN)], *rest]


def depth_box(warnings: list[Notice], width: int) -> list[Line]:
    messages = [warning.message for warning in depth_warnings(warnings)]
    return boxed("! DEPTH WARNING", messages, width, WARN) if messages else []


def brief(test: Membership, width: int) -> list[Line]:
    sentence = wrap(membership_sentence(test), width, _OUTCOME_STYLES[test.outcome])
    return [*depth_strip(test.warnings, width), *sentence]


def in_full(test: Membership, width: int, chart_height: int) -> list[Line]:
    lines = depth_box(test.warnings, width)
    lines += wrap(membership_sentence(test), width, f"{BOLD} {BAD}" if test.outcome == "rejected" else BOLD)
    lines += warning_lines(other_warnings(test.warnings), width)
    if (found := test.estimates) and found.sites:
        apart = f"{found.differences:,} of {found.sites:,} sites ({found.differences / found.sites:.1%})"
        lines += wrap(f"It differs from that species' nearest reference at {apart}.", width)
    if test.outcome != "untestable":
        lines += wrap(power_sentence(test) or UNKNOWN_POWER, width)
    if len(test.curve) > 1:
        lines += [BLANK, heading("L(T): likelihood of a split T ago", width)]
        lines += _curve(test.curve, min(width, 100), chart_height)
        lines += wrap("T is in coalescent units. A member's curve is high at T = 0.", width, DIM)
    if figures := membership_figures(test):
        lines += [BLANK, heading("Figures", width), *facts(figures, width)]
    return lines


def _curve(curve: list[tuple[float, float]], width: int, height: int) -> list[Line]:
    import numpy as np

    times, likelihoods = np.array(curve).T
    positions = [time_position(time) for time in times]
    grid = np.linspace(0, positions[-1], width - AXIS_WIDTH)
    ticks = [
        (int(np.abs(grid - time_position(time)).argmin()), f"{time:g}")
        for time in TIME_TICKS
        if time <= times[-1]
    ]
    return area_chart(np.interp(grid, positions, likelihoods).tolist(), height, ACCENT, ticks)
