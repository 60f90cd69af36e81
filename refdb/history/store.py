"""Read and write the history file. Each call is one transaction, so a crash costs only the call under way."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from sqlite_utils import Database

from refdb.errors import ConspecError
from refdb.history.schema import migrations
from refdb.records import Query

Review = Literal["accepted", "flagged"]


class HistoryError(ConspecError):
    """A history file that cannot be read or written."""


@dataclass(slots=True, frozen=True)
class Run:
    id: int
    title: str
    started: str
    reference: str
    fingerprint: str
    simulated: bool
    rerun_of: int | None
    specimens: int
    answered: int
    accepted: int
    flagged: int


@dataclass(slots=True)
class Entry:
    """One specimen of a run, and what a person made of it."""

    position: int
    query: Query
    review: Review | None = None
    reviewed: str | None = None
    note: str = ""
    voucher: str | None = None  # its accession, once it has joined the reference


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


class History:
    """Usable from many threads. Answers are JSON text, whose meaning is the caller's."""

    def __init__(self, path: Path | None) -> None:
        """With no path, the history lasts only as long as the process."""
        self.path = path
        self._lock = threading.Lock()
        with self._explained():
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._db = Database(sqlite3.connect(path or ":memory:", check_same_thread=False))
            self._check_kind()
            # A write-ahead log lets a second window read while this one saves.
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA foreign_keys = ON")
            migrations.apply(self._db)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def start_run(
        self,
        title: str,
        entries: Iterable[Entry],
        *,
        reference: str,
        fingerprint: str,
        simulated: bool = False,
        rerun_of: int | None = None,
    ) -> Run:
        """Save the queries before any is answered, so that an interrupted run can go on."""
        rows = [(*_marks(entry), entry.position, _query_json(entry.query)) for entry in entries]
        with self._transaction() as connection:
            run_id = connection.execute(
                "INSERT INTO runs (title, started, reference, fingerprint, simulated, rerun_of)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                (_storable(title), now(), _storable(reference), fingerprint, simulated, rerun_of),
            ).lastrowid
            connection.executemany(
                "INSERT INTO specimens (run_id, review, reviewed, note, voucher, position, query)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((run_id, *row) for row in rows),
            )
        return self._runs("id = ?", run_id)[0]

    def save_answers(self, run_id: int, answers: Iterable[tuple[Entry, str]]) -> None:
        """Save answers with their entries' reviews, which a new answer may have withdrawn."""
        rows = [(answer, *_marks(entry), run_id, entry.position) for entry, answer in answers]
        with self._transaction() as connection:
            connection.executemany(f"UPDATE specimens SET answered = 1, answer = ?, {_SET_MARKS}", rows)

    def save_reviews(self, run_id: int, entries: Iterable[Entry]) -> None:
        rows = [(*_marks(entry), run_id, entry.position) for entry in entries]
        with self._transaction() as connection:
            connection.executemany(f"UPDATE specimens SET {_SET_MARKS}", rows)

    def delete_run(self, run_id: int) -> None:
        with self._transaction() as connection:
            connection.execute("DELETE FROM runs WHERE id = ?", (run_id,))

    def runs(self) -> list[Run]:
        """Newest first."""
        return self._runs("1")

    def run(self, run_id: int) -> Run | None:
        return next(iter(self._runs("id = ?", run_id)), None)

    def latest_run(self, reference: str) -> Run | None:
        newest = "id = (SELECT max(id) FROM runs WHERE reference = ?)"
        return next(iter(self._runs(newest, _storable(reference))), None)

    def pages(self, run_id: int, size: int = 500) -> Iterator[list[tuple[Entry, Any]]]:
        """A run's entries in order, each with its decoded answer or None."""
        start = 0
        while True:
            with self._transaction() as connection:
                rows = connection.execute(
                    "SELECT position, query, answer, review, reviewed, note, voucher FROM specimens"
                    " WHERE run_id = ? AND position >= ? ORDER BY position LIMIT ?",
                    (run_id, start, size),
                ).fetchall()
            if not rows:
                return
            yield [
                (Entry(position, _query(query), *marks), answer and json.loads(answer))
                for position, query, answer, *marks in rows
            ]
            start = rows[-1][0] + 1

    def _runs(self, condition: str, *values: object) -> list[Run]:
        count = "(SELECT count(*) FROM specimens WHERE run_id = runs.id{})".format
        with self._transaction() as connection:
            rows = connection.execute(
                f"""SELECT id, title, started, reference, fingerprint, simulated, rerun_of, {count("")},
                    {count(" AND answered")},
                    {count(" AND answered AND review = 'accepted'")}, {count(" AND review = 'flagged'")}
                FROM runs WHERE {condition} ORDER BY id DESC""",
                values,
            ).fetchall()
        return [Run(*row) for row in rows]

    def _check_kind(self) -> None:
        applied = migrations.applied(self._db)
        if not applied and set(self._db.table_names()) - {migrations.migrations_table}:
            raise HistoryError(f"{self.path}: is another kind of database, not a conspec history")
        known = migrations.pending(Database(memory=True))
        if {migration.name for migration in applied} - {migration.name for migration in known}:
            raise HistoryError(f"{self.path}: was written by a newer conspec")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._db.atomic():
            yield self._db.conn

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise HistoryError(f"{self.path}: cannot use the history file: {error}") from error


_SET_MARKS = "review = ?, reviewed = ?, note = ?, voucher = ? WHERE run_id = ? AND position = ?"


def _marks(entry: Entry) -> tuple[str | None, ...]:
    return entry.review, entry.reviewed, entry.note, entry.voucher


def _storable(file_name: str) -> str:
    """A file name that is not UTF-8 holds surrogates, which SQLite refuses."""
    return file_name.encode(errors="replace").decode()


def _query_json(query: Query) -> str:
    return json.dumps(
        {"id": query.id, "sequence": query.sequence, "problem": query.problem, "notes": query.notes}
    )


def _query(text: str) -> Query:
    saved = json.loads(text)
    return Query(saved["id"], saved["sequence"], saved["problem"], tuple(saved["notes"]))
