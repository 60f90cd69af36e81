"""Find taxa by id, name, prefix or parent."""

import re
import sqlite3
from dataclasses import dataclass

from refdb.errors import UnknownTaxonError
from refdb.ranks import RANK_COUNT, RANKS
from refdb.taxonomy.lineages import accepted_kingdom
from refdb.taxonomy.names import abbreviated, parse_name, tidy

# `taxon_id IN {SUBTREE}`, with a taxon's id as the parameter, selects it and all below it.
SUBTREE = """(WITH RECURSIVE below (id) AS (
    SELECT ? UNION SELECT taxa.id FROM taxa JOIN below ON taxa.parent_id = below.id
) SELECT id FROM below)"""

_QUALIFIED = re.compile(r"(.+) \(([^()]+)\)")
_LAST_CHARACTER = "\U0010ffff"


@dataclass(frozen=True, slots=True)
class Taxon:
    id: int
    rank: str
    name: str
    lineage: dict[str, str]  # from the top down to the taxon itself; a rank with no name is absent


@dataclass(frozen=True, slots=True)
class Branch:
    """A taxon in the tree, with totals at and below it. Over several markers, `species` is the largest."""

    id: int
    rank: str
    name: str
    species: int
    specimens: int
    has_children: bool


def taxon(sql: sqlite3.Connection, taxon_id: int) -> Taxon:
    path: list[tuple[str, str]] = []
    step: int | None = taxon_id if abs(taxon_id) < 2**63 else None
    while step is not None and len(path) < RANK_COUNT:
        row = sql.execute("SELECT parent_id, rank, name FROM taxa WHERE id = ?", (int(step),)).fetchone()
        if row is None:
            break
        step = row[0]
        path.append(row[1:])
    if not path:
        raise UnknownTaxonError(f"no taxon has the id {taxon_id}")
    return Taxon(int(taxon_id), *path[0], dict(reversed(path)))


def taxon_name(sql: sqlite3.Connection, taxon_id: int) -> str:
    """One query, where `taxon` takes one for each rank."""
    row = sql.execute("SELECT name FROM taxa WHERE id = ?", (int(taxon_id),)).fetchone()
    return str(row[0]) if row else taxon(sql, taxon_id).name


def taxa_named(sql: sqlite3.Connection, name: str, rank: str | None = None) -> list[Taxon]:
    """Every taxon that a name may mean: as typed, else without its author, else as a synonym."""
    name = tidy(name)
    if (qualified := _QUALIFIED.fullmatch(name)) and (
        found := _within(sql, qualified[1], qualified[2], rank)
    ):
        return found
    parsed = parse_name(name)
    spellings = [name, accepted_kingdom(name), parsed.subspecies or parsed.species]
    for query in ("SELECT id FROM taxa WHERE name = ?", "SELECT taxon_id FROM synonyms WHERE name = ?"):
        for spelling in dict.fromkeys(filter(None, spellings)):
            found = [taxon(sql, row[0]) for row in sql.execute(query, (spelling,)).fetchall()]
            if found := [each for each in found if rank in (None, each.rank)]:
                return found
    if rank == "species" and parsed.subspecies and parsed.species:
        return taxa_named(sql, parsed.species, rank)
    return []


def find_taxon(sql: sqlite3.Connection, name: str, rank: str | None = None) -> Taxon:
    found = taxa_named(sql, name, rank)
    if len(found) > 1:
        found = [each for each in found if _has_records(sql, each.id)] or found
    if len(found) == 1:
        return found[0]
    name = tidy(name)
    if found:
        choices = " or ".join(f'"{label}"' for label in distinct_labels(found))
        raise UnknownTaxonError(f'"{name}" names {len(found)} taxa: write {choices}')
    if rank and (others := taxa_named(sql, name)):
        raise UnknownTaxonError(f'"{others[0].name}" is of rank {others[0].rank}, but a {rank} is needed')
    close = suggestions(sql, name, rank)
    hint = f"; did you mean {' or '.join(close)}?" if close else ""
    raise UnknownTaxonError(f'the reference has no {rank or "taxon"} "{name}"{hint}')


def distinct_labels(homonyms: list[Taxon]) -> list[str]:
    """Names that `find_taxon` tells apart: each with a higher taxon, or a rank or id, that is its alone."""
    labels = []
    for one in homonyms:
        taken = {mark for other in homonyms if other is not one for mark in _marks(other)}
        labels.append(f"{one.name} ({next(mark for mark in _marks(one) if mark not in taken)})")
    return sorted(labels)


def suggestions(sql: sqlite3.Connection, name: str, rank: str | None = None, limit: int = 3) -> list[str]:
    """The names nearest in spelling, best first."""
    from difflib import SequenceMatcher

    if short := abbreviated(tidy(name)):
        query = (
            "SELECT DISTINCT name FROM taxa WHERE name BETWEEN ?1 AND ?1 || ?2 AND coalesce(?3, rank) = rank"
            " AND substr(name, instr(name, ' ') + 1) = ?4 ORDER BY name LIMIT ?5"
        )
        return [row[0] for row in sql.execute(query, (short[0], _LAST_CHARACTER, rank, short[1], limit))]
    name = tidy(name)[:100].lower()
    # One slip spares the start or the end of a name, which keeps the candidates few in a large reference.
    edge = max(2, min(5, len(name) // 3))
    candidates = sql.execute(
        "SELECT DISTINCT name FROM taxa WHERE coalesce(?1, rank) = rank AND abs(length(name) - ?2) < 4"
        " AND (name BETWEEN ?3 AND ?3 || ?4 OR substr(name, -?5) = ?6 COLLATE NOCASE)",
        (rank, len(name), name[:edge], _LAST_CHARACTER, edge, name[-edge:]),
    )
    triples = {name[start : start + 3] for start in range(len(name))}
    names = [row[0] for row in candidates]
    names.sort(key=lambda each: -sum(map(each.lower().__contains__, triples)))
    scored = sorted((-SequenceMatcher(None, name, each.lower()).ratio(), each) for each in names[:200])
    return [each for score, each in scored[:limit] if -score >= max(0.75, -scored[0][0] - 0.1)]


def search_taxa(sql: sqlite3.Connection, text: str, rank: str | None, limit: int) -> list[Taxon]:
    searches = (
        "taxa WHERE name BETWEEN :text AND :text || :last",
        "synonyms JOIN taxa ON id = taxon_id WHERE synonyms.name BETWEEN :text AND :text || :last",
        "taxa WHERE instr(lower(name), ' ' || lower(:text))",
    )
    values = {"text": tidy(text), "last": _LAST_CHARACTER, "rank": rank, "limit": limit}
    found: dict[int, None] = {}
    for search in searches:
        if len(found) < limit:
            query = (
                f"SELECT id FROM {search} AND coalesce(:rank, rank) = rank"
                " AND EXISTS (SELECT 1 FROM taxon_counts c WHERE c.taxon_id = id)"
                " ORDER BY taxa.name LIMIT :limit"
            )
            found.update(dict.fromkeys(row[0] for row in sql.execute(query, values)))
    return [taxon(sql, taxon_id) for taxon_id in list(found)[:limit]]


def children(sql: sqlite3.Connection, taxon_id: int | None, marker: str | None) -> list[Branch]:
    rows = sql.execute(
        """SELECT id, rank, name, max(species), sum(specimens), EXISTS (
            SELECT 1 FROM taxa child JOIN taxon_counts c ON c.taxon_id = child.id
            WHERE child.parent_id = taxa.id AND coalesce(?2, c.marker) = c.marker
        )
        FROM taxa JOIN taxon_counts ON taxon_id = id
        WHERE parent_id IS ?1 AND coalesce(?2, marker) = marker GROUP BY id ORDER BY name""",
        (taxon_id, marker),
    )
    branches = [Branch(row[0], row[1], row[2], row[3], row[4], bool(row[5])) for row in rows]
    return sorted(branches, key=lambda branch: RANKS.index(branch.rank))


def _marks(one: Taxon) -> list[str]:
    above = [name for rank, name in reversed(one.lineage.items()) if rank != one.rank]
    return [*above, one.rank, f"id {one.id}"]


def _within(sql: sqlite3.Connection, name: str, mark: str, rank: str | None) -> list[Taxon]:
    mark = (accepted_kingdom(mark) or mark).lower()
    return [one for one in taxa_named(sql, name, rank) if mark in map(str.lower, _marks(one))]


def _has_records(sql: sqlite3.Connection, taxon_id: int) -> bool:
    return sql.execute("SELECT 1 FROM taxon_counts WHERE taxon_id = ?", (taxon_id,)).fetchone() is not None
