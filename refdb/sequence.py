"""DNA as bit sets: A=1, C=2, G=4, T=8, an ambiguity code is their union, and 0 is no base.

Two codes conflict only when they share no bit, so uncertainty never counts as a mutation.
"""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint8]

LETTERS = "-ACMGRSVTWYHKDBN"
NO_BASE = 0
ANY_BASE = 15

_TO_CODE = bytes(max(LETTERS.find(chr(byte)), 0) for byte in range(256))
_TO_LETTER = bytes.maketrans(bytes(range(16)), LETTERS.encode())
_COMPLEMENT = str.maketrans("ACMGRSVTWYHKDBN", "TGKCYSBAWRDMHVN")


def encode(sequence: str) -> Codes:
    """The codes of upper-case IUPAC text, as the readers give it."""
    return np.frombuffer(bytearray(sequence, "ascii").translate(_TO_CODE), np.uint8)


def decode(codes: Codes) -> str:
    return codes.tobytes().translate(_TO_LETTER).decode("ascii")


def reverse_complement(sequence: str) -> str:
    return sequence.translate(_COMPLEMENT)[::-1]
