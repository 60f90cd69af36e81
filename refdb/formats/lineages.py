"""Turn names and lists of names, as files give them, into names by rank."""

import re
from collections.abc import Mapping, Sequence

from refdb.formats.columns import NO_VALUE
from refdb.ranks import FAMILY, RANKS, SPECIES
from refdb.taxonomy.higher_taxa import DOMAINS, evident_rank, is_between_ranks
from refdb.taxonomy.names import parse_name, with_genus

Lineage = dict[str, str]

_NO_NAME = NO_VALUE | {"", "unassigned", "unclassified", "unidentified", "unknown", "incertae sedis"}
_RANK_BY_LETTER = dict(zip("dkpcofgst", ("domain", *RANKS), strict=True))
_RANK_BY_WORD = {rank: rank for rank in (*RANKS, "domain")} | {
    "superkingdom": "domain",
    "sk": "domain",
    "varietas": "subspecies",
}
_RANK_BY_PREFIX = _RANK_BY_LETTER | _RANK_BY_WORD
_PREFIXED = re.compile(r"([A-Za-z]{1,12})(?:__|:)(.*)")
_MIDORI_RANKED = re.compile(r"([a-z][a-z ]*)_(.+)")
_TAXID_SUFFIX = re.compile(r"(.+)_(-?[0-9]{1,10})")
_PLACEHOLDER = re.compile(r"(?:kingdom|phylum|class|order|family|genus)[_ ]")


def tidy_name(text: str) -> str:
    """The name with single spaces, or an empty string for the many ways to write that there is none."""
    name = " ".join(text.replace("_", " ").split())
    if len(name) > 3 and name[:-1].istitle() and name[:-1].isalpha():
        name = name.removesuffix(".")
    return "" if name.lower() in _NO_NAME else name


def ranked_lineage(names: Mapping[str, str]) -> Lineage:
    """From names whose ranks are known. A domain stands in for a kingdom, and epithets get their genus."""
    lineage = {rank: name for rank in RANKS if rank in names and (name := tidy_name(names[rank]))}
    domain = tidy_name(names.get("domain", ""))
    # Taxdumps from 2025 on split bacteria into kingdoms, and older ones do not.
    if domain and ("kingdom" not in lineage or domain in ("Bacteria", "Archaea", "Viruses")):
        lineage = {"kingdom": domain} | lineage | {"kingdom": domain}
    for parent, rank in (("genus", "species"), ("species", "subspecies")):
        if rank in lineage:
            name = _full_name(lineage.get(parent, ""), lineage.pop(rank))
            if name:
                lineage[rank] = name
    return lineage


def _full_name(parent: str, name: str) -> str:
    """`bus`, `A. bus` and `Aus bus` under `Aus` are all `Aus bus`."""
    if (expanded := with_genus(name, parent)) != name:
        return expanded
    first, _, rest = name.partition(" ")
    if parent and rest and first.lower() == parent.partition(" ")[0].lower():
        return name
    if parent[:1].islower():
        return name
    if name[0].islower() or (parent and name.isalpha() and name != parent):
        epithet = name if rest else name.lower()
        return f"{parent} {epithet}" if parent else name if rest else ""
    return "" if name == parent else name


def name_lineage(text: str) -> Lineage:
    """What a name shows: `Aus bus` a genus and species, `Aidae sp.` a family, `Aus sp.` nothing."""
    name = tidy_name(text)
    parsed = parse_name(name)
    if not parsed.first:
        return {}
    if parsed.species:
        return {"genus": parsed.first, "species": name}
    rank = evident_rank(parsed.first)
    return {rank: parsed.first} if rank else {}


def with_name(lineage: Lineage, name: str) -> Lineage:
    """The lineage, with its lower end completed from the identification."""
    if "species" in lineage or not name:
        return lineage
    if " " in name:
        name = _full_name(lineage.get("genus", ""), name) if name[0].isupper() else name
    named = name_lineage(name)
    first = parse_name(name).first or ""
    # Below a family, `Aus sp.` is a genus. A lone word may be a tribe or any other rank.
    if (
        not named
        and first.isalpha()
        and " " in name
        and "family" in lineage
        and first not in lineage.values()
    ):
        named = {} if is_between_ranks(first) else {"genus": first}
    merged = named | lineage
    return {rank: merged[rank] for rank in RANKS if rank in merged}


def unranked_lineage(path: Sequence[str], organism: str) -> Lineage:
    """From every ancestor in order, as GenBank lists them, and the organism's name."""
    parsed = parse_name(organism)
    names = {"domain": next((name for name in path if name in DOMAINS), "")}
    for name in path:
        if (rank := evident_rank(name)) and not (name == parsed.first and parsed.species):
            # A plant subclass ends in -idae too, and comes before the family.
            names[rank] = names.get(rank, name) if rank == "phylum" else name
    is_plant = names.get("kingdom") in ("Viridiplantae", "Plantae", "Fungi")
    if is_plant and names.get("family", "").endswith("idae"):
        del names["family"]
    lineage = ranked_lineage(names)
    if not parsed.species and "family" in names and parsed.first in path[: path.index(names["family"])]:
        return lineage
    return with_name(lineage, organism if " " in organism else f"{organism} sp.")


def parse_lineage(text: str) -> tuple[Lineage, int | None]:
    """A lineage in one string, and the taxid if its names carry them, as MIDORI2's do.

    Ranks come from prefixes (`g:Aus`, `g__Aus`, `genus_Aus_91`), else from the names and their order.
    """
    separator = ";" if ";" in text.rstrip(" ;") else r",(?=\s*\w+(?::|__))" if _PREFIXED.match(text) else ","
    fields = [field.strip() for field in re.split(separator, text.strip().rstrip(";,"))]
    taxid = None
    if _TAXID_SUFFIX.fullmatch(fields[0]) and len(fields) > 1:
        suffixed = [_TAXID_SUFFIX.fullmatch(field) for field in fields]
        if all(suffixed):
            taxid = int(fields[-1].rpartition("_")[2])
            fields = [field.rpartition("_")[0] for field in fields if not field.startswith("root_")]
    prefixed = [match for field in fields if (match := _PREFIXED.fullmatch(field))]
    if not prefixed and taxid is not None:
        prefixed = [match for field in fields if (match := _MIDORI_RANKED.fullmatch(field))]
        prefixed = prefixed if 2 * len(prefixed) > len(fields) else []
    if not prefixed:
        return positional_lineage([tidy_name(field) for field in fields]), taxid
    names = {_RANK_BY_PREFIX.get(match[1].lower(), ""): match[2] for match in prefixed}
    if taxid is not None:
        names = {rank: name for rank, name in names.items() if not _PLACEHOLDER.match(name)}
    return ranked_lineage(names), taxid


def positional_lineage(names: list[str]) -> Lineage:
    """Kingdom to species in order, unless the names show that ranks were added or left out."""
    names = ["" if _PLACEHOLDER.match(name) else name for name in names]
    given = [name for name in names if name]
    if not given:
        return {}
    if names[0] in DOMAINS and len(names) > 1 and evident_rank(names[1]) == "kingdom":
        names = names[1:]
    elif evident_rank(names[0]) == "phylum":
        names = ["", *names]
    binomial = next((at for at, name in enumerate(names) if _is_binomial(name)), SPECIES)
    evident = [(evident_rank(name), rank) for name, rank in zip(names[: FAMILY + 1], RANKS, strict=False)]
    late_family = any(evident_rank(name) == "family" for name in names[FAMILY + 1 :])
    if binomial != SPECIES or late_family or any(shown not in (None, rank) for shown, rank in evident):
        return unranked_lineage(given[:-1], given[-1])
    infraspecific = next((name for name in names[SPECIES + 1 :] if name), "")
    return ranked_lineage(
        dict(zip(RANKS, names[: SPECIES + 1], strict=False)) | {"subspecies": infraspecific}
    )


def _is_binomial(name: str) -> bool:
    return name[:1].isupper() and " " in name and (" sp." in name or parse_name(name).species is not None)


def deepest_name(lineage: Lineage) -> str:
    return next((lineage[rank] for rank in reversed(RANKS) if rank in lineage), "")
