import csv
import gzip
import io
import shutil
import subprocess
from collections import Counter

import pytest

from refdb.export import FORMATS, Selection, export
from refdb.formats.writers import WRITERS, Ids
from refdb.ingest import import_files, import_records
from refdb.records import SourceRecord
from refdb.reference import Reference
from refdb.store.records import iter_records
from tests.formats.samples import LINEAGE, dna

ANIMAL = LINEAGE | {"kingdom": "Animalia"}


def record(accession, seed, **names):
    lineage = {rank: name for rank, name in (ANIMAL | names).items() if name}
    synonyms = {"species": ("Xus bus",)} if lineage.get("species") == "Aus bus" else {}
    return SourceRecord(accession, dna(300, seed), lineage, synonyms=synonyms)


RECORDS = [
    *(record(f"B{number}", 1) for number in range(4)),
    record("B9", 1, subspecies="Aus bus var. dus"),
    record("odd id;1|" + "x" * 60, 2, species="Aus cus"),
    record("=1", 3, species="Aus x hybridus"),
    record("gap", 4, order=None, family="Didae", genus="Dus", species="Dus eus"),
    record("open", 5, species="Aus sp. 1"),
    record("family", 6, genus=None, species=None),
    record("fly", 7, genus="Ormosia", species="Ormosia alba"),
    SourceRecord("tree", dna(300, 8), {"kingdom": "Plantae", "genus": "Ormosia", "species": "Ormosia alba"}),
]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "reference.db"
    with Reference.open(path, create=True) as reference:
        assert not import_records(reference, RECORDS, "16S").skipped
        import_records(
            reference, [record("human", 9, genus="Homo", species="Homo sapiens")], "16S", contaminants=True
        )
    return path


def content(path, ranks):
    with Reference.open(path) as reference:
        return Counter(
            (each.sequence, *map(reference.taxon(each.taxon_id).lineage.get, ranks))
            for each in iter_records(reference, status="counted", contaminant=False)
        )


def titles(text):
    return [line[1:].split()[0] for line in text.splitlines() if line.startswith(">")]


@pytest.mark.parametrize("format_name", FORMATS)
def test_an_export_imports_again(db, tmp_path, format_name):
    with Reference.open(db) as reference:
        report = export(reference, tmp_path / "out.fasta.gz", format_name)
    assert report.written == len(RECORDS) == gzip.decompress(report.files[0].read_bytes()).count(b">")
    with Reference.open(tmp_path / "again.db", create=True) as again:
        import_files(
            again, report.files[:1], "16S", taxonomy=report.files[1] if format_name == "qiime2" else None
        )
    named = ["genus", "species", "subspecies"]
    ranks = {"fasta": named, "blast": named, "sintax": [*ANIMAL, "subspecies"]}.get(format_name, ANIMAL)
    assert content(tmp_path / "again.db", ranks) == content(db, ranks)


def test_what_each_format_looks_like(conspec, db, tmp_path):
    for format_name in FORMATS:
        conspec(
            "export",
            "--db",
            db,
            "--taxon",
            "Dus",
            "--format",
            format_name,
            "-o",
            tmp_path / f"{format_name}.fa",
        )
    assert {path.name: path.read_text().replace(dna(300, 4) + "\n", "") for path in tmp_path.iterdir()} == {
        "fasta.fa": ">gap Dus eus\n",
        "sintax.fa": ">gap;tax=k:Animalia,p:Arthropoda,c:Insecta,f:Didae,g:Dus,s:Dus_eus;\n",
        "qiime2.fa": ">gap\n",
        "qiime2.taxonomy.tsv": "Feature ID\tTaxon\n"
        "gap\tk__Animalia; p__Arthropoda; c__Insecta; o__; f__Didae; g__Dus; s__Dus_eus\n",
        "dada2.fa": ">Animalia;Arthropoda;Insecta;order_Didae;Didae;Dus;Dus_eus;\n",
        "dada2.species.fasta": ">gap Dus eus\n",
        "blast.fa": ">gap Dus eus\n",
        "blast.taxid_map.txt": "",
    }


def test_filters(conspec, db, file):
    def exported(*options):
        return titles(conspec("export", "--db", db, *options).stdout)

    deep = ["B0", "B1", "B2", "B3", "B9"]
    assert exported("--taxon", "Aus_bus", "--taxon", "Didae") == [*deep, "gap"]
    assert exported("--checklist", file("Xus bus\nAus absens\n")) == exported("--grade", "a,b") == deep
    assert exported("--taxon", "Didae", "--contaminants") == ["gap", "human"]
    assert (
        "passes the filters"
        in conspec("export", "--db", db, "--taxon", "Dus", "--grade", "A", status=1).stderr
    )


def test_a_primer_pair_cuts_the_amplicon(demo_db, tmp_path):
    with Reference.open(demo_db) as reference:
        report = export(reference, tmp_path / "leray.fasta", selection=Selection(primers="Leray"))
        whole = {each.accession: each.sequence for each in iter_records(reference, marker="COI")}
    lines = report.files[0].read_text().splitlines()
    cuts = dict(zip(titles("\n".join(lines)), lines[1::2], strict=True))
    full = [name for name in cuts if len(whole[name]) == 658]
    assert len(full) > 50 and all(cuts[name] == whole[name][345:] for name in full)


def test_refusals_lose_nothing(conspec, db, demo_db, file):
    old = file("old")
    conspec("export", "--db", db, "--taxon", "Nus", "-o", old, status=1)
    assert old.read_text() == "old"
    assert "overwrite" in conspec("export", "--db", db, "-o", db, status=1).stderr
    assert "--marker" in conspec("export", "--db", demo_db, status=1).stderr
    assert "add -o" in conspec("export", "--db", db, "--format", "qiime2", status=1).stderr


def test_ids_are_made_unique():
    ids = Ids(WRITERS["blast"])
    assert [ids.take(name) for name in ("a b", "A|B", "a_b_2", "a_b")] == ["a_b", "A_B_2", "a_b_2_2", "a_b_3"]


@pytest.mark.skipif(not shutil.which("vsearch"), reason="needs vsearch")
def test_vsearch_classifies_with_the_export(conspec, db, file, tmp_path):
    conspec("export", "--db", db, "--format", "sintax", "-o", tmp_path / "ref.fasta")
    command = ["vsearch", "--sintax", file(f">q\n{dna(300, 4)}\n"), "--db", tmp_path / "ref.fasta"]
    assert "s:Dus_eus(1.00)" in subprocess.check_output([*command, "--tabbedout", "-", "--quiet"], text=True)


@pytest.mark.skipif(not shutil.which("makeblastdb"), reason="needs BLAST")
def test_makeblastdb_takes_the_export(conspec, db, tmp_path):
    copy = shutil.copy(db, tmp_path / "copy.db")
    with Reference.open(copy, writable=True) as reference, reference.transaction():
        reference.sql.execute("UPDATE taxa SET ncbi_taxid = 91 WHERE name = 'Aus'")
    conspec("export", "--db", copy, "--format", "blast", "-o", tmp_path / "ref.fasta")
    assert "B0\t91\n" in (tmp_path / "ref.taxid_map.txt").read_text()
    command = "makeblastdb -in ref.fasta -dbtype nucl -parse_seqids -taxid_map ref.taxid_map.txt"
    assert f"added {len(RECORDS)} sequences" in subprocess.check_output(
        command.split(), cwd=tmp_path, text=True
    )


def test_checklist(conspec, db, file):
    names = "Aus bus (Smith, 1900)|Xus bus|aus_cus|Aus bus var. dus|Aus buss|Aus absens|Ormosia alba|Aidae"
    result = conspec("checklist", file(names.replace("|", "\n")), "--db", db, "--format", "csv")
    columns = ("status", "species", "specimens", "to_testable", "collect", "suggestion")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [tuple(map(row.get, columns)) for row in rows] == [
        ("resolved", "Aus bus", "5", "0", "5", ""),
        ("resolved", "Aus bus", "5", "0", "5", ""),
        ("resolved", "Aus cus", "1", "2", "9", ""),
        ("resolved", "Aus bus", "5", "0", "5", ""),
        ("suggestion", "", "", "", "", "Aus bus"),
        ("absent", "", "0", "3", "10", ""),
        ("ambiguous", "", "", "", "", "Ormosia alba (Aidae); Ormosia alba (Plantae)"),
        ("not_species", "", "", "", "", ""),
    ]
    assert rows[1]["note"] == "a synonym of Aus bus" and "4 resolved, 1 absent" in result.stderr
