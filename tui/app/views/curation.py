"""Suspect records and a curator's decisions."""

from typing import TYPE_CHECKING

from refdb.curation import Decision
from tui.app.lines import BLANK, BOLD, DIM, GOOD, WARN, Line, facts, wrap
from tui.app.widgets.table import Column

if TYPE_CHECKING:
    from assign.audit import Suspect

DONE = {"exclude": "excluded", "relabel": "relabelled", "restore": "kept"}


def decision_text(decision: Decision) -> str:
    return DONE[decision.action] + (f" as {decision.taxon}" if decision.taxon else "")


LOG_COLUMNS: list[Column[Decision]] = [
    Column("Date", 10, lambda decision: decision.date[:10], lambda decision: decision.id),
    Column(
        "Record",
        12,
        lambda decision: decision.accession,
        lambda decision: decision.accession,
        grow=1,
        is_id=True,
    ),
    Column("Decision", 24, decision_text, decision_text, grow=3),
    Column(
        "State",
        10,
        lambda decision: [(decision.state.partition(" 2")[0], GOOD if decision.state == "in force" else DIM)],
    ),
]


def about_suspect(suspect: "Suspect", decision: Decision | None, width: int) -> list[Line]:
    label = (f" {suspect.kind.replace('_', ' ').upper()}? ", f"bold reverse {WARN}")
    pairs = [("Filed as", suspect.name), ("Evidence", suspect.evidence)]
    if suspect.proposed:
        pairs.append(("Proposed", suspect.proposed))
    if decision:
        pairs.append(("Decision", f"{decision_text(decision)} on {decision.date[:10]}: {decision.reason}"))
    return [
        [label, (f" {suspect.accession}", BOLD), (f"  {suspect.marker}", DIM)],
        BLANK,
        *facts(pairs, width),
    ]


def about_decision(decision: Decision, width: int) -> list[Line]:
    pairs = [
        ("Reason", decision.reason),
        ("Marker", decision.marker),
        ("Date", decision.date),
        ("State", decision.state),
    ]
    return [
        *wrap(f"{decision.accession}: {decision_text(decision)}", width, BOLD),
        BLANK,
        *facts(pairs, width),
    ]
