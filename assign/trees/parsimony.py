"""Fitch's parsimony on bit planes: cheap counts of changes that steer the likelihood to where it matters.

For each chunk of 512 sites, a subtree has four vectors in `sets`. A bit says that the site may hold
that base at the subtree's root in a most parsimonious history.
"""

from assign.trees.lanes import Record, Vector, Words, bit_total, load, store, without
from assign.trees.topology import BASE_SETS, children, claim_stale
from refdb.jit import inlined_step, step

CHUNK = 512


@inlined_step
def bases_at(tree: Record, sets: Words, end: int, chunk: int) -> tuple[Vector, ...]:
    row = 4 * (end * tree.chunks + chunk)
    return load(sets, row), load(sets, row + 1), load(sets, row + 2), load(sets, row + 3)


@inlined_step
def conflicts(first: tuple[Vector, ...], second: tuple[Vector, ...]) -> Vector:
    """The sites where two sets share no base."""
    shared = first[0] & second[0] | first[1] & second[1] | first[2] & second[2] | first[3] & second[3]
    return without(first[0] | first[1] | first[2] | first[3], shared)


@inlined_step
def changes(tree: Record, sets: Words, first: int, second: int) -> int:
    """The changes that joining two subtrees adds."""
    count = 0
    for chunk in range(tree.chunks):
        count += bit_total(conflicts(bases_at(tree, sets, first, chunk), bases_at(tree, sets, second, chunk)))
    return count


@inlined_step
def merge_sets(tree: Record, sets: Words, end: int, left: int, right: int) -> int:
    """Give `end` the bases common to two subtrees, or all of them where none is. Returns the changes."""
    count = 0
    for chunk in range(tree.chunks):
        first, second = bases_at(tree, sets, left, chunk), bases_at(tree, sets, right, chunk)
        changed = conflicts(first, second)
        for base in range(4):
            merged = first[base] & second[base] | (first[base] | second[base]) & changed
            store(sets, 4 * (end * tree.chunks + chunk) + base, merged)
        count += bit_total(changed)
    return count


@step
def update_sets(tree: Record, sets: Words, end: int) -> None:
    for place in range(claim_stale(tree, end, BASE_SETS) - 1, -1, -1):
        left, right = children(tree, tree.queue[place])
        merge_sets(tree, sets, tree.queue[place], left, right)


@step
def cost_on_edge(tree: Record, sets: Words, stalk: int, end: int) -> int:
    """The changes that the pruned subtree across from `stalk` would add on the edge of `end`."""
    update_sets(tree, sets, end)
    update_sets(tree, sets, tree.across[end])
    merge_sets(tree, sets, stalk, end, tree.across[end])
    return changes(tree, sets, stalk, tree.across[stalk])
