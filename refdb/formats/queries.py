"""Read the specimens to identify: from files, folders, archives, standard input or pasted text."""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import takewhile
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from refdb.errors import InputError
from refdb.formats.archives import open_members
from refdb.formats.dna import PROTEIN, clean_sequence
from refdb.formats.kinds import Kind, NotRecognisedError, kind_of
from refdb.formats.query_text import make_query, source_queries
from refdb.formats.source import STANDARD_INPUT, Source, check_readable, open_source
from refdb.records import Query

if TYPE_CHECKING:
    from refdb.formats.traces import Read

__all__ = ["make_query", "parse_queries", "read_queries"]

_log = logging.getLogger("conspec")
_UNWRAPPED = 150  # a pasted line this long is a whole sequence


def read_queries(paths: Sequence[Path]) -> Iterator[Query]:
    """Queries in input order, as they are read. A file that cannot be used raises here, before any query."""
    files: list[tuple[Path, bool]] = []  # each with whether it is a trace
    for path in map(Path, paths):
        if path != STANDARD_INPUT and path.is_dir():
            files += _folder_files(path)
        else:
            files.append((path, _check(path)))
    return _read_files(files)


def parse_queries(text: str) -> list[Query]:
    """Queries in pasted text: any format of a query file, rows of id and sequence, or bare sequences."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        raise InputError("the pasted text is empty")
    try:
        return list(source_queries(Source.of_text("pasted text", text)))
    except NotRecognisedError:
        if lines[0].startswith((">", "@")):
            raise
    rows = [line.split() for line in lines]
    numbered = rows[0][0] == "1" and rows[1:] and rows[1][0] == str(len(rows[0][-1]) + 1)  # by position
    if not numbered and all(
        len(row) == 2 and clean_sequence(row[1])[0] and len(row[1]) > 2 * len(row[0]) for row in rows
    ):
        return [make_query(*row) for row in rows]
    if len(lines) > 1 and min(map(len, lines)) > _UNWRAPPED:
        return [make_query(f"pasted_{number}", line) for number, line in enumerate(lines, 1)]
    query = make_query("pasted", "\n".join(line for line in lines if line not in ("ORIGIN", "//")))
    if query.problem:
        cause = query.problem if query.problem == PROTEIN else f"not FASTA or a sequence: {query.problem}"
        raise InputError(f"pasted text: {cause}")
    return [query]


def _is_trace(source: Source) -> bool:
    """By its name too, so that a damaged trace costs only its own row."""
    if source.head.startswith(b"ABIF"):
        return True
    return source.name.lower().endswith(".ab1") and not source.head.startswith((b">", b"@"))


def _check(path: Path, *, sequences_only: bool = False) -> bool:
    """Whether the file is a trace. Raises if it holds no queries."""
    if path != STANDARD_INPUT:
        check_readable(path)
    if not _is_file(path):
        return False
    with open_source(path) as source:
        if _is_trace(source):
            return True
        if sequences_only and kind_of(source) not in (Kind.FASTA, Kind.FASTQ, Kind.GENBANK):
            raise NotRecognisedError(f"{path}: not FASTA, FASTQ or a trace")
    with closing(_file_queries(path, trial=True)) as queries:
        next(queries, None)
    return False


def _folder_files(folder: Path) -> list[tuple[Path, bool]]:
    """The sequence files in a folder and below, by name."""
    files, passed = [], []
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            try:
                files.append((path, _check(path, sequences_only=True)))
            except InputError as error:
                passed.append((path, error))
    if not files:
        raise InputError(f"{folder}: the folder holds no FASTA, FASTQ or .ab1 file")
    # Sequencing services put the base calls of each trace beside it, in files of the same name.
    traces = {_stem(path.name) for path, is_trace in files if is_trace}
    for path, reason in passed:
        if _stem(path.name) not in traces:
            _log.warning("Passed over %s", reason)
    return [(path, is_trace) for path, is_trace in files if is_trace or _stem(path.name) not in traces]


def _stem(name: str) -> str:
    return PurePath(name.removesuffix(".1")).stem  # phred writes NAME.phd.1


def _read_files(files: list[tuple[Path, bool]]) -> Iterator[Query]:
    traces = [path for path, is_trace in files if is_trace]
    specimens = {}
    if traces:
        from refdb.formats.pairing import group_reads

        groups = group_reads([str(path) for path in traces])
        specimens = {min(members): (name, members) for name, members in groups}
    number = 0
    for path, is_trace in files:
        if not is_trace:
            yield from _file_queries(path)
            continue
        if number in specimens:
            from refdb.formats.traces import specimen_queries

            name, members = specimens[number]
            yield from specimen_queries(name, [_read_trace(traces[at]) for at in members])
        number += 1


def _file_queries(path: Path, *, trial: bool = False) -> Generator[Query, None, None]:
    """The queries of a file or archive. An archive's traces come last, once all their names are known."""
    reads: list[Read] = []
    found = False
    with_traces = _trace_stems(path)
    for source in open_members(path):
        if _is_trace(source):
            if trial:
                return
            from refdb.formats.traces import read_trace

            reads.append(read_trace(source))
        elif _stem(source.name) not in with_traces:
            try:
                yield from source_queries(source)
                found = True
            except NotRecognisedError as error:
                if not source.in_archive:
                    raise
                if not trial:
                    _log.warning("Passed over %s", error)
    if not found and not reads:
        raise InputError(f"{path}: the archive holds no FASTA, FASTQ or .ab1 file")
    yield from _paired(reads) if reads else ()


def _trace_stems(path: Path) -> set[str]:
    """Those within an archive, which is how sequencing services send a plate."""
    members = takewhile(lambda source: source.in_archive, open_members(path) if _is_file(path) else ())
    return {_stem(source.name) for source in members if _is_trace(source)}


def _is_file(path: Path) -> bool:
    """A file can be read twice, and a pipe cannot."""
    return path != STANDARD_INPUT and path.is_file()


def _read_trace(path: Path) -> "Read":
    from refdb.formats.traces import read_trace

    with open_source(path) as source:
        return read_trace(source)


def _paired(reads: list["Read"]) -> Iterable[Query]:
    from refdb.formats.pairing import group_reads
    from refdb.formats.traces import specimen_queries

    for name, members in group_reads([read.path for read in reads]):
        yield from specimen_queries(name, [reads[at] for at in members])
