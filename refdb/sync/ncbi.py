"""Work out what has changed at NCBI for a recipe, and download that.

A stamp is `accession.version taxid digest`. The digest is of the taxid's lineage, since a taxon can be
renamed or moved without any change to its records.
"""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import partial

from refdb.formats.genbank import parse_genbank
from refdb.formats.taxdump import TaxonEntry, Taxonomy
from refdb.formats.taxonomy import resolve
from refdb.parallel import batches
from refdb.records import Skipped, SourceRecord
from refdb.store.keys import digest
from refdb.sync.eutils import BATCH, Eutils, without_version
from refdb.sync.harvest import Harvest, Order, some
from refdb.sync.ncbi_taxonomy import RemoteTaxonomy
from refdb.sync.recipes import PANEL_RECORDS, search_name
from refdb.web import BrokenReply, Service, ServiceError

# Wide on purpose: the sequence decides what is the marker. coxA is the bacterial gene, for the panel.
_TERMS = {
    "COI": "(COI[Gene] OR CO1[Gene] OR COX1[Gene] OR COXI[Gene] OR MT-CO1[Gene] OR coxA[Gene] OR COI[Title]"
    " OR COX1[Title] OR (mitochondrion[Filter] AND complete[Title] AND genome[Title])) AND 50:250000[SLEN]",
    "trnL": "trnL[All Fields] AND 10:250000[SLEN]",
}
_NO_COPIES = "NOT srcdb_refseq[PROP]"  # RefSeq repeats specimens that GenBank holds
_TAXA_IN_A_SEARCH = 100
# A record is dated before it shows in searches, and in another time zone.
_DATE_MARGIN = timedelta(days=7)
_TAXID = re.compile(r'/db_xref="taxon:(\d{1,12})"')
_TYPED_TAXID = re.compile(r"(?:txid|taxid:?) ?(\d{1,12})|(\d{1,12})", re.IGNORECASE)


def harvest_ncbi(service: Service, order: Order) -> Harvest:
    return _Harvester(service, order).run()


class _Harvester:
    def __init__(self, service: Service, order: Order) -> None:
        self.order, self.recipe = order, order.recipe
        self.eutils = Eutils(service)
        self.harvest = Harvest(order.recipe, dict(order.recipe.resolved))
        self.remote = RemoteTaxonomy(self.eutils, partial(order.progress, "Fetching the taxonomy"))
        self.taxonomy: Taxonomy = order.taxdump or self.remote

    def run(self) -> Harvest:
        harvest, known = self.harvest, self.order.known
        self._resolve_names()
        listed = self._search()
        unlisted = sorted(known.keys() - listed.keys())
        wanted = self._changed(listed)
        harvest.listed, new = len(listed), len(listed.keys() - known.keys())
        harvest.plan = (
            f"{len(listed):,} records listed: {new:,} new, {len(wanted) - new:,} to fetch again,"
            f" {len(unlisted):,} no longer listed"
        )
        if self.order.dry_run:
            return harvest
        harvest.stamps = {key: stamp for key, stamp in known.items() if key in listed}
        wanted |= self._still_live(unlisted, control=next(iter(listed), None))
        self._download(wanted)
        versions = sorted(version for version in wanted.values() if _slot(version) in self.order.spool)
        taxids = {version: _taxid(self.order.spool[_slot(version)]) for version in versions}
        self._load_taxa(set(taxids.values()))
        harvest.stamps |= {without_version(v): self._stamp(v, taxid) for v, taxid in taxids.items()}
        harvest.fresh, harvest.taxonomy = partial(self._read, versions), self.taxonomy
        return harvest

    def _resolve_names(self) -> None:
        names = {name: search_name(name) for name in self.recipe.names if name not in self.harvest.resolved}
        typed = {name: int(m[1] or m[2]) for name in names if (m := _TYPED_TAXID.fullmatch(name))}
        self.order.progress("Looking up names", 0, None)
        if not self.order.taxdump:
            self.remote.load_names([text for name, (text, _) in names.items() if text and name not in typed])
        self._load_taxa(set(typed.values()))
        ambiguous = {}
        for name, (text, qualifier) in names.items():
            found = [self.taxonomy.by_taxid(typed[name])] if name in typed else self.taxonomy.by_name(text)
            meanings = _meanings([entry for entry in found if entry], qualifier)
            if len(meanings) == 1:
                self.harvest.resolved[name] = str(meanings[0].taxid)
            elif meanings:
                ambiguous[name] = [f"txid{e.taxid} ({', '.join(e.lineage.values())})" for e in meanings]
        self.harvest.account_for_names(ambiguous)
        # A search by a taxid that has since been merged may find nothing.
        self._load_taxa(set(map(int, self.harvest.resolved.values())))
        for name, taxid in self.harvest.resolved.items():
            if entry := self.taxonomy.by_taxid(int(taxid)):
                self.harvest.resolved[name] = str(entry.taxid)

    def _search(self, since: datetime | None = None) -> dict[str, str]:
        """Each match's accession.version, by accession."""
        is_panel = self.recipe.kind == "panel"
        dates = (since.date() - _DATE_MARGIN, date.today() + _DATE_MARGIN) if since else None
        found: dict[str, str] = {}
        for taxids in batches(
            sorted(set(self.harvest.resolved.values())), 1 if is_panel else _TAXA_IN_A_SEARCH
        ):
            self.order.progress(f"Listing {self.recipe}", len(found), None)
            taxa = " OR ".join(f"txid{taxid}[Organism:exp]" for taxid in taxids)
            term = f"({taxa}) AND {_TERMS[self.recipe.marker]} {_NO_COPIES}"
            versions = self.eutils.search("nuccore", term, PANEL_RECORDS if is_panel else None, dates)
            found |= {without_version(version): version for version in versions}
        return found

    def _changed(self, listed: dict[str, str]) -> dict[str, str]:
        known = self.order.known
        if self.order.full or not known or self.recipe.synced_at is None:
            return dict(listed)
        modified = self._search(since=datetime.fromisoformat(self.recipe.synced_at))
        taxids = {key: int(stamp.split()[1]) for key, stamp in known.items() if key in listed}
        self._load_taxa(set(taxids.values()))
        return {
            key: version
            for key, version in listed.items()
            if key not in known or key in modified or known[key] != self._stamp(version, taxids[key])
        }

    def _still_live(self, keys: list[str], control: str | None) -> dict[str, str]:
        """Ask after records one by one. A live one has left the search, say under a new name, and stays."""
        live, unconfirmed = {}, []
        for number, batch in enumerate(batches(keys, BATCH)):
            self.order.progress("Checking for withdrawals", number * BATCH, len(keys))
            summaries = self.eutils.summaries({*batch, control} if control else batch)
            for key in batch:
                if summary := summaries.get(key):
                    if summary.status == "live":
                        live[key] = summary.version
                    else:
                        self.harvest.gone[key] = f"{summary.status} at NCBI"
                elif summaries:  # NCBI knew others in the same request
                    self.harvest.gone[key] = "no longer at NCBI"
                else:
                    unconfirmed.append(key)
        known = self.order.known
        self.harvest.keep_unconfirmed({key: known[key] for key in unconfirmed if key in known})
        return live

    def _download(self, wanted: dict[str, str]) -> None:
        spool = self.order.spool
        missing = sorted(version for version in wanted.values() if _slot(version) not in spool)
        done, left_out = len(wanted) - len(missing), []
        for batch in batches(missing, BATCH):
            self.order.progress(f"Downloading {self.recipe}", done, len(wanted))
            left_out += self._fetch(batch)
            done += len(batch)
        for batch in batches(left_out, BATCH):
            self._reconcile(batch, wanted)

    def _fetch(self, versions: list[str]) -> list[str]:
        """Ask for as long as each reply brings something. Returns what has not come."""
        while versions and (texts := self.eutils.records(versions)).keys() & set(versions):
            self.order.spool.put((_slot(version), text) for version, text in texts.items())
            versions = [version for version in versions if version not in texts]
        return versions

    def _reconcile(self, versions: list[str], wanted: dict[str, str]) -> None:
        """A record that was listed but not sent has just been removed or revised, or must still come."""
        keys = [without_version(version) for version in versions]
        control = next((key for key, version in wanted.items() if _slot(version) in self.order.spool), None)
        wanted |= self._still_live(keys, control)
        for key in self.harvest.gone.keys() & keys:
            self.harvest.stamps.pop(key, None)
            self.harvest.unread.append(Skipped(wanted[key], self.harvest.gone[key], "NCBI"))
        missing = [wanted[key] for key in keys if key not in self.harvest.gone]

        def attempt() -> None:
            missing[:] = self._fetch(missing)
            if missing:
                raise BrokenReply(f"it lists {some(missing)} but does not send them")

        try:
            self.eutils.service.retrying(attempt)
        except ServiceError as error:
            if not self.order.skip_missing:
                raise ServiceError(f"{error}; --skip-missing goes on without them") from None
            for version in missing:
                self.harvest.unread.append(Skipped(version, "NCBI lists it but did not send it", "NCBI"))
                self.harvest.stamps[without_version(version)] = "unsent 0"

    def _load_taxa(self, taxids: set[int]) -> None:
        if not self.order.taxdump:
            self.remote.load(taxids - {0})

    def _stamp(self, version: str, taxid: int) -> str:
        return f"{version} {taxid} {digest(repr(self.taxonomy.by_taxid(taxid))):x}"

    def _read(self, versions: list[str]) -> Iterator[SourceRecord | Skipped]:
        for version in versions:
            text = self.order.spool[_slot(version)]
            record = next(parse_genbank(text.split("\n"), "NCBI"))
            if "\nORIGIN" not in text:
                self.harvest.unread.append(Skipped(version, "NCBI sent it without its sequence", "NCBI"))
            elif isinstance(record, Skipped):
                yield record
            elif isinstance(named := resolve(record, self.taxonomy), Skipped):
                self.harvest.unread.append(named)
            else:
                yield named


def _meanings(entries: list[TaxonEntry], qualifier: str) -> list[TaxonEntry]:
    """A subgenus that bears its genus's name is no homonym of it."""
    taxids = {entry.taxid for entry in entries}
    outer = [entry for entry in entries if not (taxids - {entry.taxid}) & set(entry.taxids.values())]
    qualified = [e for e in entries if qualifier in (e.rank, *map(str.casefold, e.lineage.values()))]
    return [entry for entry in qualified if entry in outer] or qualified or outer


def _slot(version: str) -> str:
    return f"ncbi/{version}"


def _taxid(text: str) -> int:
    found = _TAXID.search(text)
    return int(found[1]) if found else 0
