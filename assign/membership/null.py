"""P-values from the table of simulations that `scripts/membership_null.py` writes.

A statistic is first scored by its tail among simulations with as many references and about as many
segregating sites, averaged over θ. Under a learned prior that is the p-value. Otherwise the average gives
every scale of θ equal weight, and the p-value is the chance of so small a score at the worst θ.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from assign.membership.patterns import Floats

TABLE = Path(__file__).with_name("null.npz")

DEPTHS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 14, 19, 25])
SITE_CLASSES = np.array([0, 1, 2, 3, 4, 5, 7, 10, 15, 23, 36, 61])  # the fewest segregating sites in each
THETAS = 0.05 * 1.6 ** np.arange(20)
STATISTICS = np.concatenate([[0], np.geomspace(0.02, 60, 95)])
LOG_SCORES = np.linspace(-12, 0, 97)
TAIL_STEP = -1 / 20  # tails are stored as bytes, in these units of their logarithm
SMALLEST_P = 1e-4  # the simulations cannot resolve less

# Two or three references leave the test so little power that it matters where its error rate is spent. Scores
# are raised to these powers, by class of segregating sites, before the worst θ is found, so any values are
# valid. They were chosen for power on butterflies (Dapporto et al.), in draws with seeds above 100.
_EMPHASIS = {
    2: (1.0, 1.15, 1.0, 0.9, 0.85, 0.75, 0.7, 0.6, 0.6, 0.6, 0.6, 0.6),
    3: (0.7, 0.9, 1.05, 1.15, 1.15, 1.1, 1.1, 0.8, 0.75, 0.7, 0.7, 0.7),
}


@dataclass(frozen=True, slots=True)
class NullTable:
    mass: Floats  # [depth, class, θ]: the chance of the class
    tails: Floats  # [depth, class, θ, statistic]: the chance, within the class, of that statistic or more
    log_scores: Floats  # [depth, class, statistic]
    log_worst: Floats  # [depth, score]: the greatest chance, over θ, of that score or less

    def p_value(self, statistic: float, depth: float, segregating: int, prior: Floats | None) -> float:
        """`prior` weighs each of `THETAS`; None is for the flat prior."""
        kind, log_p = site_class(segregating), 0.0
        for row, share in _rows_around(depth):
            if prior is None:
                log_score = np.interp(statistic, STATISTICS, self.log_scores[row, kind])
                log_p += share * self._log_worst(log_score, row, kind)
            else:
                log_tails = averaged_log_tails(self.mass[row, kind], self.tails[row, kind], prior)
                log_p += share * np.interp(statistic, STATISTICS, log_tails)
        return min(math.exp(log_p), 1.0)

    def at_worst_theta(self, score: float, depth: float, segregating: int) -> float:
        """The p-value of a score that comes from fresh simulations."""
        kind, rows = site_class(segregating), _rows_around(depth)
        log_p = sum(share * self._log_worst(math.log(score), row, kind) for row, share in rows)
        return min(math.exp(log_p), 1.0)

    def _log_worst(self, log_score: float, row: int, kind: int) -> float:
        return float(np.interp(log_score * emphasis(DEPTHS[row], kind), LOG_SCORES, self.log_worst[row]))


@cache
def null_table() -> NullTable:
    with np.load(TABLE) as arrays:
        tails = np.exp(arrays["tails"] * np.float32(TAIL_STEP))
        return NullTable(arrays["mass"], tails, arrays["log_scores"], arrays["log_worst"])


def site_class(segregating: int) -> int:
    return int(SITE_CLASSES.searchsorted(segregating, side="right")) - 1


def emphasis(depth: int, kind: int) -> float:
    return _EMPHASIS[depth][kind] if depth in _EMPHASIS else 1.0


def averaged_log_tails(mass: Floats, tails: Floats, prior: Floats) -> Floats:
    posterior = mass * prior + 1e-300
    log_tails: Floats = np.log(posterior @ tails / posterior.sum())
    return log_tails


def _rows_around(depth: float) -> list[tuple[int, float]]:
    """The rows of the table on either side of a depth, and their shares."""
    row, share = divmod(float(np.interp(depth, DEPTHS, np.arange(len(DEPTHS)))), 1)
    return [(int(row), 1 - share), (int(row) + 1, share)] if share else [(int(row), 1.0)]
