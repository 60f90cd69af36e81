"""Widgets that draw styled lines directly, and only those in sight."""

from collections.abc import Callable
from functools import lru_cache
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual.binding import BindingType
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

from tui.app.jobs import explain
from tui.app.lines import WARN, Drawing, Line, fit, wrap
from tui.text import printable


@lru_cache(maxsize=1024)
def _resolved(base: Style, style: str, theme: str) -> RichStyle:
    """`theme` is here for the cache: parsing reads the active theme's colours."""
    return (base + Style.parse(style) if style else base).rich_style


def paint(widget: Widget, line: Line, base: Style | None = None) -> Strip:
    """The one place where text becomes screen cells, and so where control characters are removed."""
    base, theme = base or widget.visual_style, widget.app.theme
    segments = [Segment(printable(text), _resolved(base, style, theme)) for text, style in line if text]
    return Strip(segments).adjust_cell_length(widget.size.width, _resolved(base, "", theme))


class Bar(Widget):
    """One line, drawn afresh at each refresh."""

    def __init__(self, draw: Callable[[int], Line], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw

    def render_line(self, y: int) -> Strip:
        return paint(self, [] if y else fit(self._draw(self.size.width), self.size.width))


class Page(ScrollView, inherit_bindings=False):
    """A scrolling page that redraws itself to fit its width, and leaves left and right to its screen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,k", "scroll_up"),
        ("down,j", "scroll_down"),
        ("pageup", "page_up"),
        ("pagedown", "page_down"),
        ("home", "scroll_home"),
        ("end", "scroll_end"),
    ]

    def __init__(self, drawing: Drawing = lambda _: [], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._drawing = drawing
        self.lines: list[Line] = []

    @property
    def text(self) -> str:
        return "\n".join("".join(text for text, _ in line) for line in self.lines)

    def show(self, drawing: Drawing, *, keep_place: bool = False) -> None:
        self._drawing = drawing
        self.redraw()
        if not keep_place:
            self.scroll_to(y=0, animate=False)

    def redraw(self) -> None:
        if self.size.width:
            width = max(self.size.width - self.styles.scrollbar_size_vertical - 1, 20)
            try:
                self.lines = self._drawing(width)
            except Exception as error:  # one odd result must not end the app each time that it is reopened
                self.lines = wrap(f"! This cannot be shown. {explain(error)}", width, WARN)
            # A new virtual size lays the whole screen out again, which a page that fits can do without.
            fits = len(self.lines) <= self.size.height and not self.styles.is_auto_height
            self.virtual_size = Size(0, 0 if fits else len(self.lines))
            self.refresh()

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        return paint(self, self.lines[index] if index < len(self.lines) else [])
