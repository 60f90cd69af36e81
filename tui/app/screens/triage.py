"""Triage: from a plate of reads to a signed-off sheet."""

from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.widgets import Input

from refdb.errors import InputError
from refdb.history.store import Review
from tui.app.desk import Desk
from tui.app.lines import ACCENT, BOLD, DIM, GOOD, PLAIN, WARN, Line, neighbour
from tui.app.screens import opening, signing
from tui.app.screens.base import MainScreen, key
from tui.app.specimen import Specimen
from tui.app.views.specimen import columns
from tui.app.views.welcome import welcome
from tui.app.widgets.detail import VIEWS, Detail
from tui.app.widgets.dialogs import Choice, Field, Form, Question
from tui.app.widgets.line_view import Page
from tui.app.widgets.table import Column, Table
from tui.wording import VERDICT_LABELS, counted


def _has_verdict(verdict: str) -> Callable[[Specimen], bool]:
    return lambda specimen: specimen.result is not None and specimen.result.verdict == verdict


FILTERS: dict[str, Callable[[Specimen], bool]] = {
    "all": lambda specimen: True,
    "doubtful": lambda specimen: specimen.doubtful,
    "not reviewed": lambda specimen: specimen.entry.review is None,
    "accepted": lambda specimen: specimen.entry.review == "accepted",
    "flagged": lambda specimen: specimen.entry.review == "flagged",
    "changed": lambda specimen: specimen.before is not None,
    **{label: _has_verdict(verdict) for verdict, label in VERDICT_LABELS.items()},
}
_WITHOUT_A_RUN = ("open", "paste", "back", "focus_next", "focus_previous")


class Triage(MainScreen):
    HELP = (
        "Open your reads, accept the clear answers with A, then press d and go through the doubtful ones: "
        "accept or flag each. Press e for the signed sheet. Every step is saved as you go."
    )
    AUTO_FOCUS = "Table"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("c", "go_on", "Continue", "Identify the specimens that this run did not reach"),
        key("R", "rerun", "Rerun", "Rerun all against the present reference, and mark what changed"),
        key("a", "review('accepted')", "Accept", "Accept this answer, or take that back"),
        key("x", "review('flagged')", "Flag", "Flag this specimen for a second look, or take that back"),
        key("d", "doubtful", "Doubtful", "Show only the doubtful specimens, or all again"),
        key("m", "test", "Test", "Test this specimen against a species of your choice"),
        key("e", "export", "Export", "Sign off: save the sheet as xlsx, CSV or TSV"),
        key("o", "open", "Open", "Open files or a folder of reads"),
        key("A", "accept_clear", "Accept clear", "Accept every identified specimen that is not doubtful"),
        key("n", "note", "Note", "Write a note on this specimen"),
        key("f", "filter", "Filter", "Filter by verdict or review"),
        key("slash", "search", "Find", "Find by specimen, taxon or note"),
        key("b", "sampler", "Sampler", "Rerun this specimen with the full sampler, or go back"),
        key("w", "without", "Without", "Rerun this specimen without a reference of your choice"),
        key("r", "report", "Report", "Save the HTML report"),
        key("v", "voucher", "Voucher", "Add this accepted specimen to the reference"),
        key("p", "paste", "Paste", "Paste or type a sequence"),
        key("enter", "zoom", "", "Give the specimen the whole screen, or go back"),
        key("right", "turn(1)", "", "Next evidence: tree, nearest, alignment, scan"),
        key("left", "turn(-1)", "", "Previous evidence"),
        key("right_square_bracket", "step(1)", "", "Next specimen"),
        key("left_square_bracket", "step(-1)", "", "Previous specimen"),
    ]

    _filter = "all"
    _shown_run: int | None = None
    _tally: Line | None = None

    @property
    def desk(self) -> Desk:
        return self.conspec.desk

    def body(self) -> ComposeResult:
        self.table = Table(columns(0), empty="No specimen passes the filter. Press esc to show all.")
        self.detail = Detail(self.desk, self.conspec.jobs)
        self.search = Input(placeholder="Find by specimen, taxon or note", compact=True, classes="search")
        yield Page(lambda width: welcome(self.conspec.workspace, width), id="welcome")
        yield self.search
        with Container(id="panes"):
            yield self.table
            yield self.detail

    def refresh_content(self) -> None:
        desk = self.desk
        run_id = desk.run.id if desk.run else None
        self.set_class(run_id is None, "-empty")
        self.query_one("#welcome", Page).redraw()
        if run_id != self._shown_run:
            self._shown_run, self._filter = run_id, "all"
            self._end_search()
            self._zoom(False)
            self.table.columns = columns(max((len(each.name) for each in desk.specimens), default=0))
            self.table.sort_by(None)
        specimens = list(desk.specimens)
        rows = filter(FILTERS[self._filter], specimens)
        if wanted := self.search.value.strip().casefold().replace("_", " "):
            rows = filter(lambda specimen: wanted in specimen.searchable, rows)
        self.table.set_rows(list(rows))
        self._tally = None
        self.on_table_highlighted()

    def summary(self) -> Line:
        if not (run := self.desk.run):
            return []
        if self._tally is None:
            self._tally = self._counts()
        return [*self._tally, (f"  {run.title}", DIM)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        desk = self.desk
        if action == "go_on":
            return (
                not (desk.filling or desk.outdated) and bool(desk.specimens) and not desk.specimens[-1].result
            )
        if action == "rerun":
            return desk.outdated
        return desk.run is not None or action in _WITHOUT_A_RUN

    def step_back(self) -> bool:
        if self.has_class("-zoomed"):
            self._zoom(False)
        elif self.search.display:
            self._end_search()
        elif self._filter != "all" and not self.conspec.jobs.shown():
            self._set_filter("all")
        else:
            return False
        return True

    def on_table_highlighted(self) -> None:
        self.desk.chosen = self.table.current
        self.detail.show_specimen(self.table.current)

    def on_table_selected(self) -> None:
        self._zoom(True)

    def on_input_changed(self) -> None:
        self.catch_up()

    def on_input_submitted(self) -> None:
        self.table.focus()

    def on_paste(self, event: events.Paste) -> None:
        opening.take_pasted(self.desk, event.text)

    def action_open(self) -> None:
        self.conspec.workspace.require()
        self.app.push_screen(opening.file_dialog(self.desk))

    def action_paste(self) -> None:
        self.conspec.workspace.require()
        self.app.push_screen(opening.PasteDialog(self.desk))

    def action_go_on(self) -> None:
        self.desk.go_on()

    def action_rerun(self) -> None:
        if run := self.desk.run:
            self.desk.rerun(run)

    def action_zoom(self) -> None:
        self._zoom(not self.has_class("-zoomed"))

    def action_view(self, view: str) -> None:
        self.detail.show_view(view)
        if self.detail.size.height < 20:  # too little room to see any of it
            self._zoom(True)

    def action_turn(self, step: int) -> None:
        self.action_view(neighbour(VIEWS, self.detail.view, step))

    def action_step(self, step: int) -> None:
        self.table.action_move(step)

    def action_review(self, review: Review) -> None:
        specimen = self._answered()
        undo = specimen.entry.review == review
        self.desk.review([specimen], None if undo else review)
        if not undo and self.table.current is specimen:
            self.table.action_move(1)

    def action_accept_clear(self) -> None:
        clear = [s for s in self.desk.specimens if s.result and not s.doubtful and s.entry.review is None]
        if not clear:
            return self.conspec.say("No clear answer is left to accept.")
        self.app.push_screen(
            Question(
                "Accept the clear answers",
                signing.about_accepting(clear),
                lambda: self.desk.review(clear, "accepted"),
            )
        )

    def action_note(self) -> None:
        specimen, run = self._answered(), self.desk.run

        def keep(note: str) -> None:
            specimen.entry.note = note
            self.desk.save_reviews([specimen], run)

        self.app.push_screen(
            Form(f"Note on {specimen.name}", [Field("Note", specimen.entry.note, required=False)], keep)
        )

    def action_doubtful(self) -> None:
        self._set_filter("all" if self._filter == "doubtful" else "doubtful")

    def action_filter(self) -> None:
        counts = {name: sum(map(passes, self.desk.specimens)) for name, passes in FILTERS.items()}
        layout: list[Column[str]] = [
            Column("", 16, str),
            Column("", 7, lambda name: f"{counts[name]:,}", right=True),
        ]
        self.app.push_screen(
            Choice("Show", layout, [name for name in counts if counts[name]], self._set_filter)
        )

    def action_search(self) -> None:
        self._zoom(False)
        self.search.display = True
        self.search.focus()

    def action_test(self) -> None:
        self._answered()
        self.conspec.action_show("membership")

    def action_sampler(self) -> None:
        specimen = self._answered()
        self.desk.identify_again(
            specimen, "place" if specimen.engine == "mcmc" else "mcmc", specimen.excluded
        )

    def action_without(self) -> None:
        specimen, evidence = self._answered(), self.detail.evidence
        if not (specimen.excluded or (evidence and evidence.homologues)):
            raise InputError("This specimen has no references to leave out, or they are still loading.")
        self.app.push_screen(
            opening.without_dialog(self.desk, specimen, evidence.homologues if evidence else [])
        )

    def action_voucher(self) -> None:
        self.app.push_screen(signing.voucher_form(self, self._answered()))

    def action_export(self) -> None:
        self.app.push_screen(signing.sheet_form(self))

    def action_report(self) -> None:
        self.app.push_screen(signing.report_form(self))

    def _answered(self) -> Specimen:
        specimen = self.table.current
        if specimen is None or specimen.result is None:
            raise InputError("Choose a specimen that has an answer first.")
        self.on_table_highlighted()  # a key typed ahead may come before the table's message
        return specimen

    def _set_filter(self, name: str) -> None:
        self._filter = name
        self.catch_up()
        self.table.move_to(0)

    def _end_search(self) -> None:
        self.search.value, self.search.display = "", False
        self.table.focus()

    def _zoom(self, zoomed: bool) -> None:
        self.set_class(zoomed, "-zoomed")
        (self.detail if zoomed else self.table).focus()
        self.query_one("#status").refresh()

    def _counts(self) -> Line:
        specimens = self.desk.specimens
        reviews = [specimen.entry.review for specimen in specimens]
        waiting = sum(specimen.result is None for specimen in specimens)
        if len(self.table.rows) == len(specimens) and self._filter == "all":
            doubtful = sum(specimen.doubtful for specimen in specimens)
            line = [(counted(len(specimens), "specimen"), BOLD), (f" · {doubtful:,} doubtful", PLAIN)]
        else:
            kind = "found" if self._filter == "all" else self._filter
            line = [
                (f"{len(self.table.rows):,} {kind}", f"bold {ACCENT}"),
                (f" of {len(specimens):,}", PLAIN),
            ]
        line += [(f" · ✓ {reviews.count('accepted'):,}", GOOD), (f" · ⚑ {reviews.count('flagged'):,}", WARN)]
        if waiting and not self.desk.filling:
            line.append((f" · {waiting:,} not identified", f"bold {WARN}"))
        else:
            line.append((f" · {reviews.count(None):,} to review", PLAIN))
        return [*line, (" · older reference" if self.desk.outdated else "", WARN)]
