"""Start the app, and leave it without waiting for a kernel."""

import gc
import logging
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from refdb.errors import InputError
from tui.app.desk import SAVE_LANE
from tui.app.shell import Conspec
from tui.options import default_reference

_SECONDS_TO_STOP = 0.5


class _ToApp(logging.Handler):
    def __init__(self, app: Conspec) -> None:
        super().__init__()
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        show = self._app.warn if record.levelno >= logging.WARNING else self._app.say
        self._app.jobs.post(lambda: show(record.getMessage()))


def launch(db: Path, files: Sequence[Path], history: Path | None) -> None:
    if Path("-") in files:
        raise InputError("the app needs standard input for its keys; pipe queries to `conspec identify -`")
    if missing := next((path for path in files if not path.exists()), None):
        raise InputError(f"{missing}: no such file or folder")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(
            "the app needs a terminal; for scripts use `conspec identify`, or see `conspec --help`"
        )

    # Drawing gives up the interpreter lock many times a frame, and each time waits this long for a busy job.
    sys.setswitchinterval(0.0005)
    gc.callbacks.append(_retire_survivors)
    usual = os.environ.get("CONSPEC_HISTORY") or default_reference().with_name("history.db")
    app = Conspec(db, files, history or Path(usual))
    notices = logging.getLogger("conspec")
    handlers, notices.handlers = notices.handlers, [_ToApp(app)]
    try:
        app.run()
    finally:
        notices.handlers = handlers
        _leave(app)
    if app.return_code:
        sys.exit(app.return_code)


def _retire_survivors(phase: str, info: dict[str, int]) -> None:
    """A full collection stops every thread, and over numba and a large run it takes a quarter of a second.

    What survives one is not looked at again. Reference counts still free it, unless it is in a cycle.
    """
    if phase == "stop" and info["generation"] == 2:
        gc.freeze()


def _leave(app: Conspec) -> None:
    deadline = time.monotonic() + _SECONDS_TO_STOP
    stopped = [
        job.finished.wait(None if job.lane == SAVE_LANE else max(deadline - time.monotonic(), 0))
        for job in app.jobs.active
    ]
    if all(stopped):
        return app.close_files()
    # A compilation or a long kernel cannot be interrupted. Every write is a transaction, so none is harmed.
    app.desk.history.close()
    sys.stdout.flush()
    os._exit(app.return_code or 0)
