"""Read a whole reference and compare it with its own checksums."""

import sqlite3
from collections.abc import Iterator

from sqlite_utils import Database

from refdb.errors import ReferenceFileError
from refdb.ranks import RANKS
from refdb.reference import Reference
from refdb.store.arrays import checksum
from refdb.store.connection import explained
from refdb.store.keys import digest
from refdb.store.schema import migrate
from refdb.store.settle import marker_state


def check(reference: Reference) -> None:
    """Raises `ReferenceFileError` with the first fault."""
    try:
        with reference.snapshot():
            fault = next(_faults(reference.sql), None)
    except UnicodeDecodeError:  # SQLite quotes the damaged bytes in its message
        fault = "its schema cannot be read"
    except sqlite3.Error as error:
        raise explained(reference.path, error) from error
    if fault:
        raise ReferenceFileError(f"{reference.path}: is damaged: {fault}")


def _faults(sql: sqlite3.Connection) -> Iterator[str]:
    if (verdict := sql.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        yield verdict.splitlines()[-1]
    objects = "SELECT type, name FROM sqlite_master"
    with Database(memory=True) as model:
        migrate(model)
        for kind, name in sorted(set(model.execute(objects)) - set(sql.execute(objects))):
            yield f"the {kind} {name} is missing"
    for table, row, parent, _ in sql.execute("PRAGMA foreign_key_check"):
        yield f"{f'row {row}' if row else 'a row'} of {table} points to a missing row of {parent}"
    for name, rank, parent_rank in sql.execute(
        "SELECT t.name, t.rank, p.rank FROM taxa t JOIN taxa p ON p.id = t.parent_id"
    ):
        if RANKS.index(parent_rank) >= RANKS.index(rank):
            yield f"the {rank} {name} stands under a {parent_rank}"
    for number, expected, sequence in sql.execute("SELECT id, digest, sequence FROM haplotypes"):
        if digest(sequence) != expected:
            yield f"the sequence of haplotype {number} does not match its checksum"
    for marker, fingerprint in sql.execute("SELECT name, fingerprint FROM markers").fetchall():
        if marker_state(sql, marker)[0] != fingerprint:
            yield f"the {marker} specimens do not match their fingerprint"
    for marker, kind, expected, data in sql.execute("SELECT marker, kind, checksum, data FROM derived"):
        if checksum(data) != expected:
            yield f"the {marker} {kind.partition('/')[0]} does not match its checksum"
