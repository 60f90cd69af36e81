"""The specimens of one species, and the choice of those that a query is tested against."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.membership.null import DEPTHS
from assign.membership.patterns import Floats, differences, with_gaps_unknown
from refdb.search.pairwise import distances, project
from refdb.sequence import ANY_BASE, Codes, encode, reverse_complement

MOST_REFERENCES = int(DEPTHS[-1])
# Only a few: a sample made of the query's neighbours would understate the species' diversity.
_NEAREST_KEPT = 2
# Unrelated sequences can be aligned to nearly 60% identity, where this penalty leaves them no score.
_MISMATCH_PENALTY = 1.5
_LEAST_SCORE = 25  # or half the length of the shorter sequence
# How alike two specimens of one place are, beyond two of the species. Set by scripts/membership_real.py.
PLACE_CORRELATION = 0.06


class Comparison(NamedTuple):
    alignment: Codes  # the query, then the chosen specimens
    overlapping: int  # specimens that could have been chosen
    differences: int  # to the nearest of them
    design_effect: float


class Conspecifics:
    """Sequences with their places, all on one strand. Their order plays no part."""

    def __init__(self, specimens: Iterable[tuple[str, str | None]]) -> None:
        self._specimens = sorted((sequence, place or "") for sequence, place in specimens)
        self.haplotypes = Counter(sequence for sequence, _ in self._specimens)
        self.places = len({place for _, place in self._specimens if place})

    def __len__(self) -> int:
        return len(self._specimens)

    @cached_property
    def _codes(self) -> list[Codes]:
        return [encode(sequence) for sequence in self.haplotypes]

    def orient(self, sequence: str) -> tuple[float, str]:
        """How well a sequence matches these on its better strand, and the sequence on that strand."""

        def match(strand: str) -> float:
            return float(_score(*distances(encode(strand), self._codes)).max(initial=0))

        return max((match(strand), strand) for strand in (sequence, reverse_complement(sequence)))

    def compare(self, sequence: str, seed: int) -> Comparison:
        """Align the specimens to an oriented query. A very deep species is cut to a seeded sample."""
        query = encode(sequence)
        rows = with_gaps_unknown(np.vstack([query, project(query, self._codes)]))
        overlaps = self._overlaps(rows)
        row_of = np.repeat(np.arange(1, len(rows)), list(self.haplotypes.values()))
        chosen = np.flatnonzero(overlaps[row_of - 1])
        overlapping = len(chosen)
        if overlapping > MOST_REFERENCES:
            usable = 1 + np.flatnonzero(overlaps)
            closest = np.argsort(differences(rows[np.r_[0, usable]]), kind="stable")[:_NEAREST_KEPT]
            nearest = row_of.searchsorted(usable[closest])
            others = np.random.default_rng(seed).permutation(chosen[~np.isin(chosen, nearest)])
            chosen = np.sort(np.concatenate([nearest, others])[:MOST_REFERENCES])
        alignment = rows[[0, *row_of[chosen].tolist()]]
        least = int(differences(alignment).min()) if overlapping else 0
        places = [self._specimens[number][1] for number in chosen.tolist()]
        return Comparison(alignment, overlapping, least, design_effect(places))

    def _overlaps(self, rows: Codes) -> NDArray[np.bool_]:
        shared = (rows[1:] != ANY_BASE) & (rows[0] != ANY_BASE)
        compared = shared.sum(axis=1)
        different = ((rows[1:] & rows[0]) == 0).sum(axis=1)
        shorter = np.minimum([len(codes) for codes in self._codes], rows.shape[1])
        overlaps: NDArray[np.bool_] = _score(different, compared) >= np.minimum(_LEAST_SCORE, shorter / 2)
        return overlaps


def _score(different: NDArray[np.integer], compared: NDArray[np.integer]) -> Floats:
    return (compared - (1 + _MISMATCH_PENALTY) * different).astype(np.float64)


def design_effect(places: list[str]) -> float:
    """Kish's factor: how much specimens that share places overstate the evidence of independent ones."""
    companions = sum(count * (count - 1) for place, count in Counter(places).items() if place)
    return 1 + PLACE_CORRELATION * companions / max(len(places), 1)
