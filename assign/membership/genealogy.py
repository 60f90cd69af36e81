"""A dated tree in two arrays, and the moves that change it.

With n references the tips are 0 (the query) to n, and the coalescences n + 1 to 2n. Node 2n + 1 stands above
the root, at the greatest height allowed. Heights are in expected mutations per locus, which the data fix far
better than they fix coalescent time. Each move returns the log of its Hastings ratio, or −∞ to be refused.
"""

import math

import numpy as np
from numpy.typing import NDArray

from assign.draws import State, uniform
from refdb.jit import inlined_step, step

Links = NDArray[np.int64]
Floats = NDArray[np.float64]

# Rows of `links`. ORDER lists the coalescences, lowest first. CHOICES is scratch space.
# SLOT and STALE belong to the likelihood.
PARENT, LEFT, RIGHT, ORDER, CHOICES, SLOT, STALE = range(7)
# Rows of `clock`: the height, then exp(−rate × height) for the model's three decay rates.
HEIGHT = 0
CLOCK_ROWS = 4
QUERY = 0
# Values of STALE: something below the node has changed; its own height has too.
CHANGED, MOVED = 1, 2


@step
def link_nearest(links: Links, clock: Floats, distances: Floats) -> None:
    """Start from the tree that joins the nearest clusters first. `distances` between tips is overwritten."""
    tips = len(distances)
    top = 2 * tips - 1
    cluster = links[ORDER]
    for tip in range(tips):
        cluster[tip] = tip
    for node in range(tips, top):
        first, second, least = 0, 0, math.inf
        for i in range(tips):
            for j in range(i):
                if cluster[i] >= 0 and cluster[j] >= 0 and distances[i, j] < least:
                    first, second, least = j, i, distances[i, j]
        links[LEFT, node], links[RIGHT, node] = cluster[first], cluster[second]
        links[PARENT, cluster[first]] = links[PARENT, cluster[second]] = node
        links[STALE, node] = MOVED
        lineages = top - node + 1
        clock[HEIGHT, node] = max(least / 2, clock[HEIGHT, node - 1] + 0.5 / (lineages * (lineages - 1)))
        cluster[first], cluster[second] = node, -1
        for k in range(tips):
            distances[first, k] = distances[k, first] = (distances[first, k] + distances[second, k]) / 2
    links[PARENT, top - 1], links[LEFT, top] = top, top - 1
    for rank in range(tips - 1):
        links[ORDER, rank] = tips + rank


@inlined_step
def regraft(links: Links, clock: Floats, node: int, slide: bool, state: State) -> float:
    """Cut `node` off with its parent and attach it elsewhere.

    It takes a new height, and either slides there along the tree, choosing at random at each fork on the way
    down, or jumps to any lineage at that height.
    """
    top = links.shape[1] - 1
    joint = links[PARENT, node]
    if joint == top:
        return -math.inf
    sibling = links[LEFT, joint] + links[RIGHT, joint] - node
    above = links[PARENT, joint]
    links[LEFT if links[LEFT, above] == joint else RIGHT, above] = sibling
    links[PARENT, sibling] = above
    draw = 2 * uniform(state) - 1
    hastings = (3.5 if slide else 2.0) * draw * abs(draw)  # peaked at 0, to suit both tight and loose heights
    before, target = clock[HEIGHT, joint], sibling
    height = clock[HEIGHT, node] + (before - clock[HEIGHT, node]) * math.exp(hastings)
    if not clock[HEIGHT, node] < height < clock[HEIGHT, top]:
        return -math.inf
    if slide:
        while clock[HEIGHT, links[PARENT, target]] <= height:
            target = links[PARENT, target]
            hastings -= math.log(2.0)
        while clock[HEIGHT, target] >= height:
            target = links[LEFT if uniform(state) < 0.5 else RIGHT, target]
            hastings += math.log(2.0)
    else:
        links[PARENT, node], links[PARENT, joint] = node, joint  # so that neither counts as a lineage
        old_choices = new_choices = 0
        for other in range(top):
            low, high = clock[HEIGHT, other], clock[HEIGHT, links[PARENT, other]]
            old_choices += (low < before) & (before <= high)
            links[CHOICES, new_choices] = other
            new_choices += (low < height) & (height <= high)
        target = links[CHOICES, int(uniform(state) * new_choices)]
        hastings += math.log(new_choices / old_choices)
        links[PARENT, node] = joint
    over = links[PARENT, target]
    links[LEFT if links[LEFT, over] == target else RIGHT, over] = joint
    links[PARENT, joint], links[PARENT, target] = over, joint
    links[LEFT, joint], links[RIGHT, joint] = node, target
    links[STALE, above], links[STALE, joint] = CHANGED, MOVED
    clock[HEIGHT, joint] = height
    _sort_order(links, clock)
    return hastings


@inlined_step
def _sort_order(links: Links, clock: Floats) -> None:
    for rank in range(1, links.shape[1] // 2 - 1):
        node = links[ORDER, rank]
        place = rank
        while place and clock[HEIGHT, links[ORDER, place - 1]] > clock[HEIGHT, node]:
            links[ORDER, place] = links[ORDER, place - 1]
            place -= 1
        links[ORDER, place] = node


@inlined_step
def stretch(links: Links, clock: Floats, count: int, state: State) -> float:
    """Scale the heights of the lowest `count` coalescences, and shift the others to follow.

    The step is even in the square root of the scaled length, where a Poisson likelihood has one width.
    """
    top = links.shape[1] - 1
    limit = clock[HEIGHT, links[ORDER, count - 1]]
    length = (top // 2 + 1 - count) * limit
    for rank in range(count):
        length += clock[HEIGHT, links[ORDER, rank]]
    root_factor = abs(1 + 2 * (2 * uniform(state) - 1) / math.sqrt(length))
    gain = root_factor**2 - 1
    for node in range(top // 2 + 1, top):
        clock[HEIGHT, node] += gain * min(clock[HEIGHT, node], limit)
        links[STALE, node] = MOVED
    fits = clock[HEIGHT, links[LEFT, top]] < clock[HEIGHT, top]
    return (2 * count - 1) * math.log(root_factor) if fits else -math.inf


@inlined_step
def intensities(links: Links, clock: Floats) -> tuple[float, float]:
    """∫ k(k − 1)/2 over the references' own tree, and ∫ k up to the query's coalescence.

    k counts reference lineages. The two add up to ∫ k(k − 1)/2 over the whole tree.
    """
    references = links.shape[1] // 2 - 1
    joint = links[PARENT, QUERY]
    own, waited, lineages = 0.0, clock[HEIGHT, joint], references
    for rank in range(references):
        node = links[ORDER, rank]
        if node != joint:
            lineages -= 1
            own += lineages * clock[HEIGHT, node]
            waited += min(clock[HEIGHT, node], clock[HEIGHT, joint])
    return own, waited
