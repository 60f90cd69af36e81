"""The taxonomy over the leaves: which trees it allows, and which taxa a position of the query credits."""

import numpy as np
from numpy.typing import NDArray

from assign.trees.lanes import (
    WORD_LANES,
    Record,
    Vector,
    any_bit,
    bit_total,
    first_words,
    load,
    store,
    without,
)
from assign.trees.topology import LEAF_SET, MAX_LEAVES, children, claim_stale
from refdb.jit import step
from refdb.ranks import NO_TAXON, RANK_COUNT
from refdb.simd import trailing_zeros

_MAX_TAXA = MAX_LEAVES * RANK_COUNT

# A taxon is numbered `leaf * RANK_COUNT + rank` after its first leaf. The query names no taxon, so its
# numbers, 0 to RANK_COUNT - 1, are free to stand for "unnamed at this rank".
BACKBONE = np.dtype(
    [
        ("members", np.int64, (_MAX_TAXA, WORD_LANES)),
        ("inside", np.int64, (_MAX_TAXA, WORD_LANES)),
        ("outside", np.int64, (_MAX_TAXA, WORD_LANES)),
        ("homologues", np.int64, WORD_LANES),
        ("rooting", np.int64, WORD_LANES),  # the leaves that have a say in where the root is
        ("taxon", np.int64, (MAX_LEAVES, RANK_COUNT)),
        ("credit", np.float64, _MAX_TAXA),
        ("root_rank", np.int64),  # where the lineages part; -1 if they never do
        ("constraints", np.int64),
    ]
)


@step
def read_lineages(backbone: Record, tree: Record, lineages: NDArray[np.int32], count: int) -> None:
    """Start a tree of the query and `count` homologues, with no credit given yet."""
    tree.leaves = count + 1
    nobody = without(load(backbone.homologues, 0), load(backbone.homologues, 0))
    for end in range(len(tree.fresh)):
        tree.fresh[end] = LEAF_SET if end < MAX_LEAVES else 0
    homologues = nobody
    for leaf in range(count + 1):
        store(tree.leaf_set, leaf, nobody)
        if leaf:  # the query is in no set, since nothing constrains it
            tree.leaf_set[leaf, leaf >> 6] = 1 << (leaf & 63)
        alone = load(tree.leaf_set, leaf)
        homologues = homologues | alone
        for rank in range(RANK_COUNT):
            first = 0
            if leaf and lineages[leaf - 1, rank] != NO_TAXON:
                first = 1
                while lineages[first - 1, rank] != lineages[leaf - 1, rank]:
                    first += 1
            taxon = backbone.taxon[leaf, rank] = first * RANK_COUNT + rank
            backbone.credit[taxon] = 0.0
            store(backbone.members, taxon, alone if first == leaf else alone | load(backbone.members, taxon))
    store(backbone.homologues, 0, homologues)

    # Named taxa root the tree. Only where no two differ does a lineage that stops short count as another.
    backbone.root_rank = -1
    for attempt in range(2 * RANK_COUNT):
        rank = attempt % RANK_COUNT
        rooting = without(homologues, load(backbone.members, rank)) if attempt < RANK_COUNT else homologues
        store(backbone.rooting, 0, rooting)
        for leaf in range(1, count + 1):
            members = load(backbone.members, backbone.taxon[leaf, rank])
            if any_bit(members & rooting) and any_bit(without(rooting, members)):
                backbone.root_rank = rank
                return


@step
def list_constraints(backbone: Record, leaves: int) -> None:
    """Each taxon must be parted by an edge from the leaves that name another, at its rank or above."""
    homologues = load(backbone.homologues, 0)
    count = 0
    for leaf in range(1, leaves):
        outside = without(homologues, homologues)
        for rank in range(RANK_COUNT):
            taxon = backbone.taxon[leaf, rank]
            if taxon >= RANK_COUNT:
                inside = load(backbone.members, taxon)
                outside = outside | without(homologues, inside | load(backbone.members, rank))
                if taxon // RANK_COUNT == leaf and bit_total(inside) > 1 and bit_total(outside) > 1:
                    store(backbone.inside, count, inside)
                    store(backbone.outside, count, outside)
                    count += 1
    backbone.constraints = count


@step
def allows(backbone: Record, side: Vector) -> bool:
    """Whether an edge may part these leaves from the rest: it must not cut both sides of any constraint."""
    for number in range(backbone.constraints):
        inside, outside = load(backbone.inside, number), load(backbone.outside, number)
        cuts_inside = any_bit(inside & side) & any_bit(without(inside, side))
        if cuts_inside and any_bit(outside & side) and any_bit(without(outside, side)):
            return False
    return True


@step
def leaves_under(tree: Record, end: int) -> Vector:
    for place in range(claim_stale(tree, end, LEAF_SET) - 1, -1, -1):
        left, right = children(tree, tree.queue[place])
        store(tree.leaf_set, tree.queue[place], load(tree.leaf_set, left) | load(tree.leaf_set, right))
    return load(tree.leaf_set, end)


@step
def _first(leaves: Vector) -> int:
    low, high = first_words(leaves)
    first: int = trailing_zeros(low) if low else 64 + trailing_zeros(high)
    return first


@step
def _holds_root(backbone: Record, side: Vector) -> bool:
    voters = side & load(backbone.rooting, 0)
    if not any_bit(voters):
        return False
    members = load(backbone.members, backbone.taxon[_first(voters), backbone.root_rank])
    return bool(any_bit(without(voters, members)))


@step
def sister_taxon(backbone: Record, side: Vector) -> int:
    """The lowest taxon that holds the query's sister clade, if its edge parts `side` from the rest.

    The root lies on the side that spans the taxonomy's first fork. If neither does, or both, the sister
    is unknown, and only a taxon common to all homologues holds it. Below RANK_COUNT means no taxon.
    """
    sister = load(backbone.homologues, 0)
    rest = without(sister, side)
    if backbone.root_rank >= 0 and any_bit(side) and any_bit(rest):
        root_in_side = _holds_root(backbone, side)
        if root_in_side != _holds_root(backbone, rest):
            sister = rest if root_in_side else side
    leaf = _first(sister)
    for rank in range(RANK_COUNT - 1, -1, -1):
        taxon: int = backbone.taxon[leaf, rank]
        if taxon >= RANK_COUNT and not any_bit(without(sister, load(backbone.members, taxon))):
            return taxon
    return 0


@step
def give_credit(backbone: Record, taxon: int, weight: float) -> None:
    """Credit a taxon and all above it."""
    for rank in range(taxon % RANK_COUNT + 1):
        backbone.credit[backbone.taxon[taxon // RANK_COUNT, rank]] += weight


@step
def take_credit(backbone: Record, count: int, total: float, posterior: NDArray[np.float32]) -> None:
    """Write each homologue's taxa's share of `total`, and clear the credit."""
    for leaf in range(count, 0, -1):
        for rank in range(RANK_COUNT):
            taxon = backbone.taxon[leaf, rank]
            posterior[leaf - 1, rank] = backbone.credit[taxon] / total if taxon >= RANK_COUNT else 0.0
            backbone.credit[leaf * RANK_COUNT + rank] = 0.0
