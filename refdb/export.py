"""Write the specimens that count in the formats of other classifiers."""

import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path

from refdb.checklist import ABSENT, match_names
from refdb.depth import GRADES
from refdb.errors import InputError
from refdb.files import open_text, replacing, uncompressed
from refdb.formats.writers import WRITERS, Entry, Ids, Writer
from refdb.parallel import batches
from refdb.progress import Progress, silent
from refdb.reference import Reference
from refdb.store.connection import LISTED, listed

FORMATS = tuple(WRITERS)

_BATCH = 2_000
_BELOW = f"""(WITH RECURSIVE below (id) AS (
    SELECT id FROM taxa WHERE id IN {LISTED} UNION SELECT taxa.id FROM taxa JOIN below ON parent_id = below.id
) SELECT id FROM below)"""


@dataclass(frozen=True, slots=True)
class Selection:
    """Which specimens to export. A specimen must pass every filter that is given."""

    marker: str | None = None  # needed if the reference has several, unless `primers` tells
    taxa: Sequence[str] = ()
    checklist: Path | None = None
    grades: Collection[str] = ()
    primers: str | None = None  # a built-in pair; sequences are cut to its amplicon
    contaminants: bool = False  # whether the panel goes along


@dataclass(slots=True)
class ExportReport:
    marker: str
    written: int = 0
    files: list[Path] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # selected specimens, by reason
    notes: list[str] = field(default_factory=list)

    def summary(self) -> list[str]:
        target = f" to {' and '.join(map(str, self.files))}" if self.files else ""
        reasons = [f"Left out {count:,}: {reason}." for reason, count in self.left_out.items()]
        return [f"Exported {self.written:,} {self.marker} sequences{target}.", *reasons, *self.notes]


def export(
    reference: Reference,
    output: Path | None,
    format_name: str = "fasta",
    selection: Selection | None = None,
    progress: Progress | None = None,
) -> ExportReport:
    """Write one sequence for each specimen to `output`, or to standard output if that is None.

    QIIME 2, DADA2 and BLAST have a second file, named after `output`. Files appear only once they are whole.
    """
    if format_name not in WRITERS:
        raise InputError(f'cannot export as "{format_name}": choose from {", ".join(FORMATS)}')
    if output is None and format_name == "qiime2":
        raise InputError("QIIME 2 takes two files: add -o FILE.fasta")
    writer, selection = WRITERS[format_name], selection or Selection()
    with reference.snapshot():
        report = ExportReport(_marker(reference, selection))
        entries = _entries(reference, selection, writer, report)
        first = next(entries, None)
        if first is None:
            reasons = "".join(f"; left out {count:,}: {reason}" for reason, count in report.left_out.items())
            raise InputError(f"{reference.path}: no {report.marker} specimen passes the filters{reasons}")
        if output:
            report.files = _file_names(Path(output), writer, report.marker)
        for path in report.files:
            for used in filter(None, (reference.path, selection.checklist)):
                if path.exists() and path.samefile(used):
                    raise InputError(f"{path}: the export would overwrite its own input")
        _write(chain([first], entries), writer, report, progress or silent)
    return report


def _marker(reference: Reference, selection: Selection) -> str:
    marker = selection.marker and reference.marker_name(selection.marker, held=True)
    if selection.primers:
        from refdb.markers.amplicons import find_amplicon

        amplified = find_amplicon(selection.primers)[0].name
        if marker and marker != amplified:
            raise InputError(f"the primers {selection.primers} amplify {amplified}, not {marker}")
        return reference.marker_name(amplified, held=True)
    markers = [marker] if marker else reference.markers()
    if len(markers) > 1:
        raise InputError(f"{reference.path} holds {' and '.join(markers)}: choose one with --marker")
    if not markers:
        raise InputError(f"{reference.path}: the reference is empty")
    return markers[0]


def _chosen_taxa(reference: Reference, selection: Selection, report: ExportReport) -> Iterator[list[int]]:
    """For each filter, the taxa at or below which a specimen passes it."""
    if selection.taxa:
        yield [reference.find_taxon(name).id for name in selection.taxa]
    if selection.checklist:
        matches = match_names(reference, selection.checklist)
        yield [match.taxon.id for match in matches if match.taxon]
        if missing := [match.name for match in matches if not match.taxon or match.status == ABSENT]:
            report.notes.append(
                f'{len(missing):,} names of {selection.checklist}, such as "{missing[0]}", have no sequences;'
                " `conspec checklist` lists them."
            )
    if selection.grades:
        grades = [grade.upper() for grade in selection.grades]
        if not set(grades) <= set(GRADES):
            raise InputError(f"grades run from {GRADES[0]} to {GRADES[-1]}")
        query = f"SELECT species_id FROM depth WHERE marker = ? AND grade IN {LISTED}"
        yield [row[0] for row in reference.sql.execute(query, (report.marker, listed(grades)))]


def _entries(
    reference: Reference, selection: Selection, writer: Writer, report: ExportReport
) -> Iterator[Entry]:
    filters = [listed(taxa) for taxa in _chosen_taxa(reference, selection, report)]
    chosen = " AND ".join(["NOT contaminant", *[f"taxon_id IN {_BELOW}"] * len(filters)])
    rows = reference.sql.execute(
        "SELECT accession, taxon_id, sequence FROM specimens s CROSS JOIN haplotypes h ON h.id = haplotype_id"
        f" WHERE s.marker = ? AND ((contaminant AND ?) OR ({chosen})) ORDER BY accession, sequence",
        (report.marker, selection.contaminants, *filters),
    )

    @cache
    def described(taxon_id: int | None) -> tuple[dict[str, str], int | None]:
        if taxon_id is None:
            return {}, None
        query = "SELECT parent_id, rank, name, ncbi_taxid FROM taxa WHERE id = ?"
        parent, rank, name, taxid = reference.sql.execute(query, (taxon_id,)).fetchone()
        above, inherited = described(parent)
        return above | {rank: name}, taxid or inherited

    ids = Ids(writer)
    for batch in batches(rows, _BATCH):
        sequences = _amplicons([row[2] for row in batch], selection.primers)
        for (accession, taxon_id, _), sequence in zip(batch, sequences, strict=True):
            if sequence is None:
                report.left_out[f"the sequence does not span the {selection.primers} amplicon"] += 1
            elif len(sequence) < writer.shortest_sequence:
                report.left_out[f"the format needs {writer.shortest_sequence} bases or more"] += 1
            else:
                yield Entry(ids.take(accession), sequence, *described(taxon_id))


def _amplicons(sequences: list[str], primers: str | None) -> Sequence[str | None]:
    if not primers:
        return sequences
    from refdb.markers.amplicons import find_amplicon
    from refdb.markers.locate_amplicon import amplicon_spans

    spans = amplicon_spans(*find_amplicon(primers), sequences)
    return [span and sequence[span[0] : span[1]] for sequence, span in zip(sequences, spans, strict=True)]


def _file_names(output: Path, writer: Writer, marker: str) -> list[Path]:
    if output.is_dir():
        output = output / f"{''.join(filter(str.isalnum, marker))}.fasta"
    plain = uncompressed(output)
    if writer.second_ending and (output.is_file() or not output.exists()):  # nothing goes beside a device
        return [output, plain.with_name(plain.stem + writer.second_ending)]
    return [output]


def _write(entries: Iterator[Entry], writer: Writer, report: ExportReport, progress: Progress) -> None:
    with ExitStack() as stack:
        drafts = [stack.enter_context(replacing(path)) for path in report.files]
        # Both files are closed, and so known to be whole, before either takes the place of an old one.
        streams = [stack.enter_context(open_text(*pair)) for pair in zip(drafts, report.files, strict=True)]
        sequences, *others = streams or [sys.stdout]
        for stream in others:
            stream.write(writer.second_header)
        for batch in batches(entries, _BATCH):
            sequences.write("".join(f">{writer.title(entry)}\n{entry.sequence}\n" for entry in batch))
            for stream in others:
                stream.write("".join(map(writer.second_text, batch)))
            report.written += len(batch)
            progress("Exporting", report.written, None)
        sequences.flush()
