"""The records behind the audit's findings, and those that the store does not count."""

from collections.abc import Iterator
from typing import NamedTuple

from refdb.reference import Reference
from refdb.store.connection import LISTED, listed


class Counted(NamedTuple):
    record_id: int
    accession: str
    decided: bool


class Dispute(NamedTuple):
    """Two records of one specimen, of which the second is not counted."""

    record_id: int
    accession: str
    taxon_id: int
    other_accession: str
    other_taxon_id: int


def counted_records(
    reference: Reference, marker: str, haplotype_ids: list[int]
) -> dict[tuple[int, int], list[Counted]]:
    """By taxon id and haplotype id. A counted record has a note only if a curator has decided on it."""
    rows = reference.sql.execute(
        "SELECT s.taxon_id, haplotype_id, r.id, accession, note IS NOT NULL"
        " FROM records r CROSS JOIN standings s ON s.record_id = r.id"
        f" WHERE haplotype_id IN {LISTED} AND status = 'counted' AND s.marker = ? AND NOT s.contaminant"
        " ORDER BY accession",
        (listed(haplotype_ids), marker),
    )
    records: dict[tuple[int, int], list[Counted]] = {}
    for taxon_id, haplotype_id, *record in rows:
        records.setdefault((taxon_id, haplotype_id), []).append(Counted(*record))
    return records


def disputes(reference: Reference, marker: str) -> Iterator[Dispute]:
    """Specimens that two sources give to different species or genera."""
    rows = reference.sql.execute(
        """WITH links (one, other) AS MATERIALIZED (
            SELECT record_id, id FROM aliases JOIN records ON specimen_key = alias
        )
        SELECT DISTINCT kept.record_id, k.accession, kept.taxon_id, t.accession, twin.taxon_id
        FROM (SELECT one, other FROM links UNION ALL SELECT other, one FROM links)
        CROSS JOIN standings twin ON twin.record_id = other CROSS JOIN standings kept ON kept.record_id = one
        CROSS JOIN records k ON k.id = one CROSS JOIN records t ON t.id = other
        WHERE twin.status = 'duplicate' AND kept.status = 'counted' AND kept.note IS NULL
        AND instr(twin.note, k.accession) AND twin.taxon_id != kept.taxon_id
        AND kept.marker = ?1 AND twin.marker = ?1 AND NOT kept.contaminant ORDER BY t.accession""",
        (marker,),
    ).fetchall()
    for dispute in map(Dispute._make, rows):
        ours, theirs = (reference.taxon(each).lineage for each in (dispute.taxon_id, dispute.other_taxon_id))
        if any(
            ours[rank] != theirs[rank] for rank in ("genus", "species") if rank in ours and rank in theirs
        ):
            yield dispute
