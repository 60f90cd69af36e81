"""The search index of one marker, and how it is built from a reference and kept in it."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from refdb.reference import Reference
from refdb.search.clustering import cluster_entries, join_clusters
from refdb.search.hits import Hits, Scope, search
from refdb.search.layout import Clusters, Words
from refdb.search.pool import Pool, encode_pool, starts_of
from refdb.search.scoring import Ints, Longs
from refdb.search.taxa import Taxa, number_taxa
from refdb.search.words import index_words

_ENTRIES_AT_ONCE = 20_000
# Length and thinning. COI is long and has no gaps, so every second long word is enough; a P6 loop needs all.
_LONG_WORDS, _SHORT_WORDS = (12, 1), (8, 0)
_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Index:
    clusters: Clusters
    words: Words
    taxa: Taxa
    cluster_taxa: Ints
    specimens: Ints  # for each entry
    haplotype_ids: Longs  # for each entry

    @classmethod
    def load(cls, reference: Reference, marker: str, *, panel: bool = False) -> Self | None:
        """The marker's index, or its contaminant panel's; None if that has no records."""
        arrays = reference.load_derived(marker, _kind(panel))
        if arrays is None:
            return cls.build(reference, marker, panel=panel)
        if len(arrays["specimens"]) == 0:
            return None
        length, thinning = map(int, arrays["word_shape"])
        return cls(
            Clusters(*(arrays[field] for field in Clusters._fields)),
            Words(length, thinning, arrays["bucket_starts"], arrays["postings"]),
            Taxa(*(arrays[field] for field in Taxa._fields)),
            arrays["cluster_taxa"],
            arrays["specimens"],
            arrays["haplotype_ids"],
        )

    @classmethod
    def build(cls, reference: Reference, marker: str, *, panel: bool = False) -> Self | None:
        counted = reference.sql.execute(
            "SELECT taxon_id, haplotype_id, count(*) FROM specimens"
            " WHERE marker = ? AND contaminant = ? AND taxon_id IS NOT NULL GROUP BY 1, 2",
            [marker, int(panel)],
        )
        entries = np.fromiter(chain.from_iterable(counted), np.int64).reshape(-1, 3)
        if len(entries) == 0:
            return None
        rows = reference.sql.execute("SELECT id, parent_id, rank, name, genetic_code FROM taxa")
        taxa = number_taxa(rows, np.unique(entries[:, 0]).tolist())
        by_id = np.argsort(taxa.ids)
        entries[:, 0] = by_id[np.searchsorted(taxa.ids, entries[:, 0], sorter=by_id)]

        chunks = _read_entries(reference, entries[np.argsort(entries[:, 0], kind="stable")])
        return cls._assemble(chunks, taxa, _LONG_WORDS if marker == "COI" else _SHORT_WORDS)

    @classmethod
    def of_groups(cls, sequences: Sequence[str], groups: Ints) -> Self:
        """An index of loose sequences. Their group numbers stand for taxa, and their positions for ids."""
        order = np.argsort(groups, kind="stable")
        entries = np.column_stack([groups[order], order, np.ones_like(order)])
        count = int(groups.max()) + 1
        taxa = number_taxa(((group, None, "species", "", None) for group in range(count)), range(count))
        words = _LONG_WORDS if min(map(len, sequences)) >= 100 else _SHORT_WORDS
        return cls._assemble([(entries, encode_pool([sequences[k] for k in order]))], taxa, words)

    @classmethod
    def _assemble(cls, chunks: Iterable[tuple[Longs, Pool]], taxa: Taxa, word_shape: tuple[int, int]) -> Self:
        parts, ordered = [], []
        for chunk, pool in chunks:
            part, order = cluster_entries(pool, chunk[:, 0].astype(np.int32), chunk[:, 2].astype(np.int32))
            parts.append(part)
            ordered.append(chunk[order])
        clusters = join_clusters(parts)
        del parts
        labels, haplotype_ids, specimens = np.concatenate(ordered).T
        words = index_words(clusters, *word_shape)
        cluster_taxa = labels[clusters.member_starts[:-1]].astype(np.int32)
        return cls(clusters, words, taxa, cluster_taxa, specimens.astype(np.int32), haplotype_ids.copy())

    def search(self, queries: Pool, candidates: int, scope: Scope | None = None, **options: Any) -> Hits:
        """The hits among the members of the `candidates` most promising clusters. See `hits.search`."""
        return search(
            self.clusters,
            self.words,
            scope or self.whole,
            queries,
            widest=self.widest,
            candidates=candidates,
            significant=self.significant,
            **options,
        )

    def scope(self, specimens: Ints, included: NDArray[np.bool_] | None = None) -> Scope:
        """A search that sees these specimens of each entry, and always reports the `included` entries."""
        firsts = self.clusters.member_starts[:-1]
        hidden = np.flatnonzero(np.add.reduceat(specimens, firsts) == 0)
        if included is None:
            return Scope(specimens, hidden, self.whole.included, _NONE)
        return Scope(specimens, hidden, included, np.flatnonzero(np.logical_or.reduceat(included, firsts)))

    def cluster_ranges(self, taxa: NDArray[np.integer]) -> Longs:
        """For each taxon, the first cluster under it and one past the last."""
        return np.searchsorted(self.cluster_taxa, np.stack([taxa, self.taxa.subtree_ends[taxa]], axis=-1))

    def depths(self, specimens: Ints) -> Ints:
        """The specimens under each taxon."""
        before = starts_of(specimens)[self.clusters.member_starts]
        ranges = self.cluster_ranges(np.arange(len(self.taxa.ids)))
        depths: Ints = (before[ranges[:, 1]] - before[ranges[:, 0]]).astype(np.int32)
        return depths

    @cached_property
    def entry_taxa(self) -> Ints:
        return np.repeat(self.cluster_taxa, np.diff(self.clusters.member_starts))

    @cached_property
    def names(self) -> list[str]:
        return self.taxa.names()

    @cached_property
    def whole(self) -> Scope:
        return Scope(self.specimens, _NONE, np.zeros(len(self.specimens), np.bool_), _NONE)

    @cached_property
    def widest(self) -> int:
        return int(np.diff(self.clusters.backbone_starts).max())

    @cached_property
    def significant(self) -> float:
        """The score with E = 0.1 for a query of one base, with K = 0.41 and λ = 0.625."""
        return math.log(0.41 * len(self.clusters.backbones) / 0.1) / 0.625


def save_index(reference: Reference, marker: str, index: Index | None, *, panel: bool = False) -> None:
    arrays: dict[str, NDArray[Any]] = {"specimens": np.empty(0, np.int32)}
    if index:
        arrays = index.clusters._asdict() | index.taxa._asdict()
        arrays["word_shape"] = np.array(index.words[:2])
        arrays.update(bucket_starts=index.words.bucket_starts, postings=index.words.postings)
        arrays.update(cluster_taxa=index.cluster_taxa, specimens=index.specimens)
        arrays["haplotype_ids"] = index.haplotype_ids
    reference.save_derived(marker, _kind(panel), arrays)


def group_bounds(starts: Longs, size: int) -> Iterable[tuple[int, int]]:
    """Runs of whole groups with about `size` items. Group i holds `starts[i]` up to `starts[i + 1]`."""
    cuts = np.unique(np.append(np.searchsorted(starts, np.arange(0, starts[-1], size)), len(starts) - 1))
    return pairwise(cuts.tolist())


def _kind(panel: bool) -> str:
    return "panel/1" if panel else "index/1"


def _read_entries(reference: Reference, entries: Longs) -> Iterator[tuple[Longs, Pool]]:
    """Rows of (taxon, haplotype id, specimens) with their sequences, whole taxa at a time.

    In a taxon, long sequences come first, to lead clusters. Alphabetical order brings like near like.
    """
    starts = np.append(np.flatnonzero(np.diff(entries[:, 0], prepend=-1)), len(entries))
    for first, last in group_bounds(starts, _ENTRIES_AT_ONCE):
        chunk = entries[starts[first] : starts[last]]
        found = reference.sql.execute(
            "SELECT sequence FROM json_each(?) AS wanted JOIN haplotypes ON haplotypes.id = wanted.value"
            " ORDER BY wanted.key",
            [json.dumps(chunk[:, 1].tolist())],
        )
        sequences = [row[0] for row in found]
        keys = [
            (taxon, -(len(text) // 64), text)
            for taxon, text in zip(chunk[:, 0].tolist(), sequences, strict=True)
        ]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        yield chunk[order], encode_pool([sequences[k] for k in order])
