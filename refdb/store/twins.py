"""Find the records that are one specimen, as when BOLD and GenBank both hold it, and choose one to count."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from refdb.ranks import RANKS, SPECIES
from refdb.store.connection import LISTED, listed
from refdb.store.keys import is_public, place_key


class Twins(NamedTuple):
    chosen_id: int
    chosen_accession: str
    keys: tuple[str, ...]  # a decision on any of these is a decision on the specimen
    place: str | None  # the most exact that any of the records gives


class _Member(NamedTuple):
    id: int
    accession: str
    key: str
    source: str
    withdrawn: int
    rank: str
    length: int
    haplotype: int
    country: str | None
    locality: str | None
    latitude: float | None
    longitude: float | None


def find_twins(sql: sqlite3.Connection) -> dict[int, Twins]:
    """For each record of `temp.affected` that shares its specimen with another."""
    groups: dict[int, list[int]] = {}
    for one, other in _links(sql):
        small, large = sorted((groups.setdefault(one, [one]), groups.setdefault(other, [other])), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    twins: dict[int, Twins] = {}
    for record_id, group in groups.items():
        if record_id not in twins and (members := _members(sql, group)):
            twins.update(dict.fromkeys(group, _choose(members)))
    return twins


def _links(sql: sqlite3.Connection) -> Iterator[tuple[int, int]]:
    alike = "o.marker = r.marker AND o.contaminant = r.contaminant"
    yield from sql.execute(
        "SELECT r.id, o.id FROM temp.affected a CROSS JOIN records r ON r.id = a.id"
        f" CROSS JOIN records o ON o.specimen_key = r.specimen_key AND o.id > r.id AND {alike}"
    )
    for record_id, other_id, alias, same_barcode in sql.execute(
        "SELECT r.id, o.id, alias, r.haplotype_id = o.haplotype_id AND r.taxon_id = o.taxon_id"
        " FROM temp.affected a CROSS JOIN aliases ON record_id = a.id CROSS JOIN records r ON r.id = a.id"
        f" CROSS JOIN records o ON o.specimen_key = alias AND o.id != r.id AND {alike}"
        " WHERE instr(r.specimen_key, alias || '.') != 1"  # `X.2` beside `X` is a specimen of its own
    ):
        if same_barcode or is_public(alias):  # two labs may both have an `S12`
            yield record_id, other_id


def _members(sql: sqlite3.Connection, record_ids: list[int]) -> list[_Member]:
    rows = sql.execute(
        "SELECT r.id, accession, specimen_key, r.source, withdrawn, rank, length(sequence), digest,"
        " country, locality, latitude, longitude FROM records r JOIN taxa t ON t.id = taxon_id"
        f" JOIN haplotypes h ON h.id = haplotype_id WHERE r.id IN {LISTED}",
        (listed(record_ids),),
    )
    return list(map(_Member._make, rows))


def _choose(members: list[_Member]) -> Twins:
    """The newest version, then the most exact name, then the longest sequence."""
    newest = {member.key: _version(member) for member in sorted(members, key=_version)}

    def merit(member: _Member) -> tuple[object, ...]:
        current = not member.withdrawn, _version(member) == newest[member.key]
        exactness = min(RANKS.index(member.rank), SPECIES)
        ties = member.source == "bold", member.accession, member.source, member.haplotype
        return *current, exactness, member.length, *ties

    members.sort(key=merit, reverse=True)
    placed = max(members, key=lambda m: (m.latitude is not None, bool(m.locality), bool(m.country)))
    place = place_key(placed.country, placed.locality, placed.latitude, placed.longitude)
    return Twins(members[0].id, members[0].accession, tuple(newest), place)


def _version(member: _Member) -> int:
    ending = member.accession[len(member.key) + 1 :]
    return int(ending) if ending.isdecimal() else 0
