"""Slips of the hand cost no file, and Ctrl-C does not wait."""

import shutil
import threading

import pytest

from refdb.parallel import map_threads, stop_if_abandoned
from tests.store.building import MARKER, herd, write_fasta


@pytest.fixture
def fasta(conspec, tmp_path):
    path = write_fasta(tmp_path / "in.fasta", herd("Aus bus", 3))
    conspec("import", path, "--marker", MARKER, "--db", tmp_path / "first.db")
    return path


@pytest.mark.parametrize("name", ["second.db", "second"])
@pytest.mark.parametrize("command", ["depth", "export", "info"])
def test_results_never_replace_another_reference(conspec, fasta, tmp_path, command, name):
    other = shutil.copy(tmp_path / "first.db", tmp_path / name)
    before = other.read_bytes()
    assert "reference" in conspec(command, "--db", tmp_path / "first.db", "-o", other, status=1).stderr
    assert other.read_bytes() == before


def test_an_output_named_like_a_reference_points_to_db(conspec, fasta, tmp_path):
    assert "--db" in conspec("import", fasta, "--marker", MARKER, "-o", tmp_path / "new.db", status=1).stderr
    assert not (tmp_path / "data").exists()


def test_a_pack_replaces_only_a_pack(conspec, fasta, tmp_path):
    db, pack, before = tmp_path / "first.db", tmp_path / "one.conspec", fasta.read_bytes()
    assert "is not a pack" in conspec("pack", fasta, "--db", db, status=1).stderr
    assert fasta.read_bytes() == before
    conspec("pack", pack, "--db", db)
    pack.write_bytes(pack.read_bytes()[:5000])
    for _ in ("over a cut pack", "over a sound one"):
        conspec("pack", pack, "--db", db)
    conspec("info", "--check", "--db", pack)


def test_abandoned_work_stops():
    started, finished = threading.Event(), []

    def work(number):
        if number == 0:
            return started.wait(10)
        started.set()
        for _ in range(1000):
            stop_if_abandoned()
            threading.Event().wait(0.01)
        return finished.append(number)

    results = map_threads(work, [0, 1], 2)
    assert next(results)
    results.close()
    assert not finished
    stop_if_abandoned()  # nothing to stop outside a pool


def test_results_never_replace_a_sequence_file(conspec, fasta, tmp_path):
    before = fasta.read_bytes()
    result = conspec("identify", tmp_path, "-o", fasta, "--db", tmp_path / "first.db", status=1)
    assert "is a sequence file" in result.stderr
    assert fasta.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [(["Aus", "bus"], 2, 'in quotes: "Aus bus"'), (["A. bus", "--new"], 1, "did you mean Aus bus")],
)
def test_a_relabelling_needs_the_whole_name(conspec, fasta, tmp_path, name, status, message):
    arguments = "curate", "relabel", "bus0", *name, "--reason", "seen", "--db", tmp_path / "first.db"
    assert message in conspec(*arguments, status=status).stderr
