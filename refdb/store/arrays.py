"""Named arrays in the `derived` table, cut into parts so that none needs a second copy in memory."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

PART_BYTES = 1 << 20


def save_arrays(
    sql: sqlite3.Connection, marker: str, kind: str, fingerprint: str, arrays: Mapping[str, NDArray[Any]]
) -> None:
    family = kind.partition("/")[0]
    sql.execute(
        "DELETE FROM derived WHERE marker = ?1 AND (kind = ?2 OR instr(kind, ?2 || '/') = 1)",
        (marker, family),
    )
    for name, array in arrays.items():
        layout = json.dumps(dtype_to_descr(array.dtype)), json.dumps(array.shape)
        content = _bytes_of(np.ascontiguousarray(array))
        for start in range(0, max(len(content), 1), PART_BYTES):
            part = content[start : start + PART_BYTES]
            sql.execute(
                "INSERT INTO derived VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (marker, kind, fingerprint, name, *layout, start, checksum(part), part),
            )


def load_arrays(
    sql: sqlite3.Connection, marker: str, kind: str, fingerprint: str
) -> dict[str, NDArray[Any]] | None:
    arrays: dict[str, NDArray[Any]] = {}
    parts = sql.execute(
        "SELECT name, dtype, shape, start, checksum, data FROM derived"
        " WHERE marker = ? AND kind = ? AND fingerprint = ?",
        (marker, kind, fingerprint),
    )
    missing = 0
    for name, dtype, shape, start, expected, data in parts:
        if checksum(data) != expected:
            return None  # damaged, so the caller makes them anew
        if name not in arrays:
            arrays[name] = np.empty(json.loads(shape), descr_to_dtype(json.loads(dtype)))
            missing += arrays[name].nbytes
        _bytes_of(arrays[name])[start : start + len(data)] = data
        missing -= len(data)
    return arrays if arrays and not missing else None


def checksum(part: bytes | memoryview) -> int:
    """A sum of 64-bit words, which keeps pace with the disk where a CRC would not."""
    words = np.frombuffer(part, np.int64, len(part) // 8)
    return int(words.sum()) ^ sum(part[words.nbytes :])


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
