"""Attach the places, vouchers and other ids of a specimen sheet to stored records."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from refdb.errors import InputError
from refdb.formats.row_records import SpecimenDetails
from refdb.formats.sheets import read_specimens
from refdb.ingest.report import ImportReport, Remark
from refdb.ingest.writer import DETAILS
from refdb.store.connection import listed
from refdb.store.keys import specimen_key

_COLUMNS = ", ".join(DETAILS)
_KEYS = "(SELECT value FROM json_each(?1))"


def _own_key(row: SpecimenDetails) -> list[str]:
    return [specimen_key(row.id)]


# Ways to find a row's records, the surest first. A record keeps the first row that finds it.
_MATCHES: tuple[tuple[str, Callable[[SpecimenDetails], list[str]]], ...] = (
    (f"specimen_key IN {_KEYS}", lambda row: [row.id]),
    (f"specimen_key IN {_KEYS}", _own_key),
    (
        f"specimen_key IN {_KEYS} OR id IN (SELECT record_id FROM aliases WHERE alias IN {_KEYS})",
        lambda row: [specimen_key(each) for each in (row.id, *row.aliases)],
    ),
)


def attach_details(sql: sqlite3.Connection, sheet: Path, marker: str | None, report: ImportReport) -> None:
    """An empty cell erases nothing."""
    rows = read_specimens(sheet)
    given: dict[int, dict[str, object]] = {}
    matched: set[int] = set()
    for where, keys_of in _MATCHES:
        named = set(given)
        wanted = f"({where}) AND coalesce(?2, marker) = marker"
        query = f"SELECT id, specimen_key, {_COLUMNS} FROM records WHERE {wanted}"
        for number, row in enumerate(rows):
            if keys_of is _own_key and number in matched:
                continue
            for record_id, key, *stored in sql.execute(query, (listed(keys_of(row)), marker)).fetchall():
                if record_id in named:
                    continue
                matched.add(number)
                if _apply(sql, record_id, dict(zip(DETAILS, stored, strict=True)), row, given):
                    aliases = [(record_id, alias) for alias in map(specimen_key, row.aliases) if alias != key]
                    sql.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", aliases)
                else:
                    reason = "an earlier row gives this record other details"
                    report.remarks.append(Remark("conflicting", row.id, reason, row.origin))
    if not given:
        example = f', such as "{rows[0].id}",' if rows else ""
        raise InputError(f"{sheet}: none of its ids{example} is the accession of a record in the reference")
    report.placed = len(given)
    report.remarks += [
        Remark("unmatched", row.id, "no record has this id", row.origin)
        for number, row in enumerate(rows)
        if number not in matched
    ]


def _apply(
    sql: sqlite3.Connection,
    record_id: int,
    stored: dict[str, object],
    row: SpecimenDetails,
    given: dict[int, dict[str, object]],
) -> bool:
    """False, with nothing changed, if the row contradicts an earlier one."""
    details = {column: getattr(row, column) for column in DETAILS if getattr(row, column) is not None}
    earlier = given.setdefault(record_id, {})
    if any(earlier.get(column, value) != value for column, value in details.items()):
        return False
    earlier |= details
    if stored | details != stored:
        sql.execute(
            f"UPDATE records SET ({_COLUMNS}) = (?, ?, ?, ?, ?) WHERE id = ?",
            (*(stored | details).values(), record_id),
        )
    return True
