"""Keys that tell when two sequences, specimens or places are the same."""

import math
import re
from hashlib import blake2b

_GENBANK = r"[A-Z]\d{5}|[A-Z]{2}(?:\d{6}|\d{8})|[A-Z]{2}_\d{6,9}|[A-Z]{4}\d{8,10}|[A-Z]{6}\d{9,11}"
_BOLD = r"[A-Z][A-Z0-9]{2,}\d{3}-\d\d"
_PUBLIC_ID = re.compile(rf"({_GENBANK})(?:\.\d+)?|({_BOLD})(?:\.[A-Za-z0-9-]+)?")
_COPY_MARK = re.compile(r"#[0-9a-f]{8}$")


def digest(text: str) -> int:
    """64 bits, signed as SQLite's integers are."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def specimen_key(accession: str) -> str:
    """A GenBank accession without its version, a BOLD id without its marker, or any other id whole."""
    match = _PUBLIC_ID.fullmatch(accession) if "." in accession else None
    return match[1] or match[2] if match else accession


def is_public(key: str) -> bool:
    """Whether an id means the same specimen everywhere. A lab's own, such as `S12`, does not."""
    return _PUBLIC_ID.fullmatch(key) is not None


def copy_accession(accession: str, content: str) -> str:
    """The id of a record whose own id another has taken. The same content always gets the same one."""
    return f"{accession}#{digest(content) & 0xFFFFFFFF:08x}"


def given_accession(accession: str) -> str:
    return _COPY_MARK.sub("", accession) if "#" in accession else accession


def place_key(
    country: str | None, locality: str | None, latitude: float | None, longitude: float | None
) -> str | None:
    """The 1° cell if there are coordinates, else the named place."""
    if isinstance(latitude, float | int) and isinstance(longitude, float | int):
        return f"{math.floor(latitude)},{math.floor(longitude)}"
    if not (country or locality):
        return None
    return ": ".join(" ".join(part.split()) for part in (country, locality) if part).casefold()
