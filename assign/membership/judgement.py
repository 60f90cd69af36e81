"""Test one oriented sequence against given conspecifics. No database is involved."""

import math
import zlib
from dataclasses import replace

import numpy as np

from assign.membership.bootstrap import count_reaching
from assign.membership.conspecifics import Comparison, Conspecifics
from assign.membership.curve import SPLIT_TIMES
from assign.membership.depth_notice import sample_notices
from assign.membership.learned import LearnedPrior
from assign.membership.null import SMALLEST_P, THETAS, null_table
from assign.membership.patterns import Model, Patterns, find_patterns, fit_model
from assign.membership.result import Estimates, Membership
from assign.membership.simulation import BASE_CALL_ERRORS
from assign.membership.statistic import Effort, flat_prior, refit, sample
from assign.notices import Notice
from assign.settings import Settings
from refdb.depth import depth_level


def untested(query_id: str, species: str, conspecifics: Conspecifics) -> Membership:
    depth = len(conspecifics)
    notices = sample_notices(depth, conspecifics.places)
    return Membership(query_id, species, depth, depth_level(depth), warnings=notices)


def judge(
    query_id: str,
    sequence: str,
    species: str,
    conspecifics: Conspecifics,
    settings: Settings,
    learned: LearnedPrior | None = None,
    *,
    detail: bool = False,
) -> Membership:
    """`detail` adds the curve, and runs the chain even for a query that equals a reference."""
    result = untested(query_id, species, conspecifics)
    fewest = 1 if learned else 2
    if len(conspecifics) < fewest:
        return result
    comparison = conspecifics.compare(sequence, settings.seed)
    result.warnings += _overlap_notices(comparison.overlapping, len(conspecifics))
    if comparison.overlapping < fewest:
        return result
    result.statistic, result.p_value = 0.0, 1.0
    if comparison.differences or detail:
        _run_test(result, comparison, settings, learned, detail)
    result.outcome = "rejected" if result.p_value < settings.alpha else "not_rejected"
    if learned:
        result.warnings.append(learned.notice())
    return result


def _overlap_notices(overlapping: int, depth: int) -> list[Notice]:
    if overlapping == 0:
        causes = "it is another marker, another part of it, or a very distant organism"
        return [Notice("no_overlap", f"The query aligns with none of the references: {causes}.")]
    if overlapping < 2 <= depth or depth_level(overlapping) != depth_level(depth):
        return [Notice("few_overlap", f"The query aligns with only {overlapping} of the {depth} references.")]
    return []


def _run_test(
    result: Membership, comparison: Comparison, settings: Settings, learned: LearnedPrior | None, detail: bool
) -> None:
    patterns = find_patterns(comparison.alignment)
    model = fit_model(settings.model, patterns)
    # Seeding by the data keeps the Monte Carlo errors of different queries independent.
    seed = settings.seed % 2**32 << 32 | zlib.crc32(patterns.columns.tobytes() + patterns.weights.tobytes())
    fit, samples = sample(patterns, model, seed, Effort())
    if comparison.differences:
        evidence = fit.statistic / comparison.design_effect
        p_value, notices = _p_value(evidence, patterns, model, settings, learned, seed)
        result.warnings += notices
        result.p_value = max(p_value, _chance_of_errors(comparison.differences), SMALLEST_P)
    if learned:
        fit = refit(samples, learned.density(patterns.sites, flat_prior(patterns).limit))
    if not comparison.differences:  # as without `detail`; a long chain finds 0.2 at most
        curve = np.minimum(fit.curve / fit.curve[0], 1)
        fit = replace(fit, statistic=0.0, error=0.0, split_time=0.0, curve=curve)
    result.statistic = fit.statistic
    result.estimates = Estimates(
        fit.split_time, fit.theta, fit.error, patterns.references, patterns.sites, comparison.differences
    )
    if detail:
        result.curve = list(zip(SPLIT_TIMES.tolist(), fit.curve.tolist(), strict=True))


def _p_value(
    statistic: float,
    patterns: Patterns,
    model: Model,
    settings: Settings,
    learned: LearnedPrior | None,
    seed: int,
) -> tuple[float, list[Notice]]:
    """Under either prior queries are ranked by the flat prior's statistic, so that one table serves."""
    weights = learned.weights(patterns.sites) if learned else None
    sample_class = (patterns.mean_depth, patterns.segregating)
    if not (count := settings.bootstrap):
        return null_table().p_value(statistic, *sample_class, weights), []
    prior = np.ones(len(THETAS)) if weights is None else weights
    reached = count_reaching(statistic, patterns, model, settings.model, prior, count, seed)
    score = (1 + reached) / (1 + count)
    p_value = score if learned else null_table().at_worst_theta(score, *sample_class)
    if reached == 0 and p_value >= settings.alpha:
        text = f"No simulation was as extreme as the query, but {count} are too few to reject it. Run more."
        return p_value, [Notice("few_simulations", text)]
    return p_value, []


def _chance_of_errors(count: int) -> float:
    """The chance that base-call errors alone make this many differences or more."""
    fewer = sum(BASE_CALL_ERRORS**k / math.factorial(k) for k in range(min(count, 10)))
    return 1 - math.exp(-BASE_CALL_ERRORS) * fewer
