"""Changes to the reference, from the screens other than Curate."""

import threading

from refdb.depth import depth_of
from refdb.simulate.demo import demo_queries

PLATE = "".join(f">{query.id}\n{query.sequence}\n" for query in demo_queries()[1:3])


def specimens_of(user, name):
    reference = user.app.workspace.reference
    return depth_of(reference, reference.find_taxon(name).id, "COI").specimens


async def test_a_species_page_decides_on_its_records(app, db):
    async with app(db) as user:
        await user.paste(PLATE)
        species = user.specimen("five_references").result.answer.taxon
        await user.press("3")
        await user.find(species)
        await user.press("enter")
        assert "5 records" in user.sees
        await user.press("x")
        await user.fill("")
        assert "Reason is needed" in user.sees
        await user.fill("damaged")
        assert specimens_of(user, species) == 4
        assert "excluded" in user.sees
        await user.press("down", "l")
        await user.fill(f"{species.split()[0]} inedita", "a new species")
        assert "A new name" in user.sees
        await user.press("y")
        assert specimens_of(user, species) == 3
        await user.press("u", "u", "escape")
        assert specimens_of(user, species) == 5
        assert user.app.screen.taxa.current.name == species


async def test_accepted_specimens_join_once_and_outdate_their_run(app, db):
    async with app(db) as user:
        await user.paste(PLATE)
        accepted, other = (each.result.answer.taxon for each in user.app.desk.specimens)
        await user.press("a", "6", "v")
        await user.fill("North meadow")
        assert (specimens_of(user, accepted), specimens_of(user, other)) == (6, 2)
        await user.press("v")
        assert "not a voucher already" in user.app.problems.pop()

        await user.press("1", "w", "enter")  # one new answer must not stand among the old ones
        assert "Press R" in user.app.problems.pop()
        await user.press("6", "x", "y")
        assert "No run is saved" in user.sees
        assert specimens_of(user, accepted) == 6


async def test_quitting_asks_while_a_change_is_under_way(app, db, monkeypatch):
    gate = threading.Event()
    monkeypatch.setattr("refdb.sync.recipes.add_recipe", lambda *_: gate.wait())
    async with app(db) as user:
        await user.press("5", "n")
        await user.fill("Pieridae", None)
        await user.pilot.press("enter", "q")
        await user.wait(lambda: "Still under way" in user.sees)
        gate.set()
        await user.press("n")
        assert user.app.is_running


async def test_a_failed_sync_is_shown_and_changes_nothing(app, db, monkeypatch):
    monkeypatch.setattr("refdb.web.FIRST_WAIT", 0)
    monkeypatch.setattr("refdb.sync.eutils.INTERVAL", 0)
    async with app(db) as user:
        before = user.app.workspace.fingerprint
        await user.press("5", "n")
        await user.fill("Pieridae", None, None)
        await user.press("s")  # the test suite's address for the service refuses every connection
        assert "Sync failed" in user.sees
        assert user.app.workspace.fingerprint == before
