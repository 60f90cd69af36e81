"""The reference: one SQLite file of records, taxa, decisions and what follows from them."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from refdb.errors import InputError, ReferenceFileError
from refdb.markers import marker_name
from refdb.progress import Progress, silent
from refdb.store import records
from refdb.store.connection import (
    SIDE_FILES,
    Connections,
    begin_writing,
    cannot_write,
    empty_log,
    explained,
    side_file,
)
from refdb.store.records import Specimen
from refdb.store.schema import SCHEMA_VERSION, migrate
from refdb.taxonomy import lookup
from refdb.taxonomy.lookup import Branch, Taxon

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from sqlite_utils import Database

__all__ = ["Branch", "Reference", "Specimen", "Taxon"]


class Reference:
    """An open reference, which any number of threads may use. Get one from `Reference.open`."""

    def __init__(self, path: Path, writable: bool) -> None:
        self.path = path
        self.writable = writable
        self._connections = Connections(path, writable)
        self._is_new = False

    @classmethod
    def open(cls, path: str | PathLike[str], *, writable: bool = False, create: bool = False) -> Self:
        """`create` implies `writable`. A new file is removed again if its `with` block fails first."""
        path = Path(path)
        if path.exists() and not path.is_file():
            raise ReferenceFileError(f"{path}: is not a conspec reference, but a folder or device")
        absent = ReferenceFileError(
            f"{path}: no reference here yet; make one with `conspec import`, `conspec sync` or `conspec pull`"
        )
        if not path.exists():
            if not create:
                raise absent
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        reference = cls(path, writable or create)
        try:
            version = reference._connections.schema_version(path)
            if version == 0 and not create:
                raise absent
            if version == 0:
                reference._is_new = True
                reference.sql.execute("PRAGMA page_size = 8192")
            if reference.writable and version < SCHEMA_VERSION:
                migrate(reference.db)
            if not reference.writable:
                reference._catch_up(outdated=version < SCHEMA_VERSION)
        except BaseException as error:
            reference._connections.close(tidy=False)  # it may be some other program's file
            reference.__exit__(type(error), error, None)
            raise
        return reference

    def close(self) -> None:
        self._connections.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()
        file = self._connections.file
        # A write-ahead log that outlives our connections is another writer's.
        if error and self._is_new and not side_file(file, "-wal").exists() and not self._others_wrote():
            for ending in ("", *SIDE_FILES):
                side_file(file, ending).unlink(missing_ok=True)
        if isinstance(error, sqlite3.Error):
            raise explained(self.path, error) from error
        if isinstance(error, UnicodeEncodeError) and error.encoding == "utf-8":  # SQLite takes no surrogates
            raise InputError(f"{error.object[:80]!a} is not valid text") from error

    @property
    def sql(self) -> sqlite3.Connection:
        """This thread's connection."""
        return self._connections.current()

    @property
    def db(self) -> "Database":
        """This thread's connection, as sqlite-utils wraps it."""
        from sqlite_utils import Database

        return Database(self.sql, recursive_triggers=False, execute_plugins=False)

    @contextmanager
    def transaction(self, progress: Progress | None = None) -> Iterator[None]:
        """A change that happens whole or not at all. Blocks may nest.

        Before the outermost commits, all that follows from the change is brought up to date.
        """
        if not self.writable:
            raise ReferenceFileError(f"{self.path}: was opened for reading only")
        try:
            sql = self.sql
            if sql.in_transaction:
                with self.db.atomic():
                    yield
                return
            begin_writing(sql)
            try:
                unchanged = sql.total_changes
                seal = sql.execute("SELECT value FROM release WHERE key = 'seal'").fetchone()
                yield
                self.settle(progress)
                if seal and sql.total_changes != unchanged:  # a changed pack is a plain reference
                    sql.execute("DELETE FROM release WHERE key = 'seal' AND value = ?", seal)
                sql.commit()
            finally:
                sql.rollback()
                is_whole = empty_log(sql)
        except sqlite3.Error as error:
            raise explained(self.path, error) from error
        self._is_new = False
        if not is_whole:
            logging.getLogger("conspec").warning(
                "%s: the change is saved, but part of it is still in %s, as the disk is full or the file in"
                " use. Keep the two together; conspec joins them when it can.",
                self.path,
                side_file(self.path, "-wal").name,
            )

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads in this block, on this thread, see one state of the reference whatever others write."""
        if self.sql.in_transaction:
            yield
            return
        self._catch_up()
        sql = self.sql
        sql.execute("BEGIN")
        try:
            yield
        except BaseException:
            sql.rollback()
            raise
        sql.commit()

    def settle(self, progress: Progress | None = None) -> None:
        """Within a transaction, bring standings, depth and indexes up to date before it ends."""
        if self._has_pending():
            from refdb.store.settle import settle

            settle(self, progress or silent)

    @property
    def simulated(self) -> bool:
        """Whether it holds invented records, as the demo does."""
        query = "SELECT 1 FROM records WHERE source = 'simulated' LIMIT 1"
        return self.sql.execute(query).fetchone() is not None

    def marker_name(self, text: str, *, held: bool = False) -> str:
        """A marker's name as this reference spells it. With `held`, one that it lacks is refused."""
        name = marker_name(text)
        stored = [row[0] for row in self.sql.execute("SELECT name FROM markers ORDER BY name")]
        match = next((each for each in stored if each.lower() == name.lower()), None)
        if held and match is None:
            raise InputError(
                f"{self.path}: has no {name} records; its markers: {', '.join(stored) or 'none'}"
            )
        return match or name

    def markers(self) -> list[str]:
        """The markers with at least one specimen that counts."""
        return list(self._fingerprints())

    def fingerprint(self, marker: str | None = None) -> str:
        """A hash of the specimens that count, with their sequences, lineages and places."""
        fingerprints = self._fingerprints()
        if marker is not None:
            return fingerprints.get(marker, "")
        return blake2b(repr(fingerprints).encode(), digest_size=8).hexdigest()

    def load_derived(self, marker: str, kind: str) -> "dict[str, NDArray[Any]] | None":
        """Saved arrays, or None if there are none for the marker's present content."""
        from refdb.store.arrays import load_arrays

        with self.snapshot():
            return load_arrays(self.sql, marker, kind, self.fingerprint(marker))

    def save_derived(
        self, marker: str, kind: str, arrays: "Mapping[str, NDArray[Any]]", fingerprint: str | None = None
    ) -> None:
        """`kind` ends in its format's version, as in `index/1`, and replaces other versions.

        Outside a transaction, give the `fingerprint` that the arrays were made from: they are dropped if
        the marker has changed since.
        """
        from refdb.store.arrays import save_arrays

        with self.transaction():
            current = self.fingerprint(marker)
            if fingerprint in (None, current):
                save_arrays(self.sql, marker, kind, current, arrays)

    def find_taxon(self, name: str, rank: str | None = None) -> Taxon:
        """The taxon with this name or synonym. A homonym is told apart as in `Ormosia (Fabaceae)`."""
        return lookup.find_taxon(self.sql, name, rank)

    def taxon(self, taxon_id: int) -> Taxon:
        return lookup.taxon(self.sql, taxon_id)

    def search_taxa(self, text: str, rank: str | None = None, limit: int = 20) -> list[Taxon]:
        """Taxa whose name or synonym starts with `text`, then those with a later word that does."""
        return lookup.search_taxa(self.sql, text, rank, limit)

    def children(self, taxon_id: int | None = None, marker: str | None = None) -> list[Branch]:
        """The taxa with records directly below one, or at the top, with their counts."""
        return lookup.children(self.sql, taxon_id, marker)

    def specimens_of(self, taxon_id: int, marker: str) -> list[Specimen]:
        """The specimens that count, at and below a taxon, without the contaminant panel."""
        return records.specimens_of(self.sql, taxon_id, marker)

    def _fingerprints(self) -> dict[str, str]:
        with self.snapshot():
            query = "SELECT name, fingerprint FROM markers WHERE fingerprint != '' ORDER BY name"
            return dict(self.sql.execute(query))

    def _has_pending(self) -> bool:
        return self.sql.execute("SELECT 1 FROM pending LIMIT 1").fetchone() is not None

    def _catch_up(self, outdated: bool = False) -> None:
        """Follow edits that another tool made: in the file if it can be written, else in a copy."""
        if not (outdated or self._has_pending()):
            return
        try:
            self._bring_up_to_date()
        except ReferenceFileError as error:
            if self.writable or not cannot_write(error.__cause__):
                raise
            self._connections.move_to_copy()
            self._bring_up_to_date()

    def _bring_up_to_date(self) -> None:
        with Reference.open(self._connections.file, writable=True) as writer, writer.transaction():
            pass

    def _others_wrote(self) -> bool:
        with suppress(ReferenceFileError), Reference.open(self._connections.file) as again:
            return again.sql.execute("SELECT 1 FROM records LIMIT 1").fetchone() is not None
        return False
