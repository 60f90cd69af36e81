import shutil
import sqlite3
from contextlib import closing
from functools import partial
from random import Random

import pytest

from refdb import curation
from refdb.errors import InputError
from refdb.packs.build import write_pack, write_pack_update
from refdb.packs.manifest import Cut
from refdb.packs.pull import pull
from refdb.packs.verify import verify
from refdb.reference import Reference
from tests.sync.helpers import content, records, run_and_kill


def release(db, out, since=None, cut=Cut()):  # noqa: B008 - a cut is immutable
    with Reference.open(db) as reference:
        write_pack_update(reference, out, since, cut) if since else write_pack(reference, out, cut)
    return out


def edit(db, statement, *values):
    with closing(sqlite3.connect(db)) as sql, sql:
        sql.execute(statement, values)


def mutant(record, at):
    """The record's sequence with one change at a third codon position, so that it makes no stop."""
    sequence = record.sequence
    at = next(i for i in range(3 * at, len(sequence), 3) if sequence[i] in "CT")
    return sequence[:at] + {"C": "T", "T": "C"}[sequence[at]] + sequence[at + 1 :]


def test_the_round_trip(conspec, curator, pack, station, specimens, add, tmp_path):
    conspec("pull", pack, "--db", station)
    assert content(station) == content(curator)

    model = specimens[100]
    sheet = tmp_path / "vouchers.csv"
    rows = [f"V{n},{model.raw_name},{mutant(model, 10 * n)},Fell {n}\n" for n in (1, 2, 3)]
    sheet.write_text("id,species,sequence,locality\n" + "".join(rows))
    conspec("import", sheet, "--marker", "COI", "--db", station)
    conspec("curate", "exclude", specimens[50].accession, "V3", "--reason", "ours", "--db", station)

    add(curator, specimens[7], accession="NEW1")
    edit(curator, "UPDATE records SET withdrawn = 1 WHERE accession = ?", specimens[8].accession)
    conspec(
        "curate",
        "restore",
        specimens[0].accession,
        specimens[50].accession,
        "--reason",
        "fine",
        "--db",
        curator,
    )
    conspec("pack", update := tmp_path / "second.update", "--since", pack, "--db", curator)
    conspec("pack", second := tmp_path / "second.conspec", "--db", curator)
    assert verify(update).version == verify(second).version
    assert "1 added, 0 changed, 1 removed" in conspec("pull", update, "--db", station).stdout
    assert "Already up to date" in conspec("pull", update, "--db", station).stdout
    status = {accession: record.status for accession, record in records(station).items()}
    assert [status[name] for name in ("V1", "V2", "NEW1", specimens[0].accession)] == ["counted"] * 4
    assert status["V3"] == status[specimens[50].accession] == "excluded"
    assert specimens[8].accession not in status

    conspec("pack", back := tmp_path / "back.conspec", "--local", "--db", station)
    assert set(records(back)) == {"V1", "V2", "V3"}
    assert "conspec import" in conspec("pull", back, "--db", curator, status=1).stderr
    conspec("import", back, "--db", curator)
    arrived = records(curator)
    assert (arrived["V1"].sequence, arrived["V1"].locality) == (mutant(model, 10), "Fell 1")
    assert "V3" not in arrived

    # The vouchers come back in the third release, and still count once.
    conspec("curate", "exclude", "V2", "--reason", "a poor read", "--db", curator)
    conspec("pack", third := tmp_path / "third.update", "--since", second, "--db", curator)
    conspec("pull", third, "--db", station)
    assert [name for name in records(station, status="counted") if name.startswith("V")] == ["V1"]
    assert len(records(station, status="counted")) == len(records(curator, status="counted")) - 1
    assert content(release(station, tmp_path / "onward.conspec"))[0] == content(station)[0]


@pytest.mark.parametrize("whole", [False, True])
def test_every_kind_of_change_arrives(curator, pack, station, specimens, add, tmp_path, whole):
    pull(station, pack)
    model = specimens[100]
    add(curator, model, accession="NEW1", lineage=model.lineage | {"genus": "Novus", "species": "Novus unus"})
    edit(curator, "UPDATE records SET locality = 'Moved', latitude = 1.5 WHERE id = 20")
    edit(curator, "UPDATE records SET haplotype_id = haplotype_id + 1 WHERE id = 30")
    edit(curator, "DELETE FROM records WHERE id = 40")
    edit(curator, "UPDATE taxa SET name = 'Renamidae' WHERE name = ?", model.lineage["family"])
    edit(curator, "UPDATE taxa SET genetic_code = 4 WHERE name = ?", specimens[200].raw_name)
    with Reference.open(curator, writable=True) as reference:
        curation.undo(reference)
    pull(station, release(curator, tmp_path / "second", None if whole else pack))
    assert content(station) == content(curator)


def test_the_stations_vouchers_follow_a_renamed_species(curator, pack, station, specimens, add, tmp_path):
    pull(station, pack)
    model = specimens[100]
    add(station, model, accession="V1", source="local")
    name = f"{model.lineage['genus']} novus"
    fields = {"lineage": model.lineage | {"species": name}, "synonyms": {"species": (model.raw_name,)}}
    add(curator, model, accession="NEW1", raw_name=name, **fields)
    pull(station, release(curator, tmp_path / "second", pack))
    assert records(station)["V1"].taxon == records(station)[model.accession].taxon == name


@pytest.mark.parametrize("whole", [False, True])
def test_two_specimens_with_one_id_stay_apart(curator, pack, station, specimens, add, tmp_path, whole):
    pull(station, pack)
    add(station, specimens[100], accession="S12", source="file")
    add(curator, specimens[200], accession="S12", source="file")
    with Reference.open(curator, writable=True) as reference:
        curation.exclude(reference, "S12", "theirs")
    pull(station, release(curator, tmp_path / "second", None if whole else pack))

    def namesakes():
        return {each.taxon: each.status for name, each in records(station).items() if name.startswith("S12")}

    assert namesakes() == {specimens[100].raw_name: "counted", specimens[200].raw_name: "excluded"}
    base = release(curator, tmp_path / "second.conspec")
    edit(curator, "DELETE FROM records WHERE accession = 'S12'")
    pull(station, release(curator, tmp_path / "third", None if whole else base))
    assert namesakes() == {specimens[100].raw_name: "counted"}


def test_a_first_pull_joins_what_the_station_has(curator, pack, station, specimens, add):
    model = specimens[100]
    add(station, model, accession="V1", lineage={rank: model.lineage[rank] for rank in ("genus", "species")})
    assert pull(station, pack).own_records == 1
    held = records(station)
    assert held["V1"].taxon_id == held[model.accession].taxon_id
    assert set(held) == {"V1", *records(curator)}


def test_an_update_of_one_percent_is_under_five_percent_of_the_pack(curator, pack, specimens, add, tmp_path):
    for number, record in enumerate(specimens[::75]):
        add(curator, record, accession=f"NEW{number}", sequence=mutant(record, 20))
    assert release(curator, tmp_path / "second", pack).stat().st_size < 0.05 * pack.stat().st_size


def test_the_wrong_base_an_older_pack_and_an_unlike_pack_are_refused(
    curator, pack, station, specimens, add, tmp_path
):
    add(curator, specimens[5], accession="NEW1")
    second = release(curator, tmp_path / "second")
    add(curator, specimens[5], accession="NEW2")
    third = release(curator, tmp_path / "third", second)
    with pytest.raises(InputError, match=r"is an update to second .* holds no release"):
        pull(station, third)
    pull(station, pack)
    with pytest.raises(InputError, match=r"is an update to second .* holds first"):
        pull(station, third)
    pull(station, second)
    before = content(station)
    with pytest.raises(InputError, match="is older than the release that you hold"):
        pull(station, pack)
    plants = release(curator, tmp_path / "plants", cut=Cut(markers=("trnL",)))
    with pytest.raises(InputError, match="would remove 301 of the 324 records"):
        pull(station, plants)
    assert content(station) == before
    pull(station, plants, replace=True)
    assert content(station) == content(plants)


@pytest.mark.parametrize("kind", ["first", "pack", "update"])
def test_killed_at_20_random_moments(curator, pack, station, specimens, add, tmp_path, kind):
    pull(station, pack)
    add(station, specimens[100], accession="V1", source="local")
    edit(curator, "UPDATE records SET locality = 'Moved' WHERE id % 3 = 0")
    edit(curator, "DELETE FROM records WHERE id % 10 = 0")
    second = release(curator, tmp_path / "second", pack if kind == "update" else None)

    def fresh(name):
        return tmp_path / name if kind == "first" else shutil.copy(station, tmp_path / name)

    def state(path):
        return content(path) if path.exists() else None

    old = state(clean := fresh("clean.db"))
    duration = run_and_kill(partial(pull, clean, second))
    new, random = state(clean), Random(1)
    assert new != old and ("V1" in records(clean)) == (kind != "first")
    for trial in range(20):
        path = fresh(f"{trial}.db")
        run_and_kill(partial(pull, path, second), duration * (trial + random.random()) / 20)
        assert state(path) in (old, new)
        pull(path, second)
        assert state(path) == new
    assert not list(tmp_path.glob("*.part"))
