"""Check a pack or an update against its checksum, before anything reads it as a reference."""

import sqlite3
from pathlib import Path

from refdb.errors import ReferenceFileError
from refdb.packs.manifest import BadPackError, Manifest, damaged, release_value
from refdb.packs.seal import is_intact
from refdb.packs.updates import is_update, verified_update
from refdb.store.connection import Connections, explained


def verify(path: Path) -> Manifest | None:
    """The manifest of a sound pack or update. None for an ordinary reference, which has no checksum."""
    if not path.is_file():
        raise ReferenceFileError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
    if is_update(path):
        return verified_update(path)
    seal, manifest = _labels(path)
    if seal is None:
        return None
    if manifest is None or not is_intact(path, seal):
        raise damaged(path)
    return Manifest.from_json(manifest, path)


def verified_pack(path: Path) -> Manifest:
    manifest = verify(path)
    if manifest is None:
        raise BadPackError(
            f"{path}: is not a pack, or was changed since it was packed; `conspec pack` makes one"
        )
    return manifest


def _labels(path: Path) -> tuple[str | None, str | None]:
    """Not through `Reference.open`, which would take in another tool's edits and drop the seal."""
    connections = Connections(path, writable=False)
    try:
        if connections.schema_version(path) == 0:
            raise ReferenceFileError(f"{path}: is empty")
        sql = connections.current()
        return release_value(sql, "seal"), release_value(sql, "manifest")
    except sqlite3.Error as error:
        raise BadPackError(str(explained(path, error))) from error
    except UnicodeDecodeError as error:  # SQLite quotes the damaged bytes in its message
        raise damaged(path) from error
    except ReferenceFileError as error:
        raise BadPackError(str(error)) from error
    finally:
        connections.close(tidy=False)
