"""Moves of the Markov chain on topology and edge lengths. Each leaves the posterior unchanged."""

import math

import numpy as np

from assign.draws import uniform
from assign.trees.backbone import allows, give_credit, leaves_under, sister_taxon
from assign.trees.lanes import Floats, Record, Words, any_bit
from assign.trees.likelihood import log_likelihood, merge, update_partial
from assign.trees.model import LENGTH_PRIOR_RATE
from assign.trees.parsimony import cost_on_edge, update_sets
from assign.trees.topology import (
    MAX_ENDS,
    MAX_LEAVES,
    PARTIAL,
    QUERY,
    children,
    graft,
    link,
    list_edges,
    prune,
    spoil,
    turn,
)
from refdb.jit import step

ANYWHERE = MAX_ENDS
_MAX_CELLS = 6  # on one edge
_MAX_POINTS = MAX_ENDS * _MAX_CELLS
_CARRYING = 0.8  # the share of regrafts that carry an edge along
_UNSCREENED = 0.02  # the share that try every edge, so that every allowed tree can be reached

CHAIN = np.dtype(
    [
        ("random", np.uint64, 1),
        ("heat", np.float64),  # the power of the likelihood; below 1 only to scatter the chains at the start
        ("sites", np.float64),
        # Exchange rates and frequencies are ratios of Exp(1) variables, which makes them flat Dirichlet.
        ("shares", np.float64, 4),
        ("depth", np.int64, MAX_ENDS),  # steps from the query's edge to that of an end
        # The edges that a pruned subtree may go to, and the changes that it would add there plus the fewest.
        ("edges", np.int64, MAX_ENDS),
        ("cost", np.int64, MAX_ENDS),
        # The points on those edges.
        ("end", np.int64, _MAX_POINTS),
        *((name, np.float64, _MAX_POINTS) for name in ("near", "far", "pendant", "weight")),
    ]
)


@step
def accepts(chain: Record, log_ratio: float) -> bool:
    return uniform(chain.random) < math.exp(log_ratio)


@step
def measure_depths(chain: Record, tree: Record) -> None:
    chain.depth[QUERY] = chain.depth[tree.across[QUERY]] = 0
    for number in range(list_edges(tree, QUERY)):
        end = tree.edges[number]
        if end >= MAX_LEAVES:
            for child in children(tree, end):
                chain.depth[child] = chain.depth[tree.across[child]] = chain.depth[end] + 1


@step
def _list_targets(
    chain: Record, tree: Record, backbone: Record, sets: Words, stalk: int, start: int, radius: int
) -> int:
    """List the edges within `radius` of the query that the backbone allows and parsimony finds plausible.

    The set does not depend on `start`, where the subtree came from. That edge is listed first; if it
    is not in the set, none is listed.
    """
    subtree = tree.across[stalk]
    moving = leaves_under(tree, subtree)
    chain.edges[0], chain.edges[1] = tree.across[start], start
    count, done = 2, 0
    while done < count:
        if chain.edges[done] >= MAX_LEAVES:
            for child in children(tree, chain.edges[done]):
                if chain.depth[child] <= radius and (
                    not any_bit(moving) or allows(backbone, moving | leaves_under(tree, child))
                ):
                    chain.edges[count] = child
                    count += 1
        done += 1
    update_sets(tree, sets, subtree)
    cheapest = 1 << 30
    for number in range(1, count):
        chain.cost[number] = cost_on_edge(tree, sets, stalk, chain.edges[number])
        cheapest = min(cheapest, chain.cost[number])
    limit = (
        1 << 30 if uniform(chain.random) < _UNSCREENED else cheapest + 2 + (subtree == QUERY) + cheapest // 5
    )
    kept = 0
    for number in range(1, count if chain.cost[1] <= limit else 0):
        if chain.cost[number] <= limit:
            chain.edges[kept], chain.cost[kept] = chain.edges[number], chain.cost[number] + cheapest
            kept += 1
    return kept


@step
def _weigh_points(
    chain: Record, tree: Record, model: Record, partials: Floats, stalk: int, targets: int
) -> int:
    """List points on the target edges, the present one among them, with their log posterior densities.

    Either the subtree carries one of its two old edges along, and may sit at either end of a target.
    Or it slides: a target of length t has m equal cells, and the subtree keeps its offset within a cell,
    which brings a factor t / m. Its pendant length grows with the changes that it adds.
    """
    subtree, start = tree.across[stalk], chain.edges[0]
    carried, left_behind = tree.length[turn(stalk)], tree.length[turn(turn(stalk))]
    share = carried / (carried + left_behind)
    carrying = uniform(chain.random) < _CARRYING
    if carrying:
        if uniform(chain.random) < 0.5:
            carried, left_behind = left_behind, carried
        link(tree, start, tree.across[start], left_behind)
    update_partial(tree, model, partials, subtree)
    points, offset = 0, 0.0
    for number in range(targets):
        end = chain.edges[number]
        ends, length = (end, tree.across[end]), tree.length[end]
        for side in ends:
            update_partial(tree, model, partials, side)
        cells = 2 if carrying else min(1 + int(length * chain.sites / 6), _MAX_CELLS)
        if number == 0:
            offset = share * cells % 1.0
        pendant = tree.length[stalk] * (chain.cost[number] + 1) / (chain.cost[0] + 1)
        prior = math.log(pendant if carrying else pendant * length / cells) - LENGTH_PRIOR_RATE * pendant
        for cell in range(cells):
            if carrying:
                near, far = (carried, length) if cell else (length, carried)
            else:
                near, far = (cell + offset) / cells * length, (cells - cell - offset) / cells * length
            merge(tree, model, partials, stalk, ends, (near, far))
            fit = log_likelihood(tree, model, partials, subtree, stalk, pendant)
            chain.end[points], chain.near[points], chain.far[points] = end, near, far
            chain.pendant[points], chain.weight[points] = pendant, prior + chain.heat * fit
            points += 1
    return points


@step
def regraft(
    chain: Record,
    tree: Record,
    model: Record,
    backbone: Record,
    sets: Words,
    partials: Floats,
    stalk: int,
    radius: int,
    counted: bool,
) -> None:
    """Prune the subtree across from `stalk`, and draw its new position from many at once (Gibbs).

    It must lie within `radius` of the query, and stays so. If `counted`, the subtree is the query, and
    every position credits its sister taxon with its probability.
    """
    chain.near[0], chain.far[0] = tree.length[turn(stalk)], tree.length[turn(turn(stalk))]
    chain.end[0] = start = prune(tree, stalk)
    chain.pendant[0], chain.weight[0] = tree.length[stalk], 0.0
    if chain.depth[stalk] < chain.depth[turn(stalk)]:  # the query moves too, and stays as near
        radius = ANYWHERE
    else:
        measure_depths(chain, tree)
    targets = _list_targets(chain, tree, backbone, sets, stalk, start, radius)
    points = _weigh_points(chain, tree, model, partials, stalk, targets) if targets else 1
    top, total, chosen = -math.inf, 0.0, 0
    for point in range(points):
        top = max(top, chain.weight[point])
    for point in range(points):
        chain.weight[point] = math.exp(chain.weight[point] - top)
        total += chain.weight[point]
        if uniform(chain.random) * total < chain.weight[point]:
            chosen = point
    for point in range(points if counted else 0):
        taxon = sister_taxon(backbone, leaves_under(tree, chain.end[point]))
        give_credit(backbone, taxon, chain.weight[point] / total)
    link(tree, stalk, tree.across[stalk], chain.pendant[chosen])
    graft(tree, stalk, chain.end[chosen], chain.near[chosen], chain.far[chosen])
    measure_depths(chain, tree)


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
