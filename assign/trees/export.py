"""Write a query's alignment as FASTA and its trees as Newick, for other programs."""

import re
from pathlib import Path

import numpy as np

from assign.identify import Identifier
from assign.results import Evidence
from assign.trees.newick import Shape, newick, shape_of
from assign.trees.place import Numbers, place_in_full
from refdb.files import replacing
from refdb.progress import Progress
from refdb.ranks import NO_TAXON, RANKS
from refdb.records import Query
from refdb.sequence import Codes, encode

_LONGEST_NAME = 90  # MrBayes and file systems take this many, with room for a number


def write_trees(
    identifier: Identifier, query: Query, folder: Path, number: int = 1, progress: Progress | None = None
) -> list[Path]:
    """Write NUMBER_ID.fasta and NUMBER_ID.nwk, and return those written. A tree needs two homologues.

    The number, such as the query's row, keeps the files of queries with like ids apart.
    `place` gives its one tree with the query at its best position; `mcmc` gives a sample, a tree a line.
    """
    evidence = identifier.evidence(query)
    if not evidence.homologues:
        return []
    names = _leaf_names(query, evidence)
    rows = [evidence.sequence, *(homologue.aligned for homologue in evidence.homologues)]
    texts = {"fasta": "".join(f">{name}\n{row}\n" for name, row in zip(names, rows, strict=True))}
    if len(evidence.homologues) > 1:
        shapes = _trees(identifier, *as_arrays(evidence), progress)
        texts["nwk"] = "".join(newick(shape, names) + "\n" for shape in shapes)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:04d}_{_safe(query.id)}.{ending}" for ending in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        with replacing(path) as draft:
            draft.write_bytes(text.encode("ascii"))
    return paths


def as_arrays(evidence: Evidence) -> tuple[Codes, Numbers]:
    """The alignment and the lineages that the engines take."""
    homologues = evidence.homologues
    lineages = np.full((len(homologues), len(RANKS)), NO_TAXON, np.int32)
    numbers: dict[tuple[str, ...], int] = {}
    for row, homologue in zip(lineages, homologues, strict=True):
        path: tuple[str, ...] = ()
        for rank, name in homologue.lineage.items():
            path += (rank, name)  # homonyms differ above
            row[RANKS.index(rank)] = numbers.setdefault(path, len(numbers))
    return np.array([encode(evidence.sequence), *(encode(each.aligned) for each in homologues)]), lineages


def _trees(
    identifier: Identifier, alignment: Codes, lineages: Numbers, progress: Progress | None
) -> list[Shape]:
    if identifier.settings.engine == "place":
        return [shape_of(place_in_full(alignment, lineages).tree)]
    from assign.trees.mcmc import sample

    return sample(alignment, lineages, identifier.settings.seed, keep_trees=True, progress=progress).trees


def _leaf_names(query: Query, evidence: Evidence) -> list[str]:
    names = [_safe(f"query_{query.id}")]
    for row, homologue in enumerate(evidence.homologues, 1):
        name = _safe("_".join([*homologue.accessions[:1], homologue.name]))
        while name in names:
            name += f"_{row}"
        names.append(name)
    return names


def _safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]+", "_", text)[:_LONGEST_NAME]
