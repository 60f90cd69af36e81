"""History: the saved runs."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from refdb.history.store import Run
from tui.app.desk import SAVE_LANE
from tui.app.lines import BLANK, BOLD, DIM, GOOD, PLAIN, WARN, Line, facts, paragraphs, wrap
from tui.app.screens import signing
from tui.app.screens.base import MainScreen, key
from tui.app.specimen import Specimen
from tui.app.widgets.dialogs import Question
from tui.app.widgets.line_view import Page
from tui.app.widgets.table import Column, Table
from tui.wording import SIMULATED, counted

_CHANGES_LISTED = 200


def _when(run: Run) -> str:
    return run.started[:16].replace("T", " ")


class History(MainScreen):
    HELP = (
        "Every run is saved as it goes, with your reviews and notes, in a file apart from the reference. A "
        "rerun keeps the old run, and carries over its notes, flags and the acceptances of unchanged "
        "answers."
    )
    AUTO_FOCUS = "Table"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("o", "reopen", "Open", "Open this run in Triage (also enter)"),
        key("R,r", "rerun", "Rerun", "Rerun against the present reference, and mark what changed"),
        key("v", "vouchers", "Add vouchers", "Add the run's accepted specimens to the reference"),
        key("delete,x", "delete", "Delete", "Delete this run with its notes"),
    ]

    def body(self) -> ComposeResult:
        columns: list[Column[Run]] = [
            Column("Started", 16, _when, lambda run: run.id),
            Column("Run", 12, self._title, lambda run: run.title, grow=1),
            Column("Size", 6, lambda run: f"{run.specimens:,}", lambda run: run.specimens, right=True),
            Column("✓", 5, lambda run: [(f"{run.accepted:,}", GOOD)], right=True),
            Column("⚑", 4, lambda run: [(f"{run.flagged:,}", WARN)], right=True),
            Column(" State", 16, self._state),
        ]
        self.table = Table(columns, empty="No run is saved yet. Press 1 and open some reads.")
        self.page = Page(id="detail")
        with Container(id="panes"):
            yield self.table
            yield self.page

    def refresh_content(self) -> None:
        def show(runs: list[Run]) -> None:
            if runs[:1] != self.table.rows[:1] or set(runs) != set(self.table.rows):
                newer = len(runs) > len(self.table.rows)
                self.table.set_rows(runs, keep_place=not newer)

        history = self.conspec.desk.history
        self.conspec.jobs.start(SAVE_LANE, lambda _: history.runs(), show)  # after the saves that are due

    def summary(self) -> Line:
        path = self.conspec.desk.history.path
        return [(f"Saved in {path}", DIM)] if path else [("! Runs are not being saved.", WARN)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.table.rows) or action not in ("reopen", "rerun", "vouchers", "delete")

    def on_table_highlighted(self) -> None:
        self.refresh_bindings()
        if (run := self.table.current) is None:
            return self.page.show(paragraphs())
        self.page.show(partial(self._about, run, None))
        desk, jobs = self.conspec.desk, self.conspec.jobs
        jobs.cancel("changes")
        if run.rerun_of:
            jobs.start(
                "changes",
                lambda job: [specimen for specimen in desk.load(run, job) if specimen.before],
                lambda changed: self.page.show(partial(self._about, run, changed)),
                replace=True,
            )

    def on_table_selected(self) -> None:
        self.action_reopen()

    def action_reopen(self) -> None:
        desk = self.conspec.desk
        if run := self.table.current:
            if not desk.is_open(run):
                desk.reopen(run)
            self.conspec.action_show("triage")

    def action_rerun(self) -> None:
        if run := self.table.current:
            self.conspec.desk.rerun(run)
            self.conspec.action_show("triage")

    def action_vouchers(self) -> None:
        desk = self.conspec.desk
        if run := self.table.current:
            self.conspec.jobs.start(
                SAVE_LANE,
                lambda job: desk.specimens if desk.is_open(run) else desk.load(run, job),
                lambda specimens: self.app.push_screen(signing.vouchers_form(self, run, specimens)),
            )

    def action_delete(self) -> None:
        app = self.conspec
        if not (run := self.table.current):
            return

        def delete() -> None:
            if app.desk.is_open(run):
                app.desk.clear()
            app.jobs.start(
                SAVE_LANE, lambda _: app.desk.history.delete_run(run.id), lambda _: self.catch_up()
            )

        question = f"Delete {run.title} of {_when(run)}, with its reviews and notes? This cannot be undone."
        app.push_screen(Question("Delete the run", question, delete))

    def _title(self, run: Run) -> Line:
        kinds = ["simulated"] * run.simulated + ["rerun"] * bool(run.rerun_of)
        return [(f"{' '.join(kinds)}: " if kinds else "", DIM), (run.title, PLAIN)]

    def _state(self, run: Run) -> Line:
        if run.answered < run.specimens:
            return [(" unfinished", WARN)]
        if run.fingerprint != self.conspec.workspace.fingerprint:
            return [
                (
                    " older reference"
                    if run.reference == str(self.conspec.workspace.path)
                    else " other reference",
                    WARN,
                )
            ]
        return [(" reviewed", GOOD) if run.accepted + run.flagged == run.specimens else (" to review", PLAIN)]

    def _about(self, run: Run, changed: list[Specimen] | None, width: int) -> list[Line]:
        current = run.fingerprint == self.conspec.workspace.fingerprint
        since = "the same as now" if current else "not the one open now: press R to see what changes"
        pairs = [
            ("Reference", f"{Path(run.reference).name} ({run.fingerprint[:8]}), {since}"),
            ("Identified", f"{run.answered:,} of {counted(run.specimens, 'specimen')}"),
            ("Reviewed", f"{run.accepted:,} accepted, {run.flagged:,} flagged"),
        ]
        lines = [*wrap(run.title, width, BOLD), *facts(pairs, width)]
        lines += wrap(SIMULATED, width, WARN) if run.simulated else []
        if changed is not None:
            lines += [BLANK, *wrap(f"{counted(len(changed), 'answer')} changed in this rerun.", width, BOLD)]
            for specimen in changed[:_CHANGES_LISTED]:
                lines += wrap(
                    f"{specimen.name}: was {specimen.before}; now {specimen.answer}",
                    width,
                    label=("Δ ", WARN),
                )
        return lines
