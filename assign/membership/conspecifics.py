"""The specimens of one species, and the choice of those that a query is tested against."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from assign.membership.alignment import align_to_query, best_score
from assign.membership.null import DEPTHS
from assign.membership.patterns import differences, with_gaps_unknown
from refdb.search.scoring import MATCH
from refdb.sequence import Codes, reverse_complement

MOST_REFERENCES = int(DEPTHS[-1])
# Only a few: a sample made of the query's neighbours would understate the species' diversity.
_NEAREST_KEPT = 2
# Chance can give a lower alignment score. A shorter sequence needs half of the most that it could score.
_LEAST_SCORE = 30 * MATCH
# How alike two specimens of one place are, beyond two of the species. Chosen so that ten butterflies from one
# 1° cell (Dapporto et al.) reject 5% of members from elsewhere: scripts/membership_real.py, seeds above 100.
PLACE_CORRELATION = 0.26
# More specimens from a place than this add about as much to the statistic as to its critical value.
_MOST_COMPANIONS = 9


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

    def orient(self, sequence: str) -> tuple[int, str]:
        """A sequence's best alignment score with these, and the sequence on the strand that has it."""
        strands = (sequence, reverse_complement(sequence))
        return max((best_score(strand, self.haplotypes), strand) for strand in strands)

    def compare(self, sequence: str, seed: int) -> Comparison:
        """Align the specimens to an oriented query. A very deep species is cut to a seeded sample."""
        rows, scores = align_to_query(sequence, self.haplotypes)
        rows = with_gaps_unknown(rows)
        shorter = np.minimum([len(haplotype) for haplotype in self.haplotypes], len(sequence))
        overlaps = scores >= np.minimum(_LEAST_SCORE, shorter * MATCH / 2)
        row_of = np.repeat(np.arange(1, len(rows)), list(self.haplotypes.values()))
        chosen = np.flatnonzero(overlaps[row_of - 1])
        overlapping = len(chosen)
        if overlapping > MOST_REFERENCES:
            usable = 1 + np.flatnonzero(overlaps)
            closest = np.argsort(differences(rows[np.r_[0, usable]]), kind="stable")[:_NEAREST_KEPT]
            # A fragment can show no differences by missing them all, so the best alignment is kept too.
            nearest = row_of.searchsorted(np.union1d(usable[closest], usable[scores[overlaps].argmax()]))
            others = np.random.default_rng(seed).permutation(chosen[~np.isin(chosen, nearest)])
            chosen = np.sort(np.concatenate([nearest, others])[:MOST_REFERENCES])
        alignment = rows[[0, *row_of[chosen].tolist()]]
        least = int(differences(alignment).min()) if overlapping else 0
        places = [self._specimens[number][1] for number in chosen.tolist()]
        return Comparison(alignment, overlapping, least, design_effect(places))


def design_effect(places: list[str]) -> float:
    """Kish's factor: how much specimens that share places overstate the evidence of independent ones."""
    companions = sum(
        count * min(count - 1, _MOST_COMPANIONS) for place, count in Counter(places).items() if place
    )
    return 1 + PLACE_CORRELATION * companions / max(len(places), 1)
