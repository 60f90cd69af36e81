"""The steps of an import: read, check the marker, name, write, settle."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as replaced
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from refdb.errors import InputError
from refdb.ingest.naming import Namer
from refdb.ingest.report import ImportReport, Remark
from refdb.ingest.spelling import near_namesakes
from refdb.ingest.writer import RecordWriter
from refdb.markers import get_marker, marker_name
from refdb.progress import Progress, silent
from refdb.records import Skipped, SourceRecord
from refdb.reference import Reference
from refdb.taxonomy.tree import Tree

if TYPE_CHECKING:
    from refdb.formats.taxdump import Taxonomy

_BATCH_RECORDS = 2_000
_BATCH_BASES = 20_000_000  # whole genomes must not fill the memory
_GUIDES = 200


def import_records(
    reference: Reference,
    records: Iterable[SourceRecord | Skipped],
    marker: str | None,
    *,
    contaminants: bool = False,
    taxonomy: "Taxonomy | None" = None,
    replace: bool | None = None,
    progress: Progress | None = None,
) -> ImportReport:
    """Add records, all or not at all. With no `marker`, each record names its own.

    With `replace`, a record takes the place of a stored one with its source and id; without, both are kept.
    The default is to replace for NCBI and BOLD, whose ids are unique. Inside a transaction of the
    caller's, holds and duplicates are decided when that ends, and the report does not list them.
    """
    if taxonomy is not None:
        from refdb.formats.taxonomy import resolve

        records = (each if isinstance(each, Skipped) else resolve(each, taxonomy) for each in records)
    with _importing(reference, contaminants, taxonomy is not None, replace, progress) as run:
        run.add(records, marker)
    return run.report


def import_files(
    reference: Reference,
    paths: Sequence[Path | str],
    marker: str | None,
    *,
    taxonomy: Path | None = None,
    specimens: Path | None = None,
    contaminants: bool = False,
    local: bool = False,
    replace: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Add the records of files, all or not at all. A file with no usable record is refused.

    `taxonomy` is a taxdump or a table of lineages, `specimens` a sheet of places and vouchers, and
    `local` marks the records as the station's own vouchers.
    """
    from refdb.formats import read_records
    from refdb.formats.taxonomy import load_taxonomy
    from refdb.ingest.details import attach_details

    for path in filter(None, (*paths, specimens)):  # a slip in the last name should not cost any wait
        if str(path) != "-" and not Path(path).exists():
            raise InputError(f"{path}: no such file")
    if taxonomy and progress:
        progress("Reading the taxonomy", 0, None)
    resolved = taxonomy is not None and not isinstance(load_taxonomy(Path(taxonomy)), dict)
    with _importing(reference, contaminants, resolved, replace, progress) as run:
        for path in map(Path, paths):
            records = read_records(path, taxonomy=taxonomy)
            read, skipped = run.report.read, len(run.report.skipped)
            run.add(map(_as_local, records) if local else records, marker)
            if run.report.read - read == len(run.report.skipped) - skipped:
                raise _nothing_usable(path, run.report.skipped[skipped:])
        if specimens:
            attach_details(
                reference.sql, Path(specimens), marker and reference.marker_name(marker), run.report
            )
    return run.report


class _Import:
    def __init__(self, reference: Reference, writer: RecordWriter, report: ImportReport, progress: Progress):
        self._reference, self._writer, self.report, self._progress = reference, writer, report, progress
        self._markers: dict[str, str] = {}  # as written: as stored

    def add(self, records: Iterable[SourceRecord | Skipped], marker: str | None) -> None:
        for batch in self._batches(records):
            by_marker = defaultdict(list)
            for record in batch:
                by_marker[marker or record.marker].append(record)
            for written, group in by_marker.items():
                if written:
                    self._add_batch(self._marker(written), group)
                else:
                    reason = "its marker is not stated: add --marker"
                    self.report.skipped += [Skipped(each.accession, reason, each.origin) for each in group]
            self._progress("Importing records", self.report.read, None)

    def _marker(self, written: str) -> str:
        if written not in self._markers:
            name = self._reference.marker_name(written)
            self._markers[written] = next(
                (m for m in self._markers.values() if m.lower() == name.lower()), name
            )
        return self._markers[written]

    def _add_batch(self, marker: str, records: list[SourceRecord]) -> None:
        from refdb.markers.extract import extract_barcodes

        guides = [] if get_marker(marker).built_in else self._guides(marker)
        claimed = []
        for record in records:
            if record.marker and _is_other_marker(record.marker, marker, record.source):
                reason = f"its marker is {record.marker}, not {marker}"
                self.report.skipped.append(Skipped(record.accession, reason, record.origin))
            else:
                claimed.append(record)
        barcodes = extract_barcodes(marker, claimed, guides) if claimed else []
        self.report.skipped += [each for each in barcodes if isinstance(each, Skipped)]
        self._writer.write(marker, [each for each in barcodes if not isinstance(each, Skipped)])

    def _guides(self, marker: str) -> list[str]:
        """Stored sequences, spread over the reference, that show which strand it uses."""
        query = "SELECT sequence FROM haplotypes WHERE marker = ? ORDER BY digest LIMIT ?"
        return [row[0] for row in self._reference.sql.execute(query, (marker, _GUIDES))]

    def _batches(self, records: Iterable[SourceRecord | Skipped]) -> Iterator[list[SourceRecord]]:
        batch: list[SourceRecord] = []
        bases = 0
        for record in records:
            if isinstance(record, Skipped):
                self.report.skipped.append(record)
                continue
            batch.append(record)
            bases += len(record.sequence)
            if len(batch) >= _BATCH_RECORDS or bases >= _BATCH_BASES:
                yield batch
                batch, bases = [], 0
        if batch:
            yield batch


@contextmanager
def _importing(
    reference: Reference,
    contaminants: bool,
    resolved: bool,
    replace: bool | None,
    progress: Progress | None,
) -> Iterator[_Import]:
    report = ImportReport()
    outermost = not reference.sql.in_transaction
    with reference.transaction(progress):
        before = _set_aside(reference) if outermost else {}
        (last_taxon,) = reference.sql.execute("SELECT coalesce(max(id), 0) FROM taxa").fetchone()
        namer = Namer(Tree(reference.sql), resolved)
        writer = RecordWriter(reference.sql, namer, report, contaminants, replace)
        yield _Import(reference, writer, report, progress or silent)
        for taxon_id, parents in namer.tree.disputed.items():
            *_, parent, name = reference.taxon(taxon_id).lineage.values()
            reason = f"given under {' and '.join(sorted(parents))}; it stands under {parent}"
            report.remarks.append(Remark("disputed", name, reason))
        report.remarks += near_namesakes(reference.sql, last_taxon)
        if outermost:
            reference.settle(progress)
            after = _set_aside(reference)
            report.remarks += [remark for key, remark in after.items() if key not in before]


def _set_aside(reference: Reference) -> dict[tuple[int, str], Remark]:
    rows = reference.sql.execute(
        "SELECT id, status, accession, note FROM standings JOIN records ON id = record_id"
        " WHERE status != 'counted' AND status IN ('held', 'duplicate')"
    )
    return {(row[0], row[1]): Remark(*row[1:]) for row in rows}


@lru_cache(maxsize=256)
def _is_other_marker(label: str, marker: str, source: str) -> bool:
    """A built-in marker is told by its sequence, which only BOLD's codes and `NUMT` overrule."""
    given, wanted = (re.sub(r"[\W_]", "", name).lower() for name in (label, marker))
    if not given or (label.isprintable() and marker_name(label).lower() == marker.lower()):
        return False
    if not get_marker(marker).built_in:
        return not (given.startswith(wanted) or wanted.startswith(given))
    spans_it = marker == "trnL" and given.startswith("trnl")  # as trnL-F often does
    return bool(re.search("numt|like|pseudo", given)) or (source == "bold" and not spans_it)


def _as_local(record: SourceRecord | Skipped) -> SourceRecord | Skipped:
    return record if isinstance(record, Skipped) else replaced(record, source="local")


def _nothing_usable(path: Path, skipped: list[Skipped]) -> InputError:
    if not skipped:
        return InputError(f"{path}: holds no sequences")
    commonest = Counter(each.reason for each in skipped).most_common(1)[0][0]
    example = next(each for each in skipped if each.reason == commonest)
    count = f"none of its {len(skipped):,} records can" if len(skipped) > 1 else "its record cannot"
    place = example.origin if example.origin.startswith(str(path)) else path
    return InputError(f"{place}: {count} be imported; {example.accession}: {commonest}")
