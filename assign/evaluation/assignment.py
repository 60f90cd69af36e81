"""Identify cases left out of the reference, each under a calibration that never saw a case of its species."""

from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.calibration import fit
from assign.calibration.cases import SPECIMEN, Cases, draw_cases
from assign.calibration.features import Floats
from assign.calibration.probabilities import Doubles, best_lineages
from assign.cluster import map_work
from assign.evaluation.result import Length
from assign.identify import Identifier
from assign.library import Assessment, Library
from refdb.progress import Progress
from refdb.ranks import NO_TAXON, PHYLUM, SPECIES
from refdb.search.hits import COMPARED, DIFFERENCES
from refdb.search.scoring import Ints

FOLDS = 4

_BATCH = 128
_RANKS = slice(PHYLUM, SPECIES + 1)

Flags = NDArray[np.bool_]


class Outcomes(NamedTuple):
    """A row for each case and, but for `species`, a column for each reported rank."""

    species: Ints
    named: Flags  # the case's own lineage has this rank
    known: Flags  # and the reference still holds that taxon
    probability: Doubles  # of the best taxon; 0 if there is none
    right: Flags
    identity: Doubles  # of the nearest sequence that has a name at this rank; 0 if there is none
    nearest_right: Flags


class _Batch(NamedTuple):
    library: int
    length: Length
    weights: Floats
    cases: Cases


def cross_validate(
    identifier: Identifier, number: int, count: int, progress: Progress, scheduler: str | None
) -> dict[Length, Outcomes]:
    """Up to `count` whole sequences and, if the marker is long enough, half as many fragments."""
    library, settings = identifier.libraries[number], identifier.settings
    index, specimens = library.index, library.scope.specimens
    rng = np.random.default_rng(settings.seed)
    folds = _deal_species(library, rng)

    def fold_of(cases: Cases) -> Ints:
        return folds[cases.lineages(index)[:, SPECIES]]

    fitting = draw_cases(index, specimens, fit.CASES * FOLDS // (FOLDS - 1), rng)
    novel_share = settings.novel_share
    if len(fitting.entries) == 0:
        # No species can spare a specimen, but each can be left out whole. Doubling lets all be drawn.
        specimens, novel_share = 2 * specimens, 1
    whole, cut = (
        draw_cases(index, specimens, size, rng, novel_share=novel_share, fragment_share=share)
        for size, share in ((count, 0), (count // 2, 1))
    )
    shortened = np.diff(cut.windows)[:, 0] < np.diff(index.clusters.extents[cut.entries])[:, 0]
    scored: dict[Length, Cases] = {"whole": whole, "fragment": cut.take(shortened)}

    work = []
    for fold in range(FOLDS):
        progress(f"Calibrating {library.marker} without the tested species", fold, FOLDS)
        # Here and not on a cluster, whose machines may round a matrix product differently.
        weights = fit.fit_weights(library, identifier.threads, cases=fitting.take(fold_of(fitting) != fold))
        for length, cases in scored.items():
            own = cases.take(fold_of(cases) == fold)
            starts = range(0, len(own.entries), _BATCH)
            work += [_Batch(number, length, weights, own.take(slice(at, at + _BATCH))) for at in starts]

    parts: dict[Length, list[Outcomes]] = {length: [] for length in scored}
    done, total = 0, sum(len(cases.entries) for cases in scored.values())
    with closing(map_work(identifier, _score, work, scheduler)) as results:
        for batch, outcomes in zip(work, results, strict=True):
            parts[batch.length].append(outcomes)
            done += len(outcomes.species)
            progress(f"Identifying left-out {library.marker} sequences", done, total)
    return {
        length: Outcomes(*map(np.concatenate, zip(*some, strict=True)))
        for length, some in parts.items()
        if some
    }


def _deal_species(library: Library, rng: np.random.Generator) -> Ints:
    """A fold for each taxon. Species with specimens to spare are dealt evenly, since there may be few."""
    lineages, depths = library.index.taxa.lineages, library.depths
    sampled = (lineages[:, SPECIES] == np.arange(len(depths))) & (depths > 1)
    folds = np.empty(len(depths), np.int32)
    folds[np.lexsort((rng.random(len(depths)), sampled))] = np.arange(len(depths)) % FOLDS
    return folds


def _score(identifier: Identifier, batch: _Batch) -> Outcomes:
    library, cases = identifier.libraries[batch.library], batch.cases
    assessment = library.assess_cases(cases)
    best = best_lineages(assessment, batch.weights, library.coding, identifier.settings.novel_share)
    lineages = cases.lineages(library.index)
    truth = lineages[:, _RANKS]
    left_out = lineages[np.arange(len(lineages)), cases.left_ranks]
    removed = np.where(cases.left_ranks == SPECIMEN, 1, library.depths[left_out])
    named = truth != NO_TAXON
    answered = ((assessment.hits.counts > 0) & (best.related >= 0.5))[:, None] & (best.taxa != NO_TAXON)
    nearest, identity = _best_hits(assessment)
    return Outcomes(
        lineages[:, SPECIES],
        named,
        named & (library.depths[truth] > removed[:, None]),
        np.where(answered, best.probabilities, 0),
        answered & (best.taxa == truth),
        identity,
        named & (nearest == truth),
    )


def _best_hits(assessment: Assessment) -> tuple[Ints, Doubles]:
    """At each rank, the taxon and identity of the nearest hit that has a name there."""
    hits, lineages = assessment.hits, assessment.homologues.lineages[:, :, _RANKS]
    usable = (np.arange(lineages.shape[1]) < hits.counts[:, None])[..., None] & (lineages != NO_TAXON)
    found, first = usable.any(axis=1), usable.argmax(axis=1)
    rows = hits.table[np.arange(len(first))[:, None], first]
    identity = 1 - rows[..., DIFFERENCES] / np.where(found, rows[..., COMPARED], 1)
    taxa = np.take_along_axis(lineages, first[:, None], axis=1)[:, 0]
    return np.where(found, taxa, NO_TAXON), np.where(found, identity, 0).round(4)
