"""Download a recipe's records from BOLD. It has no filter by date or marker, so every sync reads them all."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from refdb.formats.bold import bold_record
from refdb.formats.taxonomy import resolve
from refdb.records import Skipped, SourceRecord
from refdb.store.keys import digest
from refdb.sync import portal
from refdb.sync.harvest import Harvest, Order
from refdb.sync.portal import Document, Portal
from refdb.sync.recipes import PANEL_RECORDS, search_name
from refdb.web import BrokenReply, Service

# BOLD's codes for each marker, the preferred first. COI-3P, COI-NUMT and rpL32-trnL are other regions.
_CODES = {"COI": ("COI-5P",), "trnL": ("trnL", "trnL-F")}
_PANEL_PAGE = 200


def harvest_bold(service: Service, order: Order) -> Harvest:
    return _Harvester(service, order).run()


class _Harvester:
    def __init__(self, service: Service, order: Order) -> None:
        self.order, self.recipe = order, order.recipe
        self.portal = Portal(service)
        self.harvest = Harvest(order.recipe, dict(order.recipe.resolved))
        self.codes = _CODES[order.recipe.marker]
        self.pages: list[str] = []  # keys of the spool
        self.chosen: dict[str, str] = {}  # the marker code to use, by process id

    def run(self) -> Harvest:
        harvest, known = self.harvest, self.order.known
        self._resolve_names()
        triplets = sorted(set(harvest.resolved.values()))
        if self.recipe.kind == "panel":
            harvest.plan = f"up to {PANEL_RECORDS} records of each of {len(triplets)} taxa"
            for triplet in () if self.order.dry_run else triplets:
                self._sample(triplet)
        else:
            fetch = self._count if self.order.dry_run else self._download
            harvest.listed = sum(map(fetch, portal.queries(triplets)))
            harvest.plan = (
                f"{harvest.listed:,} records listed, of all markers; {len(known):,} were synced before"
            )
        if self.order.dry_run:
            return harvest
        self._ask_after(sorted(known.keys() - self.chosen.keys()))
        harvest.stamps |= {key: f"{digest(repr(record)):x}" for key, record in self._records(self.chosen)}
        changed = {key for key in self.chosen if self.order.full or harvest.stamps[key] != known.get(key)}
        harvest.fresh = lambda: (record for _, record in self._records(changed))
        harvest.taxonomy = self.order.taxdump
        return harvest

    def _resolve_names(self) -> None:
        names = {name: search_name(name) for name in self.recipe.names if name not in self.harvest.resolved}
        found: dict[str, list[str]] = {}
        for terms in portal.queries(dict.fromkeys(f"tax:{text}" for text, _ in names.values() if text)):
            self.order.progress("Looking up names", len(found), len(names))
            found |= self.portal.resolve(terms)
        ambiguous = {}
        for name, (text, rank) in names.items():
            triplets = found.get(text.casefold(), [])
            triplets = [triplet for triplet in triplets if triplet.split(":")[1] == rank] or triplets
            if len(triplets) == 1:
                self.harvest.resolved[name] = triplets[0]
            elif triplets:
                ambiguous[name] = [f'"{text} ({triplet.split(":")[1]})"' for triplet in triplets]
        self.harvest.account_for_names(ambiguous)

    def _count(self, triplets: list[str]) -> int:
        return self.portal.pages(triplets)(0, 1)[0]

    def _sample(self, triplet: str) -> None:
        self.order.progress(f"Downloading {self.recipe}", len(self.chosen), None)
        _, documents = self.portal.pages([triplet])(0, _PANEL_PAGE)
        documents = [each for each in documents if each.get("marker_code") in self.codes][:PANEL_RECORDS]
        self.order.spool.put([(slot := f"bold/panel/{self.recipe.marker}/{triplet}", json.dumps(documents))])
        self._take(slot)

    def _download(self, triplets: list[str]) -> int:
        total, slots = self.portal.service.retrying(partial(self._read_pages, triplets))
        for slot in slots:
            self._take(slot)
        return total

    def _read_pages(self, triplets: list[str]) -> tuple[int, list[str]]:
        """Pages saved by an earlier run are used while the total stays the same."""
        spool, page = self.order.spool, self.portal.pages(triplets)
        total = page(0, 1)[0]
        prefix = f"bold/{';'.join(triplets)}/{total}/"
        seen: set[tuple[str, str | None]] = set()
        slots, start = [], 0
        while start < total:
            self.order.progress(f"Downloading {self.recipe}", start, total)
            slots.append(slot := f"{prefix}{start}")
            if slot in spool:
                documents = json.loads(spool[slot])
            else:
                total_now, documents = page(start, portal.PAGE)
                if total_now != total:
                    raise BrokenReply("the records changed while they were being read")
                spool.put([(slot, json.dumps(documents))])
            seen.update((each["processid"], each.get("marker_code")) for each in documents)
            start += len(documents)
        if len(seen) < total:
            spool.forget(prefix)
            raise BrokenReply(f"its pages held {len(seen):,} of {total:,} records")
        return total, slots

    def _take(self, slot: str) -> None:
        self.pages.append(slot)
        for document in json.loads(self.order.spool[slot]):
            key, code = document["processid"], document.get("marker_code")
            if code in self.codes:
                self.chosen[key] = min(code, self.chosen.get(key, code), key=self.codes.index)

    def _ask_after(self, keys: list[str]) -> None:
        """Look up by id the records that have left the listing. One that is found stays, under its new name.

        Each query includes a record that was just listed: without it, the reply proves nothing.
        """
        if not self.chosen:
            return self.harvest.keep_unconfirmed(self.order.known)
        control = f"ids:processid:{min(self.chosen)}"
        unconfirmed = []
        terms = (f"ids:processid:{key}" for key in keys)
        for number, group in enumerate(portal.queries(terms, portal.QUERY_LENGTH - len(control) - 1)):
            self.order.progress("Checking for withdrawals", number, None)
            asked = [term.removeprefix("ids:processid:") for term in group]
            _, slots = self.portal.service.retrying(partial(self._read_pages, [*group, control]))
            documents: list[Document] = [d for slot in slots for d in json.loads(self.order.spool[slot])]
            found = [document for document in documents if document["processid"] in asked]
            self.order.spool.put([(slot := f"bold/found/{self.recipe.id}/{number}", json.dumps(found))])
            self._take(slot)
            absent = [key for key in asked if key not in self.chosen]
            if any(f"ids:processid:{document['processid']}" == control for document in documents):
                self.harvest.gone |= dict.fromkeys(absent, "no longer public at BOLD")
            else:
                unconfirmed += absent
        self.harvest.keep_unconfirmed({key: self.order.known[key] for key in unconfirmed})

    def _records(self, keys: dict[str, str] | set[str]) -> Iterator[tuple[str, SourceRecord | Skipped]]:
        left = set(keys)
        for slot in self.pages if left else ():
            self.order.progress("Comparing records", len(keys) - len(left), len(keys))
            for document in json.loads(self.order.spool[slot]):
                key = document["processid"]
                if key in left and document.get("marker_code") == self.chosen[key]:
                    left.remove(key)
                    record = bold_record(document, "BOLD")
                    if isinstance(record, SourceRecord):
                        record = replace(record, marker=self.recipe.marker)
                        record = resolve(record, self.order.taxdump) if self.order.taxdump else record
                    yield key, record
