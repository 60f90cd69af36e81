"""A curator's decisions. Each has a reason and a date, can be undone, and outlives syncs and imports."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from refdb.errors import InputError, UnknownTaxonError
from refdb.reference import Reference, Taxon
from refdb.store.connection import LISTED, listed
from refdb.store.keys import specimen_key
from refdb.store.records import Record, find_records, get_record
from refdb.taxonomy.lineages import clean_lineage
from refdb.taxonomy.lookup import suggestions, taxa_named
from refdb.taxonomy.names import abbreviated, is_open, parse_name
from refdb.taxonomy.tree import Claimant, Tree

COLUMNS = ("id", "date", "action", "accession", "marker", "taxon", "reason", "state")

# One record or several, each by its accession or its row id.
Records = str | int | Iterable[str | int]


@dataclass(frozen=True, slots=True)
class Decision:
    id: int
    date: str
    action: str  # exclude, relabel or restore
    accession: str  # without its version
    marker: str
    taxon: str | None  # the new name, for a relabelling
    reason: str
    state: str  # "in force", "superseded" by a later decision, or "undone" with the date

    def row(self) -> dict[str, object]:
        return asdict(self)


def exclude(reference: Reference, records: Records, reason: str, marker: str | None = None) -> list[Decision]:
    """Stop counting specimens, whichever sources hold them."""
    with reference.transaction():
        return _decide(reference, _chosen(reference, records, marker), "exclude", reason)


def relabel(
    reference: Reference,
    records: Records,
    name: str | int,
    reason: str,
    marker: str | None = None,
    *,
    new: bool = False,
) -> list[Decision]:
    """Count specimens under another taxon, given by name or id. `Aus sp.` means the genus.

    A name that the reference lacks may be a slip, so it takes `new` to add one.
    """
    with reference.transaction():
        chosen = _chosen(reference, records, marker)
        taxon = reference.taxon(name) if isinstance(name, int) else _target(reference, name, new)
        return _decide(reference, chosen, "relabel", reason, taxon.id)


def restore(reference: Reference, records: Records, reason: str, marker: str | None = None) -> list[Decision]:
    """Count specimens under their source's name again, also those held for review."""
    with reference.transaction():
        chosen = _chosen(reference, records, marker)
        for record in chosen:
            if record.status == "withdrawn":
                raise InputError(f"{record.accession}: its source withdrew it; import it to count it again")
        return _decide(reference, chosen, "restore", reason)


def undo(reference: Reference, decision_id: int | None = None) -> Decision:
    """Take back a decision, by default the latest. The one before it on that specimen holds again."""
    with reference.transaction():
        standing = (each for each in reversed(log(reference)) if not each.state.startswith("undone"))
        decision = next((each for each in standing if decision_id in (None, each.id)), None)
        if decision is None:
            which = "no decision" if decision_id is None else f"no decision {decision_id}"
            raise InputError(f"{reference.path}: there is {which} to undo; see `conspec curate log`")
        reference.sql.execute("UPDATE decisions SET undone_at = ? WHERE id = ?", (_now(), decision.id))
        return _read(reference, "d.id = ?", decision.id)[0]


def log(reference: Reference, accession: str | None = None) -> list[Decision]:
    """All decisions, or those on one accession, oldest first."""
    if accession is None:
        return _read(reference, "1")
    keys = [record.specimen_key for record in find_records(reference, accession)] or [specimen_key(accession)]
    return _read(reference, f"specimen_key IN {LISTED}", listed(keys))


def _chosen(reference: Reference, records: Records, marker: str | None) -> list[Record]:
    marker = marker and reference.marker_name(marker, held=True)
    chosen: dict[tuple[str, str], Record] = {}
    for wanted in [records] if isinstance(records, str | int) else records:
        found = (
            find_records(reference, wanted, marker)
            if isinstance(wanted, str)
            else [get_record(reference, wanted)]
        )
        if not found:
            raise InputError(f'{reference.path}: has no {f"{marker} " if marker else ""}record "{wanted}"')
        if len(markers := sorted({record.marker for record in found})) > 1:
            raise InputError(f"{wanted}: has records for {' and '.join(markers)}; choose one with --marker")
        for record in sorted(found, key=lambda each: each.status != "withdrawn"):
            chosen[record.marker, record.specimen_key] = record
    return list(chosen.values())


def _target(reference: Reference, name: str, new: bool) -> Taxon:
    parsed = parse_name(name)
    if is_open(name) and parsed.first:
        return reference.find_taxon(parsed.first)
    if taxa_named(reference.sql, name) or abbreviated(name) or not (parsed.first and parsed.species):
        return reference.find_taxon(name)
    if not new:
        close = suggestions(reference.sql, name)
        hint = f"did you mean {' or '.join(close)}? If not, add" if close else "add"
        raise UnknownTaxonError(f'the reference has no taxon "{name}"; {hint} --new to make it')
    above = (
        reference.find_taxon(parsed.first, "genus").lineage
        if taxa_named(reference.sql, parsed.first, "genus")
        else {}
    )
    node = Tree(reference.sql).place(clean_lineage({**above, "species": name}), Claimant("local"))
    return reference.taxon(node.id)


def _decide(
    reference: Reference, records: list[Record], action: str, reason: str, taxon_id: int | None = None
) -> list[Decision]:
    if not reason.strip():
        raise InputError("a decision needs a reason")
    numbers = []
    for record in records:
        # A field laptop's clock may be behind, and the newest decision must still come last.
        cursor = reference.sql.execute(
            "INSERT INTO decisions (marker, specimen_key, action, taxon_id, reason, decided_at)"
            " SELECT ?1, ?2, ?3, ?4, ?5, max(?6, coalesce(max(decided_at), '')) FROM decisions"
            " WHERE specimen_key = ?2",
            (record.marker, record.specimen_key, action, taxon_id, reason.strip(), _now()),
        )
        numbers.append(cursor.lastrowid)
    return _read(reference, f"d.id IN {LISTED}", listed(numbers))


def _read(reference: Reference, where: str, *values: object) -> list[Decision]:
    rows = reference.sql.execute(
        f"""SELECT d.id, decided_at, action, specimen_key, marker, name, reason, CASE
            WHEN undone_at IS NOT NULL THEN 'undone ' || undone_at
            WHEN EXISTS (
                SELECT 1 FROM decisions later
                WHERE later.specimen_key = d.specimen_key AND later.marker = d.marker
                AND later.undone_at IS NULL
                AND (NOT later.released, later.decided_at, later.id) > (NOT d.released, d.decided_at, d.id)
            ) THEN 'superseded' ELSE 'in force' END
        FROM decisions d LEFT JOIN taxa t ON t.id = taxon_id WHERE {where} ORDER BY decided_at, d.id""",
        values,
    )
    return [Decision(*row) for row in rows]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
