"""Alignment scores, and the comparison of 64 sites at a time."""

import numpy as np
from numpy.typing import NDArray

from refdb.jit import inlined_step
from refdb.sequence import Codes
from refdb.simd import LANES, base_planes

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]

MATCH = 2
MISMATCH = -3
GAP_OPEN = 10
GAP_EXTEND = 1
# One event inserts a hundred bases into an intron, so length stops counting here.
LONGEST_CHARGED_GAP = 30


@inlined_step
def gap_cost(length: int) -> int:
    return GAP_OPEN + GAP_EXTEND * min(length, LONGEST_CHARGED_GAP) if length else 0


@inlined_step
def compare(query: Codes, i: int, sequence: Codes, j: int, length: int) -> tuple[int, int, int]:
    """Bit masks of the matches, differences and transversions in the next min(length, 64) sites.

    A site differs when the two codes share no base, and matches when both are the same single base.
    An ambiguity code that fits is neither. Both arrays must be padded by 64 bytes.
    """
    qa, qc, qg, qt = base_planes(query, i)
    sa, sc, sg, st = base_planes(sequence, j)
    inside = -1 if length >= LANES else (1 << length) - 1
    present = (qa | qc | qg | qt) & (sa | sc | sg | st) & inside
    differ = present & ~((qa & sa) | (qc & sc) | (qg & sg) | (qt & st))
    vague = ((qa | qc) & (qg | qt)) | (qa & qc) | (qg & qt) | ((sa | sc) & (sg | st)) | (sa & sc) | (sg & st)
    transversion = differ & ~(((qa | qg) & (sa | sg)) | ((qc | qt) & (sc | st)))
    return present & ~differ & ~vague, differ, transversion


@inlined_step
def base_number(code: int) -> int:
    """0 to 3 for A, C, G and T, and 4 for any other code."""
    return (0x4444444344424104 >> (4 * code)) & 7
