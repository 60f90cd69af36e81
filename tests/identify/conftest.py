from dataclasses import replace

import pytest

from assign.identify import Identifier
from assign.settings import Settings
from refdb.ingest import import_records
from refdb.markers import COI
from refdb.records import Query
from refdb.reference import Reference
from refdb.simulate.simulation import World


@pytest.fixture
def world():
    return World(COI, 7)


@pytest.fixture
def background(world):
    """Twelve species of one class, with five specimens each."""
    species = [world.next_species(new=rank) for rank in ["class", *["genus", "family", "order"] * 4][:12]]
    return [record for each in species for record in world.specimens(each, 5)]


@pytest.fixture
def identifier_of(tmp_path):
    """Build a reference from records, and return a function from sequences to their results."""
    references = []

    def build(records, *, contaminants=(), **choices):
        reference = Reference.open(tmp_path / f"{len(references)}.db", create=True)
        references.append(reference)
        import_records(reference, [replace(record) for record in records], None)
        if contaminants:
            import_records(reference, contaminants, None, contaminants=True)
        identifier = Identifier(reference, Settings(**choices))

        def identify(*sequences):
            results = list(identifier.identify(Query("q", sequence) for sequence in sequences))
            return results if len(results) > 1 else results[0]

        identify.identifier = identifier
        return identify

    yield build
    for reference in references:
        reference.close()
