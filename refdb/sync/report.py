"""What a sync changed, found by comparing the reference before and after."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from refdb.ranks import RANK_COUNT

KINDS = ("added", "changed", "renamed", "withdrawn", "held", "skipped", "depth_level", "new_species")
_DETAILS = ("accession", "haplotype_id", "voucher", "country", "locality", "latitude", "longitude")
_WORDS = {"accession": "version", "haplotype_id": "sequence", "latitude": "position", "longitude": "position"}


class Change(NamedTuple):
    change: str  # one of KINDS
    marker: str
    source: str
    accession: str
    species: str
    detail: str


class Plan(NamedTuple):
    recipe: str
    listed: int
    detail: str


COLUMNS = Change._fields


@dataclass
class SyncReport:
    dry_run: bool = False
    plans: list[Plan] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    panel_records: int = 0  # added to the contaminant panel, and not among the changes
    notes: list[str] = field(default_factory=list)

    def counts(self) -> dict[str, int]:
        return dict.fromkeys(KINDS, 0) | Counter(change.change for change in self.changes)

    def rows(self) -> Iterator[dict[str, str]]:
        return (change._asdict() for change in self.changes)

    def summary(self) -> list[str]:
        lines = [f"{plan.recipe}: {plan.detail}." for plan in self.plans]
        counts = self.counts()
        if self.dry_run:
            lines.append("This was a dry run: no record was downloaded and nothing was changed.")
        else:
            shown = [kind for kind in KINDS[:6] if counts[kind] or kind in KINDS[:4]]
            lines.append(f"Records: {', '.join(f'{counts[kind]:,} {kind}' for kind in shown)}.")
            lines.append(
                f"Species: {counts['new_species']:,} new, {counts['depth_level']:,} changed depth level."
            )
        if self.panel_records:
            lines.append(f"Contaminant panel: {self.panel_records:,} records added.")
        return lines + self.notes


class Snapshot:
    """The state of a reference at the start of a transaction."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql
        self._lineage = _Lineages(sql).of
        self._levels = _levels(sql)
        sql.execute("DROP TABLE IF EXISTS temp.before")
        details = ", ".join(_DETAILS)
        sql.execute(
            f"CREATE TEMP TABLE before (id INTEGER PRIMARY KEY, taxon_id, raw_name, status, {details})"
        )
        sql.execute(
            f"INSERT INTO temp.before SELECT id, r.taxon_id, raw_name, status, {details}"
            " FROM records r JOIN standings ON record_id = id WHERE source IN ('ncbi', 'bold')"
        )

    def changes(self, reasons: dict[int, str]) -> Iterator[Change]:
        """Call after settling. `reasons` says why records were withdrawn, by their id."""
        lineage = _Lineages(self._sql).of
        rows = self._sql.execute(
            "SELECT r.id, r.marker, source, r.accession, r.taxon_id, r.raw_name, s.status, note, b.taxon_id,"
            f" b.raw_name, b.status, {', '.join(f'r.{column} IS NOT b.{column}' for column in _DETAILS)}"
            " FROM records r JOIN standings s ON record_id = r.id LEFT JOIN temp.before b ON b.id = r.id"
            " WHERE source IN ('ncbi', 'bold') AND NOT r.contaminant ORDER BY r.marker, r.accession"
        )
        for record_id, marker, source, accession, taxon, name, status, note, *before in rows:
            old_taxon, old_name, old_status, *differs = before
            found = {}
            if status == "withdrawn":
                if old_status != status:
                    found["withdrawn"] = reasons.get(record_id, "")
            elif old_status in (None, "withdrawn"):
                found["added"] = "back after a withdrawal" if old_status else note or ""
            else:
                if renaming := _renaming(self._lineage(old_taxon), lineage(taxon), old_name, name):
                    found["renamed"] = renaming
                words = [
                    _WORDS.get(column, column) for column, new in zip(_DETAILS, differs, strict=True) if new
                ]
                if words:
                    found["changed"] = ", ".join(dict.fromkeys(words))
            if status == "held" != old_status:
                found["held"] = note
            for kind, detail in found.items():
                yield Change(kind, marker, source, accession, lineage(taxon)[-1], detail)
        yield from self._depth_changes()

    def _depth_changes(self) -> Iterator[Change]:
        levels = _levels(self._sql)
        for key, (name, _, _) in sorted((self._levels | levels).items(), key=lambda item: item[1]):
            _, old, had = self._levels.get(key, (name, "absent", 0))
            _, new, has = levels.get(key, (name, "absent", 0))
            if old != new:
                kind = "depth_level" if had else "new_species"
                yield Change(kind, key[0], "", "", name, f"{old} ({had:,}) to {new} ({has:,})")


class _Lineages:
    """The names from the top down to each taxon, as they are now."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._taxa = {row[0]: row[1:] for row in sql.execute("SELECT id, parent_id, name FROM taxa")}
        self.of = cache(self._names)

    def _names(self, taxon_id: int) -> list[str]:
        names: list[str] = []
        while taxon_id in self._taxa and len(names) < RANK_COUNT:
            taxon_id, name = self._taxa[taxon_id]
            names.insert(0, name)
        return names


def _levels(sql: sqlite3.Connection) -> dict[tuple[str, int], tuple[str, str, int]]:
    query = "SELECT marker, id, name, depth_level, specimens FROM depth JOIN taxa ON id = species_id"
    return {row[:2]: row[2:] for row in sql.execute(query)}


def _renaming(old: list[str], new: list[str], old_name: str, new_name: str) -> str:
    if old[-1] != new[-1]:
        return f"was {old[-1]}"
    if left := [name for name in old if name not in new]:
        return f"moved out of {', '.join(left)}"
    return f"was {old_name}, now {new_name}" if old_name != new_name else ""
