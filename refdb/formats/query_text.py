"""Turn one text file or sheet into queries."""

from collections import Counter
from collections.abc import Iterator

from refdb import limits
from refdb.formats.dna import PROTEIN, clean_sequence
from refdb.formats.fasta import parse_fasta, parse_fastq
from refdb.formats.kinds import Kind, NotRecognisedError, kind_of
from refdb.formats.source import Source
from refdb.records import Query, Skipped

_PROTEIN_RUN = 1_000  # so many protein records with no DNA before them make a protein file


def make_query(id: str, raw_sequence: str) -> Query:
    """A query from sequence text in any case, with or without gaps. Bad text gives it a `problem`."""
    sequence, problem = clean_sequence(raw_sequence)
    if len(sequence) > limits.QUERY_LENGTH:
        return Query(
            id, "", f"{len(sequence):,} bases, over the limit of {limits.QUERY_LENGTH:,} for a query"
        )
    return Query(id, sequence, problem)


def source_queries(source: Source) -> Iterator[Query]:
    """A bad record is a query with a `problem`. A file of another kind, or all of protein, raises."""
    queries = _queries(source)
    held: list[Query] = []
    for query in queries:
        held.append(query)
        if query.problem != PROTEIN:
            yield from held
            yield from queries
            return
        if len(held) == _PROTEIN_RUN:
            break
    if held:
        raise NotRecognisedError(f"{source.name}, record {held[0].id}: {PROTEIN}")
    raise NotRecognisedError(f"{source.name}: the file holds no sequences")


def _queries(source: Source) -> Iterator[Query]:
    kind = kind_of(source)
    if kind is Kind.FASTA:
        return _fasta_queries(source)
    if kind is Kind.FASTQ:
        return _fastq_queries(source)
    if kind is Kind.GENBANK:
        return _genbank_queries(source)
    if kind is Kind.EMPTY:
        raise NotRecognisedError(f"{source.name}: the file is empty")
    if kind is Kind.OTHER:
        return _sheet_queries(source)
    raise _not_fasta(source)


def _not_fasta(source: Source) -> NotRecognisedError:
    return NotRecognisedError(
        f"{source.name}, line 1: not FASTA, FASTQ, a trace or a sheet with the columns `id` and `sequence`;"
        " a FASTA file starts with '>'"
    )


def _fasta_queries(source: Source) -> Iterator[Query]:
    # An id is the title's first word, unless that would not tell `sample 1` from `sample 2`.
    titles = {line[1:].strip() for line in source.preview[:-1] if line.startswith(">")} - {""}
    first_words = Counter(title.split(None, 1)[0] for title in titles)
    shared = {word for word, count in first_words.items() if count > 1}
    all_whole = 2 * len(first_words) <= len(titles)
    for line, title, text in parse_fasta(source.lines(), source.name):
        word = title.split(None, 1)[0] if title else f"line_{line}"
        yield make_query(title if title and (word in shared or (shared and all_whole)) else word, text)


def _fastq_queries(source: Source) -> Iterator[Query]:
    for line, title, text, problem in parse_fastq(source.lines(), source.name):
        name = title.split(None, 1)[0] if title else f"line_{line}"
        yield Query(name, "", f"line {line}: {problem}") if problem else make_query(name, text)


def _genbank_queries(source: Source) -> Iterator[Query]:
    from refdb.formats.genbank import parse_genbank

    for record in parse_genbank(source.lines(), source.name, keep_unverified=True):
        if isinstance(record, Skipped):
            yield Query(record.accession or _place_id(record.origin), "", record.reason)
        else:
            yield make_query(record.accession, record.sequence)


def _place_id(origin: str) -> str:
    """`line_7` or `row_7`, for a record that has no id."""
    return "_".join(origin.split()[-2:])


def _sheet_queries(source: Source) -> Iterator[Query]:
    from refdb.formats.columns import QUERIES
    from refdb.formats.tables import find_tables

    found = False
    for table in find_tables(source, QUERIES, lambda fields: len(fields) == len(QUERIES)):
        found = True
        for row in table.read(QUERIES):
            name = row.cells.get("id") or _place_id(row.origin)
            yield (
                Query(name, "", row.problem)
                if row.problem
                else make_query(name, row.cells.get("sequence", ""))
            )
    if not found:
        raise _not_fasta(source)
