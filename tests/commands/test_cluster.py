"""A real Dask cluster of worker processes, on loopback."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from assign.identify import Identifier
from assign.settings import Settings
from refdb.formats.queries import read_queries
from refdb.reference import Reference

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("command", ["identify", "audit", "evaluate"])
def test_output_is_that_of_a_local_run(conspec, cluster, demo_db, demo_fasta, command):
    own = {"identify": [demo_fasta], "audit": [], "evaluate": ["--cases", 100, "--tests", 4]}[command]
    arguments = (command, *own, "--db", demo_db, "--format", "json")
    assert conspec(*arguments, "--scheduler", cluster.scheduler.address).stdout == conspec(*arguments).stdout


def test_a_worker_with_another_reference_refuses(conspec, cluster, demo_db, demo_fasta, tmp_path):
    mine, theirs = (shutil.copy(demo_db, tmp_path / name) for name in ("mine.db", "theirs.db"))
    with closing(sqlite3.connect(theirs)) as sql, sql:
        sql.execute("UPDATE records SET withdrawn = 1 WHERE id = 1")
    cluster.run(lambda: os.environ.update(CONSPEC_DB=str(theirs)))
    try:
        run = conspec(
            "identify", demo_fasta, "--db", mine, "--scheduler", cluster.scheduler.address, status=1
        )
    finally:
        cluster.run(lambda: os.environ.pop("CONSPEC_DB"))
    assert "not the same reference" in run.stderr


def test_a_job_survives_a_killed_worker(cluster, demo_db, demo_fasta):
    queries = list(read_queries([demo_fasta])) * 600
    victim = next(iter(cluster.run(os.getpid).values()))
    with Reference.open(demo_db) as reference:
        identifier = Identifier(reference, Settings(membership=False))
        remote = identifier.identify(queries, cluster.scheduler.address)
        first = next(remote)
        os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
        assert [first, *remote] == identifier.identify_batch(queries[: len(queries) // 600]) * 600
