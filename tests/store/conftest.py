from functools import partial

import pytest

from refdb.ingest import import_records
from refdb.reference import Reference
from tests.store.building import MARKER, herd


@pytest.fixture
def reference(tmp_path):
    with Reference.open(tmp_path / "reference.db", create=True) as opened:
        yield opened


@pytest.fixture
def add(reference):
    return partial(import_records, reference, marker=MARKER)


@pytest.fixture
def stocked(tmp_path):
    """The path of a closed reference with one species at each depth level."""
    path = tmp_path / "stocked.db"
    with Reference.open(path, create=True) as opened:
        import_records(opened, herd("Aus bus", 12) + herd("Aus cus", 4) + herd("Dus eus", 1), MARKER)
    return path
