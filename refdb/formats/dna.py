"""Turn sequence text, as people write it, into upper-case IUPAC without gaps."""

import re

_BASES = b"ACGTMRWSYKVHDBN"
_FOREIGN = ord("!")
# U is RNA's T. Inosine, ? and X all stand for an unknown base.
_READ_AS = dict(zip(_BASES + b"UIX", _BASES + b"TNN", strict=True))
_READ_AS |= {letter + 32: base for letter, base in _READ_AS.items()} | {ord("?"): ord("N")}
_TABLE = bytes(_READ_AS.get(byte, _FOREIGN) for byte in range(256))
_IGNORED = b"-.~ \t\r\n\x0b\x0c\x1a"  # gaps, white space and DOS's end-of-file mark
_WIDE_IGNORED = re.compile("[\\s\u200b\ufeff\u2010-\u2015]")
_POSITIONS = re.compile(r"(?<!\S)\d+(?!\S)")
_AMINO_ACIDS = re.compile("[EFLPQ]", re.IGNORECASE)

PROTEIN = "a protein sequence, not DNA"
NO_SEQUENCE = "no sequence"


def clean_sequence(text: str) -> tuple[str, str | None]:
    """The bases, or an empty string and the reason why `text` is not DNA."""
    bases = text.encode("ascii", "replace").translate(_TABLE, _IGNORED)
    if _FOREIGN in bases or not text.isascii():
        # Text copied from a web page or a GenBank record has odd spaces and position numbers.
        text = _WIDE_IGNORED.sub("", _POSITIONS.sub("", text))
        letters = text.encode("ascii", "replace").translate(None, _IGNORED)
        bases = letters.translate(_TABLE)
        if _FOREIGN in bases or not text.isascii():
            return "", _fault(text)
    return (bases.decode(), None) if bases else ("", NO_SEQUENCE)


def _fault(text: str) -> str:
    sample = text[:1000].replace("-", "").replace("*", "")
    if sample.isalpha() and len(_AMINO_ACIDS.findall(sample)) >= max(3, len(sample) / 10):
        return PROTEIN
    known = re.escape((bytes(_READ_AS) + _IGNORED).decode())
    foreign = re.search(f"[^{known}]", text)
    assert foreign
    return f"{foreign[0]!r} at position {foreign.start() + 1} is not a DNA base"
