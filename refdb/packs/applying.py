"""Write a release's entries into a reference. Rows that are the station's own are never touched."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from refdb.packs.entries import RECORD_COLUMNS, Entry, TaxonPath, set_apart
from refdb.progress import Progress
from refdb.store.keys import digest, given_accession, is_public, specimen_key
from refdb.taxonomy.tree import Claimant, Tree

_WRITTEN = ("haplotype_id", "taxon_id", *RECORD_COLUMNS)


def apply_entries(sql: sqlite3.Connection, changes: Iterable[Entry], progress: Progress) -> Counter[str]:
    """Within a transaction. Counts the records added, changed and removed, and the decisions."""
    writer = _Writer(sql)
    write: dict[str, Callable[..., None]] = {
        "taxon": writer.taxon,
        "record": writer.record,
        "decision": writer.decision,
    }
    for done, (key, value) in enumerate(changes):
        if done % 1000 == 0:
            progress("Writing records", done, None)
        write[key[0]](value, *key[1:])
    return writer.counts


class _Writer:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self.counts: Counter[str] = Counter()
        self._sql = sql
        self._tree = Tree(sql)
        self._ids: dict[str, int] = {}
        # With no taxa to join, the release's tree is copied as it stands.
        self._is_blank = self._value("SELECT 1 FROM taxa") is None

    def taxon(self, value: dict[str, Any] | None, path: TaxonPath) -> None:
        if value is None:
            return  # the station's records may stand under it
        if self._is_blank:
            parent = self._taxon_id(path[:-1]) if len(path) > 1 else None
            self._ids[_text(path)] = taxon_id = self._value(
                "INSERT INTO taxa (parent_id, rank, name, genetic_code, ncbi_taxid, source)"
                " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
                *(parent, *path[-1], value["genetic_code"], value["ncbi_taxid"], value["source"]),
            )
            synonyms = [(name, taxon_id) for name in value["synonyms"]]
            self._sql.executemany("INSERT OR IGNORE INTO synonyms VALUES (?, ?)", synonyms)
        else:
            claimant = Claimant(value["source"], current=True)
            node = self._tree.place(dict(path), claimant, value["ncbi_taxid"])
            self._tree.set_genetic_code(node, value["genetic_code"], claimant)
            self._tree.add_synonyms(node, {node.rank: value["synonyms"]})

    def record(
        self, value: dict[str, Any] | None, marker: str, source: str, contaminant: int, accession: str
    ) -> None:
        keys = specimen_key(accession), accession, set_apart(accession), given_accession(accession)
        namesakes = self._sql.execute(
            "SELECT id, accession, source, released, haplotype_id FROM records"
            " WHERE specimen_key IN (?, ?, ?, ?) AND marker = ? AND contaminant = ?",
            (*keys, marker, contaminant),
        ).fetchall()
        mine = ((accession, source, 1), (set_apart(accession), source, 1))
        record_id = next((row[0] for row in namesakes if row[1:4] in mine), None)
        if value is None:
            return self._remove(record_id)
        haplotype = self._haplotype_id(marker, value["sequence"])
        cells = (haplotype, self._taxon_id(value["taxon"]), *(value[column] for column in RECORD_COLUMNS))
        own = {row[1]: row[4] for row in namesakes if not row[3]}
        aliases = set(value["aliases"])
        if own.get(given_accession(accession)) == haplotype and given_accession(accession) != accession:
            aliases.add(given_accession(accession))  # the station's voucher, which the curator renumbered
        if record_id is None:
            key = value["key"]
            if own.get(accession, haplotype) != haplotype and not is_public(key):
                key = accession = set_apart(accession)
            record_id = self._value(
                f"INSERT INTO records (released, marker, source, contaminant, accession, specimen_key,"
                f" {', '.join(_WRITTEN)}) VALUES (1{', ?' * (5 + len(_WRITTEN))}) RETURNING id",
                *(marker, source, contaminant, accession, key, *cells),
            )
            self.counts["added"] += 1
        else:
            columns, marks = ", ".join(_WRITTEN), ", ".join("?" * len(_WRITTEN))
            self.counts["changed"] += self._sql.execute(
                f"UPDATE records SET ({columns}) = ({marks}) WHERE id = ? AND ({columns}) IS NOT ({marks})",
                (*cells, record_id, *cells),
            ).rowcount
            self._sql.execute("DELETE FROM aliases WHERE record_id = ?", [record_id])
        self._sql.executemany("INSERT INTO aliases VALUES (?, ?)", [(record_id, a) for a in sorted(aliases)])

    def _remove(self, record_id: int | None) -> None:
        """A record that one of the station's own recipes also fetched becomes the station's."""
        self._sql.execute(
            "UPDATE records SET released = 0 WHERE id = ? AND EXISTS (SELECT 1 FROM recipes CROSS JOIN"
            " recipe_records r ON recipe_id = recipes.id AND r.accession = specimen_key"
            " WHERE (recipes.source, recipes.marker) = (records.source, records.marker))",
            [record_id],
        )
        deleted = self._sql.execute("DELETE FROM records WHERE id = ? AND released", [record_id])
        self.counts["removed"] += deleted.rowcount

    def decision(self, value: dict[str, Any] | None, marker: str, key: str) -> None:
        self.counts["decisions"] += 1
        apart = set_apart(key)
        self._sql.execute(
            "DELETE FROM decisions WHERE released AND marker = ? AND specimen_key IN (?, ?)",
            (marker, key, apart),
        )
        if value is not None:
            is_apart = self._value(
                "SELECT 1 FROM records WHERE specimen_key = ? AND marker = ?", apart, marker
            )
            taxon_id = value["taxon"] and self._taxon_id(value["taxon"])
            self._sql.execute(
                "INSERT INTO decisions (marker, specimen_key, action, taxon_id, reason, decided_at, released)"
                " VALUES (?, ?, ?, ?, ?, ?, 1)",
                (
                    marker,
                    apart if is_apart else key,
                    value["action"],
                    taxon_id,
                    value["reason"],
                    value["decided_at"],
                ),
            )

    def _taxon_id(self, path: TaxonPath) -> int:
        """The taxon with this very lineage; else the station has refined it, and its tree finds the place."""
        if (text := _text(path)) not in self._ids:
            found = None
            for rank, name in path:
                query = "SELECT id FROM taxa WHERE name = ? AND rank = ? AND +parent_id IS ?"
                if (found := self._value(query, name, rank, found)) is None:
                    found = self._tree.place(dict(path), Claimant()).id
                    break
            self._ids[text] = int(found or 0)
        return self._ids[text]

    def _haplotype_id(self, marker: str, sequence: str) -> int:
        values = digest(sequence), marker, sequence
        found = self._value(
            "SELECT id FROM haplotypes WHERE digest = ? AND marker = ? AND sequence = ?", *values
        )
        insert = "INSERT INTO haplotypes (digest, marker, sequence) VALUES (?, ?, ?) RETURNING id"
        return int(found or self._value(insert, *values))

    def _value(self, query: str, *values: object) -> Any:
        row = self._sql.execute(query, values).fetchone()
        return row and row[0]


def _text(path: TaxonPath) -> str:
    return "\t".join(map(":".join, path))
