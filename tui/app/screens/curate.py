"""Curate: the audit's queue of suspect records, and the log of decisions."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from assign.settings import Settings
from refdb import curation
from refdb.curation import Decision
from refdb.records import Query
from refdb.store.keys import specimen_key
from refdb.store.records import get_record
from tui.app.jobs import Job
from tui.app.lines import (
    BLANK,
    BOLD,
    DIM,
    GOOD,
    PLAIN,
    SPECIES_NAME,
    WARN,
    Drawing,
    Line,
    heading,
    neighbour,
    paragraphs,
    tab_bar,
    verbatim,
    wrap,
)
from tui.app.screens import deciding
from tui.app.screens.base import MainScreen, key
from tui.app.views.curation import DONE, LOG_COLUMNS, about_decision, about_suspect
from tui.app.views.evidence import nearest
from tui.app.widgets.dialogs import Field, Form
from tui.app.widgets.line_view import Bar, Page
from tui.app.widgets.table import Column, Table
from tui.app.workspace import REFERENCE_LANE
from tui.wording import counted

if TYPE_CHECKING:
    from assign.audit import Suspect
    from assign.evaluation.result import Evaluation

_VIEWS = {"queue": "Audit queue", "log": "Decisions", "validation": "Validation"}
_NEIGHBOURS = 20
_NOT_AUDITED = (
    "Press a to audit the reference for mislabels, shared barcodes, outliers, pseudogenes and contaminants."
)


class Curate(MainScreen):
    HELP = (
        "The audit lists suspect records, worst first. Exclude, relabel or keep each one. Every decision "
        "has a reason and a date, can be undone, and outlives later syncs. Validate, then release from "
        "Sync."
    )
    AUTO_FOCUS = "#queue"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "audit", "Audit", "Look for suspect records"),
        key("x", "decide('exclude')", "Exclude", "Exclude this record"),
        key("l", "decide('relabel')", "Relabel", "Give this record another name"),
        key("c", "decide('restore')", "Keep", "Keep this record as it is"),
        key("u", "undo", "Undo", "Undo the decision on this row, or else the latest"),
        key("d", "decisions", "Decisions", "Show the log of decisions, or the queue again"),
        key("v", "validate", "Validate", "Measure the reference's accuracy by leaving records out"),
        key("r", "report", "Report", "Save the validation as an HTML page with its curves"),
        key("right", "turn(1)", "", "Next tab"),
        key("left", "turn(-1)", "", "Previous tab"),
    ]

    _view = "queue"
    _evaluation: "Evaluation | None" = None
    _audited: tuple[Path, str] | None = None  # the reference and its fingerprint at the time

    def body(self) -> ComposeResult:
        columns: list[Column[Suspect]] = [
            Column("Record", 12, lambda row: row.accession, lambda row: row.accession, grow=1, is_id=True),
            Column("Filed as", 20, lambda row: [(row.name, SPECIES_NAME)], lambda row: row.name, grow=3),
            Column("Suspicion", 16, lambda row: row.kind.replace("_", " "), lambda row: row.kind),
            Column("Score", 5, lambda row: f"{row.score:.2f}", lambda row: row.score, right=True),
            Column("Decision", 12, self._decision_cell),
        ]
        self.queue = Table(columns, empty=_NOT_AUDITED, id="queue")
        self.decisions = Table(LOG_COLUMNS, empty="No decision has been made yet.", id="log")
        self.decisions.set_class(True, "-hidden")
        self.page = Page(id="detail")
        self._in_force: dict[tuple[str, str], Decision] = {}
        yield Bar(lambda _: tab_bar(_VIEWS, self._view, "screen.view"), id="tabs")
        with Container(id="panes"):
            yield self.queue
            yield self.decisions
            yield self.page

    def refresh_content(self) -> None:
        workspace = self.conspec.workspace
        if self._audited and self._audited[0] != workspace.path:
            self._audited, self.queue.empty = None, _NOT_AUDITED
            self.queue.set_rows([])

        def show(log: list[Decision]) -> None:
            self._in_force = {(each.marker, each.accession): each for each in log if each.state == "in force"}
            self.decisions.set_rows(log[::-1])
            self.queue.refresh()
            self.on_table_highlighted()

        if self.reference_changed():
            reference = workspace.reference
            self.conspec.jobs.start(
                "log", lambda _: curation.log(reference) if reference else [], show, replace=True
            )

    def summary(self) -> Line:
        line = [(f"{counted(len(self._in_force), 'decision')} in force", PLAIN)]
        if self._audited:
            line.insert(0, (f"{counted(len(self.queue.rows), 'suspect')} · ", BOLD))
            if self._audited[1] != self.conspec.workspace.fingerprint:
                line.append((" · changed since the audit: a repeats it", DIM))
        return line

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "report":
            return self._view == "validation" and self._evaluation is not None
        if action == "undo":
            return self._view != "validation"
        return action != "decide" or (self._view == "queue" and bool(self.queue.rows))

    def on_table_highlighted(self) -> None:
        self.refresh_bindings()
        self.conspec.jobs.cancel("neighbours")
        if self._view == "log" and (decision := self.decisions.current):
            self.page.show(partial(about_decision, decision))
        elif self._view == "queue" and (suspect := self.queue.current):
            self._show_suspect(suspect)
        elif self._view == "validation":
            self.page.show(self._draw_validation)
        else:
            self.page.show(paragraphs())

    def action_view(self, view: str) -> None:
        self._view = view
        self.queue.set_class(view != "queue", "-hidden")
        self.decisions.set_class(view != "log", "-hidden")
        self.set_class(view == "validation", "-zoomed")
        self.query_one("#detail" if view == "validation" else f"#{view}").focus()
        self.query_one("#tabs").refresh()
        self.on_table_highlighted()

    def action_turn(self, step: int) -> None:
        self.action_view(neighbour(_VIEWS, self._view, step))

    def action_decisions(self) -> None:
        self.action_view("queue" if self._view == "log" else "log")

    def action_audit(self) -> None:
        workspace = self.conspec.workspace

        def work(job: Job) -> "list[Suspect]":
            from assign.audit import audit

            return audit(
                workspace.identifier(job.progress, Settings(membership=False)), progress=job.progress
            )

        def done(suspects: "list[Suspect]") -> None:
            self._audited = (workspace.path, workspace.fingerprint)
            self.queue.empty = "The audit found no suspect record."
            self.queue.set_rows(suspects, keep_place=False)
            self.action_view("queue")

        self.conspec.jobs.start(REFERENCE_LANE, work, done, title="Auditing")

    def action_decide(self, action: str) -> None:
        if suspect := self.queue.current:
            reason = f"Audit: {suspect.kind.replace('_', ' ')}"
            subject = deciding.Subject(
                suspect.record_id,
                suspect.accession,
                suspect.name,
                reason,
                suspect.proposed or "",
                suspect.proposed_id,
            )
            deciding.ASK[action](self, subject)

    def action_undo(self) -> None:
        suspect = self.queue.current
        decision = self.decisions.current if self._view == "log" else suspect and self._decision_on(suspect)
        deciding.undo(self, decision.id if decision else None)

    def action_validate(self) -> None:
        workspace = self.conspec.workspace

        def work(job: Job) -> "Evaluation":
            from assign.evaluation import evaluate

            return evaluate(workspace.identifier(job.progress), progress=job.progress)

        def done(evaluation: "Evaluation") -> None:
            self._evaluation = evaluation
            self.conspec.say("The validation is ready, on the Curate screen.")
            self.on_table_highlighted()

        self.conspec.jobs.start(REFERENCE_LANE, work, done, title="Validating")
        self.action_view("validation")

    def action_report(self) -> None:
        def write(path: Path, _: Job) -> None:
            from tui.reports import write_evaluation

            if evaluation:
                write_evaluation(path, evaluation)

        evaluation, fields = self._evaluation, [Field("File", "validation.html")]
        self.app.push_screen(Form("Validation report", fields, lambda file: self.save_file(file, write)))

    def _draw_validation(self, width: int) -> list[Line]:
        if self._evaluation is None:
            return wrap(
                "Validation (v) leaves records and whole species out, and identifies them.", width, DIM
            )
        stale = self._evaluation.fingerprint != self.conspec.workspace.fingerprint
        warning = (
            wrap("! The reference has changed since. Press v to validate again.", width, WARN)
            if stale
            else []
        )
        return warning + verbatim(self._evaluation.summary(), width)

    def _show_suspect(self, suspect: "Suspect") -> None:
        workspace, about = (
            self.conspec.workspace,
            partial(about_suspect, suspect, self._decision_on(suspect)),
        )

        def neighbours(job: Job) -> Drawing:
            record = get_record(workspace.require(), suspect.record_id)
            itself = (record.accession,) if record.status == "counted" and not record.contaminant else ()
            identifier = workspace.identifier(job.progress, Settings(membership=False, exclude=itself))
            found = identifier.evidence(Query(record.accession, record.sequence))
            return lambda width: [
                *about(width),
                BLANK,
                heading("Nearest other records", width),
                *nearest(found, width, _NEIGHBOURS),
            ]

        self.page.show(about)
        self.conspec.jobs.start("neighbours", neighbours, self.page.show, replace=True)

    def _decision_on(self, suspect: "Suspect") -> Decision | None:
        return self._in_force.get((suspect.marker, specimen_key(suspect.accession)))

    def _decision_cell(self, suspect: "Suspect") -> Line:
        decision = self._decision_on(suspect)
        return [(f"✓ {DONE[decision.action]}", GOOD)] if decision else []
