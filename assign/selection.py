"""Apply `exclude` and `include`, which name records or taxa, to a reference's libraries."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from assign.homologues import MOST_INCLUDED
from assign.library import Library
from refdb.errors import InputError, UnknownTaxonError
from refdb.reference import Reference
from refdb.search.scoring import Longs


class Selected(NamedTuple):
    record_id: int
    marker: str
    taxon_id: int
    haplotype_id: int


def select_records(reference: Reference, names: Sequence[str]) -> set[Selected]:
    """The specimens with these accessions, or under the taxa with these names."""
    if not names:
        return set()
    columns = "SELECT record_id, marker, taxon_id, haplotype_id"
    listed = "IN (SELECT value FROM json_each(?)) AND NOT contaminant"
    rows = reference.sql.execute(
        f"{columns}, accession FROM specimens WHERE accession {listed}", [json.dumps(names)]
    )
    by_accession = rows.fetchall()
    record_ids: list[int] = []
    for name in sorted(set(names) - {row[-1] for row in by_accession}):
        try:
            taxon = reference.find_taxon(name)
        except UnknownTaxonError as error:
            raise UnknownTaxonError(f'no record in use has the id "{name}", and {error}') from error
        for marker in reference.markers():
            record_ids += (specimen.record_id for specimen in reference.specimens_of(taxon.id, marker))
    by_taxon = reference.sql.execute(
        f"{columns} FROM specimens WHERE record_id {listed}", [json.dumps(record_ids)]
    )
    return {Selected(*row[:4]) for row in (*by_accession, *by_taxon)}


def restrict(library: Library, excluded: set[Selected], included: set[Selected]) -> Library:
    if not excluded and not included:
        return library
    index = library.index
    specimens = index.specimens.copy()
    np.subtract.at(specimens, _entries(library, excluded), 1)
    wanted = np.zeros(len(specimens), np.bool_)
    wanted[_entries(library, included - excluded)] = True
    if wanted.sum() > MOST_INCLUDED:
        raise InputError(
            f"--include names {wanted.sum()} different {library.marker} sequences; "
            f"a homologue set has room for {MOST_INCLUDED}"
        )
    return replace(library, scope=index.scope(specimens, wanted))


def _entries(library: Library, records: set[Selected]) -> Longs:
    index = library.index
    keys = index.taxa.ids[index.entry_taxa] << 32 | index.haplotype_ids
    order = np.argsort(keys)
    wanted = [
        record.taxon_id << 32 | record.haplotype_id for record in records if record.marker == library.marker
    ]
    return order[np.searchsorted(keys, np.array(wanted, np.int64), sorter=order)]
