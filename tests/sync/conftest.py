import pytest

from refdb.markers import COI
from refdb.simulate.simulation import World
from tests.sync.mock_bold import MockBold
from tests.sync.mock_ncbi import MockNcbi


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    for constant in ("web.FIRST_WAIT", "sync.eutils.INTERVAL", "sync.eutils.INTERVAL_WITH_KEY"):
        monkeypatch.setattr(f"refdb.{constant}", 0)
    monkeypatch.setattr("refdb.sync.portal.INTERVAL", 0)
    monkeypatch.setattr("refdb.sync.portal.PAGE", 7)
    monkeypatch.setattr("refdb.sync.ncbi.BATCH", 7)
    monkeypatch.setattr("refdb.sync.eutils.SEARCH_PAGE", 8)


class Stock:
    """One genus of three species, with 10, 6 and 3 specimens, and more sequences on demand."""

    def __init__(self):
        self.world = World(COI, 7)
        first = self.world.next_species()
        self.species = [first, *(self.world.congener(first, 0.05) for _ in range(2))]
        self.genus = first.names["genus"]
        self.names = [each.names["species"] for each in self.species]
        self.records = [
            record
            for species, size in zip(self.species, (10, 6, 3), strict=True)
            for record in self.world.specimens(species, size, theta=2)
        ]

    def another(self, index=0):
        (record,) = self.world.specimens(self.species[index], 1)
        return record.lineage, record.sequence

    def stranger(self, **names):
        (record,) = self.world.specimens(self.world.next_species(new="phylum"), 1)
        return record.lineage | names, record.sequence


@pytest.fixture
def stock():
    return Stock()


@pytest.fixture
def ncbi(monkeypatch, stock):
    with MockNcbi() as service:
        monkeypatch.setenv("CONSPEC_NCBI_URL", f"{service.url}/entrez/eutils/")
        for record in stock.records:
            service.add(record.lineage, record.sequence)
        yield service


@pytest.fixture
def bold(monkeypatch, stock):
    with MockBold() as service:
        monkeypatch.setenv("CONSPEC_BOLD_URL", f"{service.url}/api")
        for record in stock.records:
            service.add(record.lineage, record.sequence)
        yield service


@pytest.fixture
def db(tmp_path):
    return tmp_path / "reference.db"
