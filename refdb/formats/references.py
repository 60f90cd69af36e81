"""Recognise a reference file from its content, and hand it to its parser."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from refdb.errors import InputError
from refdb.formats import bold, columns
from refdb.formats.archives import open_members
from refdb.formats.dna import clean_sequence
from refdb.formats.fasta import parse_fasta
from refdb.formats.genbank import UNVERIFIED, parse_genbank
from refdb.formats.kinds import Kind, NotRecognisedError, kind_of
from refdb.formats.row_records import TAXID, row_record
from refdb.formats.rows import text_rows
from refdb.formats.source import Source
from refdb.formats.tables import Table, find_tables, has_heading
from refdb.formats.taxonomy import TAXON_FIELDS, load_taxonomy, relabel, resolve
from refdb.formats.titles import parse_title
from refdb.records import Skipped, SourceRecord

Records = Iterator[SourceRecord | Skipped]

_log = logging.getLogger("conspec")
_CRABS_HEADINGS = ["id", "name", "taxid", "domain", "phylum", "class", "order", "family", "genus", "species"]
_REFUSALS = {
    Kind.EMPTY: "the file is empty",
    Kind.FASTQ: "FASTQ reads have no taxa: identify them, or import a FASTA file with names",
    Kind.TRACE: "a trace has no taxon: identify it, or import a FASTA file with names",
    Kind.TAXDUMP: "part of a taxdump, with no sequences: give it with --taxonomy",
    Kind.MARKUP: "an XML or HTML page, with no sequences that conspec reads",
}


def read_records(path: Path, taxonomy: Path | None = None) -> Records:
    names = load_taxonomy(taxonomy) if taxonomy else None
    for record in _file_records(path):
        if isinstance(record, SourceRecord) and names is not None:
            record = relabel(record, names) if isinstance(names, dict) else resolve(record, names)
        yield _checked(record, taxonomy is not None) if isinstance(record, SourceRecord) else record


def _checked(record: SourceRecord, has_taxonomy: bool) -> SourceRecord | Skipped:
    named = record.lineage or record.raw_name
    reason = None
    if record.raw_name.startswith("synthetic "):
        reason = "a synthetic construct, not a specimen"
    elif record.ncbi_taxid is not None and record.ncbi_taxid <= 0:  # COInr's own ids are not NCBI's
        record.ncbi_taxid, reason = None, None if named else "its COInr taxid needs --taxonomy"
    elif not named and not record.ncbi_taxid:
        reason = "no taxon is named" + ("" if has_taxonomy else "; give a table of names with --taxonomy")
    return Skipped(record.accession, reason, record.origin) if reason else record


def _file_records(path: Path) -> Records:
    refusals: list[NotRecognisedError] = []
    found = False
    for source in open_members(path):
        try:
            for record in source_records(source, path):
                found = True
                yield record
        except NotRecognisedError as refusal:  # an archive may also hold a licence or a descriptor
            refusals.append(refusal)
    if not found:
        raise refusals[0] if refusals else InputError(f"{path}: the file holds no records")


def source_records(source: Source, path: Path) -> Records:
    kind = kind_of(source)
    if kind is Kind.FASTA:
        return _fasta_records(source)
    if kind is Kind.GENBANK:
        return parse_genbank(source.lines(), source.name)
    if kind is Kind.JSON:
        # A data package's descriptor names the same fields, under `resources`.
        start = "".join(source.preview)
        if '"processid"' not in start or '"resources"' in start:
            raise NotRecognisedError(f"{source.name}: JSON, but not BOLD's records")
        return bold.parse_bold_json(source.lines(), source.name)
    if kind is Kind.SQLITE and not source.in_archive:
        from refdb.packs.vouchers import read_pack_records

        return iter(read_pack_records(path))
    if kind is Kind.OTHER:
        return _table_records(source)
    raise NotRecognisedError(f"{source.name}: {_REFUSALS.get(kind, 'not a file of sequences')}")


def _fasta_records(source: Source) -> Records:
    repeats: Counter[str] = Counter()
    for line, title, text in parse_fasta(source.lines(), source.name):
        record = parse_title(title)
        record.sequence, problem = clean_sequence(text)
        record.origin = f"{source.name}, line {line}"
        if not record.accession:
            # The same entry gets the same id in every import, and its copies count as other specimens.
            content = f"{list(record.lineage.values())} {record.sequence}"
            digest = hashlib.blake2b(content.encode(), digest_size=7).hexdigest()
            repeats[digest] += 1
            record.accession = f"seq_{digest}_{repeats[digest]}"
        if " UNVERIFIED" in title:
            problem = problem or UNVERIFIED
        yield Skipped(record.accession, problem, record.origin) if problem else record


def _table_records(source: Source) -> Records:
    def enough(fields: Collection[str]) -> bool:
        return len({"id", "sequence", "country", "latitude", *TAXON_FIELDS}.intersection(fields)) > 1

    refusal = (
        "not a format that conspec imports: expected FASTA, GenBank, EMBL, BOLD, or a sheet with a header"
    )
    found = False
    if not source.is_workbook and "parent_tax_id" in source.preview[0]:
        refusal = "a COInr taxonomy, with no sequences: give it with --taxonomy"
    for table in _crabs_table(source) or find_tables(source, columns.RECORDS, enough):
        fields = columns.find_columns(table.headings, columns.RECORDS)
        if "id" not in fields and "name" in fields and has_heading(table, "name") and "species" in fields:
            table.headings[fields["name"]] = "id"  # beside `species`, `name` is the sequence's
            fields["id"] = fields["name"]
        if "sequence" not in fields:
            use = "--specimens" if "country" in fields or "latitude" in fields else "--taxonomy"
            refusal = f"the table has no sequences (no column `sequence`); it may be meant for {use}"
        elif "id" not in fields:
            refusal = "the table has no column `id`, `accession` or `sample`"
        else:
            found = True
            if fields.keys().isdisjoint(("species", "name", "lineage", "taxid")):
                _log.warning("%s: the table has no column `species`", source.name)
            if bold.is_bold_table(table):
                yield from bold.table_records(table)
            else:
                yield from map(row_record, table.read(columns.RECORDS))
    if not found:
        raise NotRecognisedError(f"{source.name}: {refusal}")


def _crabs_table(source: Source) -> list[Table]:
    """CRABS writes no header: id, name, taxid, seven ranks and the sequence."""
    cells = [] if source.is_workbook else source.preview[0].split("\t")
    if len(cells) < 4 or not (TAXID.fullmatch(cells[2]) or cells[2] == "NA") or clean_sequence(cells[-1])[1]:
        return []
    rows = text_rows(source.lines(), "\t")
    if len(cells) == len(_CRABS_HEADINGS) + 1:
        return [Table(f"{source.name}, line", [*_CRABS_HEADINGS, "sequence"], rows)]
    # With ranks of the user's choosing, the names must show which they are.
    joined = ((number, [*row[:3], ";".join(row[3:-1]), row[-1]]) for number, row in rows)
    return [Table(f"{source.name}, line", [*_CRABS_HEADINGS[:3], "lineage", "sequence"], joined)]
