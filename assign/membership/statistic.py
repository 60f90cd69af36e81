"""The likelihood ratio statistic of one alignment, from a chain that runs until its error is small."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from assign.membership.chain import Chain
from assign.membership.curve import SPLIT_TIMES, ThetaPrior, block_sums
from assign.membership.patterns import BASES, Floats, Model, Patterns, differences, find_patterns, fit_model
from refdb.sequence import Codes

THETA_LIMIT = 100.0
_BLOCKS = 12


class Effort(NamedTuple):
    """Sweeps at first and at most (fewer above ten references), and the Monte Carlo error to stop at."""

    first: int = 132
    most: int = 1056
    error: float = 0.09


@dataclass(frozen=True, slots=True)
class Fit:
    statistic: float
    error: float
    split_time: float
    theta: float
    curve: Floats  # L(T) / max L at each of `SPLIT_TIMES`


def flat_prior(patterns: Patterns) -> ThetaPrior:
    """Uniform on (0, 100], or further where the references call for it.

    A star-shaped genealogy calls for the most: a θ near the total of their differences from their consensus.
    """
    agreeing = ((patterns.columns[1:] & BASES[:, None, None]) > 0).sum(axis=1).max(axis=0)
    return ThetaPrior(max(THETA_LIMIT, 2 * float(patterns.weights @ (patterns.references - agreeing))))


def sample(patterns: Patterns, model: Model, seed: int, effort: Effort) -> tuple[Fit, Floats]:
    """The fit under the flat prior, and the genealogies behind it."""
    prior = flat_prior(patterns)
    chain = Chain(patterns, model, prior.limit, seed, warm_up=max(40, effort.first // 4))
    samples = chain.run(effort.first // _BLOCKS * _BLOCKS)
    sums = block_sums(samples, _BLOCKS, prior)
    while True:
        fit = _summarise(sums)
        # Far above any critical value, a relative error will do.
        allowed = effort.error * max(1.0, (fit.statistic / 6) ** 2)
        if fit.error <= allowed or len(samples) * max(1, patterns.references / 10) >= effort.most:
            return fit, samples
        # Doubling lets neighbouring blocks merge, so that blocks outgrow the chain's memory.
        more = chain.run(len(samples))
        sums = np.concatenate([sums[::2] + sums[1::2], block_sums(more, _BLOCKS // 2, prior)])
        samples = np.concatenate([samples, more])


def refit(samples: Floats, prior: ThetaPrior) -> Fit:
    """The same genealogies under another prior."""
    return _summarise(block_sums(samples, _BLOCKS, prior))


def _summarise(sums: Floats) -> Fit:
    """The peak is that of a parabola in log T and log L. The error is by batch means."""
    likelihood, moment = sums.sum(axis=0)
    best = int(likelihood.argmax())
    peak, split_time = float(likelihood[best]), float(SPLIT_TIMES[best])
    if 1 < best < len(SPLIT_TIMES) - 1 and likelihood[best - 1] * likelihood[best + 1] > 0:
        before, after = (math.log(likelihood[best + side] / peak) for side in (-1, 1))
        shift = (before - after) / (2 * (before + after)) if before + after else 0.0
        peak *= math.exp(shift * (after - before) / 4)
        split_time *= (SPLIT_TIMES[2] / SPLIT_TIMES[1]) ** shift
    influence = sums[:, 0, best] / likelihood[best] - sums[:, 0, 0] / likelihood[0]
    error = 2 * math.sqrt(influence @ influence * len(sums) / (len(sums) - 1))
    statistic = 2 * math.log(peak / likelihood[0])
    return Fit(statistic, error, float(split_time), float(moment[best] / likelihood[best]), likelihood / peak)


def simulated_statistic(alignment: Codes, model_name: str, seed: int) -> tuple[int, float]:
    """The references' segregating sites and the statistic, by a short chain, whose noise widens a null."""
    patterns = find_patterns(alignment)
    if differences(alignment).min() == 0:
        return patterns.segregating, 0.0
    fit, _ = sample(patterns, fit_model(model_name, patterns), seed, Effort(72, 288, 0.15))
    return patterns.segregating, fit.statistic
