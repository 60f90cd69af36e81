"""The taxonomy as a tree that reads a taxon's children only when it is opened."""

from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType

from refdb.reference import Branch, Reference, Taxon
from tui.app.jobs import Jobs
from tui.app.lines import DIM, PLAIN, SPECIES_NAME, Line
from tui.app.widgets.table import Column, Table


@dataclass(eq=False, slots=True)
class Node:
    branch: Branch | None  # None for the whole reference
    level: int = 0
    children: "list[Node] | None" = None  # None while closed

    @property
    def name(self) -> str:
        return self.branch.name if self.branch else "All taxa"

    @property
    def id(self) -> int | None:
        return self.branch.id if self.branch else None

    @property
    def opens(self) -> bool:
        return self.branch is None or (self.branch.has_children and self.branch.rank != "species")

    def shown(self) -> "list[Node]":
        return [self, *(node for child in self.children or () for node in child.shown())]


def _label(node: Node) -> Line:
    sign = "· " if not node.opens else "▸ " if node.children is None else "▾ "
    if node.branch and node.branch.rank == "species":
        return [(" " * node.level + sign, DIM), (node.name.partition(" ")[2] or node.name, SPECIES_NAME)]
    return [(" " * node.level + sign, DIM), (node.name, PLAIN)]


def _species(node: Node) -> Line:
    return [(f"{node.branch.species:,}" if node.branch and node.opens else "", DIM)]


class TaxonomyTree(Table[Node]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "open", show=False, tooltip="Open this taxon"),
        Binding("left", "close", show=False, tooltip="Close this taxon, or go to its parent"),
    ]

    def __init__(self, jobs: Jobs) -> None:
        columns = [
            Column("Taxonomy", 12, _label, grow=1),
            Column("Species", 7, _species, right=True, needs=34),
        ]
        super().__init__(columns, id="tree")
        self._jobs = jobs
        self._root = Node(None)
        self.reference: Reference | None = None
        self._marker: str | None = None

    @property
    def taxon_id(self) -> int | None:
        return self.current.id if self.current else None

    def load(self, reference: Reference, marker: str | None, reveal: Taxon | int | None = None) -> None:
        """Read the tree afresh, open as far as `reveal`, or else as far as it has only one branch."""
        self.reference, self._marker = reference, marker

        def work(_: object) -> tuple[Node, Node]:
            root = node = Node(None)
            way = _names_down_to(reference, reveal)
            while True:
                node.children = self._children(node)
                following = [child for child in node.children if child.name in way[:1]]
                if not way and len(node.children) == 1:
                    following = node.children
                if not following or (not following[0].opens and not way):
                    return root, root
                node, way = following[0], way[1:]
                if not way and reveal is not None:
                    return root, node

        def done(nodes: tuple[Node, Node]) -> None:
            self._root, target = nodes
            self.set_rows(self._root.shown())
            self.move_to(self.rows.index(target))

        self._jobs.start("tree", work, done, replace=True)

    def action_open(self) -> None:
        if (node := self.current) is None or not node.opens:
            return
        if node.children is not None:
            return self.action_move(1)

        def done(children: list[Node]) -> None:
            node.children = children
            self.set_rows(self._root.shown())

        self._jobs.start("tree", lambda _: self._children(node), done)

    def action_close(self) -> None:
        if (node := self.current) is None:
            return
        if node.children is not None:
            node.children = None
            self.set_rows(self._root.shown())
        else:
            self.move_to(
                next((n for n in reversed(range(self.cursor)) if self.rows[n].level < node.level), 0)
            )

    def _children(self, node: Node) -> list[Node]:
        branches = self.reference.children(node.id, self._marker) if self.reference else []
        return [Node(branch, node.level + 1) for branch in branches]


def _names_down_to(reference: Reference, taxon: Taxon | int | None) -> list[str]:
    if taxon is None:
        return []
    lineage = (reference.taxon(taxon) if isinstance(taxon, int) else taxon).lineage
    return [name for rank, name in lineage.items() if rank != "subspecies"]
