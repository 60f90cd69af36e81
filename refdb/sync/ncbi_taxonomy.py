"""NCBI's taxonomy through E-utilities, with the lookups of a taxdump."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from xml.etree.ElementTree import Element

from refdb.formats.taxdump import Node, TaxonEntry, taxon_entry
from refdb.parallel import batches
from refdb.sync.eutils import BATCH, Eutils
from refdb.web import BrokenReply

_NAMES_IN_A_SEARCH = 50
_EUKARYOTA = 2759


class RemoteTaxonomy:
    """Lookups answer from what the `load` methods have fetched, in batches."""

    def __init__(self, eutils: Eutils, report: Callable[[int, int], None]) -> None:
        self._eutils = eutils
        self._report = report
        self._paths: dict[int, list[Node]] = {}  # from the root, also under merged ids
        self._entries: dict[int, TaxonEntry] = {}
        self._deleted: set[int] = set()
        self._accepted: dict[str, set[int]] = defaultdict(set)
        self._synonyms: dict[str, set[int]] = defaultdict(set)

    def by_taxid(self, taxid: int) -> TaxonEntry | None:
        if taxid not in self._entries and taxid in self._paths:
            path = self._paths[taxid]
            self._entries[taxid] = taxon_entry([self._with_synonyms(node) for node in path])
        return self._entries.get(taxid)

    def by_name(self, name: str) -> list[TaxonEntry]:
        taxids = self._accepted.get(name.casefold()) or self._synonyms.get(name.casefold(), set())
        return [entry for taxid in sorted(taxids) if (entry := self.by_taxid(taxid))]

    def is_deleted(self, taxid: int) -> bool:
        return taxid in self._deleted

    def load_names(self, names: Collection[str]) -> None:
        for batch in batches(names, _NAMES_IN_A_SEARCH):
            found = self._eutils.search("taxonomy", " OR ".join(f'"{name}"[All Names]' for name in batch))
            self.load([int(taxid) for taxid in found if taxid.isdecimal()])

    def load(self, taxids: Collection[int]) -> None:
        """A lineage names ancestors but not their synonyms, so a subspecies brings its species too."""
        self._load(taxids)
        self._load({node.taxid for t in taxids for node in self._paths.get(t, ()) if node.rank == "species"})

    def _load(self, taxids: Collection[int]) -> None:
        wanted = sorted(set(taxids) - self._paths.keys() - self._deleted)
        for number, batch in enumerate(batches(wanted, BATCH)):
            self._report(number * BATCH, len(wanted))
            missing = self._fetch(batch)
            while missing:
                left = self._eutils.service.retrying(partial(self._ask_again, missing))
                if left == missing:
                    self._deleted.update(left)
                    break
                missing = left

    def _ask_again(self, taxids: list[int]) -> list[int]:
        """A deleted taxid is simply left out of a reply. A known one, asked last, shows that it is whole."""
        control = next(iter(self._paths), _EUKARYOTA)
        missing = self._fetch([*taxids, control])
        if missing == [*taxids, control]:
            raise BrokenReply("the taxonomy came back empty")
        return [taxid for taxid in missing if taxid != control]

    def _fetch(self, taxids: list[int]) -> list[int]:
        """Returns those that the reply lacks."""
        arrived = set()
        for element in self._eutils.taxa(taxids):
            path = [_node(each) for each in (*element.iterfind("LineageEx/Taxon"), element)]
            node = path[-1]
            for taxid in (node.taxid, *(_number(old.text) for old in element.iterfind("AkaTaxIds/TaxId"))):
                self._paths[taxid] = path
                arrived.add(taxid)
            self._accepted[node.name.casefold()].add(node.taxid)
            for synonym in node.synonyms:
                self._synonyms[synonym.casefold()].add(node.taxid)
        return [taxid for taxid in taxids if taxid not in arrived]

    def _with_synonyms(self, node: Node) -> Node:
        return self._paths[node.taxid][-1] if node.rank == "species" and node.taxid in self._paths else node


def _node(element: Element) -> Node:
    others = element.findall("OtherNames/Synonym") + element.findall("OtherNames/EquivalentName")
    return Node(
        _number(element.findtext("TaxId")),
        element.findtext("Rank", ""),
        element.findtext("ScientificName", ""),
        tuple(dict.fromkeys(other.text for other in others if other.text)),
        _number(element.findtext("MitoGeneticCode/MGCId")) or None,
    )


def _number(text: str | None) -> int:
    return int(text) if text and text.strip().isdecimal() else 0
