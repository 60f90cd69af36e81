import numpy as np
import pytest

from assign.trees.mcmc import sample
from assign.trees.newick import shape_of
from assign.trees.place import as_batch, place, place_in_full
from refdb.ranks import FAMILY, GENUS, NO_TAXON, SPECIES, SUBSPECIES
from tests.trees import plain


def placed(query, rows, lineages):
    return place(*as_batch(np.vstack([query, rows]), lineages))[0]


def sampled(query, rows, lineages):
    return sample(np.vstack([query, rows]), lineages, 1, target_error=0.02, max_sweeps=600).posterior


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture(params=[placed, sampled])
def engine(request):
    return request.param


def test_a_member_is_placed_in_its_species(engine, random):
    rows, lineages = plain.family(random)
    posterior = engine(plain.mutate(random, rows[7], 1), rows, lineages)
    own = lineages[:, : SPECIES + 1] == lineages[7, : SPECIES + 1]
    assert posterior[:, : SPECIES + 1] == pytest.approx(own.astype(float), abs=0.02)
    assert not posterior[:, SUBSPECIES].any()


def test_subspecies_are_taxa(engine, random):
    rows, _ = plain.family(random, genera=2, species=2)
    lineages = plain.lineages_of(*[(0, row // 4, row // 2) for row in range(8)])
    assert engine(rows[2], rows, lineages)[:4, SUBSPECIES] == pytest.approx([0, 0, 1, 1], abs=0.02)


def test_an_unnamed_species_is_evidence_for_its_genus(engine, random):
    rows, lineages = plain.family(random)
    lineages[:2, SPECIES] = NO_TAXON
    posterior = engine(rows[0], rows, lineages)
    assert posterior[0, GENUS] > 0.98
    assert posterior[:, SPECIES].max() < 0.02


@pytest.mark.parametrize("rank", [GENUS, SPECIES])
def test_a_partial_lineage_may_nest_where_it_names_nothing(engine, random, rank):
    rows, lineages = plain.family(random, specimens=4, apart=(25, 8, 4))
    rows[1] = plain.mutate(random, rows[0], 3)
    lineages[0, rank] = NO_TAXON
    assert engine(rows[1], rows, lineages)[1, 2 * SPECIES - 1 - rank] > 0.95


def test_on_the_root_edge_only_the_common_taxon_is_credited(engine, random):
    rows, lineages = plain.family(random, genera=2)
    between = np.where(np.arange(rows.shape[1]) % 2, rows[0], rows[-1])
    for some in (rows[:6], rows[6:]):  # nothing peculiar to one species
        between = np.where((some == between).sum(axis=0) == 2, some[3], between)
    posterior = engine(between, rows, lineages)
    assert posterior[:, FAMILY] == pytest.approx(1)
    assert posterior[:, GENUS].max() < 0.05


@pytest.mark.parametrize("count", [1, 2, 6])
def test_a_set_of_one_species_gives_it_all(engine, random, count):
    rows, lineages = plain.family(random, genera=1, species=1, specimens=count)
    assert engine(plain.mutate(random, rows[0], 30), rows, lineages)[:, : SPECIES + 1] == pytest.approx(1)


@pytest.mark.parametrize("length", [30, 658])
def test_identical_sequences_share_by_the_number_of_edges(engine, random, length):
    """A species of n has 2n − 1 of the 2N − 3 edges."""
    row = plain.family(random, length, apart=(0, 0, 0))[0][0]
    lineages = plain.lineages_of(*[(0, "a")] * 5, *[(0, "b")] * 2, (0, "c"), (0, "d"))
    posterior = engine(row, np.tile(row, (9, 1)), lineages)
    assert posterior[[0, 5, 7, 8], SPECIES] == pytest.approx(np.array([9, 3, 1, 1]) / 15, abs=0.04)


def test_homologues_may_cover_different_parts_of_the_query(engine, random):
    rows, lineages = plain.family(random, apart=(25, 16, 1))
    query = rows[4].copy()
    rows[::2, 280:], rows[1::2, :320] = 0, 0
    assert engine(query, rows, lineages)[4, SPECIES] > 0.9


@pytest.mark.parametrize("length", [30, 90, 600])
def test_place_is_near_the_sampler_where_the_answer_is_in_doubt(random, length):
    for _ in range(3):
        rows, lineages = plain.family(random, length, genera=2, apart=(4, 1, 1))
        arguments = rows[0], rows[1:], lineages[1:]
        assert placed(*arguments) == pytest.approx(sampled(*arguments), abs=0.2)


def test_trees_obey_a_taxonomy_with_gaps_that_the_data_contradict(random):
    for _ in range(15):
        rows, lineages = plain.family(random, 90, apart=(6, 3, 1))
        lineages[random.random(len(rows)) < 0.2, SPECIES] = NO_TAXON
        lineages[random.random(len(rows)) < 0.1, GENUS:] = NO_TAXON
        lineages[lineages[:, SPECIES] == lineages[0, SPECIES], GENUS] = NO_TAXON
        alignment = random.permutation(np.vstack([rows[0], rows]))
        tree = plain.parse(shape_of(place_in_full(alignment, lineages).tree), len(alignment))
        assert plain.clades(tree)[-1] == set(range(len(alignment)))
        assert plain.obeys(tree, lineages)


def test_an_answer_depends_on_neither_its_batch_nor_undefined_cells(random):
    shapes = [(1, 1), (5, 30), (100, 1600), (0, 9), (50, 658), (2, 64), (70, 200)]
    alignments = random.integers(16, size=(len(shapes), 101, 1600), dtype=np.uint8)
    lineages = random.integers(-1, 9, size=(len(shapes), 100, 8), dtype=np.int32)
    alone = np.zeros(lineages.shape, np.float32)
    for number, (size, length) in enumerate(shapes):
        rows, names = plain.family(random, 1600, genera=17, apart=(120, 9, 2))
        alignments[number, : size + 1, :length] = rows[: size + 1, :length]
        lineages[number, :size] = names[1 : size + 1]
        if size:
            alone[number, :size] = placed(rows[0, :length], rows[1 : size + 1, :length], names[1 : size + 1])
    assert (place(alignments, *np.array(shapes).T, lineages) == alone).all()
    assert alone[:, 0, FAMILY] == pytest.approx([min(size, 1) for size, _ in shapes])


def test_noise_gives_probabilities(random):
    for _ in range(200):
        size, length = random.integers(2, 30), random.integers(1, 80)
        codes = random.choice(16, random.integers(1, 6)).astype(np.uint8)
        alignment = random.choice(codes, (size + 1, length))
        lineages = plain.lineages_of(*[(one // 3, one) for one in random.integers(9, size=size)])
        posterior = placed(alignment[0], alignment[1:], lineages)
        assert posterior[:, FAMILY] == pytest.approx(1)
        assert (np.diff(posterior) <= 1e-6).all()
