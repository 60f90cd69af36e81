"""The `mcmc` engine: independent chains over trees, run until their Monte Carlo error is small."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from assign.trees.chain import Chain
from assign.trees.lanes import Floats
from assign.trees.newick import Shape, shape_of
from assign.trees.place import Numbers
from refdb.parallel import stop_if_abandoned
from refdb.progress import Progress
from refdb.ranks import NO_TAXON
from refdb.sequence import ANY_BASE, NO_BASE, Codes

TARGET_ERROR = 0.01
MAX_SWEEPS = 10_000  # for each chain

_CHAINS = 4
_SLICE = 10  # sweeps
_SCATTER = (0.1, 0.3, 0.6)  # powers of the likelihood, a slice each, that part the chains' starting trees
_MIN_SLICES = 15
_BURN_IN = 0.2
_BATCHES = 4  # in each chain
_MAX_TREES = 1000


@dataclass(slots=True, frozen=True)
class Sampled:
    posterior: NDArray[np.float64]  # by homologue and rank
    error: float  # the largest standard error among them
    converged: bool  # whether the error fell to its target
    trees: list[Shape] = field(default_factory=list)


def sample(
    alignment: Codes,
    lineages: Numbers,
    seed: int,
    *,
    keep_trees: bool = False,
    progress: Progress | None = None,
    target_error: float = TARGET_ERROR,
    max_sweeps: int = MAX_SWEEPS,
) -> Sampled:
    """The posterior that the sister clade of the query, row 0, lies in each of the homologues' taxa."""
    if len(lineages) < 2:
        return Sampled((lineages != NO_TAXON).astype(np.float64), 0.0, True)
    chains = start_chains(alignment, lineages, seed)
    for chain in chains:
        for heat in _SCATTER:
            chain.run(_SLICE, heat)
    limit = max(max_sweeps // _SLICE, _MIN_SLICES)
    slices: list[list[Floats]] = []
    trees: list[Shape] = []
    next_check = _MIN_SLICES
    while True:
        stop_if_abandoned()
        if progress:
            progress("Sampling trees", len(slices) * _SLICE, None)
        slices.append([chain.run(_SLICE) for chain in chains])
        if keep_trees:
            trees += [shape_of(chain.tree) for chain in chains]
        if len(slices) == next_check:
            kept = int(len(slices) * (1 - _BURN_IN)) // _BATCHES * _BATCHES
            posterior, error = _summarise(np.array(slices[-kept:], np.float64))
            if error <= target_error or len(slices) == limit:
                trees = trees[-kept * _CHAINS :]
                thinning = len(trees) // _MAX_TREES | 1  # odd, so that it draws on every chain
                return Sampled(posterior, error, error <= target_error, trees[::thinning])
            next_check = min(next_check * 5 // 4, limit)


def start_chains(alignment: Codes, lineages: Numbers, seed: int) -> list[Chain]:
    codes = np.where(alignment == NO_BASE, ANY_BASE, alignment).astype(np.uint8)
    columns = np.ascontiguousarray(codes.T).view(f"V{len(codes)}").ravel()
    _, firsts, weights = np.unique(columns, return_index=True, return_counts=True)
    seeds = np.random.SeedSequence(seed).generate_state(_CHAINS, np.uint64)
    return [Chain(alignment, lineages, codes[:, firsts], weights, int(word)) for word in seeds]


def _summarise(slices: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """The mean of `slices[slice, chain]`, and its standard error: by batches or by chains, the larger."""
    batches = slices.reshape(_BATCHES, -1, *slices.shape[1:]).mean(axis=1)
    by_batch = batches.var(axis=(0, 1), ddof=1) / (_BATCHES * _CHAINS)
    by_chain = batches.mean(axis=0).var(axis=0, ddof=1) / _CHAINS
    return batches.mean(axis=(0, 1)), float(np.sqrt(np.maximum(by_batch, by_chain).max()))
