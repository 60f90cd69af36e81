import io
from collections import Counter, defaultdict
from itertools import combinations
from random import Random
from statistics import mean

import pytest

from refdb.errors import InputError
from refdb.formats import read_records
from refdb.markers import COI
from refdb.markers.coding import reading_faults
from refdb.simulate import Simulation, write_sintax
from refdb.simulate.evolution import Evolution
from refdb.taxonomy.names import is_open


def differences(a, b):
    return sum(map(str.__ne__, a, b))


def test_the_seed_fixes_everything():
    assert list(Simulation(seed=2).records()) == list(Simulation(seed=2).records())
    assert list(Simulation(seed=2).records()) != list(Simulation(seed=3).records())


def test_counts_are_as_asked():
    simulation = Simulation(species=50, specimens=900, deepest=400, queries=90)
    records = list(simulation.records())
    depths = Counter(record.raw_name for record in records)
    assert (len(depths), len({record.accession for record in records}), max(depths.values())) == (
        50,
        900,
        400,
    )
    assert Counter(query.raw_name in depths for query in simulation.query_records()) == {True: 60, False: 30}
    with pytest.raises(InputError):
        list(Simulation(species=10, specimens=5).records())


@pytest.mark.parametrize("marker", ["COI", "trnL"])
def test_records_pass_the_marker_check_unchanged(extract, marker):
    records = list(Simulation(marker, species=1000, specimens=3000).records())
    sequences = [record.sequence for record in records]
    assert extract(marker, sequences, genetic_code=5) == sequences
    assert not any(reading_faults(sequences, [5] * len(sequences)))
    assert (len(set(map(len, sequences))) > 10) == (marker == "trnL")
    assert not any(is_open(record.raw_name) for record in records)


def test_divergence_grows_with_rank():
    distances = defaultdict(list)
    for a, b in combinations(list(Simulation(species=300, specimens=600).records())[::2], 2):
        shared_rank = [rank for rank in a.lineage if a.lineage[rank] == b.lineage[rank]][-1]
        distances[shared_rank].append(differences(a.sequence, b.sequence) / 658)
    species, genus, family, order = (
        mean(distances[rank]) for rank in ("species", "genus", "family", "order")
    )
    assert 0 < species < 0.01 < 0.04 < genus < 0.08 < family < order < 0.2


def test_a_population_has_the_diversity_of_its_theta():
    evolution = Evolution(COI, Random(1))
    root = evolution.root()
    samples = [evolution.population(root, 10, theta=3) for _ in range(600)]
    assert mean(differences(*sample[:2]) for sample in samples) == pytest.approx(3, rel=0.12)
    segregating = [sum(len(set(site)) > 1 for site in zip(*sample, strict=True)) for sample in samples]
    assert mean(segregating) == pytest.approx(3 * sum(1 / k for k in range(1, 10)), rel=0.08)


def test_sintax_output_reads_back(tmp_path):
    records, text = list(Simulation().records()), io.StringIO()
    write_sintax(records, text)
    (tmp_path / "ref.fasta").write_text(text.getvalue())
    read = [(each.accession, each.lineage, each.sequence) for each in read_records(tmp_path / "ref.fasta")]
    assert read == [(each.accession, each.lineage, each.sequence) for each in records]
