"""Compare both engines with MrBayes's tree posteriors in ../shared/bench/tree_cases."""

import json
from typing import NamedTuple

import numpy as np
from splits import SHARED

from assign.results import Evidence, Homologue
from assign.trees.export import as_arrays
from assign.trees.mcmc import sample
from assign.trees.place import as_batch, place
from refdb.formats import read_records
from refdb.formats.queries import read_queries
from refdb.ranks import SPECIES


class Case(NamedTuple):
    name: str
    evidence: Evidence
    expected: dict[str, float]

    def rows(self) -> list[int]:
        """A homologue of each expected species."""
        names = [homologue.name for homologue in self.evidence.homologues]
        return [names.index(species) for species in self.expected]


def read_cases() -> list[Case]:
    folder = SHARED / "bench" / "tree_cases"
    cases = []
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        [query] = read_queries([folder / f"{name}.query.fasta"])
        records = read_records(folder / f"{name}.ref.fasta")
        homologues = [Homologue((r.accession,), 0, r.lineage, 1, 0.0, 0, r.sequence) for r in records]
        cases.append(Case(name, Evidence(query.sequence, homologues), expected))
    return cases


def main() -> None:
    print(f"{'case':20}{'species':26}MrBayes  mcmc  place")
    worst = np.zeros(2)
    for case in read_cases():
        arrays = as_arrays(case.evidence)
        posteriors = np.array([sample(*arrays, seed=1).posterior, place(*as_batch(*arrays))[0]])
        for row, (species, expected) in zip(case.rows(), case.expected.items(), strict=True):
            found = posteriors[:, row, SPECIES]
            worst = np.maximum(worst, abs(found - expected))
            print(f"{case.name:20}{species:26}{expected:7.2f}{found[0]:6.2f}{found[1]:7.2f}")
    print(f"Largest difference: mcmc {worst[0]:.3f} (target 0.05), place {worst[1]:.3f} (target 0.15)")


if __name__ == "__main__":
    main()
