import shutil
from dataclasses import replace

import pytest

from assign.prepare import prepare
from refdb import curation
from refdb.ingest import import_records
from refdb.markers import COI
from refdb.reference import Reference
from refdb.simulate import Simulation
from refdb.simulate.simulation import World


@pytest.fixture(scope="session")
def specimens():
    return list(Simulation(species=25, specimens=300).records())


@pytest.fixture(scope="session")
def first_release(tmp_path_factory, specimens, conspec):
    """A curator's reference of two markers, with a panel and two decisions, and its pack."""
    folder = tmp_path_factory.mktemp("curator")
    world = World(COI, "panel")
    panel = [replace(record, source="file") for record in world.specimens(world.next_species(), 3)]
    with Reference.open(folder / "curator.db", create=True) as reference:
        import_records(reference, specimens, "COI")
        import_records(reference, Simulation("trnL", species=5, specimens=20).records(), "trnL")
        import_records(reference, panel, "COI", contaminants=True)
        curation.exclude(reference, specimens[0].accession, "poor read")
        curation.relabel(reference, specimens[-1].accession, specimens[-1].lineage["genus"], "a larva")
        prepare(reference)
    conspec("pack", folder / "first.conspec", "--credit", "The Fell Museum", "--db", folder / "curator.db")
    return folder


@pytest.fixture
def curator(first_release, tmp_path):
    return shutil.copy(first_release / "curator.db", tmp_path / "curator.db")


@pytest.fixture
def pack(first_release, tmp_path):
    return shutil.copy(first_release / "first.conspec", tmp_path / "first.conspec")


@pytest.fixture
def station(tmp_path):
    return tmp_path / "station" / "reference.db"


@pytest.fixture
def add():
    """`add(db, record, accession="S1", ...)` imports the record with those fields changed."""

    def add(db, record, **fields):
        with Reference.open(db, create=True) as reference:
            report = import_records(reference, [replace(record, **fields)], record.marker)
        assert not report.skipped

    return add
