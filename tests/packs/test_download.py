from hashlib import sha256

import pytest

from refdb.errors import InputError, ReferenceFileError
from refdb.packs.pull import pull
from refdb.web import ServiceError
from tests.server.conftest import running
from tests.sync.helpers import content
from tests.sync.loopback import Loopback, Reply, hang_up, instead


class FileHost(Loopback):
    def __init__(self, data):
        super().__init__()
        self.data = data
        self.takes_ranges = True

    def answer(self, endpoint, parameters, headers):
        tag = f'"{sha256(self.data).hexdigest()}"'
        if not (self.takes_ranges and headers["Range"] and headers["If-Range"] == tag):
            return Reply(self.data, headers={"ETag": tag})
        start = int(headers["Range"].removeprefix("bytes=").rstrip("-"))
        extent = f"bytes {start}-{len(self.data) - 1}/{len(self.data)}"
        return Reply(self.data[start:], 206, {"ETag": tag, "Content-Range": extent})

    def starts(self):
        return [int(request.headers.get("Range", "bytes=0-")[6:-1]) for request in self.requests]


@pytest.fixture
def host(pack, monkeypatch):
    monkeypatch.setattr("refdb.web.FIRST_WAIT", 0)
    with FileHost(pack.read_bytes()) as host:
        yield host


def interrupt(host, station):
    host.fail("/pack", hang_up)
    host.fail("/pack", instead("", 503), after=1, times=7)
    with pytest.raises(ServiceError, match="kept failing"):
        pull(station, host.url)
    assert not station.exists()
    host.requests.clear()


def test_a_broken_download_goes_on_in_the_same_run(host, pack, station):
    host.fail("/files/first", hang_up, times=3)
    pull(station, f"{host.url}/files/first?download=1")
    assert content(station) == content(pack)
    assert [round(8 * start / len(host.data)) for start in host.starts()] == [0, 4, 6, 7]
    assert host.asked("/files/first")[0] == {"download": "1"}
    assert list(station.parent.iterdir()) == [station]


def test_a_poor_line_gets_there_while_each_try_gains(host, pack, station, monkeypatch):
    monkeypatch.setattr("refdb.packs.download.WORTHWHILE_BYTES", 100)
    host.fail("/pack", hang_up, times=11)
    pull(station, host.url)
    assert content(station) == content(pack)


def test_a_broken_download_goes_on_in_the_next_run(host, pack, station):
    interrupt(host, station)
    pull(station, host.url)
    assert host.starts() == [len(host.data) // 2 - 1]
    assert content(station) == content(pack)


def test_it_starts_again_if_the_file_has_changed(conspec, host, curator, station, tmp_path):
    interrupt(host, station)
    conspec("pack", plants := tmp_path / "plants", "--marker", "trnL", "--db", curator)
    host.data = plants.read_bytes()
    pull(station, host.url)
    assert content(station) == content(plants)


def test_a_host_without_ranges_works_and_is_not_asked_for_ever(host, pack, station, monkeypatch):
    monkeypatch.setattr("refdb.packs.download.WORTHWHILE_BYTES", 100)
    host.takes_ranges = False
    host.fail("/pack", hang_up, times=12)
    with pytest.raises(ServiceError, match="kept failing"):
        pull(station, host.url)
    pull(station, host.url)
    assert content(station) == content(pack)


@pytest.mark.parametrize("data", [b"", b"<html>Sign in to this network</html>" * 9, None])
def test_a_bad_download_is_refused_and_dropped(host, station, data):
    host.data = host.data[:-1] + b"!" if data is None else data
    with pytest.raises(ReferenceFileError, match=r"^the download: is (empty|not a conspec|damaged)"):
        pull(station, host.url)
    assert list(station.parent.iterdir()) == []


@pytest.mark.parametrize("address", ["ftp://127.0.0.1/pack", "http://", "http://127.0.0.1:port"])
def test_an_unusable_address_is_refused(station, address):
    with pytest.raises(InputError, match="address"):
        pull(station, address)


def test_a_host_that_asks_for_no_token_is_shown_none(host, station):
    pull(station, host.url, "the-lab's-token")
    assert [request.headers["Authorization"] for request in host.requests] == [None]


def test_from_a_conspec_server(conspec, curator, station, specimens, add, monkeypatch):
    token = "a-token-of-the-lab-server"
    with running(curator, token) as client:
        url = str(client.base_url)
        assert "needs a token" in conspec("pull", url, "--db", station, status=1).stderr
        refusal = conspec("pull", url, "--token", "mistyped", "--db", station, status=1).stderr
        assert "refuses this token" in refusal and "mistyped" not in refusal
        monkeypatch.setenv("CONSPEC_TOKEN", token)
        conspec("pull", url, "--db", station)
        add(curator, specimens[5], accession="NEW1")

        def stop_half_way(stage, done, total):
            if stage == "Downloading" and total and done > total / 2:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            pull(station, url, token, stop_half_way)
        seen = []
        assert pull(station, url, token, lambda _, done, total: seen.append(done)).counts["added"] == 1
        assert seen[0] > 0
    assert content(station) == content(curator)
    assert token.encode() not in station.read_bytes()
