#!/usr/bin/env python3
"""Relabel 1% of the records of well-sampled species to a congener, and see how high `audit` lists them.

usage: check_audit.py [--seed N] [--set coi_butterflies]
"""

import argparse
import csv
import gzip
import io
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from splits import SHARED, conspec, marker_of

from refdb.taxonomy.names import is_open

WELL_SAMPLED = 10
PLANTED_SHARE = 0.01

Record = tuple[str, str, str]  # accession, lineage, sequence


def read_set(name: str) -> list[Record]:
    records = []
    with gzip.open(SHARED / "data" / f"{name}.fasta.gz", "rt") as stream:
        for entry in ("\n" + stream.read()).split("\n>")[1:]:
            title, _, sequence = entry.partition("\n")
            accession, _, lineage = title.partition(";tax=")
            records.append((accession, lineage.rstrip(";"), sequence.replace("\n", "")))
    return records


def species_of(lineage: str) -> str:
    return lineage.partition(",s:")[2].replace("_", " ")


def plant(records: list[Record], seed: int) -> dict[str, str]:
    """New lineages by accession: each that of another species of the genus, drawn at random."""
    depths = Counter(lineage for _, lineage, _ in records)
    genera = defaultdict(list)
    for lineage in sorted(depths):
        if species_of(lineage) and not is_open(species_of(lineage)):
            genera[lineage.partition(",s:")[0]].append(lineage)
    congeners = {
        one: [other for other in genus if other != one] for genus in genera.values() for one in genus
    }
    eligible = [
        record for record in records if depths[record[1]] >= WELL_SAMPLED and congeners.get(record[1])
    ]
    rng = random.Random(seed)
    chosen = rng.sample(eligible, round(PLANTED_SHARE * len(eligible)))
    return {accession: rng.choice(congeners[lineage]) for accession, lineage, _ in chosen}


def audit(records: list[Record], marker: str, relabelled: dict[str, str]) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        fasta, db = Path(folder, "ref.fasta"), Path(folder, "ref.db")
        lines = (
            f">{name};tax={relabelled.get(name, lineage)};\n{bases}\n" for name, lineage, bases in records
        )
        fasta.write_text("".join(lines))
        conspec("import", fasta, "--marker", marker, "--db", db)
        return list(csv.DictReader(io.StringIO(conspec("audit", "--db", db, "--format", "csv"))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set", default="coi_butterflies")
    arguments = parser.parse_args()
    records, marker = read_set(arguments.set), marker_of(arguments.set)
    before = audit(records, marker, {})
    flagged = {row["accession"] for row in before}
    planted = plant(records, arguments.seed)
    after = [row for row in audit(records, marker, planted) if row["accession"] not in flagged]
    found = [row for row in after[: 2 * len(planted)] if row["accession"] in planted]
    truth = {accession: species_of(lineage) for accession, lineage, _ in records}
    named = sum(row["proposed"] == truth[row["accession"]] for row in found)
    kinds = ", ".join(
        f"{count} {kind}" for kind, count in Counter(row["kind"] for row in before).most_common()
    )
    print(f"flagged before planting, and set aside: {len(flagged)} of {len(records)} records ({kinds})")
    print(
        f"planted: {len(planted)}, of which {len(flagged & set(planted))} were set aside and count as misses"
    )
    print(f"in the first {2 * len(planted)}: {len(found)} ({len(found) / len(planted):.1%}; target 90%)")
    print(f"of those, with the true species proposed: {named} ({named / max(len(found), 1):.1%})")
    raise SystemExit(len(found) < 0.9 * len(planted))


if __name__ == "__main__":
    main()
