"""Read GenBank and EMBL flat files: each record's whole sequence, organism, voucher and place."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from refdb import limits
from refdb.errors import InputError
from refdb.formats.coordinates import parse_position
from refdb.formats.dna import PROTEIN, clean_sequence
from refdb.formats.fasta import too_long
from refdb.formats.lineages import unranked_lineage
from refdb.records import Skipped, SourceRecord

UNVERIFIED = "GenBank marks the record as unverified"

_FIRST_KEYWORDS = ("LOCUS ", "ID   ")
_EMBL_KEYWORDS = {"AC": "ACCESSION", "DE": "DEFINITION", "OS": "ORGANISM", "OC": "ORGANISM", "SQ": "ORIGIN"}
_KEPT = ("ACCESSION", "VERSION", "DEFINITION", "ORGANISM", "COMMENT")
_KEPT_LINES = 200  # of any one field; the rest says nothing that is read here
_QUALIFIER = re.compile(r'/(\w+)="([^"]*)"')
_LENGTH = re.compile(r"\b([0-9]{1,12}) (bp|aa)\b", re.IGNORECASE)
_REFSEQ_ORIGINAL = re.compile(r"reference sequence (?:is identical to|was derived from) ([A-Z]+[0-9]+)")
_NOT_BASES = str.maketrans("", "", "0123456789 ")


@dataclass(slots=True)
class _Entry:
    line: int
    first: str
    fields: dict[str, list[str]] = field(default_factory=dict)
    source_feature: list[str] = field(default_factory=list)
    translation_table: str = ""
    bases: list[str] = field(default_factory=list)

    def text(self, keyword: str) -> str:
        return " ".join(self.fields.get(keyword, ()))


def parse_genbank(
    lines: Iterable[str], name: str, *, keep_unverified: bool = False
) -> Iterator[SourceRecord | Skipped]:
    """Records of GenBank or EMBL text. A cut record is skipped, and text with no record is an error."""
    entry: _Entry | None = None
    keyword = feature = stray = ""
    length = 0
    seen = False
    for number, line in enumerate(lines, 1):
        line = line.rstrip()
        if line.lstrip("\ufeff").startswith(_FIRST_KEYWORDS):
            if entry:
                yield _record(entry, name, keep_unverified, closed=False)
            entry, keyword, feature, length, seen = _Entry(number, line), "", "", 0, True
        elif entry is None:
            stray = stray or line
        elif line.startswith("//"):
            yield _record(entry, name, keep_unverified, closed=True)
            entry = None
        elif keyword == "ORIGIN":
            entry.bases.append(line.translate(_NOT_BASES))
            length += len(entry.bases[-1])
            if length > limits.SEQUENCE_LENGTH or len(entry.bases) > limits.SEQUENCE_LINES:
                raise too_long(name, entry.line)
        elif line.startswith("FT   ") or (keyword == "FEATURES" and line.startswith("     ")):
            feature = _read_feature(entry, line, feature)
        else:
            keyword = _read_field(entry, line, keyword)
    if entry:
        yield _record(entry, name, keep_unverified, closed=False)
    if stray and not seen:
        raise InputError(f"{name}: not GenBank or EMBL text: it starts {stray.strip()[:80]!r}")


def _read_field(entry: _Entry, line: str, keyword: str) -> str:
    """Keep a header line, and return the keyword that it stands under."""
    if "LOCUS" in entry.first[:6]:
        keyword, value = line[:12].strip().partition(" ")[0] or keyword, line[12:]
    else:
        keyword, value = _EMBL_KEYWORDS.get(line[:2], ""), line[5:]
    if keyword in _KEPT and len(kept := entry.fields.setdefault(keyword, [])) < _KEPT_LINES:
        kept.append(value.strip())
    return keyword


def _read_feature(entry: _Entry, line: str, feature: str) -> str:
    """Keep what is needed of a feature line, and return the feature that it belongs to."""
    feature = line[5:21].strip() or feature
    if feature == "source" and len(entry.source_feature) < _KEPT_LINES:
        entry.source_feature.append(line[21:])
    elif line.startswith("/transl_table=", 21):
        entry.translation_table = entry.translation_table or line[35:37]
    return feature


def _record(entry: _Entry, name: str, keep_unverified: bool, *, closed: bool) -> SourceRecord | Skipped:
    accession, origin = _accession(entry), f"{name}, line {entry.line}"
    sequence, problem = clean_sequence("".join(entry.bases))
    stated = _LENGTH.search(entry.first)
    if stated and stated[2].lower() == "aa":
        problem = PROTEIN
    elif not accession:
        problem = "the record has no accession or name"
    elif not closed:
        problem = "the record is cut short: it has no closing //"
    elif sequence and stated and len(sequence) != int(stated[1]):
        problem = f"the record has {len(sequence):,} of its {int(stated[1]):,} bases"
    elif entry.text("DEFINITION").startswith("UNVERIFIED") and not keep_unverified:
        problem = UNVERIFIED
    if problem:
        return Skipped(accession, problem, origin)

    pairs = _QUALIFIER.findall(" ".join(entry.source_feature).replace('""', "'"))
    qualifiers = dict(reversed(pairs))
    links = dict(value.partition(":")[::2] for key, value in reversed(pairs) if key == "db_xref")
    organism, ancestors = _organism(entry.fields.get("ORGANISM", [""]))
    organism = qualifiers.get("organism", organism)
    country, _, locality = (qualifiers.get("geo_loc_name") or qualifiers.get("country", "")).partition(":")
    aliases = [links.get("BOLD", "").partition(".")[0], *_REFSEQ_ORIGINAL.findall(entry.text("COMMENT"))]
    record = SourceRecord(
        accession,
        sequence,
        unranked_lineage(ancestors, organism),
        organism,
        source="ncbi",
        ncbi_taxid=_number(links.get("taxon", "")),
        aliases=tuple(filter(None, aliases)),
        voucher=qualifiers.get("specimen_voucher"),
        country=None if country.startswith(("missing", "not ")) else country.strip() or None,
        locality=None if country.startswith("missing") else locality.strip() or None,
        origin=origin,
    )
    if qualifiers.get("organelle", "").startswith("mitochondri"):
        record.genetic_code = _number(entry.translation_table)
    with suppress(ValueError):  # the user cannot mend a submitter's coordinates
        record.latitude, record.longitude = parse_position(pair=qualifiers.get("lat_lon", "")) or (None, None)
    return record


def _accession(entry: _Entry) -> str:
    """ACCESSION.VERSION, from the fullest field that the record has."""
    if embl := re.match(r"ID +(\S+); SV ([0-9]+);", entry.first):
        return f"{embl[1]}.{embl[2]}"
    words = f"{entry.text('VERSION')} {entry.text('ACCESSION')}".split() + entry.first.split()[1:2]
    return next((word.rstrip(";") for word in words if word not in (".", "unknown", "<unknown")), "")


def _organism(lines: list[str]) -> tuple[str, list[str]]:
    """The name, which may wrap, and the ancestors that follow it."""
    start = next(
        (at for at, line in enumerate(lines) if at and (";" in line or line.endswith("."))), len(lines)
    )
    ancestors = " ".join(lines[start:]).rstrip(".").split(";")
    return " ".join(lines[:start]), [name.strip() for name in ancestors if name.strip()]


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,10}", text) else None
