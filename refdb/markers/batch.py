"""Many sequences as the two arrays that the marker kernels take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from refdb.sequence import Codes, encode

Integers = NDArray[np.int64]


def concatenate(sequences: Sequence[str]) -> tuple[Codes, Integers]:
    """The codes of all, and bounds: sequence i is `codes[bounds[i] : bounds[i + 1]]`."""
    bounds = np.zeros(len(sequences) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, sequences), np.int64, len(sequences)), out=bounds[1:])
    return encode("".join(sequences)), bounds
