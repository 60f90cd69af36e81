"""Membership: could the chosen specimen belong to a species that the user names?"""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from assign.membership.result import Membership as Test
from assign.settings import Settings
from refdb.depth import Depth, depth_of
from refdb.reference import Reference
from tui.app.jobs import Job
from tui.app.lines import BOLD, DIM, PLAIN, WARN, Line, paragraphs
from tui.app.screens.base import MainScreen, key
from tui.app.specimen import Specimen
from tui.app.views import depth, membership
from tui.app.views.specimen import verdict_span
from tui.app.widgets.line_view import Bar, Page
from tui.app.widgets.table import Table
from tui.app.widgets.type_ahead import TypeAhead

_SUGGESTIONS = 30


class Membership(MainScreen):
    HELP = (
        "Could the specimen chosen in Triage belong to a given species, such as a listed pest? Rejected "
        "means that it differs more than the species' own members do. Not rejected confirms nothing: a "
        "sister species may pass too, and the power says how often. Each test is saved with the specimen."
    )
    AUTO_FOCUS = None
    TYPING_KEYS = (("↑↓", "Choose"), ("enter", "Run the test"), ("esc", "Stop typing"), ("F1", "Triage"))
    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash,m", "choose", "Another species", "Choose a species to test against"),
        key("t", "app.show('triage')", "Back to Triage", "Go back to the specimen in Triage"),
    ]

    _specimen: Specimen | None = None
    _test: Test | None = None

    def body(self) -> ComposeResult:
        self.table = Table([depth.SPECIES, depth.SPECIMENS, depth.LEVEL])
        self.field = TypeAhead(
            "Which species? Type its genus or epithet", self.table, self._find, self.conspec.jobs
        )
        self.page = Page(id="detail")
        yield Bar(self._about_specimen, id="subject")
        yield self.field
        with Container(id="panes"):
            yield self.table
            yield self.page

    def refresh_content(self) -> None:
        chosen = self.conspec.desk.chosen
        specimen = chosen if chosen and chosen.result else None
        if specimen is None:
            self._specimen = self._test = None
            self._set_choosing(False)
            self.page.show(
                paragraphs("", "There is no specimen to test. Press 1, and open or paste one in Triage.")
            )
        elif specimen is not self._specimen:
            self._specimen, self._test = specimen, None
            self.conspec.jobs.cancel("test")
            self.action_choose()

    def summary(self) -> Line:
        return [("A test can reject a species. It can never confirm one.", DIM)]

    def step_back(self) -> bool:
        if self.field.has_focus:
            self.page.focus()
            if self._test:
                self._show_test(self._test)
        elif not self.conspec.jobs.shown():
            self.conspec.action_show("triage")
        else:
            return False
        return True

    def action_choose(self) -> None:
        if self._specimen:
            self._set_choosing(True)
            self.field.search()
            self.field.focus()
            self.field.select_all()

    def on_table_highlighted(self) -> None:
        if self.field.display:
            species = self.table.current
            self.page.show(partial(depth.before_test, species) if species else paragraphs())

    def on_table_selected(self) -> None:
        app, specimen, species = self.conspec, self._specimen, self.table.current
        if not (specimen and species and (run := app.desk.run)):
            return
        workspace = app.workspace

        def work(job: Job) -> Test:
            job.progress("loading; the very first test also compiles")
            from assign.membership.tester import Tester

            return Tester(workspace.require(), Settings()).test(specimen.entry.query, species.species_id)

        def done(test: Test) -> None:
            app.desk.keep_test(run, specimen, test)
            self._show_test(test)

        def failed(problem: str) -> None:
            self.page.show(paragraphs(f"! {problem}", style=WARN))

        self._set_choosing(False)
        self.page.focus()
        self.page.show(paragraphs(f"Testing against {species.species}…", style=DIM))
        app.jobs.start("test", work, done, title=f"Testing {specimen.name}", replace=True, failed=failed)

    def _set_choosing(self, choosing: bool) -> None:
        self.field.display = choosing
        self.set_class(not choosing, "-zoomed")

    def _show_test(self, test: Test) -> None:
        self._test = test
        self._set_choosing(False)
        self.page.show(lambda width: membership.in_full(test, width, max(min(self.size.height - 20, 14), 4)))

    def _about_specimen(self, width: int) -> Line:
        if not ((specimen := self._specimen) and (result := specimen.result)):
            return []
        taxon = f" {result.answer.taxon}" if result.answer else ""
        return [
            (" Specimen ", DIM),
            (f"{specimen.name}  ", BOLD),
            verdict_span(result.verdict),
            (taxon, PLAIN),
        ]

    def _find(self, text: str) -> list[Depth]:
        """With no text, the specimen's best species and its relatives."""
        workspace, specimen = self.conspec.workspace, self._specimen
        reference, result = workspace.require(), specimen and specimen.result
        markers = [result.marker] if result and result.marker else workspace.markers
        if text:
            taxa = reference.search_taxa(text, "species", _SUGGESTIONS) or [
                reference.find_taxon(text, "species")
            ]
            return [_depth(reference, taxon.id, taxon.name, markers) for taxon in taxa]
        if not (result and (best := result.lineage.get("species"))):
            return []
        names = (
            [*(test.species for test in specimen.asked), best.taxon, *result.tied_with] if specimen else []
        )
        genus = f"{best.taxon.partition(' ')[0]} "
        taxa = [taxon for name in names for taxon in reference.search_taxa(name, "species", 1)]
        taxa += reference.search_taxa(genus, "species", _SUGGESTIONS)
        return [
            _depth(reference, *each, markers) for each in {taxon.id: taxon.name for taxon in taxa}.items()
        ]


def _depth(reference: Reference, species_id: int, name: str, markers: list[str]) -> Depth:
    known = (depth_of(reference, species_id, marker) for marker in markers)
    return next(filter(None, known), Depth(name, species_id, markers[0], 0, 0))
