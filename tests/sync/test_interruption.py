import shutil
from datetime import date
from functools import partial
from random import Random

import pytest

from refdb.errors import ReferenceFileError
from refdb.reference import Reference
from refdb.sync.run import sync
from refdb.sync.spool import Spool
from tests.sync.helpers import changes, content, run_and_kill, run_sync


@pytest.fixture
def outdated(ncbi, bold, stock, db):
    """A reference of both services, each of which has since gained, changed and lost records."""
    run_sync(db, "ncbi", stock.genus)
    run_sync(db, "bold", stock.genus)
    for number in range(30):
        (ncbi, bold)[number % 2].add(*stock.another(number % 3))
    ncbi.entries["ZZ000001"].status = "suppressed"
    ncbi.entries["ZZ000002"].qualifiers, ncbi.entries["ZZ000002"].modified = {"country": "X"}, date.today()
    del bold.documents["MOCK0003-20.COI-5P"]
    return db


def test_killed_at_20_random_moments(outdated, tmp_path):
    old = content(outdated)
    clean = shutil.copy(outdated, tmp_path / "clean.db")
    duration = run_and_kill(partial(run_sync, clean))
    new, random, interrupted = content(clean), Random(1), 0
    assert new != old
    for trial in range(20):
        path = shutil.copy(outdated, tmp_path / f"{trial}.db")
        run_and_kill(partial(run_sync, path), duration * (trial + random.random()) / 20)
        assert content(path) in (old, new)
        interrupted += content(path) == old
        run_sync(path)
        assert content(path) == new
    assert interrupted


def test_cancelled_at_every_stage(outdated, tmp_path):
    stages = []
    clean = shutil.copy(outdated, tmp_path / "clean.db")
    run_sync(clean, progress=lambda stage, *_: stages.append(stage))
    old = content(outdated)

    def cancel(at, stage, *_):
        if stage == at:
            raise KeyboardInterrupt

    for stage in dict.fromkeys(stages):
        path = shutil.copy(outdated, tmp_path / f"{stages.index(stage)}.db")
        with pytest.raises(KeyboardInterrupt):
            run_sync(path, progress=partial(cancel, stage))
        assert content(path) == old
    run_sync(path)
    assert content(path) == content(clean)


def test_a_full_disk_loses_neither_the_reference_nor_the_download(outdated, ncbi, stock):
    old = content(outdated)
    for _ in range(60):
        ncbi.add(*stock.another())
    with Reference.open(outdated, writable=True) as reference:
        reference.sql.execute("PRAGMA max_page_count = 1")  # SQLite then allows no growth
        with pytest.raises(ReferenceFileError, match="the disk is full"):
            sync(reference)
    assert content(outdated) == old
    ncbi.requests.clear()
    assert changes(run_sync(outdated))["added"] == 90
    assert ncbi.fetched() == []


def test_a_full_disk_during_the_download(db):
    with Spool(db) as spool, pytest.raises(ReferenceFileError, match="the disk is full"):
        spool._db.execute("PRAGMA max_page_count = 1")
        spool.put([("page", Random(1).randbytes(50_000).hex())])


def test_a_download_that_cannot_start_holds_no_lock(db, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError) as failure:
        patch.setattr(Spool, "put", lambda *_: 1 / 0)
        Spool(db)
    with Spool(db) as spool:  # while the traceback still holds the first
        assert failure.traceback and not spool.has_downloads


def test_a_download_that_was_applied_is_not_used_again(db):
    with pytest.raises(KeyboardInterrupt), Spool(db) as first:
        first.put([("page", "old")])
        raise KeyboardInterrupt
    with Spool(db, applied=[first.started]) as second:
        assert "page" not in second


def test_one_sync_at_a_time(outdated):
    with (
        Spool(outdated),
        pytest.raises(ReferenceFileError, match="another sync of this reference is running"),
    ):
        run_sync(outdated)


def test_a_damaged_download_is_dropped(outdated):
    outdated.with_name(f"{outdated.name}.sync").write_text("not a database" * 100)
    with pytest.raises(ReferenceFileError, match="damaged and has been removed"):
        run_sync(outdated)
    assert changes(run_sync(outdated))["added"] == 30
