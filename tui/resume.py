"""Write a long batch so that a run which was stopped can go on.

A run's first second goes to a draft, so an early failure leaves an older file alone. From then on the rows
stand in the output itself, and a checkpoint file beside it says how many are whole. A finished run has none.
"""

import json
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from hashlib import blake2b
from itertools import islice, tee
from pathlib import Path

from refdb.errors import InputError
from refdb.files import draft_of, replacing
from refdb.records import Query
from tui.output import Row, stream_rows

RESUMABLE_FORMATS = ("tsv", "csv", "json", "qiime2")

_SECONDS_BETWEEN_CHECKPOINTS = 1.0


@dataclass
class _Checkpoint:
    run: str  # a hash of the reference, the settings and the format
    rows: int = 0
    size: int = 0
    queries: str = ""  # a hash of the queries that have rows


class _Output:
    """The file being written: a draft until it is first settled, unless a stopped run's is continued."""

    def __init__(self, path: Path, continued: bool) -> None:
        self._path = path
        self._draft = None if continued else draft_of(path)
        self._open()

    def write(self, text: str) -> int:
        return self._stream.write(text)

    def settle(self) -> int:
        """Put all that was written safely under the output's name, and return its size."""
        self._stream.flush()
        os.fsync(self._stream.fileno())
        if self._draft:
            self._stream.close()  # Windows renames no open file
            _checkpoint_path(self._path).unlink(missing_ok=True)
            self._draft.replace(self._path.resolve())
            self._draft = None
            self._open()
        return self._stream.tell()

    def close(self) -> None:
        try:
            self._stream.close()
        finally:
            if self._draft:
                self._draft.unlink(missing_ok=True)

    def _open(self) -> None:
        self._stream = (self._draft or self._path).open("a", encoding="utf-8", newline="")


def write_resumable(
    queries: Iterable[Query],
    answer: Callable[[Iterable[Query]], Iterable[Row]],
    columns: Sequence[str],
    format_name: str,
    output: Path,
    about: Row,
    resume: bool,
) -> None:
    """`answer` gives one row for each query, in order."""
    state = _Checkpoint(blake2b(json.dumps([about, columns, format_name]).encode()).hexdigest())
    remaining, answered = iter(queries), blake2b()
    if resume and (saved := _read_checkpoint(output, state.run)):
        for query in islice(remaining, saved.rows):
            answered.update(_identity(query))
        if answered.hexdigest() != saved.queries:
            raise InputError(f"{output}: was begun with other queries; drop --resume to start again")
        logging.getLogger("conspec").info(f"Going on after {saved.rows:,} queries.")
        os.truncate(output, saved.size)
        state = saved

    def rows(file: _Output) -> Iterator[Row]:
        asked, awaited = tee(remaining)
        due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
        for row, query in zip(answer(asked), awaited, strict=True):
            yield row
            answered.update(_identity(query))
            state.rows += 1
            if time.monotonic() >= due:
                state.size, state.queries = file.settle(), answered.hexdigest()
                with replacing(_checkpoint_path(output)) as draft:
                    draft.write_text(json.dumps(asdict(state)))
                due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

    with closing(_Output(output, continued=state.rows > 0)) as file:
        stream_rows(rows(file), columns, format_name, file, about, state.rows)
        file.settle()
    _checkpoint_path(output).unlink(missing_ok=True)


def _checkpoint_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.resume")


def _identity(query: Query) -> bytes:
    return f"{query.id}\n{query.sequence}\n".encode(errors="replace")


def _read_checkpoint(output: Path, run: str) -> _Checkpoint | None:
    """None where there is nothing sound to go on from."""
    try:
        saved = _Checkpoint(**json.loads(_checkpoint_path(output).read_bytes()))
        if output.stat().st_size < saved.size:
            return None
    except (FileNotFoundError, ValueError, TypeError):
        return None
    if saved.run != run:
        raise InputError(
            f"{output}: was begun with another reference, format or settings; drop --resume to start again"
        )
    return saved
