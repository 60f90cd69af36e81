"""Write checked records: new ones are added, known ones updated, and none overwritten by a stranger."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from refdb.ingest.naming import Namer
from refdb.ingest.report import ImportReport, Remark
from refdb.markers import get_marker
from refdb.records import Skipped, SourceRecord
from refdb.sequence import reverse_complement
from refdb.store.connection import LISTED, insert_rows, listed
from refdb.store.keys import copy_accession, digest, is_public, specimen_key
from refdb.taxonomy.lookup import taxon

# Sources whose ids are unique, so that a known id with other content is an update.
SERVICES = ("ncbi", "bold")


class _Row(NamedTuple):
    id: int
    accession: str
    specimen_key: str
    source: str
    haplotype_id: int
    taxon_id: int
    raw_name: str
    voucher: str | None
    country: str | None
    locality: str | None
    latitude: float | None
    longitude: float | None
    withdrawn: int


_COLUMNS = ", ".join(_Row._fields)
DETAILS = ("voucher", "country", "locality", "latitude", "longitude")
_CHANGES = {"haplotype_id": "sequence", "raw_name": "name", "withdrawn": "no longer withdrawn"}


class RecordWriter:
    """Serves one import, in one transaction."""

    def __init__(
        self,
        sql: sqlite3.Connection,
        namer: Namer,
        report: ImportReport,
        contaminants: bool,
        replace: bool | None,
    ) -> None:
        self._sql, self._namer, self._report = sql, namer, report
        self._contaminant, self._replace = int(contaminants), replace
        self._first_id = self._next_id = self._unused_id("records")
        self._met: set[int] = set()  # older records that this import has matched
        # For the batch in hand:
        self._marker = ""
        self._stored: dict[str, list[_Row]] = {}
        self._new: list[_Row] = []
        self._renamings: set[tuple[int, int]] = set()

    def write(self, marker: str, records: Sequence[SourceRecord]) -> None:
        named = []
        for record in records:
            taxon_id = self._namer.taxon_of(record, marker, self._replaces(record))
            if isinstance(taxon_id, str):
                self._report.skipped.append(Skipped(record.accession, taxon_id, record.origin))
            else:
                named.append((record, specimen_key(record.accession), taxon_id))
        self._marker, self._stored, self._new = marker, defaultdict(list), []
        self._load(dict.fromkeys(key for _, key, _ in named))
        haplotypes = self._haplotype_ids(record.sequence for record, _, _ in named)
        aliases: list[tuple[int, str]] = []
        for record, key, taxon_id in named:
            identity = record.accession, key, record.source, haplotypes[record.sequence]
            label = self._namer.tree.surviving(taxon_id), record.raw_name or _lowest(record)
            details = record.voucher, record.country, record.locality, record.latitude, record.longitude
            row = _Row._make((self._next_id, *identity, *label, *details, 0))
            record_id = self._store(row, record) if self._stored[key] else self._add(row)
            if record.aliases:
                aliases += [
                    (record_id, alias) for alias in set(map(specimen_key, record.aliases)) - {key, ""}
                ]
        rows = [(*row, marker, self._contaminant) for row in self._new]
        insert_rows(self._sql, f"INSERT INTO records ({_COLUMNS}, marker, contaminant)", rows)
        insert_rows(self._sql, "INSERT OR IGNORE INTO aliases", aliases)
        while self._renamings:
            self._namer.tree.follow_renaming(*self._renamings.pop())

    def _replaces(self, record: SourceRecord) -> bool:
        return record.source in SERVICES if self._replace is None else self._replace

    def _store(self, row: _Row, record: SourceRecord) -> int:
        """Deal with a record whose key is taken, and give the id of the row that it ends in."""
        namesakes = self._stored[row.specimen_key]
        if self._is_numbered_specimen(row, namesakes):
            row = row._replace(specimen_key=row.accession)
            return self._store(row, record) if self._stored[row.accession] else self._add(row)
        copy = copy_accession(row.accession, f"{record.sequence}\t{row.raw_name}")
        copy_row = row._replace(accession=copy, specimen_key=copy)
        own = [old for old in namesakes if old.source == row.source]
        if match := self._same_sequence(own, row, same_taxon=True):
            return self._update(match, row, record)
        if copies := self._with_key(copy):
            return self._update(copies[0], copy_row, record)
        match = self._same_sequence(own, row, same_taxon=False)
        if match is None and self._replaces(record):
            match = next((old for old in own if not self._is_met(old)), None)
        if match:
            return self._update(match, row, record)
        if all(_is_one_specimen(old, row) for old in namesakes):
            return self._add(row)
        self._report.remarks.append(Remark("copied", row.accession, f"kept as {copy}", record.origin))
        return self._add(copy_row)

    def _is_numbered_specimen(self, row: _Row, namesakes: list[_Row]) -> bool:
        """`X.1` and `X.2` in one import are not versions: data sets so number a haplotype's specimens."""
        if row.source in SERVICES or row.accession in (
            row.specimen_key,
            *(old.accession for old in namesakes),
        ):
            return False
        return bool(self._with_key(row.accession)) or any(map(self._is_met, namesakes))

    def _with_key(self, key: str) -> list[_Row]:
        if key not in self._stored:
            self._load([key])
        return self._stored[key]

    def _same_sequence(self, rows: list[_Row], new: _Row, same_taxon: bool) -> _Row | None:
        alike = (old for old in rows if old.haplotype_id == new.haplotype_id)
        if same_taxon:
            return next((old for old in alike if old.taxon_id == new.taxon_id), None)
        return next((old for old in alike if not self._is_met(old)), None)

    def _is_met(self, row: _Row) -> bool:
        return row.id >= self._first_id or row.id in self._met

    def _add(self, row: _Row) -> int:
        self._new.append(row)
        self._stored[row.specimen_key].append(row)
        self._next_id += 1
        self._report.added += 1
        return row.id

    def _update(self, old: _Row, new: _Row, record: SourceRecord) -> int:
        report = self._report
        if self._is_met(old):
            report.merged += 1
            report.remarks.append(
                Remark("merged", new.accession, "it stands twice in the input", record.origin)
            )
            return old.id
        self._met.add(old.id)
        # What the new record leaves blank may have come from a specimen sheet.
        changes = {
            column: value
            for column, value, before in zip(_Row._fields[1:], new[1:], old[1:], strict=True)
            if value != before and (value is not None or column not in DETAILS)
        }
        if not changes:
            report.unchanged += 1
            return old.id
        assignments = ", ".join(f"{column} = ?" for column in changes)
        self._sql.execute(f"UPDATE records SET {assignments} WHERE id = ?", (*changes.values(), old.id))
        namesakes = self._stored[old.specimen_key]
        namesakes[namesakes.index(old)] = new._replace(id=old.id)
        report.changed += 1
        if "taxon_id" in changes:
            self._renamings.add((old.taxon_id, new.taxon_id))
            names = (taxon(self._sql, each.taxon_id).name for each in (old, new))
            outcome, reason = "renamed", " is now ".join(names)
        else:
            outcome, reason = "changed", ", ".join(_CHANGES.get(column, column) for column in changes)
        report.remarks.append(Remark(outcome, new.accession, reason, record.origin))
        return old.id

    def _load(self, keys: Iterable[str]) -> None:
        wanted = f"specimen_key IN {LISTED} AND marker = ? AND contaminant = ?"
        query = f"SELECT {_COLUMNS} FROM records WHERE {wanted}"
        for values in self._sql.execute(query, (listed(keys), self._marker, self._contaminant)):
            row = _Row._make(values)
            self._stored[row.specimen_key].append(row)

    def _haplotype_ids(self, sequences: Iterable[str]) -> dict[str, int]:
        digests = {sequence: digest(sequence) for sequence in dict.fromkeys(sequences)}
        ids = self._stored_haplotypes(digests.values())
        if not get_marker(self._marker).built_in:  # with no profile, the strand chosen depends on the batch
            turned = self._stored_haplotypes(digest(reverse_complement(each)) for each in digests)
            ids = {reverse_complement(each): number for each, number in turned.items()} | ids
        new = list(enumerate((each for each in digests if each not in ids), self._unused_id("haplotypes")))
        insert_rows(
            self._sql,
            "INSERT INTO haplotypes (id, marker, digest, sequence)",
            [(number, self._marker, digests[sequence], sequence) for number, sequence in new],
        )
        return ids | {sequence: number for number, sequence in new}

    def _stored_haplotypes(self, digests: Iterable[int]) -> dict[str, int]:
        query = f"SELECT sequence, id FROM haplotypes WHERE marker = ? AND digest IN {LISTED}"
        return dict(self._sql.execute(query, (self._marker, listed(digests))))

    def _unused_id(self, table: str) -> int:
        query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = ?"
        return int(self._sql.execute(query, (table,)).fetchone()[0])


def _is_one_specimen(old: _Row, new: _Row) -> bool:
    """For two records with one key: another version or source of the same specimen, or a clash of ids."""
    if is_public(new.specimen_key):
        return old.accession != new.accession or old.source != new.source or old.taxon_id == new.taxon_id
    return old.source != new.source and old.haplotype_id == new.haplotype_id


def _lowest(record: SourceRecord) -> str:
    return next(filter(None, reversed(record.lineage.values())), "")
