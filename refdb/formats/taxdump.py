"""NCBI's taxonomy from a taxdump, and COInr's from its table."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Protocol

from refdb.errors import InputError
from refdb.formats.archives import open_members
from refdb.formats.lineages import Lineage, ranked_lineage
from refdb.formats.source import Source
from refdb.formats.tables import Table
from refdb.ranks import RANKS

_SLOT_BY_RANK = (
    {rank: rank for rank in RANKS}
    | dict.fromkeys(("domain", "superkingdom", "acellular root"), "domain")
    | dict.fromkeys(("varietas", "forma"), "subspecies")
)
_NAME_CLASSES = {"scientific name": 1, "synonym": 0, "equivalent name": 0}
_FILES = ("nodes.dmp", "names.dmp", "merged.dmp", "delnodes.dmp")
_DEEPEST = 200  # NCBI's longest lineages have about 40 steps

COINR_COLUMNS = {
    "taxid": ("taxid",),
    "parent": ("parenttaxid",),
    "rank": ("rank",),
    "name": ("nametxt",),
    "old": ("oldtaxid",),
    "synonyms": ("synonyms",),
}


class Node(NamedTuple):
    taxid: int
    rank: str
    name: str
    synonyms: tuple[str, ...] = ()
    genetic_code: int | None = None  # the mitochondrial one


@dataclass(slots=True, frozen=True)
class TaxonEntry:
    """A taxon with its ancestors at the ranks that conspec keeps."""

    taxid: int
    rank: str
    name: str
    lineage: Lineage
    taxids: dict[str, int]
    synonyms: dict[str, tuple[str, ...]]
    genetic_code: int | None


class Taxonomy(Protocol):
    def by_taxid(self, taxid: int) -> TaxonEntry | None: ...
    def by_name(self, name: str) -> list[TaxonEntry]: ...
    def is_deleted(self, taxid: int) -> bool: ...


def taxon_entry(path: Sequence[Node]) -> TaxonEntry:
    """The entry of the last node of a path from the root."""
    slots = {_SLOT_BY_RANK[node.rank]: node for node in reversed(path) if node.rank in _SLOT_BY_RANK}
    lineage = ranked_lineage({slot: node.name for slot, node in slots.items()})
    if "domain" in slots and lineage.get("kingdom") == slots["domain"].name:
        slots["kingdom"] = slots["domain"]
    nodes = {rank: slots[rank] for rank in lineage if rank in slots}
    return TaxonEntry(
        *path[-1][:3],
        lineage,
        {rank: node.taxid for rank, node in nodes.items()},
        {rank: node.synonyms for rank, node in nodes.items() if node.synonyms},
        next((node.genetic_code for node in reversed(path) if node.genetic_code), None),
    )


class Taxdump:
    """A taxonomy to look taxa up in. It is held in a temporary database, as NCBI's has millions of names."""

    def __init__(self, path: Path | Table) -> None:
        """`path` is a folder or archive of `.dmp` files, one of those files, or COInr's taxonomy table."""
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript("""
            PRAGMA journal_mode = OFF;
            CREATE TABLE nodes (taxid INTEGER PRIMARY KEY, parent INTEGER, rank TEXT, code INTEGER);
            CREATE TABLE names (taxid INTEGER, name TEXT COLLATE NOCASE, accepted INTEGER);
            CREATE TABLE retired (taxid INTEGER PRIMARY KEY, successor INTEGER);
        """)
        if isinstance(path, Table):
            self._load_table(path)
        else:
            self._load_dump(Path(path))
        self._db.execute("CREATE INDEX names_by_taxid ON names (taxid)")
        self._node = lru_cache(maxsize=1 << 16)(self._read_node)

    def by_taxid(self, taxid: int) -> TaxonEntry | None:
        """The taxon, or the one that it was merged into. None if it is deleted or unknown."""
        for _ in range(_DEEPEST):
            if self._node(taxid) or not (retired := self._retired(taxid)) or retired[0] is None:
                break
            taxid = retired[0]
        path: list[Node] = []
        while (found := self._node(taxid)) and found[0] not in path and len(path) < _DEEPEST:
            path.append(found[0])
            taxid = found[1]
        return taxon_entry(path[::-1]) if path else None

    def by_name(self, name: str) -> list[TaxonEntry]:
        """The taxa of that name, in any letter case; if there is none, those that have it as a synonym."""
        self._db.execute("CREATE INDEX IF NOT EXISTS names_by_name ON names (name)")
        rows = self._db.execute(
            "SELECT taxid, accepted FROM names WHERE name = ?", [_storable(name)]
        ).fetchall()
        taxids = {taxid for taxid, accepted in rows if accepted} or {taxid for taxid, _ in rows}
        return [entry for taxid in sorted(taxids) if (entry := self.by_taxid(taxid))]

    def is_deleted(self, taxid: int) -> bool:
        return self._retired(taxid) is not None and self.by_taxid(taxid) is None

    def _retired(self, taxid: int) -> tuple[int | None] | None:
        row = self._db.execute("SELECT successor FROM retired WHERE taxid = ?", [taxid]).fetchone()
        return None if row is None else (row[0],)

    def _read_node(self, taxid: int) -> tuple[Node, int] | None:
        """The node and its parent."""
        row = self._db.execute("SELECT parent, rank, code FROM nodes WHERE taxid = ?", [taxid]).fetchone()
        if row is None:
            return None
        names = self._db.execute("SELECT name, accepted FROM names WHERE taxid = ?", [taxid]).fetchall()
        name = next((name for name, accepted in names if accepted), "")
        synonyms = tuple(dict.fromkeys(name for name, accepted in names if not accepted))
        return Node(taxid, row[1], name, synonyms, row[2] or None), row[0]

    def _load_dump(self, path: Path) -> None:
        folder = path.parent if path.name in _FILES and path.exists() else path
        files = [folder / name for name in _FILES if (folder / name).exists()] if folder.is_dir() else [path]
        seen = set()
        for source in (source for file in files for source in open_members(file)):
            kind = PurePosixPath(source.name.replace("\\", "/")).name
            if kind in _FILES:
                seen.add(kind)
                self._load_file(kind, source)
        if missing := [name for name in _FILES[:2] if name not in seen]:
            raise InputError(f"{path}: not a taxdump: it has no {missing[0]}")

    def _load_file(self, kind: str, source: Source) -> None:
        line = 0

        def rows() -> Iterator[list[str]]:
            nonlocal line
            for line, text in enumerate(source.lines(), 1):  # noqa: B007
                if text:
                    yield text.rstrip("\t| ").split("\t|\t")

        try:
            if kind == "nodes.dmp":
                self._add("nodes", ((int(r[0]), int(r[1]), r[2], int(r[8]) if r[8:] else 0) for r in rows()))
            elif kind == "names.dmp":
                self._add(
                    "names", ((int(r[0]), r[1], _NAME_CLASSES[r[3]]) for r in rows() if r[3] in _NAME_CLASSES)
                )
            else:
                self._add(
                    "retired", ((int(r[0]), int(r[1]) if kind == "merged.dmp" else None) for r in rows())
                )
        except (ValueError, IndexError, OverflowError) as error:
            raise InputError(f"{source.name}, line {line}: not a row of {kind}") from error

    def _load_table(self, table: Table) -> None:
        for row in table.read(COINR_COLUMNS):
            cells = row.cells
            try:
                taxid = int(cells["taxid"])
                # A taxon has one row for each id that was merged into it.
                self._add("nodes", [(taxid, int(cells["parent"]), cells.get("rank", ""), 0)])
                synonyms = filter(None, map(str.strip, cells.get("synonyms", "").split(";")))
                self._add("names", [(taxid, cells["name"], 1), *((taxid, name, 0) for name in synonyms)])
                self._add("retired", [(int(cells["old"]), taxid)] if "old" in cells else [])
            except (KeyError, ValueError, OverflowError) as error:
                raise InputError(f"{row.origin}: not a row of a COInr taxonomy") from error

    def _add(self, table: str, rows: Iterable[tuple[object, ...]]) -> None:
        width = {"nodes": 4, "names": 3, "retired": 2}[table]
        try:
            self._db.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * width)})", rows)
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot hold the taxonomy in the temporary folder: {error}") from error


def _storable(name: str) -> str:
    """JSON can hold half of a surrogate pair, and SQLite cannot."""
    return name.encode(errors="replace").decode()
