"""A table over a plain list. Only rows in sight are formatted, so its size costs next to nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tui.app.lines import ACCENT, DIM, PLAIN, Line, both_ends, fit, fit_names, wrap
from tui.app.widgets.line_view import paint

Row = TypeVar("Row")


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    width: int  # the least; spare room is shared out by `grow`
    cell: Callable[[Row], str | Line]
    sort_key: Callable[[Row], Any] | None = None
    grow: int = 0
    right: bool = False
    is_id: bool = False
    needs: int = 0  # left out of a table narrower than this


class TableMessage(Message):
    def __init__(self, table: "Table[Any]") -> None:
        super().__init__()
        self.table = table

    @property
    def control(self) -> "Table[Any]":
        return self.table


class Table(ScrollView, Generic[Row], inherit_bindings=False):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--header", "table--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(-1)", show=False),
        Binding("enter", "select", show=False),
        Binding("s", "sort_next", "Sort", tooltip="Sort by the next column"),
        Binding("S", "sort_reverse", "Reverse", show=False, tooltip="Reverse the order"),
    ]

    class Highlighted(TableMessage):
        """The cursor is on another row, or on none."""

    class Selected(TableMessage):
        """Enter, or a double click."""

    def __init__(self, columns: Sequence[Column[Row]], *, empty: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self.columns = columns
        self.empty = empty
        self.rows: Sequence[Row] = []  # as shown
        self.cursor = 0
        self._given: Sequence[Row] = []
        self._sorted_by: Column[Row] | None = None
        self._reversed = False
        self._header = int(any(column.title for column in columns))

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def set_rows(self, rows: Sequence[Row], *, keep_place: bool = True) -> None:
        """The cursor stays with its row or, if that is gone, at its height."""
        before = self.current
        self._given = rows
        if self._sorted_by and self._sorted_by.sort_key:
            self.rows = sorted(rows, key=self._sorted_by.sort_key, reverse=self._reversed)
        else:
            self.rows = list(reversed(rows) if self._reversed else rows)
        self.virtual_size = Size(0, len(self.rows) + self._header)
        place = (
            next((n for n, row in enumerate(self.rows) if row is before), self.cursor) if keep_place else 0
        )
        self._place_cursor(place, before, follow=place != self.cursor or not keep_place)
        self.refresh()

    def move_to(self, index: int) -> None:
        self.refresh_line(self.cursor + self._header)
        self._place_cursor(index, self.current, follow=True)
        self.refresh_line(self.cursor + self._header)

    def sort_by(self, column: Column[Row] | None, *, reverse: bool = False) -> None:
        self._sorted_by, self._reversed = column, reverse
        self.set_rows(self._given, keep_place=False)

    def action_move(self, step: int) -> None:
        self.move_to(self.cursor + step)

    def action_page(self, step: int) -> None:
        self.move_to(self.cursor + step * self._room)

    def action_jump(self, index: int) -> None:
        self.move_to(index % max(len(self.rows), 1))

    def action_select(self) -> None:
        if self.rows:
            self.post_message(self.Selected(self))

    def action_sort_next(self) -> None:
        order = [None, *(column for column, _ in self._layout() if column.sort_key)]
        place = order.index(self._sorted_by) if self._sorted_by in order else 0
        self.sort_by(order[(place + 1) % len(order)])

    def action_sort_reverse(self) -> None:
        self.sort_by(self._sorted_by, reverse=not self._reversed)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        sortable = bool(self.rows) and any(column.sort_key for column in self.columns)
        return sortable or not action.startswith("sort")

    def on_resize(self) -> None:
        self.move_to(self.cursor)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        if offset.y >= self._header:
            self.move_to(self.scroll_offset.y + offset.y - self._header)
            if event.chain > 1:
                self.action_select()
            return
        edge = 1
        for column, width in self._layout():
            edge += width + 1
            if offset.x < edge:
                if column.sort_key:
                    self.sort_by(column, reverse=column is self._sorted_by and not self._reversed)
                return

    def render_line(self, y: int) -> Strip:
        if y < self._header:
            return paint(self, self._titles(), self.get_visual_style("table--header"))
        index = self.scroll_offset.y + y - self._header
        if not self.rows:
            message = [[], *wrap(self.empty, self.size.width - 2, DIM, (" ", PLAIN))]
            return paint(self, message[index] if index < len(message) else [])
        if index >= len(self.rows):
            return paint(self, [])
        chosen = index == self.cursor
        line = [("▌" if chosen else " ", ACCENT), *self._cells(self.rows[index])]
        return paint(self, line, self.get_visual_style("table--cursor") if chosen else None)

    @property
    def _room(self) -> int:
        return max(self.size.height - self._header, 1)

    def _place_cursor(self, index: int, before: Row | None, *, follow: bool) -> None:
        self.cursor = max(min(index, len(self.rows) - 1), 0)
        if follow and self.size.height:
            top = min(max(self.scroll_offset.y, self.cursor - self._room + 1), self.cursor)
            self.scroll_to(y=top, animate=False, force=True)
        if self.current is not before:
            self.post_message(self.Highlighted(self))

    def _titles(self) -> Line:
        """The sort arrow stands in the gap before its title, so that it needs no room of its own."""
        line: Line = []
        for column, width in self._layout():
            arrow = ("▼" if self._reversed else "▲") if column is self._sorted_by else " "
            title = (arrow + column.title, PLAIN if arrow == " " else ACCENT)
            line += fit([title], width + 1, right=column.right)
        return line

    def _layout(self) -> list[tuple[Column[Row], int]]:
        room = self.size.width - self.styles.scrollbar_size_vertical
        shown = [column for column in self.columns if column.needs <= room]
        spare = max(room - sum(column.width + 1 for column in shown), 0)
        shares = sum(column.grow for column in shown) or 1
        return [(column, column.width + spare * column.grow // shares) for column in shown]

    def _cells(self, row: Row) -> Line:
        line: Line = []
        for column, width in self._layout():
            if isinstance(cell := column.cell(row), str):
                cell = [(both_ends(cell, width) if column.is_id else cell, PLAIN)]
            line += [*fit_names(cell, width, right=column.right), (" ", PLAIN)]
        return line
