"""Read the sheets that people keep: claims, specimen details and species lists, as CSV, TSV or xlsx."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from refdb.errors import InputError
from refdb.formats import columns
from refdb.formats.archives import open_members
from refdb.formats.columns import Columns
from refdb.formats.lineages import ranked_lineage, tidy_name
from refdb.formats.row_records import SpecimenDetails, row_details
from refdb.formats.tables import SheetRow, find_tables

_log = logging.getLogger("conspec")


@dataclass(slots=True, frozen=True)
class Claim:
    """The species that a specimen is said to be."""

    query: str
    species: str
    origin: str = ""


def read_sheet(
    path: Path, fields: Columns, enough: Callable[[Collection[str]], bool], expected: str
) -> Iterator[SheetRow]:
    """The rows under the header that has `enough` of the `fields`. `expected` names them in the error."""
    found = False
    for source in open_members(Path(path)):
        if not source.is_workbook and not source.preview:
            raise InputError(f"{source.name}: the file is empty")
        for table in find_tables(source, fields, enough):
            found = True
            for row in table.read(fields):
                if row.problem:
                    raise InputError(f"{row.origin}: {row.problem}")
                yield row
    if not found:
        raise InputError(f"{path}: no header row with {expected}")


def species_name(cells: Mapping[str, str]) -> str:
    """The name in a row, which may stand in one column or be split into genus and epithet."""
    species, name = tidy_name(cells.get("species", "")), tidy_name(cells.get("name", ""))
    if species and "genus" in cells:
        return ranked_lineage(cells).get("species", species)
    if " " in species:
        return species
    return name or species or tidy_name(cells.get("genus", ""))


def read_claims(path: Path) -> list[Claim]:
    """Each specimen's field identification. A row that names no species claims nothing, and is reported."""

    def enough(fields: Collection[str]) -> bool:
        return "id" in fields and ("species" in fields or "name" in fields)

    claims = []
    for row in read_sheet(path, columns.CLAIMS, enough, "the columns `query` and `species`"):
        query, species = row.cells.get("id"), species_name(row.cells)
        if query and species:
            claims.append(Claim(query, species, row.origin))
        else:
            _log.warning("%s: left out, as the row names no %s", row.origin, "species" if query else "query")
    if not claims:
        raise InputError(f"{path}: no row has both a query and a species")
    return claims


def read_specimens(path: Path) -> list[SpecimenDetails]:
    """Places, vouchers and other ids, by record id."""

    def enough(fields: Collection[str]) -> bool:
        return "id" in fields and len(fields) > 1

    specimens = []
    expected = "`id` and one of `country`, `locality`, `latitude`, `longitude` or `voucher`"
    for row in read_sheet(path, columns.SPECIMENS, enough, expected):
        if "id" not in row.cells:
            _log.warning("%s: left out, as the row has no id", row.origin)
            continue
        try:
            specimens.append(row_details(row))
        except ValueError as error:
            raise InputError(f"{row.origin}: {error}") from error
    return specimens
