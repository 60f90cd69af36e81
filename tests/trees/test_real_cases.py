import importlib
from pathlib import Path

import pytest

from assign.trees.export import as_arrays
from assign.trees.mcmc import sample
from assign.trees.place import as_batch, place
from refdb.ranks import SPECIES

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
