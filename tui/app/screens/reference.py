"""Reference: the taxonomy, and how well each species in it is sampled."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from refdb import depth
from refdb.depth import Depth, DepthFilter
from refdb.reference import Taxon
from tui.app.jobs import Job
from tui.app.lines import BOLD, DIM, PLAIN, Line, tab_bar
from tui.app.screens import coverage
from tui.app.screens.base import MainScreen, key
from tui.app.screens.species import Species
from tui.app.views.depth import COLLECT_COLUMNS, DEPTH_COLUMNS, charts
from tui.app.widgets.file_picker import FilePicker
from tui.app.widgets.line_view import Bar, Page
from tui.app.widgets.table import Column, Table
from tui.app.widgets.taxonomy_tree import TaxonomyTree
from tui.app.widgets.type_ahead import Search
from tui.wording import counted

_VIEWS = {"depth": "Depth", "charts": "Histograms", "collect": "Collect"}
_FIRST_PAGE = 200
_FOUND_COLUMNS: list[Column[Taxon]] = [
    Column("", 24, lambda taxon: taxon.name, grow=1),
    Column("", 10, lambda taxon: [(taxon.rank, DIM)]),
    Column("", 16, lambda taxon: [(" › ".join(list(taxon.lineage.values())[1:-1][-3:]), DIM)], grow=1),
]


class Reference(MainScreen):
    HELP = (
        "Choose a taxon on the left to see its species on the right. n counts specimens. The barcode gap is "
        "the distance to the nearest other species less the largest within; at or below 0 the two cannot be "
        "told apart by distance. Grades run from A, deep and distinct, to E, mixed with another species."
    )
    AUTO_FOCUS = "#tree"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash", "search", "Find", "Find a taxon by name"),
        key("d", "view('depth')", "Depth", "The depth of each species"),
        key("h", "view('charts')", "Histograms", "Histograms of depth and of the barcode gap"),
        key("c", "view('collect')", "Collect", "What to collect next, nearest to adequate first"),
        key("e", "export", "Export", "Save the list as a sheet"),
        key("m", "marker", "Marker", "Show one marker, or all"),
        key("l", "checklist", "Checklist", "See how well the reference covers a species list"),
        key("enter", "enter", "", "Open the taxon, or the species' page with its records"),
    ]

    _view = "depth"
    _marker: str | None = None

    def body(self) -> ComposeResult:
        self.taxa = TaxonomyTree(self.conspec.jobs)
        self.lists = {
            "depth": Table(DEPTH_COLUMNS, empty="Loading…", id="depth"),
            "collect": Table(COLLECT_COLUMNS, empty="Loading…", id="collect"),
        }
        self.page = Page(id="charts")
        with Horizontal(id="browser"):
            yield self.taxa
            with Vertical(id="views"):
                yield Bar(self._tabs, id="tabs")
                yield from self.lists.values()
                yield self.page

    def refresh_content(self) -> None:
        workspace = self.conspec.workspace
        if not self.reference_changed():
            return
        self._show_view()
        if self._marker not in workspace.markers:
            self._marker = None
        if workspace.ready:
            same = self.taxa.reference is workspace.reference
            self.taxa.load(workspace.require(), self._marker, self.taxa.taxon_id if same else None)
        else:
            self.taxa.set_rows([])
            self._fill()

    def summary(self) -> Line:
        if not (node := self.taxa.current):
            return []
        line = [(node.name, BOLD)]
        if branch := node.branch:
            line.append((f" · {branch.rank} · {counted(branch.specimens, 'specimen')}", PLAIN))
        if node.opens and (table := self.lists.get(self._view)):
            wanted = " to collect" if self._view == "collect" else ""
            line.append((f" · {counted(len(table.rows), 'species', 'species')}{wanted}", PLAIN))
        return line

    def step_back(self) -> bool:
        elsewhere = not self.taxa.has_focus
        self.taxa.focus()
        return elsewhere

    @on(Table.Highlighted, "#tree")
    def _taxon_chosen(self) -> None:
        self._fill()

    @on(Table.Selected)
    def action_enter(self) -> None:
        node, table = self.taxa.current, self.lists.get(self._view)
        if table and table.has_focus and table.current:
            self.app.push_screen(Species(table.current.species_id))
        elif node and node.branch and node.branch.rank == "species":
            self.app.push_screen(Species(node.branch.id))
        elif node and node.children is None:
            self.taxa.action_open()
        else:
            self.taxa.action_close()

    def action_view(self, view: str) -> None:
        self._view = view
        self._show_view()
        self.lists.get(view, self.page).focus()
        self._fill()

    def action_marker(self) -> None:
        workspace = self.conspec.workspace
        markers = [None, *workspace.markers]
        self._marker = markers[(markers.index(self._marker) + 1) % len(markers)]
        self.taxa.load(workspace.require(), self._marker, self.taxa.taxon_id)
        self._show_view()

    def action_search(self) -> None:
        reference = self.conspec.workspace.require()

        def find(text: str) -> list[Taxon]:
            return (reference.search_taxa(text, limit=50) or [reference.find_taxon(text)]) if text else []

        def go_to(taxon: Taxon) -> None:
            self._marker = None
            self.taxa.load(reference, None, taxon)
            self.taxa.focus()

        self.app.push_screen(Search("Find a taxon", _FOUND_COLUMNS, find, go_to, self.conspec.jobs))

    def action_export(self) -> None:
        reference, view = self.conspec.workspace.require(), "collect" if self._view == "collect" else "depth"
        taxon, (filters, order) = self.taxa.taxon_id, self._selection(view)

        def rows() -> Iterator[dict[str, object]]:
            yield from (each.row() for each in depth.iter_depth(reference, taxon, filters, order))

        self.ask_to_save(f"Save the {view} list", f"{view}.xlsx", (*depth.COLUMNS, "advice"), rows())

    def action_checklist(self) -> None:
        self.conspec.workspace.require()

        def check(paths: list[Path]) -> None:
            self.app.push_screen(coverage.Coverage(paths[0], self._marker))

        about = "A list of species names, one to a line or in a sheet."
        self.app.push_screen(FilePicker("Open a checklist", about, check, several=False))

    def _tabs(self, width: int) -> Line:
        markers = self._marker or " + ".join(self.conspec.workspace.markers)
        return [*tab_bar(_VIEWS, self._view, "screen.view"), (f"  {markers}", DIM)]

    def _show_view(self) -> None:
        for name in _VIEWS:
            self.query_one(f"#{name}").display = name == self._view
        self.query_one("#tabs").refresh()

    def _selection(self, view: str) -> tuple[DepthFilter, str]:
        return DepthFilter(
            self._marker, wanted=view == "collect"
        ), "collect" if view == "collect" else "species"

    def _fill(self) -> None:
        workspace, node, table = self.conspec.workspace, self.taxa.current, self.lists.get(self._view)
        filters, order = self._selection(self._view)
        if node is None or not workspace.ready:
            for each in self.lists.values():
                each.empty = "There is no reference yet. Press 5 to get one."
                each.set_rows([])
            return self.page.show(lambda _: [])
        reference = workspace.require()

        def draw(job: Job) -> None:
            depths = depth.depth_histogram(reference, node.id, filters)
            job.post(
                self.page.show, partial(charts, depths, depth.gap_histogram(reference, node.id, filters))
            )

        def show(job: Job, rows: list[Depth], more: bool) -> None:
            if table and not job.cancelled:
                table.empty = (
                    "Every species here has enough specimens." if filters.wanted else "No species here."
                )
                table.set_rows(rows, keep_place=more)

        def fill(job: Job) -> None:
            rows: list[Depth] = []
            for row in depth.iter_depth(reference, node.id, filters, order):
                job.progress("")
                rows.append(row)
                if len(rows) == _FIRST_PAGE:
                    job.post(show, job, list(rows), False)
            job.post(show, job, rows, len(rows) >= _FIRST_PAGE)

        self.conspec.jobs.start("depth", fill if table else draw, replace=True)
