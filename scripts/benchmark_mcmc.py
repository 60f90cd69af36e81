"""CPU time for one chain of `mcmc`, and one of MrBayes, to reach a run-to-run error of 0.02.

Both run several times on each case of ../shared/bench/tree_cases that has an uncertain answer, and lose
their first quarter. The spread of the rest, in batches, gives the error of a run; error falls as 1 / √time.
MrBayes takes about four minutes.
"""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from tree_cases import Case, read_cases

from assign.trees.export import as_arrays
from assign.trees.mcmc import start_chains
from refdb.ranks import SPECIES

ERROR = 0.02
RUNS = 4
BATCHES = 8  # in a run, the first two of which are burn-in
GENERATIONS = 800_000
SWEEPS = 4000


def nexus(case: Case, seed: int) -> str:
    homologues = case.evidence.homologues
    rows = [case.evidence.sequence, *(homologue.aligned for homologue in homologues)]
    taxa: dict[tuple[str, str], set[int]] = {}
    for number, homologue in enumerate(homologues, 2):
        for taxon in homologue.lineage.items():
            taxa.setdefault(taxon, set()).add(number)
    everyone = set(range(2, len(rows) + 1))
    splits = sorted(
        {tuple(sorted(inside)) for inside in taxa.values() if 1 < len(inside) < len(everyone) - 1}
    )
    constraints = [
        f"constraint c{number} partial = {' '.join(map(str, inside))} : "
        f"{' '.join(map(str, sorted(everyone - set(inside))))};"
        for number, inside in enumerate(splits)
    ]
    return "\n".join(
        [
            f"#NEXUS\nbegin data; dimensions ntax={len(rows)} nchar={len(rows[0])};",
            "format datatype=dna gap=-; matrix",
            *(f"t{number} {row}" for number, row in enumerate(rows, 1)),
            f"; end;\nbegin mrbayes; set autoclose=yes nowarn=yes seed={seed} swapseed={seed};",
            "lset nst=6 rates=gamma ngammacat=4;",
            *constraints,
            "prset brlenspr=unconstrained:exp(10) shapepr=exp(2)",
            f"topologypr=constraints({','.join(f'c{number}' for number in range(len(splits)))});",
            f"mcmc ngen={GENERATIONS} nruns=1 nchains=1 samplefreq=200 printfreq={GENERATIONS}; end;\n",
        ]
    )


def sister_species(case: Case, tree: str) -> list[bool]:
    """For each expected species, whether one side of the query's edge lies within it. Leaf 1 is the query."""
    sides: list[list[int]] = []
    depth = 0
    for token in re.findall(r"[(),]|\d+", re.sub(r":[^,()]+", "", tree)):
        depth += (token == "(") - (token == ")")
        if depth == 1 and token in "(,":
            sides.append([])
        elif token.isdigit():
            sides[-1].append(int(token))
    sides.remove([1])  # MrBayes writes a tree from its first leaf's node
    names = [{case.evidence.homologues[leaf - 2].name for leaf in side} for side in sides]
    return [{species} in names for species in case.expected]


def run_mrbayes(case: Case, seed: int, folder: Path) -> tuple[np.ndarray, float]:
    script = folder / f"{case.name}_{seed}.nex"
    log = script.with_suffix(".log")
    if not log.exists():
        script.write_text(nexus(case, seed))
        done = subprocess.run(["mb", script.name], cwd=folder, capture_output=True, text=True, check=True)
        log.write_text(done.stdout)
    trees = re.findall(r"\(.*\)", script.with_suffix(".nex.t").read_text())[1:]
    samples = np.array([sister_species(case, tree) for tree in trees])
    seconds = float(re.findall(r"Analysis used ([\d.]+) seconds of CPU", log.read_text())[0])
    return samples.reshape(BATCHES, -1, len(case.expected)).mean(axis=1), seconds


def run_conspec(case: Case, seed: int) -> tuple[np.ndarray, float]:
    start = time.thread_time()
    chain = start_chains(*as_arrays(case.evidence), seed)[0]
    batches = [chain.run(SWEEPS // BATCHES)[case.rows(), SPECIES] for _ in range(BATCHES)]
    return np.array(batches), time.thread_time() - start


def seconds_needed(runs: list[tuple[np.ndarray, float]]) -> float:
    kept = np.array([batches[BATCHES // 4 :] for batches, _ in runs])
    variance = kept.var(axis=(0, 1), ddof=1).max() / kept.shape[1]
    return float(np.mean([seconds for _, seconds in runs]) * variance / ERROR**2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep MrBayes's runs here, and reuse those already there")
    kept = parser.parse_args().folder
    cases = [case for case in read_cases() if max(case.expected.values()) < 0.98]
    start_chains(*as_arrays(cases[0].evidence), 1)[0].run(1)  # compile
    print(f"{'case':20}  MrBayes     mcmc   ratio (target 10)")
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for case in cases:
            theirs = seconds_needed([run_mrbayes(case, seed, folder) for seed in range(1, RUNS + 1)])
            ours = seconds_needed([run_conspec(case, seed) for seed in range(1, RUNS + 1)])
            print(f"{case.name:20}{theirs:7.2f} s{ours:7.3f} s{theirs / ours:8.1f}", flush=True)


if __name__ == "__main__":
    main()
