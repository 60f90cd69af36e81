"""Keep the totals of species, specimens and records at and below each taxon."""

import sqlite3

_Totals = tuple[int, int, int]


def update_counts(sql: sqlite3.Connection, marker: str) -> None:
    """Writes only the rows that differ."""
    totals = taxon_totals(sql, marker)
    stored = "SELECT taxon_id, species, specimens, records FROM taxon_counts WHERE marker = ?"
    gone = []
    for row in sql.execute(stored, (marker,)):
        total = totals.get(row[0])
        if total is None:
            gone.append((row[0], marker))
        elif total == row[1:]:
            del totals[row[0]]
    sql.executemany("DELETE FROM taxon_counts WHERE taxon_id = ? AND marker = ?", gone)
    sql.executemany(
        "INSERT OR REPLACE INTO taxon_counts VALUES (?, ?, ?, ?, ?)",
        ((taxon_id, marker, *totals[taxon_id]) for taxon_id in sorted(totals)),
    )


def taxon_totals(sql: sqlite3.Connection, marker: str) -> dict[int, _Totals]:
    own = sql.execute(
        "SELECT taxon_id, sum(status = 'counted'), count(*) FROM standings"
        " WHERE marker = ? AND NOT contaminant AND status != 'withdrawn' GROUP BY taxon_id",
        (marker,),
    )
    totals = {taxon_id: (0, specimens, records) for taxon_id, specimens, records in own}
    lowest_first = "instr('subspecies species genus family order class phylum kingdom', ' ' || rank)"
    taxa = sql.execute(f"SELECT id, parent_id, rank = 'species' FROM taxa ORDER BY {lowest_first}")
    for taxon_id, parent_id, is_species in taxa:
        if total := totals.get(taxon_id):
            if is_species and total[1]:
                total = totals[taxon_id] = (1, total[1], total[2])
            if parent_id is not None:
                above = totals.get(parent_id, (0, 0, 0))
                totals[parent_id] = (above[0] + total[0], above[1] + total[1], above[2] + total[2])
    return totals
