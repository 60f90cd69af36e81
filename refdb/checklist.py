"""Read a species list, and say how well the reference covers it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from refdb.depth import ADEQUATE_SPECIMENS, TESTABLE_SPECIMENS, Depth, depth_level, depth_of
from refdb.formats.name_lists import read_name_list
from refdb.taxonomy.lookup import Taxon, distinct_labels, suggestions, taxa_named
from refdb.taxonomy.names import abbreviated, parse_name

if TYPE_CHECKING:
    from refdb.reference import Reference

RESOLVED, ABSENT, SUGGESTION, AMBIGUOUS, NOT_SPECIES = STATUSES = (
    *("resolved", "absent", "suggestion", "ambiguous", "not_species"),
)
COLUMNS = (
    *("name", "status", "species", "marker", "specimens", "depth_level", "grade"),
    *("to_testable", "collect", "suggestion", "note"),
)
_TYPO_LIKENESS = 0.8  # of the genus and of the epithet; congeners share more than that of the whole name


class Match(NamedTuple):
    name: str
    status: str
    taxon: Taxon | None = None
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Coverage:
    """One name of a list. The counts are empty where it is not known which species is meant."""

    name: str
    status: str
    species: str | None = None
    marker: str | None = None
    specimens: int | None = None
    depth_level: str | None = None
    grade: str | None = None
    to_testable: int | None = None  # more specimens for the membership test to run without `too_few`
    collect: int | None = None  # more specimens for adequate depth
    suggestion: tuple[str, ...] = ()
    note: str = ""

    def row(self) -> dict[str, object]:
        return asdict(self)


def read_names(path: Path) -> list[str]:
    """The distinct names of a list, without their authors."""
    return list(dict.fromkeys(map(_bare, read_name_list(path))))


def _bare(name: str) -> str:
    parsed = parse_name(name)
    return parsed.subspecies or parsed.species or name


def match_names(reference: "Reference", names: Path | Sequence[str]) -> list[Match]:
    """The taxon that each name of a list, or of a file, stands for. A name is never corrected by guess."""
    matches = []
    for name in read_name_list(names) if isinstance(names, Path) else names:
        parsed = parse_name(name)
        found = taxa_named(reference.sql, name) or taxa_named(reference.sql, parsed.species or name)
        held = [taxon for taxon in found if _has_specimens(reference, taxon)]
        if len(held) > 1:
            matches.append(Match(name, AMBIGUOUS, choices=tuple(distinct_labels(held))))
        else:
            matches.append(Match(name, RESOLVED if held else ABSENT, next(iter(held or found), None)))
    return matches


def _has_specimens(reference: "Reference", taxon: Taxon) -> bool:
    query = "SELECT 1 FROM taxon_counts WHERE taxon_id = ? AND specimens"
    return reference.sql.execute(query, (taxon.id,)).fetchone() is not None


def coverage(
    reference: "Reference", names: Path | Sequence[str], marker: str | None = None
) -> list[Coverage]:
    """One row for each name, in the list's order. With no `marker`, each species' best sampled one counts."""
    with reference.snapshot():
        markers = [reference.marker_name(marker, held=True)] if marker else reference.markers()
        return [_covered(reference, match, markers) for match in match_names(reference, names)]


def _covered(reference: "Reference", match: Match, markers: list[str]) -> Coverage:
    name, taxon = match.name, match.taxon
    if match.status == AMBIGUOUS:
        return Coverage(name, AMBIGUOUS, suggestion=match.choices, note="several taxa have this name")
    if taxon and "species" not in taxon.lineage:
        return Coverage(name, NOT_SPECIES, note=f"its rank is {taxon.rank}")
    if taxon is None and abbreviated(name):
        close = tuple(suggestions(reference.sql, name))
        status = SUGGESTION if close else NOT_SPECIES
        return Coverage(name, status, suggestion=close, note="write the genus in full")
    if taxon is None and (close := _near_spellings(reference, _bare(name))):
        return Coverage(name, SUGGESTION, suggestion=close, note="no taxon has this name")
    if taxon is None and parse_name(name).species is None:
        return Coverage(name, NOT_SPECIES, note="not the name of one species")
    depth = _best_depth(reference, taxon, markers) if taxon else None
    species = taxon.lineage["species"] if taxon else None
    specimens = depth.specimens if depth else 0
    notes = []
    if species and (parse_name(name).species or name).lower() != species.lower():
        notes.append(f"a synonym of {species}")
    if depth and depth.narrow:
        notes.append("collect from other places")
    return Coverage(
        name,
        RESOLVED if depth else ABSENT,
        species,
        depth.marker if depth else None,
        specimens,
        depth_level(specimens),
        depth.grade if depth else None,
        max(TESTABLE_SPECIMENS - specimens, 0),
        max(ADEQUATE_SPECIMENS - specimens, 0),
        note="; ".join(notes),
    )


def _best_depth(reference: "Reference", taxon: Taxon, markers: list[str]) -> Depth | None:
    species_id = taxon.id
    if taxon.rank == "subspecies":
        species_id = reference.sql.execute("SELECT parent_id FROM taxa WHERE id = ?", (taxon.id,)).fetchone()[
            0
        ]
    depths = filter(None, (depth_of(reference, species_id, marker) for marker in markers))
    return max(depths, key=lambda depth: depth.specimens, default=None)


def _near_spellings(reference: "Reference", name: str) -> tuple[str, ...]:
    words = (parse_name(name).species or name).lower().split()

    def is_slip(candidate: str) -> bool:
        others = candidate.lower().split()
        pairs = (
            zip(words, others, strict=False)
            if len(others) == len(words)
            else [("".join(words), "".join(others))]
        )
        return all(
            SequenceMatcher(None, one, other).ratio() >= _TYPO_LIKENESS or sorted(one) == sorted(other)
            for one, other in pairs
        )

    return tuple(filter(is_slip, suggestions(reference.sql, " ".join(words), "species")))


def summary(rows: Sequence[Coverage]) -> str:
    statuses = Counter(row.status for row in rows)
    counts = ", ".join(f"{statuses[status]:,} {status}" for status in STATUSES if statuses[status])
    testable, adequate = sum(row.to_testable == 0 for row in rows), sum(row.collect == 0 for row in rows)
    return (
        f"Names: {counts}. With {TESTABLE_SPECIMENS} specimens or more: {testable:,};"
        f" with {ADEQUATE_SPECIMENS} or more: {adequate:,}."
    )
