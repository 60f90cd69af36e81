from itertools import permutations

import pytest

from refdb.errors import UnknownTaxonError
from refdb.ingest import import_files, import_records
from refdb.records import SourceRecord
from refdb.reference import Reference
from refdb.store.records import find_records
from tests.store.building import FLY, LEGUME, MARKER, ROOT, depths, herd, record, sequence_of


def write_taxdump(folder, top_rank="superkingdom"):
    nodes = [
        (1, 1, "no rank", "root"),
        (2759, 1, top_rank, "Eukaryota"),
        (3, 2759, "kingdom", "Metazoa"),
        (4, 3, "phylum", "Arthropoda"),
        (5, 4, "class", "Insecta"),
        (6, 5, "order", "Diptera"),
        (7, 6, "family", "Aidae"),
        (8, 7, "genus", "Aus"),
        (9, 8, "species", "Aus bus"),
    ]
    files = {
        "nodes": [(taxid, parent, rank, "", 1, 1, 1, 1, 5, 0) for taxid, parent, rank, _ in nodes],
        "names": [(node[0], node[3], "", "scientific name") for node in nodes]
        + [(9, "Olda bus", "", "synonym")],
        "merged": [(90, 9)],
        "delnodes": [(91,)],
    }
    folder.mkdir()
    for name, rows in files.items():
        (folder / f"{name}.dmp").write_text("".join("\t|\t".join(map(str, row)) + "\t|\n" for row in rows))
    return folder


def fasta_by_taxid(path, taxids):
    path.write_text(
        "".join(f">T{taxid} taxid={taxid};\n{sequence_of('Aus bus', taxid)}\n" for taxid in taxids)
    )
    return path


def test_a_homonym_is_two_taxa_and_a_lookup_asks_which(reference, add):
    add([record("fly", "Ormosia alba"), record("tree", "Ormosia rubra", above=LEGUME)])
    with pytest.raises(UnknownTaxonError, match=r'"Ormosia \(Aidae\)" or "Ormosia \(Fabaceae\)"'):
        reference.find_taxon("Ormosia")
    assert reference.find_taxon("ormosia (fabaceae)").lineage["kingdom"] == "Plantae"
    assert reference.find_taxon("Ormosia (Metazoa)").lineage["family"] == "Aidae"


def test_a_family_alone_tells_homonyms_apart(reference, add):
    add([record(family, "Ormosia alba", above={"family": family}) for family in ("Aidae", "Fabaceae")])
    assert [(top.name, top.specimens) for top in reference.children()] == [("Aidae", 1), ("Fabaceae", 1)]


def test_a_bare_homonym_follows_its_species_or_is_listed(reference, add):
    add([record("fly", "Ormosia alba"), record("tree", "Ormosia rubra", above=LEGUME)])
    report = add([record("a", "Ormosia rubra", above={}), record("b", "Ormosia nova", above={})])
    assert depths(reference) == {"Ormosia alba": 1, "Ormosia rubra": 2}
    assert "could be Ormosia (Aidae) or Ormosia (Fabaceae)" in report.skipped[0].reason


def test_merged_taxids_pool_and_deleted_ones_are_listed(reference, tmp_path):
    fasta = fasta_by_taxid(tmp_path / "in.fasta", (9, 90, 91))
    report = import_files(reference, [fasta], MARKER, taxonomy=write_taxdump(tmp_path / "dump"))
    assert depths(reference) == {"Aus bus": 2}
    assert [(each.accession, "deleted" in each.reason) for each in report.skipped] == [("T91", True)]
    assert reference.sql.execute(
        "SELECT genetic_code, ncbi_taxid FROM taxa WHERE rank = 'species'"
    ).fetchall() == [(5, 9)]


def test_superkingdom_and_domain_give_the_same_reference(tmp_path):
    fasta, fingerprints = fasta_by_taxid(tmp_path / "in.fasta", (9, 90)), set()
    for rank in ("superkingdom", "domain"):
        with Reference.open(tmp_path / f"{rank}.db", create=True) as reference:
            import_files(reference, [fasta], MARKER, taxonomy=write_taxdump(tmp_path / rank, rank))
            fingerprints.add(reference.fingerprint())
    assert len(fingerprints) == 1


def test_spellings_of_a_kingdom_are_one_tree(reference, add):
    add([record(name, above=FLY | {"kingdom": name}) for name in ("Animalia", "Metazoa", "Eukaryota")])
    assert [(top.name, top.species, top.specimens) for top in reference.children()] == [("Animalia", 1, 3)]


@pytest.mark.parametrize("synonym_first", [True, False])
def test_a_synonym_pools_with_its_species(reference, add, tmp_path, synonym_first):
    old = [record("old", "Olda bus", sequence_of("Aus bus"))]
    add(old if synonym_first else [])
    import_files(
        reference, [fasta_by_taxid(tmp_path / "f", [9])], MARKER, taxonomy=write_taxdump(tmp_path / "d")
    )
    add([] if synonym_first else old)
    assert depths(reference) == {"Aus bus": 2}
    assert reference.find_taxon("Olda_bus").name == "Aus bus"
    assert find_records(reference, "old")[0].raw_name == "Olda bus"


def test_a_renamed_taxid_keeps_its_taxon(reference, add):
    add([record("MN000001.1", source="ncbi", ncbi_taxid=9), record("mine")])
    before = reference.find_taxon("Aus bus").id
    add([record("MN000001.1", "Cus bus", sequence_of("Aus bus"), source="ncbi", ncbi_taxid=9)])
    after = reference.find_taxon("Aus bus")
    assert (after.id, after.name, after.lineage["genus"]) == (before, "Cus bus", "Cus")
    assert depths(reference) == {"Cus bus": 2}


def test_a_files_taxids_pool_nothing(reference, add):
    add([record("a", "Aus bus", ncbi_taxid=8), record("b", "Aus cus", ncbi_taxid=8)])
    assert depths(reference) == {"Aus bus": 1, "Aus cus": 1}


def test_only_a_subspecies_adds_depth_and_all_keep_their_raw_name(reference, add):
    names = ["Aus sp. AK-2021", "Aus cf. bus", "Aus nr. bus", "Aus bus x Aus cus", "Aus bus var. dus"]
    add([record(f"r{number}", name) for number, name in enumerate(names)])
    assert depths(reference) == {"Aus bus": 1}
    stored = [find_records(reference, f"r{number}")[0] for number in range(5)]
    assert [each.raw_name for each in stored] == names
    assert [each.rank for each in stored] == ["genus"] * 4 + ["subspecies"]


def test_a_lone_open_name_is_evidence_for_its_own_rank(reference, add):
    add([record("worm", above={"phylum": "Annelida", "class": "Polychaeta"})])
    add([SourceRecord("open", ROOT, raw_name="Polychaeta sp.")])
    assert find_records(reference, "open")[0].rank == "class"


def test_a_gap_shows_until_another_lineage_fills_it(reference, add):
    add([record("a", above={rank: name for rank, name in FLY.items() if rank != "order"})])
    assert list(reference.find_taxon("Aus bus").lineage) == [
        "kingdom",
        "phylum",
        "class",
        "family",
        "genus",
        "species",
    ]
    add([record("b", "Aus cus")])
    assert reference.find_taxon("Aus bus").lineage["order"] == "Diptera"


def test_a_local_species_keeps_its_id_under_its_genus(reference, add):
    add([record("mine", "Aus localis", above={}, source="local")])
    before = reference.find_taxon("Aus localis").id
    add(herd("Aus bus", 2, source="ncbi", ncbi_taxid=9))
    after = reference.find_taxon("Aus localis")
    assert (after.id, after.lineage["family"]) == (before, "Aidae")


def test_ncbi_outranks_a_file_and_the_dispute_is_reported(reference, add):
    add([record("a", above=FLY | {"family": "Zidae"}, source="ncbi")])
    report = add([record("b")])
    assert reference.find_taxon("Aus").lineage["family"] == "Zidae"
    assert [remark[:2] for remark in report.remarks] == [("disputed", "Aus")]


def test_the_order_of_imports_does_not_change_the_fingerprint(tmp_path):
    records = [
        record("a", above={}),
        record("b", "Aus cus", above=FLY | {"family": "Bidae"}),
        record("c", above={"class": "Insecta", "family": "Aidae"}),
        record("d", "Fus gus"),
    ]
    fingerprints = set()
    for number, order in enumerate(permutations(records)):
        with Reference.open(tmp_path / f"{number}.db", create=True) as reference:
            import_records(reference, order[:2], MARKER)
            import_records(reference, order[2:], MARKER)
            fingerprints.add(reference.fingerprint())
    assert len(fingerprints) == 1


def test_lookups(stocked):
    with Reference.open(stocked) as reference:
        for slip in ("Aus buss", "Ays bus"):
            with pytest.raises(UnknownTaxonError, match=r"did you mean Aus bus"):
                reference.find_taxon(slip)
        with pytest.raises(UnknownTaxonError, match="rank genus, but a species"):
            reference.find_taxon("Aus", "species")
        assert reference.find_taxon("Aus bus (Linnaeus, 1758)", "species").name == "Aus bus"
        assert [each.name for each in reference.search_taxa("au")] == ["Aus", "Aus bus", "Aus cus"]
        assert [each.name for each in reference.search_taxa("cu", "species")] == ["Aus cus"]
        assert reference.search_taxa("%") == []
        genera = reference.children(reference.find_taxon("Aidae").id)
        assert [(each.name, each.species, each.specimens) for each in genera] == [
            ("Aus", 2, 16),
            ("Dus", 1, 1),
        ]
