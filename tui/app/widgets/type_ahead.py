"""A text field that fills a table with what matches, as the user types."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from tui.app.jobs import Jobs
from tui.app.widgets.dialogs import Dialog
from tui.app.widgets.table import Column, Table

Row = TypeVar("Row")


class TypeAhead(Input, Generic[Row]):
    """`find` runs as a job. If it raises, the table says why. Enter selects the table's row."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]

    def __init__(
        self, hint: str, table: Table[Row], find: Callable[[str], Sequence[Row]], jobs: Jobs
    ) -> None:
        super().__init__(placeholder=hint, compact=True, classes="entry")
        self._table, self._find, self._jobs = table, find, jobs
        self._listed: str | None = None
        self._select_when_listed = False
        table.can_focus = False

    def search(self) -> None:
        text, self._listed = self.value, None

        def show(rows: Sequence[Row], problem: str = "") -> None:
            self._listed, self._table.empty = text, problem
            self._table.set_rows(rows, keep_place=False)
            if self._select_when_listed:
                self.on_input_submitted()

        self._jobs.start(
            "type-ahead",
            lambda _: self._find(text.strip()),
            show,
            replace=True,
            failed=lambda why: show([], why),
        )

    def on_input_changed(self) -> None:
        self.search()

    def on_input_submitted(self) -> None:
        """An enter typed ahead must not pick from the list for an earlier text."""
        self._select_when_listed = self._listed != self.value
        if not self._select_when_listed:
            self._table.action_select()

    def action_move(self, step: int) -> None:
        self._table.action_move(step)


class Search(Dialog, Generic[Row]):
    KEYS = (("↑↓", "Move"), ("enter", "Go there"), ("esc", "Cancel"))

    def __init__(
        self,
        title: str,
        columns: Sequence[Column[Row]],
        find: Callable[[str], Sequence[Row]],
        choose: Callable[[Row], object],
        jobs: Jobs,
    ) -> None:
        super().__init__(title)
        self._table, self._choose = Table(columns), choose
        self._field = TypeAhead("Type the start of any word of a name", self._table, find, jobs)

    def body(self) -> ComposeResult:
        yield self._field
        yield self._table

    def on_table_selected(self) -> None:
        if (row := self._table.current) is not None:
            self.finish(lambda: self._choose(row))
