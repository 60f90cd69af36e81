from dataclasses import replace

import pytest

from refdb.depth import list_depth
from refdb.errors import InputError
from refdb.ingest import import_files, import_records
from refdb.records import Skipped
from refdb.sequence import reverse_complement
from refdb.simulate import Simulation
from refdb.store.records import find_records
from refdb.store.summary import summarise
from tests.store.building import (
    MARKER,
    ROOT,
    depths,
    dump,
    herd,
    mutated,
    record,
    sequence_of,
    statuses,
    write_fasta,
)


def test_every_record_is_accounted_for_and_a_second_import_changes_nothing(reference, add):
    records = [
        *herd("Aus bus", 3),
        record("bus0"),
        record("bus0", "Aus cus"),
        record("bus1", sequence=sequence_of("Aus bus", "other")),
        replace(record("nameless"), lineage={}, raw_name=""),
        Skipped("bad", "not DNA"),
    ]
    first = add(records)
    assert first.counts() == {
        "read": 8,
        "added": 5,
        "changed": 0,
        "unchanged": 0,
        "merged": 1,
        "skipped": 2,
        "held": 0,
    }
    assert depths(reference) == {"Aus bus": 4, "Aus cus": 1}
    before = dump(reference)
    assert add(records).counts() == first.counts() | {"added": 0, "unchanged": 5}
    assert dump(reference) == before


def test_identical_sequences_are_one_haplotype_but_keep_their_count(reference, add):
    add(herd("Aus bus", 4, sequence=ROOT))
    assert [(each.specimens, each.haplotypes) for each in list_depth(reference)] == [(4, 1)]


def test_a_generic_record_on_the_other_strand_is_the_same_record(reference, add):
    add([record("a", sequence=ROOT)])
    assert add([record("a", sequence=reverse_complement(ROOT))], marker="GENE").unchanged == 1


def test_another_files_use_of_an_id_overwrites_only_when_asked(reference, add):
    add([record("S1"), record("S2")])
    add([record("S1", "Aus cus")])
    assert depths(reference) == {"Aus bus": 2, "Aus cus": 1}
    assert add([record("S2", "Aus dus")], replace=True).changed == 1
    assert depths(reference) == {"Aus bus": 1, "Aus cus": 1, "Aus dus": 1}


def test_a_service_never_overwrites_a_local_voucher(reference, add):
    add([record("S1", source="local")])
    add([record("S1", "Aus cus", source="bold")])
    assert depths(reference) == {"Aus bus": 1, "Aus cus": 1}


def test_a_new_name_for_the_same_sequence_is_a_renaming(reference, add):
    add([record("a", sequence=ROOT)])
    assert add([record("a", "Aus cus", ROOT)]).remarks[0][:3] == ("renamed", "a", "Aus bus is now Aus cus")
    assert depths(reference) == {"Aus cus": 1}


def test_versions_of_an_accession_count_once(reference, add):
    add([record("MN000001.2")])
    add([record("MN000001.1")])
    assert statuses(reference) == {"MN000001.2": "counted", "MN000001.1": "duplicate"}


def test_numbered_specimens_of_one_accession_all_count(reference, add):
    records = [record(f"MN000001.{number}", sequence=ROOT) for number in (1, 2, 3)]
    add(records)
    assert add(records[::-1]).unchanged == 3
    assert depths(reference) == {"Aus bus": 3}


@pytest.mark.parametrize("step", [1, -1])
def test_a_specimen_in_bold_and_genbank_counts_once(reference, add, step):
    bold = record("ABCD001-20", source="bold", aliases=("MN000001",))
    genbank = record("MN000001.1", "Aus sp. 1", bold.sequence, source="ncbi", latitude=1.5, longitude=-2.5)
    for each in [bold, genbank][::step]:
        add([each])
    (specimen,) = reference.specimens_of(reference.find_taxon("Aus").id, MARKER)
    assert (specimen.accession, specimen.place) == ("ABCD001-20", "1,-3")
    with reference.transaction():
        reference.sql.execute("UPDATE records SET withdrawn = 1 WHERE source = 'bold'")
    assert statuses(reference) == {"ABCD001-20": "withdrawn", "MN000001.1": "counted"}


def test_one_process_id_with_two_markers_is_two_records(reference, add):
    records = [record("ABCD001-20", source="bold", marker=marker) for marker in ("28S", "ITS2")]
    assert "its marker is ITS2" in add(records, marker="28S").skipped[0].reason
    add(records, marker=None)
    assert [(each.marker, each.specimens) for each in list_depth(reference)] == [("28S", 1), ("ITS2", 1)]


def test_a_foreign_sequence_is_held_and_does_not_inflate_theta(reference, add):
    add(herd("Aus bus", 10))
    clean = list_depth(reference)
    report = add([record("foreign", sequence=mutated(ROOT, 70, 1))])
    assert [remark.accession for remark in report.held] == ["foreign"]
    assert list_depth(reference) == clean


def test_a_foreign_sequence_that_came_first_is_held_later(reference, add):
    add([record("foreign", sequence=mutated(ROOT, 70, 1))])
    assert [remark.accession for remark in add(herd("Aus bus", 10)).held] == ["foreign"]


@pytest.mark.parametrize(("others", "changes"), [(1, 35), (4, 70)])
def test_a_deep_split_is_not_held(add, others, changes):
    lineage = mutated(sequence_of("Aus bus"), changes, 1)
    split = [record(f"split{number}", sequence=mutated(lineage, 2, number)) for number in range(others)]
    assert add(herd("Aus bus", 10) + split).held == []


def test_a_fragment_from_the_other_end_is_not_held(reference):
    whole = next(Simulation().records())
    halves = [replace(whole, accession=f"left{number}", sequence=whole.sequence[:320]) for number in range(9)]
    report = import_records(reference, [*halves, replace(whole, sequence=whole.sequence[340:])], "COI")
    assert (report.added, report.held) == (10, [])


def test_the_sequence_decides_the_marker(reference):
    for marker in ("COI", "trnL"):
        assert (
            "wrong marker"
            in import_records(reference, [record("bee", marker=marker)], marker).skipped[0].reason
        )
    assert reference.markers() == []


def test_the_panel_adds_no_depth_and_info_tells_when_it_is_missing(reference, add):
    add(herd("Aus bus", 2))
    assert "No contaminant panel for gene" in summarise(reference).notes()[0]
    add([record("human", "Homo sapiens"), record("bus0")], contaminants=True)
    assert depths(reference) == {"Aus bus": 2}
    assert (summarise(reference).notes(), summarise(reference).markers[0].contaminants) == ([], 2)


def test_a_sheet_attaches_places_that_later_imports_keep(reference, add, tmp_path):
    records = [record("MN000001.1"), record("b", aliases=("ABCD001-20",)), record("c")]
    add(records)
    sheet = tmp_path / "places.csv"
    sheet.write_text(
        "id,latitude,longitude,voucher\nMN000001,1.5,2.5,V1\nABCD001-20,8,9,\nzz,1,1,\nMN000001,7,7,\n"
    )
    report = import_files(reference, [], None, specimens=sheet)
    assert report.placed == 2
    assert sorted(remark.outcome for remark in report.remarks) == ["conflicting", "unmatched"]
    before = dump(reference)
    import_files(reference, [], None, specimens=sheet)
    add(records)
    assert dump(reference) == before
    assert (list_depth(reference)[0].localities, find_records(reference, "MN000001")[0].voucher) == (2, "V1")


def test_a_failure_in_the_last_file_undoes_the_first(reference, add, tmp_path):
    add(herd("Aus bus", 2))
    before = dump(reference)
    good, sheet = write_fasta(tmp_path / "good.fasta", herd("Aus cus", 2)), tmp_path / "places.csv"
    (tmp_path / "bad.fasta").write_text(">p;tax=s:Aus_bus;\nMKLFEEQPLLIE\n")
    sheet.write_text("id,country\nnobody,Peru\n")
    with pytest.raises(InputError, match=r"bad\.fasta"):
        import_files(reference, [good, tmp_path / "bad.fasta"], MARKER)
    with pytest.raises(InputError, match="none of its ids"):
        import_files(reference, [good], MARKER, specimens=sheet)
    assert dump(reference) == before


def test_real_species_with_deep_splits_lose_no_specimen(reference, shared):
    data = shared / "data"
    report = import_files(
        reference, [data / "coi_deep_species.fasta.gz", data / "coi_drosophila.fasta.gz"], "COI"
    )
    assert (report.added, report.skipped, report.held) == (1693 + 615, [], [])
