import os
import select
import subprocess
import sys
import time

import pytest

from refdb.history.store import History
from refdb.reference import Reference
from refdb.simulate import write_sintax
from refdb.simulate.demo import demo_queries, demo_records

ODD_NAMES = ["[red]x", "=A1", "[/]", "[@click=app.quit]y", "$text"]


async def test_users_text_stays_text(app, demo_db, tmp_path):
    plate, barcode = tmp_path / "[bold]p.fasta", demo_queries()[0].sequence
    plate.write_text("".join(f">{name}\n{barcode}\n" for name in [*ODD_NAMES, "=A1"]))
    async with app(demo_db, [plate], size=(160, 50)) as user:
        await user.press("n")
        assert "Note on [red]x" in user.sees
        await user.fill("[/b]\x1b[31m=1+1")
        assert "[/b] [31m=1+1" in user.sees
        for specimen in user.app.desk.specimens:
            assert user.app.screen.table.current is specimen
            assert f" {specimen.name} " in user.sees
            await user.press("down")
        await user.press("e")
        await user.fill("[i]s.csv", "=me")
        assert "[i]s.csv" in user.sees  # in a notification
        await user.press("home", "m")
        assert "[red]x" in user.sees
        await user.paste("[/nothing]")
        assert '"[/nothing]"' in user.sees
        await user.press("f6")
        assert "[bold]p.fasta" in user.sees
        assert "\x1b" not in user.sees
    assert (tmp_path / "[i]s.csv").read_text().count("\n'=A1,") == 2


@pytest.mark.parametrize(
    ("broken", "keys"),
    [
        ("assign.identify.Identifier.identify", ["6", "R"]),
        ("assign.identify.Identifier.identify_batch", ["b"]),
        ("assign.identify.Identifier.evidence", ["down"]),
        ("assign.scan.scan", ["left"]),
        ("assign.membership.tester.Tester.test", ["m", "enter"]),
        ("refdb.depth.iter_depth", ["3"]),
        ("assign.audit.audit", ["4", "a"]),
        ("refdb.history.store.History.save_reviews", ["a"]),
    ],
)
async def test_a_failing_worker_shows_a_message(app, demo_db, monkeypatch, broken, keys):
    def fail(*arguments, **options):
        raise ZeroDivisionError("[/oops]")

    async with app(demo_db, size=(160, 50)) as user:
        await user.paste("".join(f">{query.id}\n{query.sequence}\n" for query in demo_queries()[:2]))
        monkeypatch.setattr(broken, fail)
        await user.press(*keys)
        assert "ZeroDivisionError: [/oops]" in user.sees
        assert user.app.is_running
        user.app.problems.clear()


async def test_a_bad_file_gets_one_message_and_leaves_the_open_run(app, demo_db, tmp_path):
    (tmp_path / "letter.txt").write_text("Dear colleague,\nthe plate is on its way.\n")
    async with app(demo_db) as user:
        await user.paste(demo_queries()[0].sequence)
        await user.press("o")
        await user.fill("letter.txt")
        assert "letter.txt" in user.app.problems.pop()
        assert "IDENTIFIED" in user.sees
        assert len(user.app.desk.history.runs()) == 1


async def test_every_screen_and_key_copes_with_a_file_that_is_no_reference(app, tmp_path):
    (tmp_path / "notes.db").write_text("not a database at all, but long enough to have a header " * 9)
    async with app(tmp_path / "notes.db") as user:
        assert "is not a conspec reference" in user.reads
        for screen in "12346":
            await user.press(screen)
            for key in ["down", "enter", *(binding.key for binding in user.app.screen.working_keys())]:
                await user.pilot.press(key, screen)
            await user.press("question_mark", "escape")
        assert all("is not a conspec reference" in problem for problem in user.app.problems)
        user.app.problems.clear()


async def test_an_unusable_history_file_is_announced_and_left_alone(app, db):
    before = db.read_bytes()
    async with app(db, history=db) as user:
        assert "NOT be saved" in user.app.problems.pop()
        await user.paste(demo_queries()[0].sequence)
        assert user.app.desk.specimens[0].result.verdict == "identified"
    assert db.read_bytes() == before


async def test_real_records_never_land_in_the_demo(app, tmp_path):
    with (tmp_path / "mine.fasta").open("w") as file:
        write_sintax(demo_records()[:12], file)
    async with app(tmp_path / "own.db") as user:
        await user.press("m")
        assert "SIMULATED" in user.sees
        assert len(user.app.desk.specimens) == len(demo_queries())
        demo = user.app.workspace
        fingerprint = demo.fingerprint
        await user.press("5", "i")
        await user.fill("mine.fasta", None, None, None, None)
        assert "12 added" in user.reads
        assert "SIMULATED" not in user.sees
        assert demo.reference.fingerprint() == fingerprint
    with Reference.open(tmp_path / "own.db") as own:
        assert own.markers() == ["COI"]


def test_the_command_needs_a_terminal_and_real_files(conspec, demo_db):
    assert "needs a terminal" in conspec("app", "--db", demo_db, status=1).stderr
    assert "gone.fasta: no such file" in conspec("gone.fasta", "--db", demo_db, status=1).stderr


ENDLESS_CHAIN = """
import sys, threading
from pathlib import Path
from assign.identify import Identifier
from tui.app import run

whole = Identifier.identify_batch
def batch(self, queries, progress=None):
    if self.settings.engine == "mcmc":
        threading.Event().wait()
    return whole(self, queries, progress)
Identifier.identify_batch = batch
run(Path(sys.argv[1]), [Path(sys.argv[2])], Path(sys.argv[3]))
"""


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_quitting_does_not_wait_for_a_chain_and_loses_nothing(demo_db, demo_fasta, tmp_path):
    ours, theirs = os.openpty()
    command = [sys.executable, "-c", ENDLESS_CHAIN, demo_db, demo_fasta, tmp_path / "history.db"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)

    def watch_until(done):
        seen, deadline = b"", time.monotonic() + 120
        while not done(seen):
            assert time.monotonic() < deadline, seen[-2000:]
            seen += os.read(ours, 1 << 16) if select.select([ours], [], [], 0.05)[0] else b""

    try:
        watch_until(lambda seen: b"Done." in seen)
        os.write(ours, b"b")
        watch_until(lambda seen: b"Full sampler" in seen)
        os.write(ours, b"aq")
        watch_until(lambda _: process.poll() is not None)
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    assert process.wait() == 0
    assert History(tmp_path / "history.db").runs()[0].accepted == 1
