"""BOLD's v5 portal. It is read in pages: its downloads cannot resume, and stop silently at a million."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from refdb.web import BrokenReply, Service

Result = TypeVar("Result")
Document = dict[str, Any]

ADDRESS = "https://portal.boldsystems.org/api"
INTERVAL = 0.5  # BOLD publishes no limit
PAGE = 1000
QUERY_LENGTH = 250


def connect(heartbeat: Callable[[], None]) -> Service:
    address = os.environ.get("CONSPEC_BOLD_URL") or ADDRESS
    return Service("BOLD", address, interval=INTERVAL, heartbeat=heartbeat)


def queries(terms: Iterable[str], room: int = QUERY_LENGTH) -> Iterator[list[str]]:
    """Group terms so that each group, joined by semicolons, fits in a query."""
    group: list[str] = []
    for term in terms:
        if group and len(";".join([*group, term])) > room:
            yield group
            group = []
        group.append(term)
    if group:
        yield group


class Portal:
    def __init__(self, service: Service) -> None:
        self.service = service

    def resolve(self, terms: list[str]) -> dict[str, list[str]]:
        """The `tax:` triplets that each submitted name may mean, by lower-case name."""

        def read(reply: Any) -> dict[str, list[str]]:
            found = {}
            for term in reply["successful_terms"] + reply.get("failed_terms", []):
                # An unknown name also "succeeds", as a search for specimen ids.
                triplets = [match for match in term["matched"].split(";") if match.startswith("tax:")]
                found[term["submitted"].rpartition(":")[2].casefold()] = triplets
            if not found:
                raise BrokenReply("a lookup of names came back empty")
            return found

        return self._get("query/preprocessor", {"query": ";".join(terms)}, read, accepted=(200, 400))

    def pages(self, triplets: list[str]) -> Callable[[int, int], tuple[int, list[Document]]]:
        """A function from (start, length) to the query's total and that page of its documents."""
        query = {"query": ";".join(triplets), "extent": "full"}  # the default extent stops at 1,000
        query_id: str = self._get("query", query, lambda reply: reply["query_id"] + "")

        def page(start: int, length: int) -> tuple[int, list[Document]]:
            def read(reply: Any) -> tuple[int, list[Document]]:
                total, documents = int(reply["recordsTotal"]), list(reply["data"])
                if not all(document["processid"] for document in documents):
                    raise BrokenReply("a page held a record with no process id")
                if length and not documents and start < total:
                    raise BrokenReply("a page was empty")
                return total, documents

            return self._get(f"documents/{query_id}", {"start": start, "length": length}, read)

        return page

    def _get(
        self,
        endpoint: str,
        query: Mapping[str, str | int],
        read: Callable[[Any], Result],
        accepted: tuple[int, ...] = (200,),
    ) -> Result:
        def attempt() -> Result:
            with self.service.stream(endpoint, query=query) as reply:
                if reply.status_code not in accepted:
                    raise self.service.error(f"answered {self.service.describe(reply)}")
                text = self.service.text(reply)
            try:
                return read(json.loads(text))
            except (ValueError, KeyError, TypeError, AttributeError):
                raise BrokenReply(f"a reply was cut or unexpected: {self.service.excerpt(text)}") from None

        return self.service.retrying(attempt)
