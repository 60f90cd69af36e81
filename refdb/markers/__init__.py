"""Markers as data. COI and trnL are built in; any other name is a generic marker."""

import re
from dataclasses import dataclass
from typing import Literal

from refdb.errors import InputError


@dataclass(frozen=True, slots=True)
class Primer:
    name: str
    sequence: str  # 5' to 3', with N for inosine
    direction: Literal["forward", "reverse"]
    inner: bool = False  # binds inside the barcode, so a primer-free sequence may hold its site
    longest_read: int = 0  # an inner primer with no partner is trimmed only from a read this short
    only_with: str | None = None  # trimmed only with this primer at the other end


@dataclass(frozen=True, slots=True)
class Amplicon:
    """What a primer pair yields, primers aside: sites `start` to `end` of the marker's profile, from 0."""

    name: str
    forward: str
    reverse: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Marker:
    name: str
    coding: bool = False
    min_length: int = 8
    primers: tuple[Primer, ...] = ()
    amplicons: tuple[Amplicon, ...] = ()
    flanks: tuple[str, str] | None = None  # the primers whose sites bound the barcode
    judged_from: int = 0  # a shorter sequence may be the marker without matching its profile
    longest_insertion: int = 0
    loop: Amplicon | None = None  # a fragment too variable to match the profile anywhere but at its ends

    @property
    def built_in(self) -> bool:
        return self.flanks is not None

    def primer(self, name: str) -> Primer:
        return next(primer for primer in self.primers if primer.name == name)


COI = Marker(
    "COI",
    coding=True,
    min_length=30,
    primers=(
        Primer("LCO1490", "GGTCAACAAATCATAAAGATATTGG", "forward"),
        Primer("LepF1", "ATTCAACCAATCATAAAGATATTGG", "forward"),
        Primer("jgLCO1490", "TNTCNACNAAYCAYAARGAYATTGG", "forward"),
        Primer("HCO2198", "TAAACTTCAGGGTGACCAAAAAATCA", "reverse"),
        Primer("LepR1", "TAAACTTCTGGATGTCCAAAAAATCA", "reverse"),
        Primer("BR2", "TCDGGRTGNCCRAARAAYCA", "reverse"),
        Primer("jgHCO2198", "TANACYTCNGGRTGNCCRAARAAYCA", "reverse"),
        Primer("mlCOIintF", "GGWACWGGWTGAACWGTWTAYCCYCC", "forward", inner=True, longest_read=365),
        Primer("fwhF2", "GGDACWGGWTGAACWGTWTAYCCHCC", "forward", inner=True, longest_read=365),
        Primer("BF3", "CCHGAYATRGCHTTYCCHCG", "forward", inner=True, longest_read=458),
        Primer("fwhR2n", "GTRATWGCHCCDGCTARWACWGG", "reverse", inner=True, longest_read=254),
        # It straddles the barcode's start, so alone it may be a stub of LCO1490 and true sequence.
        Primer("ZBJ-ArtF1c", "AGATATTGGAACWTTATATTTTATTTTTGG", "forward", inner=True, only_with="ZBJ-ArtR2c"),
        Primer("ZBJ-ArtR2c", "WACTAATCAATTWCCAAATCCTCC", "reverse", inner=True, longest_read=211),
    ),
    amplicons=(
        Amplicon("Folmer", "LCO1490", "HCO2198", 0, 658),
        Amplicon("Lep", "LepF1", "LepR1", 0, 658),
        Amplicon("Leray", "mlCOIintF", "jgHCO2198", 345, 658),
        Amplicon("BF3", "BF3", "BR2", 240, 658),
        Amplicon("ZBJ", "ZBJ-ArtF1c", "ZBJ-ArtR2c", 21, 178),
        Amplicon("fwh2", "fwhF2", "fwhR2n", 345, 550),
    ),
    flanks=("jgLCO1490", "jgHCO2198"),
    judged_from=80,
    longest_insertion=240,
)

_P6_LOOP = Amplicon("P6", "g", "h", 100, 151)
TRNL = Marker(
    "trnL",
    primers=(
        Primer("c", "CGAAATCGGTAGACGCTACG", "forward"),
        Primer("d", "GGGGATAGAGGGACTTGAAC", "reverse"),
        Primer("g", "GGGCAATCCTGAGCCAA", "forward", inner=True, longest_read=260),
        Primer("h", "CCATTGAGTCTCTGCACCTATC", "reverse", inner=True, longest_read=260),
    ),
    amplicons=(Amplicon("intron", "c", "d", 0, 522), _P6_LOOP),
    flanks=("c", "d"),
    judged_from=300,
    longest_insertion=2500,
    loop=_P6_LOOP,
)

BUILT_IN = (COI, TRNL)

_SPELLINGS = {
    **dict.fromkeys(("coi", "co1", "cox1", "coxi", "coi5p", "co15p", "mtco1", "mtcoi"), COI),
    **dict.fromkeys(("trnl", "trnluaa", "trnlintron", "trnlp6", "trnlgh", "trnlcd", "p6", "p6loop"), TRNL),
}


def get_marker(name: str) -> Marker:
    """The marker that a name stands for, in any of its usual spellings."""
    name = name.strip()
    if not name or not name.isprintable():
        raise InputError(f"{name!r} is not a marker name: give COI, trnL or a name of your own")
    return _SPELLINGS.get(re.sub(r"[\W_]", "", name).lower()) or Marker(name)


def marker_name(text: str) -> str:
    return get_marker(text).name
