"""A release as a set of entries that name no row ids, so that two files can be compared and one updated."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from refdb.ranks import RANK_COUNT
from refdb.store.keys import copy_accession

TaxonPath = tuple[tuple[str, str], ...]  # (rank, name), from the top down

PLACE = ("country", "locality", "latitude", "longitude")
RECORD_COLUMNS = ("raw_name", "voucher", *PLACE, "withdrawn")
WITHHELD = "withheld with the record's place"


class Entry(NamedTuple):
    """One taxon, record or decision. In an update, an entry with no value is a removal.

    Keys are ("taxon", path), ("record", marker, source, contaminant, accession), ("decision", marker, key).
    """

    key: tuple[Any, ...]
    value: dict[str, Any] | None

    def name(self) -> str:
        return json.dumps(self.key)

    def digest(self) -> bytes:
        return hashlib.blake2b(json.dumps(self).encode(), digest_size=16).digest()


@dataclass(frozen=True, slots=True)
class Selection:
    """Rows of one reference."""

    records: set[int]
    decisions: set[int]
    placeless: set[int]  # records to strip of whatever could give their place away
    as_released: bool = False  # give records the ids that they have in their release


def entries(sql: sqlite3.Connection, selection: Selection) -> Iterator[Entry]:
    """Taxa, each after its parent, then records, then decisions."""
    paths = TaxonPaths(sql)
    used = {
        taxon_id
        for table, chosen in (("records", selection.records), ("decisions", selection.decisions))
        for row_id, taxon_id in sql.execute(f"SELECT id, taxon_id FROM {table}")
        if row_id in chosen and taxon_id is not None
    }
    yield from _taxa(sql, paths, used)
    yield from _records(sql, paths, selection)
    yield from _decisions(sql, paths, selection)


def digests(release: Iterable[Entry]) -> dict[str, bytes]:
    return {entry.name(): entry.digest() for entry in release}


def version_of(entry_digests: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(entry_digests))).hexdigest()


def difference(old: dict[str, bytes], new: Iterable[Entry]) -> Iterator[Entry]:
    """The entries that are new or changed, then the removals. `old` ends as the digests of `new`."""
    gone = set(old)
    for entry in new:
        name, digest = entry.name(), entry.digest()
        gone.discard(name)
        if old.get(name) != digest:
            old[name] = digest
            yield entry
    for name in sorted(gone):
        del old[name]
        yield Entry(tuple(json.loads(name)), None)


def set_apart(accession: str) -> str:
    """The id, at a station, of a released record whose own id one of the station's specimens bears."""
    return copy_accession(accession, "released")


def _as_released(accession: str) -> str:
    given = accession.rpartition("#")[0]
    return given if given and set_apart(given) == accession else accession


class TaxonPaths:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self._taxa = {row[0]: row[1:] for row in sql.execute("SELECT id, parent_id, rank, name FROM taxa")}
        self._paths: dict[int, TaxonPath] = {}

    def ancestry(self, taxon_id: int) -> list[int]:
        ids: list[int] = []
        while taxon_id in self._taxa and len(ids) < RANK_COUNT:
            ids.insert(0, taxon_id)
            taxon_id = self._taxa[taxon_id][0]
        return ids

    def below(self, tops: set[int]) -> set[int]:
        return {taxon_id for taxon_id in self._taxa if not tops.isdisjoint(self.ancestry(taxon_id))}

    def __getitem__(self, taxon_id: int) -> TaxonPath:
        if taxon_id not in self._paths:
            self._paths[taxon_id] = tuple(self._taxa[step][1:] for step in self.ancestry(taxon_id))
        return self._paths[taxon_id]


def _taxa(sql: sqlite3.Connection, paths: TaxonPaths, used: set[int]) -> Iterator[Entry]:
    wanted = {step for taxon_id in used for step in paths.ancestry(taxon_id)}
    synonyms = defaultdict(list)
    for name, taxon_id in sql.execute("SELECT name, taxon_id FROM synonyms ORDER BY name"):
        synonyms[taxon_id].append(name)
    rows = [
        row
        for row in sql.execute("SELECT id, genetic_code, ncbi_taxid, source FROM taxa")
        if row[0] in wanted
    ]
    for taxon_id, code, taxid, source in sorted(rows, key=lambda row: paths[row[0]]):
        value = {"genetic_code": code, "ncbi_taxid": taxid, "source": source, "synonyms": synonyms[taxon_id]}
        yield Entry(("taxon", paths[taxon_id]), value)


def _records(sql: sqlite3.Connection, paths: TaxonPaths, selection: Selection) -> Iterator[Entry]:
    aliases = defaultdict(list)
    for record_id, alias in sql.execute("SELECT record_id, alias FROM aliases ORDER BY record_id, alias"):
        aliases[record_id].append(alias)
    for record_id, marker, source, contaminant, accession, key, taxon_id, sequence, *rest in sql.execute(
        "SELECT r.id, r.marker, source, contaminant, accession, specimen_key, taxon_id, sequence,"
        f" {', '.join(RECORD_COLUMNS)} FROM records r CROSS JOIN haplotypes h ON h.id = haplotype_id"
        " ORDER BY r.id"
    ):
        if record_id in selection.records:
            value = dict(zip(RECORD_COLUMNS, rest, strict=True))
            if record_id in selection.placeless:  # vouchers and informal names often spell out the site
                value |= dict.fromkeys(("voucher", *PLACE)) | {"raw_name": paths[taxon_id][-1][1]}
            if selection.as_released:
                accession, key = _as_released(accession), _as_released(key)
            value |= {"key": key, "aliases": aliases.get(record_id, [])}
            value |= {"sequence": sequence, "taxon": paths[taxon_id]}
            yield Entry(("record", marker, source, contaminant, accession), value)


def _decisions(sql: sqlite3.Connection, paths: TaxonPaths, selection: Selection) -> Iterator[Entry]:
    for number, marker, key, action, taxon_id, reason, date in sql.execute(
        "SELECT id, marker, specimen_key, action, taxon_id, reason, decided_at FROM decisions ORDER BY id"
    ).fetchall():
        if number in selection.decisions:
            records = sql.execute("SELECT id FROM records WHERE specimen_key = ?", [key])
            if not selection.placeless.isdisjoint(row[0] for row in records):
                reason = WITHHELD
            taxon = taxon_id and paths[taxon_id]
            value = {"action": action, "taxon": taxon, "reason": reason, "decided_at": date}
            yield Entry(("decision", marker, _as_released(key) if selection.as_released else key), value)
