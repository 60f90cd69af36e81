"""Split delimited text and workbooks into rows of text cells."""

import csv
import io
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from refdb import limits
from refdb.errors import LimitError
from refdb.formats.source import Meter, Source, unpacking

# The line or row number, and the cells.
Row = tuple[int, list[str]]

_CELL_LINES = 50  # the most lines that a quoted cell may span
_WORKBOOK_ROWS = 1 << 20  # all that a worksheet can hold

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_LENGTH))


def text_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Rows of delimited text. Only well-formed quotes count, so a stray one swallows nothing."""
    remaining = (line.rstrip("\r\n") for line in lines)
    ahead: deque[str] = deque()
    number = 1
    while (line := ahead.popleft() if ahead else next(remaining, None)) is not None:
        cells = _quoted_cells([line], separator) if '"' in line else line.split(separator)
        used = 0
        if cells is None:
            ahead.extend(islice(remaining, _CELL_LINES - len(ahead)))
            cells, used = _spanning_cells(line, list(ahead), separator)
        if line:
            yield number, cells
        for _ in range(used):
            ahead.popleft()
        number += 1 + used


def _quoted_cells(lines: list[str], separator: str) -> list[str] | None:
    try:
        rows = list(
            csv.reader(
                (f"{line}\n" for line in lines), delimiter=separator, strict=True, skipinitialspace=True
            )
        )
    except csv.Error:
        return None
    return rows[0] if len(rows) == 1 else None


def _spanning_cells(line: str, following: list[str], separator: str) -> tuple[list[str], int]:
    """The cells of a line whose quote does not close, and how many more lines they take."""
    plain = line.split(separator)
    for used, last in enumerate(following, 1):
        if last.count('"') % 2 and (cells := _quoted_cells([line, *following[:used]], separator)):
            # Two stray quotes in one column of two whole rows are not one cell.
            if len(cells) == 1 or not (len(cells) == len(plain) == last.count(separator) + 1):
                return cells, used
            break
    return [cell[1:-1] if cell.count('"') == 2 and cell[0] == cell[-1] == '"' else cell for cell in plain], 0


def worksheets(source: Source) -> Iterator[tuple[str, Iterator[Row]]]:
    """The title and rows of each visible sheet of an xlsx workbook."""
    import zipfile

    from openpyxl import load_workbook

    content = source.whole()
    with unpacking(source.name, "workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        Meter(source.name, len(content)).add(size)
        if size > limits.WORKBOOK_SIZE:
            raise LimitError(
                f"{source.name}: unpacks to more than the limit of {limits.WORKBOOK_SIZE:,} bytes"
            )
        sheets = load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs state them wrongly
            yield sheet.title, _worksheet_rows(source.name, sheet.iter_rows(values_only=True))


def _worksheet_rows(name: str, rows: Iterator[tuple[object, ...]]) -> Iterator[Row]:
    for number in range(1, _WORKBOOK_ROWS + 1):
        with unpacking(name, "workbook"):
            values = next(rows, None)
        if values is None:
            return
        if values:
            yield number, [_cell_text(value) for value in values]


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).removesuffix(" 00:00:00")
