"""One marker of a reference, ready to search and to weigh the evidence for each candidate taxon."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from assign.calibration.cases import SPECIMEN, Cases
from assign.calibration.features import Candidates, Floats, describe
from assign.calibration.network import INTRONS, LOOPS, USUAL
from assign.homologues import Homologues, choose_homologues
from assign.trees.place import place
from refdb.markers import TRNL, get_marker
from refdb.markers.genetic_codes import genetic_code
from refdb.ranks import NO_TAXON, SPECIES
from refdb.reference import Reference
from refdb.search.hits import Hits, Scope
from refdb.search.index import Index
from refdb.search.pool import Pool
from refdb.search.scoring import Ints

Engine = Callable[[Homologues], Floats]

_CLUSTERS_ALIGNED = 64
_SHORT = 120  # bases


class Assessment(NamedTuple):
    hits: Hits
    homologues: Homologues
    posterior: Floats  # [query, homologue, rank]
    candidates: Candidates
    family: int  # of the networks that suit the reference


def place_engine(homologues: Homologues) -> Floats:
    return place(homologues.alignments, homologues.tree_sizes, homologues.lengths, homologues.chosen_lineages)


@dataclass(frozen=True)
class Library:
    marker: str
    index: Index
    scope: Scope

    @classmethod
    def load(cls, reference: Reference, marker: str) -> Self | None:
        index = Index.load(reference, marker)
        return cls(marker, index, index.whole) if index else None

    def search(self, queries: Pool) -> Hits:
        return self.index.search(queries, _CLUSTERS_ALIGNED, self.scope)

    def assess(
        self, hits: Hits, engine: Engine = place_engine, left_species: Ints | None = None
    ) -> Assessment:
        if left_species is None:
            left_species = np.full(len(hits.counts), NO_TAXON, np.int32)
        homologues = choose_homologues(self.index, self.scope, hits)
        posterior = engine(homologues)
        candidates = describe(
            self.index, hits, homologues, posterior, self.depths, left_species, self.marker == TRNL.name
        )
        return Assessment(hits, homologues, posterior, candidates, self.family)

    def assess_cases(self, cases: Cases) -> Assessment:
        """Assess each case as if what it leaves out were not in the reference."""
        index = self.index
        hits = index.search(
            cases.queries(index),
            _CLUSTERS_ALIGNED,
            self.scope,
            leave_out=cases.leave_out(index),
            both_strands=False,
        )
        left_species = np.where(cases.left_ranks == SPECIMEN, cases.lineages(index)[:, SPECIES], NO_TAXON)
        return self.assess(hits, left_species=left_species)

    def holds(self, name: str) -> bool:
        """Whether a taxon of this name has specimens here."""
        return name in self.index.names and bool(self.depths[self.index.names.index(name)])

    def genetic_code(self, taxon: int) -> int | None:
        """The taxonomy's own word, or else the usual code of the group."""
        taxa, names = self.index.taxa, self.index.names
        lineage = (names[ancestor] for ancestor in taxa.lineages[taxon].tolist() if ancestor != NO_TAXON)
        return int(taxa.genetic_codes[taxon]) or genetic_code(list(lineage))

    @cached_property
    def taxon_ids(self) -> list[int]:
        ids: list[int] = self.index.taxa.ids.tolist()
        return ids

    @cached_property
    def depths(self) -> Ints:
        return self.index.depths(self.scope.specimens)

    @cached_property
    def family(self) -> int:
        short = self.index.clusters.backbone_starts[-1] < _SHORT * len(self.index.cluster_taxa)
        return LOOPS if short else INTRONS if self.marker == TRNL.name else USUAL

    @cached_property
    def coding(self) -> bool:
        return bool(get_marker(self.marker).coding)
