"""Bring the lineages of different sources to one form, and tell homonyms from disagreements."""

from collections.abc import Mapping
from functools import lru_cache

from refdb.ranks import GENUS, RANKS
from refdb.taxonomy.higher_taxa import ANIMALS, KINGDOM_OF_PHYLUM, PLANTS, evident_rank, is_between_ranks
from refdb.taxonomy.names import Name, is_open, parse_name, tidy

Lineage = dict[str, str]

_KINGDOMS = {
    **dict.fromkeys(("animalia", "metazoa"), ANIMALS),
    **dict.fromkeys(("plantae", "viridiplantae", "chloroplastida"), PLANTS),
    # NCBI gave prokaryotes kingdoms in 2024. Older sources have only the domain.
    **dict.fromkeys(
        ("bacteria", "bacillati", "fusobacteriati", "pseudomonadati", "thermotogati"), "Bacteria"
    ),
    **dict.fromkeys(("archaea", "methanobacteriati", "nanobdellati", "thermoproteati"), "Archaea"),
    "fungi": "Fungi",
}
_BLANKS = frozenset(("", "-", "na", "n/a", "nan", "none", "null", "unassigned", "root"))
_DOMAINS = frozenset(("eukaryota", "eukarya", "eukaryotes", "cellular organisms"))


def accepted_kingdom(name: str) -> str | None:
    return _KINGDOMS.get(name.lower())


def clean_lineage(given: Mapping[str, str], raw_name: str = "") -> Lineage:
    """Names by rank, from the top down, with no placeholder and no species for an open name."""
    lineage = {rank: higher for rank in RANKS[: GENUS + 1] if (higher := _higher_name(given.get(rank) or ""))}
    kingdom = lineage.pop("kingdom", "")
    kingdom = accepted_kingdom(kingdom) or KINGDOM_OF_PHYLUM.get(lineage.get("phylum", "")) or kingdom
    if kingdom:
        lineage = {"kingdom": kingdom, **lineage}

    name = _lowest_name(given, raw_name, lineage.get("genus"))
    if not name.first or ("genus" not in lineage and name.first in lineage.values()):
        return lineage
    if name.species:
        lineage.setdefault("genus", name.first)
        lineage["species"] = name.species
        if name.subspecies:
            lineage["subspecies"] = name.subspecies
    elif given.get("species") and _is_code(given["species"]):
        lineage["species"] = tidy(given["species"])
    return lineage


def lone_name(given: Mapping[str, str], raw_name: str) -> str | None:
    """What a record with no lineage and an open name, such as `Polychaeta sp.`, is sure of."""
    return _higher_name(parse_name(given.get("species") or raw_name).first or "")


def likely_rank(name: str) -> str | None:
    """The rank of a lone name by its ending, or None for a rank that conspec does not keep."""
    if accepted_kingdom(name):
        return "kingdom"
    return evident_rank(name) or (None if is_between_ranks(name) else "genus")


def are_homonyms(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Whether a name with these two lineages above it stands for two taxa.

    Sources often disagree on a family or an order, and on the phyla of plants, so that alone splits nothing.
    """
    shared = [rank for rank in RANKS[:GENUS] if rank in one and rank in other]
    differing = {rank for rank in shared if one[rank].lower() != other[rank].lower()}
    agreeing = set(shared) - differing
    if agreeing & {"order", "family"}:
        return False
    if differing >= {"order", "family"} and one.get("phylum") == "Arthropoda":
        return True
    if agreeing & {"phylum", "class"}:
        return False
    if {_is_zoological(one), _is_zoological(other)} == {True, False}:
        return True
    return "kingdom" in differing or ("phylum" in differing and one.get("kingdom") != PLANTS)


def _is_zoological(lineage: Mapping[str, str]) -> bool | None:
    """Which code of nomenclature a lineage follows. Without a kingdom, the family's ending tells."""
    if "kingdom" in lineage:
        return {ANIMALS: True, PLANTS: False, "Fungi": False}.get(lineage["kingdom"])
    return {"idae": True, "ceae": False}.get(lineage.get("family", "")[-4:])


@lru_cache(maxsize=4096)
def _higher_name(text: str) -> str | None:
    name = tidy(text).removeprefix("x ")
    if name.lower() in _BLANKS or name.lower() in _DOMAINS or is_open(name):
        return None
    return name.capitalize() if name.isalpha() and (name.islower() or name.isupper()) else name


def _lowest_name(given: Mapping[str, str], raw_name: str, genus: str | None) -> Name:
    species, subspecies = tidy(given.get("species") or ""), tidy(given.get("subspecies") or "")
    raw_name = tidy(raw_name)
    if species.lower() in _BLANKS:
        written = parse_name(subspecies or raw_name)
        return written if genus in (None, written.first) else Name()
    if genus and species[0].islower() and (" " not in species or species.startswith("x ")):
        species = f"{genus} {species}"  # a column of epithets
    name = parse_name(species)
    if name.species and raw_name and raw_name != species:
        written = parse_name(raw_name)
        if written.species == name.species:
            name = name._replace(subspecies=name.subspecies or written.subspecies)
        elif written.first in (None, name.first) and is_open(raw_name):
            return Name(name.first)
    if name.species and subspecies.lower() not in _BLANKS:
        whole = subspecies if subspecies[0].isupper() else f"{name.species} {subspecies}"
        if (lowest := parse_name(whole)).species == name.species:
            return name._replace(subspecies=lowest.subspecies or name.subspecies)
    return name


def _is_code(species: str) -> bool:
    """A one-word label with a number, such as `Species12`, stands for a species as a binomial does."""
    return species.isalnum() and not species.isalpha() and not is_open(species)
