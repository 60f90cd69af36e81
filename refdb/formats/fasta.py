"""Split FASTA and FASTQ into titles and sequence text."""

from collections.abc import Iterable, Iterator

from refdb import limits
from refdb.errors import InputError, LimitError

# The line of the title, the title without its mark, and the sequence as written.
Entry = tuple[int, str, str]

_COMMENT = ("#", ";")


def parse_fasta(lines: Iterable[str], name: str) -> Iterator[Entry]:
    title: str | None = None
    parts: list[str] = []
    start = length = 0
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        if line[0] < "A" or line[0] == "\ufeff":  # joined files keep their byte order marks
            line = line.lstrip("\ufeff \t")
            if not line or line.startswith(_COMMENT):
                continue
        if ">" in line:
            before, _, after = line.partition(">")  # `cat` glues a title to a last line with no line end
            if title is not None:
                parts.append(before)
                yield start, title, " ".join(parts)
            start, title, parts, length = number, after.strip(), [], 0
        elif title is None:
            raise InputError(f"{name}, line {number}: not FASTA: expected a title that starts with '>'")
        else:
            parts.append(line)
            length += len(line)
            if length > limits.SEQUENCE_LENGTH or len(parts) > limits.SEQUENCE_LINES:
                raise too_long(name, start)
    if title is not None:
        yield start, title, " ".join(parts)


def parse_fastq(lines: Iterable[str], name: str) -> Iterator[tuple[int, str, str, str | None]]:
    """Each record's line, title, sequence and fault. Reading goes on after a broken record."""
    title: str | None = None
    parts: list[str] = []
    start = length = scores = 0
    scores_due: int | None = None  # lines; known once the `+` has come
    lost = False
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if title is not None and scores_due and line:  # such a line may start with `@` too
            scores, scores_due = scores + len(line), scores_due - 1
        elif not line:
            continue
        elif line[0] == "@":
            if title is not None:
                yield start, title, "", "the record has no quality scores"
            start, title, parts, length, scores, scores_due = number, line[1:].strip(), [], 0, 0, None
        elif title is None:
            if not lost and (start or not line.startswith(_COMMENT)):
                yield number, "", "", "expected a title that starts with '@'"
            lost = bool(start)
            continue
        elif line[0] == "+":
            scores_due = len(parts)
        else:
            parts.append(line)
            length += len(line)
            if length > limits.SEQUENCE_LENGTH or len(parts) > limits.SEQUENCE_LINES:
                raise too_long(name, start)
        lost = False
        if title is not None and scores_due == 0:
            fault = None if scores == length else f"{length:,} bases have {scores:,} quality scores"
            yield start, title, "".join(parts), fault
            title = None
    if title is not None:
        yield start, title, "", "the record is cut short"


def too_long(name: str, line: int) -> LimitError:
    return LimitError(
        f"{name}, line {line}: the sequence is longer than the limit of {limits.SEQUENCE_LENGTH:,} bases"
        f" or {limits.SEQUENCE_LINES:,} lines"
    )
