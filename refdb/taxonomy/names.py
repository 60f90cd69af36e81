"""Read an identification as people write it: binomials, open names, hybrids, subspecies, authors."""

import re
from typing import NamedTuple

# Words that say the species is not known, or not sure.
_OPEN_WORD = re.compile(
    r"(?:spp?|cf|cfr|aff|nr|gen|indet|agg|gr|grp|spec|nsp|morph|msp)(?:\..*|\d*|-\w*\d.*)"
    r"|(?-i:sp[A-Z]\w*)|n\.sp.*|near|group|complex|aggregate|species|hybrid|cultivar|environmental|sample|bacterium"
    r"|uncultured|unidentified|unclassified|undetermined|unknown|endosymbiont|symbiont|incertae|sedis"
    r"|not?|unid|undet|unnamed|negative|positive|control|blank|larvae?|nymph|juvenile|adult|(?:fe)?male"
    r"|.*(?:\?|-group|-complex).*",
    re.IGNORECASE,
)
_NUMBERED_NAME = re.compile(r"[A-Z][a-z]+\d+")  # as anonymised data have them: `Gen12`
_EPITHET = re.compile(r"[^\W\d_][\w-]*")
_ABBREVIATED = re.compile(r"([A-Z])[a-z]?\. ?([a-z]{2}.*)")
_FAMILY_ENDINGS = ("idae", "aceae")
_PLAIN_BINOMIAL = re.compile(r"([A-Z][a-z0-9]+) ([a-z][a-z0-9]+)")
_SUBGENUS = re.compile(r"^(\S+) \([A-Z][a-z]+\)(?= |$)")
_INFRA_RANKS = {"subsp": "", "ssp": "", "var": "var. ", "f": "f. ", "fo": "f. ", "forma": "f. "}
# Lower-case words after a binomial that are not a subspecies.
_NOT_EPITHETS = frozenset(
    (
        *("de", "del", "della", "der", "den", "di", "du", "da", "la", "le", "van", "von", "et", "ex", "in"),
        *("auct", "sensu", "nec", "non", "voucher", "isolate", "strain", "clone", "haplotype", "breed"),
        *("mitochondrion", "chloroplast", "cytochrome", "form", "type", "clade", "lineage", "biotype"),
        *("egg", "pupa", "caterpillar", "worker", "queen", "leg", "leaf", "holotype", "paratype"),
    )
)


class Name(NamedTuple):
    """`first` is the genus of a binomial, or the taxon that an open name is sure of."""

    first: str | None = None
    species: str | None = None
    subspecies: str | None = None


def tidy(name: str) -> str:
    """Single spaces for underscores and any white space, and `x` for the hybrid sign."""
    return " ".join(name.replace("_", " ").replace("×", " x ").split())


def parse_name(text: str) -> Name:
    """Open names and hybrid formulas give no species. A named hybrid, `Mentha x piperita`, is one."""
    text = tidy(text)
    if (plain := _PLAIN_BINOMIAL.fullmatch(text)) and not any(map(_OPEN_WORD.fullmatch, plain.groups())):
        return Name(plain[1], None if plain[1].endswith(_FAMILY_ENDINGS) else text)
    if text.isupper() and text.replace(" ", "").isalpha():
        text = text.capitalize()
    words = _SUBGENUS.sub(r"\1", text).removeprefix("Candidatus ").split()
    if words[:1] in (["x"], ["X"]):  # a hybrid genus
        del words[0]
    if not words or (_OPEN_WORD.fullmatch(words[0]) and not _NUMBERED_NAME.fullmatch(words[0])):
        return Name()
    genus = words[0].strip("([]'\"")
    genus = genus[:1].upper() + genus[1:]
    rest = ["x" if word == "X" else word for word in words[1:]]
    hybrid = "x " if rest[:1] == ["x"] else ""
    if hybrid:
        del rest[0]
    if "x" in rest[:-1] or (hybrid and rest and rest[0][0].isupper()):
        parents = [rest[0]] if hybrid else []
        parents += [rest[at + 1] for at, word in enumerate(rest[:-1]) if word == "x"]
        parents = [parent.strip("(") for parent in parents]
        one_genus = all(p.islower() or p == genus or p == f"{genus[:1]}." for p in parents)
        return Name(genus if one_genus else None)
    if not rest or not _is_epithet(rest[0], first=len(rest) == 1) or _doubts_species(rest[1:]):
        return Name(genus or None)
    if genus.endswith(_FAMILY_ENDINGS):  # `Noctuidae moth`
        return Name(genus)
    species = f"{genus} {hybrid}{rest[0][0].lower() + rest[0][1:]}"
    below = _infraspecific(rest[1:])
    return Name(genus, species, below and f"{species} {below}")


def abbreviated(name: str) -> tuple[str, str] | None:
    """The genus's initial and the rest, of a name such as `P. napi` or `Ae. aegypti`."""
    match = _ABBREVIATED.fullmatch(name)
    return (match[1], match[2]) if match and not _OPEN_WORD.fullmatch(name.partition(".")[0]) else None


def with_genus(name: str, genus: str) -> str:
    """`P. napi` is `Pieris napi` under Pieris. Any other name stays as it is."""
    short = abbreviated(name)
    return f"{genus} {short[1]}" if short and genus.startswith(short[0]) else name


def is_open(text: str) -> bool:
    """Whether a name says in so many words that its species is in doubt."""
    words = tidy(text).split()
    if words and _NUMBERED_NAME.fullmatch(words[0]):
        del words[0]
    marked = any(_OPEN_WORD.fullmatch(word) or word in ("x", "X") or "/" in word for word in words)
    return marked and parse_name(text).species is None


def _is_epithet(word: str, first: bool = False) -> bool:
    """Spreadsheets capitalise epithets, so the last word of a binomial may be in any case."""
    well_formed = _EPITHET.fullmatch(word) and not _OPEN_WORD.fullmatch(word) and len(word) > 1
    return bool(well_formed) and (word[0].islower() or (first and word.istitle()))


def _doubts_species(words: list[str]) -> bool:
    """`Aus bus complex` and `Aus bus ?` do; `Aus bus cf. dus` doubts only the subspecies."""
    if words[:2] in (["sp.", "n."], ["sp.", "nov."], ["n.", "sp."]):  # newly described, not open
        return False
    doubts = ("group", "complex", "agg", "aggregate", "gr", "grp", "species", "hybrid", "?", "(?)", "/", "or")
    alone = len(words) == 1 and words[0].rstrip(".") in ("cf", "aff", "nr")
    return alone or (bool(words) and words[0].lower().rstrip(".") in doubts) or "complex" in words


def _infraspecific(words: list[str]) -> str | None:
    for at, word in enumerate(words[:-1]):
        if word.rstrip(".") in _INFRA_RANKS and _is_infra_epithet(words[at + 1]):
            return _INFRA_RANKS[word.rstrip(".")] + words[at + 1]
    return words[0] if words and _is_infra_epithet(words[0]) else None


def _is_infra_epithet(word: str) -> bool:
    known = word in _NOT_EPITHETS or word in _INFRA_RANKS
    return _is_epithet(word) and not known and word.replace("-", "").isalpha()
