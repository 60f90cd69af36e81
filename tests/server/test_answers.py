"""The server gives what the commands give."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from refdb.simulate import Simulation, write_sintax


@pytest.fixture(scope="module")
def command(conspec, demo_db):
    return lambda *arguments: json.loads(conspec(*arguments, "--db", demo_db, "--format", "json").stdout)


@pytest.fixture
def own_db(demo_db, tmp_path):
    return shutil.copy(demo_db, tmp_path / "own.db")


@pytest.fixture
def newcomer(tmp_path):
    """A file with a species that the demo lacks, and a request to identify one of its specimens."""
    records = list(Simulation(species=2, specimens=12, seed=5).records())
    with (tmp_path / "new.fasta").open("w") as stream:
        write_sintax(records, stream)
    return tmp_path / "new.fasta", {"queries": [{"sequence": records[0].sequence}]}, records[0].raw_name


def best_species(client, request):
    return client.post("/identify", json=request).json()["results"][0]["species"]


def test_identify_equals_the_command(client, command, demo_fasta, plate):
    assert client.post("/identify", json={"queries": plate}).json() == command("identify", demo_fasta)


def test_settings_equal_the_options(client, command, demo_fasta, plate):
    left_out = best_species(client, {"queries": plate[:1]})
    settings = {"membership": False, "novel_share": 0.1, "exclude": [left_out], "seed": 7}
    options = ("--no-membership", "--novel-share", 0.1, "--exclude", left_out, "--seed", 7)
    reply = client.post("/identify", json={"queries": plate, "settings": settings}).json()
    assert reply == command("identify", demo_fasta, *options)
    assert reply["results"][0]["species"] != left_out


def test_membership_equals_the_command_and_carries_the_depth_warning(client, command, demo_fasta, plate):
    species = best_species(client, {"queries": plate[1:2]})
    reply = client.post("/membership", json={"queries": plate, "species": species}).json()
    assert reply["results"] == command("membership", demo_fasta, "--species", species)["results"]
    assert any(warning.startswith("low_power") for warning in reply["results"][1]["warnings"])


def test_each_query_may_claim_its_own_species(client, plate):
    first, second = (best_species(client, {"queries": [query]}) for query in plate[:2])
    request = {"queries": [plate[0], plate[0] | {"species": first.replace(" ", "_")}], "species": second}
    results = client.post("/membership", json=request).json()["results"]
    assert [(row["species"], row["membership"]) for row in results] == [
        (second, "rejected"),
        (first, "not_rejected"),
    ]


def test_a_claim_of_an_unknown_species_equals_the_commands(client, command, demo_fasta, plate, tmp_path):
    (tmp_path / "claims.csv").write_text(f"query,species\n{plate[0]['id']},Aus bus\n")
    reply = client.post("/membership", json={"queries": [plate[0] | {"species": "Aus bus"}]}).json()
    assert reply == command("membership", demo_fasta, "--claims", tmp_path / "claims.csv")


def test_a_bad_query_gets_its_row(client, plate):
    queries = [{"id": "=A1", "sequence": "MKVLEEQ" * 30}, {"id": "=A1", "sequence": ""}, plate[0]]
    results = client.post("/identify", json={"queries": queries}).json()["results"]
    assert [(row["query"], row["verdict"]) for row in results[:2]] == [("=A1", "unusable")] * 2
    assert results[2]["verdict"] == "identified"


def test_clients_at_once_get_their_own_answers(client, plate):
    def identify(query):
        return client.post("/identify", json={"queries": [query]}).json()["results"][0]

    expected = client.post("/identify", json={"queries": plate}).json()["results"]
    with ThreadPoolExecutor(16) as clients:
        assert list(clients.map(identify, plate * 3)) == expected * 3


def test_info_and_depth_equal_the_commands(client, command):
    assert client.get("/info").json()["results"] == command("info")["results"]
    assert client.get("/info").json()["simulated"]
    pages, offset = [], 0
    while offset is not None:
        page = client.get(
            "/depth", params={"sort": "-specimens", "marker": "coi", "limit": 30, "offset": offset}
        ).json()
        pages, offset = pages + page["results"], page["next_offset"]
    assert pages == command("depth", "--sort", "-specimens", "--marker", "COI")["results"]
    assert (
        client.get("/depth?level=too_few").json()["results"]
        == command("depth", "--level", "too_few")["results"]
    )


def test_from_a_search_to_the_records(client):
    deepest = client.get("/depth?sort=-specimens&limit=1").json()["results"][0]
    genus = client.get("/taxa", params={"q": deepest["species"][:7].lower(), "rank": "genus"}).json()[
        "results"
    ][0]
    assert client.get(f"/taxa/{genus['id']}").json() == genus
    assert deepest["species"] in [
        each["name"] for each in client.get(f"/taxa/{genus['id']}/children").json()["results"]
    ]
    records = client.get("/records", params={"taxon": deepest["species"], "status": "counted"}).json()[
        "results"
    ]
    assert len(records) == deepest["specimens"]
    assert client.get(f"/records/{records[0]['accession']}").json()["results"] == records[:1]


def test_serving_leaves_the_file_alone(start_server, own_db, plate):
    before = own_db.read_bytes()
    with start_server(own_db) as client:
        for path in ("/info", "/depth", "/records", "/pack"):
            client.get(path).raise_for_status()
        client.post("/identify", json={"queries": plate}).raise_for_status()
    assert own_db.read_bytes() == before
    assert list(own_db.parent.glob("own.db?*")) == []


def test_it_follows_an_import(start_server, conspec, own_db, newcomer):
    fasta, request, species = newcomer
    with start_server(own_db) as client:
        assert best_species(client, request) != species
        version = client.head("/pack").headers["etag"]
        conspec("import", fasta, "--marker", "COI", "--db", own_db)
        assert best_species(client, request) == species
        assert client.get("/depth", params={"taxon": species}).json()["results"]
        assert client.get("/pack", headers={"Range": "bytes=10-", "If-Range": version}).status_code == 200


@pytest.mark.parametrize("put", [os.replace, shutil.copyfile])
def test_it_follows_a_replaced_file(start_server, conspec, own_db, newcomer, tmp_path, put):
    fasta, request, species = newcomer
    conspec("import", fasta, "--marker", "COI", "--db", tmp_path / "next.db")
    with start_server(own_db) as client:
        assert best_species(client, request) != species
        put(tmp_path / "next.db", own_db)
        assert best_species(client, request) == species


def test_it_outlives_a_missing_file(start_server, own_db, tmp_path):
    with start_server(own_db) as client:
        own_db.rename(tmp_path / "away.db")
        reply = client.get("/info")
        assert reply.status_code == 503
        assert reply.json()["detail"].startswith("own.db: no reference")
        (tmp_path / "away.db").rename(own_db)
        assert client.get("/info").status_code == 200


def test_work_starts_again_when_the_reference_changes_under_it(conspec, own_db, newcomer, plate):
    from assign.server.served import Served
    from assign.server.work import Task, perform
    from assign.settings import Settings
    from refdb.records import Query

    fasta, request, species = newcomer
    imports = [("import", fasta, "--marker", "COI", "--db", own_db)]

    def progress(stage, done, total):
        if done and imports:
            conspec(*imports.pop())

    task = Task("identify", Settings(membership=False), [Query("q", request["queries"][0]["sequence"])] * 300)
    served = Served(own_db, 1)
    reply = json.loads(perform(served, task, 1, progress))
    assert not imports
    assert {row["species"] for row in reply["results"]} == {species}
    assert reply["reference"]["fingerprint"] == served.reference().fingerprint()


def test_a_station_pulls_the_pack_and_a_download_resumes(client, conspec, command, tmp_path):
    whole = client.get("/pack")
    rest = client.get("/pack", headers={"Range": "bytes=1000-", "If-Range": whole.headers["etag"]})
    assert (rest.status_code, rest.content) == (206, whole.content[1000:])
    conspec("pull", str(client.base_url), "--db", tmp_path / "station.db")
    pulled = json.loads(conspec("info", "--db", tmp_path / "station.db", "--format", "json").stdout)
    assert pulled["fingerprint"] == command("info")["fingerprint"]
