"""Edge lengths and the model's parameters, from the changes that parsimony counts."""

import math

from assign.trees.lanes import Record, Words, bit_total, without
from assign.trees.model import LENGTH_PRIOR_RATE, SHAPE_PRIOR_RATE, set_rates, set_spectrum
from assign.trees.parsimony import bases_at, conflicts
from assign.trees.topology import link
from refdb.jit import step

# Chosen to agree with the `mcmc` engine on tuning cases: scripts/tree_agreement.py draws such cases.
_HIDDEN = 0.4
_HIDDEN_ON_LONG = 2.0
_HIDDEN_TRANSITIONS = 1.5


@step
def fit_model(tree: Record, model: Record, sets: Words, edges: int, sites: int, variable: int) -> None:
    """Fit to the first `edges` of `tree.edges`, whose base sets are current at both ends.

    Exchange rates follow the changes whose two bases are certain. An edge with k changes would have a
    length of (k + 1) / (sites + 10), but parsimony misses repeated changes, most of all transitions and
    on long edges. The allowance for them grows with the saturation, the log of the changes per variable site.
    `model.frequencies` comes in as counts.
    """
    for pair in range(16):
        model.exchange[pair >> 2, pair & 3] = 0.5
    total = 0
    for number in range(edges):
        end, count = tree.edges[number], 0
        for chunk in range(tree.chunks):
            near, far = bases_at(tree, sets, end, chunk), bases_at(tree, sets, tree.across[end], chunk)
            changed = conflicts(near, far)
            count += bit_total(changed)
            a, c, g, t = near[0] | far[0], near[1] | far[1], near[2] | far[2], near[3] | far[3]
            model.exchange[0, 1] += bit_total(without(changed, g | t))
            model.exchange[0, 2] += bit_total(without(changed, c | t))
            model.exchange[0, 3] += bit_total(without(changed, c | g))
            model.exchange[1, 2] += bit_total(without(changed, a | t))
            model.exchange[1, 3] += bit_total(without(changed, a | g))
            model.exchange[2, 3] += bit_total(without(changed, a | c))
        length = count * (1.0 + _HIDDEN_ON_LONG * count / (variable + 10)) + 1.5
        link(tree, end, tree.across[end], length / (sites + LENGTH_PRIOR_RATE))
        total += count
    saturation = math.log(max(total / (variable + 1), 1.0))
    for number in range(edges):
        end = tree.edges[number]
        link(tree, end, tree.across[end], tree.length[end] * (1.0 + _HIDDEN * saturation))
    model.exchange[0, 2] *= 1.0 + _HIDDEN_TRANSITIONS * saturation
    model.exchange[1, 3] *= 1.0 + _HIDDEN_TRANSITIONS * saturation
    frequencies = model.frequencies
    counted = frequencies[0] + frequencies[1] + frequencies[2] + frequencies[3]
    for x in range(4):
        frequencies[x] = (frequencies[x] + 1.0) / (counted + 4.0)
        for y in range(x):
            rate = (model.exchange[y, x] + 0.5) / (frequencies[x] * frequencies[y])
            model.exchange[x, y] = model.exchange[y, x] = rate
    model.gamma_shape = _shape(max(total, variable) / sites, sites, variable)
    set_rates(model)
    set_spectrum(model)


@step
def _shape(mean_changes: float, sites: int, variable: int) -> float:
    """The most probable log shape a on a grid, where a site is constant with probability (1 + m / a)⁻ᵃ."""
    best, chosen, shape = -math.inf, 0.5, 0.05
    while shape < 3.0:
        log_constant = -shape * math.log(1.0 + (mean_changes + 1e-6) / shape)
        score = (sites - variable) * log_constant + variable * math.log(1.0 - math.exp(log_constant))
        score += math.log(shape) - SHAPE_PRIOR_RATE * shape
        if score > best:
            best, chosen = score, shape
        shape *= 1.2
    return chosen
