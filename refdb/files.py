"""Write files so that a failure or a power cut never costs the old one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from refdb.errors import InputError


def is_stream(path: Path) -> bool:
    """Whether the path is a pipe or a device, which cannot be replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def draft_of(path: Path) -> Path:
    """A hidden, unused name beside a file that is about to be written."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    return target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` when the block ends without an error."""
    if is_stream(path):
        yield path
        return
    draft = draft_of(path)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)
