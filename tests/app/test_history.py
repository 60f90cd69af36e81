import json
import sqlite3
import subprocess
import sys

import pytest

from assign.identify import Identifier
from assign.membership.tester import Tester
from assign.settings import Settings
from refdb.history.store import Entry, History, HistoryError
from refdb.records import Query
from refdb.reference import Reference
from refdb.simulate.demo import demo_queries
from tui.app.specimen import Specimen


def start(history, count=3, **options):
    entries = [Entry(n, Query("same id", "ACGT", notes=("one read",))) for n in range(count)]
    return history.start_run("plate", entries, reference="r.db", fingerprint="f", **options), entries


def test_a_run_comes_back_in_order_with_its_counts(tmp_path):
    history = History(tmp_path / "history.db")
    run, entries = start(history, 1201)
    entries[0].review, entries[1].review, entries[1].note = "accepted", "flagged", "=A1 'é'"
    history.save_answers(run.id, [(entries[0], '{"a": 1}')])
    history.save_reviews(run.id, entries[:2])
    history.close()

    history = History(tmp_path / "history.db")
    rows = [row for page in history.pages(run.id) for row in page]
    assert [entry for entry, _ in rows] == entries
    assert [answer for _, answer in rows[:2]] == [{"a": 1}, None]
    saved = history.latest_run("r.db")
    assert (saved.specimens, saved.answered, saved.accepted, saved.flagged) == (1201, 1, 1, 1)
    assert history.latest_run("other.db") is None


def test_deleting_a_run_spares_its_rerun():
    history = History(None)
    first, _ = start(history)
    second, _ = start(history, rerun_of=first.id)
    history.delete_run(first.id)
    assert [(run.id, run.rerun_of, run.specimens) for run in history.runs()] == [(second.id, None, 3)]
    assert list(history.pages(first.id)) == []


def test_what_was_saved_survives_a_process_that_dies(tmp_path):
    script = """
import os, sys, pathlib
from refdb.history.store import Entry, History
from refdb.records import Query
history, entry = History(pathlib.Path(sys.argv[1])), Entry(0, Query("A1", "ACGT"))
run = history.start_run("plate", [entry], reference="r.db", fingerprint="f")
entry.note = "kept"
history.save_reviews(run.id, [entry])
os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "history.db"]).returncode == 9
    [[(entry, _)]] = History(tmp_path / "history.db").pages(1)
    assert entry.note == "kept"


def test_a_newer_or_damaged_file_is_refused(tmp_path):
    History(tmp_path / "newer.db").close()
    with sqlite3.connect(tmp_path / "newer.db") as file:
        file.execute(
            "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('conspec-history', 'later')"
        )
    with pytest.raises(HistoryError, match="newer conspec"):
        History(tmp_path / "newer.db")
    (tmp_path / "damaged.db").write_bytes(b"x" * 5000)
    with pytest.raises(HistoryError, match=r"damaged\.db: cannot use"):
        History(tmp_path / "damaged.db")


def test_every_kind_of_result_is_restored_exactly(demo_db):
    with Reference.open(demo_db) as reference:
        identifier = Identifier(reference, Settings(tree_posterior=True))
        results = identifier.identify_batch(queries := demo_queries())
        detailed = Tester(reference, Settings()).test(queries[0], results[1].answer.taxon_id)
    assert detailed.curve
    for query, result in zip(queries, results, strict=True):
        specimen = Specimen(Entry(0, query), result, "mcmc", ("X1",), [detailed], "no match")
        restored = Specimen.restored(specimen.entry, json.loads(specimen.saved()))
        assert (restored.result, restored.asked) == (result, [detailed])
        assert (restored.engine, restored.excluded, restored.before) == ("mcmc", ("X1",), "no match")
