"""P-values, outcomes and warnings, on sequences made by hand and by msprime."""

import random

import msprime
import numpy as np
import pytest

from assign.membership.conspecifics import MOST_REFERENCES, Conspecifics
from assign.membership.judgement import judge
from assign.membership.learned import LearnedPrior
from assign.membership.null import DEPTHS, SITE_CLASSES, null_table
from assign.membership.patterns import Model, find_patterns
from assign.membership.simulation import BASE_CALL_ERRORS, draw_alignment, draw_branches, draw_intervals
from assign.settings import Settings

TYPICAL = LearnedPrior(np.log(2 / 658), 1.2)


def run(query, references, places=None, learned=None, detail=False, **settings):
    conspecifics = Conspecifics(zip(references, places or [None] * len(references), strict=True))
    return judge("query", query, "Aus bus", conspecifics, Settings(**settings), learned, detail=detail)


def codes(result):
    return [warning.code for warning in result.warnings]


def coalescent_samples(count, theta, replicates, variant):
    trees = msprime.sim_ancestry(
        count, ploidy=1, sequence_length=658, num_replicates=replicates, random_seed=1
    )
    for seed, tree in enumerate(trees, 1):
        mutated = msprime.sim_mutations(tree, theta / 2 / 658, random_seed=seed)
        yield list(mutated.alignments(reference_sequence=variant()))


@pytest.mark.parametrize(
    ("depth", "outcome", "level", "warnings"),
    [
        (0, "untestable", "too_few", ["too_few"]),
        (1, "untestable", "too_few", ["too_few"]),
        (2, "rejected", "too_few", ["too_few"]),
        (3, "rejected", "low_power", ["low_power"]),
        (9, "rejected", "low_power", ["low_power"]),
        (10, "rejected", "adequate", []),
        (25, "rejected", "adequate", []),
    ],
)
def test_depth_decides_what_is_tested_and_told(variant, depth, outcome, level, warnings):
    result = run(variant(*range(0, 600, 20)), [variant()] * depth)
    assert (result.outcome, result.depth, result.depth_level) == (outcome, depth, level)
    assert codes(result) == warnings
    assert all(f"Collect {10 - depth} more" in warning.message for warning in result.warnings)


@pytest.mark.parametrize("depth", [2, 3, 10, 25, 300])
@pytest.mark.parametrize("settings", [{}, {"learned": TYPICAL}, {"bootstrap": 20}])
def test_one_differing_base_never_rejects(variant, depth, settings):
    assert run(variant(100), [variant()] * depth, **settings).p_value > 0.1


def test_ambiguity_and_missing_bases_are_not_mutations(variant):
    exact = variant()
    unsure = "".join(
        {"A": "R", "C": "Y"}.get(base, "N") if i % 25 == 9 else base for i, base in enumerate(exact)
    )
    for query, references in ((unsure, [exact] * 10), (exact, [unsure] * 10), (exact[200:500], [exact] * 10)):
        result = run(query, references, detail=True)
        assert (result.statistic, result.p_value, result.estimates.differences) == (0, 1, 0)
        assert result.curve[0] == (0, 1) and result.curve[-1][1] < 0.1


def test_a_fragment_that_misses_the_differences_does_not_excuse_them(variant):
    assert run(variant(*range(300, 600, 20)), [variant()] * 10 + [variant()[:150]]).outcome == "rejected"


@pytest.mark.parametrize("length", [6, 9, 13, 15, 20])
def test_a_run_of_substitutions_is_not_taken_for_gaps(variant, length):
    starts = range(30, 600, 10)
    found = [run(variant(*range(at, at + length)), [variant()] * 2).estimates.differences for at in starts]
    assert np.mean(np.array(found) == length) > 0.9


@pytest.mark.parametrize("apart", [10, 14, 20, 25, 35, 100])
def test_a_lost_and_a_gained_base_are_not_substitutions(variant, apart):
    exact = variant()
    slipped = [
        exact[:at] + exact[at + 1 : at + apart] + "A" + exact[at + apart :] for at in range(50, 500, 15)
    ]
    found = [Conspecifics([(exact, None)]).compare(query, 1).differences for query in slipped]
    # Unmended, three in four of the bases between the two would differ.
    assert np.mean(found) < 0.5


def test_references_that_do_not_overlap_the_query_do_not_count(variant):
    query = variant(*range(400, 600, 20))[350:]
    result = run(query, [variant()] + [variant()[:300]] * 11)
    assert (result.outcome, codes(result)) == ("untestable", ["few_overlap"])


@pytest.mark.parametrize("length", [40, 80, 600])
def test_an_unrelated_sequence_is_untestable(length):
    rng = random.Random(length)

    def rich_in_at(count):
        return "".join(rng.choices("ACGT", (4, 1, 1, 4), k=count))

    for _ in range(20):
        assert codes(run(rich_in_at(length), [rich_in_at(658)] * 10)) == ["no_overlap"]


def test_the_estimates_and_curve_describe_the_split(variant):
    references = [variant(*range(i)) for i in range(10)]
    near, far = (run(variant(*range(100, 100 + 9 * n, 9)), references, detail=True) for n in (12, 48))
    assert 1 < near.estimates.split_time < far.estimates.split_time / 2.5
    assert 2 < far.estimates.theta < 8
    time, height = max(near.curve, key=lambda point: point[1])
    assert time == pytest.approx(near.estimates.split_time, rel=0.25) and height > 0.95
    assert near.statistic == pytest.approx(-2 * np.log(near.curve[0][1]))


def test_a_very_diverse_species_is_not_held_to_the_usual_limit_on_theta(variant):
    rng = random.Random(1)
    query, *references = (variant(*rng.sample(range(658), 55)) for _ in range(7))
    result = run(query, references)
    assert result.estimates.theta > 110 and result.outcome == "not_rejected"


def test_a_star_shaped_species_does_not_press_on_the_limit_of_theta(variant):
    rng = random.Random(1)
    query, *references = (variant(*rng.sample(range(658), 40)) for _ in range(26))
    result = run(query, references, detail=True)
    # No split can raise the likelihood faster than the query would have coalesced.
    assert all(height <= 1.05 * result.curve[0][1] * np.exp(25 * time) for time, height in result.curve[:15])
    assert result.estimates.theta > 500


def test_the_answer_depends_on_the_seed_and_not_on_the_order(variant):
    references = [variant(i % 7, 10 + i % 3) for i in range(60)]
    query = variant(100, 200, 300)
    assert run(query, references) == run(query, references[::-1]) != run(query, references, seed=2)


def test_a_deep_species_keeps_the_references_nearest_to_the_query(variant):
    rare = range(100, 400, 20)
    fragments = [variant()[:length] for length in (70, 80, 90)]  # these show no difference at all
    for seed in range(5):
        result = run(variant(*rare, 500), [variant()] * 996 + fragments + [variant(*rare)], seed=seed)
        assert (result.depth, result.estimates.references) == (1000, MOST_REFERENCES)
        assert (result.estimates.differences, result.outcome) == (1, "not_rejected")


def test_shared_places_raise_the_p_value_and_warn(variant):
    query, references = variant(*range(100, 150, 10)), [variant(i % 4) for i in range(10)]
    unknown, spread, narrow = (run(query, references, p) for p in (None, list("abcdefghij"), ["a"] * 10))
    assert unknown.statistic == narrow.statistic
    assert unknown.p_value == spread.p_value < narrow.p_value / 1.5
    assert (codes(unknown), codes(spread), codes(narrow)) == ([], [], ["narrow_sampling"])


@pytest.mark.parametrize("depth", [3, 10, 25, 200])
def test_one_place_does_not_stop_a_distant_query_from_being_rejected(variant, depth):
    assert run(variant(*range(0, 600, 20)), [variant()] * depth, ["a"] * depth).outcome == "rejected"


def test_a_bootstrap_too_small_to_reject_says_so(variant):
    few, enough = (run(variant(*range(0, 600, 20)), [variant()] * 10, bootstrap=count) for count in (5, 60))
    assert (few.outcome, codes(few)) == ("not_rejected", ["few_simulations"])
    assert (enough.outcome, codes(enough)) == ("rejected", [])


def test_a_learned_prior_tests_against_one_reference_and_says_so(variant):
    near, far = (run(variant(*range(0, 10 * n, 10)), [variant()], learned=TYPICAL) for n in (3, 40))
    assert (near.outcome, far.outcome) == ("not_rejected", "rejected")
    assert codes(far) == ["too_few", "learned_prior"]
    # Two sequences differ at a geometric number of sites.
    theta = 2 * np.exp(1.2 * np.random.default_rng(1).normal(size=100_000))
    middling = run(variant(*range(0, 100, 10)), [variant()], learned=TYPICAL)
    assert middling.p_value == pytest.approx(np.mean((theta / (1 + theta)) ** 10), rel=0.25)


@pytest.mark.parametrize("learned", [None, TYPICAL])
def test_the_bootstrap_agrees_with_the_table(variant, learned):
    query, references = variant(*range(100, 150, 10)), [variant(), variant(), variant(1), variant(2, 3)]
    table, fresh = (run(query, references, learned=learned, bootstrap=count) for count in (0, 600))
    assert fresh.statistic == table.statistic
    assert fresh.p_value == pytest.approx(table.p_value, rel=0.35)


def test_p_values_fall_with_the_statistic_everywhere_in_the_table():
    for depth in (*DEPTHS[1:], 2.4, 7):
        for sites in SITE_CLASSES:
            p_values = [null_table().p_value(statistic, depth, sites, None) for statistic in range(0, 30, 2)]
            assert p_values == sorted(p_values, reverse=True)
            assert p_values[0] == pytest.approx(1) and p_values[-1] < 0.05
            assert depth < 7 or p_values[5] < 0.05


def test_the_null_simulation_has_the_coalescent_s_moments():
    rng, rows = np.random.default_rng(1), []
    for intervals in draw_intervals(rng, 5, 1500):
        branches = draw_branches(rng, intervals, rng.exponential())
        alignment = draw_alignment(rng, branches, 4, rng.poisson(2 * branches.lengths.sum()), Model(), 658)
        rows.append((find_patterns(alignment).segregating, (alignment[0] != alignment[1]).sum()))
    assert np.mean(rows, axis=0) == pytest.approx(
        [4 * (1 + 1 / 2 + 1 / 3 + 1 / 4), 4 + BASE_CALL_ERRORS], rel=0.06
    )


@pytest.mark.parametrize(("depth", "theta"), [(2, 20), (3, 3), (7, 12), (60, 12)])
def test_true_members_are_rejected_no_more_often_than_alpha(variant, depth, theta):
    samples = coalescent_samples(depth + 1, theta, 250, variant)
    p_values = np.array([run(query, references).p_value for query, *references in samples])
    for alpha in (0.05, 0.2):
        assert np.mean(p_values < alpha) <= alpha + 2 * np.sqrt(alpha * (1 - alpha) / len(p_values))
