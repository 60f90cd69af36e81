"""Make a reference record of a table's row, whether it comes from BOLD or from a lab's own sheet."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from refdb.formats.coordinates import parse_position
from refdb.formats.dna import clean_sequence
from refdb.formats.lineages import (
    Lineage,
    deepest_name,
    parse_lineage,
    ranked_lineage,
    tidy_name,
    with_name,
)
from refdb.formats.tables import SheetRow
from refdb.records import Skipped, SourceRecord

TAXID = re.compile("-?[0-9]{1,10}")
PROCESS_ID = re.compile("[A-Z0-9]+[0-9]-[0-9]{2}")
GENBANK_ACCESSION = re.compile(r"[A-Z]{1,6}_?[0-9]{5,}")


@dataclass(slots=True, frozen=True)
class Label:
    """What a file says that a sequence is."""

    lineage: Lineage
    name: str
    taxid: int | None = None

    def __bool__(self) -> bool:
        return bool(self.lineage or self.name or self.taxid)


@dataclass(slots=True, frozen=True)
class SpecimenDetails:
    """Where a specimen was found and is kept."""

    id: str
    voucher: str | None = None
    country: str | None = None
    locality: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    aliases: tuple[str, ...] = ()  # its BOLD process id and GenBank accession
    origin: str = ""


def row_label(cells: Mapping[str, str]) -> Label:
    name, path, taxid = cells.get("name", ""), cells.get("lineage", ""), None
    if TAXID.fullmatch(cells.get("taxid", "")):
        taxid = int(cells["taxid"])
    else:
        name = name or cells.get("taxid", "")  # mkCOInr's input has names in this column
    if ";" in name or "__" in name:  # QIIME 2 heads its lineages `Taxon`
        name, path = "", name
    lineage = ranked_lineage(cells)
    if path:
        listed, suffix = parse_lineage(path)
        lineage, taxid = ranked_lineage(listed | dict(cells)), taxid or suffix
    name = tidy_name(name)
    if "species" in lineage and "genus" not in lineage:
        name = lineage.pop("species") if " " in lineage["species"] or not name else name
    lineage = with_name(lineage, name)
    if "genus" not in lineage:
        lineage.pop("subspecies", None)
    if "species" in lineage and (doubt := re.match(r"cf|aff|nr|\?", cells.get("qualifier", "").lower())):
        genus, _, epithet = lineage["species"].partition(" ")
        name = lineage["species"] = f"{genus} {doubt[0].replace('?', 'cf')}. {epithet}"
        lineage.pop("subspecies", None)
    return Label(lineage, name or deepest_name(lineage), taxid)


def row_details(row: SheetRow, *, lenient: bool = False) -> SpecimenDetails:
    """Raises ValueError for coordinates that cannot be read, unless `lenient`."""
    cells = row.cells
    try:
        position = parse_position(*(cells.get(field, "") for field in ("latitude", "longitude", "position")))
    except ValueError:
        if not lenient:
            raise
        position = None
    latitude, longitude = position or (None, None)
    aliases = GENBANK_ACCESSION.findall(cells.get("genbank", "")) + PROCESS_ID.findall(cells.get("bold", ""))
    places = filter(None, map(cells.get, ("province", "region", "sector", "locality")))
    return SpecimenDetails(
        cells.get("id", ""),
        cells.get("voucher") or cells.get("sample"),
        cells.get("country"),
        ", ".join(places) or None,
        latitude,
        longitude,
        tuple(alias for alias in aliases if alias != cells.get("id", "").partition(".")[0]),
        row.origin,
    )


def row_record(row: SheetRow, source: str = "file") -> SourceRecord | Skipped:
    accession = row.cells.get("id", "")
    sequence, problem = clean_sequence(row.cells.get("sequence", ""))
    if problem := row.problem or problem or (None if accession else "the row has no id"):
        return Skipped(accession, problem, row.origin)
    try:
        details = row_details(row, lenient=source == "bold")  # the user cannot mend BOLD's coordinates
    except ValueError as error:
        return Skipped(accession, str(error), row.origin)
    label = row_label(row.cells)
    return SourceRecord(
        accession,
        sequence,
        label.lineage,
        label.name,
        source=source,
        marker=row.cells.get("marker"),
        ncbi_taxid=label.taxid,
        aliases=details.aliases,
        voucher=details.voucher,
        country=details.country,
        locality=details.locality,
        latitude=details.latitude,
        longitude=details.longitude,
        origin=row.origin,
    )
