"""The audit's batch of work: look at each sequence of a range, on a local thread or on a cluster's worker."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from assign.audit.neighbours import Neighbourhood, doubtful_neighbourhoods
from assign.audit.suspect import Finding
from assign.contaminants import match_panel
from assign.identify import Identifier
from assign.library import Library
from refdb.markers.coding import reading_faults
from refdb.ranks import FAMILY, GENUS, NO_TAXON
from refdb.search.clustering import entry_pool
from refdb.search.index import Index
from refdb.search.pool import Pool
from refdb.search.scoring import Ints
from refdb.sequence import decode

_PSEUDOGENE_SCORE = 0.8


class Batch(NamedTuple):
    library: int  # its place in `Identifier.libraries`
    entries: range


class Survey(NamedTuple):
    """Both by the sequence's place in its batch."""

    faults: dict[int, list[Finding]]
    neighbourhoods: dict[int, Neighbourhood]


def survey_batch(identifier: Identifier, batch: Batch) -> Survey:
    library, entries = identifier.libraries[batch.library], np.array(batch.entries, np.int64)
    pool, labels = entry_pool(library.index.clusters, entries), library.index.entry_taxa[entries]
    neighbourhoods = doubtful_neighbourhoods(library, pool, labels, entries)
    return Survey(own_faults(identifier, library, pool, labels), neighbourhoods)


def own_faults(
    identifier: Identifier, library: Library, pool: Pool, labels: Ints
) -> dict[int, list[Finding]]:
    """What is wrong with sequences whatever their neighbours are, by place in the pool."""
    faults: dict[int, list[Finding]] = {}
    if panel := identifier.panels.get(library.marker):
        faults = {place: [finding] for place, finding in _contaminants(library, panel, pool, labels).items()}
    if library.coding:
        text, bounds = decode(pool.codes), pool.starts.tolist()
        sequences = [text[start:end] for start, end in pairwise(bounds)]
        codes = {label: library.genetic_code(label) for label in set(labels.tolist())}
        for place, fault in enumerate(reading_faults(sequences, [codes[label] for label in labels.tolist()])):
            if fault:
                evidence = f"Has a {fault}: a pseudogene or a read error."
                faults.setdefault(place, []).append(Finding("pseudogene", _PSEUDOGENE_SCORE, evidence))
    return faults


def _contaminants(library: Library, panel: Index, pool: Pool, labels: Ints) -> dict[int, Finding]:
    """A wild boar rightly matches the panel's pig, and a bison is rightly close to its cow."""
    findings = {}
    for place, match in match_panel(panel, pool).items():
        exact = library.coding and match.rank == "species"
        kin_rank = GENUS if exact else FAMILY
        theirs = _names(panel, panel.names.index(match.taxon), kin_rank) | {match.taxon}
        if not theirs & _names(library.index, int(labels[place]), kin_rank):
            evidence = f"Matches {match.taxon} in the contaminant panel, at {match.identity:.1%} identity."
            findings[place] = Finding("contaminant", 1.0 if exact else 0.85, evidence)
    return findings


def _names(index: Index, taxon: int, highest_rank: int) -> set[str]:
    return {index.names[each] for each in index.taxa.lineages[taxon, highest_rank:] if each != NO_TAXON}
