"""Rebuild what follows from a marker's records: its search indexes and the depth table."""

from collections.abc import Iterator

import numpy as np

from refdb.depth import depth_level
from refdb.ranks import NO_TAXON, SPECIES
from refdb.reference import Reference
from refdb.search.index import Index, save_index
from refdb.search.variation import nearest_species, within_species

_COLUMNS = (
    "marker, species_id, specimens, haplotypes, localities, segregating_sites, theta, pi, max_within,"
    " nearest_id, nearest_distance, depth_level, grade"
)


def refresh(reference: Reference, marker: str) -> None:
    """Call inside the transaction that changed the marker, after its fingerprint is updated."""
    save_index(reference, marker, Index.build(reference, marker, panel=True), panel=True)
    index = Index.build(reference, marker)
    save_index(reference, marker, index)
    reference.sql.execute("DELETE FROM depth WHERE marker = ?", [marker])
    if index:
        rows = _depth_rows(reference, marker, index)
        reference.sql.executemany(f"INSERT INTO depth ({_COLUMNS}) VALUES ({', '.join('?' * 13)})", rows)


def link_distance(marker: str | None) -> float:
    """Sequences this close join one cluster, by single linkage. Plastid DNA changes more slowly than COI."""
    return 0.005 if marker == "trnL" else 0.02


def grade(specimens: int, shares_a_cluster: bool, splits: bool) -> str:
    if shares_a_cluster:
        return "E"
    if specimens < 3:
        return "D"
    if splits:
        return "C"
    return "B" if specimens <= 10 else "A"


def _depth_rows(reference: Reference, marker: str, index: Index) -> Iterator[tuple[object, ...]]:
    entry_species = index.taxa.lineages[index.entry_taxa, SPECIES]
    species = np.unique(entry_species[entry_species != NO_TAXON])
    if len(species) == 0:
        return
    link = link_distance(marker)
    neighbours = nearest_species(index, species)
    # Two subspecies that share a haplotype are two entries.
    distinct = np.unique(entry_species.astype(np.int64) << 40 | index.haplotype_ids) >> 40
    localities = _count_localities(reference, marker, index)
    ids = index.taxa.ids.tolist()
    for taxon, specimens, haplotypes, within, nearest, gap in zip(
        species.tolist(),
        index.depths(index.specimens)[species].tolist(),
        np.bincount(distinct[distinct >= 0])[species].tolist(),
        within_species(index, species, link).tolist(),
        neighbours.species.tolist(),
        neighbours.distances.tolist(),
        strict=True,
    ):
        segregating, theta, pi, max_within, splits = within
        yield (
            *(marker, ids[taxon], specimens, haplotypes, len(localities.get(taxon, ()))),
            *(int(segregating), theta, pi, max_within),
            *((None, None) if nearest == NO_TAXON else (ids[nearest], gap)),
            *(depth_level(specimens), grade(specimens, gap <= link, bool(splits))),
        )


def _count_localities(reference: Reference, marker: str, index: Index) -> dict[int, set[str]]:
    species_of = dict(zip(index.taxa.ids.tolist(), index.taxa.lineages[:, SPECIES].tolist(), strict=True))
    places: dict[int, set[str]] = {}
    for taxon_id, place in reference.sql.execute(
        "SELECT DISTINCT taxon_id, place FROM specimens"
        " WHERE marker = ? AND NOT contaminant AND place IS NOT NULL AND taxon_id IS NOT NULL",
        [marker],
    ):
        places.setdefault(species_of[taxon_id], set()).add(place)
    return places
