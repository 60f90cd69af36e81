"""The app itself: its six screens, its messages and the state that the screens share."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.theme import Theme

from refdb.history.store import History, HistoryError
from tui.app.desk import SAVE_LANE, Desk
from tui.app.jobs import Jobs, explain
from tui.app.screens.base import MainScreen
from tui.app.views.help import help_page
from tui.app.widgets.bars import SCREEN_NAMES
from tui.app.widgets.dialogs import Question, Reading
from tui.app.workspace import Workspace
from tui.text import printable

THEME = Theme(
    name="conspec",
    primary="#5fb3b3",
    secondary="#6c8ebf",
    accent="#e6b450",
    success="#8cc265",
    warning="#f0a45d",
    error="#f0717a",
    foreground="#dde3e8",
    background="#14191e",
    surface="#1b2229",
    panel="#27313b",
)
_SECONDS_TO_READ = 6
_SECONDS_TO_SETTLE = 2


def _screen_class(name: str) -> type[MainScreen]:
    """Only the first screen's module is loaded before that screen shows."""
    found: type[MainScreen] = getattr(import_module(f"tui.app.screens.{name}"), name.capitalize())
    return found


def _screen(name: str) -> MainScreen:
    return _screen_class(name)(name=name)


class Conspec(App[None]):
    TITLE = "conspec"
    CSS_PATH = "style.tcss"
    # Textual's modes would parse the stylesheet twice more at the first visit to each screen.
    SCREENS: ClassVar[dict[str, Callable[[], Screen[Any]]]] = {
        name: partial(_screen, name) for name in SCREEN_NAMES
    }
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(f"{n},f{n}", f"show('{name}')", show=False) for n, name in enumerate(SCREEN_NAMES, 1)),
        Binding("question_mark", "help", show=False),
        Binding("q,ctrl+c", "quit", show=False),
    ]

    def __init__(self, db: Path, files: Sequence[Path] = (), history: Path | None = None) -> None:
        super().__init__()
        self.register_theme(THEME)
        self.theme = THEME.name
        self.animation_level = "none"
        self.problems: list[str] = []
        self.waiting_files = list(files)  # opened as soon as there is a reference
        self.jobs = Jobs(lambda callback: self.post_message(events.Callback(callback)), self.complain)
        self._workspaces = [Workspace(db)]
        self._said = ("", 0.0, "")
        try:
            saved_runs = History(history)
        except HistoryError as error:
            saved_runs = History(None)
            self.problems.append(f"{error}. Runs and notes will NOT be saved.")
        self.desk = Desk(
            self._workspaces[0], saved_runs, self.jobs, self.changed, partial(self.say, only_on="triage")
        )

    @property
    def workspace(self) -> Workspace:
        return self.desk.workspace

    def message_for(self, screen: str | None) -> str:
        text, until, only_on = self._said
        return text if time.monotonic() < until and only_on in ("", screen) else ""

    def on_mount(self) -> None:
        self.push_screen("triage" if self.workspace.ready else "sync")
        for problem in self.problems:
            self.notify(problem, severity="error", timeout=30)
        self.jobs.post(self.take_up_work)
        self.set_timer(_SECONDS_TO_SETTLE, self._load_screens)

    def _load_screens(self) -> None:
        self.jobs.start("screens", lambda _: list(map(_screen_class, SCREEN_NAMES)))

    def on_unmount(self) -> None:
        self.desk.stop_filling()
        self.jobs.close(sparing=SAVE_LANE)

    def close_files(self) -> None:
        """Only once no job is running: closing a connection in use is not safe."""
        self.desk.history.close()
        for workspace in self._workspaces:
            workspace.close()

    def use(self, workspace: Workspace) -> None:
        """Go over to another reference."""
        self._workspaces.append(workspace)
        self.desk.workspace = workspace
        self.desk.clear()

    def take_up_work(self) -> None:
        """Open the files that were asked for or, with none, the reference's last run."""
        if not self.workspace.ready:
            return
        if self.waiting_files:
            self.desk.open_files(self.waiting_files)
            self.waiting_files = []
            self.action_show("triage")
        elif self.desk.run is None and (run := self.desk.history.latest_run(str(self.workspace.path))):
            self.desk.reopen(run)

    def changed(self) -> None:
        """Have the screen in front catch up. The others do when they are next shown."""
        for screen in self.screen_stack:
            if isinstance(screen, MainScreen) and screen.is_mounted:
                screen.catch_up()

    def say(self, text: str, only_on: str = "") -> None:
        """A passing word in the status line. One that names keys belongs `only_on` their screen."""
        self._said = (text, time.monotonic() + _SECONDS_TO_READ, only_on)

    def warn(self, text: str) -> None:
        self.notify(text, severity="warning", timeout=_SECONDS_TO_READ)

    def complain(self, text: str) -> None:
        self.problems.append(text)
        self.notify(text, severity="error", timeout=2 * _SECONDS_TO_READ)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Messages quote users' text, so none is ever markup. The title gives the severity without colour."""
        title = title or {"error": "That did not work", "warning": "Note"}.get(severity, "")
        super().notify(printable(message), title=title, severity=severity, timeout=timeout, markup=False)

    async def run_action(
        self,
        action: str | Any,
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """The error boundary for keys: an action refuses by raising."""
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except Exception as error:
            self.complain(explain(error))
            return True

    async def action_quit(self) -> None:
        writing = next((job for job in self.jobs.active if job.writes and not job.cancelled), None)
        if writing is None or isinstance(self.screen, Question):
            return self.exit()
        self.push_screen(
            Question("Quit?", f"Still under way: {writing.title}. Quit, and leave that undone?", self.exit)
        )

    def action_show(self, name: str) -> None:
        """Go to one of the six screens, leaving any inner page or dialog."""
        while len(self.screen_stack) > 2:
            self.pop_screen()
        self.switch_screen(name)

    def action_help(self) -> None:
        if isinstance(screen := self.screen, MainScreen):
            keys = [(self.get_key_display(key), key.tooltip) for key in screen.working_keys() if key.tooltip]
            title = f"Help: {type(screen).__name__}"
            self.push_screen(Reading(title, partial(help_page, screen.HELP, keys, self.problems)))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in screen.working_keys() if isinstance(screen, MainScreen) else ():
            if key.tooltip:
                press = partial(self.simulate_key, key.key)
                yield SystemCommand(key.tooltip, f"Key: {self.get_key_display(key)}", press)
        yield SystemCommand("Theme", "Choose other colours", self.action_change_theme)
        yield SystemCommand("Quit", "Key: q", self.action_quit)
