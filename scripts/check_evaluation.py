#!/usr/bin/env python3
"""Set what `evaluate` predicts from a reference alone beside what `identify` scores on held-out queries.

usage: check_evaluation.py [--seed N] [SET ...]
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path

from splits import ASSIGNMENT_SETS, conspec, marker_of, score, split

# The names that `evaluate` and the benchmark's scorer give each measure.
MEASURES = {"top1": "top1", "called": "right", "precision": "precision", "brier": "brier"}


def compare(name: str, seed: int, folder: Path) -> list[str]:
    split(name, folder, "--seed", seed)
    db, answers = folder / "ref.db", folder / "answers.tsv"
    conspec("import", folder / "ref.fasta", "--marker", marker_of(name), "--db", db)
    with (folder / "truth.tsv").open() as stream:
        known = [
            row["species_known"] == "1" for row in csv.DictReader(stream, delimiter="\t") if row["species"]
        ]
    options = "--db", db, "--novel-share", known.count(False) / len(known)
    conspec("identify", folder / "queries.fasta", "--no-membership", "-o", answers, *options)
    evaluation = json.loads(conspec("evaluate", "--tests", 0, "--seed", seed, "--format", "json", *options))
    predicted, held_out = evaluation["results"][0]["accuracy"][0], score(folder, answers)
    return [
        "no calls" if predicted[ours] is None else f"{predicted[ours]:.3f} / {held_out[theirs]:.3f}"
        for ours, theirs in MEASURES.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=ASSIGNMENT_SETS)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"| Predicted / held out | {' | '.join(f'`{name}`' for name in MEASURES)} |")
    print("|---" * (len(MEASURES) + 1) + "|")
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| `{name}` | {' | '.join(compare(name, arguments.seed, Path(folder)))} |", flush=True)


if __name__ == "__main__":
    main()
