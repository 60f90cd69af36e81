"""The weight of the query on an edge: the likelihood integrated over the three edges that meet there.

Along one length t, likelihood times prior is close to tᵏ exp(−(Λ + 10) t), where Λ is the rate of change
over all sites and k the number of changes on the edge. Two evaluations fit k, and the integral is then a
gamma function. That holds on an edge with no change too, where a normal approximation fails.
"""

import math

from assign.trees.lanes import Floats, Record
from assign.trees.likelihood import log_likelihood, merge
from assign.trees.model import LENGTH_PRIOR_RATE
from assign.trees.topology import QUERY
from refdb.jit import step

_STRETCH = 1.5


@step
def log_width(count: float, length: float, rate: float) -> float:
    """log ∫ (t / length)ᵏ exp(−Λ (t − length) − 10 t) dt, the integral relative to the likelihood at `length`."""
    scale = rate + LENGTH_PRIOR_RATE
    return math.lgamma(count + 1.0) - count * math.log(length * scale) + rate * length - math.log(scale)


@step
def fitted_count(gain: float, length: float, rate: float) -> float:
    """k, from the log-likelihood gained by stretching an edge."""
    return max((gain + rate * length * (_STRETCH - 1.0)) / math.log(_STRETCH), 0.0)


@step
def typical_length(count: float, rate: float) -> float:
    """The length that, with its stretched twin, straddles the bulk of the integral."""
    return (count + 0.7) / (math.sqrt(_STRETCH) * (rate + LENGTH_PRIOR_RATE))


@step
def integrate(
    tree: Record, model: Record, partials: Floats, end: int, spare: int, counts: Floats, rate: float
) -> float:
    """The log weight of the query on the edge of `end`. It improves `counts`: near, far and pendant k."""
    ends = (end, tree.across[end])
    near, far = typical_length(counts[0], rate), typical_length(counts[1], rate)
    pendant = typical_length(counts[2], rate)
    merge(tree, model, partials, spare, ends, (near, far))
    centre = log_likelihood(tree, model, partials, QUERY, spare, pendant)
    stretched = log_likelihood(tree, model, partials, QUERY, spare, pendant * _STRETCH)
    counts[2] = fitted_count(stretched - centre, pendant, rate)
    weight = centre + log_width(counts[2], pendant, rate)
    for side in range(2):
        lengths = (near, far * _STRETCH) if side else (near * _STRETCH, far)
        merge(tree, model, partials, spare, ends, lengths)
        stretched = log_likelihood(tree, model, partials, QUERY, spare, pendant)
        counts[side] = fitted_count(stretched - centre, far if side else near, rate)
        weight += log_width(counts[side], far if side else near, rate)
    return weight


@step
def log_edge_width(
    tree: Record, model: Record, partials: Floats, end: int, count: float, rate: float
) -> float:
    """The same integral over the edge without the query: every other position has it as a factor."""
    length = typical_length(count, rate)
    centre = log_likelihood(tree, model, partials, end, tree.across[end], length)
    stretched = log_likelihood(tree, model, partials, end, tree.across[end], length * _STRETCH)
    return centre + log_width(fitted_count(stretched - centre, length, rate), length, rate)
