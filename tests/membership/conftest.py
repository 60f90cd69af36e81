import random

import pytest


@pytest.fixture(scope="session")
def variant():
    """One 658-base sequence with transitions at the given positions."""
    background = random.Random(1).choices("ACGT", k=658)

    def make(*positions):
        bases = list(background)
        for position in positions:
            bases[position] = "GTAC"["ACGT".index(bases[position])]
        return "".join(bases)

    return make
