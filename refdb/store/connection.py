"""Connections to one reference file, a thread each, and plain words for SQLite's failures.

At rest the file is in rollback mode, so a copy works alone and from a read-only medium. A writer moves
it to write-ahead mode, in which readers go on undisturbed, and the last to close moves it back.
"""

import json
import shutil
import sqlite3
import tempfile
import threading
import weakref
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

from refdb.errors import ReferenceFileError
from refdb.store.schema import APPLICATION_ID, SCHEMA_VERSION

BUSY_SECONDS = 15.0
_ROWS_PER_STATEMENT = 250
_WRITER_CACHE_KIB = 128 * 1024
SIDE_FILES = ("-wal", "-shm", "-journal")

# `column IN {LISTED}` with `listed(values)` takes any number of values as one parameter.
LISTED = "(SELECT value FROM json_each(?))"

_CAUSES = {
    sqlite3.SQLITE_NOTADB: "is not a conspec reference",
    sqlite3.SQLITE_CORRUPT: "is damaged or cut short; use a good copy, or build it again",
    sqlite3.SQLITE_FULL: "the disk is full; nothing was changed",
    sqlite3.SQLITE_IOERR: "the disk failed or is full; nothing was changed",
    sqlite3.SQLITE_BUSY: "another program is using it; try again when that has finished",
    sqlite3.SQLITE_READONLY: "is read-only; copy it to a folder that you can write to",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its permissions and those of its folder",
}


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def insert_rows(sql: sqlite3.Connection, insert: str, rows: Sequence[Sequence[object]]) -> None:
    """Run `insert VALUES ...` for many rows a statement: with triggers, each statement keeps a journal."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        chunk = rows[start : start + _ROWS_PER_STATEMENT]
        blanks = ", ".join([f"({', '.join('?' * len(chunk[0]))})"] * len(chunk))
        sql.execute(f"{insert} VALUES {blanks}", list(chain.from_iterable(chunk)))


def cannot_write(error: BaseException | None) -> bool:
    """Whether the medium is read-only or full, which need not stop a reader."""
    codes = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return isinstance(error, sqlite3.Error) and error_code(error) in codes


def error_code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def explained(path: Path, error: sqlite3.Error) -> ReferenceFileError:
    return ReferenceFileError(f"{path}: {_CAUSES.get(error_code(error), error)}")


def begin_writing(sql: sqlite3.Connection) -> None:
    for attempts_left in reversed(range(5)):
        sql.execute("PRAGMA journal_mode = WAL")
        sql.execute("BEGIN IMMEDIATE")
        # A reader that closed between those two lines has moved the file back.
        if not attempts_left or sql.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
            break
        sql.rollback()
    sql.execute(f"PRAGMA cache_size = -{_WRITER_CACHE_KIB}")


def empty_log(sql: sqlite3.Connection) -> bool:
    """Move what was committed from the write-ahead log into the file itself. False if some remains."""
    try:
        _, logged, moved = sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.OperationalError:
        return False
    finally:
        sql.execute("PRAGMA shrink_memory")
    return bool(logged == moved)


def side_file(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


class _Connection(sqlite3.Connection):
    """Unlike its base class it can be weakly referenced, and it closes when its thread ends."""

    def __del__(self) -> None:
        self.close()


class Connections:
    def __init__(self, path: Path, writable: bool) -> None:
        self.file = path.resolve()
        self._writable = writable
        self._options = "mode=rw"  # readers too, so that they can recover the file after a crash
        self._local = threading.local()
        self._open: weakref.WeakSet[sqlite3.Connection] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._closed = False

    def current(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            if self._closed:
                raise sqlite3.ProgrammingError("the reference is closed")
            connection = self._local.connection = self._connect(BUSY_SECONDS)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute(f"PRAGMA query_only = {not self._writable}")
            with self._lock:
                self._open.add(connection)
        return connection

    def schema_version(self, shown: Path) -> int:
        """0 for a file that holds nothing yet. Refuses what this conspec cannot read."""
        try:
            application, version, tables = self._header()
        except UnicodeDecodeError as error:  # SQLite quotes the damaged bytes in its message
            raise ReferenceFileError(f"{shown}: {_CAUSES[sqlite3.SQLITE_CORRUPT]}") from error
        except sqlite3.OperationalError as error:
            if self._writable or not cannot_write(error):
                raise
            self._read_without_recovery()
            application, version, tables = self._header()
        if application != APPLICATION_ID and (application or tables):
            raise ReferenceFileError(f"{shown}: is not a conspec reference")
        if not application:
            return 0
        if version > SCHEMA_VERSION:
            raise ReferenceFileError(f"{shown}: was made by a newer conspec; upgrade conspec to use it")
        return version

    def move_to_copy(self) -> None:
        """Go on with a private copy, for a file that needs work where nothing can be written."""
        scratch = tempfile.TemporaryDirectory(prefix="conspec-", ignore_cleanup_errors=True)
        copy = Path(scratch.name) / "reference.db"
        for ending in ("", "-wal", "-journal"):
            if side_file(self.file, ending).exists():
                shutil.copyfile(side_file(self.file, ending), side_file(copy, ending))
        self.file, self._options, self._scratch, self._local = copy, "mode=rw", scratch, threading.local()

    def close(self, *, tidy: bool = True) -> None:
        if self._closed:
            return
        self._closed = True
        with self._lock:
            connections = list(self._open)
        for connection in connections:
            connection.close()
        if self._scratch:
            self._scratch.cleanup()
        elif tidy:
            # This fails at once while another process has the file open; that one then does it.
            with suppress(sqlite3.Error), closing(self._connect(0)) as last:
                last.execute("PRAGMA journal_mode = DELETE")

    def _connect(self, timeout: float) -> sqlite3.Connection:
        address = urlsplit(self.file.as_uri())
        share = f"//{address.netloc}" if address.netloc else ""  # SQLite takes a Windows share as a path
        return sqlite3.connect(
            f"file://{share}{address.path}?{self._options}",
            uri=True,
            timeout=timeout,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
        )

    def _header(self) -> tuple[int, int, int]:
        query = (
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        application, version, tables = self.current().execute(query).fetchone()
        return application, version, tables

    def _read_without_recovery(self) -> None:
        """For a file left in mid-change, or in write-ahead mode, on a read-only medium."""
        journals = (side_file(self.file, ending) for ending in ("-wal", "-journal"))
        if any(journal.exists() and journal.stat().st_size for journal in journals):
            self.move_to_copy()
        else:
            self._options, self._local = "immutable=1", threading.local()
