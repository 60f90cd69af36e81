"""Random draws inside kernels. The state is a one-word array, so a chain can stop and go on."""

import numpy as np
from numpy.typing import NDArray

from refdb.jit import step

State = NDArray[np.uint64]


@step
def uniform(state: State) -> float:
    """A draw from [0, 1), by SplitMix64. Any word will do as the seed."""
    word = state[0] + np.uint64(0x9E3779B97F4A7C15)
    state[0] = word
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((word ^ (word >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53
