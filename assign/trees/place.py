"""The `place` engine: one constrained tree, and an integral over where the query attaches to it."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.trees.attachment import POSITIONS, screen, weigh
from assign.trees.backbone import (
    BACKBONE,
    give_credit,
    read_lineages,
    sister_taxon,
    take_credit,
)
from assign.trees.estimate import fit_model
from assign.trees.joining import CLUSTERS, join_neighbours
from assign.trees.lanes import WORD_LANES, Floats, Record, Words, aligned, load, new_record
from assign.trees.likelihood import new_partials
from assign.trees.model import LENGTH_PRIOR_RATE, MODEL
from assign.trees.parsimony import CHUNK
from assign.trees.sites import CONSTANT_PATTERNS, choose_patterns, gather_patterns, set_leaf_partials
from assign.trees.topology import MAX_ENDS, MAX_LEAVES, QUERY, TREE, graft, link, list_edges, prune
from refdb.jit import kernel
from refdb.sequence import Codes

Numbers = NDArray[np.int32]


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
    if leaves >= MAX_LEAVES:
        raise ValueError(f"a tree has room for {MAX_LEAVES - 1} sequences, not {leaves}")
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
    if width % 64 or lineages.shape[:2] != (len(alignments), leaves - 1):
        raise ValueError(f"cannot place alignments of shape {alignments.shape}")
    room = getattr(_local, "room", (0, 0))
    if leaves > room[0] or width > room[1]:
        room = max(leaves, room[0]), max(width, room[1])
        _local.workspace, _local.room = new_workspace(*room), room
    posterior = np.zeros(lineages.shape, np.float32)
    sizes, lengths, lineages = (np.ascontiguousarray(array, np.int32) for array in (sizes, lengths, lineages))
    _place(np.ascontiguousarray(alignments), sizes, lengths, lineages, posterior, False, *_local.workspace)
    return posterior


def as_batch(alignment: Codes, lineages: Numbers) -> tuple[Codes, Numbers, Numbers, Numbers]:
    """The arguments of `place` for one query."""
    leaves, length = alignment.shape
    padded = np.zeros((1, leaves, length // 64 * 64 + 64), np.uint8)
    padded[0, :, :length] = alignment
    return (
        padded,
        np.array([leaves - 1], np.int32),
        np.array([length], np.int32),
        np.array([lineages], np.int32),
    )


def place_in_full(alignment: Codes, lineages: Numbers) -> Workspace:
    """Place one query among two or more homologues, and keep the tree, with the query on its best edge."""
    batch = as_batch(alignment, lineages)
    workspace = new_workspace(*batch[0].shape[1:])
    _place(*batch, np.zeros(batch[3].shape, np.float32), True, *workspace)
    tree, positions = workspace.tree, workspace.positions
    end, stalk = positions.end[np.argmax(positions.weight[: positions.count])], tree.across[QUERY]
    link(tree, QUERY, stalk, (positions.cheapest + 1) / (alignment.shape[1] + LENGTH_PRIOR_RATE))
    graft(tree, stalk, end, tree.length[end] / 2, tree.length[end] / 2)
    return workspace


@kernel
def _place(
    alignments: Codes,
    sizes: Numbers,
    lengths: Numbers,
    lineages: Numbers,
    posterior: Floats,
    in_full: bool,
    tree: Record,
    model: Record,
    backbone: Record,
    clusters: Record,
    positions: Record,
    sets: Words,
    partials: Floats,
    columns: Words,
    patterns: Codes,
) -> None:
    """Unless `in_full`, work on a query stops as soon as only one answer is possible."""
    for query in range(len(sizes)):
        size = sizes[query]
        if size == 0:
            continue
        read_lineages(backbone, tree, lineages[query], size)
        positions.count, positions.weight[0] = 1, 1.0
        positions.taxon[0] = sister_taxon(backbone, load(backbone.homologues, 0))
        if backbone.root_rank >= 0 or in_full:
            sites, variable = choose_patterns(
                tree, model, alignments[query], lengths[query], columns, partials
            )
            gather_patterns(tree, sets, alignments[query], columns, variable, patterns)
            join_neighbours(clusters, tree, backbone, sets, sites, variable)
            prune(tree, tree.across[QUERY])
            edges = list_edges(tree, size)
            if screen(positions, tree, backbone, sets, edges) or in_full:
                fit_model(tree, model, sets, edges, sites, variable)
                set_leaf_partials(tree, sets, partials)
                weigh(positions, tree, model, sets, partials)
            else:
                positions.count = 1
        total = 0.0
        for number in range(positions.count):
            give_credit(backbone, positions.taxon[number], positions.weight[number])
            total += positions.weight[number]
        take_credit(backbone, size, total, posterior[query])
