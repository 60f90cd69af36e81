"""Read BOLD's tables (v4, v5 and data packages) and its JSON, by field name."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain

from refdb import limits
from refdb.errors import InputError, LimitError
from refdb.formats import columns
from refdb.formats.row_records import PROCESS_ID, row_record
from refdb.formats.rows import Row, text_rows
from refdb.formats.tables import SheetRow, Table, by_field, has_heading, text_table
from refdb.records import Skipped, SourceRecord

_SEQUENCE_HEADINGS = ("nuc", "nucraw", "nucleotides")


def is_bold_table(table: Table) -> bool:
    return has_heading(table, "processid") and has_heading(table, *_SEQUENCE_HEADINGS)


def parse_bold_table(lines: Iterable[str], name: str) -> Iterator[SourceRecord | Skipped]:
    """Records of BOLD's tab-separated text."""
    rows = text_rows(lines, "\t")
    if first := next(rows, None):
        table = text_table(chain([first], rows), name, columns.BOLD, lambda fields: "id" in fields)
        if not is_bold_table(table):
            raise InputError(f"{name}: a BOLD table with no sequences")
        yield from table_records(table)


def table_records(table: Table) -> Iterator[SourceRecord | Skipped]:
    positions = columns.find_columns(table.headings, columns.BOLD)
    width = len(table.headings)
    if not table.ragged:
        table.rows = _rejoined(table.rows, width, positions["id"])
    # A row that stops before its last useful cell has ended may have lost part of its sequence.
    for row in table.read(columns.BOLD, shortest=min(width, max(positions.values()) + 2)):
        yield row_record(row, "bold")


def _rejoined(rows: Iterator[Row], width: int, id_column: int) -> Iterator[Row]:
    """Mend rows that a raw line break within a cell has cut in two."""
    held: Row | None = None
    for number, cells in rows:
        if held:
            starts_a_row = id_column < len(cells) > 1 and PROCESS_ID.fullmatch(cells[id_column])
            if not starts_a_row and len(held[1]) + len(cells) - 1 <= width and len(held[1][-1]) < 10_000:
                number, cells = held[0], [*held[1][:-1], f"{held[1][-1]} {cells[0]}", *cells[1:]]
            else:
                yield held
        held = (number, cells) if len(cells) < width else None
        if held is None:
            yield number, cells
    if held:
        yield held


def bold_record(document: Mapping[str, object], origin: str = "") -> SourceRecord | Skipped:
    """The record of one BCDM document."""
    keys = tuple(document)
    positions = _positions(keys)
    cells = [""] * len(keys)
    for at in positions.values():
        value = document[keys[at]]
        cells[at] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return row_record(SheetRow(by_field(cells, positions), origin), "bold")


@lru_cache(maxsize=4096)
def _positions(keys: tuple[str, ...]) -> dict[str, int]:
    return columns.find_columns(keys, columns.BOLD)


def parse_bold_json(lines: Iterable[str], name: str) -> Iterator[SourceRecord | Skipped]:
    """Records of JSON Lines, or of one JSON document: a record, a list of them or a page of them."""
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for count, (number, line) in enumerate(numbered):
        if count == 0 and not ('"processid"' in line or line.rstrip().endswith("}")):
            line = _whole_document(chain([line], (rest for _, rest in numbered)), name)
        origin = f"{name}, line {number}"
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            yield Skipped("", f"not valid JSON ({getattr(error, 'msg', 'too large or deep')})", origin)
            continue
        documents = value.get("data", [value]) if isinstance(value, dict) else value
        for document in documents if isinstance(documents, list) else [documents]:
            if isinstance(document, dict) and "processid" in document:
                yield bold_record(document, origin)
            else:
                yield Skipped("", "not a BOLD record: it has no processid", origin)


def _whole_document(lines: Iterable[str], name: str) -> str:
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        size += len(line) + 64  # a short line costs more memory than its text
        if size > limits.WHOLE_FILE_SIZE:
            raise LimitError(f"{name}: too large for one JSON document; use JSON Lines")
    return "\n".join(parts)
