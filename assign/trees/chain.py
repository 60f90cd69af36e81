"""One Markov chain over trees, which starts from the `place` engine's tree."""

import numpy as np

from assign.draws import uniform
from assign.trees.backbone import list_constraints, take_credit
from assign.trees.lanes import FLOAT_LANES, Floats, Record, Words, new_record
from assign.trees.model_moves import change_model
from assign.trees.moves import ANYWHERE, CHAIN, measure_depths, regraft, stretch_edge
from assign.trees.parsimony import CHUNK
from assign.trees.place import Numbers, place_in_full
from assign.trees.sites import set_leaf_bases, set_leaf_partials
from assign.trees.topology import LEAF_SET, MAX_LEAVES, QUERY, list_edges, turn
from refdb.jit import kernel
from refdb.ranks import RANK_COUNT
from refdb.sequence import Codes

_QUERY_VISITS = 6  # in one sweep
_NEAR = 4  # edges from the query
_FAR_SHARE = 0.1


class Chain:
    """`patterns` are the alignment's distinct columns, and `weights` say how often each occurs."""

    def __init__(
        self, alignment: Codes, lineages: Numbers, patterns: Codes, weights: Words, seed: int
    ) -> None:
        start = place_in_full(alignment, lineages)
        self.tree, self.model = tree, model = start.tree, start.model
        self.partials = start.partials
        self._state = state = new_record(CHAIN)
        self._arguments = (state, tree, model, start.backbone, start.sets, start.partials)
        state.random[0], state.sites = seed, weights.sum()
        state.shares[:] = 4 * model.frequencies
        model.exchange[:] *= 6 / np.triu(model.exchange, 1).sum()
        tree.blocks, tree.chunks = len(weights) // FLOAT_LANES + 1, len(weights) // CHUNK + 1
        tree.fresh[MAX_LEAVES:] &= LEAF_SET
        start.partials[: tree.blocks * FLOAT_LANES] = np.pad(
            weights, (0, tree.blocks * FLOAT_LANES - len(weights))
        )
        padded = np.zeros((len(patterns), tree.chunks * CHUNK), np.uint8)
        padded[:, : len(weights)] = patterns
        _begin(tree, start.backbone, start.sets, start.partials, padded)

    def run(self, sweeps: int, heat: float = 1.0) -> Floats:
        """Go on, and return the mean over these sweeps of the posterior by homologue and rank."""
        posterior = np.empty((self.tree.leaves - 1, RANK_COUNT), np.float32)
        self._state.heat = heat
        _sweep(*self._arguments, sweeps, posterior)
        return posterior


@kernel
def _begin(tree: Record, backbone: Record, sets: Words, partials: Floats, patterns: Codes) -> None:
    for leaf in range(tree.leaves):
        set_leaf_bases(tree, sets, leaf, patterns[leaf])
    set_leaf_partials(tree, sets, partials)
    list_constraints(backbone, tree.leaves)


@kernel
def _sweep(
    chain: Record,
    tree: Record,
    model: Record,
    backbone: Record,
    sets: Words,
    partials: Floats,
    sweeps: int,
    posterior: Floats,
) -> None:
    """A sweep updates the model and every length, then regrafts subtrees, most of them near the query."""
    inner_ends = 3 * (tree.leaves - 2)
    between = inner_ends // _QUERY_VISITS + 2
    measure_depths(chain, tree)
    for _ in range(sweeps):
        change_model(chain, tree, model, partials)
        for number in range(list_edges(tree, tree.leaves - 1)):
            stretch_edge(chain, tree, model, partials, tree.edges[number])
        for move in range(_QUERY_VISITS * between):
            counted = move % between == 0
            stalk = tree.across[QUERY] if counted else MAX_LEAVES + int(uniform(chain.random) * inner_ends)
            radius = (
                ANYWHERE if uniform(chain.random) < _FAR_SHARE else 1 + int(uniform(chain.random) * _NEAR)
            )
            if min(chain.depth[stalk], chain.depth[turn(stalk)]) <= radius:
                regraft(chain, tree, model, backbone, sets, partials, stalk, radius, counted)
                stretch_edge(chain, tree, model, partials, stalk)
    take_credit(backbone, tree.leaves - 1, float(sweeps * _QUERY_VISITS), posterior)
