"""Join lineages to the one tree of a reference. A taxon keeps its id when it is moved or renamed."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from refdb.errors import UnknownTaxonError
from refdb.ranks import RANK_COUNT, RANKS
from refdb.taxonomy.higher_taxa import PLANTS
from refdb.taxonomy.lineages import Lineage, are_homonyms, likely_rank
from refdb.taxonomy.lookup import distinct_labels, taxa_named, taxon
from refdb.taxonomy.names import parse_name

# Whose word wins where sources place one taxon under different parents.
_AUTHORITY = {"ncbi": 2, "bold": 1}
_COLUMNS = "id, parent_id, rank, name, genetic_code, ncbi_taxid, source"
_SPECIES_RANKS = ("species", "subspecies")


@dataclass(slots=True)
class Node:
    id: int
    parent_id: int | None
    rank: str
    name: str
    genetic_code: int | None
    ncbi_taxid: int | None
    source: str


@dataclass(frozen=True, slots=True)
class Claimant:
    """Who gives a lineage."""

    source: str = "file"
    current: bool = False  # its word replaces an earlier one of equal authority
    plant: bool | None = None  # what the marker suggests, for names that come without a kingdom


class Tree:
    """Writes to `taxa` and `synonyms`. It caches what it reads, so it serves one transaction only."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql
        self._nodes: dict[int, Node] = {}
        self._upper: dict[tuple[object, ...], Node | None] = {}
        self.disputed: dict[int, set[str]] = {}  # taxon id: the parents that it was given
        self._merged: dict[int, int] = {}  # id of a taxon that is gone: the one that took it in
        self._with_synonyms: set[int] = set()

    def place(self, lineage: Lineage, claimant: Claimant, ncbi_taxid: int | None = None) -> Node:
        """The lowest taxon of a clean lineage, made if need be. `ncbi_taxid` must be that taxon's own."""
        path = list(lineage.items())
        upper = max(len(path) - 1 - ("genus" in lineage) - ("subspecies" in lineage), 0)
        key = (claimant, *path[:upper])
        if key not in self._upper:
            self._upper[key] = self._descend(None, path[:upper], 0, claimant, None)
        node = self._descend(self._upper[key], path, upper, claimant, ncbi_taxid)
        assert node is not None
        return node

    def place_name(self, name: str, claimant: Claimant) -> Node | None:
        """The taxon for a name that comes with no rank and no lineage."""
        known = taxa_named(self._sql, name)
        rank = min((each.rank for each in known), key=RANKS.index) if known else likely_rank(name)
        return self.place({rank: known[0].name if known else name}, claimant) if rank else None

    def set_genetic_code(self, node: Node, code: int | None, claimant: Claimant) -> None:
        if code and code != node.genetic_code and (node.genetic_code is None or claimant.current):
            self._update(node, genetic_code=code)

    def add_synonyms(self, node: Node, synonyms: Mapping[str, Collection[str]]) -> None:
        """Other names, by rank, of a taxon and its ancestors. A species under such a name is pooled."""
        for accepted in list(self._ancestry(node)):
            if accepted.id in self._with_synonyms or accepted.rank not in synonyms:
                continue
            self._with_synonyms.add(accepted.id)
            is_species = accepted.rank in _SPECIES_RANKS
            parsed = map(parse_name, synonyms[accepted.rank])  # without their authors
            names = {(name.subspecies or name.species) if is_species else name.first for name in parsed}
            for name in sorted(filter(None, names - {accepted.name})):
                self._sql.execute("INSERT OR IGNORE INTO synonyms VALUES (?, ?)", (name, accepted.id))
                # One with a taxid of its own may be a good species too, of another author.
                namesakes = self._select("name = ? AND rank = ? AND ncbi_taxid IS NULL", name, accepted.rank)
                for other in namesakes if is_species else ():
                    homonyms = are_homonyms(self._lineage(accepted), self._lineage(other))
                    if other is not accepted and not homonyms:
                        self._merge(other, accepted)

    def follow_renaming(self, old_id: int, new_id: int) -> None:
        """A record went from one species to another. If the old name is the new one's synonym, all go."""
        old, new = self._node(self.surviving(old_id)), self._node(self.surviving(new_id))
        if old and new and old is not new and old.rank == new.rank and old.rank in _SPECIES_RANKS:
            query = "SELECT 1 FROM synonyms WHERE name = ? AND taxon_id = ?"
            if self._sql.execute(query, (old.name, new.id)).fetchone():
                self._merge(old, new)

    def surviving(self, taxon_id: int) -> int:
        """The id of the taxon, or of the one that it has been pooled with."""
        while taxon_id in self._merged:
            taxon_id = self._merged[taxon_id]
        return taxon_id

    def _descend(
        self,
        parent: Node | None,
        path: list[tuple[str, str]],
        start: int,
        claimant: Claimant,
        taxid: int | None,
    ) -> Node | None:
        for at in range(start, len(path)):
            rank, name = path[at]
            own_taxid = taxid if at == len(path) - 1 else None
            node = self._choose(self._select("name = ? AND rank = ?", name, rank), parent, path, at, claimant)
            if own_taxid is not None and (node is None or node.ncbi_taxid != own_taxid):
                node = self._follow_taxid(node, rank, name, own_taxid, claimant)
            if node is None and taxid is None and rank in _SPECIES_RANKS:
                meant = self._select("id IN (SELECT taxon_id FROM synonyms WHERE name = ?)", name)
                meant = [each for each in meant if each.rank in _SPECIES_RANKS]
                meant = [each for each in meant if each.rank == "species" or at == len(path) - 1]
                node = self._choose(meant, parent, path, at, claimant) if len(meant) == 1 else None
            if node is None:
                node = self._create(parent, rank, name, own_taxid, claimant)
            elif parent and node.name.lower() == name.lower():
                self._attach(node, parent, claimant)
            parent = node
        return parent

    def _choose(
        self, named: list[Node], parent: Node | None, path: list[tuple[str, str]], at: int, claimant: Claimant
    ) -> Node | None:
        """Which of the taxa with the right name is meant, if any."""
        if not named:
            return None
        if parent and (child := next((node for node in named if node.parent_id == parent.id), None)):
            return child
        context = self._lineage(parent) | dict(path[:at])
        fitting = [node for node in named if not are_homonyms(context, self._lineage(node))]
        unguided = "kingdom" not in context and path[at][0] not in ("kingdom", "phylum")
        if (len(fitting) > 1 or unguided) and at + 1 < len(path):
            parents = {child.parent_id for child in self._select("name = ?", path[at + 1][1])}
            if holding := [node for node in fitting if node.id in parents]:
                fitting, unguided = holding, len(holding) > 1
        if unguided and claimant.plant is not None and path[at][0] not in _SPECIES_RANKS:
            fitting = [node for node in fitting if self._is_plant(node) in (None, claimant.plant)]
        if len(fitting) > 1:
            agreement = [len(context.items() & self._lineage(node).items()) for node in fitting]
            fitting = [
                node for node, score in zip(fitting, agreement, strict=True) if score == max(agreement)
            ]
        if len(fitting) > 1:
            choices = " or ".join(distinct_labels([taxon(self._sql, node.id) for node in fitting]))
            raise UnknownTaxonError(f"{path[at][1]} could be {choices}: give its lineage")
        return fitting[0] if fitting else None

    def _follow_taxid(
        self, named: Node | None, rank: str, name: str, taxid: int, claimant: Claimant
    ) -> Node | None:
        """NCBI keeps a taxid through a change of name, so the two names are one taxon."""
        holder = next(iter(self._select("ncbi_taxid = ? AND rank = ?", taxid, rank)), None)
        if holder and holder.name.lower() == name.lower():  # NCBI moved it too far to be recognised
            return holder
        if holder and named and not claimant.current:  # an old file's word pools nothing
            return named
        if holder and named:
            self._merge(holder, named)
        elif holder:
            self._sql.execute(
                "INSERT OR IGNORE INTO synonyms VALUES (?, ?)",
                (holder.name if claimant.current else name, holder.id),
            )
            if claimant.current:
                self._update(holder, name=name)
            return holder
        if named and (named.ncbi_taxid is None or claimant.current):
            self._update(named, ncbi_taxid=taxid)
        return named

    def _attach(self, node: Node, parent: Node, claimant: Claimant) -> None:
        """Weigh a parent against the one that the taxon has. The order of imports does not decide."""
        old = self._node(node.parent_id)
        lead = _AUTHORITY.get(claimant.source, 0) - _AUTHORITY.get(node.source, 0)
        if old is parent:
            if lead > 0:
                self._update(node, source=claimant.source)
            return
        moves = True
        if old and old.rank == parent.rank:
            self.disputed.setdefault(node.id, set()).update((old.name, parent.name))
            # Among equals, a species stands under the genus that its name gives.
            new, held = ((not node.name.startswith(f"{each.name} "), each.name) for each in (parent, old))
            moves = lead > 0 or (lead == 0 and (claimant.current or new < held))
        elif old:
            # One lineage has a gap. The nearer parent stands, and the farther may fill a gap above it.
            farther, nearer = sorted((old, parent), key=lambda each: RANKS.index(each.rank))
            *_, top = (n for n in self._ancestry(nearer) if RANKS.index(n.rank) >= RANKS.index(farther.rank))
            if top.rank != farther.rank:
                self._attach(top, farther, Claimant())
            moves = nearer is parent
        if moves:
            self._update(node, parent_id=parent.id, source=claimant.source)

    def _merge(self, old: Node, new: Node) -> None:
        for statement in (
            "UPDATE records SET taxon_id = :new WHERE taxon_id = :old",
            "UPDATE decisions SET taxon_id = :new WHERE taxon_id = :old",
            "UPDATE taxa SET parent_id = :new WHERE parent_id = :old",
            "UPDATE OR REPLACE synonyms SET taxon_id = :new WHERE taxon_id = :old",
            "INSERT OR IGNORE INTO synonyms VALUES (:name, :new)",
            "DELETE FROM taxa WHERE id = :old",
        ):
            self._sql.execute(statement, {"old": old.id, "new": new.id, "name": old.name})
        del self._nodes[old.id]
        for node in self._select("parent_id = ?", new.id):
            node.parent_id = new.id
        self._merged[old.id] = new.id
        self.disputed.pop(old.id, None)

    def _create(
        self, parent: Node | None, rank: str, name: str, taxid: int | None, claimant: Claimant
    ) -> Node:
        values = (parent.id if parent else None, rank, name, None, taxid, claimant.source)
        cursor = self._sql.execute(f"INSERT INTO taxa ({_COLUMNS}) VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
        node = Node(cursor.lastrowid or 0, *values)
        self._nodes[node.id] = node
        return node

    def _update(self, node: Node, **values: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in values)
        self._sql.execute(f"UPDATE taxa SET {assignments} WHERE id = ?", (*values.values(), node.id))
        for column, value in values.items():
            setattr(node, column, value)

    def _select(self, where: str, *values: object) -> list[Node]:
        rows = self._sql.execute(f"SELECT {_COLUMNS} FROM taxa WHERE {where}", values)
        return [self._nodes.get(row[0]) or self._nodes.setdefault(row[0], Node(*row)) for row in rows]

    def _node(self, taxon_id: int | None) -> Node | None:
        if taxon_id is None:
            return None
        return self._nodes.get(taxon_id) or next(iter(self._select("id = ?", taxon_id)), None)

    def _ancestry(self, node: Node | None) -> Iterator[Node]:
        for _ in range(RANK_COUNT):
            if node is None:
                return
            yield node
            node = self._node(node.parent_id)

    def _lineage(self, node: Node | None) -> Lineage:
        return {each.rank: each.name for each in self._ancestry(node)}

    def _is_plant(self, node: Node) -> bool | None:
        return {PLANTS: True, "Animalia": False, "Fungi": False}.get(self._lineage(node).get("kingdom", ""))
