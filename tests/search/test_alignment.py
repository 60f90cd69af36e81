import random

import numpy as np
import pytest
from Bio.Align import PairwiseAligner
from hypothesis import given
from hypothesis import strategies as st

from refdb.search.pairwise import align, distances, project
from refdb.sequence import LETTERS, decode, encode, reverse_complement


def random_dna(rng, length):
    return "".join(rng.choices("ACGT", k=length))


def mutate(rng, sequence, substitutions, gaps):
    bases = list(sequence)
    for site in rng.sample(range(len(bases)), substitutions):
        bases[site] = rng.choice([base for base in "ACGT" if base != bases[site]])
    for _ in range(gaps):
        site, length = rng.randrange(20, len(bases) - 30), rng.randint(1, 12)
        bases[site : site + length * rng.randrange(2)] = random_dna(rng, length * rng.randrange(2))
    return "".join(bases)


def plain_score(query, sequence, blocks):
    total = 0
    for number, (i, j, length) in enumerate(blocks):
        total += sum(
            2 if a == b else -3 for a, b in zip(query[i : i + length], sequence[j : j + length], strict=True)
        )
        if number:
            before_i, before_j, before_length = blocks[number - 1]
            skipped = (i - before_i - before_length, j - before_j - before_length)
            assert min(skipped) >= 0
            total -= sum(10 + min(gap, 30) for gap in skipped if gap)
    return total


def test_scores_reach_those_of_a_full_table():
    exact = PairwiseAligner(
        mode="global", match_score=2, mismatch_score=-3, open_gap_score=-11, extend_gap_score=-1
    )
    exact.end_gap_score = 0
    rng, shortfalls = random.Random(1), []
    for _ in range(200):
        query = random_dna(rng, 400)
        sequence = mutate(rng, query, rng.randrange(40), rng.randrange(4))[
            rng.randrange(60) : -rng.randint(1, 60)
        ]
        alignment = align(encode(query), encode(sequence))
        assert alignment.score == plain_score(query, sequence, alignment.blocks.tolist())
        shortfalls.append(exact.score(query, sequence) - alignment.score)
    assert np.mean(np.array(shortfalls) <= 0) >= 0.9
    assert max(shortfalls) <= 15


@given(st.text("ACGTRYN", min_size=1, max_size=200), st.text("ACGTRYN", min_size=1, max_size=200))
def test_any_pair_gives_blocks_in_order_and_in_bounds(query, sequence):
    end_i = end_j = 0
    for i, j, length in align(encode(query), encode(sequence)).blocks.tolist():
        assert i >= end_i and j >= end_j and length > 0
        end_i, end_j = i + length, j + length
    assert end_i <= len(query) and end_j <= len(sequence)


@pytest.mark.parametrize("code", LETTERS[1:])
def test_an_ambiguity_code_differs_only_from_bases_that_it_excludes(code):
    flank = random_dna(random.Random(2), 80)
    differences, compared = distances(encode(flank + "A" + flank[::-1]), [encode(flank + code + flank[::-1])])
    allows = LETTERS.index(code) & 1
    assert differences[0] == (not allows)
    assert compared[0] == 160 + (code == "A" or not allows)


def test_a_long_gap_is_one_difference_and_end_gaps_are_none():
    query = random_dna(random.Random(3), 500)
    differences, compared = distances(
        encode(query), [encode(query[:200] + query[290:]), encode(query[100:300])]
    )
    assert differences.tolist() == [1, 0]
    assert compared.tolist() == [411, 200]


def test_projection_is_in_the_querys_coordinates():
    query = random_dna(random.Random(4), 120)
    rows = project(
        encode(query), [encode("TTGCA" + query[:70]), encode(query[:60] + "CCCCC" + query[60:]), encode("A")]
    )
    assert [decode(row) for row in rows] == [query[:70] + "-" * 50, query, "-" * 120]


def test_the_complement_of_a_code_allows_the_complements_of_its_bases():
    for code in range(1, 16):
        assert encode(reverse_complement(LETTERS[code]))[0] == int(f"{code:04b}"[::-1], 2)
