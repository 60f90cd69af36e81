"""Read records, with their standing."""

import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple

from refdb.errors import InputError
from refdb.store.keys import specimen_key
from refdb.taxonomy.lookup import SUBTREE

if TYPE_CHECKING:
    from refdb.reference import Reference

STATUSES = ("counted", "held", "excluded", "duplicate", "withdrawn")


class Specimen(NamedTuple):
    record_id: int
    accession: str
    taxon_id: int
    sequence: str
    place: str | None


@dataclass(frozen=True, slots=True)
class Record:
    """A stored record. `taxon` is what it counts under, and `raw_name` what its source called it."""

    id: int
    accession: str
    marker: str
    source: str
    taxon_id: int
    taxon: str
    rank: str
    raw_name: str
    status: str
    note: str | None  # why it has that status
    contaminant: int
    voucher: str | None
    country: str | None
    locality: str | None
    latitude: float | None
    longitude: float | None
    sequence: str
    specimen_key: str  # what decisions are tied to

    def row(self) -> dict[str, object]:
        return asdict(self)


_RECORDS = """SELECT r.id, accession, r.marker, r.source, s.taxon_id, t.name, t.rank, raw_name, status, note,
    r.contaminant, voucher, country, locality, latitude, longitude, sequence, specimen_key
FROM standings s JOIN records r ON r.id = s.record_id JOIN taxa t ON t.id = s.taxon_id
JOIN haplotypes h ON h.id = r.haplotype_id"""


def specimens_of(sql: sqlite3.Connection, taxon_id: int, marker: str) -> list[Specimen]:
    rows = sql.execute(
        "SELECT record_id, accession, taxon_id, sequence, place"
        " FROM specimens s CROSS JOIN haplotypes h ON h.id = haplotype_id"
        f" WHERE taxon_id IN {SUBTREE} AND s.marker = ? AND NOT contaminant ORDER BY accession",
        (int(taxon_id), marker),
    )
    return list(map(Specimen._make, rows))


def iter_records(
    reference: "Reference",
    taxon_id: int | None = None,
    *,
    marker: str | None = None,
    status: str | None = None,
    source: str | None = None,
    contaminant: bool | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Record]:
    """Records at and below a taxon, of any status unless one is given, in the order of their import."""
    filters = {
        f"s.taxon_id IN {SUBTREE}": taxon_id,
        "s.marker = ?": marker,
        "s.status = ?": status,
        "(SELECT source FROM records WHERE id = s.record_id) = ?": source,
        "s.contaminant = ?": contaminant,
    }
    given = {clause: value for clause, value in filters.items() if value is not None}
    page = f"SELECT record_id FROM standings s WHERE {' AND '.join(given) or 1} ORDER BY 1 LIMIT ? OFFSET ?"
    rows = reference.sql.execute(
        f"{_RECORDS} WHERE s.record_id IN ({page}) ORDER BY s.record_id",
        (*given.values(), -1 if limit is None else limit, offset),
    )
    return (Record(*row) for row in rows)


def get_record(reference: "Reference", record_id: int) -> Record:
    row = reference.sql.execute(f"{_RECORDS} WHERE r.id = ?", (int(record_id),)).fetchone()
    if row is None:
        raise InputError(f"{reference.path}: no record has the id {record_id}")
    return Record(*row)


def find_records(reference: "Reference", accession: str, marker: str | None = None) -> list[Record]:
    """The records with this accession, in any version, or else those that give it as another id of theirs."""
    accession = accession.strip()
    key, by_alias = specimen_key(accession), "r.id IN (SELECT record_id FROM aliases WHERE alias = ?1)"
    for clause, wanted in (("specimen_key = ?1", accession), ("specimen_key = ?1", key), (by_alias, key)):
        query = f"{_RECORDS} WHERE {clause} AND coalesce(?2, r.marker) = r.marker ORDER BY r.id"
        if found := [Record(*row) for row in reference.sql.execute(query, (wanted, marker))]:
            return found
    return []
