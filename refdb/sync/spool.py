"""What a sync has downloaded so far, in a file beside the reference, so that the next run can go on."""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

from refdb.errors import ReferenceFileError
from refdb.store.connection import error_code, side_file

LIFETIME = timedelta(days=3)


class Spool:
    """Texts by key. Each `put` is whole or absent after a crash.

    The file is removed when the `with` block ends well, or with nothing downloaded.
    """

    def __init__(self, reference: Path | None, applied: Collection[str | None] = ()) -> None:
        """With no reference nothing is kept. A spool whose start is in `applied` has been used already."""
        self._path = reference and side_file(reference, ".sync")
        with self._explaining():
            self._db = sqlite3.connect(self._path or ":memory:", timeout=0)
        try:
            self._lock()
            self.started = self._start(applied)
            self.has_downloads = self._rows("SELECT count(*) > 1 FROM texts") == [(1,)]
        except BaseException:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._close(remove=not (failure and self.has_downloads))

    def __contains__(self, key: str) -> bool:
        return bool(self._rows("SELECT 1 FROM texts WHERE key = ?", key))

    def __getitem__(self, key: str) -> str:
        with self._explaining():
            return zlib.decompress(self._rows("SELECT body FROM texts WHERE key = ?", key)[0][0]).decode()

    def put(self, texts: Iterable[tuple[str, str]]) -> None:
        rows = ((key, zlib.compress(text.encode(), 1)) for key, text in texts)
        with self._explaining(), self._db:
            self._db.executemany("INSERT OR REPLACE INTO texts VALUES (?, ?)", rows)
        self.has_downloads = True

    def forget(self, prefix: str) -> None:
        with self._explaining(), self._db:
            self._db.execute("DELETE FROM texts WHERE key BETWEEN ? AND ?", [prefix, prefix + "\U0010ffff"])

    def _lock(self) -> None:
        """The lock is held until the end, and keeps a second sync of this reference out."""
        with self._explaining():
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, body BLOB); COMMIT"
            )

    def _start(self, applied: Collection[str | None]) -> str:
        now = datetime.now(UTC)
        if (
            "started" not in self
            or self["started"] in applied
            or now - datetime.fromisoformat(self["started"]) > LIFETIME
        ):
            self.forget("")
            self.put([("started", now.isoformat())])
        return self["started"]

    def _rows(self, query: str, *values: str) -> list[Any]:
        with self._explaining():
            return self._db.execute(query, values).fetchall()

    def _close(self, remove: bool) -> None:
        self._db.close()
        if remove and self._path:
            self._path.unlink(missing_ok=True)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, zlib.error) as error:
            code = error_code(error) if isinstance(error, sqlite3.Error) else sqlite3.SQLITE_CORRUPT
            if code == sqlite3.SQLITE_BUSY:
                cause = "another sync of this reference is running"
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._close(remove=True)
                cause = "the saved download was damaged and has been removed; sync again"
            elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                cause = "the disk is full or has failed. The reference is unchanged; make room and sync again"
            else:
                cause = "cannot save the download beside the reference; check that the folder is writable"
            raise ReferenceFileError(f"{self._path}: {cause}") from error
