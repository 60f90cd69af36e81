"""The reference that the app works on, and the slow-loading objects made from it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from assign.settings import Settings
from refdb.errors import ReferenceFileError
from refdb.progress import Progress
from refdb.reference import Reference
from tui.app.jobs import Cancelled, explain

if TYPE_CHECKING:
    from assign.identify import Identifier

Result = TypeVar("Result")

# Identifying and changing the reference share a lane, so that a run never sees a change half-way.
REFERENCE_LANE = "reference"


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.reference: Reference | None = None
        self.problem = ""  # why a file that exists could not be opened
        self.markers: list[str] = []
        self.fingerprint = ""
        self.simulated = False
        self.changes = 0  # made here, including those that leave the fingerprint as it was
        self._identifier: tuple[str, Identifier] | None = None
        self._lock = threading.Lock()
        self.look()

    @property
    def ready(self) -> bool:
        return bool(self.markers)

    def look(self) -> None:
        """Take in the file's present state, which another program may have changed."""
        try:
            if self.reference is None and self.path.exists():
                self.reference = Reference.open(self.path)
            if reference := self.reference:
                self.markers, self.fingerprint = reference.markers(), reference.fingerprint()
                self.simulated, self.problem = reference.simulated, ""
        except Exception as error:  # the app must open even on a damaged file, to offer another
            self.problem = explain(error)

    def require(self) -> Reference:
        if self.reference is None or not self.ready:
            raise ReferenceFileError(self.problem or "There is no reference yet. Press 5 to get one.")
        return self.reference

    def identifier(self, progress: Progress, settings: Settings | None = None) -> "Identifier":
        """For jobs only: the first call loads the kernels, and compiles them on the very first run."""
        reference = self.require()
        if self._identifier is None:
            progress("loading (the very first run compiles for a minute)", 0, None)
        with self._lock:
            from assign.identify import Identifier

            self.look()
            if self._identifier is None or self._identifier[0] != self.fingerprint:
                self._identifier = None  # the old indexes must go before the new ones are loaded
                self._identifier = (self.fingerprint, Identifier(reference))
            identifier = self._identifier[1]
        progress("", 0, None)
        return identifier.with_settings(settings) if settings else identifier

    def change(self, work: Callable[[Path], Result], progress: Progress) -> Result:
        """Run `work` on the reference's file, and leave that ready to use."""
        from assign.prepare import prepare

        try:
            result = work(self.path)
            with Reference.open(self.path, writable=True) as writer:
                # The change stands by now, so it is too late to cancel.
                prepare(writer, progress=lambda *state: _report_only(progress, *state))
        finally:
            self.look()
            self.changes += 1
        return result

    def close(self) -> None:
        if self.reference:
            self.reference.close()


def _report_only(progress: Progress, stage: str, done: int, total: int | None) -> None:
    with suppress(Cancelled):
        progress(stage, done, total)
