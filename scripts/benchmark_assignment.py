#!/usr/bin/env python3
"""Score `conspec identify` on splits of the real data, and print the table of docs/assignment.md."""

import argparse
import csv
import tempfile
from pathlib import Path

from splits import ASSIGNMENT_SETS, bench, conspec, marker_of, score, split

FIGURES = ("brier", "ece", "best_errors", "top1", "right", "precision", "absent_named")


def identify(name: str, folder: Path, *options: object) -> Path:
    split(name, folder, *options)
    db, results = folder / "ref.db", folder / "conspec.tsv"
    conspec("import", folder / "ref.fasta", "--marker", marker_of(name), "--db", db)
    conspec("identify", folder / "queries.fasta", "--db", db, "--no-membership", "-o", results)
    return results


def read_rows(path: Path) -> dict[str, dict[str, str]]:
    with path.open(newline="") as stream:
        return {row["query"]: row for row in csv.DictReader(stream, delimiter="\t")}


def against_best_hit(folder: Path, results: Path) -> str:
    """What a cutoff of 0.95 makes of the species calls of vsearch's best global hit."""
    bench("peers.py", "vsearch", folder)
    truth, best, ours = (read_rows(path) for path in (folder / "truth.tsv", folder / "vsearch.tsv", results))
    kept, avoided = [], []
    for query, true in truth.items():
        called = float(ours[query]["species_p"] or 0) >= 0.95
        right = ours[query]["species"].replace(" ", "_") == true["species"]
        if best[query]["species"] == true["species"]:
            kept.append(called and right)
        elif best[query]["species"]:
            avoided.append(not called or right)
    return (
        f"Of the best hit's {len(avoided)} wrong calls, 0.95 avoids {sum(avoided) / len(avoided):.1%}; "
        f"of its {len(kept)} right ones, it keeps {sum(kept) / len(kept):.1%}."
    )


def print_row(label: str, scores: dict[str, float]) -> None:
    print(f"| {label} | " + " | ".join(f"{scores[figure]:.4f}" for figure in FIGURES) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    print("| Set | " + " | ".join(FIGURES) + " |\n|---|" + "--:|" * len(FIGURES))
    with tempfile.TemporaryDirectory() as scratch:
        results = {name: identify(name, Path(scratch, name), "--seed", seed) for name in ASSIGNMENT_SETS}
        for name, path in results.items():
            print_row(f"`{name}`", score(path.parent, path))
        cut = identify("coi_arthropods", Path(scratch, "cut"), "--seed", seed, "--window", "345:658")
        print_row("`coi_arthropods`, 313 bases", score(cut.parent, cut))
        whole = results["coi_arthropods"]
        for rank in ("genus", "family"):
            print_row(f"`coi_arthropods`, {rank}", score(whole.parent, whole, rank))
        print(against_best_hit(whole.parent, whole))


if __name__ == "__main__":
    main()
