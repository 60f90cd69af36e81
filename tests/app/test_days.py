"""Each of the three users' days, by keyboard."""

import csv

from openpyxl import load_workbook

from refdb import curation
from refdb.depth import depth_of
from refdb.packs.build import write_pack
from refdb.packs.verify import verify
from refdb.reference import Reference
from refdb.simulate.demo import simulate_demo
from refdb.store.records import find_records, iter_records
from tests.sync.mock_ncbi import MockNcbi


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as sheet:
        return list(csv.DictReader(sheet))


async def test_triage_opens_the_doubtful_rows_asks_about_a_pest_and_signs_off(
    app, demo_db, demo_fasta, tmp_path
):
    async with app(demo_db) as user:
        assert "What is this specimen?" in user.sees
        assert "SIMULATED" in user.sees
        await user.press("o")
        await user.fill(demo_fasta)
        specimens = user.app.desk.specimens
        assert all(specimen.result for specimen in specimens)

        await user.press("A", "y", "d")
        table = user.app.screen.table
        assert table.rows == [specimen for specimen in specimens if specimen.entry.review is None]
        assert {"conflict", "ambiguous", "unusable"} <= {row.result.verdict for row in table.rows}

        await user.find("a_little_apart")
        suspect, pest = user.specimen("a_little_apart"), user.specimen("two_references").result.answer.taxon
        assert "This is probably" in user.sees
        await user.press("m")
        await user.paste(pest.split()[1][:6])
        assert pest in user.sees
        assert "DEPTH WARNING" in user.sees  # before the test has run
        assert suspect.asked == []
        await user.press("enter")
        assert [test.species for test in suspect.asked] == [pest]
        for shown in ("DEPTH WARNING", "Too few", "Rejected", "L(T)"):
            assert shown in user.sees
        assert "power" in user.reads.lower()

        await user.press("t", "x", "n")
        await user.fill("not the pest")
        await user.press("e")
        await user.fill("plate.xlsx", "night shift")
        await user.press("r")
        await user.fill("plate.html")

    header, *rows = load_workbook(tmp_path / "plate.xlsx").active.values
    rows = {row[0]: dict(zip(header, row, strict=True)) for row in rows}
    assert list(rows) == [specimen.name for specimen in specimens]
    flagged = rows[suspect.name]
    assert (flagged["review"], flagged["note"], flagged["signed_by"]) == (
        "flagged",
        "not the pest",
        "night shift",
    )
    assert pest in flagged["other_tests"]
    assert "Too few" in flagged["other_tests"]
    assert "Simulated" in flagged["reference"]
    assert all(bool(row["review"]) == bool(row["signed_by"]) for row in rows.values())
    groups = {row["group"] for name, row in rows.items() if "unlisted_species" in name}
    assert len(groups) == 1
    assert None not in groups
    assert "not the pest" in (tmp_path / "plate.html").read_text("utf-8")


async def test_a_station_pulls_a_pack_identifies_adds_a_voucher_and_plans_collecting(
    app, demo_db, demo_fasta, tmp_path
):
    stick, station = tmp_path / "stick.conspec", tmp_path / "station.db"
    with Reference.open(demo_db) as released:
        write_pack(released, stick)

    async with app(station) as user:
        assert user.app.screen.name == "sync"
        assert "Try the demo" in user.sees
        await user.press("p")
        await user.fill(stick)
        assert "Pulled" in user.sees
        await user.press("1")
        await user.paste(demo_fasta)  # as when a file is dropped on the window
        await user.find("unlisted_species_1")
        unknown = user.specimen("unlisted_species_1")
        genus, before = unknown.result.answer.taxon, unknown.answer
        await user.press("a", "v")
        await user.fill(f"{genus} nova", "FS-001", "North meadow")
        assert unknown.entry.voucher == "FS-001"
        await user.press("escape")
        await user.find("well_sampled")
        await user.press("a")

    async with app(station) as user:  # the next morning
        assert user.specimen("unlisted_species_1").entry.voucher == "FS-001"
        assert "older reference" in user.sees
        await user.press("6", "R")
        again = user.specimen("unlisted_species_1")
        assert (again.before, again.result.answer.taxon) == (before, f"{genus} nova")
        assert again.entry.review is None  # what was accepted was another answer
        assert user.specimen("well_sampled").entry.review == "accepted"
        await user.press("6")
        assert f"{again.name}: was {before}; now {again.answer}" in user.reads

        await user.press("3", "slash")
        await user.fill(genus)
        await user.press("c")
        assert "collect 9 more" in user.sees
        await user.press("e")
        await user.fill("tomorrow.csv")
        (tmp_path / "wanted.txt").write_text(f"{genus} nova\nNusquama inventa\n")
        await user.press("l")
        await user.fill("wanted.txt")
        assert "1 resolved, 1 absent" in user.reads
        await user.press("5", "v")
        await user.fill("ours.conspec")

    wanted = {row["species"]: row["collect"] for row in read_csv(tmp_path / "tomorrow.csv")}
    assert wanted[f"{genus} nova"] == "9"
    assert all(species.startswith(genus) for species in wanted)
    with Reference.open(tmp_path / "ours.conspec") as sent:
        assert [(record.accession, record.locality) for record in iter_records(sent)] == [
            ("FS-001", "North meadow")
        ]


async def test_a_curator_syncs_reviews_suspects_validates_and_releases(app, db, tmp_path, monkeypatch):
    demo = simulate_demo()
    model = demo.records[0]
    monkeypatch.setattr("refdb.sync.eutils.INTERVAL", 0)
    with MockNcbi() as ncbi:
        monkeypatch.setenv("CONSPEC_NCBI_URL", f"{ncbi.url}/entrez/eutils/")
        fetched = ncbi.add(model.lineage, model.sequence)
        async with app(db, size=(160, 50)) as user:
            await user.press("5", "n")
            await user.fill(model.lineage["genus"], None, None)
            await user.press("d")
            assert "dry run" in user.reads
            await user.press("s")
            assert "1 added" in user.reads
            assert fetched.id in user.sees

            await user.press("4", "a")
            queue = user.app.screen.queue
            first, second = queue.rows[:2]
            assert {first.accession, second.accession} == set(demo.mislabelled)
            assert first.evidence in user.reads
            await user.press("l")
            await user.fill(None, None)
            await user.press("down", "x")
            await user.fill("voucher lost")
            assert "✓ relabelled" in user.sees
            assert "✓ excluded" in user.sees
            await user.press("u")
            assert "✓ excluded" not in user.sees
            await user.press("d")
            assert "undone" in user.sees

            await user.press("v")
            assert "left out" in user.reads
            await user.press("r")
            await user.fill(None)
            assert "<svg" in (tmp_path / "validation.html").read_text("utf-8")
            await user.press("5", "r")
            await user.fill("alps.conspec", None, None, None)

    assert verify(tmp_path / "alps.conspec").kind == "pack"
    with Reference.open(tmp_path / "alps.conspec") as pack:
        assert find_records(pack, first.accession)[0].taxon == demo.mislabelled[first.accession]
        assert find_records(pack, second.accession)[0].status == "counted"
        assert depth_of(pack, pack.find_taxon(model.lineage["species"]).id, "COI").specimens == 1 + sum(
            record.lineage == model.lineage for record in demo.records
        )
    with Reference.open(db) as reference:
        assert [decision.reason for decision in curation.log(reference)] == [
            "Audit: mislabel",
            "voucher lost",
        ]
