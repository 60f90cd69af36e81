"""Test each specimen against the species that a sheet says it is."""

import logging
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence

from assign.membership.conspecifics import Conspecifics
from assign.membership.judgement import untested
from assign.membership.result import Membership
from assign.membership.tester import Tester
from assign.notices import Notice
from refdb.errors import InputError, UnknownTaxonError
from refdb.formats.sheets import Claim
from refdb.parallel import map_threads
from refdb.records import Query
from refdb.reference import Reference

_MOST_NAMED = 5
_log = logging.getLogger("conspec")


def find_species(reference: Reference, name: str) -> int:
    """The id of a species. A subspecies stands for its species, as it does in depth."""
    try:
        return reference.find_taxon(name, "species").id
    except UnknownTaxonError as error:
        try:
            subspecies = reference.find_taxon(name, "subspecies")
        except UnknownTaxonError:
            raise error from None
    return int(
        reference.sql.execute("SELECT parent_id FROM taxa WHERE id = ?", [subspecies.id]).fetchone()[0]
    )


def check_claims(
    tester: Tester,
    queries: Iterable[Query],
    claims: Sequence[Claim],
    threads: int | None = None,
    *,
    detail: bool = False,
) -> Generator[Membership, None, None]:
    """A result for each claim, in the order of the queries. Those with no sequence come last.

    A claim of a species that the reference lacks is `untestable`, and the others go on.
    """
    species = _look_up(tester.reference, claims)

    def test(pair: tuple[Query, Claim]) -> Membership:
        query, found = pair[0], species[pair[1].species]
        if isinstance(found, int):
            return tester.test(query, found, detail=detail)
        result = untested(query.id, pair[1].species, Conspecifics([]))
        result.warnings.insert(0, found)
        return result

    return map_threads(test, _pair_up(queries, claims), threads)


def _look_up(reference: Reference, claims: Sequence[Claim]) -> dict[str, int | Notice]:
    species: dict[str, int | Notice] = {}
    for claim in claims:
        if claim.species not in species:
            try:
                species[claim.species] = find_species(reference, claim.species)
            except UnknownTaxonError as error:
                species[claim.species] = Notice("unknown_species", str(error))
                _log.warning("%s: %s", claim.origin, error)
    return species


def _pair_up(queries: Iterable[Query], claims: Sequence[Claim]) -> Iterator[tuple[Query, Claim]]:
    """Ids match as written or, failing that, in any letter case."""
    by_id = defaultdict(list)
    for claim in claims:
        by_id[claim.query.casefold()].append(claim)
    matched: set[Claim] = set()
    unclaimed, examples = 0, []
    for query in queries:
        alike = by_id.get(query.id.casefold(), [])
        own = [claim for claim in alike if claim.query == query.id] or alike
        matched.update(own)
        yield from ((query, claim) for claim in own)
        unclaimed += not own
        if not own and unclaimed <= _MOST_NAMED:
            examples.append(query.id)
    named = ", ".join(examples) + (", ..." if unclaimed > _MOST_NAMED else "")
    if claims and not matched:
        raise InputError(
            f'{claims[0].origin}: no query is called "{claims[0].query}", nor by any other id in the sheet;'
            f" the queries are {named}"
        )
    if unclaimed:
        _log.warning("Queries that the sheet does not list were not tested (%d): %s", unclaimed, named)
    for claim in claims:
        if claim not in matched:
            yield Query(claim.query, "", "no query has this id"), claim
