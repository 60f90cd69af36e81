"""A species' page: its figures for each marker, and its records."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from refdb.depth import Depth, depth_of
from refdb.reference import Taxon
from refdb.store.records import Record, iter_records
from tui.app.lines import BOLD, DIM, WARN, Line, wrap
from tui.app.screens import deciding
from tui.app.screens.base import MainScreen, key
from tui.app.views.depth import species_figures
from tui.app.widgets.line_view import Page
from tui.app.widgets.table import Column, Table
from tui.wording import counted


def _place(record: Record) -> str:
    known = record.latitude is not None and record.longitude is not None
    coordinates = f"{record.latitude:.2f} {record.longitude:.2f}" if known else None
    return ", ".join(filter(None, (record.country, record.locality or coordinates)))


def _status(record: Record) -> Line:
    return [(record.status, DIM if record.status == "counted" else f"bold {WARN}")]


_COLUMNS: list[Column[Record]] = [
    Column(
        "Record", 14, lambda record: record.accession, lambda record: record.accession, grow=1, is_id=True
    ),
    Column("Marker", 6, lambda record: record.marker, lambda record: record.marker),
    Column(
        "Bases",
        6,
        lambda record: f"{len(record.sequence):,}",
        lambda record: len(record.sequence),
        right=True,
    ),
    Column("Source", 9, lambda record: record.source, lambda record: record.source),
    Column("Status", 9, _status, lambda record: (record.status == "counted", record.status)),
    Column("Place", 16, _place, _place, grow=2),
    Column("Voucher", 14, lambda record: record.voucher or "", grow=1, needs=110),
    Column("Name as given", 24, lambda record: record.raw_name, grow=1, needs=110),
]


class Species(MainScreen):
    HELP = "A species' depth and variation, and all its records, also those that do not count."
    AUTO_FOCUS = "Table"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "back", "Back", "Back to the list"),
        key("x", "decide('exclude')", "Exclude", "Exclude this record"),
        key("l", "decide('relabel')", "Relabel", "Give this record another name"),
        key("c", "decide('restore')", "Keep", "Count this record under its source's name"),
        key("u", "undo", "Undo", "Undo the latest decision"),
    ]

    def __init__(self, species_id: int) -> None:
        super().__init__(name="reference")
        self._species_id = species_id

    def body(self) -> ComposeResult:
        self.page, self.table = Page(id="figures"), Table(_COLUMNS)
        yield self.page
        yield self.table

    def refresh_content(self) -> None:
        workspace = self.conspec.workspace

        def work(_: object) -> tuple[Taxon, list[Depth], list[Record]]:
            reference = workspace.require()
            depths = [depth_of(reference, self._species_id, marker) for marker in workspace.markers]
            records = list(iter_records(reference, self._species_id))
            return reference.taxon(self._species_id), list(filter(None, depths)), records

        def done(found: tuple[Taxon, list[Depth], list[Record]]) -> None:
            self.page.show(partial(_figures, *found[:2]))
            self.table.set_rows(found[2])

        if self.reference_changed():
            self.conspec.jobs.start("species", work, done, replace=True)

    def summary(self) -> Line:
        record = self.table.current
        note = f" · {record.accession}: {record.note}" if record and record.note else ""
        return [(counted(len(self.table.rows), "record"), BOLD), (note, WARN)]

    def step_back(self) -> bool:
        self.app.pop_screen()
        return True

    def action_decide(self, action: str) -> None:
        if record := self.table.current:
            subject = deciding.Subject(record.id, record.accession, record.taxon)
            deciding.ASK[action](self, subject)

    def action_undo(self) -> None:
        deciding.undo(self)


def _figures(taxon: Taxon, depths: list[Depth], width: int) -> list[Line]:
    above = " › ".join(list(taxon.lineage.values())[:-1])
    lines = [*wrap(taxon.name, width, "bold italic"), *wrap(above, width, DIM)]
    return lines + [line for depth in depths for line in species_figures(depth, width)]
