import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from assign.server import limits, work
from assign.server.guard import Access
from refdb.errors import InputError
from refdb.limits import QUERY_LENGTH

JSON = {"Content-Type": "application/json"}
ONE = [{"sequence": "ACGT" * 40}]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/identify", {"queries": []}, 422, "queries"),
        ("/identify", {"queries": ONE, "settings": {"engin": "mcmc"}}, 422, "engin"),
        ("/identify", {"queries": ONE, "settings": {"alpha": float("nan")}}, 422, "alpha"),
        ("/identify", {"queries": [{"id": "\ud800", "sequence": "A"}]}, 422, "id"),
        ("/identify", {"queries": [{"sequence": "A" * (QUERY_LENGTH + 1)}]}, 413, "5,000 bases"),
        ("/identify", {"queries": ONE * (limits.REQUEST_QUERIES + 1)}, 413, "/jobs/identify"),
        ("/identify", {"queries": ONE, "settings": {"engine": "mcmc"}}, 413, "/jobs/identify"),
        ("/jobs/identify", {"queries": ONE * (limits.JOB_QUERIES + 1)}, 413, "20000"),
        ("/membership", {"queries": ONE}, 422, "needs a `species`"),
        ("/membership", {"queries": ONE, "species": "Aus bus"}, 404, "Aus bus"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, path, body, status, cause):
    reply = client.post(path, content=json.dumps(body), headers=JSON)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_misspelt_species_gets_a_suggestion(client):
    species = client.get("/depth").json()["results"][0]["species"]
    assert species in client.get("/depth", params={"taxon": species[:-1] + "x"}).json()["detail"]


def test_a_body_that_is_not_json(client):
    assert client.post("/identify", content=">a\nACGT").status_code == 415
    for body in (b"{", b"\xff\xfe{", b"[" * 100_000):
        assert client.post("/identify", content=body, headers=JSON).status_code in (400, 422)


def test_a_refusal_names_no_folder(client, demo_db):
    reply = client.get("/depth?marker=ITS2")
    assert reply.status_code == 422
    assert reply.json()["detail"].startswith(f"{demo_db.name}: has no ITS2")


def test_a_large_body_is_refused_whether_or_not_it_says_so(client, raw_request):
    assert (
        raw_request(b"POST /identify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n")
        == 413
    )
    chunks = (b" " * (1 << 20) for _ in range(3))
    assert client.post("/identify", content=chunks, headers=JSON).status_code == 413


def test_a_stalled_or_crowded_upload_is_dropped(raw_request, monkeypatch):
    unfinished = b"POST /identify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{    "
    monkeypatch.setattr(limits, "UPLOAD_SECONDS", 0.1)
    assert raw_request(unfinished) == 408
    monkeypatch.setattr(limits, "UPLOAD_SECONDS", 30)
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 3)
    assert raw_request(unfinished) == 429


def test_requests_past_the_queue_are_refused_at_once(client, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(work, "perform", lambda *_: released.wait(60) and b"{}")
    monkeypatch.setattr(limits, "WAITING_REQUESTS", 2)
    with ThreadPoolExecutor(12) as clients:
        replies = [clients.submit(client.post, "/identify", json={"queries": ONE}) for _ in range(12)]
        first = next(as_completed(replies)).result()
        assert client.get("/info").status_code == 200
        released.set()
    assert first.status_code == 429
    assert {reply.result().status_code for reply in replies} == {200, 429}


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost", "LOCALHOST.:80", "127.0.0.1:1", "[::1]:8642")),
        *(
            (host, 400)
            for host in ("other.example", "localhost.example", "127.0.0.1.example", "192.0.2.1", "")
        ),
    ],
)
def test_the_host_header_is_checked(client, host, status):
    assert client.get("/info", headers={"Host": host}).status_code == status


def test_every_route_needs_the_token(start_server, demo_db):
    with start_server(demo_db, token="sesame") as client:
        paths = client.get("/openapi.json", headers={"Authorization": "bearer sesame"}).json()["paths"]
        for path, methods in (paths | {"/openapi.json": ["get"], "/": ["get"]}).items():
            for method in methods:
                for authorization in (b"", b"Bearer", b"Bearer sesam", b"Basic sesame", b"Bearer s\xe9same"):
                    assert (
                        client.request(method, path, headers={"Authorization": authorization}).status_code
                        == 401
                    )


def test_only_loopback_goes_without_a_token():
    assert Access.for_address("127.0.0.1").token is Access.for_address("::1").token is None
    for address in ("0.0.0.0", "::", "192.0.2.1"):
        made = {Access.for_address(address, token).token for token in (None, "", " ")}
        assert len(made) == 3 and all(len(token) >= 32 for token in made)
    proxied = Access.for_address("127.0.0.1", names=["Lab.example:443"])
    assert proxied.token and proxied.knows("lab.example") and not proxied.knows("other.example")
    assert Access.for_address("0.0.0.0", "mine").admits("Bearer mine")
    assert Access.for_address("0.0.0.0").knows("192.0.2.1:8642")
    with pytest.raises(InputError):
        Access.for_address("127.0.0.1", "two words")
