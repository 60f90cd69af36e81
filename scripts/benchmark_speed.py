#!/usr/bin/env python3
"""Time conspec beside vsearch in one run, as whole processes, and print the table of docs/speed.md.

    python scripts/benchmark_speed.py                  # everything: about a quarter of an hour
    python scripts/benchmark_speed.py split plate      # some parts

It needs vsearch, the real data in ../shared, a Unix system and an idle machine.
"""

import argparse
import gzip
import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil
from splits import CONSPEC, SHARED, bench, marker_of, split

SCRIPTS = Path(__file__).parent
THREADS = 2
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' imports come from compiled files


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def once(*arguments: object, **environment: str) -> Cost:
    start, command = time.perf_counter(), [*CONSPEC, *map(str, arguments)]
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=errors, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            errors.seek(0)
            sys.exit(errors.read().decode())
    return Cost(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def median(*arguments: object) -> float:
    return statistics.median(once(*arguments).seconds for _ in range(3))


def identify(
    folder: Path, *options: object, queries: str = "queries.fasta", threads: int = THREADS
) -> tuple[object, ...]:
    files = (folder / queries, "--db", folder / "ref.db", "-o", folder / "conspec.tsv")
    return ("identify", *files, "--threads", threads, *options)


def peer(name: str, folder: Path, runs: int = 3) -> float:
    return statistics.median(
        float(bench("peers.py", name, folder, "--threads", THREADS)) for _ in range(runs)
    )


def report(work: str, ours: str, theirs: str, target: str, met: bool) -> None:
    print(f"| {work} | {ours} | {theirs} | {target} | {'yes' if met else '**no**'} |", flush=True)


def records(path: Path) -> list[str]:
    text = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
    return [f">{record.strip()}\n" for record in f"\n{text}".split("\n>")[1:]]


def mutant(sequence: str, rng: random.Random) -> str:
    bases = list(sequence)
    for site in rng.sample(range(len(bases)), max(round(len(bases) * rng.uniform(0.01, 0.02)), 1)):
        bases[site] = rng.choice("ACGT".replace(bases[site], ""))
    return "".join(bases)


@cache
def imported(work: Path, name: str, *options: object) -> Path:
    """A split with its reference, and `one.fasta` with its first query. Every kernel is compiled by then."""
    folder = split(name, work / "-".join(map(str, (name, *options))), *options)
    once("import", folder / "ref.fasta", "--marker", marker_of(name), "--db", folder / "ref.db")
    (folder / "one.fasta").write_text(records(folder / "queries.fasta")[0])
    once(*identify(folder))
    return folder


def speed_split(work: Path) -> None:
    folder = imported(work, "coi_arthropods", "--queries", 9000)
    search, sintax = peer("vsearch", folder), peer("sintax", folder, runs=1)
    plain, tested = median(*identify(folder, "--no-membership")), median(*identify(folder))
    peers = f"global search {search:.2f} s, SINTAX {sintax:.1f} s"
    report(
        "`identify --no-membership`, speed split",
        f"{plain:.2f} s",
        peers,
        "half of global search",
        plain <= search / 2,
    )
    report("`identify`, speed split", f"{tested:.1f} s", f"SINTAX {sintax:.1f} s", "SINTAX", tested <= sintax)
    queries, rng = records(folder / "queries.fasta"), random.Random(1)
    many = (f">m\n{mutant(record.split()[-1], rng)}\n" for record in queries * 10)
    (folder / "many.fasta").write_text("".join(many))
    for label, options, file in (
        ("`identify`", (), "queries.fasta"),
        ("`--no-membership`", ("--no-membership",), "queries.fasta"),
        ("`--no-membership`, ten times the queries", ("--no-membership",), "many.fasta"),
    ):
        one, two = (median(*identify(folder, *options, queries=file, threads=count)) for count in (1, 2))
        figures = f"{one / two:.2f} times ({one:.1f} s, {two:.1f} s)"
        report(f"Two threads against one: {label}", figures, "", "1.8 times", one / two >= 1.8)


def mutants(work: Path) -> None:
    for name in ("coi_flies_205bp", "trnl_intron", "trnl_p6"):
        folder, rng = Path(shutil.copytree(imported(work, name), work / f"{name}-mutants")), random.Random(1)
        sequences = [record.split()[-1] for record in records(folder / "queries.fasta")]
        distinct: dict[str, None] = {}
        while len(distinct) < 5000:
            distinct[mutant(rng.choice(sequences), rng)] = None
        times = []
        for count in (1, 5000):
            chosen = itertools.islice(distinct, count)
            (folder / "queries.fasta").write_text(
                "".join(f">m{n}\n{text}\n" for n, text in enumerate(chosen))
            )
            times.append((median(*identify(folder, "--no-membership")), peer("sintax", folder)))
        ours, theirs = (many - one for one, many in zip(*times, strict=True))
        work_done = f"5,000 mutants, `{name}`, start-up aside"
        report(work_done, f"{ours:.2f} s", f"SINTAX {theirs:.2f} s", "SINTAX", ours < theirs)


def plate(work: Path) -> None:
    folder = imported(work, "coi_butterflies")
    (folder / "plate.fasta").write_text("".join(records(folder / "queries.fasta")[:96]))
    for label, seconds, limit in (
        ("A plate of 96, `coi_butterflies`", median(*identify(folder, queries="plate.fasta")), 3),
        ("One query, cold process", median(*identify(folder, queries="one.fasta")), 1.5),
        ("`--help`", median("--help"), 0.2),
    ):
        report(label, f"{seconds:.2f} s", "", f"{limit} s", seconds <= limit)


def first_run(work: Path) -> None:
    folder, demo = imported(work, "coi_butterflies"), work / "demo"
    empty = {"CONSPEC_CACHE": str(work / "empty-cache")}
    seconds = (
        once("demo", "--write", demo, **empty).seconds
        + once(*identify(folder, queries="one.fasta"), **empty).seconds
    )
    report("The very first `demo` and `identify`, compiling", f"{seconds:.0f} s", "", "60 s", seconds < 60)


def importing(work: Path) -> None:
    imported(work, "trnl_p6")
    everything, db = records(SHARED / "data" / "coi_arthropods.fasta.gz"), work / "arthropods.db"
    for label, part, limit in (
        ("`import`, `coi_arthropods`", everything[:-10], 20),
        ("Adding 10 records to it", everything[-10:], 3),
    ):
        (work / "part.fasta").write_text("".join(part))
        seconds = once("import", work / "part.fasta", "--marker", "COI", "--db", db).seconds
        report(label, f"{seconds:.1f} s", "", f"{limit} s", seconds <= limit)


def million(work: Path) -> None:
    imported(work, "trnl_p6")
    folder, size = work / "million", ("--species", "100000", "--specimens", "1000000", "--deepest", "20000")
    subprocess.run([sys.executable, SCRIPTS / "simulate.py", folder, *size, "--queries", "3000"], check=True)
    cost = once("import", folder / "ref.fasta", "--marker", "COI", "--db", folder / "ref.db")
    figures = f"{cost.seconds:.0f} s, {cost.megabytes:,.0f} MB"
    report(
        "`import`, 1,000,000 records",
        figures,
        "",
        "600 s, 2 GB",
        cost.seconds <= 600 and cost.megabytes <= 2000,
    )
    (folder / "one.fasta").write_text(records(folder / "queries.fasta")[0])
    seconds = median(*identify(folder, queries="one.fasta"))
    report("The first answer there", f"{seconds:.2f} s", "", "4 s", seconds <= 4)
    cost, search = once(*identify(folder)), peer("vsearch", folder, runs=1)
    figures, met = (
        f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB",
        cost.seconds < search and cost.megabytes <= 1500,
    )
    report(
        "`identify`, 3,000 queries there",
        figures,
        f"global search {search:.1f} s",
        "global search, 1.5 GB",
        met,
    )
    genus = (folder / "truth.tsv").read_text().splitlines()[1].split()[1]
    seconds = median("depth", genus, "--db", folder / "ref.db")
    report("`depth` for a genus there", f"{seconds:.2f} s", "", "1 s", seconds <= 1)


def pipe(work: Path) -> None:
    folder, rng, total = imported(work, "coi_flies_205bp"), random.Random(1), 1_000_000
    sequences = [record.split()[-1] for record in records(folder / "queries.fasta")]
    command = [
        *CONSPEC,
        "identify",
        "-",
        "--db",
        str(folder / "ref.db"),
        "--no-membership",
        "--format",
        "tsv",
    ]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    sent = 0

    def feed() -> None:
        nonlocal sent
        with process.stdin:
            for sent in range(1, total + 1):
                process.stdin.write(f">q{sent}\n{mutant(rng.choice(sequences), rng)}\n")

    threading.Thread(target=feed).start()
    memory, lag = [], 0
    for row, _ in enumerate(process.stdout):
        lag = max(lag, sent - row)
        if row in (total // 10, total - 10_000):
            memory.append(psutil.Process(process.pid).memory_info().rss / 2**20)
    figures = (
        f"{memory[0]:.0f} MB at a tenth, {memory[1]:.0f} MB at the end; output at most {lag:,} queries behind"
    )
    level = process.wait() == 0 and row == total and memory[1] < 1.1 * memory[0]
    report("1,000,000 queries from a pipe", figures, "", "level memory", level)


def one_test(work: Path) -> None:
    from membership_accuracy import ten_references

    milliseconds, error = ten_references()
    figures = f"{milliseconds:.1f} ms, run-to-run error {error:.2f}"
    report(
        "One membership test, 10 references", figures, "", "10 ms, 0.15", milliseconds <= 10 and error <= 0.15
    )


PARTS = {
    "split": speed_split,
    "mutants": mutants,
    "test": one_test,
    "plate": plate,
    "first": first_run,
    "import": importing,
    "million": million,
    "pipe": pipe,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    print("| Work | conspec | vsearch | Target | Met |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        for part in parts:
            PARTS[part](Path(work))


if __name__ == "__main__":
    main()
