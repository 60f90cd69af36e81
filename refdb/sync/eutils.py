"""NCBI's E-utilities. Every reply is checked against what was asked, since errors also come as HTTP 200."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar
from xml.etree import ElementTree

from refdb.web import BrokenReply, Service

Result = TypeVar("Result")

ADDRESS = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/"
# NCBI allows 3 requests a second, or 10 with a key, and has refused requests 334 ms apart.
INTERVAL = 0.37
INTERVAL_WITH_KEY = 0.11
SEARCH_PAGE = 10_000
BATCH = 200

_LENGTH = re.compile(r"^LOCUS .* (\d+) bp ", re.MULTILINE)
_VERSION = re.compile(r"^VERSION +(\S+)", re.MULTILINE)
_RECORD = re.compile(r"^LOCUS ", re.MULTILINE)
_UNKNOWN_ID = re.compile("invalid uid|cannot get document summary", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Summary:
    version: str
    status: str


def connect(heartbeat: Callable[[], None]) -> Service:
    key = _api_key()
    address = os.environ.get("CONSPEC_NCBI_URL") or ADDRESS
    interval = INTERVAL_WITH_KEY if key else INTERVAL
    return Service("NCBI", address, interval=interval, secret=key, heartbeat=heartbeat)


def without_version(accession: str) -> str:
    return accession.partition(".")[0]


class Eutils:
    def __init__(self, service: Service) -> None:
        self.service = service

    def search(
        self, database: str, term: str, limit: int | None = None, modified: tuple[date, date] | None = None
    ) -> list[str]:
        """Every id that matches, or the first `limit`. NCBI's history is not used, so none can expire."""
        form: dict[str, str | int] = {"db": database, "term": term}
        if database == "nuccore":
            form["idtype"] = "acc"
        if modified:
            first, last = (day.strftime("%Y/%m/%d") for day in modified)
            form |= {"datetype": "mdat", "mindate": first, "maxdate": last}

        def attempt() -> list[str]:
            total, ids = self._search_page(form, 0, limit or SEARCH_PAGE)
            wanted = min(total, limit or total)
            while len(ids) < wanted:
                total_now, page = self._search_page(form, len(ids), min(SEARCH_PAGE, wanted - len(ids)))
                if total_now != total:
                    raise BrokenReply("the search changed while it was being read")
                ids += page
            if len(set(ids)) < wanted:
                raise BrokenReply(f"a search listed {len(set(ids))} of its {wanted} ids")
            return ids

        return self.service.retrying(attempt)

    def records(self, accessions: Sequence[str]) -> dict[str, str]:
        """GenBank text by accession.version, of those that arrive whole. Some may be left out."""

        def read(text: str) -> dict[str, str]:
            whole = dict(_whole_records(text))
            unknown_ids = "F a i l e d" in text[:100]
            if not whole and not unknown_ids and text.strip() and not _RECORD.search(text):
                raise BrokenReply(self.service.excerpt(text))
            return whole

        form = {"db": "nuccore", "id": ",".join(accessions), "rettype": "gbwithparts", "retmode": "text"}
        return self._call("efetch", form, read)

    def summaries(self, accessions: Collection[str]) -> dict[str, Summary]:
        """The state of each accession that NCBI knows. One that is left out was declared unknown."""

        def read(text: str) -> dict[str, Summary]:
            root = self._xml(text, "eSummaryResult", tolerated=_UNKNOWN_ID)
            errors = [error.text or "" for error in root.iter("ERROR")]
            found = {}
            for summary in root.iter("DocSum"):
                version = summary.findtext("Item[@Name='AccessionVersion']") or ""
                status = summary.findtext("Item[@Name='Status']") or "live"
                found[without_version(version)] = Summary(version, status.lower())
            if len(root.findall("DocSum")) + len(errors) < len(accessions) or "" in found:
                raise BrokenReply("a list of summaries was short")
            return found

        return self._call("esummary", {"db": "nuccore", "id": ",".join(accessions)}, read)

    def taxa(self, taxids: Collection[int]) -> list[ElementTree.Element]:
        form = {"db": "taxonomy", "id": ",".join(map(str, taxids)), "retmode": "xml"}
        return self._call("efetch", form, lambda text: self._xml(text, "TaxaSet").findall("Taxon"))

    def _search_page(self, form: Mapping[str, str | int], start: int, size: int) -> tuple[int, list[str]]:
        def read(text: str) -> tuple[int, list[str]]:
            if start and "OUT OF RANGE" in text:  # the search has shrunk since its first page
                return -1, []
            root = self._xml(text, "eSearchResult")
            count = root.findtext("Count", "")
            ids = [(element.text or "").strip() for element in root.iterfind("IdList/Id")]
            if not count.isdecimal() or (not ids and int(count) > start):
                raise BrokenReply("a page of a search was empty")
            # Entrez may drop a phrase that it does not know, and would then search all of life.
            organisms = set(re.findall(r"txid\d+", str(form["term"])))
            unknown = " ".join(phrase.text or "" for phrase in root.iter("PhraseNotFound"))
            if organisms and organisms <= set(re.findall(r"txid\d+", unknown)):
                return 0, []
            return int(count), ids

        return self._call("esearch", {**form, "retstart": start, "retmax": size}, read)

    def _call(self, utility: str, form: Mapping[str, str | int], read: Callable[[str], Result]) -> Result:
        """Always a POST: ids need no short URL, and the key stays out of anything that logs addresses."""
        identity = {
            "tool": "conspec",
            "email": os.environ.get("NCBI_EMAIL", "").strip(),
            "api_key": _api_key(),
        }
        form = {**form, **{name: value for name, value in identity.items() if value}}

        def attempt() -> Result:
            with self.service.stream(f"{utility}.fcgi", form=form) as reply:
                text = self.service.text(reply)
            if "API key invalid" in text[:200]:
                raise self.service.error("refuses the key in NCBI_API_KEY: correct it, or unset it")
            if reply.status_code == 400 and "OUT OF RANGE" not in text:  # often transient at NCBI
                raise BrokenReply(f"HTTP 400 {self.service.excerpt(text)}")
            if reply.status_code not in (200, 400):
                raise self.service.error(f"answered HTTP {reply.status_code} {self.service.excerpt(text)}")
            return read(text)

        return self.service.retrying(attempt)

    def _xml(self, text: str, tag: str, tolerated: re.Pattern[str] | None = None) -> ElementTree.Element:
        try:
            root = ElementTree.fromstring(text.strip())
        except ElementTree.ParseError:
            raise BrokenReply(f"a reply was cut or not XML: {self.service.excerpt(text)}") from None
        for error in root.iter("ERROR"):
            if not (tolerated and tolerated.search(error.text or "")):
                raise BrokenReply(self.service.excerpt(error.text or "an error with no text"))
        if root.tag != tag:
            raise BrokenReply(f"an unexpected reply: {self.service.excerpt(text)}")
        return root


def _api_key() -> str:
    return os.environ.get("NCBI_API_KEY", "").strip()


def _whole_records(text: str) -> Iterator[tuple[str, str]]:
    """A record is whole if it ends in // and holds as many bases as its LOCUS line states."""
    for body in _RECORD.split(text.replace("\r\n", "\n"))[1:]:
        record, end, _ = f"LOCUS {body}".partition("\n//")
        head, origin, bases = record.partition("\nORIGIN")
        length, version = _LENGTH.search(head), _VERSION.search(head)
        letters = len(bases.partition("\n")[2].encode().translate(None, b"0123456789 \n"))
        if end and version and (not origin or (length and int(length[1]) == letters)):
            yield version[1], f"{record}\n//\n"
