import gzip
import json
import shutil
import sqlite3
import struct
from contextlib import closing
from random import Random

import pytest

from refdb.errors import ReferenceFileError
from refdb.packs.build import current_pack
from refdb.packs.pull import pull
from refdb.packs.verify import verified_pack, verify
from refdb.reference import Reference
from tests.sync.helpers import content, records


def derived_kinds(db):
    with Reference.open(db) as reference:
        return set(reference.sql.execute("SELECT marker, kind FROM derived"))


def test_a_pack_is_the_same_reference_ready_to_use(conspec, curator, pack, specimens, tmp_path):
    assert content(pack) == content(curator)
    assert derived_kinds(pack) == derived_kinds(curator)
    assert any(kind.startswith("calibration") for _, kind in derived_kinds(pack))
    assert pack.stat().st_size <= curator.stat().st_size
    queries = tmp_path / "queries.fasta"
    queries.write_text("".join(f">{each.accession}\n{each.sequence}\n" for each in specimens[::40]))
    before = pack.read_bytes()
    ours, theirs = (
        conspec("identify", queries, "--format", "tsv", "--db", db).stdout for db in (curator, pack)
    )
    assert ours == theirs
    shown = conspec("info", "--check", "--db", pack).stdout
    assert "The Fell Museum" in shown and "Simulated by conspec" in shown
    assert pack.read_bytes() == before


def test_the_same_content_has_the_same_version(conspec, curator, pack, tmp_path):
    for db in (curator, pack):
        conspec("pack", tmp_path / "again.conspec", "--db", db)
        assert verify(tmp_path / "again.conspec").version == verify(pack).version


@pytest.mark.parametrize("cut", ["--taxon", "--checklist", "--marker"])
def test_every_cut_keeps_the_panel_and_is_calibrated(conspec, curator, specimens, tmp_path, cut):
    species = specimens[100].raw_name
    (tmp_path / "list.txt").write_text(f"{species.replace(' ', '_')}\nNonesuch absens\n")
    value = {"--taxon": species, "--checklist": tmp_path / "list.txt", "--marker": "trnl"}[cut]
    conspec("pack", out := tmp_path / "cut.conspec", cut, value, "--db", curator)
    wanted = {
        accession
        for accession, record in records(curator).items()
        if record.contaminant or (record.marker == "trnL" if cut == "--marker" else record.taxon == species)
    }
    assert set(records(out)) == wanted
    assert len(records(out, contaminant=True)) == 3
    assert any(kind.startswith("calibration") for _, kind in derived_kinds(out))
    assert specimens[0].raw_name.encode() not in out.read_bytes()


def test_a_specimen_of_two_sources_goes_whole_with_its_decision(conspec, curator, specimens, add, tmp_path):
    one, other = specimens[100], specimens[200]
    add(curator, one, accession="ABCD001-20", source="bold", aliases=("ZZ000001",))
    add(curator, one, accession="ZZ000001.1", source="ncbi", lineage=other.lineage, raw_name=other.raw_name)
    conspec("curate", "exclude", "ZZ000001.1", "--reason", "doubtful", "--db", curator)
    for species, expected in ((one.raw_name, {"excluded", "duplicate"}), (other.raw_name, set())):
        conspec("pack", out := tmp_path / "cut.conspec", "--taxon", species, "--db", curator)
        assert {each.status for each in records(out).values() if each.source in ("bold", "ncbi")} == expected


@pytest.fixture
def secret(conspec, curator, specimens, add):
    """A rare species with a site that its twin record, its voucher, its name and a reason all give away."""
    rare = specimens[100]
    place = {"country": "Secretia", "locality": "Hidden Cave", "latitude": 77.123456, "longitude": 178.654321}
    add(
        curator,
        rare,
        accession="ABCD001-20",
        source="bold",
        aliases=("ZZ000001",),
        voucher="HiddenCave:1",
        **place,
    )
    genus = {rank: name for rank, name in rare.lineage.items() if rank != "species"}
    informal = f"{genus['genus']} sp. Hidden Cave"
    add(curator, rare, accession="ZZ000001.1", source="ncbi", lineage=genus, raw_name=informal, **place)
    conspec("curate", "restore", "ABCD001-20", "--reason", "checked at Hidden Cave", "--db", curator)
    return rare.raw_name


def traces(data):
    marks = [
        b"Secretia",
        b"secretia",
        b"Hidden",
        b"hidden",
        b"77,178",
        b"77.123",
        struct.pack(">d", 77.123456),
    ]
    return [mark for mark in marks if mark in data]


@pytest.mark.parametrize("which", ["all", "name", "list"])
def test_withheld_places_leave_no_trace(conspec, curator, secret, tmp_path, which):
    assert len(traces(curator.read_bytes())) >= 4
    (tmp_path / "rare.txt").write_text(f"{secret}\nNonesuch absens\n")
    chosen = {"all": [], "name": ["--sensitive", secret], "list": ["--sensitive", tmp_path / "rare.txt"]}[
        which
    ]
    conspec("pack", out := tmp_path / "public.conspec", "--no-localities", *chosen, "--db", curator)
    assert traces(out.read_bytes()) == []
    placed = {record.taxon for record in records(out).values() if record.latitude is not None}
    assert secret not in placed and bool(placed) == (which != "all")


def test_an_update_withholds_what_its_base_did(conspec, curator, secret, specimens, add, tmp_path):
    conspec("pack", base := tmp_path / "public.conspec", "--sensitive", secret, "--db", curator)
    add(curator, specimens[100], accession="NEW1", locality="Hidden Cave")
    conspec("pack", update := tmp_path / "public.update", "--since", base, "--db", curator)
    body = gzip.decompress(update.read_bytes().partition(b"\n")[2])
    assert b"NEW1" in body and traces(body) == []


def test_a_misspelt_sensitive_name_is_refused(conspec, curator, secret, tmp_path):
    (tmp_path / "rare.txt").write_text(f"{secret[:-1]}\n")
    for given in (secret[:-1], tmp_path / "rare.txt"):
        refusal = conspec("pack", tmp_path / "out", "--sensitive", given, "--db", curator, status=1)
        assert f"did you mean {secret}" in refusal.stderr
    assert not (tmp_path / "out").exists()


def test_a_pack_never_replaces_a_reference(conspec, curator, pack, tmp_path):
    other = shutil.copy(curator, tmp_path / "other.db")
    for arguments in ([curator], [other], [tmp_path], [pack, "--since", pack]):
        assert "choose another name" in conspec("pack", *arguments, "--db", curator, status=1).stderr
    assert content(other) == content(curator) == content(pack)


@pytest.fixture(params=["pack", "update"])
def release(request, conspec, curator, pack, specimens, add, tmp_path):
    add(curator, specimens[5], accession="NEW1")
    since = ["--since", pack] if request.param == "update" else []
    conspec("pack", tmp_path / "second", *since, "--db", curator)
    return tmp_path / "second"


def test_any_damaged_byte_or_cut_is_refused(conspec, release, pack, station):
    pull(station, pack)
    before, whole, random = content(station), release.read_bytes(), Random(1)
    spots = [0, 16, 60, 68, 100, len(whole) - 1, *(random.randrange(100, len(whole)) for _ in range(40))]
    flipped = [whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :] for at in spots]
    for bad in [*flipped, *(whole[:at] for at in spots[:16]), whole + b"\0"]:
        release.write_bytes(bad)
        for command in (["pull", release, "--db", station], ["info", "--check", "--db", release]):
            (line,) = conspec(*command, status=1).stderr.splitlines()
            assert str(release) in line
    assert content(station) == before


def test_a_file_from_a_newer_conspec_is_refused(conspec, release, station):
    if verify(release).kind == "update":
        release.write_bytes(release.read_bytes().replace(b"update 1", b"update 2", 1))
    else:
        with closing(sqlite3.connect(release)) as sql:
            sql.execute("PRAGMA user_version = 99")
    for command in (["pull", release, "--db", station], ["info", "--check", "--db", release]):
        assert "made by a newer conspec" in conspec(*command, status=1).stderr
    assert not station.exists()


def test_another_tools_edit_breaks_the_seal_but_a_failed_change_does_not(conspec, pack):
    conspec("curate", "exclude", "absent", "--reason", "none", "--db", pack, status=1)
    assert verify(pack).kind == "pack"
    with closing(sqlite3.connect(pack)) as sql, sql:
        sql.execute("UPDATE records SET country = 'Elsewhere' WHERE id = 1")
    with pytest.raises(ReferenceFileError, match="checksum does not match"):
        verify(pack)


def test_a_changed_pack_is_an_ordinary_reference(conspec, pack, specimens, add, station):
    add(pack, specimens[5], accession="S1")
    conspec("info", "--check", "--db", pack)
    assert "is not a pack" in conspec("pull", pack, "--db", station, status=1).stderr
    assert json.loads(conspec("info", "--format", "json", "--db", pack).stdout)["results"]


def test_the_current_pack_follows_the_reference(curator, pack, specimens, add, tmp_path):
    with Reference.open(pack) as reference:
        assert current_pack(reference, tmp_path / "served") == pack
    with Reference.open(curator) as reference:
        first = current_pack(reference, tmp_path / "served")
        made = verified_pack(first)
        assert verified_pack(current_pack(reference, tmp_path / "served")) == made
        add(curator, specimens[5], accession="NEW1")
        assert "NEW1" in records(current_pack(reference, tmp_path / "served"))
