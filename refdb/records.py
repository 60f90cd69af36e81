"""What readers and services hand to the rest of conspec."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class SourceRecord:
    """One marker of one specimen, as its source gives it."""

    accession: str
    sequence: str  # upper-case IUPAC, without gaps
    lineage: dict[str, str] = field(default_factory=dict)  # names by rank, from `refdb.ranks.RANKS`
    raw_name: str = ""  # the identification as written, qualifiers and all
    source: str = "file"  # "ncbi", "bold", "file" or "local"
    marker: str | None = None  # what the source calls the sequence
    ncbi_taxid: int | None = None
    genetic_code: int | None = None
    aliases: tuple[str, ...] = ()  # the same specimen's ids in other sources
    voucher: str | None = None
    country: str | None = None
    locality: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    origin: str = ""  # file and line, for messages
    synonyms: dict[str, tuple[str, ...]] = field(default_factory=dict)  # other names of `lineage`, by rank


@dataclass(slots=True, frozen=True)
class Skipped:
    """An input record that was not imported, and why."""

    accession: str
    reason: str
    origin: str = ""


@dataclass(slots=True, frozen=True)
class Query:
    """A specimen to identify. One with a `problem` still gets its row, as `unusable`."""

    id: str
    sequence: str  # upper-case IUPAC, without gaps
    problem: str | None = None
    notes: tuple[str, ...] = ()  # what the reader did or saw, such as a missing reverse read
