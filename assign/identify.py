"""Identify queries against a reference: the entry point for commands, the app, the server and Python."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from itertools import islice
from typing import TYPE_CHECKING, Self

import numpy as np

from assign.answers import write_lineages
from assign.calibration.probabilities import best_lineages
from assign.contaminants import PanelMatch, match_panel
from assign.engines import McmcEngine
from assign.evidence import collect_evidence
from assign.library import Library, place_engine
from assign.membership.depth_notice import sample_notices
from assign.notices import Notice
from assign.prepare import calibration_of
from assign.reads import clean_queries
from assign.results import Call, Evidence, Identification
from assign.selection import restrict, select_records
from assign.settings import Settings
from assign.verdict import decide
from refdb.errors import ReferenceFileError
from refdb.markers import get_marker
from refdb.parallel import batches, stop_if_abandoned
from refdb.progress import Progress
from refdb.records import Query
from refdb.reference import Reference
from refdb.search.hits import SCORE, Hits
from refdb.search.index import Index
from refdb.search.pool import Pool, encode_pool
from refdb.sequence import reverse_complement

if TYPE_CHECKING:
    from assign.membership.tester import Tester

_DEFAULTS = Settings()
_BATCH = 128
_CLUSTER_BATCH = 512  # a task costs the scheduler milliseconds


def _growing_batches(queries: Iterable[Query], least: int, most: int) -> Iterator[list[Query]]:
    """Small batches share a plate out evenly. In a long file, large ones spend less time in Python."""
    remaining, taken = iter(queries), 0
    while batch := list(islice(remaining, min(max(taken // 16, least), most))):
        taken += len(batch)
        yield batch


class Identifier:
    """A reference's indexes and calibration, loaded once. Any number of threads may share one."""

    def __init__(
        self, reference: Reference, settings: Settings = _DEFAULTS, threads: int | None = None
    ) -> None:
        self.reference, self.threads = reference, threads
        with reference.snapshot():
            self.fingerprint = reference.fingerprint()
            markers = reference.markers()
            self._whole = [library for marker in markers if (library := Library.load(reference, marker))]
            self.panels = {m: panel for m in markers if (panel := Index.load(reference, m, panel=True))}
            self._weights = {each.marker: calibration_of(reference, each, threads) for each in self._whole}
        if not self._whole:
            raise ReferenceFileError(
                f"{reference.path}: holds no reference sequences; add some with `conspec import`"
            )
        self._shortest = min(get_marker(library.marker).min_length for library in self._whole)
        self._apply(settings)

    def with_settings(self, settings: Settings) -> Self:
        other = copy(self)
        other._apply(settings)
        return other

    @property
    def batch_size(self) -> int:
        """Queries for a call of `identify_batch`: enough to spread its overhead, few enough to share."""
        if self.settings.engine == "mcmc" or self.settings.bootstrap:
            return 1
        return 12 if self.settings.membership else _BATCH

    def identify(
        self, queries: Iterable[Query], scheduler: str | None = None
    ) -> Generator[Identification, None, None]:
        """Results in input order, as they come, from every thread or from a Dask scheduler's workers.

        Close the generator to cancel.
        """
        from assign.cluster import map_work

        most = 1 if self.batch_size == 1 else _CLUSTER_BATCH if scheduler else _BATCH
        work = _growing_batches(queries, self.batch_size, most)
        with closing(map_work(self, Identifier.identify_batch, work, scheduler)) as done:
            for results in done:
                yield from results

    def identify_batch(
        self, queries: Sequence[Query], progress: Progress | None = None
    ) -> list[Identification]:
        """Identify on the calling thread. The `mcmc` engine calls `progress`, which may raise to cancel."""
        if len(queries) > _BATCH:  # memory grows with the batch
            return [
                result for some in batches(queries, _BATCH) for result in self.identify_batch(some, progress)
            ]
        results = clean_queries(queries, self._shortest)
        if usable := [result for result in results if result.verdict != "unusable"]:
            pool = encode_pool([result.sequence for result in usable])
            searches = self._search(pool)
            contaminants = self._screen(pool, usable, searches)
            for library, hits in searches:
                hits.counts[list(contaminants)] = 0
                if hits.counts.any():
                    self._assign(library, hits, usable, progress)
        return results

    def evidence(self, query: Query) -> Evidence:
        """The query as it is analysed, and its homologue set."""
        [result] = clean_queries([query], self._shortest)
        if result.verdict != "unusable":
            for library, hits in self._search(encode_pool([result.sequence])):
                if hits.counts[0]:
                    return collect_evidence(self.reference, library, hits, self._excluded_records)
        return Evidence(result.sequence, [])

    def _apply(self, settings: Settings) -> None:
        self.settings = settings
        excluded = select_records(self.reference, settings.exclude)
        included = select_records(self.reference, settings.include)
        self.libraries = [restrict(library, excluded, included) for library in self._whole]
        self._excluded_records = frozenset(record.record_id for record in excluded)
        self.tester: Tester | None = None
        if settings.membership:
            from assign.membership import tester

            self.tester = tester.Tester(self.reference, settings, self._excluded_records)

    def _search(self, pool: Pool) -> list[tuple[Library, Hits]]:
        """Search every marker, and leave each query with the hits of the one that fits it best."""
        searches = [(library, library.search(pool)) for library in self.libraries]
        scores = [np.where(hits.counts > 0, hits.table[:, 0, SCORE], 0) for _, hits in searches]
        best = np.argmax(scores, axis=0)
        for number, (_, hits) in enumerate(searches):
            hits.counts[best != number] = 0
        return searches

    def _screen(
        self, pool: Pool, results: list[Identification], searches: list[tuple[Library, Hits]]
    ) -> dict[int, PanelMatch]:
        """Settle the queries that are contaminants, and return them."""
        contaminants = {}
        for marker, panel in self.panels.items():
            for number, match in match_panel(panel, pool).items():
                result = results[number]
                library, hits = next(
                    (search for search in searches if search[1].counts[number]), (None, None)
                )
                if not match.beats(hits.identity(number) if hits else None):
                    continue
                if library and library.holds(match.taxon):
                    text = f"It also matches {match.taxon} in the contaminant panel."
                    result.warnings.append(Notice("common_contaminant", text))
                    continue
                contaminants[number] = match
                result.verdict, result.marker, result.identity = "contaminant", marker, match.identity
                result.contaminant, result.strand = (match.rank, match.taxon), match.strand
                if match.strand == "-":
                    result.sequence = reverse_complement(result.sequence)
        return contaminants

    def _assign(
        self, library: Library, hits: Hits, results: list[Identification], progress: Progress | None
    ) -> None:
        settings = self.settings
        sampler = McmcEngine(results, settings.seed, progress) if settings.engine == "mcmc" else None
        assessment = library.assess(hits, sampler or place_engine)
        best = best_lineages(assessment, self._weights[library.marker], library.coding, settings.novel_share)
        for result, fits_a_listed_species in write_lineages(library, assessment, best, results, settings):
            if species := result.lineage.get("species"):
                self._test(result, library.marker, species)
            decide(result, settings.min_probability, fits_a_listed_species)

    def _test(self, result: Identification, marker: str, species: Call) -> None:
        if self.tester:
            stop_if_abandoned()
            test = result.test = self.tester.test_oriented(
                result.query, result.sequence, marker, species.taxon_id
            )
            result.depth, result.depth_level = test.depth, test.depth_level
            result.warnings += test.warnings
        else:
            result.warnings += sample_notices(result.depth or 0, 0)
