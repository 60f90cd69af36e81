"""Long work, done in turn in the background, which a client polls and may cancel."""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

from assign.server import limits
from assign.server.guard import busy
from refdb.progress import Progress

State = Literal["queued", "running", "done", "failed", "cancelled"]
Work = Callable[[Progress], bytes]


class _CancelledError(Exception):
    pass


@dataclass(slots=True)
class Job:
    total: int
    work: Work | None  # dropped when the job starts or ends, and its queries with it
    id: str = field(default_factory=lambda: secrets.token_hex(16))  # only its owner can know it
    state: State = "queued"
    done: int = 0
    error: str | None = None
    results: bytes = b""
    ended: float | None = None


class Jobs:
    def __init__(self, explain: Callable[[Exception], str]) -> None:
        self._explain = explain
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        self._runner = ThreadPoolExecutor(1, "conspec-job")

    def submit(self, work: Work, total: int) -> Job:
        with self._lock:
            if sum(job.ended is None for job in self._jobs.values()) >= limits.UNFINISHED_JOBS:
                raise busy(f"{limits.UNFINISHED_JOBS} jobs are queued already")
            job = Job(total, work)
            self._jobs[job.id] = job
        self._runner.submit(self._run, job)
        return job

    def get(self, job_id: str) -> Job | None:
        with self._lock:
            self._forget_old()
            return self._jobs.get(job_id)

    def cancel(self, job: Job) -> None:
        """A running job stops at its next check. One that has ended stays as it is."""
        self._end(job, "cancelled")

    def close(self) -> None:
        for job in list(self._jobs.values()):
            self.cancel(job)
        self._runner.shutdown()

    def _run(self, job: Job) -> None:
        with self._lock:
            work, job.work = job.work, None
            if work is None:
                return
            job.state = "running"

        def progress(stage: str, done: int, total: int | None) -> None:
            if job.state == "cancelled":
                raise _CancelledError
            job.done = done

        try:
            self._end(job, "done", results=work(progress))
        except _CancelledError:
            pass
        except Exception as error:
            self._end(job, "failed", error=self._explain(error))

    def _end(self, job: Job, state: State, results: bytes = b"", error: str | None = None) -> None:
        with self._lock:
            if job.ended is None:
                job.results, job.error, job.work, job.ended = results, error, None, time.monotonic()
                job.state = state
                self._forget_old()

    def _forget_old(self) -> None:
        ended = sorted(((job.ended, job.id) for job in self._jobs.values() if job.ended), reverse=True)
        size, expired = 0, time.monotonic() - limits.KEPT_SECONDS
        for newer, (when, job_id) in enumerate(ended):
            size += len(self._jobs[job_id].results)
            if when < expired or newer >= limits.KEPT_JOBS or (newer and size > limits.KEPT_BYTES):
                del self._jobs[job_id]
