"""Write rows of results as a table, TSV, CSV, JSON or xlsx, as they arrive."""

import csv
import json
import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

from refdb import __version__
from refdb.errors import InputError
from refdb.files import open_text, replacing, uncompressed
from tui.text import printable, spreadsheet_text

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

Row = Mapping[str, object]

_FORMAT_BY_ENDING = {".tsv": "tsv", ".csv": "csv", ".json": "json", ".xlsx": "xlsx"}
TABLE_PAGE = 500


def chosen_format(format_name: str | None, output: Path | None) -> str:
    return format_name or _FORMAT_BY_ENDING.get(
        uncompressed(output).suffix.lower() if output else "", "table"
    )


def write_rows(
    rows: Iterable[Row],
    columns: Sequence[str],
    format_name: str | None,
    output: Path | None,
    *,
    about: Row | None = None,
    table_columns: Sequence[str] | None = None,
) -> None:
    """Write `columns` of each row. JSON takes whole rows, as `results`, after the version and `about`."""
    format_name = chosen_format(format_name, output)
    if format_name == "xlsx":
        if output is None:
            raise InputError("--format xlsx needs a file: add -o FILE.xlsx")
        return _write_workbook(rows, columns, output)
    with text_output(output) as stream:
        if format_name == "table":
            _write_table(rows, table_columns or columns, stream)
        else:
            stream_rows(rows, columns, format_name, stream, about or {})


def stream_rows(
    rows: Iterable[Row],
    columns: Sequence[str],
    format_name: str,
    stream: "SupportsWrite[str]",
    about: Row,
    written: int = 0,
) -> None:
    """Write each row before the next is asked for, after the `written` ones that the stream already holds."""
    if format_name == "json":
        if not written:
            head = json.dumps({"version": __version__, **about}, default=str)
            stream.write(f'{head[:-1]}, "results": [')
        for number, row in enumerate(rows, written):
            stream.write(("," if number else "") + "\n" + json.dumps(row, allow_nan=False))
        stream.write("\n]}\n")
        return
    writer = csv.writer(stream, delimiter="," if format_name == "csv" else "\t", lineterminator="\n")
    if not written:
        writer.writerow(columns)
    for row in rows:
        cells = map(row.get, columns)
        writer.writerow([_sheet_cell(tuple(cell) if type(cell) is list else cell) for cell in cells])


@contextmanager
def text_output(output: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a file that replaces `output` only once it is whole."""
    if output is None or str(output) == "-":
        yield sys.stdout
        sys.stdout.flush()
    else:
        with replacing(output) as draft, open_text(draft, output) as stream:
            yield stream


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list | tuple):
        return "; ".join(map(cell_text, value))
    return str(value)


@lru_cache(1 << 15, typed=True)
def _sheet_cell(value: Hashable) -> str:
    """Cached, since names, warnings and rounded probabilities repeat from row to row."""
    text = cell_text(value)
    return text if isinstance(value, float | int) else spreadsheet_text(text)


def _write_table(rows: Iterable[Row], columns: Sequence[str], stream: IO[str]) -> None:
    """Columns are as wide as the first page needs, and grow if a later page needs more."""
    from rich.cells import cell_len

    from refdb.parallel import batches

    widths = [len(column) for column in columns]
    lines = [list(columns)]

    def flush() -> None:
        for line in lines:
            padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
            stream.write("  ".join(padded).rstrip() + "\n")
        lines.clear()

    for page in batches(rows, TABLE_PAGE):
        lines += [[printable(cell_text(row.get(column))) for column in columns] for row in page]
        widths = [max(width, *(cell_len(line[i]) for line in lines)) for i, width in enumerate(widths)]
        flush()
    flush()


def _write_workbook(rows: Iterable[Row], columns: Sequence[str], output: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("conspec")
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if value is None or isinstance(value, float | int):
            return value
        text = WriteOnlyCell(sheet, printable(cell_text(value)))
        text.data_type = "s"  # openpyxl would store "=A1" as a formula
        return text

    sheet.append(list(columns))
    for row in rows:
        sheet.append([cell(row.get(column)) for column in columns])
    with replacing(output) as draft:
        workbook.save(draft)
