"""The likelihood, the quadrature and the sampler, each against an independent answer."""

import json

import numba
import numpy as np
import pytest

from assign.membership import genealogy
from assign.membership.chain import HEIGHTS, JOIN_HEIGHT, LOG_PRIOR, OWN_INTENSITY, Chain
from assign.membership.curve import SPLIT_TIMES, ThetaPrior, block_sums
from assign.membership.learned import LearnedPrior
from assign.membership.likelihood import log_likelihood
from assign.membership.patterns import BASES, Model, find_patterns
from assign.membership.simulation import draw_alignment, draw_branches, draw_intervals
from assign.membership.statistic import Effort, refit, sample
from refdb.sequence import ANY_BASE, encode


@numba.njit
def kernel_likelihood(links, clock, partials, weights, model):
    return log_likelihood(links, clock, partials, weights, model)


def plain_likelihood(alignment, links, heights, model):
    """Pruning, site by site, with transition matrices from the rate matrix itself."""
    pi = np.array(model.frequencies)
    rates = np.array([[pi[b] * (model.kappa if (a - b) % 2 == 0 else 1) for b in range(4)] for a in range(4)])
    rates -= np.diag(rates.sum(axis=1))
    values, vectors = np.linalg.eig(rates / -(pi @ rates.diagonal()) / alignment.shape[1])

    def below(node):
        if node < len(alignment):
            return (alignment[node] & BASES[:, None]) > 0
        product = 1.0
        for child in links[[genealogy.LEFT, genealogy.RIGHT], node]:
            decays = np.exp(values * (heights[node] - heights[child]))
            product = product * (((vectors * decays) @ np.linalg.inv(vectors)).real @ below(child))
        return product

    return np.log(pi @ below(links[genealogy.LEFT, -1])).sum()


@pytest.mark.parametrize("seed", range(12))
def test_the_likelihood_matches_a_plain_twin_on_random_trees(seed):
    rng = np.random.default_rng(seed)
    references, theta = rng.integers(1, 26), rng.choice([1, 10, 60])
    model = Model(tuple(rng.dirichlet([9] * 4)), rng.uniform(1, 12)) if seed % 4 else Model()
    branches = draw_branches(rng, draw_intervals(rng, references, 1)[0], 1.0)
    alignment = draw_alignment(rng, branches, theta, theta * (references > 1), model, 150)
    alignment[2:][rng.random(alignment[2:].shape) < 0.03] = ANY_BASE
    alignment[:, ::29] |= BASES[rng.integers(4, size=(references + 1, 1))]
    chain = Chain(find_patterns(alignment), model, 100, seed, warm_up=8)
    *_, links, clock = chain.tree
    for _ in range(3):
        chain.run(5)
        links[genealogy.STALE, links[genealogy.LEFT, -1]] = (
            genealogy.MOVED
        )  # the rest is as the moves left it
        found = kernel_likelihood(links, clock, chain.partials, chain.weights, chain.model)
        assert found == pytest.approx(plain_likelihood(alignment, links, clock[genealogy.HEIGHT], model))


def plain_density(heights, join, split_time, prior):
    x = np.geomspace(1e-4, min(prior.limit / 2, join / split_time if split_time else np.inf), 40_000)
    own = np.sort(heights)[::-1] @ np.arange(1, len(heights) + 1)
    waited = sum(np.maximum(min(height, join) - x * split_time, 0) for height in (*heights, np.inf))
    log_x = np.log(x)
    log_density = (prior.slope - len(heights) - 1) * log_x - prior.bend * log_x**2 - (own + waited) / x
    return np.trapezoid(np.exp(log_density), log_x)


@pytest.mark.parametrize("references", [1, 2, 5, 25])
@pytest.mark.parametrize("prior", [ThetaPrior(100), LearnedPrior(-5.5, 1.2).density(658, 100)])
def test_the_quadrature_matches_a_fine_grid(references, prior):
    rng = np.random.default_rng(references)
    heights = 2 * draw_intervals(rng, references, 1)[0].cumsum()
    own = heights[::-1] @ np.arange(1, references)
    joins = np.geomspace(3, 4.5, 8)
    rows = np.array([[0, own, join, *heights] for join in joins])
    found = block_sums(rows, 1, prior)[0, 0]
    expected = np.array([sum(plain_density(heights, h, time, prior) for h in joins) for time in SPLIT_TIMES])
    ratio = found / found.max()
    assert ratio == pytest.approx(expected / expected.max(), abs=0.02)


def test_a_query_that_joins_very_early_adds_no_weight_to_any_split():
    heights = 40 * draw_intervals(np.random.default_rng(1), 25, 1)[0].cumsum()
    own = heights[::-1] @ np.arange(1, 25)
    sums = block_sums(np.array([[-24 * np.log(own), own, 1e-3, *heights]]), 1, ThetaPrior(300))[0, 0]
    assert sums[1:].max() < 1e-6 * sums[0]


@pytest.mark.parametrize("references", [2, 6])
def test_with_no_data_the_sampler_recovers_its_prior(references):
    nothing = find_patterns(np.full((references + 1, 10), ANY_BASE, np.uint8))
    _, samples = sample(nothing, Model(), 1, Effort(first=48_000, most=0))
    sums = block_sums(samples, len(samples), ThetaPrior(100))
    likelihood = sums[:, 0].sum(axis=0)
    assert likelihood[SPLIT_TIMES <= 1] / likelihood[0] == pytest.approx(1, abs=0.08)
    weights = sums[:, 0, 0] / likelihood[0]
    assert sums[:, 1, 0].sum() / likelihood[0] == pytest.approx(50, rel=0.04)
    # Heights are θ/2 times coalescent time, and θ/2 averages 25.
    assert weights @ samples[:, -1] == pytest.approx(25 * 2 * (1 - 1 / references), rel=0.06)
    assert weights @ samples[:, JOIN_HEIGHT] == pytest.approx(25 * 2 / (references + 1), rel=0.06)
    above_root = samples[:, JOIN_HEIGHT] > samples[:, -1]
    assert weights @ above_root == pytest.approx(2 / (references * (references + 1)), rel=0.1)
    assert np.allclose(samples[:, OWN_INTENSITY], samples[:, HEIGHTS:] @ np.arange(references - 1, 0, -1))
    assert np.isfinite(samples[:, LOG_PRIOR]).all()


def test_one_reference_under_a_learned_prior_matches_the_closed_form(variant):
    """Two sequences are 2(T + an exponential time) apart, and Jukes-Cantor gives their likelihood."""
    patterns = find_patterns(np.array([encode(variant(*range(15))), encode(variant())]))
    prior = LearnedPrior(np.log(2 / 658), 1.0)
    fit = refit(sample(patterns, Model(), 1, Effort(first=6000, most=0))[1], prior.density(658, 100))
    theta, wait = np.geomspace(0.01, 100, 400)[:, None], np.arange(0.005, 12, 0.01)
    weights = np.exp(-0.5 * np.log(theta / 2) ** 2 - wait)
    curve = []
    for split_time in SPLIT_TIMES:
        differ = 0.75 * (1 - np.exp(-4 / 3 * theta * (split_time + wait) / 658))
        curve.append((weights * differ**15 * (1 - differ) ** 643).sum())
    assert fit.curve == pytest.approx(np.array(curve) / max(curve), abs=0.03)


def test_a_long_chain_gives_the_known_statistics(shared, variant):
    for case in json.loads((shared / "bench/membership_exact.json").read_text()):
        rows = [encode(variant(*each)) for each in (case["query"], *case["references"])]
        fit, _ = sample(find_patterns(np.array(rows)), Model(), 1, Effort(first=12_000, most=0))
        assert fit.statistic == pytest.approx(case["statistic"], abs=0.3), case["case"]


def test_the_reported_error_is_the_spread_between_runs(variant):
    rows = [encode(variant(*each)) for each in (range(30, 36), [], [], [20], [20], [21])]
    fits = [sample(find_patterns(np.array(rows)), Model(), seed, Effort())[0] for seed in range(60)]
    spread = np.std([fit.statistic for fit in fits])
    assert spread < 0.15
    assert np.mean([fit.error for fit in fits]) == pytest.approx(spread, rel=0.35)
