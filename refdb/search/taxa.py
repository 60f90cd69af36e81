"""The taxa of an index, numbered in the order of a walk through the tree by name.

The order depends on names alone, so results do not depend on the order in which records were imported.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdb.ranks import NO_TAXON, RANK_COUNT, RANKS

TaxonRow = tuple[int, int | None, str, str, int | None]  # id, parent id, rank, name, genetic code


class Taxa(NamedTuple):
    ids: NDArray[np.int64]
    lineages: NDArray[np.int32]  # [taxon, rank]
    subtree_ends: NDArray[np.int32]  # the descendants of taxon t are numbered from t + 1 up to this
    genetic_codes: NDArray[np.uint8]  # 0 where no ancestor has one
    name_bytes: NDArray[np.uint8]

    def names(self) -> list[str]:
        return self.name_bytes.tobytes().decode().split("\0")


def number_taxa(rows: Iterable[TaxonRow], used_ids: Iterable[int]) -> Taxa:
    """Number the taxa that are used, and their ancestors."""
    known = {row[0]: row for row in rows}
    children: dict[int | None, set[int]] = defaultdict(set)
    for used in used_ids:
        taxon: int | None = used
        while taxon is not None and taxon not in children[known[taxon][1]]:
            children[known[taxon][1]].add(taxon)
            taxon = known[taxon][1]

    ids: list[int] = []
    names, lineages, codes, ends = [], [], [], []

    def walk(parent: int | None, lineage: list[int], inherited_code: int) -> None:
        for child in sorted(children[parent], key=lambda taxon: (known[taxon][3], known[taxon][2], taxon)):
            _, _, rank, name, code = known[child]
            number, own = len(ids), lineage.copy()
            own[RANKS.index(rank)] = number
            ids.append(child)
            names.append(name.replace("\0", ""))
            lineages.append(own)
            codes.append(code or inherited_code)
            ends.append(number + 1)
            if child in children:
                walk(child, own, code or inherited_code)
                ends[number] = len(ids)

    walk(None, [NO_TAXON] * RANK_COUNT, 0)
    return Taxa(
        np.array(ids, np.int64),
        np.array(lineages, np.int32),
        np.array(ends, np.int32),
        np.array(codes, np.uint8),
        np.frombuffer(bytearray("\0".join(names).encode()), np.uint8),
    )
