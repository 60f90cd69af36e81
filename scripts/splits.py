"""What the benchmarks share: the real data beside the checkout, its splits, and the commands run on them."""

import json
import subprocess
import sys
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
ASSIGNMENT_SETS = ("coi_arthropods", "coi_butterflies", "coi_flies_205bp", "trnl_intron", "trnl_p6")
CONSPEC = (sys.executable, "-m", "tui")


def bench(script: str, *arguments: object) -> str:
    """Run a script of ../shared/bench, and return what it prints."""
    if not SHARED.is_dir():
        sys.exit("This needs the real data in ../shared.")
    command = [sys.executable, "-B", str(SHARED / "bench" / script), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def conspec(*arguments: object) -> str:
    done = subprocess.run([*CONSPEC, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def marker_of(name: str) -> str:
    return {"coi": "COI", "trnl": "trnL", "hvr1": "HVR1"}[name.partition("_")[0]]


def split(name: str, folder: Path, *options: object) -> Path:
    """Write ref.fasta, queries.fasta and truth.tsv for a data set."""
    bench("split.py", SHARED / "data" / f"{name}.fasta.gz", folder, *options)
    return folder


def score(folder: Path, predictions: Path, rank: str = "species") -> dict[str, float]:
    return json.loads(bench("score.py", folder / "truth.tsv", predictions, "--rank", rank))
