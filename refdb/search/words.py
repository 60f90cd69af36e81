"""The inverted index of k-mers, and the vote that picks the clusters worth aligning."""

import math

import numpy as np
from numpy.typing import NDArray

from refdb.jit import inlined_step, kernel, step
from refdb.search.bytes import at_least, clear_bytes
from refdb.search.layout import Clusters, Words
from refdb.search.scoring import Ints, Longs, base_number
from refdb.sequence import Codes
from refdb.simd import LANES, count_bits, trailing_zeros

TOP_VOTE = 255  # votes are bytes
_FEWEST_WORDS = 64
_POSTINGS_BUDGET = 24_000


def index_words(clusters: Clusters, length: int, thinning: int) -> Words:
    expected = max(len(clusters.backbones) >> (thinning + 2), 1 << 12)
    buckets = min(4**length, 1 << expected.bit_length())
    words = Words(length, thinning, np.zeros(buckets + 1, np.uint32), np.empty(0, np.uint32))
    scratch = np.empty(np.diff(clusters.backbone_starts).max(), np.int64)
    _post_words(clusters, words, scratch, np.full(buckets, -1, np.int32))
    np.cumsum(words.bucket_starts, out=words.bucket_starts)
    words = words._replace(postings=np.empty(words.bucket_starts[-1], np.uint32))
    _post_words(clusters, words, scratch, np.full(buckets, -1, np.int32))
    return words


@step
def list_buckets(sequence: Codes, words: Words, buckets: Longs) -> int:
    """Write the bucket of each unambiguous word that thinning keeps, and return how many."""
    word = run = count = 0
    word_mask, bucket_mask = (1 << 2 * words.length) - 1, len(words.bucket_starts) - 2
    for i in range(len(sequence)):
        base = base_number(sequence[i])
        run = run + 1 if base < 4 else 0
        word = ((word << 2) | (base & 3)) & word_mask
        mixed = word * 0x1E3779B97F4A7C15
        buckets[count] = word if word_mask == bucket_mask else (mixed >> 32) & bucket_mask
        count += (run >= words.length) & ((mixed >> 58) & ((1 << words.thinning) - 1) == 0)
    return count


@kernel
def _post_words(clusters: Clusters, words: Words, buckets: Longs, last_cluster: Ints) -> None:
    """With no room for postings, count them. Otherwise turn the running totals into starts while filling."""
    for cluster in range(len(clusters.backbone_starts) - 2, -1, -1):
        backbone = clusters.backbones[
            clusters.backbone_starts[cluster] : clusters.backbone_starts[cluster + 1]
        ]
        for k in range(list_buckets(backbone, words, buckets)):
            bucket = buckets[k]
            if last_cluster[bucket] != cluster:
                last_cluster[bucket] = cluster
                if len(words.postings):
                    words.bucket_starts[bucket] -= 1
                    words.postings[words.bucket_starts[bucket]] = cluster
                else:
                    words.bucket_starts[bucket] += 1


@inlined_step
def _rarity_class(words: Words, bucket: int) -> int:
    """0 for a word that no cluster holds, then two classes for each doubling of their number."""
    postings = np.int64(words.bucket_starts[bucket + 1]) - np.int64(words.bucket_starts[bucket])
    return math.frexp(float(postings * postings))[1]


@step
def familiarity(words: Words, buckets: Longs) -> int:
    """How common these words are in the index. The right strand's are commoner."""
    total = 0
    for k in range(len(buckets)):
        total += _rarity_class(words, buckets[k])
    return total


@step
def vote(words: Words, buckets: Longs, classes: Longs, votes: Codes) -> None:
    """Count, for each cluster, the query's rarest words that it holds.

    Rare words tell the nearest clusters from the rest, and cost the least, so words are taken by rarity
    until a budget of postings is spent. `classes` is scratch space: 64 list heads, then a link for each word.
    """
    clear_bytes(votes, 0, len(votes))
    for rarity in range(64):
        classes[rarity] = -1
    for k in range(len(buckets)):
        rarity = _rarity_class(words, buckets[k])
        classes[64 + k], classes[rarity] = classes[rarity], k
    used = spent = 0
    for rarity in range(1, 64):
        if used >= _FEWEST_WORDS and spent >= _POSTINGS_BUDGET:
            break
        k = classes[rarity]
        while k >= 0 and used < TOP_VOTE - 1:
            start, end = words.bucket_starts[buckets[k]], words.bucket_starts[buckets[k] + 1]
            for cluster in words.postings[start:end]:
                votes[cluster] += 1
            used, spent, k = used + 1, spent + np.int64(end - start), classes[64 + k]  # type: ignore[assignment]


@step
def most_voted(votes: Codes, candidates: NDArray[np.int64]) -> int:
    """Fill `candidates` with the clusters that have the most votes, best first, and return how many."""
    low, high = 0, TOP_VOTE  # bisect for the most votes that more clusters have than there is room for
    while low < high:
        middle, reaching = (low + high + 1) // 2, 0
        for start in range(0, len(votes), LANES):
            reaching += count_bits(at_least(votes, start, middle))
        low, high = (middle, high) if reaching > len(candidates) else (low, middle - 1)
    count = 0
    for threshold in range(min(low + 1, TOP_VOTE), max(low, 1) - 1, -1):
        for start in range(0, len(votes), LANES):
            reached = at_least(votes, start, threshold)
            while reached and count < len(candidates):
                cluster = start + trailing_zeros(reached)
                reached &= reached - 1
                if threshold > low or low == TOP_VOTE or votes[cluster] == low:
                    k = count
                    while k and votes[candidates[k - 1]] < votes[cluster]:
                        candidates[k], k = candidates[k - 1], k - 1
                    candidates[k], count = cluster, count + 1
    return count
