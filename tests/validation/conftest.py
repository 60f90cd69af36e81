import pytest

from assign.identify import Identifier
from assign.settings import Settings
from refdb.ingest import import_records
from refdb.reference import Reference


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Write records, and perhaps a contaminant panel, to a new reference."""

    def write(records, panel=(), marker="COI"):
        path = tmp_path_factory.mktemp("reference") / "reference.db"
        with Reference.open(path, writable=True, create=True) as reference:
            report = import_records(reference, records, marker)
            assert not report.skipped
            if panel:
                import_records(reference, panel, marker, contaminants=True)
        return path

    return write


@pytest.fixture(scope="session")
def run_on():
    """Call `audit` or `evaluate` on a reference file."""

    def run(function, path, settings=Settings(membership=False), **options):  # noqa: B008
        with Reference.open(path) as reference:
            return function(Identifier(reference, settings), **options)

    return run
