import json
import shutil
from typing import get_args

import pytest

from assign.results import Verdict
from refdb.depth import DEPTH_LEVELS
from refdb.reference import Reference
from refdb.simulate import Simulation, write_sintax
from refdb.simulate.demo import REFERENCE_FILE, SPECIMENS_FILE, simulate_demo


@pytest.fixture(scope="module")
def rows(conspec, demo_db, demo_fasta):
    results = json.loads(conspec("identify", demo_fasta, "--db", demo_db, "--format", "json").stdout)[
        "results"
    ]
    return {row["query"].partition("_")[2]: row for row in results}


def test_the_specimens_show_each_verdict_and_each_depth_level(rows):
    assert {row["verdict"] for row in rows.values()} == set(get_args(Verdict))
    assert {row["depth_level"] for row in rows.values() if row["verdict"] == "identified"} == set(
        DEPTH_LEVELS
    )
    assert {row["marker"] for row in rows.values()} >= {"COI", "trnL"}


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("well_sampled", "verdict", "identified"),
        ("reverse_strand", "strand", "-"),
        ("primers_left_on", "warnings", "LCO1490"),
        ("lost_base", "warnings", "pseudogene"),
        ("references_from_one_place", "warnings", "narrow_sampling"),
        ("one_reference", "membership", "untestable"),
        ("shared_barcode", "verdict", "ambiguous"),
        ("unlisted_species_1", "rank", "genus"),
        ("contaminated", "verdict", "contaminant"),
        ("not_a_barcode", "verdict", "no_match"),
        ("failed_read", "verdict", "unusable"),
    ],
)
def test_a_specimen_shows_what_its_name_says(rows, name, column, expected):
    assert expected in str(rows[name][column])


def test_the_audit_finds_the_planted_mislabels(conspec, demo_db):
    suspects = json.loads(conspec("audit", "--db", demo_db, "--format", "json").stdout)["results"]
    assert simulate_demo().mislabelled.items() <= {(row["accession"], row["proposed"]) for row in suspects}


def test_the_demo_opens_the_app_on_files_of_its_own(conspec, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr("tui.app.run", lambda db, files: opened.append((db, files)))
    monkeypatch.setenv("CONSPEC_DB", str(tmp_path / "mine.db"))
    folder = tmp_path / "data" / "demo"
    assert str(folder / SPECIMENS_FILE) in conspec("demo").stderr
    assert opened == [(folder / REFERENCE_FILE, [folder / SPECIMENS_FILE])]
    assert list(tmp_path.rglob("*.db")) == [folder / REFERENCE_FILE]
    assert "simulated" in conspec("info", "--db", folder / REFERENCE_FILE).stdout


def test_a_second_demo_keeps_what_the_user_tried(conspec, demo_db, tmp_path):
    path = shutil.copy(demo_db, tmp_path / REFERENCE_FILE)
    conspec("curate", "exclude", next(iter(simulate_demo().mislabelled)), "--reason", "trial", "--db", path)
    with Reference.open(path) as reference:
        before = reference.fingerprint()
    conspec("demo", "--write", tmp_path)
    with Reference.open(path) as reference:
        assert reference.fingerprint() == before


def test_the_demo_never_writes_into_a_real_reference(conspec, tmp_path):
    with (tmp_path / "real.fasta").open("w") as stream:
        write_sintax(Simulation(species=2, specimens=4).records(), stream)
    conspec("import", tmp_path / "real.fasta", "--marker", "COI", "--db", tmp_path / REFERENCE_FILE)
    assert "holds a real reference" in conspec("demo", "--write", tmp_path, status=1).stderr
    assert "holds a real reference" in conspec("demo", "--db", tmp_path / REFERENCE_FILE, status=1).stderr
