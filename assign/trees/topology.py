"""An unrooted binary tree, as ends of edges.

A leaf has one end, numbered as its row in the alignment; the query is leaf 0. An inner node has three
ends in a row. `across[end]` is the other end of the same edge. An end also stands for the subtree on
its side of the edge, and whatever is computed for that subtree is kept under its number until it goes stale.
"""

import numpy as np

from assign.trees.lanes import WORD_LANES, Record
from refdb.jit import inlined_step, step

QUERY = 0
MAX_LEAVES = 102  # a multiple of 3
MAX_ENDS = 4 * MAX_LEAVES

# What may be current for an end, as bits of `fresh`.
LEAF_SET, BASE_SETS, PARTIAL = 1, 2, 4

TREE = np.dtype(
    [
        ("leaf_set", np.int64, (MAX_ENDS, WORD_LANES)),
        ("across", np.int64, MAX_ENDS),
        ("length", np.float64, MAX_ENDS),
        ("fresh", np.int64, MAX_ENDS),
        ("queue", np.int64, MAX_ENDS),
        ("edges", np.int64, MAX_ENDS),
        ("leaves", np.int64),
        ("blocks", np.int64),  # of site patterns
        ("chunks", np.int64),  # of 512 variable sites
    ]
)


@inlined_step
def turn(end: int) -> int:
    """The next end of the same inner node."""
    return end - 2 if end % 3 == 2 else end + 1


@inlined_step
def children(tree: Record, end: int) -> tuple[int, int]:
    return tree.across[turn(end)], tree.across[turn(turn(end))]


@inlined_step
def link(tree: Record, first: int, second: int, length: float) -> None:
    tree.across[first], tree.across[second] = second, first
    tree.length[first] = tree.length[second] = length


@step
def list_edges(tree: Record, leaf: int) -> int:
    """Put the far end of every edge, as seen from a leaf, in `edges`, depth first. Returns the count."""
    tree.queue[0] = tree.across[leaf]
    count, waiting = 0, 1
    while waiting:
        waiting -= 1
        end = tree.edges[count] = tree.queue[waiting]
        count += 1
        if end >= MAX_LEAVES:
            tree.queue[waiting], tree.queue[waiting + 1] = children(tree, end)
            waiting += 2
    return count


@step
def claim_stale(tree: Record, end: int, kind: int) -> int:
    """Queue the ends under `end` whose `kind` is stale, parents first, for the caller to compute."""
    if tree.fresh[end] & kind:
        return 0
    tree.queue[0] = end
    count, done = 1, 0
    while done < count:
        parent = tree.queue[done]
        tree.fresh[parent] |= kind
        done += 1
        if parent >= MAX_LEAVES:
            for child in children(tree, parent):
                if not tree.fresh[child] & kind:
                    tree.queue[count] = child
                    count += 1
    return count


@step
def spoil(tree: Record, end: int, kinds: int) -> None:
    """Mark as stale every subtree that holds the edge of `end`."""
    tree.queue[0], tree.queue[1] = end, tree.across[end]
    count = 2
    while count:
        count -= 1
        entered = tree.queue[count]
        if entered >= MAX_LEAVES:
            for onward in (turn(entered), turn(turn(entered))):
                if tree.fresh[onward] & kinds:
                    tree.fresh[onward] &= ~kinds
                    tree.queue[count] = tree.across[onward]
                    count += 1


@step
def prune(tree: Record, stalk: int) -> int:
    """Take the node of `stalk`, and the subtree across from it, off the tree. Returns the healed edge."""
    left, right = children(tree, stalk)
    spoil(tree, left, LEAF_SET | BASE_SETS | PARTIAL)
    spoil(tree, right, LEAF_SET | BASE_SETS | PARTIAL)
    link(tree, left, right, tree.length[left] + tree.length[right])
    return left


@step
def graft(tree: Record, stalk: int, end: int, near: float, far: float) -> None:
    """Put a pruned node on the edge of `end`, `near` from that end and `far` from the other."""
    other = tree.across[end]
    spoil(tree, end, LEAF_SET | BASE_SETS | PARTIAL)
    link(tree, turn(stalk), end, near)
    link(tree, turn(turn(stalk)), other, far)
