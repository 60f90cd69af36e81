"""Sync: every way to get, update and release a reference."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from refdb.errors import InputError
from refdb.progress import Progress
from refdb.reference import Reference
from refdb.store.summary import Summary, summarise
from refdb.sync import recipes
from refdb.sync.recipes import Recipe
from tui.app.jobs import Job
from tui.app.lines import DIM, Line
from tui.app.screens import importing, releasing
from tui.app.screens.base import MainScreen, key
from tui.app.views.changes import Outcome, overview
from tui.app.views.welcome import first_steps, next_steps
from tui.app.widgets.dialogs import Field, Form, Question
from tui.app.widgets.file_picker import FilePicker
from tui.app.widgets.line_view import Page
from tui.app.widgets.table import Column, Table
from tui.app.workspace import REFERENCE_LANE, Workspace
from tui.options import default_reference

if TYPE_CHECKING:
    from refdb.packs.pull import PullReport
    from refdb.sync.report import SyncReport

_COLUMNS: list[Column[Recipe]] = [
    Column(
        "Recipe",
        20,
        lambda recipe: Path(recipe.label).name if recipe.kind == "checklist" else recipe.label,
        grow=1,
    ),
    Column("Marker", 7, lambda recipe: recipe.marker),
    Column("Source", 7, lambda recipe: recipes.SOURCES[recipe.source]),
    Column("Last synced", 16, lambda recipe: (recipe.synced_at or "never")[:16].replace("T", " ")),
]


def _demo_folder() -> Path:
    return default_reference().parent / "demo"


class Sync(MainScreen):
    HELP = (
        "A recipe says what to fetch from NCBI or BOLD, and a sync repeats the recipes. A sync, import or "
        "pull happens whole or not at all, so it is safe to cancel; a download goes on from where it "
        "stopped."
    )
    AUTO_FOCUS = "Page"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "sync(False)", "Sync", "Update the reference from every recipe"),
        key("d", "sync(True)", "Dry run", "Count what a sync would fetch, and change nothing"),
        key("n", "new_recipe", "New recipe", "Add a taxon or a species list to fetch from NCBI or BOLD"),
        key("i", "import_files", "Import", "Import records from files"),
        key("p", "pull", "Pull", "Take in a curator's pack or update"),
        key("r", "release", "Release", "Write the reference as a pack, or an update, for stations"),
        key("m", "demo", "Demo", "Go to the simulated demo, or back to your own reference"),
        key("o", "open", "Open", "Open another reference"),
        key("v", "send_back", "Send vouchers", "Write your own vouchers as a pack for the curator"),
        key("e", "export", "Export", "Save the last change report as a sheet"),
        key("x", "remove", "Remove", "Remove the chosen recipe. Its records stay"),
    ]

    _outcome: Outcome | None = None
    _contents: Summary | None = None
    _own_path: Path | None = None  # the reference to go back to from the demo

    def body(self) -> ComposeResult:
        self.table, self.page = Table(_COLUMNS, id="recipes"), Page(self._draw, id="report")
        self.table.display = False
        yield self.table
        yield self.page

    def refresh_content(self) -> None:
        def show(found: tuple[list[Recipe], Summary | None]) -> None:
            saved, self._contents = found
            self.table.set_rows(saved)
            self.table.display = bool(saved)
            self.refresh_bindings()
            self.page.redraw()

        if self.reference_changed():
            ref = self.conspec.workspace.reference
            self.conspec.jobs.start(
                "recipes",
                lambda _: (recipes.list_recipes(ref), summarise(ref)) if ref else ([], None),
                show,
                replace=True,
            )

    def summary(self) -> Line:
        return [(str(self.conspec.workspace.path), DIM)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("sync", "remove"):
            return bool(self.table.rows)
        if action == "export":
            return bool(self._outcome and self._outcome.rows)
        return self.conspec.workspace.ready or action not in ("release", "send_back")

    def report(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self.page.show(self._draw)
        self.refresh_bindings()
        if not self.is_current:
            (self.conspec.complain if outcome.failed else self.conspec.say)(
                f"{outcome.title}: {outcome.lines[0]}"
            )
        self.conspec.take_up_work()

    def report_failure(self, title: str, problem: str) -> None:
        self.report(Outcome(f"{title} failed", [problem], failed=True))

    def action_new_recipe(self) -> None:
        def add(wanted: str, marker: str, source: str) -> None:
            path = Path(wanted).expanduser()
            if os.path.isfile(path):  # noqa: PTH113  (unlike Path.is_file, it never raises)
                recipe = recipes.checklist_recipe(source, path, marker)
            else:
                recipe = recipes.taxon_recipe(source, wanted, marker)
            self.leave_demo()
            outcome = Outcome(
                "Recipe saved", [f"{recipe}. Press d to count its records, or s to fetch them."]
            )
            self.change_reference(
                "Saving the recipe",
                lambda ref, _: recipes.add_recipe(ref, recipe),
                lambda _: self.report(outcome),
            )

        fields = [
            Field("Taxon or list", hint="such as Pieridae, or a species list's file"),
            Field("Marker", "COI", "COI or trnL"),
            Field("Source", "ncbi", "ncbi or bold"),
        ]
        about = "The marker is COI or trnL, and the source ncbi or bold. A contaminant panel comes with it."
        self.app.push_screen(Form("New recipe", fields, add, about))

    def action_remove(self) -> None:
        def remove(reference: Reference, _: Progress) -> Recipe:
            return recipes.remove_recipe(reference, recipe_id)

        if (recipe := self.table.current) and (recipe_id := recipe.id or 0):
            start = partial(self.change_reference, "Removing the recipe", remove, lambda _: None)
            self.app.push_screen(
                Question("Remove the recipe", f"Stop syncing {recipe}? Its records stay.", start)
            )

    def action_sync(self, dry_run: bool) -> None:
        title = "Dry run" if dry_run else "Sync"

        def work(reference: Reference, progress: Progress) -> "SyncReport":
            from refdb.sync.run import sync

            return sync(reference, dry_run=dry_run, progress=progress)

        def done(report: "SyncReport") -> None:
            # What changed matters more than the many records that were merely added.
            rows = sorted(report.rows(), key=lambda row: row["change"] in ("added", "new_species"))
            self.report(Outcome(title, report.summary(), rows, ("change", "accession", "species", "detail")))

        self.change_reference(title, work, done, partial(self.report_failure, title))

    def action_import_files(self) -> None:
        about = "Reference FASTA, GenBank, EMBL, BOLD, your own sheet or a station's vouchers."

        def ask(paths: list[Path]) -> None:
            self.app.push_screen(importing.import_form(self, paths))

        self.app.push_screen(FilePicker("Import records", about, ask))

    def action_pull(self) -> None:
        def start(source: str, token: str | None = None) -> None:
            def work(path: Path, progress: Progress) -> "PullReport":
                from refdb.packs.pull import pull

                return pull(path, source, token or os.environ.get("CONSPEC_TOKEN"), progress)

            self.leave_demo()
            self.change_file(
                "Pulling",
                work,
                lambda report: self.report(Outcome("Pull", report.summary())),
                partial(self.report_failure, "Pull"),
            )

        def from_address(address: str) -> None:
            fields = [Field("Token", hint="if the server asks for one", required=False, secret=True)]
            self.app.push_screen(Form("Pull from a server", fields, partial(start, address), address))

        about = "A pack or an update, or a server's address. Your own records and decisions stay."
        self.app.push_screen(
            FilePicker("Pull", about, lambda paths: start(str(paths[0])), several=False, address=from_address)
        )

    def action_release(self) -> None:
        self.app.push_screen(releasing.release_form(self))

    def action_send_back(self) -> None:
        self.app.push_screen(releasing.vouchers_form(self))

    def action_export(self) -> None:
        if self._outcome and (rows := self._outcome.rows):
            self.ask_to_save("Save the change report", "changes.xlsx", list(rows[0]), rows)

    def action_open(self) -> None:
        def opened(workspace: Workspace) -> None:
            self._use(workspace)
            self.conspec.take_up_work()

        def work(paths: list[Path], _: Job) -> Workspace:
            if (workspace := Workspace(paths[0])).problem:
                raise InputError(workspace.problem)
            return workspace

        def start(paths: list[Path]) -> None:
            self.conspec.jobs.start(REFERENCE_LANE, partial(work, paths), opened, title="Opening")

        about = "A reference, or a pack to use where it lies."
        self.app.push_screen(FilePicker("Open a reference", about, start, several=False))

    def action_demo(self) -> None:
        app = self.conspec
        if self.leave_demo():
            return app.take_up_work()

        def work(job: Job) -> tuple[Workspace, Path]:
            job.progress("building (the very first run compiles for a minute)")
            from refdb.simulate.demo import build_demo

            path, specimens = build_demo(_demo_folder(), job.progress)
            workspace = Workspace(path)
            workspace.change(lambda _: None, job.progress)
            return workspace, specimens

        def done(demo: tuple[Workspace, Path]) -> None:
            self._own_path = app.workspace.path
            self._use(demo[0])
            app.desk.open_files([demo[1]])
            app.action_show("triage")

        app.jobs.start(REFERENCE_LANE, work, done, title="Demo")

    def leave_demo(self) -> bool:
        """Real records must never land among the demo's invented ones."""
        if in_demo := self.conspec.workspace.path.parent == _demo_folder().absolute():
            self._use(Workspace(self._own_path or Path(os.environ.get("CONSPEC_DB") or default_reference())))
            self.conspec.say("Left the demo for your own reference.")
        return in_demo

    def _use(self, workspace: Workspace) -> None:
        self._outcome = self._contents = None
        self.conspec.use(workspace)

    def _draw(self, width: int) -> list[Line]:
        workspace = self.conspec.workspace
        lines = self._outcome.draw(width) if self._outcome else []
        if not workspace.ready:
            return lines + ([] if self.table.rows else first_steps(workspace, width))
        return lines + (overview(self._contents, width) if self._contents else []) + next_steps(width)
