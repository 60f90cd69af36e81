"""Join unidentified specimens that match each other, so that twelve of one unknown species read as one."""

from collections.abc import Iterator, Sequence

import numpy as np

from assign.results import Identification
from refdb.derived import link_distance
from refdb.parallel import batches, map_threads
from refdb.search.hits import COMPARED, DIFFERENCES, ENTRY
from refdb.search.index import Index
from refdb.search.pool import encode_pool
from refdb.search.scoring import Ints
from refdb.sequence import reverse_complement

_UNIDENTIFIED = ("no_match", "higher_rank", "ambiguous", "conflict")
_CANDIDATES = 4
_BATCH = 500


def group_unidentified(results: Sequence[Identification], threads: int | None = None) -> list[str | None]:
    """A label for each usable specimen that no species was named for: G1, G2 and so on, in input order.

    Specimens share one when a chain of close matches joins them (single linkage), on either strand.
    """
    unidentified = [result.verdict in _UNIDENTIFIED for result in results]
    links = {
        result.sequence: link_distance(result.marker)
        for result, wanted in zip(results, unidentified, strict=True)
        if wanted
    }
    sequences = sorted(links, key=lambda sequence: (-len(sequence), sequence))
    groups = _link(sequences, [links[sequence] for sequence in sequences], threads)
    group_of = dict(zip(sequences, groups, strict=True))
    labels: dict[int, str] = {}
    return [
        labels.setdefault(group_of[result.sequence], f"G{len(labels) + 1}") if wanted else None
        for result, wanted in zip(results, unidentified, strict=True)
    ]


def _link(sequences: list[str], links: list[float], threads: int | None) -> list[int]:
    """Borůvka's rounds: each sequence looks for its nearest outside its own group, until none is close."""
    parents = list(range(len(sequences)))

    def root(member: int) -> int:
        while parents[member] != member:
            parents[member] = parents[parents[member]]
            member = parents[member]
        return member

    while True:
        groups = [root(member) for member in range(len(sequences))]
        close = [
            (a, b)
            for a, b, distance in _nearest_outside(sequences, np.array(groups, np.int32), threads)
            if distance <= min(links[a], links[b])
        ]
        if not close:
            return groups
        for a, b in close:
            parents[root(a)] = root(b)


def _nearest_outside(
    sequences: list[str], groups: Ints, threads: int | None
) -> Iterator[tuple[int, int, float]]:
    if not sequences:
        return
    index = Index.of_groups(sequences, groups)

    def search(members: list[int]) -> list[tuple[int, int, float]]:
        own = [sequences[member] for member in members]
        both = np.tile(members, 2)
        leave_out = np.column_stack([np.full(len(both), -1), index.cluster_ranges(groups[both])])
        queries = encode_pool(own + [reverse_complement(sequence) for sequence in own])
        hits = index.search(queries, _CANDIDATES, leave_out=leave_out, both_strands=False)
        found = np.flatnonzero(hits.counts)
        nearest = hits.table[found, 0]
        others, distances = (
            index.haplotype_ids[nearest[:, ENTRY]],
            nearest[:, DIFFERENCES] / nearest[:, COMPARED],
        )
        return list(zip(both[found].tolist(), others.tolist(), distances.tolist(), strict=True))

    for found in map_threads(search, batches(range(len(sequences)), _BATCH), threads):
        yield from found
