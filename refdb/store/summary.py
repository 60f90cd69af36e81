"""What a reference holds, from totals that are kept ready."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from refdb.depth import DEPTH_LEVELS
from refdb.reference import Reference

COLUMNS = (
    *("marker", "specimens", "species", *DEPTH_LEVELS),
    *("held", "excluded", "duplicate", "withdrawn", "contaminants", "records", "fingerprint"),
)


@dataclass(frozen=True, slots=True)
class MarkerSummary:
    """`records` is the sum of `specimens`, the four other statuses and the contaminant panel."""

    marker: str
    specimens: int
    species: int
    too_few: int  # this and the next two count species
    low_power: int
    adequate: int
    held: int
    excluded: int
    duplicate: int
    withdrawn: int
    contaminants: int
    records: int
    sources: dict[str, int]
    fingerprint: str

    def row(self) -> dict[str, object]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Summary:
    path: Path
    size: int  # bytes
    fingerprint: str
    simulated: bool
    decisions: int
    markers: list[MarkerSummary]

    def notes(self) -> list[str]:
        """What a user of this reference should know."""
        notes = []
        if self.simulated:
            notes.append("This reference holds simulated records with invented names.")
        if not self.markers:
            notes.append("The reference is empty: add records with `conspec import` or `conspec sync`.")
        if bare := [each.marker for each in self.markers if not each.contaminants]:
            notes.append(
                f"No contaminant panel for {', '.join(bare)}, so contaminants cannot be named as such:"
                " `conspec sync` fetches one, and `conspec import --contaminants` adds your own."
            )
        if held := sum(each.held for each in self.markers):
            notes.append(f"Held for review: {held:,}. `conspec curate list` shows them.")
        return notes


def summarise(reference: Reference) -> Summary:
    with reference.snapshot():
        sql = reference.sql
        sources = sql.execute("SELECT source, marker, count(*) FROM records GROUP BY 1, 2").fetchall()
        markers = []
        for marker, fingerprint, text in sql.execute("SELECT * FROM markers ORDER BY name").fetchall():
            tally = json.loads(text)
            query = "SELECT depth_level, count(*) FROM depth WHERE marker = ? GROUP BY 1"
            levels = dict.fromkeys(DEPTH_LEVELS, 0) | dict(sql.execute(query, (marker,)))
            markers.append(
                MarkerSummary(
                    marker=marker,
                    records=sum(tally.values()),
                    specimens=tally.pop("counted"),
                    species=sum(levels.values()),
                    sources={source: count for source, name, count in sources if name == marker},
                    fingerprint=fingerprint,
                    **levels,
                    **tally,
                )
            )
        decisions = sql.execute("SELECT count(*) FROM decisions WHERE undone_at IS NULL").fetchone()[0]
        size = reference.path.stat().st_size
        return Summary(reference.path, size, reference.fingerprint(), reference.simulated, decisions, markers)
