"""Names as people type them into sheets make no false taxa."""

import pytest

from refdb.checklist import coverage
from refdb.errors import UnknownTaxonError
from refdb.ingest import import_files
from tests.store.building import MARKER, depths, herd, sequence_of


@pytest.fixture
def sheet(reference, add, tmp_path):
    """Import one row, beside three of Pieris napi."""
    add(herd("Pieris napi", 3))

    def run(species, genus=""):
        path = tmp_path / "sheet.csv"
        rows = (
            f"1,,Pieris napi,{sequence_of('Pieris napi')}\n2,{genus},{species},{sequence_of('Pieris napi')}"
        )
        path.write_text(f"id,genus,species,sequence\n{rows}\n")
        return import_files(reference, [path], MARKER)

    return run


@pytest.mark.parametrize(
    ("species", "genus"), [("P. napi", ""), ("P.napi", ""), ("Pi. napi", ""), ("napi", "P.")]
)
def test_an_abbreviated_genus_is_asked_for(reference, sheet, species, genus):
    (skipped,) = sheet(species, genus).skipped
    assert "in full" in skipped.reason
    assert depths(reference) == {"Pieris napi": 4}


@pytest.mark.parametrize(
    "species", ["P. napi", "P.napi", "Pi. napi", "Pieris napi female", "Pieris napi pupa"]
)
def test_these_are_the_species_itself(reference, sheet, species):
    sheet(species, "Pieris")
    assert depths(reference) == {"Pieris napi": 5}
    assert not reference.search_taxa("Pieris", "subspecies")


@pytest.mark.parametrize(
    "name", ["not identified", "No ID", "negative control", "Pieris larva", "Pieridae butterfly", "PCR blank"]
)
def test_remarks_are_no_species(reference, sheet, name):
    sheet(name)
    assert depths(reference) == {"Pieris napi": 4}


def test_a_wrong_genus_cell_does_not_move_the_species(reference, sheet):
    assert [remark.outcome for remark in sheet("Pieris napi", "Erebia").remarks] == ["disputed"]
    assert reference.find_taxon("Pieris napi").lineage["genus"] == "Pieris"


@pytest.mark.parametrize(("name", "slips"), [("nappi", 1), ("npai", 1), ("napo", 1), ("rapae", 0)])
def test_a_likely_slip_is_pointed_out_once(sheet, name, slips):
    assert ["beside Pieris napi" in each.reason for each in sheet(f"Pieris {name}").remarks] == [True] * slips
    assert not sheet(f"Pieris {name}").remarks


def test_abbreviations_in_lists_and_look_ups(reference, sheet, tmp_path):
    path = tmp_path / "list.txt"
    path.write_text("P.napi\nPieris rapae\nP. napi\nE. ligea\n")
    rows = [(row.name, row.status, row.suggestion) for row in coverage(reference, path)]
    assert rows == [
        ("P.napi", "suggestion", ("Pieris napi",)),
        ("Pieris rapae", "absent", ()),
        ("Pieris napi", "resolved", ()),
        ("E. ligea", "not_species", ()),
    ]
    with pytest.raises(UnknownTaxonError, match="did you mean Pieris napi"):
        reference.find_taxon("P. napi", "species")
