"""Search an index: vote on both strands, align the best clusters, and rank their members."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdb.jit import kernel, step
from refdb.search.alignment import Aligner, align_blocks, new_aligner
from refdb.search.anchors import mark_seeds
from refdb.search.blocks import MAX_BLOCKS, tally
from refdb.search.bytes import clear_bytes, copy_bytes
from refdb.search.layout import Clusters, Words, write_member
from refdb.search.pool import PADDING, Pool
from refdb.search.scoring import Ints, Longs, base_number
from refdb.search.words import TOP_VOTE, familiarity, list_buckets, most_voted, vote
from refdb.sequence import Codes
from refdb.simd import LANES

# The columns of a hit. CANDIDATE is the row of `Hits.blocks` that aligns it.
ENTRY, CLUSTER, CANDIDATE, SPECIMENS, COMPARED, DIFFERENCES, TRANSVERSIONS, GAPS, SCORE, DISTANCE = range(10)
DISTANCE_UNIT = 1e-6

# The columns of `leave_out`: one specimen of an entry, and a range of clusters.
LEFT_ENTRY, LEFT_FROM, LEFT_TO = range(3)

_ROOM_PER_CANDIDATE = 6
_MOST_OF_A_CLUSTER = 32
_PATIENCE = 6  # this many best candidates without a hit end the search
_FAR = 0.05 / DISTANCE_UNIT  # beyond the nearest hit by this much, one member stands for its cluster...
_PLENTY = 64  # ...once there are this many hits
_WORTH_CARE = 0.85  # the share of the best score from which a candidate is aligned with full care
_SURE_OF_STRAND = 80  # the score from which a hit spares a look at the other strand


class Scope(NamedTuple):
    """The part of an index that a search may see."""

    specimens: Ints  # for each entry; 0 hides it
    hidden_clusters: Longs
    included: NDArray[np.bool_]  # for each entry: a hit whenever it aligns at all
    included_clusters: Longs


class Hits(NamedTuple):
    """A batch of queries, turned to the reference's strand, with their hits nearest first."""

    queries: Pool
    reversed: NDArray[np.bool_]
    counts: Ints
    table: Ints  # [query, hit, column]
    blocks: Ints  # [query, candidate, block, 3]
    block_counts: Ints

    def identity(self, query: int, hit: int = 0) -> float:
        return float(1 - self.table[query, hit, DIFFERENCES] / self.table[query, hit, COMPARED])


class _Scratch(NamedTuple):
    aligner: Aligner
    strands: Codes
    buckets: Longs
    classes: Longs
    votes: Codes
    candidates: Longs
    member: Codes
    table: Ints
    keys: Longs


def search(
    clusters: Clusters,
    words: Words,
    scope: Scope,
    queries: Pool,
    *,
    widest: int,
    candidates: int,
    significant: float,
    leave_out: Longs | None = None,
    both_strands: bool = True,
) -> Hits:
    """`significant` is the score with E = 0.1 for a query of one base; `widest`, the longest backbone."""
    size, longest = len(queries.starts) - 1, int(np.diff(queries.starts).max(initial=0))
    candidates += len(scope.included_clusters)
    room = _ROOM_PER_CANDIDATE * candidates + _MOST_OF_A_CLUSTER + int(scope.included_clusters.size and 100)
    hits = Hits(
        Pool(queries.codes.copy(), queries.starts),
        np.zeros(size, np.bool_),
        np.zeros(size, np.int32),
        np.empty((size, room, DISTANCE + 1), np.int32),
        np.empty((size, candidates, MAX_BLOCKS, 3), np.int32),
        np.empty((size, candidates), np.int32),
    )
    scratch = _Scratch(
        new_aligner(),
        np.zeros((2, longest + PADDING), np.uint8),
        np.empty((2, longest + 1), np.int64),
        np.empty(64 + longest, np.int64),
        np.empty(-(-len(clusters.member_starts) // LANES) * LANES, np.uint8),
        np.empty(candidates, np.int64),
        np.zeros(widest + PADDING, np.uint8),
        np.empty((room, DISTANCE + 1), np.int32),
        np.empty(room, np.int64),
    )
    if leave_out is None:
        leave_out = np.tile(np.array([-1, 0, 0], np.int64), (size, 1))
    _search(clusters, words, scope, leave_out, significant, both_strands, scratch, hits)
    return hits


@step
def significant_score(significant: float, query_length: int) -> float:
    """The score with E = 0.1, by E = K m n exp(-λ S) with λ = 0.625 for scores of +2 and -3."""
    return significant + float(np.log(max(query_length, 1))) / 0.625


@step
def _is_hit(score: int, compared: int, query_sites: int, entry_length: int, significant: float) -> bool:
    """A hit overlaps well, and one that chance could explain must span nearly all of both sequences."""
    if score < significant:
        return 2 * score > compared and compared >= 0.7 * max(query_sites, entry_length)
    return 4 * score > compared and compared >= min(100, 0.6 * min(query_sites, entry_length))


@step
def _rank(table: Ints, count: int, keys: Longs, ranked: Ints) -> None:
    """Copy hits nearest first, and among equals those with more specimens first (Shell's sort)."""
    for h in range(count):
        keys[h] = np.int64(table[h, DISTANCE]) << 32 | (0xFFFF - min(table[h, SPECIMENS], 0xFFFF)) << 16 | h
    stride = 121
    while stride:
        for a in range(stride, count):
            key, b = keys[a], a
            while b >= stride and keys[b - stride] > key:
                keys[b], b = keys[b - stride], b - stride
            keys[b] = key
        stride //= 3
    for h in range(count):
        for column in range(DISTANCE + 1):
            ranked[h, column] = table[keys[h] & 0xFFFF, column]


@step
def _align_candidates(
    query: Codes,
    clusters: Clusters,
    scope: Scope,
    left_entry: int,
    significant: float,
    candidates: Longs,
    scratch: _Scratch,
    blocks: Ints,
    block_counts: Ints,
) -> tuple[int, int]:
    """Write hits into `scratch.table`. Return their number and the best score.

    The distance is (differences + 2 × the share of the query left uncovered) / sites compared: a short
    perfect match beats a long imperfect one, but not a long perfect one.
    """
    table, member = scratch.table, scratch.member
    sites = count = best_score = 0
    for i in range(len(query)):
        sites += base_number(query[i]) < 4
    nearest = 1 << 30
    for k in range(len(candidates)):
        if count == 0 and k >= _PATIENCE + len(scope.included_clusters):
            break
        cluster, first = candidates[k], count
        backbone = clusters.backbones[
            clusters.backbone_starts[cluster] : clusters.backbone_starts[cluster + 1]
        ]
        worth_care = int(_WORTH_CARE * best_score)
        block_counts[k] = align_blocks(query, backbone, worth_care, scratch.aligner, blocks[k])
        # Every later candidate keeps room for one hit.
        full = min(first + _MOST_OF_A_CLUSTER, len(table) - len(candidates) + k + 1)
        worst = first
        for entry in range(clusters.member_starts[cluster], clusters.member_starts[cluster + 1]):
            specimens = scope.specimens[entry] - (entry == left_entry)
            if specimens <= 0 or block_counts[k] == 0:
                continue
            write_member(clusters, cluster, entry, member)
            start, end = clusters.extents[entry, 0], clusters.extents[entry, 1]
            same, changed, transversions, gaps, score = tally(
                query, member, blocks[k][: block_counts[k]], start, end
            )
            compared, included = same + changed + gaps, scope.included[entry]
            if not (_is_hit(score, compared, sites, end - start, significant) or (included and compared)):
                continue
            distance = int((changed + gaps + 2 * max(1 - compared / sites, 0)) / compared / DISTANCE_UNIT)
            if count < full or (included and count < len(table) - len(candidates)):
                row, count = count, count + 1
            elif distance < table[worst, DISTANCE] and not scope.included[table[worst, ENTRY]]:
                row = worst
            else:
                continue
            hit = table[row]
            hit[ENTRY], hit[CLUSTER], hit[CANDIDATE], hit[SPECIMENS] = entry, cluster, k, specimens
            hit[COMPARED], hit[DIFFERENCES], hit[TRANSVERSIONS] = compared, changed + gaps, transversions
            hit[GAPS], hit[SCORE], hit[DISTANCE] = gaps, score, distance
            nearest, best_score = min(nearest, distance), max(best_score, score)
            if count >= _PLENTY and distance > nearest + _FAR and k >= len(scope.included_clusters):
                break
            if count >= full:
                for h in range(first, count):
                    worst = h if table[h, DISTANCE] >= table[worst, DISTANCE] else worst
    return count, best_score


@step
def _search_strand(
    query: Codes,
    buckets: Longs,
    clusters: Clusters,
    words: Words,
    scope: Scope,
    left: Longs,
    significant: float,
    scratch: _Scratch,
    blocks: Ints,
    block_counts: Ints,
) -> tuple[int, int]:
    vote(words, buckets, scratch.classes, scratch.votes)
    for cluster in scope.included_clusters:
        scratch.votes[cluster] = TOP_VOTE
    for cluster in scope.hidden_clusters:
        scratch.votes[cluster] = 0
    clear_bytes(scratch.votes, left[LEFT_FROM], left[LEFT_TO] - left[LEFT_FROM])
    candidates = scratch.candidates[: most_voted(scratch.votes, scratch.candidates)]
    mark_seeds(query, scratch.aligner.seeds, 1)
    found = _align_candidates(
        query, clusters, scope, left[LEFT_ENTRY], significant, candidates, scratch, blocks, block_counts
    )
    mark_seeds(query, scratch.aligner.seeds, 0)
    return found


@kernel
def _search(
    clusters: Clusters,
    words: Words,
    scope: Scope,
    leave_out: Longs,
    significant: float,
    both_strands: bool,
    scratch: _Scratch,
    hits: Hits,
) -> None:
    """Search the strand whose words are commoner in the index, and then the other unless a hit is sure."""
    for q in range(len(hits.counts)):
        given = hits.queries.codes[hits.queries.starts[q] : hits.queries.starts[q + 1]]
        length = len(given)
        copy_bytes(scratch.strands[0], 0, given, 0, length)
        for i in range(length):
            code = given[length - 1 - i]
            scratch.strands[1, i] = (code & 1) << 3 | (code & 2) << 1 | (code & 4) >> 1 | code >> 3
        forward = list_buckets(given, words, scratch.buckets[0])
        backward = list_buckets(scratch.strands[1][:length], words, scratch.buckets[1]) if both_strands else 0
        strand = int(
            both_strands
            and familiarity(words, scratch.buckets[1][:backward])
            > familiarity(words, scratch.buckets[0][:forward])
        )
        threshold = significant_score(significant, length)
        first_score = count = 0
        for attempt in range(3):
            count, score = _search_strand(
                scratch.strands[strand][:length],
                scratch.buckets[strand][: backward if strand else forward],
                clusters,
                words,
                scope,
                leave_out[q],
                threshold,
                scratch,
                hits.blocks[q],
                hits.block_counts[q],
            )
            if attempt == 0 and both_strands and score < min(_SURE_OF_STRAND, length):
                first_score = score
            elif attempt != 1 or score > first_score or first_score == 0:
                break
            strand = 1 - strand  # a third attempt repeats the first, whose hits the second overwrote
        hits.counts[q], hits.reversed[q] = count, strand == 1 and count > 0
        if hits.reversed[q]:
            copy_bytes(given, 0, scratch.strands[1], 0, length)
        _rank(scratch.table, count, scratch.keys, hits.table[q])
