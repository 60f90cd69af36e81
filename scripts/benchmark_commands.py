#!/usr/bin/env python3
"""Time every offline command on simulated references of 10,000, 100,000 and 1,000,000 records."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmark_speed import SCRIPTS, once, records


def commands(folder: Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    db, out, plate = ("--db", folder / "ref.db"), ("-o", folder / "out.tsv"), folder / "plate.fasta"
    truth = [line.split("\t") for line in (folder / "truth.tsv").read_text().splitlines()[1:]]
    queries = records(folder / "queries.fasta")
    plate.write_text("".join(queries[:96]))
    (folder / "list.txt").write_text("".join(f"{row[1]}\n" for row in truth[:1000]))
    yield "`import`", ("import", folder / "ref.fasta", "--marker", "COI", *db)
    yield "`info`", ("info", *db)
    yield "`info --check`", ("info", "--check", *db)
    yield "`depth`, every species", ("depth", *db, *out)
    deepest = max(
        (line.split("\t") for line in out[1].read_text().splitlines()[1:]), key=lambda row: int(row[2])
    )
    yield "`checklist`, 1,000 names", ("checklist", folder / "list.txt", *db, *out)
    yield "`identify`, a plate", ("identify", plate, *db, *out)
    yield (
        "`identify --group --report`, a plate",
        ("identify", plate, *db, *out, "--group", "--report", folder / "r.html"),
    )
    yield (
        "`membership`, a plate, the deepest species",
        ("membership", plate, "--species", deepest[0], *db, *out),
    )
    yield "`scan`, a plate", ("scan", plate, *db, *out)
    yield "`audit`", ("audit", *db, *out)
    yield "`evaluate`", ("evaluate", *db, *out)
    yield "`export`", ("export", "--format", "sintax", *db, "-o", folder / "export.fasta")
    yield "`pack`", ("pack", folder / "first.conspec", *db)
    yield "`pull`, that pack", ("pull", folder / "first.conspec", "--db", folder / "station.db")
    with (folder / "ref.fasta").open() as reference:
        accession = reference.readline()[1:].partition(";")[0]
    yield "`curate exclude`, one record", ("curate", "exclude", accession, "--reason", "timing", *db)
    yield "`pack --since`", ("pack", folder / "next.update", "--since", folder / "first.conspec", *db)
    yield "`pull`, that update", ("pull", folder / "next.update", "--db", folder / "station.db")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000, 1_000_000])
    sizes = parser.parse_args().sizes
    table: dict[str, list[str]] = {}
    for size in [1000, *sizes]:  # the first only compiles
        with tempfile.TemporaryDirectory() as folder:
            shape = ("--specimens", size, "--species", size // 10, "--deepest", size // 50)
            subprocess.run([sys.executable, SCRIPTS / "simulate.py", folder, *map(str, shape)], check=True)
            for label, arguments in commands(Path(folder)):
                cost = once(*arguments)
                table.setdefault(label, []).append(f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB")
                print(size, label, table[label][-1], file=sys.stderr)
    print("| Records | " + " | ".join(f"{size:,}" for size in sizes) + " |\n|---|" + "--:|" * len(sizes))
    for label, cells in table.items():
        print(f"| {label} | " + " | ".join(cells[1:]) + " |")


if __name__ == "__main__":
    main()
