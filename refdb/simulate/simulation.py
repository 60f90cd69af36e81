"""A reference of any size, with queries whose true names are known."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Literal, NamedTuple, TextIO

import numpy as np

from refdb.errors import InputError
from refdb.markers import Marker, get_marker
from refdb.records import SourceRecord
from refdb.simulate.evolution import Evolution, sequence_of
from refdb.simulate.names import Names

SOURCE = "simulated"

Role = Literal["reference", "known", "novel"]  # a query's species is in the reference, or is not

# For each rank: its mean number of members, and the branch that leads to it in mutations a site of COI.
_LEVELS = {
    "phylum": (3, 0.08),
    "class": (3, 0.07),
    "order": (4, 0.06),
    "family": (4, 0.045),
    "genus": (4, 0.03),
}
_SPECIES_BRANCH = 0.018
_NON_CODING_PACE = 0.3
_THETA = 2.0  # the median for COI
_COUNTRIES = ("Norvia", "Estmark", "Sudmere", "Westrel")


class Species(NamedTuple):
    names: dict[str, str]
    ancestor: str  # a lineage, as `Evolution` takes it


class World:
    """The species of one marker, made one at a time, and specimens of them."""

    def __init__(self, marker: Marker, seed: int | str) -> None:
        if not marker.built_in:
            raise InputError(f"only COI and trnL can be simulated, not {marker.name}")
        self.marker = marker
        self.random = Random(f"{marker.name} {seed}")
        self.evolution = Evolution(marker, self.random)
        self.names = Names(self.random)
        self.pace = 1.0 if marker.coding else _NON_CODING_PACE
        self._kingdom = "Animalia" if marker.coding else "Plantae"
        self._path = [Species({"kingdom": self._kingdom}, self.evolution.root())]
        self._genus_nodes: list[str] = []
        self._prefix = f"SIM{marker.name[0].upper()}{self.random.randrange(16**3):03X}"
        self._records = 0

    def next_species(self, new: str | None = None) -> Species:
        """A relative of the last species; the first of a new taxon at the rank `new`, if that is given."""
        ranks = list(_LEVELS)
        kept = min(len(self._path) - 1, ranks.index(new) if new else len(ranks))
        while kept and not new and self.random.random() < 1 / _LEVELS[ranks[kept - 1]][0]:
            kept -= 1
        del self._path[kept + 1 :]
        for rank in ranks[kept:]:
            names, ancestor = self._path[-1]
            ancestor = self._branch(ancestor, _LEVELS[rank][1], spread=0.2)
            self._path.append(Species(names | {rank: self.names.taxon(self._kingdom, rank)}, ancestor))
            self._genus_nodes = [ancestor]
        node = self._branch(self.random.choice(self._genus_nodes), _SPECIES_BRANCH / 2, spread=0.5)
        self._genus_nodes.append(node)
        return self.congener(Species(self._path[-1].names, node), _SPECIES_BRANCH, spread=0.6)

    def congener(self, relative: Species, distance: float, spread: float = 0) -> Species:
        names = relative.names | {"species": self.names.species(relative.names["genus"])}
        return Species(names, self._branch(relative.ancestor, distance, spread))

    def specimens(self, species: Species, size: int, theta: float | None = None) -> Iterator[SourceRecord]:
        """Specimens of one mixing population, collected at up to twelve places."""
        random = self.random
        if theta is None:
            theta = self.pace * _THETA * random.lognormvariate(0, 0.8)
        latitude, longitude = random.uniform(-50, 55), random.uniform(-170, 160)
        places = [
            (random.choice(_COUNTRIES), latitude + random.uniform(0, 9), longitude + random.uniform(0, 9))
            for _ in range(min(size, 12))
        ]
        for number, lineage in enumerate(self.evolution.population(species.ancestor, size, theta)):
            country, latitude, longitude = places[number % len(places)]
            self._records += 1
            yield SourceRecord(
                f"{self._prefix}-{self._records:05}",
                sequence_of(lineage),
                dict(species.names),
                species.names["species"],
                SOURCE,
                self.marker.name,
                genetic_code=5 if self.marker.coding else None,
                country=country,
                latitude=round(latitude, 2),
                longitude=round(longitude, 2),
            )

    def _branch(self, lineage: str, distance: float, spread: float) -> str:
        return self.evolution.diverge(lineage, self.pace * distance * self.random.lognormvariate(0, spread))


@dataclass(frozen=True, slots=True)
class Simulation:
    """`list(Simulation("trnL", species=20, specimens=100).records())`. The same fields give the same data."""

    marker: str = "COI"
    species: int = 40
    specimens: int = 300  # in the reference; a few species have most of them, and each has one or more
    deepest: int = 0  # if given, one species has this many of them
    queries: int = 0
    novel_share: float = 1 / 3  # of the queries, from species that the reference lacks
    seed: int = 1

    def records(self) -> Iterator[SourceRecord]:
        return (record for record, role in self.all_specimens() if role == "reference")

    def query_records(self) -> Iterator[SourceRecord]:
        """The queries, under their true names."""
        return (record for record, role in self.all_specimens() if role != "reference")

    def all_specimens(self) -> Iterator[tuple[SourceRecord, Role]]:
        """Species by species, so that memory does not grow with the number of specimens."""
        world = World(get_marker(self.marker), self.seed)
        for depth, known, novel in zip(*self._counts(), strict=True):
            species = world.next_species()
            for number, record in enumerate(world.specimens(species, depth + known)):
                yield record, "reference" if number < depth else "known"
            for _ in range(novel):
                (record,) = world.specimens(world.congener(species, 2.5 * _SPECIES_BRANCH, spread=0.5), 1)
                yield record, "novel"

    def _counts(self) -> tuple[list[int], list[int], list[int]]:
        """For each species: its specimens, its queries, and queries from unlisted species of its genus."""
        others = self.species - bool(self.deepest)
        spare = self.specimens - self.deepest - others
        if self.species < 1 or spare < 0 or (spare and not others):
            raise InputError(f"{self.specimens} specimens cannot be shared out among {self.species} species")
        random = np.random.default_rng(self.seed)
        weights = random.lognormal(0, 1.3, others)
        depths = (1 + random.multinomial(spare, weights / weights.sum())).tolist() if others else []
        if self.deepest:
            depths.insert(others // 2, self.deepest)
        novel = round(self.queries * self.novel_share)
        evenly = np.full(self.species, 1 / self.species)
        known = random.multinomial(self.queries - novel, evenly)
        return depths, known.tolist(), random.multinomial(novel, evenly).tolist()


def write_sintax(records: Iterable[SourceRecord], stream: TextIO) -> None:
    for record in records:
        taxa = ",".join(f"{rank[0]}:{name}" for rank, name in record.lineage.items()).replace(" ", "_")
        stream.write(f">{record.accession};tax={taxa};\n{record.sequence}\n")
