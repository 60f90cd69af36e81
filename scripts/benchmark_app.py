"""Time the app as a whole process on a pseudo-terminal: its first screen, and its answers to keys.

    python scripts/benchmark_app.py work/app
    python scripts/benchmark_app.py work/app-large --db work/million/ref.db

The folder gets a simulated reference and a saved run, which later calls reuse. With --db, only the first
screen and the Reference screen are timed, on that reference. A key counts as answered when the text that it
should bring reaches the terminal. Targets: 1 s for the first screen, 100 ms for a key.
"""

import argparse
import os
import select
import shutil
import statistics
import subprocess
import sys
import termios
import time
from collections import defaultdict
from pathlib import Path

from assign.identify import Identifier
from assign.prepare import prepare
from assign.settings import Settings
from refdb.history.store import Entry, History
from refdb.ingest import import_records
from refdb.records import Query
from refdb.reference import Reference
from refdb.simulate import Simulation
from tui.app.specimen import Specimen

DOWN = "\x1b[B"
FIRST_SCREEN_SECONDS, KEY_SECONDS = 1.0, 0.1


def build(folder, species, results):
    simulation = Simulation(species=species, specimens=3 * species, queries=results)
    with Reference.open(folder / "reference.db", create=True) as reference:
        import_records(reference, simulation.records(), "COI")
        prepare(reference)
        queries = [Query(f"S{n:05}", record.sequence) for n, record in enumerate(simulation.query_records())]
        entries, identifier = [Entry(*each) for each in enumerate(queries)], Identifier(reference)
        answers = [
            Specimen(*each).saved() for each in zip(entries, identifier.identify(queries), strict=True)
        ]
        fingerprint = reference.fingerprint()
    history = History(folder / "saved.db")
    run = history.start_run(
        "big", entries, reference=str(reference.path), fingerprint=fingerprint, simulated=True
    )
    history.save_answers(run.id, zip(entries, answers, strict=True))
    history.close()


def warm_up(folder):
    """Neither compiling nor a new calibration belongs in the timings."""
    with Reference.open(folder / "reference.db", writable=True) as reference:
        prepare(reference)
        query = Query("warm-up", next(iter(Simulation(species=1, specimens=1).records())).sequence)
        Identifier(reference, Settings(engine="mcmc")).identify_batch([query])


class Terminal:
    def __init__(self, folder, db=None):
        for old in folder.glob("history.db*"):
            old.unlink()
        if db is None:
            db = folder / "reference.db"
            shutil.copyfile(folder / "saved.db", folder / "history.db")
        self.ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (50, 160))
        command = [
            sys.executable,
            "-m",
            "tui",
            "--db",
            db,
            "--history",
            folder / "history.db",
        ]
        environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
        self.row = 0

    def read(self, seconds):
        return os.read(self.ours, 1 << 20) if select.select([self.ours], [], [], seconds)[0] else b""

    def wait_for(self, *texts):
        seen, deadline = b"", time.perf_counter() + 60
        while not all(text.encode() in seen for text in texts):
            if time.perf_counter() > deadline:
                self.process.kill()
                sys.exit(f"the app never showed {texts}")
            seen += self.read(0.1)
        return time.perf_counter()

    def rest(self, seconds=0.25):
        seen, end = b"", time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            seen += self.read(left)
        return seen

    def press(self, key, *answer):
        self.rest()
        start = time.perf_counter()
        os.write(self.ours, key.encode())
        return self.wait_for(*answer) - start

    def step(self, key=DOWN):
        """A key that moves to the next row, and so brings that specimen's card."""
        self.row += 1
        return self.press(key, f" S{self.row:05}", "Next:")

    def quit(self):
        start = time.perf_counter()
        os.write(self.ours, b"q")
        while self.process.poll() is None:
            self.read(0.01)
        return time.perf_counter() - start


def press_keys(terminal, times, phase):
    for _ in range(15):
        times[phase, "next specimen"].append(terminal.step())
    for _ in range(3):
        times[phase, "accept"].append(terminal.step("a"))
        times[phase, "evidence"] += [
            terminal.press("\x1b[C", "Differing"),
            terminal.press("\x1b[D", "Probability"),
        ]
    for title in ("▲Specimen", "▲Verdict", "▲Taxon", "▲Prob", "▲Membership", "Membership"):
        times[phase, "sort"].append(terminal.press("s", title))
    for _ in range(4):
        times[phase, "filter"].append(terminal.press("d", "Verdict"))
    terminal.row = 0
    for key, text in zip(
        "345621", ("Taxonomy", "Audit", "Holds", "Started", "epithet", "Verdict"), strict=True
    ):
        times[phase, "change screen"].append(terminal.press("\x1bOP" if key == "1" else key, text))


def browse(folder, db):
    starts, times = [], defaultdict(list)
    for _ in range(5):
        terminal = Terminal(folder, db)
        starts.append(terminal.wait_for("What is this specimen?") - terminal.started)
        times["browsing", "change screen"].append(terminal.press("3", "Taxonomy"))
        terminal.rest(3)
        times["browsing", "depth table"].append(terminal.press("d", "Species"))
        terminal.rest(3)
        times["browsing", "next species"] += [terminal.press(DOWN, "▌") for _ in range(5)]
        times["browsing", "sort"] += [terminal.press("s", "▲") for _ in range(4)]
        terminal.quit()
    return starts, times


def triage(folder, species, results):
    if not (folder / "saved.db").exists():
        build(folder, species, results)
    warm_up(folder)

    starts, times = [], defaultdict(list)
    for _ in range(5):
        terminal = Terminal(folder)
        starts.append(terminal.wait_for("S00000", "Next:") - terminal.started)
        times["kernels loading", "next specimen"] += [terminal.step() for _ in range(4)]
        terminal.quit()

    for phase in ("idle", "chain running"):
        terminal = Terminal(folder)
        terminal.wait_for("Nearest references")
        terminal.rest(3)
        if phase == "chain running":
            terminal.press("b" * 400, "Full sampler")  # chains queue, so that one is always running
            terminal.rest(3)
        press_keys(terminal, times, phase)
        if phase == "chain running":
            terminal.press("6", "Full sampler")
        print(f"quitting, {phase}: {terminal.quit():.2f} s")

    terminal = Terminal(folder)
    terminal.wait_for("Nearest references")
    terminal.press("6", "Identified")
    terminal.press("R", "Rerunning")
    terminal.rest(2)
    times["results arriving", "next specimen"] += [terminal.step() for _ in range(10)]
    print(f"quitting, results arriving: {terminal.quit():.2f} s")
    return starts, times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--species", type=int, default=10_000)
    parser.add_argument("--results", type=int, default=10_000)
    parser.add_argument("--db", type=Path, help="an existing reference, such as one of 100,000 species")
    options = parser.parse_args()
    folder = options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    starts, times = (
        browse(folder, options.db) if options.db else triage(folder, options.species, options.results)
    )

    first = statistics.median(starts)
    print(f"first screen: median {first:.2f} s, worst {max(starts):.2f} s")
    print(f"{'':16} {'key':14} presses  median ms  worst ms")
    for (phase, key), taken in times.items():
        median, slowest = 1000 * statistics.median(taken), 1000 * max(taken)
        print(f"{phase:16} {key:14} {len(taken):7} {median:10.0f} {slowest:9.0f}")
    worst = max(map(max, times.values()))
    print(f"\nfirst screen {'within' if first <= FIRST_SCREEN_SECONDS else 'OVER'} 1 s;", end=" ")
    print(f"slowest key {'within' if worst <= KEY_SECONDS else 'OVER'} 100 ms")


if __name__ == "__main__":
    main()
