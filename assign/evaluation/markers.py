"""Validate one marker, and say where its figures stand on little."""

import numpy as np

from assign.evaluation import measures
from assign.evaluation.assignment import cross_validate
from assign.evaluation.error_rates import error_rates
from assign.evaluation.result import MarkerEvaluation
from assign.identify import Identifier
from refdb.progress import Progress
from refdb.ranks import NO_TAXON, SPECIES

_FEW_SPECIES = 50


def evaluate_marker(
    identifier: Identifier, number: int, cases: int, tests: int, progress: Progress, scheduler: str | None
) -> MarkerEvaluation:
    library = identifier.libraries[number]
    index = library.index
    species = np.setdiff1d(index.taxa.lineages[index.cluster_taxa, SPECIES], [NO_TAXON])
    sampled = species[library.depths[species] > 1]
    described = library.marker, len(species), int(index.specimens.sum())
    if len(sampled) == 0 and len(species) < 2:
        return MarkerEvaluation(*described, 0, notes=["Too few records name a species to leave any out."])

    outcomes = cross_validate(identifier, number, cases, progress, scheduler)
    whole = outcomes["whole"]
    tested = len(np.unique(whole.species[whole.known[:, -1]]))
    rates = error_rates(identifier, number, sampled, tests, progress, scheduler) if tests else []
    notes = _notes(len(species), len(sampled), tested)
    if tests and not rates:
        notes.append("No species has enough specimens to validate the membership test.")
    return MarkerEvaluation(
        *described,
        tested,
        [row for length, each in outcomes.items() for row in measures.accuracy(each, length)],
        measures.curve(whole),
        measures.reliability(whole) if tested else [],
        rates,
        notes,
    )


def _notes(species: int, sampled: int, tested: int) -> list[str]:
    if tested == 0:
        reason = "No species has two specimens" if sampled == 0 else "No specimen was left out alone"
        return [f"{reason}, so every case is of an unlisted species, and only the ranks above can be right."]
    notes = []
    if tested < _FEW_SPECIES:
        notes.append(f"Specimens of only {tested} species were left out, so the figures are rough.")
    if 2 * sampled < species:
        notes.append(
            f"{species - sampled:,} of the {species:,} species have one specimen. They serve only as "
            "unlisted species, and the accuracy on them is unknown."
        )
    return notes
