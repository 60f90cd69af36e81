"""Choose the rows that go into a pack."""

import logging
import os
import sqlite3
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from refdb.errors import InputError, UnknownTaxonError
from refdb.ingest.writer import SERVICES
from refdb.packs.entries import Selection, TaxonPaths
from refdb.packs.manifest import Cut
from refdb.reference import Reference
from refdb.store.twins import Twins, find_twins
from refdb.taxonomy.lookup import suggestions, taxa_named
from refdb.taxonomy.names import parse_name

_STANDINGS = "records r JOIN standings s ON s.record_id = r.id"


def make_cut(
    reference: Reference,
    taxa: Sequence[str] = (),
    checklist: Path | None = None,
    markers: Sequence[str] = (),
    no_localities: bool = False,
    sensitive: Sequence[str] = (),
) -> Cut:
    """Each of `sensitive` is a taxon or a list's file. With any, only their places are left out."""
    from refdb.checklist import read_names

    hidden = []
    for item in sensitive:
        is_list = os.path.isfile(item)  # noqa: PTH113 - unlike Path's, it takes any text
        for name in read_names(Path(item)) if is_list else [item]:
            # A slip would publish the places. A list may hold absent species, but no near misses.
            if not taxa_named(reference.sql, name) and (not is_list or _is_near_miss(reference.sql, name)):
                try:
                    reference.find_taxon(name)
                except UnknownTaxonError as error:
                    raise UnknownTaxonError(f"{item if is_list else '--sensitive'}: {error}") from None
            hidden.append(name)
    listed = tuple(read_names(checklist)) if checklist else ()
    return Cut(tuple(taxa), listed, tuple(markers), no_localities and not hidden, tuple(hidden))


def select_cut(reference: Reference, cut: Cut) -> Selection:
    """Specimens go whole: with all their records and the decision on them, or not at all."""
    sql, paths = reference.sql, TaxonPaths(reference.sql)
    markers = {reference.marker_name(marker, held=True) for marker in cut.markers}
    tops = {reference.find_taxon(name).id for name in cut.taxa}
    within = [paths.below(tops)] if cut.taxa else []
    within += [paths.below(_listed(sql, cut.checklist, "checklist"))] if cut.checklist else []
    twins = _twins(sql)
    chosen, panel = set(), set()
    for record_id, marker, contaminant, taxon_id in sql.execute(
        f"SELECT id, r.marker, r.contaminant, s.taxon_id FROM {_STANDINGS} WHERE NOT withdrawn"
    ):
        if contaminant:
            panel.add(record_id)
        elif (not markers or marker in markers) and all(taxon_id in taxa for taxa in within):
            chosen.add(record_id)
    if not chosen:
        raise InputError(f"{reference.path}: has no record to pack for {cut}")
    chosen |= panel
    records = (chosen - twins.keys()) | {member for member, of in twins.items() if of.chosen_id in chosen}
    records -= _repeats(sql)
    placeless = records if cut.no_localities else _sensitive(sql, paths, cut.sensitive)
    return Selection(records, _decisions(sql, records), placeless)


def select_own(reference: Reference, cut: Cut) -> Selection:
    """What the station added itself: nothing from a pack, a service or the contaminant panel."""
    query = f"SELECT id FROM records WHERE NOT (released OR contaminant OR source IN {SERVICES})"
    own = {row[0] for row in reference.sql.execute(query)}
    if not own:
        raise InputError(f"{reference.path}: has no records of its own; `conspec import` adds them")
    whole = select_cut(reference, cut)
    if not (records := own & whole.records):
        raise InputError(f"{reference.path}: has no records of its own for {cut}")
    return Selection(records, _decisions(reference.sql, records), whole.placeless)


def select_released(sql: sqlite3.Connection, *, at_station: bool = False) -> Selection:
    """The release that a pack is, or that a station holds."""
    records, decisions = (
        {row[0] for row in sql.execute(f"SELECT id FROM {table} WHERE released")}
        for table in ("records", "decisions")
    )
    return Selection(records, decisions, set(), as_released=at_station)


def _twins(sql: sqlite3.Connection) -> dict[int, Twins]:
    (query_only,) = sql.execute("PRAGMA query_only").fetchone()
    sql.execute("PRAGMA query_only = OFF")  # for the temporary table alone
    try:
        sql.execute("CREATE TEMP TABLE IF NOT EXISTS affected (id INTEGER PRIMARY KEY)")
        sql.execute("INSERT INTO temp.affected SELECT id FROM records")
        return find_twins(sql)
    finally:
        sql.execute("DELETE FROM temp.affected")
        sql.execute(f"PRAGMA query_only = {query_only}")


def _repeats(sql: sqlite3.Connection) -> set[int]:
    """A voucher that came back in a release stands twice at its station. A pack holds the station's."""
    rows = sql.execute(
        "SELECT r.id FROM records r CROSS JOIN records o INDEXED BY records_key"
        " USING (specimen_key, marker, source, contaminant, accession)"
        " WHERE (o.released, o.id) < (r.released, r.id)"
    )
    return {row[0] for row in rows}


def _decisions(sql: sqlite3.Connection, records: set[int]) -> set[int]:
    """The one in force for each key of these records."""
    rows = sql.execute(
        "SELECT d.id, marker, specimen_key, r.id"
        " FROM decisions d CROSS JOIN records r USING (specimen_key, marker)"
        " WHERE undone_at IS NULL ORDER BY NOT d.released, decided_at, d.id"
    )
    return set({(marker, key): number for number, marker, key, record in rows if record in records}.values())


def _listed(sql: sqlite3.Connection, names: Iterable[str], what: str) -> set[int]:
    """Every taxon that the names may mean. A list may well hold names that the reference lacks."""
    found = {name: taxa_named(sql, name) for name in names}
    if absent := [name for name, taxa in found.items() if not taxa]:
        message = "%d of the %d names in the %s are not in the reference, such as %s."
        logging.getLogger("conspec").warning(message, len(absent), len(found), what, absent[0])
    return {taxon.id for taxa in found.values() for taxon in taxa}


def _sensitive(sql: sqlite3.Connection, paths: TaxonPaths, names: tuple[str, ...]) -> set[int]:
    """Records under these taxa by their source's name or the curator's, and all others of those specimens."""
    if not names:
        return set()
    taxa = paths.below(_listed(sql, names, "sensitive list"))
    rows = sql.execute(f"SELECT id, specimen_key, r.taxon_id, s.taxon_id FROM {_STANDINGS}").fetchall()
    links = [row[:2] for row in rows] + sql.execute("SELECT record_id, alias FROM aliases").fetchall()
    records = {record_id for record_id, _, *named in rows if not taxa.isdisjoint(named)}
    while True:
        keys = {key for record_id, key in links if record_id in records}
        if (linked := {record_id for record_id, key in links if key in keys}) == records:
            return records
        records = linked


def _is_near_miss(sql: sqlite3.Connection, name: str) -> bool:
    name = (parse_name(name).species or name).lower()
    return any(SequenceMatcher(None, name, close.lower()).ratio() >= 0.9 for close in suggestions(sql, name))
