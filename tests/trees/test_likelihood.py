import numpy as np
import pytest

from assign.trees.lanes import new_record
from assign.trees.likelihood import log_likelihood, update_partial
from assign.trees.mcmc import start_chains
from assign.trees.model import MODEL, set_rates
from assign.trees.newick import shape_of
from assign.trees.topology import list_edges
from tests.trees import plain


@pytest.fixture(scope="module")
def at_edge():
    import numba

    @numba.njit
    def evaluate(tree, model, partials, end):
        update_partial(tree, model, partials, end)
        update_partial(tree, model, partials, tree.across[end])
        return log_likelihood(tree, model, partials, end, tree.across[end], tree.length[end])

    return evaluate


@pytest.mark.parametrize(("leaves", "length"), [(3, 1), (4, 16), (9, 130), (30, 700), (101, 40)])
@pytest.mark.parametrize("heat", [0.0, 1.0])
def test_kernel_matches_its_twin_at_every_edge(at_edge, leaves, length, heat):
    """With no heat, tree and model are draws from the prior. Random bases would underflow unscaled floats."""
    random = np.random.default_rng(leaves)
    codes = [1, 2, 4, 8] * 6 + [0, 5, 10, 15]
    alignment = random.choice(np.array(codes, np.uint8), (leaves, length))
    if heat:  # short edges and repeated columns
        alignment = np.where(random.random(alignment.shape) < 0.01, alignment, alignment[0])
    chain = start_chains(alignment, plain.lineages_of(*[()] * (leaves - 1)), leaves)[0]
    chain.run(20, heat)
    tree, model = chain.tree, chain.model
    parsed = plain.parse(shape_of(tree), leaves)
    expected = plain.log_likelihood(parsed, alignment, model.exchange, model.frequencies, model.rates)
    found = [at_edge(tree, model, chain.partials, end) for end in tree.edges[: list_edges(tree, 0)].copy()]
    assert found == pytest.approx([expected] * (2 * leaves - 3), rel=1e-5, abs=0.005)


@pytest.mark.parametrize("shape", [0.02, 0.1, 0.5, 1.0, 3.0, 20.0])
def test_category_rates_are_the_means_of_the_quarters(shape):
    model = new_record(MODEL)
    model.gamma_shape = shape
    set_rates(model)
    draws = np.sort(np.random.default_rng(1).gamma(shape, 1, 400_000))
    assert model.rates == pytest.approx(draws.reshape(4, -1).mean(axis=1) / draws.mean(), abs=0.005)
