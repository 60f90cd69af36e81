"""What the six screens have in common."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Input

from refdb.errors import InputError
from refdb.progress import Progress
from refdb.reference import Reference
from tui.app.jobs import Job
from tui.app.lines import ACCENT, DIM, Line
from tui.app.widgets.bars import activity, key_bar, key_hints, top_bar
from tui.app.widgets.dialogs import Dialog, Field, Form, Question
from tui.app.widgets.line_view import Bar
from tui.app.widgets.table import Table
from tui.app.workspace import REFERENCE_LANE
from tui.output import Row, write_rows

if TYPE_CHECKING:
    from tui.app.shell import Conspec

Result = TypeVar("Result")


def key(name: str, action: str, label: str, help: str) -> Binding:
    """One declaration for the key itself, the key bar (if it has a label), the help page and the palette."""
    return Binding(name, action, label, show=bool(label), tooltip=help)


def sheet_format(file: str) -> str:
    if (ending := Path(file).suffix.lower()) not in (".xlsx", ".csv", ".tsv"):
        raise InputError("The file's name must end in .xlsx, .csv or .tsv.")
    return ending[1:]


class MainScreen(Screen[None]):
    HELP: ClassVar[str]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (144, "-wide")]  # noqa: RUF012  (Screen's is no ClassVar)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", show=False)]
    TYPING_KEYS: ClassVar[tuple[tuple[str, str], ...]] = (("enter", "Done"), ("esc", "Back"))

    _drawn_status: Line | None = None
    _seen: tuple[Path, str, int] | None = None

    @property
    def conspec(self) -> "Conspec":
        return cast("Conspec", self.app)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def refresh_content(self) -> None:
        """Show the present state of the run and the reference."""

    def summary(self) -> Line:
        """The status line when nothing is going on."""
        return []

    def step_back(self) -> bool:
        """Leave a search or an inner page, and say whether there was one."""
        return False

    def compose(self) -> ComposeResult:
        yield Bar(self._top, id="top")
        yield from self.body()
        yield Bar(self._draw_status, id="status")
        yield Bar(self._keys, id="keys")

    def on_mount(self) -> None:
        self.set_interval(0.2, self._refresh_status)
        self.bindings_updated_signal.subscribe(self, lambda _: self.query_one("#keys").refresh())

    def on_screen_resume(self) -> None:
        self.catch_up()

    def catch_up(self) -> None:
        self.refresh_content()
        self.query(Bar).refresh()

    def reference_changed(self) -> bool:
        """Whether it is another, or may have been changed, since this screen last asked."""
        workspace = self.conspec.workspace
        seen, self._seen = self._seen, (workspace.path, workspace.fingerprint, workspace.changes)
        return seen != self._seen

    def working_keys(self) -> list[Binding]:
        """The keys that work now: the screen's own first, in the order declared."""
        active = [each for each in self.active_bindings.values() if each.enabled]
        by_action: dict[str, Binding] = {}
        for each in sorted(active, key=lambda each: each.node is not self):
            by_action.setdefault(each.binding.action, each.binding)
        return [binding for binding in by_action.values() if binding.tooltip]

    def action_back(self) -> None:
        """Undo one thing: a message, then an inner page, then the newest work."""
        if self.query("Toast"):
            self.app.clear_notifications()
        elif not self.step_back() and (running := [j for j in self.conspec.jobs.shown() if not j.cancelled]):
            running[-1].cancelled = True
            self.conspec.say(f"Cancelled: {running[-1].title}.")

    def change_reference(
        self,
        title: str,
        work: Callable[[Reference, Progress], Result],
        done: Callable[[Result], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        def on_file(path: Path, progress: Progress) -> Result:
            with Reference.open(path, create=True) as writer:
                return work(writer, progress)

        self.change_file(title, on_file, done, failed)

    def change_file(
        self,
        title: str,
        work: Callable[[Path, Progress], Result],
        done: Callable[[Result], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        app, workspace = self.conspec, self.conspec.workspace

        def change(job: Job) -> Result:
            return workspace.change(lambda path: work(path, job.progress), job.progress)

        def finish(result: Result) -> None:
            done(result)
            app.changed()

        app.jobs.start(REFERENCE_LANE, change, finish, title=title, failed=failed).writes = True

    def save_file(self, typed: str, write: Callable[[Path, Job], object]) -> Dialog | None:
        """For a form's `submit`. Gives the question to ask first, if the file exists."""
        app, path = self.conspec, Path(typed).expanduser().absolute()
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent}")
        if path.resolve() in {own.resolve() for own in (app.workspace.path, app.desk.history.path) if own}:
            raise InputError("That is the file of the open reference or history. Choose another name.")

        def start() -> None:
            job = app.jobs.start("write", partial(write, path), lambda _: app.notify(f"Saved {path}"))
            job.title, job.writes = f"Writing {path.name}", True

        if path.exists():
            return Question("Replace the file?", f"{path} exists. Replace it?", start)
        start()
        return None

    def ask_to_save(self, title: str, file: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        """`rows` is read as a job."""

        def save(typed: str) -> Dialog | None:
            format_name = sheet_format(typed)
            return self.save_file(typed, lambda path, _: write_rows(rows, columns, format_name, path))

        self.app.push_screen(
            Form(title, [Field("File", file)], save, "The name may end in .xlsx, .csv or .tsv.")
        )

    def _top(self, width: int) -> Line:
        workspace = self.conspec.workspace
        name = workspace.path.name if workspace.ready else "no reference"
        run = self.conspec.desk.run if self.name in ("triage", "membership") else None
        return top_bar(self.name or "", name, workspace.simulated or bool(run and run.simulated), width)

    def _status(self, width: int) -> Line:
        if jobs := self.conspec.jobs.shown():
            return activity(jobs, width)
        if message := self.conspec.message_for(self.name):
            return [(" " + message, f"bold {ACCENT}")]
        return [(" ", DIM), *self.summary()]

    def _draw_status(self, width: int) -> Line:
        self._drawn_status = self._status(width)
        return self._drawn_status

    @on(Table.Highlighted)
    def _refresh_status(self) -> None:
        if self.is_current and self._status(self.size.width) != self._drawn_status:
            self.query(Bar).refresh()  # the keys that work change with it

    def _keys(self, width: int) -> Line:
        if isinstance(self.focused, Input):
            return key_hints(self.TYPING_KEYS)
        shown = [each for each in self.working_keys() if each.show]
        return key_bar(
            [(each.key, self.app.get_key_display(each), each.description) for each in shown], width
        )
