"""Count what the marker check does to published sets, and time it.

python scripts/benchmark_markers.py ../shared
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from refdb.formats import read_records
from refdb.markers.extract import extract_barcodes
from refdb.parallel import batches
from refdb.records import Skipped, SourceRecord
from refdb.sequence import reverse_complement

OUTCOMES = ("Kept whole", "Turned", "Cut", "Stop codon", "Wrong marker")


def outcome(record, result):
    if isinstance(result, Skipped):
        return "Stop codon" if "stop codon" in result.reason else "Wrong marker"
    given = record.sequence.strip("N")
    return {reverse_complement(given): "Turned", given: "Kept whole"}.get(result.sequence, "Cut")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds data/")
    folder = parser.parse_args().data / "data"
    print("Set", *OUTCOMES, "CPU µs a record", sep=" | ")
    for path in sorted([*folder.glob("coi_*.fasta.gz"), *folder.glob("trnl_*.fasta.gz")]):
        marker = path.name.partition("_")[0]
        records = [record for record in read_records(path) if isinstance(record, SourceRecord)]
        extract_barcodes(marker, records[:10])
        start = time.thread_time()
        results = [result for batch in batches(records, 2000) for result in extract_barcodes(marker, batch)]
        cost = 1e6 * (time.thread_time() - start) / len(records)
        counts = Counter(map(outcome, records, results))
        print(
            path.name.partition(".")[0], *(f"{counts[name]:,}" for name in OUTCOMES), f"{cost:.0f}", sep=" | "
        )


if __name__ == "__main__":
    main()
