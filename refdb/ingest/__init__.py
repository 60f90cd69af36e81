"""Add records to a reference, all or not at all."""

from refdb.ingest.importing import import_files, import_records
from refdb.ingest.report import ImportReport

__all__ = ["ImportReport", "import_files", "import_records"]
