"""Put the sequences of a marker that has no profile on one strand, by the words that they share."""

from collections.abc import Sequence

import numpy as np

from refdb.markers.batch import Integers
from refdb.sequence import encode, reverse_complement

_WORD = 12
_TWO_BITS = np.zeros(16, np.int64)
_TWO_BITS[[2, 4, 8]] = 1, 2, 3
_PLACE_VALUES = 4 ** np.arange(_WORD)


def orient_together(sequences: Sequence[str], guides: Sequence[str] = ()) -> list[str]:
    """Turn sequences to the strand of `guides` or, with none, to the strand that most of them have."""
    seen = np.zeros(4**_WORD, np.bool_)
    for guide in guides:
        seen[_words(guide)] = True
    turned: dict[str, bool] = {}
    # Long sequences go first, to link the fragments; the order of the input plays no part.
    for sequence in sorted(set(sequences), key=lambda sequence: (-len(sequence), sequence)):
        forward, reverse = _words(sequence), _words(reverse_complement(sequence))
        turn = np.count_nonzero(seen[reverse]) > 1.5 * np.count_nonzero(seen[forward]) + 8
        seen[reverse if turn else forward] = True
        turned[sequence] = bool(turn)
    most_turned = not guides and 2 * sum(turned[sequence] for sequence in sequences) > len(sequences)
    return [
        reverse_complement(sequence) if turned[sequence] != most_turned else sequence
        for sequence in sequences
    ]


def _words(sequence: str) -> Integers:
    if len(sequence) < _WORD:
        return np.zeros(0, np.int64)
    words: Integers = np.convolve(_TWO_BITS[encode(sequence)], _PLACE_VALUES, "valid")
    return words
