import socket
import threading
import time
from contextlib import contextmanager

import httpx
import pytest

from refdb.simulate.demo import demo_queries


@contextmanager
def running(path, token=None):
    """A real server on loopback, in a thread of this process, and a client of it."""
    from assign.server.guard import Access
    from assign.server.listen import make_server, open_listener
    from assign.server.served import Served

    with open_listener("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = make_server(Served(path, 2), Access(token))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                client.get("/")
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def start_server():
    return running


@pytest.fixture(scope="module")
def client(demo_db):
    with running(demo_db) as client:
        yield client


@pytest.fixture(scope="session")
def plate():
    return [{"id": query.id, "sequence": query.sequence} for query in demo_queries()]


@pytest.fixture(scope="session")
def wait_for():
    def wait(client, job, *states):
        deadline = time.monotonic() + 240
        while (status := client.get(f"/jobs/{job['id']}").json())["state"] not in states:
            assert status["state"] in ("queued", "running") and time.monotonic() < deadline, status
            time.sleep(0.02)
        return status

    return wait


@pytest.fixture
def raw_request(client):
    """Send bytes as they are, and return the reply's status."""

    def send(data):
        with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
            connection.sendall(data)
            return int(connection.recv(100).split()[1])

    return send
