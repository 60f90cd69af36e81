"""Neighbour joining (Saitou and Nei 1987) under the backbone constraint."""

import math

import numpy as np

from assign.trees.lanes import (
    FLOAT_LANES,
    Record,
    Words,
    any_bit,
    bit_total,
    lane_max,
    larger,
    load,
    spread,
    store,
    without,
)
from assign.trees.parsimony import bases_at, conflicts
from assign.trees.topology import LEAF_SET, MAX_LEAVES, QUERY, link
from refdb.jit import step
from refdb.ranks import RANK_COUNT

_ROW_VECTORS = -(-MAX_LEAVES // FLOAT_LANES)
_ROW = _ROW_VECTORS * FLOAT_LANES
_BARRED = 1e4  # finite, so that lineages that contradict each other still give a tree
_ABSENT = 1e9

# A cluster's open taxon is the lowest that it holds only a part of: that of `leaf` at `rank`, or none at -1.
# `reach` is the highest rank under that one at which it names anything.
CLUSTERS = np.dtype(
    [
        ("distance", np.float32, (MAX_LEAVES, _ROW)),
        ("penalty", np.float32, (MAX_LEAVES, _ROW)),
        ("sums", np.float32, _ROW),
        *((name, np.int64, MAX_LEAVES) for name in ("end", "leaf", "rank", "reach")),
    ]
)


@step
def _measure(clusters: Record, tree: Record, sets: Words, sites: int, variable: int) -> None:
    """Distances between leaves, from the variable sites that both cover, corrected for multiple hits."""
    for first in range(tree.leaves):
        clusters.distance[first, first] = 0.0
        for second in range(first):
            differing = compared = 0
            for chunk in range(tree.chunks):
                one, other = bases_at(tree, sets, first, chunk), bases_at(tree, sets, second, chunk)
                differing += bit_total(conflicts(one, other))
                unknown = one[0] & one[1] & one[2] & one[3] | other[0] & other[1] & other[2] & other[3]
                compared += bit_total(without(one[0] | one[1] | one[2] | one[3], unknown))
            share = differing * variable / (max(compared, 1) * sites)
            distance = share * (1.0 + 4.0 * share)
            if second != QUERY and 8 * compared < variable:  # too little overlap: go by way of the query
                distance = clusters.distance[first, QUERY] + clusters.distance[second, QUERY]
            clusters.distance[first, second] = clusters.distance[second, first] = distance


@step
def _settle(clusters: Record, tree: Record, backbone: Record, cluster: int, others: int) -> None:
    """Close the taxa that a cluster now holds whole, and bar the joins that would break a taxon.

    Two clusters may join if they have the same open taxon, or if one's lies under the other's at a
    rank where that other names nothing.
    """
    leaves, leaf = load(tree.leaf_set, clusters.end[cluster]), clusters.leaf[cluster]
    rank, reach = clusters.rank[cluster], clusters.reach[cluster]
    while rank >= 0:
        taxon = backbone.taxon[leaf, rank]
        if taxon >= RANK_COUNT:
            if any_bit(without(load(backbone.members, taxon), leaves)):
                break
            reach = rank
        rank -= 1
    clusters.rank[cluster], clusters.reach[cluster] = rank, reach
    for other in range(others):
        upper = min(rank, clusters.rank[other])
        nested = upper < 0 or backbone.taxon[leaf, upper] == backbone.taxon[clusters.leaf[other], upper]
        allowed = nested & (clusters.rank[other] < reach) & (rank < clusters.reach[other])
        penalty = 0.0 if allowed else _BARRED
        clusters.penalty[max(cluster, other), min(cluster, other)] = penalty
    clusters.penalty[cluster, cluster] = _ABSENT


@step
def _best_pair(clusters: Record, count: int) -> tuple[int, int]:
    best, chosen = -math.inf, 1
    for row in range(1, count):
        gains = spread(-_ABSENT)
        for part in range((row + FLOAT_LANES - 1) // FLOAT_LANES):
            at = row * _ROW_VECTORS + part
            cost = load(clusters.distance, at) * (count - 2) + load(clusters.penalty, at)
            gains = larger(load(clusters.sums, part) - cost, gains)
        gain = lane_max(gains) + clusters.sums[row]
        if gain > best:
            best, chosen = gain, row
    best, partner = -math.inf, 0
    for other in range(chosen):
        gain = clusters.sums[other] - clusters.distance[chosen, other] * (count - 2)
        if gain - clusters.penalty[chosen, other] > best:
            best, partner = gain - clusters.penalty[chosen, other], other
    return partner, chosen


@step
def join_neighbours(
    clusters: Record, tree: Record, backbone: Record, sets: Words, sites: int, variable: int
) -> None:
    """Build a topology on all leaves. The query names no taxon, so it may join anywhere."""
    _measure(clusters, tree, sets, sites, variable)
    distance, penalty, sums = clusters.distance, clusters.penalty, clusters.sums
    for leaf in range(tree.leaves):
        clusters.end[leaf] = clusters.leaf[leaf] = leaf
        clusters.rank[leaf], clusters.reach[leaf] = RANK_COUNT - 1, RANK_COUNT
        for part in range(_ROW_VECTORS):
            store(penalty, leaf * _ROW_VECTORS + part, spread(_ABSENT))
        _settle(clusters, tree, backbone, leaf, leaf)
        total = 0.0
        for other in range(tree.leaves):
            total += distance[leaf, other]
        sums[leaf] = total
    end = MAX_LEAVES
    for last in range(tree.leaves - 1, 1, -1):
        kept, gone = _best_pair(clusters, last + 1)
        left, right = clusters.end[kept], clusters.end[gone]
        link(tree, end + 1, left, 0.0)
        link(tree, end + 2, right, 0.0)
        store(tree.leaf_set, end, load(tree.leaf_set, left) | load(tree.leaf_set, right))
        tree.fresh[end] = LEAF_SET
        clusters.end[kept] = end
        end += 3
        if clusters.rank[gone] > clusters.rank[kept]:
            clusters.leaf[kept], clusters.rank[kept] = clusters.leaf[gone], clusters.rank[gone]
        clusters.reach[kept] = min(clusters.reach[kept], clusters.reach[gone])
        between, total = distance[kept, gone], 0.0
        for other in range(last + 1):
            both = distance[kept, other] + distance[gone, other]
            joined = 0.5 * (both - between)
            sums[other] += joined - both
            total += joined
            distance[kept, other] = joined
        sums[kept] = total
        # The last cluster moves into the gap.
        for other in range(last + 1):
            distance[other, kept] = distance[kept, other]
        for other in range(last):
            distance[gone, other] = distance[other, gone] = distance[last, other]
            penalty[max(gone, other), min(gone, other)] = penalty[last, other]
        distance[gone, gone], penalty[gone, gone], sums[gone] = 0.0, _ABSENT, sums[last]
        clusters.end[gone], clusters.leaf[gone] = clusters.end[last], clusters.leaf[last]
        clusters.rank[gone], clusters.reach[gone] = clusters.rank[last], clusters.reach[last]
        _settle(clusters, tree, backbone, kept, last)
    link(tree, clusters.end[0], clusters.end[1], 0.0)
