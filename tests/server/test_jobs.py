import threading
import time

import pytest

from assign.server import limits, work

HOURS_OF_WORK = {"engine": "mcmc", "membership": False}


@pytest.fixture
def held(monkeypatch):
    """Jobs run until they are cancelled, or fail once the event is set."""
    released, perform = threading.Event(), work.perform

    def wait(served, task, threads, progress):
        if threads == 1:  # a request that waits for its answer
            return perform(served, task, threads, progress)
        while not released.wait(0.005):
            progress("identify", 0, 1)
        raise RuntimeError("/a/private/path")

    monkeypatch.setattr(work, "perform", wait)
    yield released
    released.set()


def submit(client, queries, **settings):
    reply = client.post("/jobs/identify", json={"queries": queries, "settings": settings})
    assert reply.status_code == 202, reply.text
    assert reply.headers["location"] == f"/jobs/{reply.json()['id']}"
    return reply.json()


def test_a_job_gives_what_a_request_gives(client, plate, wait_for):
    job = submit(client, plate * 2)
    assert wait_for(client, job, "done")["done"] == 2 * len(plate)
    expected = client.post("/identify", json={"queries": plate * 2}).json()
    assert client.get(f"/jobs/{job['id']}/results").json() == expected
    assert client.delete(f"/jobs/{job['id']}").json()["state"] == "done"

    request = {"queries": plate[:2], "species": expected["results"][0]["species"]}
    job = client.post("/jobs/membership", json=request).json()
    wait_for(client, job, "done")
    assert client.get(f"/jobs/{job['id']}/results").json() == client.post("/membership", json=request).json()


def test_cancelling_a_sampler_frees_the_queue(client, plate, wait_for):
    long, next_in_line = submit(client, plate[:1] * 20_000, **HOURS_OF_WORK), submit(client, plate[:1])
    wait_for(client, long, "running")
    assert client.get(f"/jobs/{long['id']}/results").status_code == 409
    assert client.delete(f"/jobs/{long['id']}").json()["state"] == "cancelled"
    wait_for(client, next_in_line, "done")
    assert client.get(f"/jobs/{long['id']}/results").status_code == 409


def test_a_full_queue_refuses_jobs_but_not_requests(client, plate, held):
    jobs = [submit(client, plate[:1]) for _ in range(limits.UNFINISHED_JOBS)]
    refusal = client.post("/jobs/identify", json={"queries": plate[:1]})
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "5")
    assert client.post("/identify", json={"queries": plate[:1]}).status_code == 200
    client.delete(f"/jobs/{jobs.pop()['id']}")
    jobs.append(submit(client, plate[:1]))
    for job in jobs:
        assert client.delete(f"/jobs/{job['id']}").json()["state"] == "cancelled"


def test_a_failure_is_reported_without_the_servers_secrets(client, plate, held, wait_for):
    job = submit(client, plate[:1])
    held.set()
    assert wait_for(client, job, "failed")["error"] == "the server could not do this; its log says why"


def test_a_wrong_name_is_refused_before_it_queues(client, plate):
    assert client.post("/jobs/membership", json={"queries": plate, "species": "Aus bus"}).status_code == 404


def test_old_results_are_forgotten(client, plate, wait_for, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_BYTES", 1)
    first, second = submit(client, plate[:1]), submit(client, plate[:1])
    wait_for(client, second, "done")
    assert client.get(f"/jobs/{first['id']}").status_code == 404
    monkeypatch.setattr(limits, "KEPT_SECONDS", 0)
    time.sleep(0.02)
    assert client.get(f"/jobs/{second['id']}").status_code == 404
