"""Tell what a file is from its first bytes and lines. Its name plays no part."""

from enum import Enum, auto

from refdb.errors import InputError
from refdb.formats.source import Source

_LOOK_AHEAD = 30  # lines; a GenBank release has a banner before its first record


class Kind(Enum):
    EMPTY = auto()
    FASTA = auto()
    FASTQ = auto()
    GENBANK = auto()  # or EMBL
    JSON = auto()
    MARKUP = auto()
    SQLITE = auto()
    TAXDUMP = auto()
    TRACE = auto()
    BINARY = auto()
    OTHER = auto()  # perhaps a table


class NotRecognisedError(InputError):
    """A file that is not of the kind asked for. In a folder or an archive it is passed over."""


def kind_of(source: Source) -> Kind:
    if source.head.startswith(b"ABIF"):
        return Kind.TRACE
    if source.head.startswith(b"SQLite format 3\0"):
        return Kind.SQLITE
    if source.is_workbook:
        return Kind.OTHER
    try:
        lines = source.preview
    except InputError:
        if source.in_archive:
            return Kind.BINARY
        raise
    if not lines:
        return Kind.EMPTY
    lines = [line.strip() for line in lines if not line.lstrip().startswith(("#", ";"))][:_LOOK_AHEAD] or [
        "#"
    ]
    first = lines[0]
    if first.startswith(">"):
        return Kind.FASTA
    if first.startswith("@") and (len(lines) < 3 or any(line.startswith("+") for line in lines)):
        return Kind.FASTQ
    if any(line.startswith("LOCUS   ") for line in lines) or (first.startswith("ID   ") and ";" in first):
        return Kind.GENBANK
    if first.startswith(("{", "[{")) or first == "[":
        return Kind.JSON
    if first.startswith("<"):
        return Kind.MARKUP
    if first.endswith("\t|"):
        return Kind.TAXDUMP
    # Text above the first title is a fault that the FASTA parser can point to.
    return Kind.FASTA if any(line.startswith(">") for line in lines) else Kind.OTHER
