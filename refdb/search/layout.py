"""The arrays of a search index.

An *entry* is one haplotype under one taxon. Entries of a taxon that differ only by a few substitutions form
a *cluster*, stored as one backbone sequence and each member's edits to it. Only backbones are indexed and
aligned, so a species with thousands of haplotypes costs a search little more than a species with one.
Clusters are in taxonomic order: those under any taxon are a contiguous range.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdb.jit import inlined_step
from refdb.search.bytes import clear_bytes, copy_bytes
from refdb.search.scoring import Ints, Longs
from refdb.sequence import Codes


class Clusters(NamedTuple):
    backbones: Codes
    backbone_starts: Longs
    member_starts: Longs  # cluster c holds the entries from member_starts[c] to member_starts[c + 1]
    extents: Ints  # for each entry, the start and end of its bases on the backbone
    edit_starts: Longs
    edits: Ints  # position << 4 | code


class Words(NamedTuple):
    """For each hashed word, the clusters whose backbone holds it."""

    length: int
    thinning: int  # one word in 2 ** thinning is kept
    bucket_starts: NDArray[np.uint32]
    postings: NDArray[np.uint32]


@inlined_step
def write_member(clusters: Clusters, cluster: int, entry: int, sequence: Codes) -> None:
    """Write an entry in its backbone's coordinates, with 0 beyond its ends."""
    origin = clusters.backbone_starts[cluster]
    start, end = clusters.extents[entry, 0], clusters.extents[entry, 1]
    clear_bytes(sequence, 0, clusters.backbone_starts[cluster + 1] - origin)
    copy_bytes(sequence, start, clusters.backbones, origin + start, end - start)
    for edit in range(clusters.edit_starts[entry], clusters.edit_starts[entry + 1]):
        sequence[clusters.edits[edit] >> 4] = clusters.edits[edit] & 15
