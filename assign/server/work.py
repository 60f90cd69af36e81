"""Run a request's queries against one state of the reference, and write the reply."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

from assign.identify import Identifier
from assign.membership.claims import find_species
from assign.membership.conspecifics import Conspecifics
from assign.membership.judgement import untested
from assign.membership.result import Membership
from assign.membership.tester import Tester
from assign.notices import Notice
from assign.provenance import provenance
from assign.server.served import Served
from assign.settings import Settings
from refdb.errors import ReferenceFileError, UnknownTaxonError
from refdb.parallel import batches, map_threads
from refdb.progress import Progress
from refdb.records import Query

_TRIES = 5

Rows = list[dict[str, object]]
_Answer = Callable[[list[int], Progress], Rows]


@dataclass(frozen=True, slots=True)
class Task:
    kind: Literal["identify", "membership"]
    settings: Settings
    queries: Sequence[Query]
    species: str | None = None  # for membership
    claims: Sequence[str | None] = ()  # each query's own species, which comes first

    @property
    def is_long(self) -> bool:
        return self.settings.engine == "mcmc" or self.settings.bootstrap > 0


class _ReferenceChangedError(Exception):
    pass


def check(served: Served, task: Task) -> None:
    """Raise what the task would raise for a name that the reference lacks."""
    _answerer(served.identifier(), task)


def perform(served: Served, task: Task, threads: int, progress: Progress) -> bytes:
    """The command's JSON output. It starts again if the reference changes, so never mixes two states."""
    for _ in range(_TRIES):
        identifier = served.identifier()
        try:
            return _perform(identifier, task, threads, progress)
        except _ReferenceChangedError:
            continue
        except sqlite3.Error:
            if served.reference() is identifier.reference:
                raise
    raise ReferenceFileError(f"{served.path}: keeps changing; try again when that has finished")


def _perform(identifier: Identifier, task: Task, threads: int, progress: Progress) -> bytes:
    reference, total = identifier.reference, len(task.queries)
    rows: list[str] = []

    def require_same_state() -> None:
        if reference.fingerprint() != identifier.fingerprint:
            raise _ReferenceChangedError

    def still_wanted(*_: object) -> None:
        progress(task.kind, len(rows), total)

    with reference.snapshot():
        require_same_state()
        answer, batch_size = _answerer(identifier, task)
        about = json.dumps(provenance(reference, task.settings))

    def run(numbers: list[int]) -> list[str]:
        still_wanted()
        # No snapshot: it would keep a sync waiting for as long as a chain runs.
        try:
            return [json.dumps(row, allow_nan=False) for row in answer(numbers, still_wanted)]
        finally:
            require_same_state()

    chunks = batches(range(total), batch_size)
    with closing(map_threads(run, chunks, threads) if threads > 1 else (run(c) for c in chunks)) as done:
        for some in done:
            rows += some
    still_wanted()
    return f'{about[:-1]}, "results": [{",".join(rows)}]}}'.encode()


def _answerer(identifier: Identifier, task: Task) -> tuple[_Answer, int]:
    """A function from the numbers of some queries to their rows, and how many to give it at once."""
    if task.kind == "identify":
        identifier = identifier.with_settings(task.settings)

        def identify(numbers: list[int], progress: Progress) -> Rows:
            results = identifier.identify_batch([task.queries[number] for number in numbers], progress)
            return [result.as_json() for result in results]

        return identify, identifier.batch_size

    reference, tester = identifier.reference, Tester(identifier.reference, task.settings)
    species_id = cache(partial(find_species, reference))
    if task.species:
        species_id(task.species)

    def test(number: int) -> Membership:
        query, name = task.queries[number], task.claims[number] or task.species or ""
        try:
            return tester.test(query, species_id(name))
        except UnknownTaxonError as error:  # as with a sheet of claims, the others go on
            result = untested(query.id, name, Conspecifics([]))
            result.warnings.insert(0, Notice("unknown_species", str(error)))
            return result

    return lambda numbers, _: [test(number).as_json() for number in numbers], 1
