"""Read a list of taxon names: a sheet with a header, or one name to a line."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from refdb.errors import InputError
from refdb.formats.archives import open_members
from refdb.formats.columns import CHECKLIST
from refdb.formats.kinds import Kind, kind_of
from refdb.formats.lineages import tidy_name
from refdb.formats.rows import Row, text_rows, worksheets
from refdb.formats.sheets import species_name
from refdb.formats.source import Source
from refdb.formats.tables import cell_value, find_tables
from refdb.taxonomy.names import abbreviated, parse_name, with_genus

_LIST_MARK = re.compile(r"^(?:[0-9]+[.)]|[-*•])\s+")
_LONGEST_NAME = 300


def read_name_list(path: Path) -> list[str]:
    """The distinct names as written, in order."""
    names: dict[str, str] = {}
    for source in open_members(Path(path)):
        kind = kind_of(source)
        if kind not in (Kind.OTHER, Kind.EMPTY):
            raise InputError(f"{source.name}: not a species list: expected a sheet, or one name to a line")
        genus = ""
        for written in filter(None, _names(source)):
            name = with_genus(written, genus)  # lists abbreviate the genus of the line before
            genus = "" if abbreviated(name) else parse_name(name).first or ""
            names.setdefault(name.lower(), name[:_LONGEST_NAME])
    if not names:
        raise InputError(f"{path}: the list holds no names")
    return list(names.values())


def _names(source: Source) -> Iterator[str]:
    found = False
    for table in find_tables(source, CHECKLIST, bool):
        found = True
        for row in table.read(CHECKLIST):
            if row.problem:
                raise InputError(f"{row.origin}: {row.problem}")
            if not row.cells.get("species", "").startswith("#"):
                yield species_name(row.cells)
    if not found:
        yield from (_name_in(cells) for _, cells in _plain_rows(source))


def _plain_rows(source: Source) -> Iterator[Row]:
    if source.is_workbook:
        return chain.from_iterable(rows for _, rows in worksheets(source))
    separator = next((mark for mark in "\t;" if any(mark in line for line in source.preview)), ",")
    return text_rows((line.partition("#")[0] for line in source.lines()), separator)


def _name_in(row: list[str]) -> str:
    """With no header, the first cell that is a species' name, else the first that is any name."""
    cells = [tidy_name(_LIST_MARK.sub("", cell_value(cell))) for cell in row]
    cells = [cell for cell in cells if cell[:1].isalpha() or cell.startswith("×")]
    if len(cells) > 1 and cells[0].isalpha() and cells[1].isalpha() and cells[1].islower():
        return f"{cells[0]} {cells[1]}"
    name = next((cell for cell in cells if parse_name(cell).species), cells[0] if cells else "")
    return name.partition(" (")[0] if name.count("(") > name.count(")") else name  # `Aus bus (Smith, 1900)`
