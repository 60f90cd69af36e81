import threading

import pytest

from assign.identify import Identifier
from refdb.simulate.demo import demo_queries
from tui.wording import DEPTH_CODES


@pytest.fixture(scope="module")
def barcode():
    return demo_queries()[0].sequence


async def test_each_kind_of_evidence_is_drawn_for_every_verdict(app, demo_db, demo_fasta):
    async with app(demo_db, [demo_fasta], size=(160, 50)) as user:
        screen = user.app.screen
        by_verdict = {row.result.verdict: number for number, row in enumerate(screen.table.rows)}
        assert len(by_verdict) == 8
        for verdict, number in by_verdict.items():
            screen.table.move_to(number)
            await user.press("right", "right", "right", "right")
            assert verdict.replace("_", " ").upper() in user.sees
            assert "Next:" in user.sees

        await user.find("lost_base")
        result = user.specimen("lost_base").result
        assert all(call.taxon in user.sees for call in result.lineage.values())
        await user.press("right")
        assert "Differing sites" in user.sees
        await user.press("right")
        assert result.sequence[:40] in user.sees
        await user.press("right")
        assert "along the read" in user.reads


@pytest.mark.parametrize("size", [(80, 24), (60, 16)])
async def test_no_test_result_is_in_sight_without_its_depth_warning(app, demo_db, demo_fasta, size):
    async with app(demo_db, [demo_fasta], size=size) as user:
        table = user.app.screen.table
        thin = [row for row in table.rows if any(each.code in DEPTH_CODES for each in row.result.warnings)]
        assert {row.result.test.outcome for row in thin} == {"rejected", "not_rejected", "untestable"}
        for row in thin:
            table.move_to(table.rows.index(row))
            await user.wait()
            line = next(line for line in user.sees.splitlines() if line.startswith("▌"))
            assert ("rejected" in line or "untestable" in line) == ("! " in line)
            if "ejected:" in user.sees or "Untestable:" in user.sees:
                assert "! DEPTH" in user.sees


async def test_sort_filter_and_review(app, demo_db, demo_fasta):
    async with app(demo_db, [demo_fasta]) as user:
        table, everyone = user.app.screen.table, user.app.desk.specimens
        await user.press("s", "S")
        assert [row.name for row in table.rows] == sorted((each.name for each in everyone), reverse=True)
        await user.press("f", "end", "enter")
        assert [row.result.verdict for row in table.rows] == ["unusable"]
        await user.press("x")
        assert user.specimen("failed_read").entry.review == "flagged"
        await user.press("x", "escape")
        assert user.specimen("failed_read").entry.review is None
        assert len(table.rows) == len(everyone)


async def test_rerun_without_a_species_withdraws_the_acceptance(app, demo_db, barcode):
    async with app(demo_db) as user:
        await user.press("p")
        await user.paste(barcode)
        await user.press("enter", "a")
        [specimen] = user.app.desk.specimens
        species = specimen.result.answer.taxon
        await user.press("w", "down", "enter")
        assert specimen.excluded == (species,)
        assert specimen.result.lineage["species"].taxon != species
        assert specimen.entry.review is None
        await user.press("w", "enter")
        assert specimen.result.answer.taxon == species
        await user.press("b")
        assert specimen.result.tree_error is not None
        assert "the full sampler" in user.reads

    async with app(demo_db) as user:
        assert user.app.desk.specimens[0].result == specimen.result


async def test_a_cancelled_run_keeps_its_answers_and_goes_on_after_a_restart(
    app, demo_db, demo_fasta, monkeypatch
):
    identify, gate = Identifier.identify, threading.Event()

    def slowly(self, queries):
        for number, result in enumerate(identify(self, queries)):
            if number == 3:
                gate.wait()
            yield result

    monkeypatch.setattr(Identifier, "identify", slowly)
    async with app(demo_db) as user:
        user.app.desk.open_files([demo_fasta])
        await user.wait(lambda: "3/" in user.sees and "identified" in user.sees)
        await user.pilot.press("a", "escape")
        gate.set()
        await user.wait()

    async with app(demo_db) as user:
        specimens = user.app.desk.specimens
        assert 3 <= sum(each.result is not None for each in specimens) < len(specimens)
        assert "not identified" in user.sees
        await user.press("c")
        assert [each.result.query for each in specimens] == [query.id for query in demo_queries()]
        assert specimens[0].entry.review == "accepted"


async def test_an_existing_file_is_replaced_only_on_a_yes(app, db, barcode, tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("yesterday")
    async with app(db) as user:
        await user.paste(barcode)
        await user.press("r")
        await user.fill(db)
        assert "open reference" in user.sees
        await user.press("escape", "e")
        await user.fill("sheet.csv", None)
        await user.press("n")
        assert sheet.read_text() == "yesterday"
        await user.press("e")
        await user.fill("sheet.csv", None)
        await user.press("y")
    assert sheet.read_text().startswith("query,")
