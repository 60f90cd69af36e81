"""How well the reference covers a species list."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from refdb import checklist
from tui.app.lines import DIM, GOOD, SPECIES_NAME, WARN, Line, paragraphs
from tui.app.screens.base import MainScreen, key
from tui.app.widgets.line_view import Page
from tui.app.widgets.table import Column, Table


def _status(row: checklist.Coverage) -> Line:
    return [(row.status.replace("_", " "), GOOD if row.status == checklist.RESOLVED else WARN)]


def _remark(row: checklist.Coverage) -> Line:
    return [(f"{' or '.join(row.suggestion)}?" if row.suggestion else row.note, DIM)]


_COLUMNS: list[Column[checklist.Coverage]] = [
    Column("Name", 22, lambda row: [(row.name, SPECIES_NAME)], lambda row: row.name, grow=1),
    Column("Status", 11, _status, lambda row: row.status),
    Column(
        "n",
        5,
        lambda row: "" if row.specimens is None else str(row.specimens),
        lambda row: row.specimens or 0,
        right=True,
    ),
    Column("Collect", 8, lambda row: str(row.collect or ""), lambda row: row.collect or 0, right=True),
    Column("Note", 20, _remark, grow=2),
]


class Coverage(MainScreen):
    HELP = (
        "Each name of your list, with its specimens in the reference and how many more would make it "
        "adequate."
    )
    AUTO_FOCUS = "Table"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "back", "Back", "Back to the reference"),
        key("e", "export", "Export", "Save the list as a sheet"),
    ]

    def __init__(self, path: Path, marker: str | None) -> None:
        super().__init__(name="reference")
        self._path, self._marker = path, marker

    def body(self) -> ComposeResult:
        self.page, self.table = Page(id="figures"), Table(_COLUMNS)
        yield self.page
        yield self.table

    def refresh_content(self) -> None:
        workspace = self.conspec.workspace

        def show(rows: list[checklist.Coverage]) -> None:
            self.page.show(paragraphs(f"{self._path.name}. {checklist.summary(rows)}"))
            self.table.set_rows(rows)

        if self.reference_changed():
            self.conspec.jobs.start(
                "coverage",
                lambda _: checklist.coverage(workspace.require(), self._path, self._marker),
                show,
                title="Matching names",
                replace=True,
                failed=lambda problem: self.page.show(paragraphs(f"! {problem}", style=WARN)),
            )

    def step_back(self) -> bool:
        self.app.pop_screen()
        return True

    def action_export(self) -> None:
        self.ask_to_save(
            "Save the coverage", "coverage.xlsx", checklist.COLUMNS, (row.row() for row in self.table.rows)
        )
