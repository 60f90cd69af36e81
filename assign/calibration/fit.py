"""Fit the networks' last layer to one reference, on cases left out of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.calibration.cases import Cases, draw_cases
from assign.calibration.features import Floats
from assign.calibration.network import built_in_networks, summarise
from assign.calibration.probabilities import Doubles
from assign.library import Library
from refdb.parallel import map_threads
from refdb.progress import Progress
from refdb.ranks import NO_TAXON, PHYLUM, SPECIES
from refdb.search.scoring import Longs

CASES = 4000
CASES_AT_ONCE = 64
_PULL = 3.0  # the precision of the normal prior that is centred on the built-in weights
_INDEPENDENT_CASES_PER_SPECIES = 3
_FEWEST_SPECIES = 8  # with fewer, the number of species in sight gives away that one was left out
_FEWEST_TAXA = 3  # with fewer at a rank, the cases cannot show a wrong call there


class Choices(NamedTuple):
    """The candidates of many cases at one rank, a row each. At most one row of a case is right."""

    inputs: Floats
    cases: Longs  # ascending
    right: NDArray[np.bool_]


def fit_weights(
    library: Library, threads: int | None = None, progress: Progress | None = None, cases: Cases | None = None
) -> Floats:
    """Weights for `best_lineages`. A small reference gives few cases, and so stays near the built-in ones."""
    index, networks = library.index, built_in_networks(library.family)
    if cases is None:
        cases = draw_cases(index, library.scope.specimens, CASES, np.random.default_rng(0))
    weights, count = networks.last.copy(), len(cases.entries)
    lineages = cases.lineages(index)
    species = len(np.unique(lineages[:, SPECIES]))
    if species < _FEWEST_SPECIES:
        return weights

    def assess(start: int) -> list[Choices]:
        some = cases.take(slice(start, start + CASES_AT_ONCE))
        candidates = library.assess_cases(some).candidates
        return choices_by_rank(summarise(networks, candidates), candidates.taxa, some.lineages(index), start)

    parts = []
    for part in map_threads(assess, range(0, count, CASES_AT_ONCE), threads):
        parts.append(part)
        if progress:
            progress(f"Calibrating {library.marker}", min(len(parts) * CASES_AT_ONCE, count), count)
    pull = _PULL * max(count / (_INDEPENDENT_CASES_PER_SPECIES * species), 1)
    for rank, of_rank in enumerate(zip(*parts, strict=True)):
        choices = join_choices(of_rank)
        if len(np.unique(lineages[:, PHYLUM + rank])) >= _FEWEST_TAXA and len(choices.cases):
            weights[rank] = fit_choices(choices, weights[rank].astype(np.float64), pull)
    return weights


def choices_by_rank(
    inputs: Floats, taxa: NDArray[np.int32], truth: NDArray[np.int32], first_case: int
) -> list[Choices]:
    """`inputs` and `taxa` are by [case, rank, candidate]. A case says nothing at a rank that it lacks."""
    choices = []
    for rank in range(taxa.shape[1]):
        true_taxa = truth[:, PHYLUM + rank, None]
        usable = (taxa[:, rank] != NO_TAXON) & (true_taxa != NO_TAXON)
        right = (taxa[:, rank] == true_taxa)[usable]
        choices.append(Choices(inputs[:, rank][usable], first_case + np.nonzero(usable)[0], right))
    return choices


def join_choices(parts: "tuple[Choices, ...] | list[Choices]") -> Choices:
    return Choices(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def choice_probabilities(scores: Doubles, firsts: Longs) -> tuple[Doubles, float]:
    """Each row's probability where cases begin at `firsts`, and the sum of the log normalisers."""
    odds = np.exp(np.minimum(scores, 60))
    totals = 1 + np.add.reduceat(odds, firsts)
    return odds / np.repeat(totals, np.diff(firsts, append=len(odds))), float(np.log(totals).sum())


def fit_choices(choices: Choices, prior: Doubles, pull: float) -> Doubles:
    """Minimise Σ_cases [log(1 + Σ exp(x·w)) - x_right·w] + pull |w - prior|² / 2, by damped Newton steps."""
    inputs = choices.inputs.astype(np.float64)
    firsts = np.flatnonzero(np.diff(choices.cases, prepend=-1))
    right = inputs[choices.right].sum(axis=0)

    def loss(weights: Doubles) -> tuple[Doubles, float]:
        p, log_totals = choice_probabilities(inputs @ weights, firsts)
        return p, log_totals - right @ weights + pull * ((weights - prior) ** 2).sum() / 2

    weights = prior
    p, current = loss(weights)
    for _ in range(30):
        weighted = inputs * p[:, None]
        means = np.add.reduceat(weighted, firsts)
        gradient = means.sum(axis=0) - right + pull * (weights - prior)
        step = np.linalg.solve(weighted.T @ inputs - means.T @ means + pull * np.eye(len(prior)), gradient)
        if step @ gradient < 1e-3:
            break
        while (tried := loss(weights - step))[1] > current:
            step /= 2
        weights, (p, current) = weights - step, tried
    return weights
