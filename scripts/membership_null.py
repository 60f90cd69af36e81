"""Simulate the membership statistic under the null hypothesis, and write the table that conspec ships."""

import argparse

import numpy as np

from assign.membership import null
from assign.membership.patterns import Model
from assign.membership.simulation import draw_alignment, draw_branches, draw_intervals
from assign.membership.statistic import simulated_statistic

COI_LIKE = Model((0.31, 0.16, 0.14, 0.39), kappa=6)
SITES = 658
# The query waits this many times longer than it should, to fill the tail; weights undo it.
STRETCH = 3.0
DRAWN_THETAS = 0.05 * 1.25 ** np.arange(41)
DRAWN_SHARES = np.minimum(1, 60 / DRAWN_THETAS) * np.minimum(1, DRAWN_THETAS / 0.2)
DRAWN_SHARES /= DRAWN_SHARES.sum()
GUARANTEED_THETAS = np.geomspace(0.05, 100, 40)


def simulate(depth, count):
    """Rows of segregating sites, statistic, and the genealogy's two intensities in mutations."""
    rng = np.random.default_rng(1000 + depth)
    lineages = np.arange(depth, 1, -1)
    rows = []
    thetas = rng.choice(DRAWN_THETAS, count, p=DRAWN_SHARES)
    for seed, (theta, intervals) in enumerate(zip(thetas, draw_intervals(rng, depth, count), strict=True)):
        wait = rng.exponential(STRETCH)
        branches = draw_branches(rng, intervals, wait)
        mutations = rng.poisson(theta / 2 * branches.lengths.sum())
        alignment = draw_alignment(rng, branches, theta, mutations, COI_LIKE, SITES)
        own = intervals @ (lineages * (lineages - 1) / 2)
        rows.append((*simulated_statistic(alignment, "hky", seed), own * theta / 2, wait * theta / 2))
    return np.array(rows)


def weights_at(thetas, depth, rows):
    """[θ, simulation]: each genealogy's density under the null at θ, over that of its drawing."""
    own, waited = rows[:, 2], rows[:, 3]

    def log_density(theta, stretch):
        x = theta[:, None] / 2
        return -depth * np.log(x) - (own + waited / stretch) / x - np.log(stretch)

    drawn = np.logaddexp.reduce(log_density(DRAWN_THETAS, STRETCH) + np.log(DRAWN_SHARES)[:, None])
    weights = np.exp(log_density(thetas, 1) - drawn)
    return weights / weights.sum(axis=1, keepdims=True)


def digest(depth, rows):
    """One depth's part of the table; see `null.NullTable`."""
    classes = np.array([null.site_class(sites) for sites in rows[:, 0]])
    weights = weights_at(null.THETAS, depth, rows)
    reached = rows[:, [1]] >= null.STATISTICS
    mass, tails, log_scores = [], [], []
    for kind in range(len(null.SITE_CLASSES)):
        within = classes == (kind if depth > 1 else 0)
        joint = weights[:, within] @ reached[within] + 1e-300
        mass.append(joint[:, 0])
        tails.append(np.maximum(joint / joint[:, [0]], np.exp(255 * null.TAIL_STEP)))
        log_scores.append(null.averaged_log_tails(mass[-1], tails[-1], np.ones(len(null.THETAS))))
    scores = np.array(
        [
            np.interp(statistic, null.STATISTICS, log_scores[kind]) * null.emphasis(depth, kind)
            for statistic, kind in zip(rows[:, 1], classes, strict=True)
        ]
    )
    sizes = weights_at(GUARANTEED_THETAS, depth, rows) @ (scores[:, None] <= null.LOG_SCORES + 1e-9)
    log_worst = np.log(np.maximum(sizes.max(axis=0), np.exp(null.LOG_SCORES) / 2))
    return mass, np.round(np.log(tails) / null.TAIL_STEP), log_scores, log_worst


def write_table(simulations):
    mass, tails, log_scores, log_worst = zip(*map(digest, null.DEPTHS, simulations), strict=True)
    np.savez_compressed(
        null.TABLE,
        mass=np.float32(mass),
        tails=np.uint8(tails),
        log_scores=np.float32(log_scores),
        log_worst=np.float32(log_worst),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=14_000, help="simulations at each depth")
    count = parser.parse_args().count
    write_table(simulate(depth, count) for depth in null.DEPTHS.tolist())
