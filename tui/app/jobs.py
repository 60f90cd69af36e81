"""Slow work, off the thread that answers keys.

Jobs run in order on named lanes, one daemon thread each. Textual's own thread workers would hold up
quitting until a kernel returned, and would start a thread, with its database connection, for each key press.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from refdb.errors import ConspecError

Result = TypeVar("Result")

_SECONDS_TO_DRAW = 0.04


class Cancelled(Exception):
    """Raised inside a cancelled job, at its next report of progress."""


def explain(error: BaseException) -> str:
    if isinstance(error, ConspecError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"Unexpected {type(error).__name__}: {error}"


class Job:
    def __init__(self, jobs: "Jobs", lane: str, title: str) -> None:
        self.lane = lane
        self.title = title  # empty for work too slight to show or cancel
        self.state: tuple[str, int, int | None] = ("waiting", 0, None)
        self.cancelled = False
        self.writes = False  # so that quitting now would drop something that the user asked for
        self.finished = threading.Event()
        self._jobs = jobs

    def progress(self, stage: str, done: int = 0, total: int | None = None) -> None:
        if self.cancelled:
            raise Cancelled
        self.state = (stage, done, total)

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """Have the app's thread call back."""
        self._jobs.post(partial(callback, *arguments))


class Jobs:
    def __init__(
        self, schedule: Callable[[Callable[[], None]], object], report: Callable[[str], None]
    ) -> None:
        """`schedule` hands a function to the app's thread, where `report` shows a failure."""
        self.active: list[Job] = []
        self._schedule = schedule
        self._report = report
        self._lanes: dict[str, SimpleQueue[Callable[[], None] | None]] = {}

    def start(
        self,
        lane: str,
        work: Callable[[Job], Result],
        done: Callable[[Result], object] | None = None,
        *,
        title: str = "",
        replace: bool = False,
        failed: Callable[[str], object] | None = None,
    ) -> Job:
        """Queue `work`, and give its result to `done`.

        With `replace`, only the lane's newest job matters: earlier ones stop and their results are dropped.
        Such a job follows a key, so it first gives the app a moment to draw the key's own answer.
        Any other job that reaches its end is done, even if it was cancelled too late.
        """
        if replace:
            self.cancel(lane)
        job = Job(self, lane, title)
        self.active.append(job)
        not_before = time.monotonic() + _SECONDS_TO_DRAW * replace

        def deliver(callback: Callable[[Any], object] | None, outcome: object) -> None:
            if callback and not (replace and job.cancelled):
                callback(outcome)

        def run() -> None:
            try:
                time.sleep(max(not_before - time.monotonic(), 0))
                job.progress("")
                job.post(deliver, done, work(job))
            except Cancelled:
                pass
            except BaseException as error:
                job.post(deliver, failed or self._report, explain(error))
            finally:
                job.finished.set()
                job.post(self.active.remove, job)

        self._queue(lane).put(run)
        return job

    def post(self, callback: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                callback()
            except Exception as error:
                self._report(explain(error))

        self._schedule(guarded)

    def shown(self) -> list[Job]:
        return [job for job in self.active if job.title]

    def busy(self, lane: str) -> bool:
        return any(job.lane == lane for job in self.active)

    def cancel(self, lane: str) -> None:
        for job in self.active:
            job.cancelled |= job.lane == lane

    def close(self, *, sparing: str) -> None:
        """Cancel every job but those of one lane, and let the threads end."""
        for lane, queue in self._lanes.items():
            if lane != sparing:
                self.cancel(lane)
            queue.put(None)

    def _queue(self, lane: str) -> SimpleQueue[Callable[[], None] | None]:
        if lane not in self._lanes:
            queue = self._lanes[lane] = SimpleQueue()

            def serve() -> None:
                while run := queue.get():
                    run()

            threading.Thread(target=serve, name=f"conspec-{lane}", daemon=True).start()
        return self._lanes[lane]
