"""Charts in block characters."""

from collections.abc import Sequence

from tui.app.lines import DIM, PLAIN, Line, fit

_EIGHTHS = " ▁▂▃▄▅▆▇█"
AXIS_WIDTH = 5


def area_chart(
    shares: Sequence[float], height: int, style: str, ticks: Sequence[tuple[int, str]]
) -> list[Line]:
    """One column for each share from 0 to 1, over an axis whose `ticks` are (column, label)."""
    lines: list[Line] = []
    for row in reversed(range(height)):
        cells = "".join(_EIGHTHS[min(max(round(8 * (share * height - row)), 0), 8)] for share in shares)
        label = "1 ┤" if row == height - 1 else "│"
        lines.append([(label.rjust(AXIS_WIDTH), DIM), (cells, style)])
    marked = {column for column, _ in ticks}
    axis = "".join("┬" if column in marked else "─" for column in range(len(shares)))
    labels = ""
    for column, label in ticks:
        start = max(min(column - len(label) // 2, len(shares) - len(label)), 0)
        if start > len(labels) or not labels:
            labels = labels.ljust(start) + label
    return [*lines, [("0 └".rjust(AXIS_WIDTH) + axis, DIM)], [(" " * AXIS_WIDTH + labels, DIM)]]


def histogram(bins: Sequence[tuple[str, int, str]], width: int) -> list[Line]:
    """A bar for each (label, count, style)."""
    most = max((count for _, count, _ in bins), default=0) or 1
    label_width = max((len(label) for label, _, _ in bins), default=0)
    room = max(width - label_width - len(f"{most:,}") - 4, 4)
    return [
        [
            *fit([(label, DIM)], label_width, right=True),
            (" ", PLAIN),
            ("▇" * max(round(room * count / most), count > 0), style),
            (f" {count:,}", PLAIN if count else DIM),
        ]
        for label, count, style in bins
    ]
