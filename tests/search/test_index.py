import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

from refdb.depth import list_depth
from refdb.derived import grade
from refdb.ingest import import_records
from refdb.reference import Reference
from refdb.search.clustering import entry_pool
from refdb.search.hits import COMPARED, DIFFERENCES, DISTANCE, ENTRY
from refdb.search.index import Index
from refdb.search.pairwise import distances
from refdb.search.pool import encode_pool
from refdb.sequence import decode, encode, reverse_complement
from refdb.simulate import Simulation


def build(path, records, marker):
    reference = Reference.open(path, create=True)
    import_records(reference, records, marker)
    return reference


def sequences_of(index):
    pool = entry_pool(index.clusters, np.arange(len(index.specimens)))
    return [decode(pool.codes[start:end]) for start, end in pairwise(pool.starts)]


@pytest.fixture(scope="module", params=["COI", "trnL"])
def ragged(request, tmp_path_factory):
    """Records with uneven ends and unread bases, as real ones have."""
    simulation, rng = Simulation(request.param, species=150, specimens=700, queries=40), random.Random(1)
    records = []
    for record in simulation.records():
        sequence = record.sequence[rng.choice([0, 0, 7, 40]) : -rng.choice([1, 1, 30])]
        records.append(
            replace(record, sequence=sequence[:99] + rng.choice([sequence[99], "N"]) + sequence[100:])
        )
    with build(tmp_path_factory.mktemp("index") / "ref.db", records, request.param) as reference:
        yield (
            reference,
            Index.load(reference, request.param),
            [q.sequence for q in simulation.query_records()],
        )


def test_the_index_holds_every_specimen_unchanged(ragged):
    reference, index, _ = ragged
    stored = Counter(
        reference.sql.execute("SELECT taxon_id, sequence FROM specimens JOIN haplotypes ON id = haplotype_id")
    )
    keys = zip(index.taxa.ids[index.entry_taxa].tolist(), sequences_of(index), strict=True)
    assert dict(zip(keys, index.specimens.tolist(), strict=True)) == stored
    assert len(index.cluster_taxa) < 0.7 * len(index.specimens)


def test_search_finds_what_aligning_to_everything_finds(ragged):
    _, index, queries = ragged
    everything = [encode(sequence) for sequence in sequences_of(index)]
    hits = index.search(encode_pool(queries), 16)
    for number, query in enumerate(queries):
        differences, compared = distances(encode(query), everything)
        plain = (differences + 2 * np.maximum(1 - compared / len(query), 0)) / np.maximum(compared, 1)
        table = hits.table[number, : hits.counts[number]]
        assert plain[table[0, ENTRY]] == pytest.approx(plain[compared >= 100].min(), abs=0.002)
        assert (np.diff(table[:, DISTANCE]) >= 0).all()
        assert table[0, DIFFERENCES] == pytest.approx(differences[table[0, ENTRY]], abs=1)
        assert table[0, COMPARED] == pytest.approx(compared[table[0, ENTRY]], abs=3)


def test_both_strands_give_the_same_hits(ragged):
    _, index, queries = ragged
    forward = index.search(encode_pool(queries), 16)
    backward = index.search(encode_pool([reverse_complement(query) for query in queries]), 16)
    assert not forward.reversed.any() and backward.reversed.all()
    assert np.array_equal(forward.queries.codes, backward.queries.codes)
    for number, count in enumerate(forward.counts):
        assert np.array_equal(forward.table[number, :count], backward.table[number, :count])


def test_what_is_left_out_is_not_found(ragged):
    _, index, _ = ragged
    single = np.flatnonzero(index.specimens == 1)[:30]
    queries, taxa = entry_pool(index.clusters, single), index.entry_taxa[single]
    alone = index.search(queries, 16, leave_out=np.column_stack([single, 0 * single, 0 * single]))
    whole = index.search(queries, 16, leave_out=np.column_stack([single, index.cluster_ranges(taxa)]))
    for number, entry in enumerate(single):
        assert entry not in alone.table[number, : alone.counts[number], ENTRY]
        assert taxa[number] not in index.entry_taxa[whole.table[number, : whole.counts[number], ENTRY]]


def test_depth_statistics_match_their_definitions(tmp_path):
    records = list(Simulation("COI", species=25, specimens=160).records())
    by_species = defaultdict(list)
    for record in records:
        by_species[record.lineage["species"]].append(record.sequence)

    def distance(a, b):
        return sum(x != y for x, y in zip(a, b, strict=True)) / len(a)

    with build(tmp_path / "ref.db", records, "COI") as reference:
        rows = list_depth(reference)
    assert len(rows) == 25
    for row in rows:
        own = by_species[row.species]
        within = [distance(a, b) for a, b in combinations(own, 2)] or [0]
        segregating = sum(len(set(site)) > 1 for site in zip(*own, strict=True))
        harmonic = sum(1 / k for k in range(1, len(own))) or 1
        gaps = {
            name: min(distance(a, b) for a in set(own) for b in set(others))
            for name, others in by_species.items()
            if name != row.species
        }
        assert (row.specimens, row.haplotypes, row.segregating_sites) == (
            len(own),
            len(set(own)),
            segregating,
        )
        assert row.theta == pytest.approx(segregating / harmonic / len(own[0]))
        assert (row.pi, row.max_within) == pytest.approx((np.mean(within), max(within)))
        if min(gaps.values()) < 0.12:
            assert (row.nearest_distance, gaps[row.nearest]) == pytest.approx((min(gaps.values()),) * 2)


@pytest.mark.parametrize(
    ("specimens", "shares", "splits", "expected"),
    [
        (30, True, True, "E"),
        (2, False, True, "D"),
        (3, False, True, "C"),
        (10, False, False, "B"),
        (11, False, False, "A"),
    ],
)
def test_the_first_grade_that_fits_wins(specimens, shares, splits, expected):
    assert grade(specimens, shares, splits) == expected
