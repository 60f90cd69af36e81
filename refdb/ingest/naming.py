"""Find each incoming record's taxon."""

from refdb.errors import UnknownTaxonError
from refdb.records import SourceRecord
from refdb.taxonomy.lineages import Lineage, clean_lineage, lone_name
from refdb.taxonomy.names import abbreviated, tidy
from refdb.taxonomy.tree import Claimant, Node, Tree

_CACHED_NAMES = 100_000
_IS_PLANT_MARKER = {"trnL": True, "COI": False}


class Namer:
    def __init__(self, tree: Tree, resolved: bool) -> None:
        """`resolved` says that the records' taxids and lineages were looked up in NCBI's taxonomy."""
        self.tree = tree
        self._resolved = resolved
        self._known: dict[tuple[object, ...], int | str] = {}

    def taxon_of(self, record: SourceRecord, marker: str, current: bool) -> int | str:
        """The taxon's id, or why there is none."""
        key = (
            *(marker, record.source, record.raw_name, record.ncbi_taxid, record.genetic_code),
            *(*record.lineage, "\t".join(record.lineage.values())),
        )
        if (known := self._known.get(key)) is None:
            if len(self._known) >= _CACHED_NAMES:
                self._known.clear()
            listed = self._resolved and record.ncbi_taxid is not None
            claimant = Claimant(
                "ncbi" if listed else record.source, current or listed, _IS_PLANT_MARKER.get(marker)
            )
            try:
                known = self._place(record, claimant).id
            except UnknownTaxonError as error:
                known = str(error)
            self._known[key] = known
        return known

    def _place(self, record: SourceRecord, claimant: Claimant) -> Node:
        lineage = clean_lineage(record.lineage, record.raw_name)
        name: str | None
        if abbreviated(name := lineage.get("species") or ("" if lineage else tidy(record.raw_name))):
            raise UnknownTaxonError(f'write the genus of "{name}" in full')
        node: Node | None
        if lineage:
            own_taxid = claimant.source == "ncbi" and _names_lowest_taxon(record, lineage)
            node = self.tree.place(lineage, claimant, record.ncbi_taxid if own_taxid else None)
        else:
            name = lone_name(record.lineage, record.raw_name)
            node = self.tree.place_name(name, claimant) if name else None
        if node is None and record.ncbi_taxid:
            raise UnknownTaxonError(
                f"only the taxid {record.ncbi_taxid} is given: add --taxonomy with a taxdump"
            )
        if node is None:
            raise UnknownTaxonError(
                f'"{record.raw_name}" names no taxon' if record.raw_name else "no taxon is named"
            )
        self.tree.set_genetic_code(node, record.genetic_code, claimant)
        if record.synonyms:
            self.tree.add_synonyms(node, {r: names for r, names in record.synonyms.items() if r in lineage})
        return node


def _names_lowest_taxon(record: SourceRecord, lineage: Lineage) -> bool:
    """Whether the record's taxid is that of its species, and not of a strain or an open name within it."""
    rank, name = next(reversed(lineage.items()))
    written = tidy(record.raw_name or record.lineage.get(rank, ""))
    return rank in ("species", "subspecies") and written in (name, *record.synonyms.get(rank, ()))
