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
            if length > limits.SEQUENCE_LENGTH:
                raise too_long(name, start)
    if title is not None:
        yield start, title, " ".join(parts)


def parse_fastq(lines: Iterable[str], name: str) -> Iterator[tuple[int, str, str, str]]:
    """Each record's line, title, sequence and qualities. A record takes four lines, as sequencers write it."""
    numbered = enumerate(lines, 1)
    for number, title in numbered:
        if not title.strip():
            continue
        if not title.startswith("@"):
            raise InputError(f"{name}, line {number}: not FASTQ: expected a title that starts with '@'")
        sequence, plus, qualities = (next(numbered, (0, ""))[1].strip() for _ in range(3))
        yield number, title[1:].strip(), sequence, qualities if plus.startswith("+") else ""


def too_long(name: str, line: int) -> LimitError:
    return LimitError(
        f"{name}, line {line}: the sequence is longer than the limit of {limits.SEQUENCE_LENGTH:,} bases"
    )
