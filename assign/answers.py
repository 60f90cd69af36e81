"""Copy what the kernels found for a batch into its result objects."""

import numpy as np

from assign.calibration.probabilities import BestLineages
from assign.library import Assessment, Library
from assign.notices import Notice
from assign.results import Call, Identification
from assign.settings import Settings
from refdb.depth import depth_level
from refdb.markers.coding import reading_faults
from refdb.ranks import NO_TAXON, RANKS, REPORTED_RANKS, SPECIES
from refdb.search.hits import COMPARED, DIFFERENCES
from refdb.sequence import reverse_complement

_AS_GOOD_AS_EXACT = 0.01


def write_lineages(
    library: Library,
    assessment: Assessment,
    best: BestLineages,
    results: list[Identification],
    settings: Settings,
) -> list[tuple[Identification, bool]]:
    """Fill in the queries that are related to the reference.

    Return each with whether it fits a listed species, even if none can be singled out.
    """
    hits, homologues, candidates = assessment.hits, assessment.homologues, assessment.candidates
    names, ids = library.index.names, library.taxon_ids
    found = np.flatnonzero((hits.counts > 0) & (best.related >= 0.5))
    chosen, species = best.candidates[found], best.taxa[found, -1]
    identities = (1 - hits.table[found, 0, DIFFERENCES] / hits.table[found, 0, COMPARED]).round(4)
    own = hits.table[found, homologues.leaders[found, chosen]]
    fits = (best.listed[found] >= 0.5) | (own[:, DIFFERENCES] <= _AS_GOOD_AS_EXACT * own[:, COMPARED])
    written = [results[query] for query in found.tolist()]
    for result, taxa, probabilities, identity, turned, tree_size, tree_p, depth in zip(
        written,
        best.taxa[found].tolist(),
        best.probabilities[found].tolist(),
        identities.tolist(),
        hits.reversed[found].tolist(),
        homologues.tree_sizes[found].tolist(),
        candidates.tree_posteriors[found, -1, chosen].astype(np.float64).round(4).tolist(),
        library.depths[species].tolist(),
        strict=True,
    ):
        result.marker, result.identity, result.strand = library.marker, identity, "-" if turned else "+"
        if turned:
            result.sequence = reverse_complement(result.sequence)
        result.lineage = {
            rank: Call(rank, names[taxon], p, ids[taxon])
            for rank, taxon, p in zip(REPORTED_RANKS, taxa, probabilities, strict=True)
            if taxon != NO_TAXON
        }
        if taxa[-1] != NO_TAXON:
            result.depth, result.depth_level = depth, depth_level(depth)
            result.species_tree_p = tree_p if tree_size else None

    counted = np.arange(homologues.leaders.shape[1]) < homologues.leader_counts[found, None]
    rows, leaders = np.nonzero(
        counted & (candidates.margins[found, chosen] <= 0) & (species != NO_TAXON)[:, None]
    )
    rivals = homologues.lineages[found[rows], homologues.leaders[found[rows], leaders], SPECIES]
    tied = (rivals != NO_TAXON) & (rivals != species[rows])
    for row, rival in zip(rows[tied].tolist(), rivals[tied].tolist(), strict=True):
        written[row].tied_with += (names[rival],)

    if library.coding and written:
        labels = homologues.lineages[found, homologues.leaders[found, chosen]].max(axis=1)
        codes = [library.genetic_code(label) for label in labels.tolist()]
        for result, fault in zip(
            written, reading_faults([each.sequence for each in written], codes), strict=True
        ):
            if fault:
                result.warnings.append(
                    Notice("pseudogene", f"{fault.capitalize()}: a pseudogene or a read error.")
                )
    if settings.tree_posterior:
        for query, result in zip(found.tolist(), written, strict=True):
            result.tree_posterior = _list_posterior(library, assessment, query)
    return list(zip(written, fits.tolist(), strict=True))


def _list_posterior(library: Library, assessment: Assessment, query: int) -> list[Call]:
    """Every taxon of the homologue set, from the top rank down and the likeliest first."""
    size = assessment.homologues.tree_sizes[query]
    taxa, firsts = np.unique(assessment.homologues.chosen_lineages[query, :size], return_index=True)
    ranks, posterior = (
        firsts % len(RANKS),
        assessment.posterior[query, :size].ravel()[firsts].astype(np.float64).round(4),
    )
    order = np.lexsort((-posterior, ranks))
    return [
        Call(RANKS[rank], library.index.names[taxon], p, library.taxon_ids[taxon])
        for taxon, rank, p in zip(
            taxa[order].tolist(), ranks[order].tolist(), posterior[order].tolist(), strict=True
        )
        if taxon != NO_TAXON
    ]
