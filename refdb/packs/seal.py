"""A checksum of a pack's every byte, kept inside the pack so that the file travels alone.

The seal is a row of the `release` table. It is the SHA-256 of the file with the seal's own digits read as
zeros. Any change that conspec makes removes the row, and leaves an ordinary reference.
"""

import hashlib
import mmap
import sqlite3
from contextlib import closing
from pathlib import Path

_PREFIX = "conspec-sha256:"
_BLANK = _PREFIX + "0" * 64
# SQLite's header: the journal mode, change counters and library version, which a mere opening may rewrite.
_VOLATILE = (slice(18, 20), slice(24, 28), slice(92, 100))
_HEADER = 100


def seal(path: Path) -> None:
    """Compact a closed reference and seal it."""
    with closing(sqlite3.connect(path, isolation_level=None)) as sql:
        sql.execute("PRAGMA journal_mode = OFF")
        sql.execute("INSERT OR REPLACE INTO release VALUES ('seal', ?)", [_BLANK])
        sql.execute("VACUUM")
    with path.open("rb+") as file, mmap.mmap(file.fileno(), 0) as content:
        at = content.find(f"seal{_BLANK}".encode()) + len("seal")
        content[at : at + len(_BLANK)] = _checksum(content, at).encode()
        content.flush()


def is_intact(path: Path, stated: str) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        at = content.find(stated.encode())
        return at >= _HEADER and _checksum(content, at) == stated


def _checksum(content: mmap.mmap, at: int) -> str:
    header = bytearray(content[:_HEADER])
    for part in _VOLATILE:
        header[part] = bytes(len(header[part]))
    digest = hashlib.sha256(header)
    with memoryview(content) as view:
        digest.update(view[_HEADER:at])
        digest.update(_BLANK.encode())
        digest.update(view[at + len(_BLANK) :])
    return _PREFIX + digest.hexdigest()
