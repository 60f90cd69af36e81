"""A reference of a few species, such as one of listed pests, rests on the built-in calibration alone."""

from dataclasses import replace

import pytest

from refdb.simulate.evolution import sequence_of


@pytest.mark.parametrize("marker", ["COI", "CytB"])
@pytest.mark.parametrize(("species", "depth"), [(1, 1), (1, 12), (3, 4), (10, 3)])
def test_a_match_is_named_and_doubt_grows_with_distance(identifier_of, world, marker, species, depth):
    kinds = [world.next_species(new="genus" if number % 3 == 0 else None) for number in range(species)]
    records = [replace(record, marker=marker) for kind in kinds for record in world.specimens(kind, depth, 1)]
    relatives = [sequence_of(world.congener(kinds[0], distance).ancestor) for distance in (0.025, 0.06, 0.12)]
    exact, *others = identifier_of(records, membership=False)(records[0].sequence, *relatives)
    assert (exact.verdict, exact.answer.taxon) == ("identified", records[0].raw_name)
    assert all(result.verdict not in ("identified", "probable") for result in others)
    odds = [result.lineage["species"].p if result.lineage else 0 for result in (exact, *others)]
    assert odds[0] > odds[1] > odds[-1] < 0.1  # real species do hold a few specimens that far off
