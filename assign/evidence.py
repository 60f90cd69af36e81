"""Name the records behind a query's homologue set."""

import json

from assign.homologues import choose_homologues
from assign.library import Library
from assign.results import Evidence, Homologue
from refdb.ranks import NO_TAXON, RANKS
from refdb.reference import Reference
from refdb.search.hits import COMPARED, ENTRY, SPECIMENS, Hits
from refdb.sequence import decode


def collect_evidence(
    reference: Reference, library: Library, hits: Hits, excluded: frozenset[int]
) -> Evidence:
    """For the first query. A haplotype that stands in the set twice leads with another record each time."""
    index, homologues = library.index, choose_homologues(library.index, library.scope, hits)
    chosen = homologues.chosen[0, : homologues.sizes[0]].tolist()
    entries = hits.table[0, chosen, ENTRY]
    keys = list(
        zip(
            index.taxa.ids[index.entry_taxa[entries]].tolist(),
            index.haplotype_ids[entries].tolist(),
            strict=True,
        )
    )
    accessions: dict[tuple[int, int], list[str]] = {}
    for record_id, accession, taxon_id, haplotype_id in reference.sql.execute(
        "SELECT record_id, accession, taxon_id, haplotype_id FROM specimens"
        " WHERE haplotype_id IN (SELECT value FROM json_each(?)) AND NOT contaminant ORDER BY accession",
        [json.dumps([haplotype_id for _, haplotype_id in keys])],
    ):
        if record_id not in excluded:
            accessions.setdefault((taxon_id, haplotype_id), []).append(accession)

    query, *rows = (
        decode(row[: homologues.lengths[0]]) for row in homologues.alignments[0, : len(chosen) + 1]
    )
    found = []
    for number, (hit, key, row) in enumerate(zip(chosen, keys, rows, strict=True)):
        own, repeat = accessions.get(key, []), chosen[:number].count(hit)
        taxa = zip(RANKS, homologues.chosen_lineages[0, number].tolist(), strict=True)
        found.append(
            Homologue(
                accessions=(*own[repeat:], *own[:repeat]),
                taxon_id=key[0],
                lineage={rank: index.names[taxon] for rank, taxon in taxa if taxon != NO_TAXON},
                specimens=int(hits.table[0, hit, SPECIMENS]),
                identity=round(hits.identity(0, hit), 4),
                overlap=int(hits.table[0, hit, COMPARED]),
                aligned=row,
            )
        )
    return Evidence(query, found)
