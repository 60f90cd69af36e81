import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from assign.calibration import fit
from assign.evaluation import assignment, evaluate, measures
from assign.evaluation.assignment import Outcomes
from assign.settings import Settings
from refdb.markers import COI
from refdb.ranks import REPORTED_RANKS, SPECIES
from refdb.simulate import Simulation
from refdb.simulate.simulation import World


def genera(apart, depth, theta):
    """Five unrelated genera of two species each."""
    world, records = World(COI, "evaluate"), []
    for _ in range(5):
        first = world.next_species(new="family")
        for species in (first, world.congener(first, apart)):
            records += world.specimens(species, depth, theta)
    return records


@pytest.fixture(scope="module")
def ten_species(build):
    return build(genera(apart=0.08, depth=6, theta=1))


def at(marker, rank, length="whole"):
    return next(row for row in marker.accuracy if (row.rank, row.length) == (rank, length))


def test_ten_distinct_species_are_told_apart(ten_species, run_on):
    evaluation = run_on(evaluate, ten_species)
    (marker,) = evaluation.markers
    species, genus = at(marker, "species"), at(marker, "genus")
    assert (marker.species, marker.specimens, marker.tested_species) == (10, 60, 10)
    assert species.top1 == species.best_hit_top1 == genus.top1 == 1
    assert species.novel_named == 0
    assert species.novel / (species.known + species.novel) == pytest.approx(1 / 3, abs=0.02)
    assert genus.known > species.known
    assert species.calibration_error < 0.1
    assert at(marker, "species", "fragment").top1 > 0.9
    assert [(row.depth, row.species, row.members) for row in marker.membership] == [
        (depth, 10, 50) for depth in (2, 3, 5)
    ]
    assert marker.membership[-1].type_1_error <= 7 / 50  # a valid test exceeds this three times in a thousand
    assert marker.membership[-1].power >= 0.9
    assert any("only 10 species" in line for line in evaluation.summary())
    assert max(map(len, evaluation.summary())) <= 78


def test_species_that_share_their_barcodes_score_badly(build, run_on):
    (marker,) = run_on(evaluate, build(genera(apart=0, depth=6, theta=0)), tests=10).markers
    species = at(marker, "species")
    assert species.top1 <= 0.6
    assert species.called == 0
    assert at(marker, "genus").top1 == 1
    assert {row.power for row in marker.membership} == {0}


def test_a_specimen_is_not_its_own_witness(build, run_on):
    """Each species has two unrelated sequences, so only a leak could name one."""
    records = list(Simulation(species=24, specimens=24).records())
    records = [replace(each, lineage=records[number % 12].lineage) for number, each in enumerate(records)]
    (marker,) = run_on(evaluate, build(records), tests=0).markers
    assert at(marker, "species").best_hit_top1 < 0.2
    assert at(marker, "species").called == 0


def test_no_case_is_scored_by_weights_fitted_to_its_species(ten_species, run_on, monkeypatch):
    fit_weights, score, fitted, scored = fit.fit_weights, assignment._score, {}, set()

    def recorded_fit(library, threads=None, progress=None, cases=None):
        weights = fit_weights(library, threads, progress, cases)
        if cases is not None:
            fitted[id(weights)] = set(cases.lineages(library.index)[:, SPECIES].tolist())
        return weights

    def checked_score(identifier, batch):
        outcomes = score(identifier, batch)
        assert fitted[id(batch.weights)].isdisjoint(outcomes.species.tolist())
        scored.update(outcomes.species.tolist())
        return outcomes

    monkeypatch.setattr(fit, "fit_weights", recorded_fit)
    monkeypatch.setattr(assignment, "_score", checked_score)
    run_on(evaluate, ten_species, tests=0)
    assert len(scored) == 10
    assert [len(species) >= 7 for species in fitted.values()] == [True] * assignment.FOLDS


def test_the_measures_match_a_count_by_hand():
    cases = [  # known, probability, right, identity, nearest right
        (True, 0.99, True, 1.0, True),
        (True, 0.99, True, 0.99, True),
        (True, 0.62, True, 1.0, False),
        (True, 0.0, False, 0.0, False),
        (False, 0.97, False, 0.99, False),
        (False, 0.05, False, 0.9, False),
    ]
    columns = [np.tile(np.array(column)[:, None], len(REPORTED_RANKS)) for column in zip(*cases, strict=True)]
    outcomes = Outcomes(np.arange(6), np.ones_like(columns[0]), *columns)
    row = measures.accuracy(outcomes, "whole")[0]
    assert (row.rank, row.known, row.novel, row.top1, row.best_hit_top1) == ("species", 4, 2, 0.75, 0.5)
    assert (row.called, row.precision, row.novel_named) == (0.5, 0.6667, 0.5)
    assert row.best_hit_errors_avoided == 0.6667
    assert row.brier == round((2 * 0.01**2 + 0.38**2 + 0.97**2 + 0.05**2) / 6, 4)
    assert row.calibration_error == round((0.95 + 0.38 + 0.05) / 6, 4)
    assert [(p.method, p.cutoff, p.sensitivity, p.specificity) for p in measures.curve(outcomes)] == [
        *(("conspec", 0.99, 0.5, 1), ("conspec", 0.97, 0.5, 0.6667)),
        *(("conspec", 0.62, 0.75, 0.75), ("conspec", 0.05, 0.75, 0.6)),
        *(("best_hit", 1, 0.25, 0.5), ("best_hit", 0.99, 0.5, 0.5), ("best_hit", 0.9, 0.5, 0.4)),
    ]
    assert [(b.low, b.cases, b.mean_probability, b.right) for b in measures.reliability(outcomes)] == [
        *((0, 2, 0.025, 0), (0.6, 1, 0.62, 1), (0.9, 3, 0.9833, 0.6667))
    ]


@pytest.mark.parametrize(("species", "specimens"), [(1, 1), (10, 10), (1, 2), (1, 5), (2, 3)])
def test_the_smallest_references_say_what_they_cannot_show(build, conspec, species, specimens):
    path = build(list(Simulation(species=species, specimens=specimens).records()))
    (marker,) = json.loads(conspec("evaluate", "--db", path, "--format", "json").stdout)["results"]
    assert marker["notes"]
    assert bool(marker["accuracy"]) == (specimens > 1)
    assert bool(marker["reliability"]) == (specimens > species)
    assert f"of {species} species" in conspec("evaluate", "--db", path).stdout


def test_one_specimen_a_species_still_shows_the_accuracy_of_genera(build, run_on):
    (marker,) = run_on(evaluate, build(genera(apart=0.04, depth=1, theta=1))).markers
    assert (at(marker, "species").known, at(marker, "species").top1, at(marker, "genus").top1) == (0, None, 1)


def test_the_learned_prior_adds_depth_one(ten_species, run_on):
    (marker,) = run_on(evaluate, ten_species, Settings(prior="learned"), cases=10, tests=4).markers
    assert [row.depth for row in marker.membership] == [1, 2, 3, 5]


@pytest.mark.parametrize("novel_share", [0, 1])
def test_the_share_of_novel_species_is_the_user_s(ten_species, run_on, novel_share):
    evaluation = run_on(evaluate, ten_species, Settings(novel_share=novel_share), tests=0)
    species = at(evaluation.markers[0], "species")
    assert species.novel / (species.known + species.novel) == novel_share
    assert evaluation.summary()


def test_a_sheet_holds_the_figures_of_the_json(ten_species, conspec):
    options = ("evaluate", "--db", ten_species, "--tests", 3, "--format")
    (marker,) = json.loads(conspec(*options, "json").stdout)["results"]
    rows = list(csv.DictReader(io.StringIO(conspec(*options, "csv").stdout)))
    figures = {(row["table"], row["group"], row["level"], row["measure"]): row["value"] for row in rows}
    assert len(figures) == len(rows)
    assert figures["reference", "", "", "specimens"] == "60"
    assert float(figures["accuracy", "whole", "species", "brier"]) == marker["accuracy"][0]["brier"]
    assert float(figures["membership", "", "5", "power"]) == marker["membership"][-1]["power"]


def test_the_report_is_drawn_and_a_missing_folder_is_refused_first(ten_species, conspec, tmp_path):
    options = ("evaluate", "--db", ten_species, "--tests", 2, "--report")
    conspec(*options, tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")
    refused = conspec(*options, tmp_path / "absent" / "report.html", status=1)
    assert (refused.stdout, "does not exist" in refused.stderr) == ("", True)


def test_the_seed_and_not_the_import_order_decides_the_cases(ten_species, build, run_on):
    def figures(path, seed):
        return run_on(evaluate, path, Settings(seed=seed), tests=5).markers

    backwards = build(genera(apart=0.08, depth=6, theta=1)[::-1])
    assert figures(ten_species, 1) == figures(backwards, 1) != figures(ten_species, 2)
