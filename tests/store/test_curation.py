import pytest

from refdb import curation
from refdb.errors import InputError, UnknownTaxonError
from tests.store.building import ROOT, depths, herd, mutated, record, statuses


def test_decisions_can_be_undone_in_turn(reference, add):
    add(herd("Aus bus", 3) + herd("Aus cus", 1))
    untouched = reference.fingerprint()
    curation.relabel(reference, "bus0", "aus_cus", "dissected")
    assert depths(reference) == {"Aus bus": 2, "Aus cus": 2}
    curation.exclude(reference, "bus0", "a mixed trace")
    assert depths(reference) == {"Aus bus": 2, "Aus cus": 1}
    assert [each.state for each in curation.log(reference, "bus0")] == ["superseded", "in force"]
    assert curation.undo(reference).reason == "a mixed trace"
    assert depths(reference) == {"Aus bus": 2, "Aus cus": 2}
    curation.restore(reference, "bus0", "the first name was right")
    assert reference.fingerprint() == untouched
    assert [each.action for each in curation.log(reference)] == ["relabel", "exclude", "restore"]


def test_a_decision_outlives_a_new_version_a_removal_and_a_twin(reference, add):
    add([record("MN000001.1", source="ncbi"), record("other")])
    curation.exclude(reference, "MN000001", "a contaminant")
    add([record("MN000001.2", source="ncbi")])
    assert statuses(reference)["MN000001.2"] == "excluded"
    with reference.transaction():
        reference.sql.execute("DELETE FROM records WHERE source = 'ncbi'")
    add([record("MN000001.3", source="ncbi"), record("ABCD001-20", source="bold", aliases=("MN000001",))])
    assert depths(reference) == {"Aus bus": 1}


def test_restore_accepts_a_held_record_for_good(reference, add):
    add([*herd("Aus bus", 10), record("odd", sequence=mutated(ROOT, 70, 1))])
    curation.restore(reference, "odd", "a true island lineage")
    add([record("more")])
    assert depths(reference) == {"Aus bus": 12}
    curation.undo(reference)
    assert statuses(reference)["odd"] == "held"


def test_a_new_name_must_be_meant(reference, add):
    add(herd("Aus bussoni", 3))
    with pytest.raises(UnknownTaxonError, match=r"did you mean Aus bussoni\? If not, add --new"):
        curation.relabel(reference, "bussoni0", "Aus busoni", "why")
    curation.relabel(reference, "bussoni0", "Aus novus", "described last year", new=True)
    assert reference.find_taxon("Aus novus").lineage["family"] == "Aidae"
    assert curation.relabel(reference, "bussoni1", "Aus sp.", "a larva")[0].taxon == "Aus"
    assert depths(reference) == {"Aus bussoni": 1, "Aus novus": 1}


def test_a_refused_decision_leaves_nothing(reference, add):
    add(herd("Aus bus", 2))
    add([record("bus0")], marker="other")
    for accessions, reason, message in (
        (["bus1", "nobody"], "why", 'no record "nobody"'),
        (["bus1"], " ", "needs a reason"),
        (["bus0"], "why", "choose one with --marker"),
    ):
        with pytest.raises(InputError, match=message):
            curation.exclude(reference, accessions, reason)
    with pytest.raises(InputError, match="no decision to undo"):
        curation.undo(reference)


def test_excluding_the_last_specimen_empties_the_marker(reference, add):
    add([record("only")])
    curation.exclude(reference, "only", "why")
    assert (reference.markers(), depths(reference)) == ([], {})
    assert reference.sql.execute("SELECT count(*) FROM derived").fetchone() == (0,)
    curation.restore(reference, "only", "why not", marker="gene")
    assert depths(reference) == {"Aus bus": 1}
