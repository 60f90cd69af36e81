"""A Markov chain over genealogies alone. T and θ are integrated out afterwards, by `curve`.

The chain's prior only has to cover the genealogies that any T favours. With C the coalescent intensity of the
whole tree and r the references' share of it, T = 0 gives a density of about C^(1 − n), and a late split
multiplies that by about r^(2 − n). The prior is therefore an umbrella over both,

    m(G) = C^(1 − n) Σⱼ wⱼ r^(−βⱼ) / (1 + (C / C₀)²),

with βⱼ in even steps from 0 to n − 5/2, and weights that are tuned between runs to give each term equal time.
"""

import math

import numpy as np

from assign.draws import State, uniform
from assign.membership.genealogy import (
    CLOCK_ROWS,
    HEIGHT,
    MOVED,
    ORDER,
    PARENT,
    QUERY,
    STALE,
    Floats,
    Links,
    intensities,
    link_nearest,
    regraft,
    stretch,
)
from assign.membership.likelihood import LANES, log_likelihood
from assign.membership.patterns import BASES, Model, Patterns
from refdb.jit import inlined_step, kernel

# Columns of a sample. The heights of the references' own coalescences follow them.
LOG_PRIOR, OWN_INTENSITY, JOIN_HEIGHT, HEIGHTS = range(4)

# The statistic turns on the query's height against the references', so the query has moves of its own.
_STRETCH_BELOW_QUERY, _STRETCH_ANY, _SLIDE_QUERY, _JUMP_QUERY, _SLIDE_ANY, _JUMP_ANY = range(6)
_CYCLE = (
    *(_STRETCH_BELOW_QUERY, _SLIDE_QUERY, _SLIDE_ANY, _JUMP_ANY),
    *(_STRETCH_ANY, _JUMP_QUERY, _SLIDE_ANY, _JUMP_ANY),
)
_UMBRELLA_TERMS = 5
_WARM_UP_RUNS = 4
_SATURATION = 200  # decay exponent at the greatest height, long after all signal is lost


class Chain:
    def __init__(self, patterns: Patterns, model: Model, theta_limit: float, seed: int, warm_up: int) -> None:
        tips, count = patterns.columns.shape
        blocks = max(1, -(-count // LANES))
        sites = patterns.sites or theta_limit  # with no data, any length that leaves room for the prior
        rates = [rate / sites for rate in model.decay_rates()]
        padded = np.zeros((tips, blocks, 1, LANES), np.uint8)
        padded.reshape(tips, -1)[:, :count] = patterns.columns
        self.partials = np.empty((4 * tips, blocks, 4, LANES))
        self.partials[: 2 * tips : 2] = (padded & BASES[:, None]) > 0
        # One buffer holds the whole tree, so that one copy keeps or undoes a move.
        rows = np.zeros((STALE + 1 + CLOCK_ROWS, 2 * tips), np.int64)
        links, clock = rows[:-CLOCK_ROWS], rows[-CLOCK_ROWS:].view(np.float64)
        clock[HEIGHT + 1 :] = 1
        clock[HEIGHT, -1] = _SATURATION / max(rates)
        self.tree = (rows.ravel(), rows.flatten(), links, clock)
        self.weights = patterns.weights
        self.model = np.array([*model.frequencies, *rates])
        self.umbrella = np.zeros(_UMBRELLA_TERMS)
        self.cutoff = patterns.references * theta_limit / 2
        self.state = np.array([seed], np.uint64)
        self.distances = ((patterns.columns[:, None] & patterns.columns) == 0) @ patterns.weights
        for _ in range(_WARM_UP_RUNS):
            self.run(warm_up // _WARM_UP_RUNS)

    def run(self, sweeps: int) -> Floats:
        """One sample for each sweep."""
        samples = np.empty((sweeps, HEIGHTS + len(self.distances) - 2))
        shares = np.zeros(_UMBRELLA_TERMS)
        data = (self.partials, self.weights, self.model, self.distances)
        _run(*self.tree, *data, self.umbrella, shares, self.cutoff, self.state, samples)
        self.umbrella /= _UMBRELLA_TERMS * shares / sweeps + 0.0025
        return samples


@inlined_step
def _log_prior(links: Links, clock: Floats, umbrella: Floats, cutoff: float) -> tuple[float, float, float]:
    """log m(G), the ratio of successive powers of r in it, and the sum over j."""
    references = links.shape[1] // 2 - 1
    own, waited = intensities(links, clock)
    whole = own + waited
    ratio = (whole / own) ** ((references - 2.5) / (len(umbrella) - 1)) if references > 2 else 1.0
    mixture = 0.0
    for term in range(len(umbrella) - 1, -1, -1):
        mixture = mixture * ratio + umbrella[term]
    log_prior = math.log(mixture / (1 + (whole / cutoff) ** 2)) - (references - 1) * math.log(whole)
    return log_prior, ratio, mixture


@inlined_step
def _propose(links: Links, clock: Floats, move: int, state: State) -> float:
    references = links.shape[1] // 2 - 1
    if move in (_STRETCH_BELOW_QUERY, _STRETCH_ANY):
        count = 0
        while links[ORDER, count] != links[PARENT, QUERY]:
            count += 1
        if move == _STRETCH_ANY or count == 0:
            count = references - int(uniform(state) ** 2 * references)
        return stretch(links, clock, count, state)
    node = QUERY if move < _SLIDE_ANY else int(uniform(state) * (2 * references + 1))
    return regraft(links, clock, node, move in (_SLIDE_QUERY, _SLIDE_ANY), state)


@inlined_step
def _copy(source: Links, target: Links) -> None:
    for word in range(len(source)):
        target[word] = source[word]


@kernel
def _run(
    tree: Links,
    accepted: Links,
    links: Links,
    clock: Floats,
    partials: Floats,
    weights: Floats,
    model: Floats,
    distances: Floats,
    umbrella: Floats,
    shares: Floats,
    cutoff: float,
    state: State,
    samples: Floats,
) -> None:
    """Metropolis-Hastings on m(G) P(data | G). `shares` sums each umbrella term's part of the samples."""
    references = len(distances) - 1
    if umbrella[0] == 0:  # the first run
        link_nearest(links, clock, distances)
        ratio = _log_prior(links, clock, umbrella, cutoff)[1]
        for term in range(len(umbrella)):
            umbrella[term] = ratio ** float(-term)
    links[STALE, links[ORDER, references - 1]] = MOVED
    prior = _log_prior(links, clock, umbrella, cutoff)
    posterior = prior[0] + log_likelihood(links, clock, partials, weights, model)
    _copy(tree, accepted)
    for sweep in range(len(samples)):
        for move in range(len(_CYCLE) * ((references + 3) // 3)):
            hastings = _propose(links, clock, _CYCLE[move % len(_CYCLE)], state)
            refused = True
            if hastings > -math.inf:
                new_prior = _log_prior(links, clock, umbrella, cutoff)
                proposed = new_prior[0] + log_likelihood(links, clock, partials, weights, model)
                if uniform(state) < math.exp(proposed - posterior + hastings):
                    prior, posterior, refused = new_prior, proposed, False
            if refused:
                _copy(accepted, tree)
            else:
                _copy(tree, accepted)
        log_prior, ratio, mixture = prior
        power = 1 / mixture
        for term in range(len(umbrella)):
            shares[term] += umbrella[term] * power
            power *= ratio
        samples[sweep, LOG_PRIOR] = log_prior
        samples[sweep, OWN_INTENSITY] = intensities(links, clock)[0]
        column = HEIGHTS
        for rank in range(references):
            node = links[ORDER, rank]
            if node == links[PARENT, QUERY]:
                samples[sweep, JOIN_HEIGHT] = clock[HEIGHT, node]
            else:
                samples[sweep, column] = clock[HEIGHT, node]
                column += 1
