"""Many sequences in one array, as kernels take them."""

from collections.abc import Sequence, Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdb.sequence import Codes, encode

# Kernels read 64 bytes at a time, and so past the last sequence.
PADDING = 64


class Pool(NamedTuple):
    """Sequence i is `codes[starts[i] : starts[i + 1]]`."""

    codes: Codes
    starts: NDArray[np.int64]


def pool_of(sequences: Sequence[Codes]) -> Pool:
    return Pool(np.concatenate([*sequences, np.zeros(PADDING, np.uint8)]), _starts(sequences))


def encode_pool(sequences: Sequence[str]) -> Pool:
    return Pool(encode("".join(sequences) + "-" * PADDING), _starts(sequences))


def starts_of(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def _starts(sequences: Sequence[Sized]) -> NDArray[np.int64]:
    return starts_of(np.fromiter(map(len, sequences), np.int64, len(sequences)))
