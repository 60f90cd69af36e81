"""Styled lines: all that the app's pages and tables draw.

Text and style travel apart, so a user's text is never parsed as markup.
"""

from collections.abc import Callable, Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from tui.text import printable

Span = tuple[str, str]  # text, and a style in Textual's notation
Line = list[Span]
Drawing = Callable[[int], list[Line]]  # lines for a given width

PLAIN = ""
BOLD = "bold"
DIM = "$foreground 58%"
FAINT = "$foreground 25%"
GOOD = "$text-success"
WARN = "$text-warning"
BAD = "$text-error"
ACCENT = "$text-primary"
KEY = "bold $text-accent"
SPECIES_NAME = "italic"

BLANK: Line = []


def length(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    """Pad to `width`, or cut with an ellipsis."""
    spare = width - length(line)
    if spare >= 0:
        return [(" " * spare, PLAIN), *line] if right else [*line, (" " * spare, PLAIN)]
    kept: Line = []
    for text, style in line:
        if cell_len(text) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", style)] if width > 0 else kept
        kept.append((text, style))
        width -= cell_len(text)
    return kept


def fit_names(line: Line, width: int, *, right: bool = False) -> Line:
    """As `fit`, but a species' name gives up its genus before its epithet."""
    if (excess := length(line) - width) > 0:
        line = [
            (_abbreviated(text, excess) if style == SPECIES_NAME else text, style) for text, style in line
        ]
    return fit(line, width, right=right)


def _abbreviated(species: str, excess: int) -> str:
    genus, _, epithet = species.partition(" ")
    return f"{genus[: max(len(genus) - excess - 1, 1)]}. {epithet}" if epithet and len(genus) > 2 else species


def both_ends(text: str, width: int) -> str:
    """Shorten an id in the middle, since either end may be what tells it from the next."""
    tail = width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def wrap(text: str, width: int, style: str = PLAIN, label: Span = ("", PLAIN)) -> list[Line]:
    """A paragraph that hangs from its label."""
    indent = cell_len(label[0])
    parts = Content(printable(text)).wrap(max(width - indent, 8))
    return [
        [(" " * indent, PLAIN) if n else label, (part.plain.rstrip(), style)] for n, part in enumerate(parts)
    ]


def paragraphs(*texts: str, style: str = PLAIN) -> Drawing:
    return lambda width: [line for text in texts for line in wrap(text, width, style)]


def verbatim(texts: Sequence[str], width: int) -> list[Line]:
    """Lines that keep their own spacing. They may use the page's margin, and wrap only if they must."""
    return [
        line
        for text in texts
        for line in ([[(text, PLAIN)]] if cell_len(text) <= width + 1 else wrap(text, width))
    ]


def heading(text: str, width: int) -> Line:
    return [(text, f"bold {ACCENT}"), (" " + "─" * (width - cell_len(text) - 1), FAINT)]


def facts(pairs: Sequence[tuple[str, str]], width: int, label_style: str = DIM) -> list[Line]:
    """Labels on the left, with their values lined up beside them."""
    indent = max((cell_len(label) for label, _ in pairs), default=0) + 2
    return [
        line
        for label, value in pairs
        for line in wrap(value, width, label=(label.ljust(indent), label_style))
    ]


def boxed(title: str, texts: Iterable[str], width: int, style: str) -> list[Line]:
    """Paragraphs in a heavy frame, which stands out without colour too."""
    top = f"┏━ {title} "
    body = [line for text in texts for line in wrap(text, width - 4)]
    return [
        [(top + "━" * (width - cell_len(top) - 1) + "┓", f"bold {style}")],
        *([("┃ ", style), *fit(line, width - 4), (" ┃", style)] for line in body),
        [("┗" + "━" * (width - 2) + "┛", style)],
    ]


def bar(share: float, width: int, style: str) -> Line:
    filled = round(min(max(share, 0), 1) * width)
    return [("━" * filled, style), ("·" * (width - filled), FAINT)]


def tab_bar(labels: dict[str, str], chosen: str, action: str) -> Line:
    """A row of tabs. A click on one runs `action` with its name."""
    return [
        (f" {label} ", f"bold reverse {ACCENT}" if name == chosen else f"{DIM} @click={action}('{name}')")
        for name, label in labels.items()
    ]


def neighbour(tabs: Iterable[str], chosen: str, step: int) -> str:
    names = list(tabs)
    return names[(names.index(chosen) + step) % len(names)]
