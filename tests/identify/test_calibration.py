"""Each calibration kernel against a plain twin."""

import numpy as np
import pytest

from assign.calibration.cases import SPECIMEN, draw_cases
from assign.calibration.fit import Choices, fit_choices
from assign.calibration.network import built_in_networks, summarise
from assign.calibration.sites import CANDIDATES
from assign.library import Library
from assign.prepare import _kind, prepare
from refdb.ingest import import_records
from refdb.limits import QUERY_LENGTH
from refdb.ranks import NO_TAXON, SPECIES
from refdb.reference import Reference
from refdb.search.clustering import entry_pool
from refdb.search.hits import ENTRY, SPECIMENS
from refdb.search.index import Index
from refdb.simulate import Simulation


@pytest.fixture(scope="module")
def assessed(tmp_path_factory):
    with Reference.open(tmp_path_factory.mktemp("calibration") / "ref.db", create=True) as reference:
        import_records(reference, Simulation("COI", species=60, specimens=300).records(), "COI")
        library = Library.load(reference, "COI")
    cases = draw_cases(
        library.index,
        library.index.specimens,
        90,
        np.random.default_rng(1),
        novel_share=1 / 3,
        fragment_share=0,
    )
    return library, cases, library.assess_cases(cases)


def test_a_case_never_meets_what_it_leaves_out(assessed):
    library, cases, assessment = assessed
    assert (cases.left_ranks != SPECIMEN).sum() == 30
    for case, (entry, rank, truth) in enumerate(
        zip(cases.entries, cases.left_ranks, cases.lineages(library.index), strict=True)
    ):
        count = assessment.hits.counts[case]
        table, lineages = assessment.hits.table[case, :count], assessment.homologues.lineages[case, :count]
        if rank == SPECIMEN:
            assert table[table[:, ENTRY] == entry, SPECIMENS].sum() == library.index.specimens[entry] - 1
            assert truth[SPECIES] in lineages[:, SPECIES]
        else:
            assert truth[rank] not in lineages[:, rank]


def test_margins_count_differences_site_by_site(assessed):
    library, cases, (hits, homologues, _, candidates, _) = assessed
    queries = entry_pool(library.index.clusters, cases.entries).codes[:-64].reshape(len(cases.entries), -1)
    for case, query in enumerate(queries):
        leaders = homologues.leaders[case, : homologues.leader_counts[case]][:CANDIDATES]
        rows = entry_pool(library.index.clusters, hits.table[case, leaders, ENTRY]).codes[:-64]
        differences = (rows.reshape(len(leaders), -1) != query).sum(axis=1)
        near = np.flatnonzero(differences < 40)  # further off, an alignment may prefer a gap
        plain = differences[None, near] - differences[near, None]
        assert np.array_equal(candidates.margins[case][np.ix_(near, near)], plain)


def test_the_network_kernel_is_two_rectified_layers(assessed):
    library, _, assessment = assessed
    networks, values = built_in_networks(library.family), assessment.candidates.features
    for layer in (networks.first, networks.second):
        values = np.maximum(np.einsum("qrki,rij->qrkj", values, layer[:, :-1]) + layer[:, None, -1], 0)
    present = assessment.candidates.taxa != NO_TAXON
    summaries = summarise(networks, assessment.candidates)
    assert np.allclose(summaries[present][:, :-1], values[present], atol=1e-3)
    assert np.array_equal(summaries[..., -1], present)


def test_the_fit_recovers_known_weights_and_a_strong_prior_holds_it():
    rng, truth = np.random.default_rng(1), np.array([1.5, -0.7, 0.2])
    inputs = rng.normal(size=(6000, 3, 3)).astype(np.float32)
    drawn = (np.column_stack([inputs @ truth, np.zeros(6000)]) + rng.gumbel(size=(6000, 4))).argmax(axis=1)
    choices = Choices(
        inputs.reshape(-1, 3), np.repeat(np.arange(6000), 3), (drawn[:, None] == np.arange(3)).ravel()
    )
    assert fit_choices(choices, np.zeros(3), 0.1) == pytest.approx(truth, abs=0.08)
    assert fit_choices(choices, np.ones(3), 1e8) == pytest.approx(np.ones(3), abs=1e-3)


def test_a_calibration_is_dropped_when_its_marker_changes(tmp_path):
    records = list(Simulation("COI", species=12, specimens=60).records())
    with Reference.open(tmp_path / "ref.db", create=True) as reference:
        import_records(reference, records[:40], "COI")
        prepare(reference)
        before = reference.load_derived("COI", _kind())["weights"]
        import_records(reference, records[40:], "COI")
        assert reference.load_derived("COI", _kind()) is None
        prepare(reference)
        assert not np.array_equal(reference.load_derived("COI", _kind())["weights"], before)


def test_cases_from_whole_genomes_are_no_longer_than_a_query():
    rng = np.random.default_rng(1)
    genomes = ["".join(rng.choice(list("ACGT"), 3 * QUERY_LENGTH)) for _ in range(4)]
    index = Index.of_groups(genomes, np.array([0, 0, 1, 1], np.int32))
    cases = draw_cases(index, index.specimens, 10, rng)
    assert np.diff(cases.queries(index).starts).max() == QUERY_LENGTH
