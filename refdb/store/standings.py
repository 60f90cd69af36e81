"""Give each affected record its standing: whether it counts, under which taxon, and from what place."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from refdb.progress import Progress
from refdb.ranks import RANK_COUNT
from refdb.store.connection import insert_rows
from refdb.store.keys import digest, given_accession, place_key
from refdb.store.twins import Twins, find_twins

_BATCH = 10_000
_PAST_TENSE = {"exclude": "excluded", "relabel": "relabelled", "restore": "restored"}


class _Decision(NamedTuple):
    order: tuple[bool, str, int]  # a station's own decision outranks a release's
    action: str
    taxon_id: int | None
    note: str


class _Lineages:
    """A taxon's names and genetic code as text, for the fingerprint; None for a taxon that is missing."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql
        self._known: dict[int | None, str | None] = {None: ""}

    def text(self, taxon_id: int | None, steps: int = RANK_COUNT) -> str | None:
        if taxon_id not in self._known:
            query = "SELECT parent_id, rank, name, genetic_code FROM taxa WHERE id = ?"
            row = self._sql.execute(query, (taxon_id,)).fetchone() if steps else None
            self._known[taxon_id] = (
                row and f"{self.text(row[0], steps - 1)};{row[1][0]}:{row[2]}:{row[3] or ''}"
            )
        return self._known[taxon_id]


def update_standings(sql: sqlite3.Connection, progress: Progress) -> None:
    """Rewrite the standings of `temp.affected`. Holds are reviewed afterwards."""
    twins, decisions, lineages = find_twins(sql), _decisions(sql), _Lineages(sql)
    total = sql.execute("SELECT count(*) FROM temp.affected").fetchone()[0]
    sql.execute("DELETE FROM standings WHERE record_id IN temp.affected")
    rows = sql.execute(
        "SELECT r.id, r.marker, accession, specimen_key, contaminant, taxon_id, withdrawn, h.digest,"
        " country, locality, latitude, longitude FROM temp.affected a CROSS JOIN records r ON r.id = a.id"
        " CROSS JOIN haplotypes h ON h.id = haplotype_id"
    )
    done = 0
    while batch := rows.fetchmany(_BATCH):
        progress("Counting specimens", done, total)
        done += len(batch)
        standings = []
        for record_id, marker, accession, key, contaminant, taxon_id, withdrawn, haplotype, *where in batch:
            group = twins.get(record_id)
            place = group.place if group else place_key(*where)
            decision = _latest(decisions.get(marker), group.keys if group else (key,))
            if decision and decision.taxon_id is not None:
                taxon_id = decision.taxon_id
            if (lineage := lineages.text(taxon_id)) is None:
                continue
            status, note = _status(record_id, withdrawn, group, decision)
            share = digest(f"{given_accession(accession)}\t{haplotype}\t{lineage}\t{place}\t{contaminant}")
            standings.append((record_id, marker, contaminant, taxon_id, status, note, place, share))
        insert_rows(sql, "INSERT INTO standings", standings)


def _status(
    record_id: int, withdrawn: int, group: Twins | None, decision: _Decision | None
) -> tuple[str, str | None]:
    if withdrawn:
        return "withdrawn", "its source no longer has it"
    if group and group.chosen_id != record_id:
        return "duplicate", f"the same specimen as the record {group.chosen_accession}"
    if decision:
        return "excluded" if decision.action == "exclude" else "counted", decision.note
    return "counted", None


def _decisions(sql: sqlite3.Connection) -> dict[str, dict[str, _Decision]]:
    """The decision in force, by marker and key."""
    latest: dict[str, dict[str, _Decision]] = defaultdict(dict)
    for number, marker, key, action, taxon_id, reason, date, released in sql.execute(
        "SELECT id, marker, specimen_key, action, taxon_id, reason, decided_at, released FROM decisions"
        " WHERE undone_at IS NULL ORDER BY NOT released, decided_at, id"
    ):
        note = f"{_PAST_TENSE[action]} on {date[:10]}: {reason}"
        latest[marker][key] = _Decision((not released, date, number), action, taxon_id, note)
    return latest


def _latest(decisions: dict[str, _Decision] | None, keys: Iterable[str]) -> _Decision | None:
    return max((decisions[key] for key in keys if key in decisions), default=None) if decisions else None
