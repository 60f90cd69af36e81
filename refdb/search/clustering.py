"""Group the haplotypes of each taxon into the clusters of `refdb.search.layout`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from refdb.jit import kernel, step
from refdb.search.bytes import copy_bytes
from refdb.search.layout import Clusters, write_member
from refdb.search.pool import PADDING, Pool, starts_of
from refdb.search.scoring import Ints, Longs, compare
from refdb.sequence import ANY_BASE, Codes
from refdb.simd import LANES, count_bits

_RADIUS = 0.025  # the most that a member may differ from its cluster's first sequence
_MOST_IN_64_SITES = 7  # more than this in one stretch suggests a gap
_RECENT_LEADERS = 24  # a bound on comparisons, for a taxon such as "Diptera sp."
_PROBE = 12


def cluster_entries(pool: Pool, labels: Ints, specimens: Ints) -> tuple[Clusters, Longs]:
    """Cluster entries that are grouped by label. Return their new order too: commonest first."""
    leaders, shifts = np.empty(len(labels), np.int64), np.empty(len(labels), np.int64)
    _follow_leaders(pool, labels, leaders, shifts, np.empty(len(labels), np.int64))
    order = np.lexsort((-specimens, leaders))
    firsts = np.flatnonzero(np.diff(leaders[order], prepend=-1))
    member_starts = np.append(firsts, len(order))
    starts = shifts[order] - np.repeat(np.minimum.reduceat(shifts[order], firsts), np.diff(member_starts))
    extents = np.stack([starts, starts + np.diff(pool.starts)[order]], axis=1).astype(np.int32)
    backbone_starts = starts_of(np.maximum.reduceat(extents[:, 1], firsts))
    backbones = np.full(backbone_starts[-1], ANY_BASE, np.uint8)
    edit_starts, edits = np.zeros(len(order) + 1, np.int64), np.empty(len(pool.codes), np.int32)
    clusters = Clusters(backbones, backbone_starts, member_starts, extents, edit_starts, edits)
    _write_clusters(pool, order, clusters)
    return clusters._replace(edits=edits[: edit_starts[-1]].copy()), order


def join_clusters(parts: Sequence[Clusters]) -> Clusters:
    def starts(field: str) -> Longs:
        return starts_of(np.concatenate([np.diff(getattr(part, field)) for part in parts]))

    return Clusters(
        np.concatenate([*(part.backbones for part in parts), np.zeros(PADDING, np.uint8)]),
        starts("backbone_starts"),
        starts("member_starts"),
        np.concatenate([part.extents for part in parts]),
        starts("edit_starts"),
        np.concatenate([part.edits for part in parts]),
    )


def entry_pool(clusters: Clusters, entries: NDArray[np.integer]) -> Pool:
    """The sequences of some entries."""
    entries = entries.astype(np.int64)
    owners = np.searchsorted(clusters.member_starts, entries, side="right") - 1
    starts = starts_of(clusters.extents[entries, 1] - clusters.extents[entries, 0])
    pool = Pool(np.zeros(starts[-1] + PADDING, np.uint8), starts)
    widest = (clusters.backbone_starts[owners + 1] - clusters.backbone_starts[owners]).max(initial=0)
    _write_entries(clusters, owners, entries, np.empty(widest, np.uint8), pool)
    return pool


@kernel
def _write_entries(clusters: Clusters, owners: Longs, entries: Longs, scratch: Codes, pool: Pool) -> None:
    for k in range(len(entries)):
        write_member(clusters, owners[k], entries[k], scratch)
        length = pool.starts[k + 1] - pool.starts[k]
        copy_bytes(pool.codes, pool.starts[k], scratch, clusters.extents[entries[k], 0], length)


@step
def _fits(leader: Codes, sequence: Codes, shift: int) -> bool:
    """Whether most of the sequence lies on the leader from `shift` on, with few differences and no gap."""
    start, end = max(shift, 0), min(len(leader), shift + len(sequence))
    allowed = _RADIUS * (end - start)
    for i in range(start, end, LANES):
        differences = count_bits(compare(leader, i, sequence, i - shift, end - i)[1])
        allowed -= differences
        if allowed < 0 or differences > _MOST_IN_64_SITES:
            return False
    # A gap near an end shows only as a few differences there.
    head = compare(leader, start, sequence, start - shift, min(_PROBE, end - start))[1]
    last = max(start, end - _PROBE)
    tail = compare(leader, last, sequence, last - shift, end - last)[1]
    return 4 * (end - start) >= 3 * len(sequence) and count_bits(head) < 3 and count_bits(tail) < 3


@step
def _find_shift(leader: Codes, sequence: Codes) -> tuple[bool, int]:
    """Try the diagonals that the ends and two words from the middle suggest."""
    if _fits(leader, sequence, len(leader) - len(sequence)):
        return True, len(leader) - len(sequence)
    for third in range(1, 3):
        probe = third * max(len(sequence) - _PROBE, 0) // 3
        for i in range(len(leader) - _PROBE + 1):
            if compare(leader, i, sequence, probe, min(_PROBE, len(sequence)))[1] == 0:
                if _fits(leader, sequence, i - probe):
                    return True, i - probe
                break
    return False, 0


@kernel
def _follow_leaders(pool: Pool, labels: Ints, leaders: Longs, shifts: Longs, recent: Longs) -> None:
    """Each entry joins the latest leader of its label that it fits, or becomes a leader."""
    count = 0
    for entry in range(len(labels)):
        if entry and labels[entry] != labels[entry - 1]:
            count = 0
        sequence = pool.codes[pool.starts[entry] : pool.starts[entry + 1]]
        leaders[entry], shifts[entry] = entry, 0
        for k in range(count - 1, max(count - _RECENT_LEADERS, 0) - 1, -1):
            found, shift = _find_shift(
                pool.codes[pool.starts[recent[k]] : pool.starts[recent[k] + 1]], sequence
            )
            if found:
                leaders[entry], shifts[entry] = recent[k], shift
                break
        if leaders[entry] == entry:
            recent[count] = entry
            count += 1


@kernel
def _write_clusters(pool: Pool, order: Longs, clusters: Clusters) -> None:
    """A backbone takes each site from the commonest member that knows it; the rest become edits."""
    edits = 0
    for cluster in range(len(clusters.member_starts) - 1):
        members = range(clusters.member_starts[cluster], clusters.member_starts[cluster + 1])
        for writing_edits in range(2):
            for entry in members:
                sequence = pool.codes[pool.starts[order[entry]] : pool.starts[order[entry] + 1]]
                start = clusters.extents[entry, 0]
                backbone = clusters.backbones[clusters.backbone_starts[cluster] + start :]
                if writing_edits:
                    for i in range(len(sequence)):
                        if backbone[i] != sequence[i]:
                            clusters.edits[edits] = (start + i) << 4 | sequence[i]
                            edits += 1
                    clusters.edit_starts[entry + 1] = edits
                else:
                    for i in range(len(sequence)):
                        backbone[i] = sequence[i] if backbone[i] == ANY_BASE else backbone[i]
