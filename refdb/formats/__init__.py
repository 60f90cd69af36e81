"""Every file that conspec reads, and the formats that it exports."""

from collections.abc import Iterator
from pathlib import Path

from refdb.records import Skipped, SourceRecord


def read_records(path: Path, *, taxonomy: Path | None = None) -> Iterator[SourceRecord | Skipped]:
    """Each record of a reference file, or why it cannot be used. The content decides the format."""
    from refdb.formats import references

    return references.read_records(Path(path), Path(taxonomy) if taxonomy else None)
