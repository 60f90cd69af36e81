"""The update file: a line with its format and the SHA-256 of the rest, then gzipped JSON Lines.

The first JSON line is the manifest, and each further one an entry.
"""

import gzip
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from refdb.packs.entries import Entry
from refdb.packs.manifest import FORMAT, Manifest, damaged, too_new

_MAGIC = b"conspec update "
_HEAD = re.compile(_MAGIC + rb"(\d+) (\w+)\n")
_LINE_LIMIT = 64 << 20


def is_update(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def write_update(path: Path, manifest: Manifest, lines: Iterable[str]) -> None:
    with path.open("wb+") as file:
        file.write(head := _head("0" * 64))
        with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as body:
            body.write(f"{manifest.to_json()}\n".encode())
            body.writelines(line.encode() for line in lines)
        file.seek(len(head))
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        file.write(_head(checksum))


def verified_update(path: Path) -> Manifest:
    with path.open("rb") as file:
        head = _HEAD.fullmatch(file.readline(200))
        if head and int(head[1]) > FORMAT:
            raise too_new(path)
        if not head or head[0] != _head(hashlib.file_digest(file, "sha256").hexdigest()):
            raise damaged(path)
    return Manifest.from_json(next(_lines(path), b""), path)


def update_entries(path: Path) -> Iterator[Entry]:
    lines = _lines(path)
    next(lines)
    for line in lines:
        key, value = json.loads(line)
        yield Entry(tuple(key), value)


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.readline()
        with gzip.GzipFile(fileobj=file) as body:
            yield from iter(lambda: body.readline(_LINE_LIMIT), b"")


def _head(checksum: str) -> bytes:
    return _MAGIC + f"{FORMAT} {checksum}\n".encode()
