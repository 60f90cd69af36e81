"""The `place` engine: one constrained tree, and an integral over where the query attaches to it."""

import math
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.trees.attachment import integrate, log_edge_width
from assign.trees.backbone import (
    BACKBONE,
    give_credit,
    leaves_under,
    read_lineages,
    sister_taxon,
    take_credit,
)
from assign.trees.estimate import fit_model
from assign.trees.joining import CLUSTERS, join_neighbours
from assign.trees.lanes import WORD_LANES, Floats, Record, Words, aligned, new_record
from assign.trees.likelihood import change_rate, merge, new_partials, update_partial
from assign.trees.model import MODEL
from assign.trees.parsimony import CHUNK, changes, merge_sets, update_sets
from assign.trees.sites import CONSTANT_PATTERNS, choose_patterns, gather_patterns, set_leaf_partials
from assign.trees.topology import MAX_ENDS, MAX_LEAVES, QUERY, TREE, list_edges, prune
from refdb.jit import kernel, step
from refdb.sequence import Codes

Numbers = NDArray[np.int32]

POSITIONS = np.dtype(
    [
        ("end", np.int64, MAX_ENDS),
        ("taxon", np.int64, MAX_ENDS),
        ("cost", np.int64, MAX_ENDS),
        ("weight", np.float64, MAX_ENDS),
        ("counts", np.float32, (MAX_ENDS, 4)),
        ("count", np.int64),
    ]
)


class Workspace(NamedTuple):
    tree: Record
    model: Record
    backbone: Record
    clusters: Record
    positions: Record
    sets: Words
    partials: Floats
    columns: Words
    patterns: Codes


def new_workspace(leaves: int, width: int) -> Workspace:
    chunks = -(-(width + CONSTANT_PATTERNS) // CHUNK)
    tree, model, backbone, clusters, positions = map(new_record, (TREE, MODEL, BACKBONE, CLUSTERS, POSITIONS))
    sets = aligned(MAX_ENDS * chunks * 4 * WORD_LANES, np.int64)
    partials = new_partials(leaves, width + CONSTANT_PATTERNS)
    columns, patterns = aligned(width, np.int64), aligned(chunks * CHUNK, np.uint8)
    return Workspace(tree, model, backbone, clusters, positions, sets, partials, columns, patterns)


_local = threading.local()


def place(alignments: Codes, sizes: Numbers, lengths: Numbers, lineages: Numbers) -> Floats:
    """For each query, homologue and rank, the posterior that the query's sister clade lies in that taxon.

    Row 0 of `alignments[b]` is a query, and rows 1 to `sizes[b]` are its homologues, over `lengths[b]`
    columns of a width that is a multiple of 64. `lineages[b, h]` holds homologue h's taxon numbers.
    """
    _, leaves, width = alignments.shape
    if leaves >= MAX_LEAVES or width % 64 or lineages.shape[:2] != (len(alignments), leaves - 1):
        raise ValueError(f"cannot place alignments of shape {alignments.shape}")
    room = getattr(_local, "room", (0, 0))
    if leaves > room[0] or width > room[1]:
        _local.room = room = max(leaves, room[0]), max(width, room[1])
        _local.workspace = new_workspace(*room)
    posterior = np.zeros(lineages.shape, np.float32)
    numbers = (np.ascontiguousarray(array, np.int32) for array in (sizes, lengths, lineages))
    _place(np.ascontiguousarray(alignments), *numbers, posterior, False, *_local.workspace)
    return posterior


def place_in_full(alignment: Codes, lineages: Numbers) -> Workspace:
    """Place one query among two or more homologues, and keep the tree, the model and the positions."""
    leaves, length = alignment.shape
    padded = np.zeros((1, leaves, length // 64 * 64 + 64), np.uint8)
    padded[0, :, :length] = alignment
    workspace = new_workspace(leaves, padded.shape[2])
    sizes, lengths = np.array([leaves - 1], np.int32), np.array([length], np.int32)
    posterior = np.zeros((1, *lineages.shape), np.float32)
    _place(padded, sizes, lengths, np.array([lineages], np.int32), posterior, True, *workspace)
    return workspace


@kernel
def _place(
    alignments,
    sizes,
    lengths,
    lineages,
    posterior,
    in_full,
    tree,
    model,
    backbone,
    clusters,
    positions,
    sets,
    partials,
    columns,
    patterns,
):
    for query in range(len(sizes)):
        if sizes[query] == 0:
            continue
        read_lineages(backbone, tree, lineages[query], np.int64(sizes[query]))
        if backbone.root_rank < 0 and not in_full:
            give_credit(backbone, sister_taxon(backbone, leaves_under(tree, np.int64(1))), 1.0)
            take_credit(backbone, tree.leaves - 1, 1.0, posterior[query])
            continue
        sites, variable = choose_patterns(tree, model, alignments[query], lengths[query], columns, partials)
        gather_patterns(tree, sets, alignments[query], columns, variable, patterns)
        join_neighbours(clusters, tree, backbone, sets, sites, variable)
        spare = tree.across[QUERY]
        prune(tree, spare)
        edges = list_edges(tree, 1)
        best = sites
        for number in range(edges):
            end = tree.edges[number]
            update_sets(tree, sets, end)
            update_sets(tree, sets, tree.across[end])
            merge_sets(tree, sets, spare, end, tree.across[end])
            positions.cost[number] = changes(tree, sets, spare, QUERY)
            best = min(best, positions.cost[number])
        count = 0
        unanimous = True
        for number in range(edges):
            if positions.cost[number] <= best + 2 + best // 8:
                end = positions.end[count] = tree.edges[number]
                other = tree.across[end]
                positions.taxon[count] = sister_taxon(backbone, leaves_under(tree, end))
                unanimous &= positions.taxon[count] == positions.taxon[0]
                positions.counts[count, 2] = positions.cost[number]
                merge_sets(tree, sets, spare, other, QUERY)
                positions.counts[count, 0] = changes(tree, sets, spare, end)
                merge_sets(tree, sets, spare, end, QUERY)
                positions.counts[count, 1] = changes(tree, sets, spare, other)
                positions.counts[count, 3] = changes(tree, sets, end, other)
                count += 1
        positions.count = count
        if unanimous and not in_full:
            give_credit(backbone, positions.taxon[0], 1.0)
            take_credit(backbone, tree.leaves - 1, 1.0, posterior[query])
            continue
        fit_model(tree, model, sets, edges, sites, variable)
        set_leaf_partials(tree, sets, partials)
        rate, top = 0.0, -math.inf
        for number in range(count):
            end = positions.end[number]
            other = tree.across[end]
            update_partial(tree, model, partials, end)
            update_partial(tree, model, partials, other)
            if number == 0:
                merge(
                    tree, model, partials, spare, (end, other), (tree.length[end] / 2, tree.length[end] / 2)
                )
                rate = change_rate(tree, model, partials, spare)
            weight = 0.0
            for _ in range(2):
                weight = integrate(tree, model, partials, end, spare, positions.counts[number], rate)
            weight -= log_edge_width(tree, model, partials, end, positions.counts[number, 3], rate)
            positions.weight[number] = weight
            top = max(top, weight)
        total = 0.0
        for number in range(count):
            weight = math.exp(positions.weight[number] - top)
            give_credit(backbone, positions.taxon[number], weight)
            total += weight
        take_credit(backbone, tree.leaves - 1, total, posterior[query])
