"""A built-in marker's profile: base frequencies at each site, as scores and as seeds to find them by."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from refdb.markers import Marker
from refdb.sequence import encode, reverse_complement

Frequencies = NDArray[np.float64]

# A seed reads these offsets, and so skips every third base: in COI, the fast one.
SEED_OFFSETS = (0, 1, 3, 4, 6, 7, 9, 10)
SEED_SPAN = SEED_OFFSETS[-1] + 1
_RAREST_SEED = 0.01
_BASES = np.array([1, 2, 4, 8])


@dataclass(frozen=True, slots=True)
class Profile:
    """Columns run over the forward primer's site, the barcode from `start` to `end`, and the reverse's."""

    scores: NDArray[np.float32]  # [column, code]: log2 of the base's frequency; 0 for ambiguity codes
    seeds: NDArray[np.int16]  # the column where each word is likeliest, or -1
    start: int
    end: int
    longest_insertion: int
    coding: bool


@cache
def site_frequencies(marker_name: str) -> Frequencies:
    """[site, base] over the barcode, as `scripts/derive_profiles.py` wrote it."""
    lines = files("refdb.markers").joinpath(f"{marker_name}.tsv").read_text("utf-8").splitlines()
    counts = np.array([line.split() for line in lines if not line.startswith("#")], np.float64)
    frequencies: Frequencies = counts / counts.sum(axis=1, keepdims=True)
    return frequencies


@cache
def profile_of(marker: Marker) -> Profile:
    return make_profile(marker, site_frequencies(marker.name))


def make_profile(marker: Marker, barcode: Frequencies) -> Profile:
    assert marker.flanks is not None
    forward, reverse = (marker.primer(name).sequence for name in marker.flanks)
    columns = np.vstack([frequencies_of(forward), barcode, frequencies_of(reverse_complement(reverse))])
    columns = 0.96 * columns + 0.01  # any base may turn up anywhere
    scores = np.zeros((len(columns), 16), np.float32)
    scores[:, _BASES] = np.log2(columns)
    start = len(forward)
    return Profile(
        scores, _seeds(columns), start, start + len(barcode), marker.longest_insertion, marker.coding
    )


def frequencies_of(sequence: str) -> Frequencies:
    allowed = encode(sequence)[:, None] & _BASES > 0
    frequencies: Frequencies = allowed / allowed.sum(axis=1, keepdims=True)
    return frequencies


def _seeds(columns: Frequencies) -> NDArray[np.int16]:
    """Index each column's likeliest word, and those one base away from it, unless they are rare."""
    starts = np.arange(len(columns) - SEED_SPAN + 1)
    windows = columns[starts[:, None] + SEED_OFFSETS]  # [start, offset, base]
    commonest, share = windows.argmax(axis=2), windows.max(axis=2)
    place_value = 4 ** np.arange(len(SEED_OFFSETS))[::-1]
    changes = (np.arange(4) - commonest[:, :, None]) * place_value[:, None]
    words = ((commonest @ place_value)[:, None, None] + changes).ravel()
    chances = (share.prod(axis=1)[:, None, None] * windows / share[:, :, None]).ravel()
    likeliest_first = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances >= _RAREST_SEED)]
    distinct, first = np.unique(words[likeliest_first], return_index=True)
    seeds = np.full(4 ** len(SEED_OFFSETS), -1, np.int16)
    seeds[distinct] = likeliest_first[first] // windows[0].size
    return seeds
