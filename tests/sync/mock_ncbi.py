"""E-utilities over made-up records, in the shapes of NCBI's replies."""

import json
import re
import time
from dataclasses import dataclass, field
from datetime import date, datetime
from xml.sax.saxutils import escape

from tests.sync.loopback import Loopback, Reply

RATE_EXCEEDED = json.dumps({"error": "API rate limit exceeded", "api-key": "127.0.0.1", "limit": "3"})
UNKNOWN_ID = "Error: F a i l e d  t o  u n d e r s t a n d  i d :  X \n\n"


@dataclass
class Node:
    taxid: int
    parent: "Node | None"
    rank: str
    name: str
    synonyms: list = field(default_factory=list)
    merged: list = field(default_factory=list)
    code: int = 5

    @property
    def path(self):
        return [*(self.parent.path if self.parent else []), self]


@dataclass
class Entry:
    accession: str
    taxon: Node
    sequence: str
    gene: str = "COI"
    version: int = 1
    status: str = "live"
    modified: date = date(2020, 1, 1)
    title: str = ""
    qualifiers: dict = field(default_factory=dict)

    @property
    def id(self):
        return f"{self.accession}.{self.version}"

    def genbank(self):
        size, name = len(self.sequence), self.taxon.name
        qualifiers = {"organism": name, "db_xref": f"taxon:{self.taxon.taxid}", **self.qualifiers}
        lines = [
            f"LOCUS       {self.accession:<16}{size:>12} bp    DNA     linear   INV 01-JAN-2020",
            f"DEFINITION  {self.title}{name} {self.gene} gene.",
            f"ACCESSION   {self.accession}",
            f"VERSION     {self.id}",
            "KEYWORDS    .",
            f"SOURCE      {name}",
            f"  ORGANISM  {name}",
            f"            {'; '.join(node.name for node in self.taxon.path[:-1])}.",
            "FEATURES             Location/Qualifiers",
            f"     source          1..{size}",
            *(f'{"":21}/{key}="{value}"' for key, value in qualifiers.items()),
            f"     gene            <1..>{size}",
            f'{"":21}/gene="{self.gene}"',
            "ORIGIN      ",
        ]
        for start in range(0, size, 60):
            blocks = re.findall(".{1,10}", self.sequence[start : start + 60].lower())
            lines.append(f"{start + 1:>9} {' '.join(blocks)}")
        return "\n".join(lines) + "\n//\n\n"


class MockNcbi(Loopback):
    def __init__(self):
        super().__init__()
        self.taxa = {2759: Node(2759, None, "domain", "Eukaryota")}
        self.entries = {}
        self.page_cap = 10_000  # lower it for short pages
        self.never_served = set()
        self.rate = None  # requests a second

    def taxon(self, lineage):
        node = self.taxa[2759]
        for rank, name in lineage.items():
            found = [known for known in self.taxa.values() if known.parent is node and known.name == name]
            taxid = max(self.taxa) + 1
            node = found[0] if found else self.taxa.setdefault(taxid, Node(taxid, node, rank, name))
        return node

    def add(self, lineage, sequence, **details):
        accession = f"ZZ{len(self.entries) + 1:06d}"
        self.entries[accession] = Entry(accession, self.taxon(lineage), sequence, **details)
        return self.entries[accession]

    def fetched(self):
        return [one for asked in self.asked("efetch nuccore") for one in asked["id"].split(",")]

    def endpoint(self, path, parameters):
        return f"{path.rpartition('/')[2].removesuffix('.fcgi')} {parameters.get('db')}"

    def answer(self, endpoint, parameters, headers):
        if self.rate and sum(time.monotonic() - seen.time < 1 for seen in self.requests) > self.rate:
            return Reply(RATE_EXCEEDED, 429)
        return getattr(self, endpoint.replace(" ", "_"))(parameters)

    def esearch_taxonomy(self, parameters):
        wanted = {name.lower() for name in re.findall(r'"([^"]*)"\[All Names\]', parameters["term"])}
        nodes = [n for n in self.taxa.values() if wanted & {name.lower() for name in (n.name, *n.synonyms)}]
        return self._ids([node.taxid for node in nodes], parameters)

    def esearch_nuccore(self, parameters):
        term = parameters["term"]
        taxids = set(map(int, re.findall(r"txid(\d+)\[Organism:exp\]", term)))
        genes = set(re.findall(r"([\w-]+)\[(?:Gene|All Fields)\]", term))
        hits = [
            entry
            for entry in reversed(self.entries.values())
            if entry.status == "live" and entry.gene in genes
            if any(taxids & {node.taxid, *node.merged} for node in entry.taxon.path)
        ]
        if parameters.get("datetype") == "mdat" and {"mindate", "maxdate"} <= set(parameters):
            first, last = (datetime.strptime(parameters[end], "%Y/%m/%d") for end in ("mindate", "maxdate"))
            hits = [entry for entry in hits if first.date() <= entry.modified <= last.date()]
        by_accession = parameters.get("idtype") == "acc"
        return self._ids([entry.id if by_accession else entry.accession[2:] for entry in hits], parameters)

    def efetch_nuccore(self, parameters):
        entries = [self._entry(one) for one in parameters["id"].split(",") if one not in self.never_served]
        return Reply("".join(entry.genbank() for entry in entries if entry) or UNKNOWN_ID)

    def esummary_nuccore(self, parameters):
        parts = []
        for position, one in enumerate(parameters["id"].split(",")):
            if entry := self._entry(one):
                items = {"Caption": entry.accession, "Status": entry.status, "AccessionVersion": entry.id}
                cells = "".join(f'<Item Name="{key}" Type="String">{v}</Item>' for key, v in items.items())
                parts.append(f"<DocSum><Id>{position}</Id>{cells}</DocSum>")
            else:
                parts.append(f"<ERROR>Invalid uid {one} at position= {position}</ERROR>")
        return _xml("eSummaryResult", "".join(parts))

    def efetch_taxonomy(self, parameters):
        wanted = set(map(int, parameters["id"].split(",")))
        parts = []
        for node in self.taxa.values():
            if wanted & {node.taxid, *node.merged}:
                synonyms = "".join(f"<Synonym>{escape(name)}</Synonym>" for name in node.synonyms)
                above = "".join(f"<Taxon>{_naming(ancestor)}</Taxon>" for ancestor in node.path[:-1])
                merged = "".join(f"<TaxId>{taxid}</TaxId>" for taxid in node.merged)
                parts.append(
                    f"<Taxon>{_naming(node)}<OtherNames>{synonyms}</OtherNames>"
                    f"<MitoGeneticCode><MGCId>{node.code}</MGCId></MitoGeneticCode>"
                    f"<LineageEx>{above}</LineageEx><AkaTaxIds>{merged}</AkaTaxIds></Taxon>"
                )
        return _xml("TaxaSet", "".join(parts))

    def write_taxdump(self, folder):
        nodes = [(1, 1, "no rank", "", 0, 0, 1, 0, 0, 0, 0, 0, "")]
        names, merged = [(1, "root", "", "scientific name")], []
        for node in self.taxa.values():
            parent = node.parent.taxid if node.parent else 1
            nodes.append((node.taxid, parent, node.rank, "", 1, 1, 1, 1, node.code, 0, 0, 0, ""))
            names.append((node.taxid, node.name, "", "scientific name"))
            names += [(node.taxid, name, "", "synonym") for name in node.synonyms]
            merged += [(old, node.taxid) for old in node.merged]
        folder.mkdir(exist_ok=True)
        for name, rows in {"nodes": nodes, "names": names, "merged": merged, "delnodes": []}.items():
            (folder / f"{name}.dmp").write_text(
                "".join("\t|\t".join(map(str, row)) + "\t|\n" for row in rows)
            )
        return folder

    def _entry(self, one):
        entry = self.entries.get(one.partition(".")[0])
        return entry if entry and entry.status != "withdrawn" else None

    def _ids(self, ids, parameters):
        start, size = int(parameters.get("retstart", 0)), int(parameters.get("retmax", 20))
        if start and start >= len(ids):
            return Reply(_xml("eSearchResult", "<ERROR>OUT OF RANGE</ERROR>").body, 400)
        page = "".join(f"<Id>{one}</Id>" for one in ids[start : start + min(size, self.page_cap)])
        nothing = "" if ids else "<WarningList><OutputMessage>No items found.</OutputMessage></WarningList>"
        return _xml("eSearchResult", f"<Count>{len(ids)}</Count><IdList>{page}</IdList>{nothing}")


def _naming(node):
    name = escape(node.name)
    return f"<TaxId>{node.taxid}</TaxId><ScientificName>{name}</ScientificName><Rank>{node.rank}</Rank>"


def _xml(tag, content):
    return Reply(f'<?xml version="1.0" encoding="UTF-8" ?>\n<{tag}>{content}</{tag}>\n')
