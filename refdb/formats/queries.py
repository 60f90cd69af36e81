"""Read the specimens to identify."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from refdb import limits
from refdb.errors import InputError
from refdb.formats.dna import clean_sequence
from refdb.formats.fasta import parse_fasta
from refdb.formats.source import Source, open_source
from refdb.records import Query


def make_query(id: str, raw_sequence: str) -> Query:
    """A query from sequence text in any case, with or without gaps. Bad text gives it a `problem`."""
    sequence, problem = clean_sequence(raw_sequence)
    if len(sequence) > limits.QUERY_LENGTH:
        return Query(
            id, "", f"{len(sequence):,} bases, over the limit of {limits.QUERY_LENGTH:,} for a query"
        )
    return Query(id, sequence, problem)


def parse_queries(text: str) -> list[Query]:
    return list(_queries(Source.of_text("pasted text", text))) if ">" in text else [make_query("query", text)]


def read_queries(paths: Sequence[Path]) -> Iterator[Query]:
    for path in paths:
        with open_source(Path(path)) as source:
            yield from _queries(source)


def _queries(source: Source) -> Iterator[Query]:
    if not source.preview:
        raise InputError(f"{source.name}: the file is empty")
    for _, title, text in parse_fasta(source.lines(), source.name):
        yield make_query((title.split(None, 1) or [""])[0], text)
