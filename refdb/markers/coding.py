"""Stop codons and frameshifts in COI, the marks of a pseudogene or a read error."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from refdb.jit import kernel
from refdb.markers import COI
from refdb.markers.batch import Integers
from refdb.markers.genetic_codes import genetic_code, stop_codons
from refdb.markers.locate import Chains, align_to_profile
from refdb.markers.profile import profile_of
from refdb.sequence import Codes, encode

__all__ = ["Fault", "find_faults", "genetic_code", "reading_faults"]

_READABLE = 30.0  # bits; a weaker alignment does not fix the frame
_MARGIN = 21  # bases at a block's edge, where its frame is in doubt
_FRAMESHIFT, _DOUBTFUL_STOP, _STOP = 1, 2, 3


class Fault(NamedTuple):
    message: str
    certain_stop: bool  # a stop codon in frame, with sound sequence on both sides


def reading_faults(sequences: Sequence[str], genetic_codes: Sequence[int | None]) -> list[str | None]:
    """What is wrong with the reading of each COI sequence, given on its coding strand, or None."""
    faults = find_faults(align_to_profile(profile_of(COI), sequences), genetic_codes)
    return [fault.message if fault else None for fault in faults]


def find_faults(chains: Chains, genetic_codes: Sequence[int | None]) -> list[Fault | None]:
    profile = profile_of(COI)
    stops = np.array([_stop_words(code) for code in genetic_codes], np.int64)
    found = np.zeros((len(stops), 2), np.int64)
    counts = np.where(chains.scores >= _READABLE, chains.counts, 0)
    _read(chains.codes, chains.bounds, counts, chains.blocks, profile.start, profile.end, stops, found)
    faults: list[Fault | None] = [None] * len(stops)
    for number in np.flatnonzero(found[:, 0]).tolist():
        kind, position = found[number].tolist()
        code = genetic_codes[number]
        if kind == _FRAMESHIFT:
            message = f"frameshift near base {position + 1}"
        else:
            message = f"stop codon at base {position + 1}" + (f" under genetic code {code}" if code else "")
        faults[number] = Fault(message, kind == _STOP)
    return faults


@cache
def _stop_words(code: int | None) -> int:
    """A code's stop codons, at 12 bits each."""
    packed = 0
    for base in encode("".join(stop_codons(code))).tolist():
        packed = packed << 4 | base
    return packed


@kernel
def _read(
    codes: Codes,
    bounds: Integers,
    counts: Integers,
    blocks: Integers,
    barcode_start: int,
    barcode_end: int,
    stops: Integers,
    found: Integers,
) -> None:
    """Keep each sequence's gravest fault and its position. Codons start at the barcode's second base."""
    for number in range(len(counts)):
        first, size = bounds[number], bounds[number + 1] - bounds[number]
        shifted = False
        for block in range(1, counts[number]):
            start, before = blocks[number, block, 0], block - 1
            if (start - blocks[number, block, 1] - blocks[number, before, 0] + blocks[number, before, 1]) % 3:
                shifted = True
                found[number, 0], found[number, 1] = _FRAMESHIFT, start
                break
        for block in range(counts[number]):
            start, end = blocks[number, block, 0], blocks[number, block, 0] + blocks[number, block, 2]
            origin = start - blocks[number, block, 1] + barcode_start
            low = blocks[number, block, 0] if block else 0
            high = blocks[number, block + 1, 0] if block + 1 < counts[number] else size
            low, high = max(low, origin), min(high, origin + barcode_end - barcode_start)
            for position in range(low + (origin + 1 - low) % 3, high - 2, 3):
                at = np.uint64(first + position)
                codon = np.int64(codes[at]) << 8 | np.int64(codes[at + np.uint64(1)]) << 4
                codon |= np.int64(codes[at + np.uint64(2)])
                words = stops[number]
                while words and words & 0xFFF != codon:
                    words >>= 12
                if words:
                    kind = _STOP if start + _MARGIN <= position < end - _MARGIN else _DOUBTFUL_STOP
                    if kind > found[number, 0] and (kind == _STOP or not shifted):
                        found[number, 0], found[number, 1] = kind, position
