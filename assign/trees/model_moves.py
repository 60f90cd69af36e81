"""Moves of the Markov chain on the substitution model and the tree's total length."""

import math

from assign.draws import uniform
from assign.trees.lanes import Floats, Record
from assign.trees.likelihood import log_likelihood, update_partial
from assign.trees.model import LENGTH_PRIOR_RATE, SHAPE_PRIOR_RATE, set_rates, set_spectrum
from assign.trees.moves import accepts
from assign.trees.topology import MAX_ENDS, MAX_LEAVES, PARTIAL, QUERY
from refdb.jit import step

# Parameters 0 to 5 are exchange rates, and 6 to 9 frequencies.
_SHAPE, _TREE = 10, 11
_FIRST_BASE, _SECOND_BASE = (0, 0, 0, 1, 1, 2), (1, 2, 3, 2, 3, 3)

# A round tries both transitions, any exchange rate, any frequency, the shape and the tree's length.
_FIRST_CHOICE = (1, 4, 0, 6, _SHAPE, _TREE)
_CHOICES = (1, 1, 6, 4, 1, 1)
_WIDTH = (1.2, 1.0, 2.0, 0.4, 1.0, 0.6)  # in the log, for a whole barcode


@step
def _mean_exchange(model: Record) -> float:
    total = 0.0
    for pair in range(6):
        x, y = _FIRST_BASE[pair], _SECOND_BASE[pair]
        total += model.exchange[x, y] * model.frequencies[x] * model.frequencies[y]
    return total


@step
def _scale(chain: Record, tree: Record, model: Record, parameter: int, log_factor: float) -> float:
    """Multiply a parameter. Returns the log of the prior ratio times the Jacobian.

    The data fix how often each kind of change happens, not its share. So the tree stretches with an
    exchange rate, by as much as leaves the other five kinds of change as they were.
    """
    factor, stretch, before = math.exp(log_factor), 1.0, 0.0
    if parameter < 6:
        x, y = _FIRST_BASE[parameter], _SECOND_BASE[parameter]
        before, mean = model.exchange[x, y], _mean_exchange(model)
        model.exchange[x, y] = model.exchange[y, x] = before * factor
        stretch = _mean_exchange(model) / mean
    elif parameter < _SHAPE:
        before = chain.shares[parameter - 6]
        chain.shares[parameter - 6] *= factor
        total = chain.shares[0] + chain.shares[1] + chain.shares[2] + chain.shares[3]
        for base in range(4):
            model.frequencies[base] = chain.shares[base] / total
    elif parameter == _SHAPE:
        before = SHAPE_PRIOR_RATE * model.gamma_shape
        model.gamma_shape *= factor
        set_rates(model)
    else:
        stretch, log_factor = factor, 0.0
    set_spectrum(model)
    twice_length = 0.0
    for end in range(MAX_LEAVES + 3 * (tree.leaves - 2)):
        if end < tree.leaves or end >= MAX_LEAVES:
            twice_length += tree.length[end]
            tree.length[end] *= stretch
    for end in range(MAX_LEAVES, MAX_ENDS):
        tree.fresh[end] &= ~PARTIAL
    edges: int = 2 * tree.leaves - 3
    for_tree = edges * math.log(stretch) - LENGTH_PRIOR_RATE * twice_length / 2 * (stretch - 1.0)
    return log_factor - before * (factor - 1.0) + for_tree


@step
def change_model(chain: Record, tree: Record, model: Record, partials: Floats) -> None:
    """A round of Metropolis steps, each of which multiplies one parameter by a random factor."""
    top = tree.across[QUERY]
    vagueness = math.sqrt(700.0 / (chain.sites + 40.0))
    update_partial(tree, model, partials, top)
    current = log_likelihood(tree, model, partials, QUERY, top, tree.length[top])
    for attempt in range(len(_WIDTH)):
        parameter = _FIRST_CHOICE[attempt] + int(uniform(chain.random) * _CHOICES[attempt])
        width = _WIDTH[attempt] * vagueness * (3.0 if uniform(chain.random) < 0.15 else 1.0)
        log_factor = width * (uniform(chain.random) - 0.5)
        log_ratio = _scale(chain, tree, model, parameter, log_factor)
        update_partial(tree, model, partials, top)
        proposed = log_likelihood(tree, model, partials, QUERY, top, tree.length[top])
        if accepts(chain, chain.heat * (proposed - current) + log_ratio):
            current = proposed
        else:
            _scale(chain, tree, model, parameter, -log_factor)
