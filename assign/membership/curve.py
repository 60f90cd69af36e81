"""L(T) from sampled genealogies, with θ and T handled by quadrature and no density estimate.

Write x = θ/2, h for the height of the query's coalescence and τ = xT for that of the split. With
A(τ) = (the references' own intensity) + ∫ k from τ to h, a genealogy of n references has the density

    f(G | T) = ∫ π(x) x^(−n) exp(−A(xT) / x) [xT < h] dx,

and L(T) is proportional to the chain's mean of f(G | T) / m(G). The integral runs over τ, at logistic
fractions of h, so that one set of nodes serves every T. T doubles every second step of its grid, which
squares the exponential.
"""

import math
from typing import NamedTuple

import numpy as np

from assign.membership.chain import HEIGHTS, JOIN_HEIGHT, LOG_PRIOR, OWN_INTENSITY
from assign.membership.genealogy import Floats
from refdb.jit import kernel

SPLIT_TIMES = np.concatenate([[0.0], 2.0 ** (np.arange(36) / 2 - 7.5)])

_SPACING = 0.42
_LOGITS = _SPACING * np.arange(48) - 8.7
_FRACTION, _LOG_FRACTION, _LOG_WEIGHT, _CELL_START, _CELL_END = range(5)
_NODES = np.array(
    [
        1 / (1 + np.exp(_LOGITS)),
        -np.log1p(np.exp(_LOGITS)),
        -np.log1p(np.exp(-_LOGITS)),
        1 / (1 + np.exp(_LOGITS + _SPACING / 2)),
        1 / (1 + np.exp(_LOGITS - _SPACING / 2)),
    ]
)


class ThetaPrior(NamedTuple):
    """A density on (0, limit] whose logarithm, per unit of log(θ/2), is slope × ℓ − bend × ℓ².

    The defaults make it uniform. A bend makes it log-normal.
    """

    limit: float
    slope: float = 1.0
    bend: float = 0.0


def block_sums(samples: Floats, blocks: int, prior: ThetaPrior) -> Floats:
    """[block, 0, T] sums f / m over equal runs of samples, and [block, 1, T] sums θ f / m."""
    sums = np.zeros((blocks, 2, len(SPLIT_TIMES)))
    lanes = np.zeros((2, len(SPLIT_TIMES), len(_LOGITS)))
    scratch = np.empty((6, len(_LOGITS)))
    _integrate(samples, prior.limit / 2, prior.slope, prior.bend, SPLIT_TIMES, _NODES, scratch, lanes, sums)
    return sums


@kernel
def _integrate(
    samples: Floats,
    limit: float,
    slope: float,
    bend: float,
    times: Floats,
    nodes: Floats,
    scratch: Floats,
    lanes: Floats,
    sums: Floats,
) -> None:
    """Each node keeps its own running sum in `lanes` until a block ends, so that the loops vectorise."""
    power = slope - (samples.shape[1] - HEIGHTS + 1)
    count = len(_LOGITS)
    per_block = len(samples) // len(sums)
    log_limit, log_first, log_step = math.log(limit), math.log(times[1]), math.log(times[2] / times[1])
    remaining, factor, growth, steepness = scratch[2], scratch[3], scratch[4], scratch[5]
    for index in range(per_block * len(sums)):
        join, whole = samples[index, JOIN_HEIGHT], samples[index, OWN_INTENSITY] + samples[index, JOIN_HEIGHT]
        for j in range(count):
            remaining[j] = whole - join * nodes[_FRACTION, j]
            steepness[j] = 1 / (join * (nodes[_CELL_END, j] - nodes[_CELL_START, j]))
        for column in range(HEIGHTS, samples.shape[1]):
            height = min(samples[index, column], join)
            whole += height
            for j in range(count):
                remaining[j] += max(height - join * nodes[_FRACTION, j], 0.0)
        log_join = math.log(join)
        for j in range(count):
            log_weight = nodes[_LOG_WEIGHT, j] - samples[index, LOG_PRIOR]
            x, log_x = limit * nodes[_FRACTION, j], log_limit + nodes[_LOG_FRACTION, j]
            unsplit = math.exp(max(log_weight + (power - bend * log_x) * log_x - whole / x, -300.0))
            lanes[0, 0, j] += unsplit
            lanes[1, 0, j] += unsplit * x
            log_split = log_join + nodes[_LOG_FRACTION, j]
            factor[j] = math.exp(
                min(log_weight + (power + bend * (2 * log_first - log_split)) * log_split, 500.0)
            )
            growth[j] = math.exp(2 * bend * log_split * log_step) if bend else 1.0
            rate = remaining[j] / (join * nodes[_FRACTION, j])
            for half in range(2):
                exponent = rate * times[1 + half]
                scratch[half, j] = math.exp(-exponent) if exponent < 300 else 0.0
        for t in range(1, len(times)):
            survival, mass, moment = scratch[(t - 1) % 2], lanes[0, t], lanes[1, t]
            highest = limit * times[t]
            for j in range(count):
                allowed = min(max((highest - join * nodes[_CELL_START, j]) * steepness[j], 0.0), 1.0)
                density = allowed * survival[j] * factor[j]
                mass[j] += density
                moment[j] += density * join * nodes[_FRACTION, j]
                factor[j] *= growth[j]
                survival[j] = survival[j] * survival[j] if survival[j] > 1e-130 else 0.0
        if (index + 1) % per_block == 0:
            for t in range(len(times)):
                time = times[t] if t else 1.0
                scale = math.exp(-(power + bend * math.log(time)) * math.log(time))
                total, first_moment = 0.0, 0.0
                for j in range(count):
                    total += lanes[0, t, j]
                    first_moment += lanes[1, t, j]
                    lanes[0, t, j] = lanes[1, t, j] = 0.0
                sums[index // per_block, 0, t] = scale * total
                sums[index // per_block, 1, t] = scale * first_moment * 2 / time
