import importlib
from pathlib import Path

import pytest

from assign.identify import Identifier
from assign.scan import scan
from assign.settings import Settings
from assign.trees.export import as_arrays
from assign.trees.mcmc import sample
from assign.trees.place import as_batch, place
from refdb.formats import read_records
from refdb.ranks import SPECIES
from refdb.records import Query
from refdb.reference import Reference

CASES = ("aglais", "melanargia", "lasiommata", "polyommatus_absent", "pieris_absent")


@pytest.fixture
def case(shared, monkeypatch, request):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    return next(
        each for each in importlib.import_module("tree_cases").read_cases() if each.name == request.param
    )


@pytest.mark.parametrize("case", [*CASES, "lysandra"], indirect=True)
def test_mcmc_agrees_with_mrbayes(case):
    found = sample(*as_arrays(case.evidence), 1, target_error=0.015).posterior
    assert found[case.rows(), SPECIES] == pytest.approx(list(case.expected.values()), abs=0.05)


KNOWN_MISS = pytest.mark.xfail(reason="one tree cannot stand for this radiation", strict=True)


@pytest.mark.parametrize("case", [*CASES, pytest.param("lysandra", marks=KNOWN_MISS)], indirect=True)
def test_place_is_near_mrbayes(case):
    found = place(*as_batch(*as_arrays(case.evidence)))[0]
    assert found[case.rows(), SPECIES] == pytest.approx(list(case.expected.values()), abs=0.15)


def test_neanderthals_are_assigned_and_a_modern_stretch_is_found(shared, conspec, tmp_path):
    data, path = shared / "data" / "hvr1_hominins.fasta.gz", tmp_path / "hominins.db"
    conspec("import", data, "--marker", "HVR1", "--db", path)
    records = list(read_records(data))
    modern, name = records[0], "Homo neanderthalensis"
    ancient = [record for record in records if record.lineage["species"] == name]
    assert len(ancient) == 6
    with Reference.open(path) as reference:
        for record in ancient:
            settings = Settings(membership=False, exclude=(record.accession, modern.accession))
            identifier, own = Identifier(reference, settings), record.sequence
            whole = scan(identifier, Query("whole", own))
            assert (whole.taxon, whole.chimera) == (name, False)
            assert min(window.p for window in whole.windows) > 0.5
            spliced = Query("spliced", own[:115] + modern.sequence[115:235] + own[235:])
            found = scan(identifier, spliced, reference.find_taxon(name).id)
            assert (found.splice.inside, found.splice.outside) == ("Homo sapiens", name)
            assert {w.best for w in found.windows if w.start > 115 and w.end <= 235} == {"Homo sapiens"}
