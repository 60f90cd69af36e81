"""Moves of the Markov chain. Each leaves the posterior of tree, edge lengths and model unchanged."""

import math

import numpy as np

from assign.draws import uniform
from assign.trees.backbone import allows, give_credit, leaves_under, sister_taxon
from assign.trees.lanes import Floats, Record, Words, any_bit
from assign.trees.likelihood import log_likelihood, merge, update_partial
from assign.trees.model import LENGTH_PRIOR_RATE
from assign.trees.parsimony import changes, merge_sets, update_sets
from assign.trees.topology import (
    MAX_ENDS,
    MAX_LEAVES,
    PARTIAL,
    children,
    graft,
    link,
    prune,
    spoil,
)
from refdb.jit import step

_MAX_POINTS = 6  # on one edge

CHAIN = np.dtype(
    [
        ("random", np.uint64, 1),
        ("heat", np.float64),  # the power of the likelihood; below 1 only to scatter the chains at the start
        ("sites", np.float64),
        # Exchange rates and frequencies are ratios of Exp(1) variables, which makes them flat Dirichlet.
        ("shares", np.float64, 4),
        ("reachable", np.int64, MAX_ENDS),
        ("cost", np.int64, MAX_ENDS),
        ("end", np.int64, MAX_ENDS * _MAX_POINTS),
        ("near", np.float64, MAX_ENDS * _MAX_POINTS),
        ("weight", np.float64, MAX_ENDS * _MAX_POINTS),
    ]
)


@step
def accepts(chain: Record, log_ratio: float) -> bool:
    return uniform(chain.random) < math.exp(log_ratio)


@step
def _reachable_edges(chain: Record, tree: Record, backbone: Record, subtree: int, start: int) -> int:
    """List the edges, `start` first, on which the backbone allows a pruned subtree."""
    moving = leaves_under(tree, subtree)
    chain.reachable[0], chain.reachable[1] = tree.across[start], start
    count, done = 2, 0
    while done < count:
        if chain.reachable[done] >= MAX_LEAVES:
            for child in children(tree, chain.reachable[done]):
                if not any_bit(moving) or allows(backbone, moving | leaves_under(tree, child)):
                    chain.reachable[count] = child
                    count += 1
        done += 1
    return count  # entry 0 is the other end of entry 1


@step
def regraft(
    chain: Record,
    tree: Record,
    model: Record,
    backbone: Record,
    sets: Words,
    partials: Floats,
    stalk: int,
    margin: int,
    counted: bool,
) -> None:
    """Prune the subtree across from `stalk`, and draw its new position from many at once (Gibbs).

    The choices are the allowed edges that cost at most `margin` changes more than the best, a set that
    does not depend on the present position. An edge of length t is cut into m equal cells, and the subtree
    keeps its offset within a cell, so a point weighs t / m times the likelihood there.
    If `counted`, every point credits the query's sister taxon with its probability.
    """
    subtree, pendant = tree.across[stalk], tree.length[stalk]
    near = tree.length[children(tree, stalk)[0]]
    start = prune(tree, stalk)
    count = _reachable_edges(chain, tree, backbone, subtree, start)
    update_sets(tree, sets, subtree)
    cheapest = 1 << 30
    for number in range(1, count):
        end = chain.reachable[number]
        update_sets(tree, sets, end)
        update_sets(tree, sets, tree.across[end])
        merge_sets(tree, sets, stalk, end, tree.across[end])
        chain.cost[number] = changes(tree, sets, stalk, subtree)
        cheapest = min(cheapest, chain.cost[number])
    limit = cheapest + margin + cheapest // 8
    chain.end[0], chain.near[0], chain.weight[0] = start, near, 0.0
    points, top, offset = 1, 0.0, 0.0
    if chain.cost[1] <= limit:
        points, top = 0, -math.inf
        update_partial(tree, model, partials, subtree)
        for number in range(1, count):
            if chain.cost[number] > limit:
                continue
            end = chain.reachable[number]
            ends, length = (end, tree.across[end]), tree.length[end]
            cells = min(1 + int(length * chain.sites / 3), _MAX_POINTS)
            if number == 1:
                offset = near / length * cells % 1.0
            for side in ends:
                update_partial(tree, model, partials, side)
            for cell in range(cells):
                near = (cell + offset) / cells * length
                merge(tree, model, partials, stalk, ends, (near, length - near))
                weight = chain.heat * log_likelihood(tree, model, partials, subtree, stalk, pendant)
                weight += math.log(length / cells)
                chain.end[points], chain.near[points], chain.weight[points] = end, near, weight
                top = max(top, weight)
                points += 1
    total, chosen = 0.0, 0
    for point in range(points):
        chain.weight[point] = math.exp(chain.weight[point] - top)
        total += chain.weight[point]
        if uniform(chain.random) * total < chain.weight[point]:
            chosen = point
    for point in range(points if counted else 0):
        taxon = sister_taxon(backbone, leaves_under(tree, chain.end[point]))
        give_credit(backbone, taxon, chain.weight[point] / total)
    end, near = chain.end[chosen], chain.near[chosen]
    graft(tree, stalk, end, near, tree.length[end] - near)


@step
def stretch_edge(chain: Record, tree: Record, model: Record, partials: Floats, end: int) -> None:
    """Multiply an edge's length by random factors, one small and one large (Metropolis)."""
    other, length = tree.across[end], tree.length[end]
    update_partial(tree, model, partials, end)
    update_partial(tree, model, partials, other)
    current = log_likelihood(tree, model, partials, end, other, length)
    for width in (5.0, 1.5):
        log_factor = width * (uniform(chain.random) - 0.5)
        proposal = length * math.exp(log_factor)
        proposed = log_likelihood(tree, model, partials, end, other, proposal)
        if accepts(
            chain, chain.heat * (proposed - current) - LENGTH_PRIOR_RATE * (proposal - length) + log_factor
        ):
            length, current = proposal, proposed
    link(tree, end, other, length)
    spoil(tree, end, PARTIAL)
