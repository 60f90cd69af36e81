"""A taxon's tree posterior along the read."""

from bisect import bisect

from assign.scan import Scan, Window
from tui.app.lines import ACCENT, BAD, BLANK, DIM, PLAIN, SPECIES_NAME, WARN, Line, bar, fit, wrap
from tui.app.views.charts import AXIS_WIDTH, area_chart

_CHART_HEIGHT = 5


def scan_lines(scan: Scan, width: int) -> list[Line]:
    if not scan.windows:
        return wrap(scan.problem or "There is nothing to scan.", width, DIM)
    lines = wrap(f"Tree posterior of {scan.taxon} along the read, in windows.", width)
    if scan.splice:
        lines += wrap(f"Possible chimera: {scan.splice}.", width, f"bold {BAD}", ("! ", BAD))
    else:
        lines += wrap("No sign of a chimera. Dips are usual where species share a stretch.", width, DIM)
    columns = min(width, 100) - AXIS_WIDTH
    shares = [_window_at(scan, (column + 0.5) * scan.length / columns).p or 0 for column in range(columns)]
    ticks = [(quarter * (columns - 1) // 4, str(max(quarter * scan.length // 4, 1))) for quarter in range(5)]
    lines += [*area_chart(shares, _CHART_HEIGHT, ACCENT, ticks), BLANK]
    for window in scan.windows:
        line = [(f"{window.start:>5}–{window.end:<5} ", DIM), *bar(window.p or 0, 10, ACCENT)]
        line.append(("       " if window.p is None else f" {window.p:.2f}  ", PLAIN))
        if window.note:
            line.append((window.note, DIM))
        elif window.best and window.best != scan.taxon:
            line += [("likelier: ", WARN), (window.best, SPECIES_NAME)]
        lines.append(fit(line, width))
    return lines


def _window_at(scan: Scan, base: float) -> Window:
    """The one whose middle is nearest."""
    place = bisect(scan.windows, 2 * base, key=lambda window: window.start + window.end)
    return min(
        scan.windows[max(place - 1, 0) : place + 1],
        key=lambda window: abs(window.start + window.end - 2 * base),
    )
