"""The reference that a server reads, followed through every change and replacement of its file."""

import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from assign.identify import Identifier
from assign.prepare import prepare
from assign.settings import Settings
from refdb.packs.build import current_pack
from refdb.records import Query
from refdb.reference import Reference
from refdb.store.connection import side_file
from refdb.store.records import iter_records


class _Opened(NamedTuple):
    stamp: tuple[int, ...]
    reference: Reference


class Served:
    """Work under way keeps the objects that it began with; they close when it lets go of them."""

    def __init__(self, path: Path, threads: int) -> None:
        self.path, self.threads = path, threads
        self._opening, self._loading = threading.Lock(), threading.Lock()
        self._opened = _Opened(_stamp(self.path), Reference.open(path))
        self._identifier: Identifier | None = None
        self._packs: TemporaryDirectory[str] | None = None
        self._pack: tuple[object, Path] | None = None

    def reference(self) -> Reference:
        """SQLite follows its own transactions, but not a file that was renamed or copied over this one."""
        with self._opening:
            if (stamp := _stamp(self.path)) != self._opened.stamp:
                self._opened = _Opened(stamp, Reference.open(self.path))
            return self._opened.reference

    def identifier(self) -> Identifier:
        with self._loading:
            reference, loaded = self.reference(), self._identifier
            if (
                loaded is None
                or loaded.reference is not reference
                or loaded.fingerprint != reference.fingerprint()
            ):
                self._identifier = loaded = None  # so that two indexes are not held at once
                self._identifier = loaded = Identifier(reference, Settings(), self.threads)
            return loaded

    def warm_up(self) -> None:
        """Load the indexes and kernels, so that the first client does not wait for them."""
        identifier = self.identifier()
        records = iter_records(identifier.reference, contaminant=False, status="counted", limit=24)
        identifier.identify_batch([Query(record.accession, record.sequence) for record in records])

    def pack(self) -> Path:
        """The current pack, built when it is first asked for. One thread at a time may call this."""
        stamps = _stamp(self.path), _stamp(side_file(self.path.resolve(), "-wal"))
        if self._pack is None or self._pack[0] != stamps or not self._pack[1].exists():
            self._packs = self._packs or TemporaryDirectory(prefix="conspec-", ignore_cleanup_errors=True)
            self._pack = stamps, current_pack(self.reference(), Path(self._packs.name), prepare)
        return self._pack[1]

    def close(self) -> None:
        self._opened.reference.close()
        if self._packs:
            self._packs.cleanup()


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()  # if it matters, `Reference.open` says what is wrong
    return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size
