"""Find each incoming record's taxon."""

import sqlite3

from refdb.errors import UnknownTaxonError
from refdb.records import SourceRecord
from refdb.taxonomy.lineages import clean_lineage, lone_name
from refdb.taxonomy.names import tidy
from refdb.taxonomy.tree import Claimant, Node, Tree

_CACHED_NAMES = 200_000


class Namer:
    def __init__(self, sql: sqlite3.Connection, taxonomy: object = None) -> None:
        self.tree = Tree(sql)
        self._taxonomy = taxonomy
        self._known: dict[int, int | str] = {}

    def taxon_of(self, record: SourceRecord, marker: str, current: bool) -> int | str:
        """The taxon's id, or why there is none."""
        key = (
            marker,
            record.source,
            record.raw_name,
            record.ncbi_taxid,
            record.genetic_code,
            *record.lineage.items(),
        )
        if key not in self._known:
            if len(self._known) >= _CACHED_NAMES:
                self._known.clear()
            claimant = Claimant(record.source, current, {"trnL": True, "COI": False}.get(marker))
            try:
                self._known[key] = self._place(record, claimant).id
            except UnknownTaxonError as error:
                self._known[key] = str(error)
        return self._known[key]

    def surviving(self, taxon_id: int) -> int:
        while taxon_id in self.tree.merged:
            taxon_id = self.tree.merged[taxon_id]
        return taxon_id

    def _place(self, record: SourceRecord, claimant: Claimant) -> Node:
        lineage = clean_lineage(record.lineage, record.raw_name)
        if lineage:
            node = self.tree.place(lineage, claimant)
        else:
            name = lone_name(record.lineage, record.raw_name)
            node = name and self.tree.place_name(name, claimant)
        if not node:
            raise UnknownTaxonError("no taxon name")
        self.tree.set_genetic_code(node, record.genetic_code, claimant)
        return node
