"""Trim the built-in markers' primers from the ends of sequences, on either strand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from refdb.jit import kernel
from refdb.markers import BUILT_IN
from refdb.markers.batch import Integers, concatenate
from refdb.sequence import ANY_BASE, Codes, encode
from refdb.simd import count_bits

_REACH = 100  # an outer primer ends within this many bases of the end, after any adapter and tag
_LONGEST_TAG = 16  # before an inner primer
_SHORTEST_STUB = 12  # of an outer primer that the read has only in part

_PRIMERS = [(marker.name, primer) for marker in BUILT_IN for primer in marker.primers]


class Trimmed(NamedTuple):
    sequence: str
    primers: tuple[str, ...]


class _Match(NamedTuple):
    """The best primer at one end. `cut` counts it with the tag before it."""

    primer: int
    cut: int
    mismatches: int

    @property
    def tag(self) -> int:
        return self.cut - len(_PRIMERS[self.primer][1].sequence)


def trim_primers(sequences: Sequence[str]) -> list[Trimmed]:
    """Each sequence without its primers and whatever lies outside them, with the primers' names."""
    matches = np.zeros((len(sequences), 2, 3), np.int64)
    _match_ends(*concatenate(sequences), _PATTERNS, matches)
    trimmed = [Trimmed(sequence, ()) for sequence in sequences]
    found = np.flatnonzero(matches[:, :, 1].any(axis=1))
    for number, ends in zip(found.tolist(), matches[found].tolist(), strict=True):
        sequence = sequences[number]
        head, tail = _Match(*ends[0]), _Match(*ends[1])
        start = head.cut if _is_primer(head, tail, len(sequence)) else 0
        cut = tail.cut if _is_primer(tail, head, len(sequence)) else 0
        names = tuple(_PRIMERS[end.primer][1].name for end, taken in ((head, start), (tail, cut)) if taken)
        trimmed[number] = Trimmed(sequence[start : len(sequence) - cut], names)
    return trimmed


def _is_primer(match: _Match, other_end: _Match, length: int) -> bool:
    """Tell a primer from the specimen's own copy of an inner site, by what stands around it."""
    marker, primer = _PRIMERS[match.primer]
    if not match.cut or not primer.inner:
        return bool(match.cut)
    partner_marker, partner = _PRIMERS[other_end.primer]
    paired = other_end.cut > 0 and partner_marker == marker and partner.direction != primer.direction
    if (
        paired
        and primer.only_with in (None, partner.name)
        and (not partner.inner or match.tag == other_end.tag)
    ):
        return True
    return length <= primer.longest_read and match.tag == 0 and match.mismatches == 0


def _patterns() -> Integers:
    """A row for each primer: bit planes for A, C, G, T and N with the 3' base in bit 0, length, inner."""
    rows = []
    for _, primer in _PRIMERS:
        codes = encode(primer.sequence)[::-1]
        bits = 1 << np.arange(len(codes))
        planes = [bits[codes & base > 0].sum() for base in (1, 2, 4, 8)]
        rows.append([*planes, bits[codes == ANY_BASE].sum(), len(codes), primer.inner])
    return np.array(rows, np.int64)


_PATTERNS = _patterns()


@kernel
def _match_ends(codes: Codes, bounds: Integers, patterns: Integers, matches: Integers) -> None:
    """Slide every primer inwards from both ends, the far end being read on the other strand.

    A match over n bases may hold (n − 10) // 5 mismatches and scores n − 3 for each. An outer primer
    beats an inner one. An N in the read matches only an N in the primer.
    """
    for number in range(len(bounds) - 1):
        first, last = bounds[number], bounds[number + 1] - 1
        for end in range(2):
            a = c = g = t = unknown = best = 0
            for cut in range(1, min(_REACH, last - first + 1) + 1):
                code = codes[last - cut + 1 if end else first + cut - 1] & ANY_BASE
                unknown = unknown << 1 | (code + 1) >> 4
                code = 0 if code == ANY_BASE else code
                if end:
                    code = (code & 1) << 3 | (code & 2) << 1 | (code & 4) >> 1 | code >> 3
                a, c = a << 1 | code & 1, c << 1 | code >> 1 & 1
                g, t = g << 1 | code >> 2 & 1, t << 1 | code >> 3
                if cut < _SHORTEST_STUB:
                    continue
                for row in range(len(patterns)):
                    length, inner = patterns[row, 5], patterns[row, 6]
                    if inner and not length <= cut <= length + _LONGEST_TAG:
                        continue
                    agree = a & patterns[row, 0] | c & patterns[row, 1] | g & patterns[row, 2]
                    agree |= t & patterns[row, 3] | unknown & patterns[row, 4]
                    overlap = min(length, cut)
                    mismatches = overlap - count_bits(agree)
                    if 5 * mismatches > overlap - 10:
                        continue
                    score = overlap - 3 * mismatches + (0 if inner else 64)
                    if score > best:
                        best = score
                        matches[number, end, 0] = row
                        matches[number, end, 1] = cut
                        matches[number, end, 2] = mismatches
