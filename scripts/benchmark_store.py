"""Time the reference's own work on simulated COI records: import, a small addition, and look-ups.

    python scripts/benchmark_store.py --records 1000000 --species 100000 --deepest 20000

The import includes the marker check and the search index, but not the calibration.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from refdb.depth import collect_list, depth_histogram, gap_histogram, list_depth
from refdb.errors import UnknownTaxonError
from refdb.ingest import import_files, import_records
from refdb.reference import Reference
from refdb.simulate import Simulation, write_sintax
from refdb.store.records import iter_records


class Stages:
    """A progress callback that adds up the processor time of each stage."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self._stage, self._since = "Importing records", time.process_time()

    def __call__(self, stage: str, done: int = 0, total: int | None = None) -> None:
        self.seconds[self._stage] += time.process_time() - self._since
        self._stage, self._since = stage, time.process_time()

    def report(self) -> None:
        self("")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        stages = ", ".join(f"{stage.lower()} {seconds:.2f} s" for stage, seconds in self.seconds.items())
        print(f"  {stages}; peak memory so far {peak:,.0f} MB")


@contextmanager
def timed(label: str) -> Iterator[None]:
    def processor() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    wall, used = time.perf_counter(), processor()
    yield
    print(
        f"{label:<34}{time.perf_counter() - wall:9.3f} s{processor() - used:9.3f} s of processor", flush=True
    )


def look_ups(path: Path, species: str) -> None:
    genus = species.split()[0]
    for command in (["depth", genus], ["info"]):
        with timed(f"conspec {command[0]}, cold process"):
            subprocess.run(
                [sys.executable, "-m", "tui", *command, "--db", path], check=True, capture_output=True
            )
    with timed("open"):
        reference = Reference.open(path)
    with reference:
        (top,) = reference.children()
        for label, call in {
            "top of the tree": reference.children,
            "search by prefix": lambda: reference.search_taxa(genus[:3]),
            "search by epithet": lambda: reference.search_taxa(species.split()[1]),
            "first page of depth": lambda: list_depth(reference, sort="-specimens", limit=200),
            "first page of a kingdom's depth": lambda: list_depth(reference, top.id, limit=200),
            "first page of records": lambda: list(iter_records(reference, limit=200)),
            "records held": lambda: list(iter_records(reference, status="held")),
            "both histograms": lambda: (depth_histogram(reference), gap_histogram(reference)),
            "what to collect": lambda: collect_list(reference, limit=200),
        }.items():
            with timed(label):
                call()
        with timed("suggestions for a misspelling"):
            try:
                reference.find_taxon(species[:-2] + species[-1])
            except UnknownTaxonError as error:
                print(f"  {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, default=40_000)
    parser.add_argument("--species", type=int, default=10_000)
    parser.add_argument("--deepest", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="make the files in this folder, and leave them")
    options = parser.parse_args()
    simulation = Simulation(species=options.species, specimens=options.records, deepest=options.deepest)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        fasta, path = folder / "records.fasta", folder / "reference.db"
        if not fasta.exists():
            with fasta.open("w") as stream:
                write_sintax(simulation.records(), stream)
        with Reference.open(Path(scratch) / "warm.db", create=True) as warm:  # loads the kernels
            import_records(warm, Simulation().records(), "COI")
        extra = [replace(each, accession=f"new{each.accession}") for each in islice(simulation.records(), 10)]
        with Reference.open(path, create=True) as reference:
            with timed(f"import {options.records:,} records"):
                import_files(reference, [fasta], "COI", progress=(stages := Stages()))
            stages.report()
            with timed("add 10 records"):
                import_records(reference, extra, "COI", progress=(stages := Stages()))
            stages.report()
        print(f"  the file has {path.stat().st_size / 1e6:,.0f} MB")
        look_ups(path, extra[0].lineage["species"])


if __name__ == "__main__":
    main()
