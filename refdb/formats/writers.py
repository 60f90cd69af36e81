"""Write reference sequences as other programs read them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from refdb.formats.lineages import Lineage
from refdb.ranks import RANKS, SPECIES


class Entry(NamedTuple):
    id: str
    sequence: str
    lineage: Lineage  # from the top down
    taxid: int | None  # NCBI's, of the lowest taxon that has one


@dataclass(frozen=True, slots=True)
class Writer:
    """A format: the titles of its FASTA file, and the second file that goes with it."""

    title: Callable[[Entry], str]
    second_ending: str = ""
    second_text: Callable[[Entry], str] = lambda _: ""
    second_header: str = ""
    unsafe_in_id: str = r"[\s>]"
    longest_id: int = 1_000
    shortest_sequence: int = 1


class Ids:
    """Gives each record an id that the format allows and no other record has."""

    def __init__(self, writer: Writer) -> None:
        self._unsafe = re.compile(rf"{writer.unsafe_in_id}|[\x00-\x1f\x7f-\x9f]|^(?=[-=+@#\"'])")
        self._longest = writer.longest_id
        self._uses: dict[str, int] = {}

    def take(self, accession: str) -> str:
        name = wanted = self._unsafe.sub("_", accession)[: self._longest]
        while name.lower() in self._uses:  # BLAST ignores case
            self._uses[wanted.lower()] += 1
            suffix = f"_{self._uses[wanted.lower()]}"
            name = wanted[: self._longest - len(suffix)] + suffix
        self._uses[name.lower()] = 1
        return name


def _word(name: str) -> str:
    return re.sub(r"[\s,;:=>\[\]\x00-\x1f]+", "_", name)


def _named_title(entry: Entry) -> str:
    """`id Aus bus`, or `id Aidae sp. [family=Aidae]` for a record with no species."""
    rank, name = next(reversed(entry.lineage.items()))
    name = _word(name).replace("_", " ")
    return f"{entry.id} {name}" if "species" in entry.lineage else f"{entry.id} {name} sp. [{rank}={name}]"


def _sintax_title(entry: Entry) -> str:
    names = (
        f"{'t' if rank == 'subspecies' else rank[0]}:{_word(name)}" for rank, name in entry.lineage.items()
    )
    return f"{entry.id};tax={','.join(names)};"


def _levels(lineage: Lineage) -> list[tuple[str, str]]:
    """Each rank from kingdom down to the record's own, or to species, with an empty name in a gap."""
    lowest = min(max(map(RANKS.index, lineage)), SPECIES)
    return [(rank, _word(lineage.get(rank, ""))) for rank in RANKS[: lowest + 1]]


def qiime_lineage(lineage: Lineage) -> str:
    return "; ".join(f"{rank[0]}__{name}" for rank, name in _levels(lineage))


def _qiime_row(entry: Entry) -> str:
    return f"{entry.id}\t{qiime_lineage(entry.lineage)}\n"


def _dada2_title(entry: Entry) -> str:
    """DADA2 counts ranks by position, so a gap is named after the taxon below it: `order_Aidae`."""
    names, below = [], ""
    for rank, name in reversed(_levels(entry.lineage)):
        names.append(name or f"{rank}_{below}")
        below = name or below
    return ";".join(reversed(names)) + ";"


def _dada2_species(entry: Entry) -> str:
    """addSpecies takes the title's second and third words as genus and epithet."""
    genus, _, epithet = entry.lineage.get("species", "").partition(" ")
    return f">{entry.id} {_word(genus)} {_word(epithet)}\n{entry.sequence}\n" if epithet else ""


def _taxid_row(entry: Entry) -> str:
    return f"{entry.id}\t{entry.taxid}\n" if entry.taxid else ""


WRITERS = {
    "fasta": Writer(_named_title),
    "sintax": Writer(_sintax_title, unsafe_in_id=r"[\s>;]|[^ -~]"),
    "qiime2": Writer(lambda entry: entry.id, ".taxonomy.tsv", _qiime_row, "Feature ID\tTaxon\n"),
    "dada2": Writer(_dada2_title, ".species.fasta", _dada2_species, shortest_sequence=20),
    "blast": Writer(
        _named_title, ".taxid_map.txt", _taxid_row, unsafe_in_id=r"[^A-Za-z0-9_.:*#-]", longest_id=50
    ),
}
