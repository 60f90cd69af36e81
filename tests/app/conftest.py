import asyncio
import shutil
import time
from contextlib import asynccontextmanager

import pytest
from textual import events

from tui.app.shell import Conspec

# The first test of a fresh checkout compiles the kernels.
PATIENCE_SECONDS = 300


class User:
    """Someone at the keyboard, who waits for the app to finish before the next key."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def wait(self, until=None):
        until = until or (lambda: not self.app.jobs.active)
        deadline = time.monotonic() + PATIENCE_SECONDS
        calm = 0
        while calm < 2:  # the end of one job may start the next
            await self.pilot.pause(0.01)
            calm = calm + 1 if until() else 0
            assert time.monotonic() < deadline, self.sees

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.wait()

    async def paste(self, text):
        self.app.post_message(events.Paste(str(text)))
        await self.wait()

    async def fill(self, *values):
        """Go through a dialog's fields. None keeps what a field offers."""
        for value in values:
            if value is not None:
                await self.pilot.press("ctrl+e", "ctrl+u")
                await self.paste(value)
            await self.press("enter")

    async def find(self, text):
        await self.press("slash")
        await self.fill(text)

    @property
    def sees(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def reads(self):
        """The page in front, with its line breaks and frames taken out."""
        pages = [page.text for page in self.app.screen.query("Page") if page.display]
        return " ".join(" ".join(pages).replace("┃", " ").split())

    def specimen(self, part_of_name):
        return next(each for each in self.app.desk.specimens if part_of_name in each.name)


@pytest.fixture
def db(demo_db, tmp_path):
    """A copy of the demo reference that a test may change."""
    return shutil.copyfile(demo_db, tmp_path / "reference.db")


@pytest.fixture
def app(tmp_path, monkeypatch):
    """`async with app(db, files) as user`. It fails on any error message that the test has not taken."""
    monkeypatch.chdir(tmp_path)

    @asynccontextmanager
    async def start(db, files=(), size=(80, 24), history=tmp_path / "history.db"):
        conspec = Conspec(db, files, history)
        async with conspec.run_test(size=size, notifications=True) as pilot:
            user = User(pilot)
            await user.wait()
            try:
                yield user
            except AssertionError as error:
                error.add_note("\n".join([user.sees, *conspec.problems]))
                raise
        for job in conspec.jobs.active:
            assert await asyncio.to_thread(job.finished.wait, PATIENCE_SECONDS)
        conspec.close_files()
        assert conspec.problems == []

    return start
