"""Alignments under the null hypothesis: the query is one more member of the population, read with errors."""

import itertools
from dataclasses import dataclass

import numpy as np

from assign.membership.patterns import BASES, Floats, Model
from refdb.sequence import Codes

# Mean wrong bases in a query. One read in nine has some, so one differing base is never surprising.
BASE_CALL_ERRORS = 0.12


@dataclass(frozen=True, slots=True)
class Branches:
    """A genealogy in coalescent units. Tip 0 is the query."""

    tips: list[list[int]]  # below each piece of the references' own tree, youngest first
    lengths: Floats
    query_length: float  # from the query to that tree


def draw_intervals(rng: np.random.Generator, references: int, count: int) -> Floats:
    """For each of `count` trees, the time spent with n, n − 1, ... 2 lineages."""
    lineages = np.arange(references, 1, -1)
    return rng.exponential(2 / (lineages * (lineages - 1)), (count, references - 1))


def draw_branches(rng: np.random.Generator, intervals: Floats, wait: float) -> Branches:
    """The query coalesces once ∫ k reaches `wait`, which the null hypothesis draws from Exp(1)."""
    lineages = [[tip] for tip in range(1, len(intervals) + 2)]
    tips: list[list[int]] = []
    lengths: list[float] = []
    height, query_length = 0.0, None
    for interval in intervals.tolist():
        count = len(lineages)
        lineages = [lineages[i] for i in rng.permutation(count)]
        spans = [interval] * count
        if query_length is None and wait < count * interval:
            host = int(rng.integers(count))
            query_length = height + wait / count
            tips.append(lineages[host])
            lengths.append(wait / count)
            lineages[host] = [0, *lineages[host]]
            spans[host] -= wait / count
        tips += lineages
        lengths += spans
        wait -= count * interval
        height += interval
        lineages = [lineages[0] + lineages[1], *lineages[2:]]
    return Branches(tips, np.array(lengths), height + 2 * wait if query_length is None else query_length)


def draw_alignment(
    rng: np.random.Generator, branches: Branches, theta: float, mutations: int, model: Model, sites: int
) -> Codes:
    """Put `mutations` on the references' tree, and Poisson mutations and errors on the query's branch."""
    frequencies = np.array(model.frequencies)
    transition = np.roll(np.eye(4), 2, axis=1)
    rates = frequencies * (1 - np.eye(4) + (model.kappa - 1) * transition)
    leaving = rates.sum(axis=1)
    next_base = (rates.cumsum(axis=1) / leaving[:, None])[:, :3].tolist()
    root = frequencies.cumsum()[:3].searchsorted(rng.random(sites))
    counts = rng.multinomial(mutations, branches.lengths / branches.lengths.sum()) if mutations else ()
    carriers = [tips for tips, count in zip(branches.tips, counts, strict=False) for _ in range(count)][::-1]
    carriers += itertools.repeat([0], rng.poisson(theta / 2 * branches.query_length + BASE_CALL_ERRORS))
    exposure = leaving[root].cumsum()
    places = exposure.searchsorted(rng.random(len(carriers)) * exposure[-1]).tolist()
    alignment = np.tile(root, (1 + max(map(max, branches.tips), default=1), 1))
    for tips, site, draw in zip(carriers, places, rng.random(len(carriers)).tolist(), strict=True):
        alignment[tips, site] = sum(draw >= bound for bound in next_base[alignment[tips[0], site]])
    return BASES[alignment]
