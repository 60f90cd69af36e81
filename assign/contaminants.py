"""Screen queries against a marker's contaminant panel."""

from typing import NamedTuple

import numpy as np

from refdb.ranks import NO_TAXON, RANKS, SPECIES
from refdb.search.hits import COMPARED, DIFFERENCES, ENTRY
from refdb.search.index import Index
from refdb.search.pool import Pool

_CANDIDATES = 4
_SAME_SPECIES = 0.97
_SAME_KIND = 0.90  # strains of Wolbachia differ this much
_FEWEST_SITES = 30


class PanelMatch(NamedTuple):
    rank: str
    taxon: str
    identity: float
    strand: str

    def beats(self, identity: float | None) -> bool:
        """Whether it explains the query better than a reference hit does.

        A tie goes to the panel, since a contaminant that was sequenced twice may be in the reference
        under its host's name.
        """
        lead = self.identity - (identity or 0)
        return lead > -0.005 if self.identity >= _SAME_SPECIES else lead > 0.02


def match_panel(panel: Index, queries: Pool) -> dict[int, PanelMatch]:
    """The close matches, by query number."""
    hits = panel.search(queries, _CANDIDATES)
    matches = {}
    for query in np.flatnonzero(hits.counts).tolist():
        entry, compared, differences = hits.table[query, 0, [ENTRY, COMPARED, DIFFERENCES]].tolist()
        identity = 1 - differences / compared
        if identity >= (_SAME_KIND if compared >= 100 else 1.0) and compared >= _FEWEST_SITES:
            lineage = panel.taxa.lineages[panel.entry_taxa[entry]].tolist()
            named = [rank for rank in range(SPECIES + 1) if lineage[rank] != NO_TAXON]
            # A relative of the panel's species is not that species.
            rank = (
                named[-2]
                if named[-1] == SPECIES and identity < _SAME_SPECIES and len(named) > 1
                else named[-1]
            )
            taxon, strand = lineage[rank], "-" if hits.reversed[query] else "+"
            matches[query] = PanelMatch(RANKS[rank], panel.names[taxon], round(identity, 4), strand)
    return matches
