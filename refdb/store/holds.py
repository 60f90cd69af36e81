"""Hold for review a sequence that is plainly foreign to its species.

Left in, it would inflate θ and let wrong queries pass the membership test. Real species have deep splits,
and holding a true member costs accuracy, so the rule asks for much: a tight core of at least four fifths of
the specimens, and a sequence far outside it. Milder cases are for the audit.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from refdb.progress import Progress
from refdb.search.pairwise import distances
from refdb.sequence import Codes, encode
from refdb.store.connection import LISTED, listed

CORE_SHARE = 0.8
MIN_SPECIMENS = 5
MIN_DISTANCE = 0.07
MIN_DIFFERENCES = 20
MIN_RATIO = 3.0  # of the distance to the core's own radius
_CHANCE_DISTANCE = 0.3
_WHOLE_LENGTH = 400


def review_holds(sql: sqlite3.Connection, touched: Collection[tuple[str, int]], progress: Progress) -> None:
    """Decide afresh for these markers and taxa, so that a hold depends on content and not on history."""
    taxa = defaultdict(list)
    for marker, taxon_id in touched:
        taxa[marker].append(taxon_id)
    for marker, taxon_ids in taxa.items():
        chosen = f"marker = ? AND taxon_id IN {LISTED} AND NOT contaminant"
        values = marker, listed(taxon_ids)
        sql.execute(
            f"UPDATE standings SET status = 'counted', note = NULL WHERE {chosen} AND status = 'held'", values
        )
        deep = sql.execute(
            f"SELECT taxon_id FROM standings WHERE {chosen} AND status = 'counted' GROUP BY taxon_id"
            f" HAVING count(*) >= {MIN_SPECIMENS}"
            " AND (SELECT rank FROM taxa WHERE id = taxon_id) IN ('species', 'subspecies')",
            values,
        ).fetchall()
        for done, (taxon_id,) in enumerate(deep):
            if done % 500 == 0:
                progress("Checking species", done, len(deep))
            _review(sql, marker, taxon_id)


def _review(sql: sqlite3.Connection, marker: str, taxon_id: int) -> None:
    haplotypes = sql.execute(
        "SELECT haplotype_id, count(*), (SELECT sequence FROM haplotypes WHERE id = haplotype_id)"
        " FROM specimens WHERE taxon_id = ? AND marker = ? AND NOT contaminant GROUP BY haplotype_id",
        (taxon_id, marker),
    ).fetchall()
    if len(haplotypes) < 2:
        return
    haplotypes.sort(key=lambda row: (-row[1], -len(row[2]), row[2]))
    haplotype_ids, counts, sequences = zip(*haplotypes, strict=True)
    for index, distance in foreign_sequences(sequences, counts).items():
        # A counted record has a note only if a curator has ruled on it.
        sql.execute(
            "UPDATE standings SET status = 'held', note = ? WHERE status = 'counted' AND note IS NULL"
            " AND taxon_id = ? AND NOT contaminant"
            " AND record_id IN (SELECT id FROM records WHERE haplotype_id = ?)",
            (f"differs by {distance:.0%} from the rest of its species", taxon_id, haplotype_ids[index]),
        )


def foreign_sequences(sequences: Collection[str], counts: Collection[int]) -> dict[int, float]:
    """Distances by index, for the foreign ones among distinct sequences that come commonest first."""
    codes = [encode(sequence) for sequence in sequences]
    weights = np.array(counts)
    for centre in codes[:3]:  # the first may itself be foreign
        differences, compared = distances(centre, codes)
        distance = differences / np.maximum(compared, 1)
        far = (distance >= MIN_DISTANCE) & (differences >= MIN_DIFFERENCES)
        if not far.any():
            break
        core = ~far & (2 * compared >= np.minimum(len(centre), [len(each) for each in codes]))
        if weights[core].sum() >= max(CORE_SHARE * weights[core | far].sum(), MIN_SPECIMENS - 1):
            far &= distance >= MIN_RATIO * distance[core].max()
            members = [codes[index] for index in np.flatnonzero(core)]
            nearest = {int(index): _nearest(codes[index], members) for index in np.flatnonzero(far)}
            return {index: apart for index, apart in nearest.items() if apart >= MIN_DISTANCE}
    return {}


def _nearest(suspect: Codes, members: list[Codes]) -> float:
    """The distance to the nearest member that overlaps enough to tell, or 0 if none does."""
    differences, compared = distances(suspect, members)
    distance = differences / np.maximum(compared, 1)
    lengths = np.array([len(member) for member in members])
    # Two fragments from different parts of a barcode align no better than chance does.
    telling = (2 * compared >= len(suspect)) & ((distance < _CHANCE_DISTANCE) | (lengths >= _WHOLE_LENGTH))
    return float(distance[telling].min()) if telling.any() else 0.0
