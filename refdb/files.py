"""Write files so that a failure or a power cut never costs the old one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from refdb.errors import InputError

_SQLITE = b"SQLite format 3\0"


def is_stream(path: Path) -> bool:
    """Whether the path is a pipe or a device, which cannot be replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def uncompressed(path: Path) -> Path:
    """The name without an ending that asks for compression."""
    return path.with_suffix("") if path.suffix in (".gz", ".bz2", ".xz", ".zst") else path


def open_text(draft: Path, target: Path) -> IO[str]:
    """Open a draft for writing, compressed as the name of its target asks."""
    from xopen import xopen

    compression = None if uncompressed(target) == target else target.suffix[1:]
    return xopen(draft, "wt", threads=0, newline="\n", format=compression)


def is_database(path: Path) -> bool:
    """Whether the file is SQLite's, as a reference, a pack and the history are."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def draft_of(path: Path, *, over_database: bool = False) -> Path:
    """A hidden, unused name beside a file that is about to be written."""
    if not over_database and is_database(path):
        raise InputError(f"{path}: is a reference or another database; write to another file")
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    return target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")


@contextmanager
def replacing(path: Path, *, over_database: bool = False) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` when the block ends without an error."""
    if is_stream(path):
        yield path
        return
    draft = draft_of(path, over_database=over_database)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)
