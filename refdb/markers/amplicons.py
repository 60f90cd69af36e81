"""Look up a built-in primer pair by name."""

import re

from refdb.errors import InputError
from refdb.markers import BUILT_IN, Amplicon, Marker


def find_amplicon(text: str) -> tuple[Marker, Amplicon]:
    """The pair called `text`, such as "Leray", "mlCOIintF/jgHCO2198" or "g-h"."""
    known = [(marker, amplicon) for marker in BUILT_IN for amplicon in marker.amplicons]
    for marker, amplicon in known:
        names = (amplicon.name, amplicon.forward + amplicon.reverse)
        if _plain(text) in {_plain(prefix + name) for name in names for prefix in ("", marker.name)}:
            return marker, amplicon
    choices = ", ".join(f"{amplicon.name} ({amplicon.forward}/{amplicon.reverse})" for _, amplicon in known)
    raise InputError(f"unknown primer pair {text!r}: choose from {choices}")


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
