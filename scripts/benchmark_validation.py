#!/usr/bin/env python3
"""Time `audit` and `evaluate` on simulated references of growing size, or on reference files.

usage: benchmark_validation.py [--records 10000 100000 1000000] [--db FILE ...]
"""

import argparse
import tempfile
import time
from pathlib import Path

from assign.audit import audit
from assign.evaluation import evaluate
from assign.identify import Identifier
from assign.settings import Settings
from refdb.ingest import import_records
from refdb.reference import Reference
from refdb.simulate import Simulation


def simulate(path: Path, records: int) -> Path:
    simulation = Simulation(species=records // 10, specimens=records, deepest=records // 50)
    with Reference.open(path, writable=True, create=True) as reference:
        import_records(reference, simulation.records(), "COI")
    return path


def measure(path: Path, shown: bool = True) -> None:
    with Reference.open(path) as reference:
        identifier = Identifier(reference, Settings())
        records = sum(int(library.index.specimens.sum()) for library in identifier.libraries)
        for work in (audit, evaluate):
            wall, cpu = time.perf_counter(), time.process_time()
            work(identifier)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            if shown:
                print(f"| {work.__name__} | {records:,} | {wall:.1f} s | {cpu:.1f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs="*", default=(10_000, 100_000, 1_000_000))
    parser.add_argument("--db", type=Path, nargs="*", default=())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(simulate(Path(folder, "compile.db"), 100), shown=False)
        print("| Command | Records | Time | CPU time |\n|---|--:|--:|--:|")
        for records in arguments.records:
            measure(simulate(Path(folder, f"{records}.db"), records))
    for path in arguments.db:
        measure(path)


if __name__ == "__main__":
    main()
