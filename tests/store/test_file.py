"""The one file: refusals, copies, crashes, full disks, other readers and other tools."""

import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random

import numpy as np
import pytest
import sqlite_utils

from refdb.errors import ReferenceFileError
from refdb.ingest import import_records
from refdb.reference import Reference
from refdb.store.check import check
from tests.store.building import MARKER, ROOT, depths, dump, herd

STOCK = {"Aus bus": 12, "Aus cus": 4, "Dus eus": 1}
PROJECT = Path(__file__).parents[2]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes and permissions")


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=600, check=False)


@contextmanager
def read_only(folder):
    """Root ignores permissions, so it acts as another user for the while."""
    closed = any(not parent.stat().st_mode & stat.S_IXOTH for parent in folder.parents)
    as_root = os.geteuid() == 0
    for file in folder.iterdir():
        file.chmod(0o444)
    folder.chmod(0o555)
    if as_root and closed:
        pytest.skip("the temporary folder is closed to other users")
    try:
        if as_root:
            os.seteuid(65534)
        yield
    finally:
        if as_root:
            os.seteuid(0)
        folder.chmod(0o755)


@pytest.fixture
def stick():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def test_other_files_are_refused_and_left_untouched(tmp_path, stocked):
    (tmp_path / "text").write_text(">a\nACGT\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other")) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
    (tmp_path / "cut").write_bytes(stocked.read_bytes()[:100_000])
    with closing(sqlite3.connect(shutil.copy(stocked, tmp_path / "newer"))) as newer:
        newer.execute("PRAGMA user_version = 99")
    causes = {"text": "not a conspec", "other": "not a conspec", "cut": "damaged", "newer": "newer conspec"}
    for name, cause in causes.items():
        before = (tmp_path / name).read_bytes()
        for create in (False, True):
            with pytest.raises(ReferenceFileError, match=f"{name}: .*{cause}"):
                Reference.open(tmp_path / name, create=create)
        assert (tmp_path / name).read_bytes() == before
    with pytest.raises(ReferenceFileError, match="no reference here yet"):
        Reference.open(tmp_path / "missing")


def test_an_odd_file_name_works(tmp_path, stocked):
    with Reference.open(shutil.copy(stocked, tmp_path / "ré f #1 %20.db")) as reference:
        assert depths(reference) == STOCK


def test_a_copy_of_the_one_file_is_whole_even_while_others_have_it_open(stocked, tmp_path):
    with Reference.open(stocked) as reader, Reference.open(stocked, writable=True) as writer:
        import_records(writer, herd("Fus gus", 2), MARKER)
        assert "Fus gus" in depths(reader)
        subprocess.run(
            [sys.executable, "-c", f"import shutil; shutil.copy({str(stocked)!r}, 'copy.db')"],
            cwd=tmp_path,
            check=True,
        )
    with Reference.open(tmp_path / "copy.db") as copy:
        assert depths(copy) == STOCK | {"Fus gus": 2}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy.db", "stocked.db"]
    assert stocked.read_bytes()[18:20] == b"\1\1"  # rollback mode, which any tool reads from any medium


@posix_only
@pytest.mark.parametrize("state", ["at rest", "write-ahead", "edited"])
def test_a_read_only_medium(stocked, stick, state):
    with closing(sqlite3.connect(stocked, isolation_level=None)) as sql:
        if state == "write-ahead":
            sql.execute("PRAGMA journal_mode = WAL")
        if state == "edited":
            sql.execute("DELETE FROM records WHERE accession = 'bus0'")
    path = shutil.copy(stocked, stick)
    with read_only(stick):
        with Reference.open(path) as reference:
            assert depths(reference) == STOCK | {"Aus bus": 12 - (state == "edited")}
        with (
            pytest.raises(ReferenceFileError, match=r"read-only|permissions"),
            Reference.open(path, writable=True) as writer,
        ):
            import_records(writer, herd("Fus gus", 1), MARKER)


@posix_only
@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_a_hot_journal_locks_no_reader_out(stocked, stick, mode):
    crash = f"""import os, sqlite3, sys
sql = sqlite3.connect(sys.argv[1], isolation_level=None)
sql.executescript('''PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1; BEGIN; DELETE FROM depth;
    INSERT INTO release VALUES ('ballast', zeroblob(3000000))''')
os._exit(1)"""
    run_python(crash, stocked)
    journal = Path(f"{stocked}-{'wal' if mode == 'WAL' else 'journal'}")
    assert journal.stat().st_size
    shutil.copy(journal, stick)
    path = shutil.copy(stocked, stick)
    with read_only(stick), Reference.open(path) as reference:
        assert depths(reference) == STOCK
    with Reference.open(stocked) as reference:
        assert depths(reference) == STOCK
    assert not journal.exists()


def test_readers_see_the_old_reference_while_a_writer_works(stocked):
    def read():
        with Reference.open(stocked) as fresh:
            return depths(fresh), depths(writer)

    with Reference.open(stocked, writable=True) as writer, ThreadPoolExecutor(1) as pool:
        with writer.transaction():
            writer.sql.execute("PRAGMA cache_size = 1")  # as when a large import overflows the cache
            import_records(writer, herd("Fus gus", 300), MARKER)
            writer.settle()
            assert pool.submit(read).result() == (STOCK, STOCK)
        assert pool.submit(read).result()[0]["Fus gus"] == 300


def test_a_second_writer_is_told_to_wait(stocked, monkeypatch):
    monkeypatch.setattr("refdb.store.connection.BUSY_SECONDS", 0.05)
    with Reference.open(stocked, writable=True) as one, Reference.open(stocked, writable=True) as other:
        with one.transaction(), pytest.raises(ReferenceFileError, match="another program is using it"):
            import_records(other, herd("Fus gus", 1), MARKER)
        assert import_records(other, herd("Fus gus", 1), MARKER).added == 1


def test_a_full_disk_loses_nothing(stocked):
    with Reference.open(stocked, writable=True) as reference:
        before = dump(reference)
        reference.sql.execute("PRAGMA max_page_count = 1")  # no page more than it has
        with pytest.raises(ReferenceFileError, match="disk is full; nothing was changed"):
            import_records(reference, herd("Fus gus", 300), MARKER)
        assert dump(reference) == before


KILLED_IMPORT = """import os, shutil, signal, sys, time
from refdb.ingest import import_records
from refdb.reference import Reference
from tests.store.building import MARKER, herd

records = [each for name in "fghijk" for each in herd(f"Fus {name}us", 100)]
def run(path):
    with Reference.open(path, writable=True) as reference:
        import_records(reference, records, MARKER)

source = sys.argv[1]
run(shutil.copy(source, source + ".warm"))
start = time.perf_counter()
run(shutil.copy(source, source + ".clean"))
whole = time.perf_counter() - start
for number, share in enumerate(map(float, sys.argv[2:])):
    path = shutil.copy(source, f"{source}.{number}")
    if not (child := os.fork()):
        run(path)
        os._exit(0)
    time.sleep(share * whole)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
"""


@posix_only
def test_an_import_killed_at_any_moment_is_whole_or_absent(stocked):
    random = Random(1)
    killer = run_python(KILLED_IMPORT, stocked, *(1.3 * (step + random.random()) / 20 for step in range(20)))
    assert killer.returncode == 0, killer.stderr
    with Reference.open(stocked) as old, Reference.open(f"{stocked}.clean") as clean:
        before, after = dump(old), dump(clean)
    records = [each for name in "fghijk" for each in herd(f"Fus {name}us", 100)]
    interrupted = 0
    for number in range(20):
        with Reference.open(f"{stocked}.{number}") as reference:
            check(reference)
            assert dump(reference) in (before, after)
            interrupted += dump(reference) == before
        with Reference.open(f"{stocked}.{number}", writable=True) as reference:
            import_records(reference, records, MARKER)
            assert dump(reference) == after
    assert interrupted


@pytest.mark.parametrize(
    "edit",
    [
        lambda db: db["records"].delete_where("accession = 'bus0'"),
        lambda db: db["records"].update(1, {"country": "Peru"}),
        lambda db: db["records"].insert(
            {"marker": MARKER, "accession": "n", "haplotype_id": 1, "taxon_id": 7}
        ),
        lambda db: db["haplotypes"].update(1, {"sequence": ROOT.lower()}),
        lambda db: db["haplotypes"].insert(db["haplotypes"].get(1) | {"sequence": ROOT}, replace=True),
        lambda db: db["taxa"].update(3, {"name": "Hexapoda"}),
        lambda db: db["taxa"].insert(db["taxa"].get(3) | {"genetic_code": 5}, replace=True),
        lambda db: db["decisions"].insert(
            {
                "marker": MARKER,
                "specimen_key": "bus0",
                "action": "exclude",
                "reason": "r",
                "decided_at": "2026",
            }
        ),
    ],
)
def test_another_tools_edit_is_followed(stocked, edit):
    with Reference.open(stocked, writable=True) as writer:
        writer.save_derived(MARKER, "mine/1", {"a": np.ones(3)})
    with Reference.open(stocked) as reference:
        before = reference.fingerprint(MARKER)
        with sqlite_utils.Database(stocked, recursive_triggers=False) as db:
            edit(db)
        assert reference.load_derived(MARKER, "mine/1") is None
        assert reference.fingerprint(MARKER) != before
        assert sum(depths(reference).values()) == reference.children()[0].specimens
        check(reference)


def test_derived_arrays_come_back_as_they_went_in(stocked):
    arrays = {"big": np.arange(600_001, dtype=np.int32), "none": np.empty((0, 8)), "one": np.array(2.5)}
    arrays |= {"turned": np.arange(6, dtype=np.uint8).reshape(2, 3).T, "text": np.array(["Aus", "é"])}
    with Reference.open(stocked, writable=True) as reference:
        reference.save_derived(MARKER, "mine/1", arrays)
        reference.save_derived(MARKER, "mine/2", arrays)
        reference.save_derived(MARKER, "late/1", arrays, fingerprint="an older one")
        assert reference.load_derived(MARKER, "mine/1") is reference.load_derived(MARKER, "late/1") is None
        loaded = reference.load_derived(MARKER, "mine/2")
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)
        assert loaded[name].flags.writeable and loaded[name].flags.aligned


@pytest.mark.parametrize("target", ["sequence", "array"])
def test_check_finds_one_changed_byte(stocked, target):
    with Reference.open(stocked, writable=True) as reference:
        reference.save_derived(MARKER, "mine/1", {"a": np.frombuffer(b"landmark" * 9, np.uint8)})
        sequence = reference.sql.execute("SELECT sequence FROM haplotypes").fetchone()[0].encode()
        reference.sql.execute("VACUUM")
    old = sequence if target == "sequence" else b"landmark" * 9
    stocked.write_bytes(stocked.read_bytes().replace(old, b"N" + old[1:]))
    with Reference.open(stocked) as reference:
        assert (reference.load_derived(MARKER, "mine/1") is None) == (target == "array")
        with pytest.raises(ReferenceFileError, match="does not match its checksum"):
            check(reference)
