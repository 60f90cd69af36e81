import json

import pytest

from tests.sync.helpers import records


@pytest.fixture(params=["ncbi", "bold"])
def source(request):
    return request.param, request.getfixturevalue(request.param)


def as_json(conspec, *arguments):
    return json.loads(conspec(*arguments, "--format", "json").stdout)


def test_from_a_name_to_a_reference_that_knows_contaminants(conspec, source, stock, db, tmp_path):
    name, service = source
    human = stock.stranger(genus="Homo", species="Homo sapiens")
    for _ in range(12):
        service.add(*human)
    shown = conspec("sync", "--source", name, "--taxon", stock.genus, "--marker", "coi", "--db", db).stdout
    assert "Records: 19 added, 0 changed, 0 renamed, 0 withdrawn." in shown
    assert "Contaminant panel: 10 records added." in shown
    queries = tmp_path / "queries.fasta"
    queries.write_text(f">person\n{human[1]}\n>insect\n{stock.records[0].sequence}\n")
    person, insect = as_json(conspec, "identify", queries, "--no-membership", "--db", db)["results"]
    assert (person["verdict"], insect["species"]) == ("contaminant", stock.names[0])

    conspec("curate", "exclude", next(iter(records(db))), "--reason", "poor read", "--db", db)
    service.add(*stock.another(2))
    report = as_json(conspec, "sync", "--full", "--db", db)
    assert [(row["change"], row["species"]) for row in report["results"]] == [("added", stock.names[2])]
    assert len(records(db, status="excluded")) == 1


def test_dry_run_counts_and_writes_nothing(conspec, source, stock, db):
    name, service = source
    recipe = ("--source", name, "--taxon", stock.genus, "--marker", "COI", "--no-panel", "--db", db)
    assert "19 records listed" in conspec("sync", *recipe, "--dry-run").stdout
    assert not list(db.parent.iterdir())
    assert not service.asked("efetch nuccore") and len(service.asked("documents")) <= 1
    conspec("sync", *recipe)
    before = db.read_bytes()
    service.add(*stock.another())
    assert [plan["listed"] for plan in as_json(conspec, "sync", "--dry-run", "--db", db)["results"]] == [20]
    assert db.read_bytes() == before


def test_a_checklist_is_saved_and_its_misses_are_named(conspec, source, stock, db, tmp_path):
    name, service = source
    checklist = tmp_path / "list.csv"
    absent = "".join(f"Nonesuch {'a' * length};\r\n" for length in range(5, 30))
    names = f"{stock.names[1].upper()};x\r\n{stock.names[2]} (Linnaeus, 1758);\r\n{absent}"
    checklist.write_text(f"Species;Notes\r\n{names}", "utf-8-sig")
    report = as_json(
        conspec, "sync", "--source", name, "--checklist", checklist, "--marker", "COI", "--db", db
    )
    assert report["counts"]["added"] == 9
    assert "no taxon is named Nonesuch aaaaa," in report["notes"][0]
    assert "no usable record was found" in report["notes"][-1]
    checklist.unlink()
    service.add(*stock.another(2))
    service.add(*stock.stranger(genus="Bos", species="Bos taurus"))
    assert as_json(conspec, "sync", "--db", db)["counts"]["added"] == 1
    assert len(records(db, contaminant=True)) == 1


def test_recipes_are_listed_once_and_can_be_forgotten(conspec, ncbi, stock, db):
    for spelling in (stock.genus, stock.genus.lower()):
        conspec("sync", "--source", "NCBI", "--taxon", spelling, "--marker", "COI", "--no-panel", "--db", db)
    (recipe,) = as_json(conspec, "sync", "--list", "--db", db)["results"]
    conspec("sync", "--forget", recipe["id"], "--db", db)
    assert "has no saved recipe" in conspec("sync", "--db", db, status=1).stderr
    assert len(records(db)) == 19


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--taxon Aus", 2, "also needs --source and --marker"),
        ("--source bold --taxon Aus --marker 16S", 1, "COI or trnL, not 16S"),
        ("--source bold --checklist absent.txt --marker COI", 1, "absent.txt"),
        ("--source ncbi --taxon Aus --marker COI --taxonomy absent", 1, "absent: no such file"),
        ("--source ncbi --taxon Aus --marker COI -o absent/report.tsv", 1, "folder absent does not exist"),
        ("--source ncbi --taxon Aus --marker COI", 1, "NCBI cannot be reached at 127.0.0.1"),
        ("", 1, "no reference here yet"),
    ],
)
def test_refusals(conspec, db, arguments, status, message):
    assert message in conspec("sync", *arguments.split(), "--db", db, status=status).stderr.splitlines()[-1]
    assert not list(db.parent.iterdir())
