"""Threads and clusters change the time that a command takes, and nothing else."""

import pytest

COMMANDS = [("audit",), ("evaluate", "--cases", 300, "--tests", 4)]


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", scheduler_port=0, dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_threads_and_a_cluster_give_the_same_output(conspec, demo_db, scheduler, command):
    options = (*command, "--db", demo_db, "--format", "json")
    expected = conspec(*options, "--threads", 1).stdout
    assert '"marker": "COI"' in expected
    assert conspec(*options, "--threads", 3).stdout == expected
    assert conspec(*options, "--scheduler", scheduler).stdout == expected
