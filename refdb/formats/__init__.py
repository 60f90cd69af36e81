"""Every file that conspec reads, and the formats that it exports."""

from collections.abc import Iterator
from pathlib import Path

from refdb.records import Skipped, SourceRecord


def read_records(path: Path, *, taxonomy: Path | None = None) -> Iterator[SourceRecord | Skipped]:
    """Each record of a reference file, or the reason why it cannot be used. The content decides the format."""
    from refdb.formats.dna import clean_sequence
    from refdb.formats.fasta import parse_fasta
    from refdb.formats.source import open_source
    from refdb.ranks import RANKS

    ranks = dict(zip("kpcofgst", RANKS, strict=True))
    with open_source(Path(path)) as source:
        for line, title, text in parse_fasta(source.lines(), source.name):
            accession, _, tax = title.partition(";tax=")
            fields = tax.split(";")[0].replace("_", " ").split(",")
            lineage = {ranks[field[0]]: field[2:] for field in fields if field[:1] in ranks}
            sequence, problem = clean_sequence(text)
            origin = f"{source.name}, line {line}"
            if problem or not lineage:
                yield Skipped(accession, problem or "no taxon in the title", origin)
            else:
                yield SourceRecord(accession, sequence, lineage, [*lineage.values()][-1], origin=origin)
