"""Test queries against the species of a reference."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from assign.membership.conspecifics import Conspecifics
from assign.membership.judgement import judge, untested
from assign.membership.learned import LearnedPrior, PriorLearner
from assign.membership.result import Membership, Power
from assign.reads import clean_queries
from assign.settings import Settings
from refdb.depth import depth_of
from refdb.markers import get_marker
from refdb.records import Query
from refdb.reference import Reference, Specimen
from refdb.taxonomy.lookup import taxon_name

_POWER_SPECIMENS = 20
_DEFAULTS = Settings()


class Tester:
    """Any number of threads may share one. It remembers what it reads, so make another after a change."""

    __test__ = False  # not for pytest to collect

    def __init__(
        self,
        reference: Reference,
        settings: Settings = _DEFAULTS,
        excluded_records: frozenset[int] = frozenset(),
    ) -> None:
        self.reference, self.settings = reference, settings
        self._excluded = excluded_records
        self._learner = PriorLearner(reference) if settings.prior == "learned" else None
        self._markers = lru_cache(1)(reference.markers)
        self._species = lru_cache(256)(self._load)
        self._result = lru_cache(1024)(self._judge)
        self._power = lru_cache(1024)(self._measure_power)

    def test(self, query: Query, species_id: int, *, detail: bool = True) -> Membership:
        """Trim the query's primers, find its marker and strand, and test it."""
        markers = self._markers()
        [read] = clean_queries([query], min((get_marker(marker).min_length for marker in markers), default=1))
        held = [(marker, self._species(marker, species_id)[1]) for marker in markers]
        fits = [(*each.orient(read.sequence), len(each), marker) for marker, each in held if len(each)]
        if not fits:
            result = untested(query.id, self.reference.taxon(species_id).name, Conspecifics([]))
        elif read.verdict == "unusable":
            marker = max(fits, key=lambda fit: fit[2])[3]
            result = untested(query.id, *self._species(marker, species_id)[:2])
        else:
            _, sequence, _, marker = max(fits)
            result = self.test_oriented(query.id, sequence, marker, species_id, detail=detail)
        result.warnings += read.warnings
        return result

    def test_oriented(
        self, query_id: str, sequence: str, marker: str, species_id: int, *, detail: bool = False
    ) -> Membership:
        """Test a trimmed sequence on the reference's strand. `detail` adds the curve and the power."""
        known = self._result(sequence, marker, species_id, detail)
        result = replace(known, query=query_id, marker=marker, warnings=list(known.warnings))
        if detail and result.outcome != "untestable":
            result.power = self._power(marker, species_id)
        return result

    def test_specimens(
        self, query_id: str, sequence: str, marker: str, species_id: int, specimens: Sequence[Specimen]
    ) -> Membership:
        """Test an oriented sequence as if the reference held only these specimens of the species."""
        name, _, prior = self._species(marker, species_id)
        result = judge(query_id, sequence, name, _conspecifics(specimens), self.settings, prior)
        result.marker = marker
        return result

    def _load(self, marker: str, species_id: int) -> tuple[str, Conspecifics, LearnedPrior | None]:
        prior = self._learner.prior_for(marker, species_id) if self._learner else None
        return (
            taxon_name(self.reference.sql, species_id),
            _conspecifics(self._specimens(marker, species_id)),
            prior,
        )

    def _specimens(self, marker: str, species_id: int) -> list[Specimen]:
        specimens = self.reference.specimens_of(species_id, marker)
        return [specimen for specimen in specimens if specimen.record_id not in self._excluded]

    def _judge(self, sequence: str, marker: str, species_id: int, detail: bool) -> Membership:
        name, conspecifics, prior = self._species(marker, species_id)
        return judge("", sequence, name, conspecifics, self.settings, prior, detail=detail)

    def _measure_power(self, marker: str, species_id: int) -> Power | None:
        """Test a seeded sample of the nearest other species, always by the table."""
        depth = depth_of(self.reference, species_id, marker)
        if depth is None or depth.nearest_id is None or depth.nearest is None:
            return None
        sequences = sorted(specimen.sequence for specimen in self._specimens(marker, depth.nearest_id))
        order = np.random.default_rng(self.settings.seed).permutation(len(sequences))
        chosen = [sequences[number] for number in order[:_POWER_SPECIMENS]]
        name, conspecifics, prior = self._species(marker, species_id)
        settings = replace(self.settings, bootstrap=0)
        outcome = {each: judge("", each, name, conspecifics, settings, prior).outcome for each in set(chosen)}
        outcomes = [outcome[each] for each in chosen if outcome[each] != "untestable"]
        return Power(depth.nearest, len(outcomes), outcomes.count("rejected")) if outcomes else None


def _conspecifics(specimens: Iterable[Specimen]) -> Conspecifics:
    return Conspecifics((specimen.sequence, specimen.place) for specimen in specimens)
