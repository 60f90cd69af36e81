"""Trees as Newick text."""

from collections.abc import Sequence
from typing import NamedTuple

from assign.trees.lanes import Record
from assign.trees.topology import MAX_LEAVES, QUERY, turn


class Shape(NamedTuple):
    """A copy of a tree's edges: see `assign.trees.topology`."""

    across: list[int]
    length: list[float]


def shape_of(tree: Record) -> Shape:
    return Shape(tree.across.tolist(), tree.length.tolist())


def newick(shape: Shape, names: Sequence[str]) -> str:
    """The unrooted tree, written from the query's node. The names must be safe in Newick."""

    def branches(end: int) -> str:
        return f"{subtree(shape.across[turn(end)])},{subtree(shape.across[turn(turn(end))])}"

    def subtree(end: int) -> str:
        return f"{names[end] if end < MAX_LEAVES else f'({branches(end)})'}:{shape.length[end]:.6g}"

    return f"({subtree(QUERY)},{branches(shape.across[QUERY])});"
