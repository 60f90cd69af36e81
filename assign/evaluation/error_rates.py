"""The membership test's error rates by depth, on the reference's own specimens."""

from collections import Counter, defaultdict
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.cluster import map_work
from assign.evaluation.result import ErrorRates, share
from assign.identify import Identifier
from refdb.depth import depth_of
from refdb.progress import Progress

DEPTHS = (1, 2, 3, 5, 10, 25)

_DRAWS_PER_SPECIES = 5


class _Trials(NamedTuple):
    library: int
    species: int  # its number in the index, which does not depend on the order of import
    draws: Counter[int]  # by depth


class _Trial(NamedTuple):
    depth: int
    member: bool
    rejected: bool


def error_rates(
    identifier: Identifier,
    number: int,
    species: NDArray[np.integer],
    count: int,
    progress: Progress,
    scheduler: str | None,
) -> list[ErrorRates]:
    """Up to `count` draws at each depth, spread over as many of the species as have a specimen to spare."""
    library, settings = identifier.libraries[number], identifier.settings
    species = np.random.default_rng(settings.seed).permutation(species)
    draws: dict[int, Counter[int]] = defaultdict(Counter)
    for depth in DEPTHS if settings.prior == "learned" else DEPTHS[1:]:
        rounds = [species[library.depths[species] > max(depth, done)] for done in range(_DRAWS_PER_SPECIES)]
        for each in np.concatenate(rounds)[:count].tolist():
            draws[each][depth] += 1
    work = [_Trials(number, *each) for each in draws.items()]

    tally: Counter[_Trial] = Counter()
    tested: Counter[int] = Counter()
    with closing(map_work(identifier, _run, work, scheduler)) as results:
        for done, trials in enumerate(results, 1):
            tally.update(trials)
            tested.update({trial.depth for trial in trials if trial.member})
            progress(f"Testing membership in {library.marker} species", done, len(work))

    def rate(depth: int, member: bool) -> tuple[int, float | None]:
        rejected = tally[_Trial(depth, member, True)]
        total = rejected + tally[_Trial(depth, member, False)]
        return total, share(rejected, total)

    return [
        ErrorRates(depth, tested[depth], *rate(depth, True), *rate(depth, False)) for depth in sorted(tested)
    ]


def _run(identifier: Identifier, trials: _Trials) -> list[_Trial]:
    """For each draw of references, test one more specimen of the species and one of its nearest neighbour."""
    reference, tester = identifier.reference, identifier.tester
    library = identifier.libraries[trials.library]
    assert tester is not None
    marker, species_id = library.marker, library.taxon_ids[trials.species]
    own, depth_row = reference.specimens_of(species_id, marker), depth_of(reference, species_id, marker)
    nearest_id = depth_row and depth_row.nearest_id
    others = reference.specimens_of(nearest_id, marker) if nearest_id else []
    rng = np.random.default_rng([identifier.settings.seed, trials.species])
    results = []
    members = [
        (depth, member)
        for depth, count in trials.draws.items()
        for member in rng.choice(len(own), count, replace=False).tolist()
    ]
    for depth, left_out in members:
        drawn = rng.choice(len(own) - 1, depth, replace=False)
        member, references = own[left_out], [own[each] for each in drawn + (drawn >= left_out)]
        for query in (member, others[rng.integers(len(others))]) if others else (member,):
            outcome = tester.test_specimens(
                query.accession, query.sequence, marker, species_id, references
            ).outcome
            if outcome != "untestable":
                results.append(_Trial(depth, query is member, outcome == "rejected"))
    return results
