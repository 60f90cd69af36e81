"""Name records from a separate file: a taxdump, COInr's taxonomy, or a table of lineages by id."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from refdb.errors import InputError
from refdb.formats import columns
from refdb.formats.archives import open_members
from refdb.formats.row_records import Label, row_label
from refdb.formats.rows import text_rows
from refdb.formats.source import Source
from refdb.formats.tables import SheetRow, Table, find_tables, has_heading
from refdb.formats.taxdump import COINR_COLUMNS, Taxdump, TaxonEntry, Taxonomy
from refdb.ranks import GENUS, RANKS
from refdb.records import Skipped, SourceRecord
from refdb.taxonomy.lineages import accepted_kingdom

# A label for each sequence id. None marks an id that has two.
LabelTable = dict[str, Label | None]

TAXON_FIELDS = frozenset({*RANKS, "name", "lineage", "taxid"})

_EITHER_TABLE = {**columns.TAXONOMY, "parent": COINR_COLUMNS["parent"]}


def load_taxonomy(path: Path) -> Taxonomy | LabelTable:
    """The content of a `--taxonomy` file or folder. The last one is kept, as it often serves many files."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    files = sorted(path.glob("*.dmp")) if path.is_dir() else [path]
    return _load(
        path, tuple((status.st_ino, status.st_mtime_ns, status.st_size) for status in map(Path.stat, files))
    )


@lru_cache(maxsize=1)
def _load(path: Path, _version: object) -> Taxonomy | LabelTable:
    if path.is_dir():
        return Taxdump(path)
    labels: LabelTable = {}
    for source in open_members(path):
        if source.name.endswith(".dmp"):
            return Taxdump(path)
        if source.in_archive and not source.name.endswith((".tsv", ".csv", ".taxon", ".txt")):
            continue
        for table in _tables(source):
            if has_heading(table, *COINR_COLUMNS["parent"]):
                return Taxdump(table)
            _add_labels(labels, table.read(columns.TAXONOMY))
    if not labels:
        raise InputError(f"{path}: not a taxonomy: expected a taxdump, or a table of ids and lineages")
    return labels


def _tables(source: Source) -> Iterator[Table]:
    def enough(fields: Collection[str]) -> bool:
        return "parent" in fields or ("id" in fields and not TAXON_FIELDS.isdisjoint(fields))

    found = False
    for table in find_tables(source, _EITHER_TABLE, enough):
        found = True
        yield table
    if (
        not found
        and not source.is_workbook
        and source.preview
        and ";" in source.preview[0].partition("\t")[2]
    ):
        rows = ((number, cells[:2]) for number, cells in text_rows(source.lines(), "\t"))
        yield Table(f"{source.name}, line", ["id", "lineage"], rows)  # QIIME 2's form with no header


def _add_labels(labels: LabelTable, rows: Iterator[SheetRow]) -> None:
    distinct: dict[tuple[tuple[str, str], ...], Label] = {}
    for row in rows:
        if row.problem:
            raise InputError(f"{row.origin}: {row.problem}")
        accession = row.cells.pop("id", "")
        key = tuple(row.cells.items())
        if key not in distinct:
            distinct[key] = row_label(row.cells)
        label = distinct[key]
        labels[accession] = label if labels.get(accession, label) == label else None


def relabel(record: SourceRecord, labels: LabelTable) -> SourceRecord | Skipped:
    """The record with the table's label. One that the table lacks keeps a label of its own, if it has one."""
    key = record.accession if record.accession in labels else record.accession.partition(";")[0]
    if key not in labels:
        return record if record.lineage else _skipped(record, "its id is not in the taxonomy table")
    if (label := labels[key]) is None:
        return _skipped(record, "the taxonomy table gives its id two different lineages")
    return replace(record, lineage=dict(label.lineage), raw_name=label.name, ncbi_taxid=label.taxid)


def resolve(record: SourceRecord, taxonomy: Taxonomy) -> SourceRecord | Skipped:
    """The record with the taxonomy's lineage: by its taxid, else by the lowest of its names that is known."""
    if record.ncbi_taxid is not None:
        if entry := taxonomy.by_taxid(record.ncbi_taxid):
            return _placed(record, entry, {}, entry.taxid)
        if taxonomy.is_deleted(record.ncbi_taxid):
            return _skipped(record, f"its taxid {record.ncbi_taxid} was deleted from the taxonomy")
        if not record.lineage and not record.raw_name:
            return _skipped(record, f"its taxid {record.ncbi_taxid} is not in the taxonomy")
    # A single word is taken for a genus until the taxonomy says otherwise.
    lone = set(record.lineage) <= {"genus"}
    names = record.lineage or {"genus": record.raw_name}
    for at, rank in reversed(list(enumerate(RANKS))):
        entries = taxonomy.by_name(names[rank]) if names.get(rank) else []
        fitting = [entry for entry in entries if entry.taxids.get(rank) == entry.taxid or (at > GENUS)]
        fitting = _agreeing(fitting or (entries if lone else []), record)
        if len(fitting) == 1:
            below = {lower: names[lower] for lower in RANKS[at + 1 :] if lower in names}
            return _placed(record, fitting[0], below, record.ncbi_taxid if below else fitting[0].taxid)
    return record


def _agreeing(entries: list[TaxonEntry], record: SourceRecord) -> list[TaxonEntry]:
    """Of homonyms, those that share most names with the record, and none that shares nothing above genus."""
    higher = RANKS[1:GENUS]

    def shared(entry: TaxonEntry) -> int:
        return sum(
            rank in entry.lineage and entry.lineage[rank] == record.lineage.get(rank) for rank in higher
        )

    def comparable(entry: TaxonEntry) -> int:
        return sum(rank in entry.lineage and rank in record.lineage for rank in higher)

    if kingdom := accepted_kingdom(record.lineage.get("kingdom", "")):
        entries = [e for e in entries if accepted_kingdom(e.lineage.get("kingdom", "")) in (kingdom, None)]
    entries = [entry for entry in entries if shared(entry) or comparable(entry) < 2]
    most = max(map(shared, entries), default=0)
    return [entry for entry in entries if shared(entry) == most]


def _placed(
    record: SourceRecord, entry: TaxonEntry, below: dict[str, str], taxid: int | None
) -> SourceRecord:
    return replace(
        record,
        lineage=entry.lineage | below,
        raw_name=record.raw_name or entry.name,
        ncbi_taxid=taxid,
        genetic_code=record.genetic_code or entry.genetic_code,
        synonyms=entry.synonyms,
    )


def _skipped(record: SourceRecord, reason: str) -> Skipped:
    return Skipped(record.accession, reason, record.origin)
