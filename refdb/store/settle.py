"""Work out all that follows from the rows in `pending`, at a cost that grows with the change."""

import json
import sqlite3
from typing import TYPE_CHECKING

from refdb.progress import Progress
from refdb.store.counts import update_counts
from refdb.store.keys import digest, specimen_key
from refdb.store.records import STATUSES
from refdb.store.standings import update_standings

if TYPE_CHECKING:
    from refdb.reference import Reference

_BELOW_CHANGED_TAXA = """(WITH RECURSIVE below (id) AS (
    SELECT item FROM pending WHERE kind = 'taxon'
    UNION SELECT taxa.id FROM taxa JOIN below ON taxa.parent_id = below.id
) SELECT id FROM below)"""


def settle(reference: "Reference", progress: Progress) -> None:
    from refdb.store.holds import review_holds  # it loads kernels

    sql = reference.sql
    _complete_rows(sql)
    _gather_affected(sql)
    touched = _taxa_of_affected(sql)
    update_standings(sql, progress)
    touched |= _taxa_of_affected(sql)
    review_holds(sql, touched, progress)
    # Indexes hold row ids, so they go stale when rows are replaced by others of the same content.
    renumbered = {row[0] for row in sql.execute(f"SELECT DISTINCT item FROM {_pending('removed from')}")}
    sql.execute("DELETE FROM pending")
    sql.execute("DELETE FROM temp.affected")
    for marker in sorted({marker for marker, _ in touched}):
        old = reference.fingerprint(marker)
        update_counts(sql, marker)
        new = _update_marker(sql, marker)
        if new == old and marker not in renumbered:
            continue
        if new:
            from refdb.derived import refresh

            progress(f"Indexing {marker}", 0, None)
            refresh(reference, marker)
        else:
            sql.execute("DELETE FROM depth WHERE marker = ?", (marker,))
        sql.execute("DELETE FROM derived WHERE marker = ? AND fingerprint != ?", (marker, new))


def marker_state(sql: sqlite3.Connection, marker: str) -> tuple[str, dict[str, int]]:
    """The fingerprint, empty if nothing counts, and the tally of statuses.

    The fingerprint is the sum of the counted records' digests, so their order does not matter.
    """
    high, low, counted, panel = sql.execute(
        "SELECT sum(digest >> 32), sum(digest & 0xffffffff), count(*), sum(contaminant != 0)"
        " FROM standings WHERE marker = ? AND status = 'counted'",
        (marker,),
    ).fetchone()
    tally = dict.fromkeys(STATUSES, 0) | {"counted": counted - (panel or 0), "contaminants": panel or 0}
    aside = "SELECT status, count(*) FROM standings WHERE status != 'counted' AND marker = ? GROUP BY status"
    tally.update(sql.execute(aside, (marker,)))
    return f"{((high << 32) + low) % 2**64:016x}" if counted else "", tally


def _update_marker(sql: sqlite3.Connection, marker: str) -> str:
    fingerprint, tally = marker_state(sql, marker)
    sql.execute("DELETE FROM markers WHERE name = ?", (marker,))
    if any(tally.values()):
        sql.execute("INSERT INTO markers VALUES (?, ?, ?)", (marker, fingerprint, json.dumps(tally)))
    return fingerprint


def _pending(kind: str) -> str:
    return f"(SELECT item FROM pending WHERE kind = '{kind}')"


def _complete_rows(sql: sqlite3.Connection) -> None:
    """Fill in the columns that another tool cannot compute, and drop sequences that no record has."""
    edited = sql.execute(f"SELECT id, upper(sequence) FROM haplotypes WHERE id IN {_pending('haplotype')}")
    sql.executemany(
        "UPDATE haplotypes SET sequence = ?, digest = ? WHERE id = ?",
        [(sequence, digest(sequence), haplotype_id) for haplotype_id, sequence in edited],
    )
    keyed = sql.execute(
        "SELECT id, accession, specimen_key FROM records"
        f" WHERE id IN {_pending('record')} AND specimen_key IS NOT accession"
    )
    sql.executemany(
        "UPDATE records SET specimen_key = ? WHERE id = ?",
        [(key, record_id) for record_id, accession, old in keyed if (key := specimen_key(accession)) != old],
    )
    sql.execute(
        f"DELETE FROM haplotypes WHERE id IN {_pending('old haplotype')}"
        " AND NOT EXISTS (SELECT 1 FROM records WHERE haplotype_id = haplotypes.id)"
    )


def _gather_affected(sql: sqlite3.Connection) -> None:
    """Fill `temp.affected` with the changed records, and the other records of their specimens."""
    sql.execute("CREATE TEMP TABLE IF NOT EXISTS affected (id INTEGER PRIMARY KEY)")

    def add(query: str) -> int:
        return sql.execute(f"INSERT OR IGNORE INTO temp.affected {query}").rowcount

    add(f"SELECT item FROM {_pending('record')}")
    add(f"SELECT id FROM records WHERE specimen_key IN {_pending('key')}")
    add(f"SELECT record_id FROM aliases WHERE alias IN {_pending('key')}")
    add(f"SELECT id FROM records WHERE haplotype_id IN {_pending('haplotype')}")
    add(f"SELECT record_id FROM standings WHERE taxon_id IN {_BELOW_CHANGED_TAXA}")
    add(f"SELECT id FROM records WHERE taxon_id IN {_pending('taxon')}")
    if sql.execute("SELECT 1 FROM records WHERE id NOT IN temp.affected LIMIT 1").fetchone() is None:
        return
    mine = "temp.affected a CROSS JOIN records r ON r.id = a.id CROSS JOIN"
    while add(
        f"SELECT o.id FROM {mine} records o ON o.specimen_key = r.specimen_key AND o.id != r.id"
        f" UNION ALL SELECT record_id FROM {mine} aliases ON alias = r.specimen_key"
        " UNION ALL SELECT o.id FROM temp.affected a CROSS JOIN aliases ON record_id = a.id"
        " CROSS JOIN records o ON o.specimen_key = alias"
    ):
        pass


def _taxa_of_affected(sql: sqlite3.Connection) -> set[tuple[str, int]]:
    return set(sql.execute("SELECT marker, taxon_id FROM standings WHERE record_id IN temp.affected"))
