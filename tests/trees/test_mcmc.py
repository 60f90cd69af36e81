from collections import Counter

import numpy as np
import pytest

from assign.trees.mcmc import sample, start_chains
from assign.trees.newick import shape_of
from refdb.ranks import GENUS, NO_TAXON, SPECIES
from tests.trees import plain


def without_data(lineages):
    return start_chains(np.zeros((len(lineages) + 1, 5), np.uint8), lineages, 1)[0]


def test_no_data_gives_back_the_priors_of_model_and_lengths():
    chain, draws = without_data(plain.lineages_of((), (), (), ())), []
    for _ in range(5000):
        chain.run(10)
        model, exchange = chain.model, chain.model.exchange[np.triu_indices(4, 1)]
        draws.append(
            [model.gamma_shape, *chain.tree.length[:5], *model.frequencies, *exchange / exchange.sum()]
        )
    shapes, lengths, frequencies, rates = np.split(np.array(draws), [1, 6, 10], axis=1)
    # Each prior's distribution function turns its draws into uniform ones.
    tails = np.exp(-2 * shapes), np.exp(-10 * lengths), (1 - frequencies) ** 3, (1 - rates) ** 5
    quantiles = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    for tail in tails:
        assert np.quantile(tail, quantiles) == pytest.approx(quantiles, abs=0.025)


@pytest.mark.parametrize(
    ("names", "allowed"),
    [
        ([(0, "a"), (0, "b"), (0, "c"), (0, "d")], 15),
        ([(0, "a"), (0, "a"), (0, "b"), (0, "b")], 5),
        ([(0, "a"), (0, "a"), (0, "b"), (0, "b"), (0,)], 35),  # the last may go anywhere
        ([(0, "a"), (0, "a"), (0,), (1, "b"), (1, "c")], 21),  # the third anywhere in its genus
    ],
)
def test_no_data_gives_every_allowed_topology_alike(names, allowed):
    lineages = plain.lineages_of(*names)
    chain, seen = without_data(lineages), Counter()
    for _ in range(150 * allowed):
        chain.run(2)
        seen[frozenset(plain.clades(plain.parse(shape_of(chain.tree), len(names) + 1)))] += 1
    assert len(seen) == allowed
    assert sum((count - 150) ** 2 / 150 for count in seen.values()) < allowed + 4 * (2 * allowed) ** 0.5


@pytest.fixture
def doubtful():
    rows, lineages = plain.family(np.random.default_rng(3), 120, apart=(3, 1, 1))
    return rows, lineages[1:]


def test_sampled_trees_obey_a_taxonomy_that_the_data_contradict(doubtful):
    alignment, lineages = doubtful
    lineages[::5, SPECIES] = NO_TAXON
    lineages[3, GENUS:] = NO_TAXON
    shuffled = np.random.default_rng(1).permutation(alignment)
    trees = sample(shuffled, lineages, 1, keep_trees=True, max_sweeps=0).trees
    assert len(trees) > 40
    assert all(plain.obeys(plain.parse(tree, len(alignment)), lineages) for tree in trees)


def test_the_reported_error_covers_the_spread_between_runs(doubtful):
    runs = [sample(*doubtful, seed, target_error=0.02) for seed in range(8)]
    assert all(run.converged and 0 < run.error <= 0.02 for run in runs)
    spread = np.std([run.posterior for run in runs], axis=0, ddof=1).max()
    assert 0.3 < spread / np.mean([run.error for run in runs]) < 2
    assert (sample(*doubtful, 0, target_error=0.02).posterior == runs[0].posterior).all()


def test_a_failure_to_converge_is_named(doubtful):
    run = sample(*doubtful, 1, target_error=1e-4, max_sweeps=200)
    assert not run.converged
    assert run.error > 1e-4


def test_progress_may_cancel(doubtful):
    def cancel(stage, done, total):
        if done:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        sample(*doubtful, 1, progress=cancel)
