"""How well each species is sampled: statistics, depth levels and what to collect next."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from refdb.errors import InputError
from refdb.store.connection import LISTED, listed
from refdb.taxonomy.lookup import SUBTREE, Taxon

if TYPE_CHECKING:
    from refdb.reference import Reference

DEPTH_LEVELS = ("too_few", "low_power", "adequate")
GRADES = ("A", "B", "C", "D", "E")
TESTABLE_SPECIMENS = 3
ADEQUATE_SPECIMENS = 10
ADEQUATE_PLACES = 3

COLUMNS = (
    *("species", "marker", "specimens", "haplotypes", "depth_level", "grade", "localities"),
    *("segregating_sites", "theta", "pi", "max_within", "nearest", "nearest_distance", "gap", "collect"),
)
_GAP = "nearest_distance - coalesce(max_within, 0)"
_SORT_TERMS = {column: column for column in COLUMNS} | {
    "species": "t.name",
    "nearest": "n.name",
    "gap": _GAP,
    "depth_level": "specimens",
    "collect": f"max({ADEQUATE_SPECIMENS} - specimens, 0)",
}
_ROWS = """SELECT t.name, species_id, marker, specimens, haplotypes, localities, segregating_sites, theta, pi,
    max_within, nearest_id, n.name, nearest_distance, depth_level, grade
FROM depth JOIN taxa t ON t.id = species_id LEFT JOIN taxa n ON n.id = nearest_id"""


def depth_level(specimens: int) -> str:
    return DEPTH_LEVELS[(specimens >= TESTABLE_SPECIMENS) + (specimens >= ADEQUATE_SPECIMENS)]


@dataclass(frozen=True, slots=True)
class Depth:
    """One species and marker. θ, π and distances are per site; `localities` is 0 if no place is known."""

    species: str
    species_id: int
    marker: str
    specimens: int
    haplotypes: int
    localities: int = 0
    segregating_sites: int | None = None
    theta: float | None = None
    pi: float | None = None
    max_within: float | None = None
    nearest_id: int | None = None
    nearest: str | None = None
    nearest_distance: float | None = None
    depth_level: str = DEPTH_LEVELS[0]
    grade: str | None = None

    @property
    def gap(self) -> float | None:
        """The barcode gap: the distance to the nearest other species less the largest within this one."""
        return None if self.nearest_distance is None else self.nearest_distance - (self.max_within or 0)

    @property
    def collect(self) -> int:
        """How many more specimens would make the depth adequate."""
        return max(ADEQUATE_SPECIMENS - self.specimens, 0)

    @property
    def narrow(self) -> bool:
        """Whether the known places are too few, so that new specimens should come from others."""
        return 0 < self.localities < ADEQUATE_PLACES

    @property
    def advice(self) -> str:
        """What to collect next, or nothing."""
        if self.collect:
            return f"collect {self.collect} more" + (", from other places" if self.narrow else "")
        return f"collect from {ADEQUATE_PLACES - self.localities} more places" if self.narrow else ""

    def row(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in (*COLUMNS, "advice", "species_id", "nearest_id")}


@dataclass(frozen=True, slots=True)
class DepthFilter:
    """Which rows to list. A field left as it is selects all."""

    marker: str | None = None
    levels: Collection[str] = ()
    grades: Collection[str] = ()
    min_specimens: int | None = None
    max_specimens: int | None = None
    max_gap: float | None = None
    name: str | None = None  # any part of the species' name
    wanted: bool = False  # only species that need more specimens or more places


class Bin(NamedTuple):
    label: str
    species: int


def depth_of(reference: "Reference", species_id: int, marker: str) -> Depth | None:
    query = f"{_ROWS} WHERE species_id = ? AND marker = ?"
    row = reference.sql.execute(query, (int(species_id), marker)).fetchone()
    return Depth(*row) if row else None


def iter_depth(
    reference: "Reference",
    taxon: Taxon | int | None = None,
    filters: DepthFilter | None = None,
    sort: str = "species",
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Depth]:
    """The species in a taxon, sorted by one of `COLUMNS`; `-specimens` puts the largest first."""
    term = _SORT_TERMS.get(sort.removeprefix("-"))
    if term is None:
        raise InputError(f'cannot sort by "{sort}": choose from {", ".join(COLUMNS)}')
    where, values = _selection(reference, taxon, filters)
    order = f"{term} {'DESC' if sort.startswith('-') else 'ASC'} NULLS LAST, t.name, marker, species_id"
    query = f"{_ROWS} WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?"
    return (
        Depth(*row) for row in reference.sql.execute(query, (*values, -1 if limit is None else limit, offset))
    )


def list_depth(
    reference: "Reference",
    taxon: Taxon | int | None = None,
    filters: DepthFilter | None = None,
    sort: str = "species",
    limit: int | None = None,
    offset: int = 0,
) -> list[Depth]:
    """One page of `iter_depth`."""
    return list(iter_depth(reference, taxon, filters, sort, limit, offset))


def count_depth(
    reference: "Reference", taxon: Taxon | int | None = None, filters: DepthFilter | None = None
) -> int:
    where, values = _selection(reference, taxon, filters)
    return int(reference.sql.execute(f"SELECT count(*) FROM depth WHERE {where}", values).fetchone()[0])


def collect_list(
    reference: "Reference",
    taxon: Taxon | int | None = None,
    marker: str | None = None,
    limit: int | None = None,
) -> list[Depth]:
    """Species that need more specimens or places, those that need fewest first."""
    return list_depth(reference, taxon, DepthFilter(marker, wanted=True), "collect", limit)


def depth_histogram(
    reference: "Reference", taxon: Taxon | int | None = None, filters: DepthFilter | None = None
) -> list[Bin]:
    labels = ("1", "2", "3-4", "5-9", "10-19", "20-49", "50-99", "100+")
    return _histogram(reference, taxon, filters, "specimens", (1, 2, 4, 9, 19, 49, 99), labels)


def gap_histogram(
    reference: "Reference", taxon: Taxon | int | None = None, filters: DepthFilter | None = None
) -> list[Bin]:
    labels = ("no gap", "0-1%", "1-2%", "2-4%", "4-6%", "6-10%", "over 10%")
    return _histogram(reference, taxon, filters, _GAP, (0, 0.01, 0.02, 0.04, 0.06, 0.1), labels)


def _histogram(
    reference: "Reference",
    taxon: Taxon | int | None,
    filters: DepthFilter | None,
    term: str,
    upper_ends: tuple[float, ...],
    labels: tuple[str, ...],
) -> list[Bin]:
    where, values = _selection(reference, taxon, filters)
    number = " + ".join(f"({term} > {end})" for end in upper_ends)
    counts = dict(
        reference.sql.execute(f"SELECT {number}, count(*) FROM depth WHERE {where} GROUP BY 1", values)
    )
    return [Bin(label, counts.get(index, 0)) for index, label in enumerate(labels)]


def _selection(
    reference: "Reference", taxon: Taxon | int | None, filters: DepthFilter | None
) -> tuple[str, list[object]]:
    filters = filters or DepthFilter()
    if isinstance(taxon, int):
        taxon = reference.taxon(taxon)
    taxon_id = taxon.id if taxon else None
    if taxon and taxon.rank == "subspecies":  # its depth is its species'
        taxon_id = reference.sql.execute("SELECT parent_id FROM taxa WHERE id = ?", (taxon.id,)).fetchone()[0]
    named = "species_id IN (SELECT id FROM taxa WHERE instr(lower(name), lower(replace(?, '_', ' '))))"
    clauses = {
        f"species_id IN {SUBTREE}": taxon_id,
        "marker = ?": filters.marker,
        f"depth_level IN {LISTED}": listed(filters.levels) if filters.levels else None,
        f"grade IN {LISTED}": listed(filters.grades) if filters.grades else None,
        "specimens >= ?": filters.min_specimens,
        "specimens <= ?": filters.max_specimens,
        f"{_GAP} <= ?": filters.max_gap,
        named: filters.name or None,
        f"(specimens < {ADEQUATE_SPECIMENS} OR localities BETWEEN 1 AND ? - 1)": (
            ADEQUATE_PLACES if filters.wanted else None
        ),
    }
    given = {clause: value for clause, value in clauses.items() if value is not None}
    return " AND ".join(given) or "1", list(given.values())
