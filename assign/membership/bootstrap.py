"""Fresh simulations of the null that have the references' number of segregating sites."""

import numpy as np

from assign.membership.null import THETAS
from assign.membership.patterns import Floats, Model, Patterns
from assign.membership.simulation import draw_alignment, draw_branches, draw_intervals
from assign.membership.statistic import simulated_statistic
from refdb.parallel import stop_if_abandoned

_CANDIDATE_TREES = 4000


def count_reaching(
    statistic: float, patterns: Patterns, model: Model, model_name: str, prior: Floats, count: int, seed: int
) -> int:
    """How many of `count` simulations reach `statistic`. `prior` weighs each of `THETAS`.

    Trees and θ are drawn from their priors, and then again by the Poisson chance of the segregating sites.
    """
    rng = np.random.default_rng(seed)
    references, segregating = max(1, round(patterns.mean_depth)), patterns.segregating
    intervals = draw_intervals(rng, references, _CANDIDATE_TREES)
    thetas = THETAS * (THETAS[1] / THETAS[0]) ** rng.uniform(-0.5, 0.5, (_CANDIDATE_TREES, 1))
    chances = np.ones_like(thetas)
    if references > 1:
        expected = (intervals @ np.arange(references, 1, -1))[:, None] * thetas / 2
        log_chances = segregating * np.log(expected) - expected
        chances = np.exp(log_chances - log_chances.max())
    weights = (chances * prior).ravel()
    reached = 0
    for number, drawn in enumerate(rng.choice(len(weights), count, p=weights / weights.sum()).tolist()):
        stop_if_abandoned()
        branches = draw_branches(rng, intervals[drawn // len(THETAS)], rng.exponential())
        mutations = segregating if references > 1 else 0
        alignment = draw_alignment(rng, branches, thetas.flat[drawn], mutations, model, patterns.sites)
        reached += simulated_statistic(alignment, model_name, number)[1] >= statistic
    return reached
