"""Read the id and taxon in a FASTA title, in whichever reference database's style it is written."""

import json
import re
from contextlib import suppress
from functools import lru_cache

from refdb.formats.coordinates import parse_position
from refdb.formats.lineages import (
    Lineage,
    deepest_name,
    name_lineage,
    parse_lineage,
    ranked_lineage,
    tidy_name,
    with_name,
)
from refdb.formats.row_records import GENBANK_ACCESSION, PROCESS_ID, TAXID
from refdb.ranks import RANKS
from refdb.records import SourceRecord
from refdb.taxonomy.higher_taxa import DOMAINS, evident_rank

_LONGEST = 5_000  # characters of a title that are searched for a name
_SINTAX = re.compile(r"(?:^|[; ])tax=([^;]*)")
_OBITOOLS_1 = re.compile(r"(?<!\S)(\w+)=([^;=]*);")
_OBITOOLS_TAXID = re.compile(r"(?:\w+:)?([0-9]{1,10})(?: \[(.*)\]@(.*))?")
_MODIFIER = re.compile(r"\[([\w-]+) ?= ?([^\[\]]*)\]")
_ORGANELLE = re.compile(r"^(?:chloroplast|plastid|mitochondrion) | \([^()]*\)$")
_MARKER = re.compile(
    r"(?i)CO(?:X?[I1-3]+)(?:-\w+)?|[0-9]+S(?:-\w+)?|(?:\w+-)?trn[\w-]+|ITS[12]?|rbcLa?|matK|cytb"
)

# Words of a description that look like part of a name.
_NOT_EPITHET = r"""(?:voucher|isolate|clone|strain|cultivar|haplotype|specimen|sample|culture|breed|ecotype
    |cytochrome|mitochondri(?:on|al)|chloroplast|plastid|gene|genome|complete|partial|sequence|barcode
    |intron|read|contig|forward|reverse|unknown|and|the|for|from|with|cox|coi|trnl|bio-material|isolation
    |consensus|genomic|male|female|adult|larva|internal|small|large)\b"""
_GENUS = r"(?!(?:Unknown|Sample|Specimen|Sequence|Uncultured|Unidentified|Consensus|Contig)\b)[A-Z][a-z]+"
_EPITHET = rf"(?!{_NOT_EPITHET})[a-z][a-z-]+\b"
_NAME = re.compile(
    rf"""(?<![^ ])(?:(?:[x×]|cf\.|aff\.|nr\.)\ )?{_GENUS}(?:\ \([A-Z][a-z]+\))?\ (?:
        (?:(?:n|cf|aff|nr)\.?\ )?spp?(?:\.|(?![a-z]))[^ ]*(?:\ (?!{_NOT_EPITHET})[^ ]+){{0,3}}
      | (?:(?:cf|aff|nr|gr)\.?\ |[x×]\ )?{_EPITHET}
        (?:\ (?:subsp|ssp|var|f)\.?\ {_EPITHET}|\ (?:species\ )?(?:complex|group|agg\.)
          |\ ?\?|/\w+|\ (?:cf|aff|nr)\b\.?
          |\ (?![x×]\ ){_EPITHET}(?=$|\ {_NOT_EPITHET}))*
        (?:\ [x×]\ (?:[A-Z][a-z]*\.?\ )?{_EPITHET})?
    )""",
    re.VERBOSE,
)
_WHOLE_NAME = re.compile(
    rf"{_GENUS}|(?={_GENUS})\w+\ (?!{_NOT_EPITHET})[a-z][\w-]+|\[{_GENUS}\]\ .*", re.VERBOSE
)


def parse_title(title: str) -> SourceRecord:
    """A record without its sequence. Its accession is empty if the title has none, as in DADA2's files."""
    if match := _SINTAX.search(title):
        return _with_lineage(title[: match.start()].partition(";")[0].strip(), match[1])
    first, rest = [*title.split(None, 1), "", ""][:2]
    if rest.startswith("{"):
        return _annotated(first, _json_annotations(rest))
    title, rest = title[:_LONGEST], rest[:_LONGEST]
    if annotations := dict(_MODIFIER.findall(rest) or _OBITOOLS_1.findall(rest)):
        record = _annotated(first, annotations)
        return record if record.raw_name or record.ncbi_taxid else _plain(first, rest)
    if "|" in first and (piped := _piped(title)):
        return piped
    if (title.count(";") > 1 or title.endswith(";")) and (listed := _listed(title)):
        return listed
    return _plain(first, rest)


@lru_cache(maxsize=1 << 16)
def _lineage(text: str) -> tuple[Lineage, int | None]:
    return parse_lineage(text)


def _with_lineage(accession: str, text: str, taxid: int | None = None) -> SourceRecord:
    lineage, suffix = _lineage(text[:_LONGEST])
    return SourceRecord(accession, "", dict(lineage), deepest_name(lineage), ncbi_taxid=taxid or suffix)


def _named(accession: str, name: str) -> SourceRecord:
    return SourceRecord(accession, "", name_lineage(name), tidy_name(name))


def _json_annotations(text: str) -> dict[str, str]:
    try:
        annotations, _ = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return {}
    return {key: str(value).encode(errors="replace").decode() for key, value in annotations.items()}


def _annotated(accession: str, annotations: dict[str, str]) -> SourceRecord:
    """OBITools' annotations, and the `[organism=Aus bus]` modifiers of a GenBank submission."""
    values = {key.lower().replace("-", "_"): value.strip() for key, value in annotations.items()}
    # OBITools 1 has a taxid under `genus`, and the name under `genus_name`.
    names = {
        rank: values.get(f"{rank}_name") or values.get(f"{rank}_sn") or values.get(rank, "") for rank in RANKS
    }
    lineage = ranked_lineage({rank: name for rank, name in names.items() if name[:1].isalpha()})
    name = tidy_name(_ORGANELLE.sub("", values.get("organism") or values.get("scientific_name", "")))
    record = SourceRecord(accession, "", with_name(lineage, name), voucher=values.get("specimen_voucher"))
    if taxon := _OBITOOLS_TAXID.fullmatch(values.get("taxid", "")):
        record.ncbi_taxid = int(taxon[1])
        # The name of a tribe or an infraorder would pass for a genus.
        name = name or (tidy_name(taxon[2]) if taxon[3] in RANKS else "")
        if name and not record.lineage and taxon[3] in RANKS:
            record.lineage = name_lineage(name) if " " in name else {taxon[3]: name}
    record.raw_name = name or deepest_name(record.lineage) or names["species"].strip("0123456789")
    country, _, locality = (values.get("geo_loc_name") or values.get("country", "")).partition(":")
    record.country, record.locality = country.strip() or None, locality.strip() or None
    with suppress(ValueError):
        record.latitude, record.longitude = parse_position(pair=values.get("lat_lon", "")) or (None, None)
    return record


def _piped(title: str) -> SourceRecord | None:
    """BOLD's `id|name|marker|accession`, its packages' `id|marker|country|lineage`, and the like."""
    accession, *fields = (field.strip() for field in title.split("|"))
    is_bold = bool(PROCESS_ID.fullmatch(accession))
    marker = next((field for field in fields if _MARKER.fullmatch(field)), None)
    fields = [field for field in fields if field != marker]
    if path := next((field for field in fields if field.count(",") + field.count(";") > 3), None):
        names = path.split(",")
        if is_bold and len(names) >= 9:  # subfamily, and perhaps tribe, stand between family and genus
            path = ",".join(names[:5] + names[-3:])
        record = _with_lineage(accession, path)
        if is_bold and len(fields) == 2 and fields[1].count(",") > 3:
            record.country = tidy_name(fields[0]) or None
    elif (
        is_bold
        and len(title.split("|")) > 2
        and title.split("|")[2].strip() == (marker or title.split("|")[2])
    ):
        record = _named(accession, fields[0])
        marker = marker or fields[1] or None
    elif name := next((field for field in fields if _NAME.fullmatch(tidy_name(field))), None):
        record = _named(accession, name)
    else:
        return None
    record.marker = marker
    if is_bold:
        record.source = "bold"
        record.aliases = tuple(found[0] for field in fields if (found := GENBANK_ACCESSION.match(field)))
    return record


def _listed(title: str) -> SourceRecord | None:
    """A lineage with semicolons: alone (DADA2), or after an id (MIDORI2) and a taxid (COInr)."""
    head, _, tail = title.replace("###", " ", 1).partition(";")
    words = head.split(None, 1)
    if "=" in tail or not (words or tail):
        return None
    accession = ""
    if len(words) == 2 and (not words[0].isalpha() or _is_top(words[1])):
        accession, head = words
    elif len(words) == 1 and _is_top(tail.partition(";")[0]) and not _is_top(head):
        accession, (head, _, tail) = head, tail.partition(";")
    if TAXID.fullmatch(head):
        return _with_lineage(accession, tail, int(head))
    if accession and head.count(" ") > 1:  # a description, such as `Aus bus COI gene; partial; mitochondrial`
        return None
    record = _with_lineage(accession, f"{head};{tail}")
    return record if all(name.lstrip("([")[:1].isalpha() for name in record.lineage.values()) else None


def _is_top(name: str) -> bool:
    word = re.sub(r"^\w{1,2}__|_[0-9]+$", "", name.strip())
    return word in DOMAINS or word == "root" or evident_rank(word) == "kingdom"


def _plain(first: str, rest: str) -> SourceRecord:
    """`ID Aus bus ...`, `Aus bus ID`, `Aus_bus_ID` or `ID_Aus_bus`."""
    rest = " ".join(rest.split())
    if not first.isalpha() or not _NAME.match(f"{first} {rest}"):
        words = tidy_name(rest)
        match = _NAME.match(words)
        # Hybrid formulas and numbered names do not fit the pattern, but are all that follows the id.
        if " x " in words[match.end() if match else 0 :] or _WHOLE_NAME.fullmatch(words):
            return _named(first, words)
        if match:
            return _named(first, match[0])
    title = f"{first} {rest}".strip()
    if match := _NAME.search(tidy_name(title.replace("|", " "))):
        has_id = len(match[0]) < len(title)
        return _named((first if first != match[0].split()[0] else title) if has_id else "", match[0])
    return SourceRecord(first, "")
