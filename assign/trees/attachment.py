"""The weight of the query on an edge: the likelihood integrated over the three edges that meet there.

Along one length t, likelihood times prior is close to tᵏ exp(−(Λ + 10) t), where Λ is the rate of change
over all sites and k the number of changes on the edge. Two evaluations fit k, and the integral is then a
gamma function. That holds on an edge with no change too, where a normal approximation fails.
"""

import math

import numpy as np

from assign.trees.backbone import leaves_under, sister_taxon
from assign.trees.lanes import Floats, Record, Words
from assign.trees.likelihood import change_rate, log_likelihood, merge, update_partial
from assign.trees.model import LENGTH_PRIOR_RATE
from assign.trees.parsimony import changes, cost_on_edge, merge_sets
from assign.trees.topology import MAX_ENDS, QUERY
from refdb.jit import step

_STRETCH = 1.5
_NEGLIGIBLE = 7.0  # in log weight, below the best so far
_DOUBT = 0.3

POSITIONS = np.dtype(
    [
        ("end", np.int64, MAX_ENDS),
        ("taxon", np.int64, MAX_ENDS),  # that the position credits
        ("cost", np.int64, MAX_ENDS),  # the changes that the query adds there
        ("weight", np.float64, MAX_ENDS),
        ("count", np.int64),
        ("cheapest", np.int64),
    ]
)


@step
def screen(positions: Record, tree: Record, backbone: Record, sets: Words, edges: int) -> bool:
    """Keep the edges where the query adds few changes, the best first. Returns whether their taxa differ."""
    best = 0
    for number in range(edges):
        positions.cost[number] = cost_on_edge(tree, sets, tree.across[QUERY], tree.edges[number])
        if positions.cost[number] < positions.cost[best]:
            best = number
    cheapest = positions.cheapest = positions.cost[best]
    count, contested = 0, False
    for offset in range(edges):
        number = (best + offset) % edges
        if positions.cost[number] <= cheapest + 3 + cheapest // 8:
            positions.end[count] = tree.edges[number]
            positions.taxon[count] = sister_taxon(backbone, leaves_under(tree, tree.edges[number]))
            contested |= positions.taxon[count] != positions.taxon[0]
            count += 1
    positions.count = count
    return contested


@step
def _log_width(count: float, length: float, rate: float) -> float:
    """log ∫ (t / length)ᵏ exp(−Λ (t − length) − 10 t) dt: the integral over the likelihood at `length`."""
    scale = rate + LENGTH_PRIOR_RATE
    return math.lgamma(count + 1.0) - count * math.log(length * scale) + rate * length - math.log(scale)


@step
def _fitted_width(gain: float, length: float, rate: float) -> float:
    """The same, with k from the log-likelihood gained by stretching the edge."""
    return _log_width(max((gain + rate * length * (_STRETCH - 1.0)) / math.log(_STRETCH), 0.0), length, rate)


@step
def _typical_length(count: int, rate: float) -> float:
    """The length that, with its stretched twin, straddles the bulk of the integral."""
    return (count + 0.7) / (math.sqrt(_STRETCH) * (rate + LENGTH_PRIOR_RATE))


@step
def _log_weight(
    tree: Record, model: Record, sets: Words, partials: Floats, end: int, rate: float, floor: float
) -> float:
    """The integral over the three edges, over that for the one edge they replace, which other positions keep.

    Parsimony's counts give a first value, which stands if it is below `floor`.
    """
    other, spare = tree.across[end], tree.across[QUERY]
    merge_sets(tree, sets, spare, other, QUERY)
    near_count = changes(tree, sets, spare, end)
    merge_sets(tree, sets, spare, end, QUERY)
    far_count = changes(tree, sets, spare, other)
    whole_count = merge_sets(tree, sets, spare, end, other)
    pendant_count = changes(tree, sets, spare, QUERY)
    near, far = _typical_length(near_count, rate), _typical_length(far_count, rate)
    whole, pendant = _typical_length(whole_count, rate), _typical_length(pendant_count, rate)

    bare = log_likelihood(tree, model, partials, end, other, whole)
    merge(tree, model, partials, spare, (end, other), (near, far))
    centre = log_likelihood(tree, model, partials, QUERY, spare, pendant)
    rough = _log_width(float(near_count), near, rate) + _log_width(float(far_count), far, rate)
    rough += _log_width(float(pendant_count), pendant, rate) - _log_width(float(whole_count), whole, rate)
    if centre - bare + rough < floor:
        return centre - bare + rough
    stretched = log_likelihood(tree, model, partials, QUERY, spare, pendant * _STRETCH)
    weight = centre - bare + _fitted_width(stretched - centre, pendant, rate)
    for side in range(2):
        lengths = (near, far * _STRETCH) if side else (near * _STRETCH, far)
        merge(tree, model, partials, spare, (end, other), lengths)
        stretched = log_likelihood(tree, model, partials, QUERY, spare, pendant)
        weight += _fitted_width(stretched - centre, far if side else near, rate)
    stretched = log_likelihood(tree, model, partials, end, other, whole * _STRETCH)
    return weight - _fitted_width(stretched - bare, whole, rate)


@step
def weigh(positions: Record, tree: Record, model: Record, sets: Words, partials: Floats) -> None:
    """Give the positions weights, the largest of which is 1.

    One tree and one model overstate the odds between positions, the more so the farther the query lies
    from all of them. So log odds shrink by √(1 + 0.3 √k), where k is the fewest changes that it adds.
    """
    spare = tree.across[QUERY]
    shrink = math.sqrt(1.0 + _DOUBT * math.sqrt(positions.cheapest))
    rate, top = 0.0, -math.inf
    for number in range(positions.count):
        end = positions.end[number]
        update_partial(tree, model, partials, end)
        update_partial(tree, model, partials, tree.across[end])
        if number == 0:
            merge(tree, model, partials, spare, (end, tree.across[end]), (tree.length[end], 0.0))
            rate = change_rate(tree, model, partials, spare)
        positions.weight[number] = _log_weight(tree, model, sets, partials, end, rate, top - _NEGLIGIBLE)
        top = max(top, positions.weight[number])
    for number in range(positions.count):
        positions.weight[number] = math.exp((positions.weight[number] - top) / shrink)
