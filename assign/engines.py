"""Run the full sampler on a batch's homologue sets, in place of `place`."""

from dataclasses import dataclass

import numpy as np

from assign.calibration.features import Floats
from assign.homologues import Homologues
from assign.notices import Notice
from assign.results import Identification
from refdb.progress import Progress


@dataclass(frozen=True)
class McmcEngine:
    """Notes each chain's error on the query's result."""

    results: list[Identification]
    seed: int
    progress: Progress | None

    def __call__(self, homologues: Homologues) -> Floats:
        from assign.trees.mcmc import sample

        posterior = np.zeros(homologues.chosen_lineages.shape, np.float32)
        for query in np.flatnonzero(homologues.tree_sizes):
            size, length = homologues.tree_sizes[query], homologues.lengths[query]
            alignment = np.ascontiguousarray(homologues.alignments[query, : size + 1, :length])
            sampled = sample(
                alignment, homologues.chosen_lineages[query, :size], self.seed, progress=self.progress
            )
            posterior[query, :size] = sampled.posterior
            result = self.results[query]
            result.tree_error = round(float(sampled.error), 4)
            if not sampled.converged:
                text = f"The sampler stopped with a Monte Carlo error of {sampled.error:.3f}."
                result.warnings.append(Notice("not_converged", text))
        return posterior
