"""The built-in networks, which condense a candidate's features into a few for each reference to weigh."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assign.calibration.features import Candidates, Floats
from refdb.jit import inlined_step, kernel
from refdb.ranks import NO_TAXON
from refdb.search.scoring import Ints

BUILT_IN = Path(__file__).with_name("builtin.npz")
# Each family of networks suits one kind of reference: any other, trnL introns, or short loops.
USUAL, INTRONS, LOOPS = range(3)


class Networks(NamedTuple):
    """One for each reported rank. The last row of each layer holds its biases."""

    first: Floats  # [rank, feature + 1, unit]
    second: Floats  # [rank, unit + 1, summary]
    last: Floats  # [rank, summary + 1]: the weights that a reference's own fit starts from


@cache
def built_in_networks(family: int) -> Networks:
    with np.load(BUILT_IN) as arrays:
        return Networks(*(arrays[field][family] for field in Networks._fields))


def summarise(networks: Networks, candidates: Candidates) -> Floats:
    """[query, rank, candidate, summary + 1], ending in a constant 1; all 0 where there is no candidate."""
    summaries = np.zeros((*candidates.taxa.shape, networks.last.shape[1]), np.float32)
    units = np.empty(networks.first.shape[2], np.float32)
    _summarise(networks, candidates.taxa, candidates.features, units, summaries)
    return summaries


@inlined_step
def _layer(inputs: Floats, weights: Floats, outputs: Floats) -> None:
    """outputs = max(0, inputs · weights + biases)."""
    for j in range(weights.shape[1]):
        outputs[j] = weights[len(inputs), j]
    for i in range(len(inputs)):
        value = inputs[i]
        if value != 0:
            for j in range(weights.shape[1]):
                outputs[j] += value * weights[i, j]
    for j in range(weights.shape[1]):
        outputs[j] = max(outputs[j], np.float32(0))


@kernel
def _summarise(networks: Networks, taxa: Ints, features: Floats, units: Floats, summaries: Floats) -> None:
    # Not a matrix product by BLAS, whose rounding would depend on the other queries of the batch.
    for q in range(taxa.shape[0]):
        for rank in range(taxa.shape[1]):
            for k in range(taxa.shape[2]):
                if taxa[q, rank, k] != NO_TAXON:
                    _layer(features[q, rank, k], networks.first[rank], units)
                    _layer(units, networks.second[rank], summaries[q, rank, k])
                    summaries[q, rank, k, -1] = 1
