"""Find the header of a CSV, TSV or xlsx table, wherever it stands, and read the rows by column name."""

import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from refdb import limits
from refdb.errors import InputError, LimitError
from refdb.formats.columns import NO_VALUE, Columns, find_columns, heading_key, negative_hemisphere
from refdb.formats.rows import Row, text_rows, worksheets
from refdb.formats.source import Source

SEPARATORS = "\t,;|"

_HEADER_WITHIN = 50  # rows
_TOTALS = ("total", "totals", "grand total", "sum")
# Full-width letters and digits become plain ones, and characters with no width go.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys((0xAD, 0x200B, 0xFEFF))


@dataclass(slots=True, frozen=True)
class SheetRow:
    cells: dict[str, str]  # by field; a cell that says nothing is left out
    origin: str
    problem: str | None = None


@dataclass(slots=True)
class Table:
    place: str  # what goes before a row's number in messages
    headings: list[str]
    rows: Iterator[Row]  # those below the header
    ragged: bool = False  # a workbook's row may be longer than its header, and no cell has shifted

    def read(self, columns: Columns, shortest: int = 0) -> Iterator[SheetRow]:
        """Rows that hold anything. One wider than the header, or under `shortest`, has a problem."""
        positions = find_columns(self.headings, columns)
        headings = [heading.strip() for heading in self.headings]
        angles = positions.keys() & {"latitude", "longitude"}
        hemispheres = {
            field: side for field in angles if (side := negative_hemisphere(headings[positions[field]]))
        }
        for number, cells in self.rows:
            first = cells[0].strip()
            if not any(map(str.strip, cells[1:])) and first.startswith(("# ", "```")):
                continue
            if first.lstrip("\ufeff") == headings[0] and [cell.strip() for cell in cells[1:]] == headings[1:]:
                continue  # the header again, where files were joined
            problem = None
            if not self.ragged and (len(cells) < shortest or any(map(str.strip, cells[len(headings) :]))):
                problem = f"the row has {len(cells)} cells, but the header has {len(headings)}"
            fields = by_field(cells, positions)
            for field, side in hemispheres.items():
                if field in fields and not any(map(str.isalpha, fields[field])):
                    fields[field] += side
            is_total = first.lower().rstrip(":") in _TOTALS and "sequence" not in fields
            if (fields or (problem and any(map(str.strip, cells)))) and not is_total:
                yield SheetRow(fields, f"{self.place} {number}", problem)


def by_field(cells: list[str], positions: dict[str, int]) -> dict[str, str]:
    values = {field: cell_value(cells[at]) for field, at in positions.items() if at < len(cells)}
    return {
        field: value
        for field, value in values.items()
        if value and (len(value) > 4 or field == "id" or value.lower() not in NO_VALUE)
    }


def cell_value(cell: str) -> str:
    """The text of a cell, without the marks that keep a spreadsheet from running or converting it."""
    text = cell.strip()
    if not text.isascii() or "\n" in text:
        text = " ".join(unicodedata.normalize("NFC", text).translate(_NARROW).split())
    if text.startswith(("'=", "'+", "'-", "'@")):
        return text[1:]
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def find_tables(
    source: Source, columns: Columns, enough: Callable[[Collection[str]], bool]
) -> Iterator[Table]:
    """The table of a text file, or of each sheet of a workbook, whose header has `enough` of the fields."""
    if source.is_workbook:
        for title, rows in worksheets(source):
            start = list(islice(rows, _HEADER_WITHIN))
            score, at = _best_header(start, columns, enough)
            if score:
                place = f"{source.name}, sheet {title}, row"
                yield Table(place, start[at][1], chain(start[at + 1 :], rows), ragged=True)
        return
    preview = source.preview[:_HEADER_WITHIN]
    scores = {mark: _best_header(list(text_rows(preview, mark)), columns, enough)[0] for mark in SEPARATORS}
    separator = max(scores, key=scores.__getitem__)
    if scores[separator]:
        yield text_table(text_rows(source.lines(), separator), source.name, columns, enough)


def text_table(
    rows: Iterator[Row], name: str, columns: Columns, enough: Callable[[Collection[str]], bool]
) -> Table:
    rows = (row for row in rows if len(row[1]) > 1 or row[1][0].strip())
    start = list(islice(rows, _HEADER_WITHIN))
    score, at = _best_header(start, columns, enough)
    if not score:
        raise InputError(f"{name}: no header with the expected columns")
    if len(start[at][1]) > limits.SHEET_COLUMNS:
        raise LimitError(f"{name}, line {start[at][0]}: over the limit of {limits.SHEET_COLUMNS:,} columns")
    return Table(f"{name}, line", start[at][1], chain(start[at + 1 :], rows))


def _best_header(
    rows: list[Row], columns: Columns, enough: Callable[[Collection[str]], bool]
) -> tuple[int, int]:
    """The score of the row with most known headings, or 0 if no row will do, and its index."""
    best = (0, 0)
    for at, (_, cells) in enumerate(rows):
        fields = find_columns(cells[: limits.SHEET_COLUMNS], columns)
        score = 2 * len(fields) + (len(cells) > 1)  # a title of one word may look like a heading
        if score > best[0] and enough(fields):
            best = (score, at)
    return best


def has_heading(table: Table, *keys: str) -> bool:
    return any(heading_key(heading) in keys for heading in table.headings)
