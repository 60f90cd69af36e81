"""Read latitudes and longitudes as databases and people write them."""

import re

_NUMBER = r"[0-9]+(?:[.,][0-9]+)?"
_ANGLE = re.compile(
    rf"""(?P<before>[NSEW])?\s*(?P<sign>[-+])?\s*(?P<degrees>{_NUMBER}(?:E[-+][0-9]{{1,2}})?|\.[0-9]+)
    (?:[°º˚:\s]+(?P<minutes>{_NUMBER})(?:['′’:\s]+(?P<seconds>{_NUMBER}))?)?
    [°º˚'′’"″”\s]*(?P<after>[NSEW])?""",
    re.VERBOSE,
)
# Ways to cut a pair in two, the surest first.
_BETWEEN = (r"(?<=[NS])[\s,;/]+(?=[0-9].*[EW]$)", r"[\s,;/]+(?=[EW]\s*[0-9])", "[;/|]", r",\s+", r"\s+", ",")
_LONGEST = 80


def parse_angle(text: str, kind: str) -> float:
    """Decimal degrees of a `latitude` or `longitude`. Raises ValueError with the cause."""
    hemispheres, largest = (("", "N", "S"), 90) if kind == "latitude" else (("", "E", "W"), 180)
    match = _ANGLE.fullmatch(" ".join(text[:_LONGEST].upper().replace("−", "-").replace("–", "-").split()))
    if match is None:
        raise ValueError(f"{text[:_LONGEST]!r} is not a {kind}")
    degrees, minutes, seconds = (
        float((match[part] or "0").replace(",", ".")) for part in ("degrees", "minutes", "seconds")
    )
    hemisphere = (match["before"] or "") + (match["after"] or "")
    angle = degrees + minutes / 60 + seconds / 3600
    if hemisphere not in hemispheres or angle > largest or max(minutes, seconds) > 60:
        raise ValueError(f"{text!r} is not a {kind}")
    return -angle if match["sign"] == "-" or hemisphere in ("S", "W") else angle


def parse_position(latitude: str = "", longitude: str = "", pair: str = "") -> tuple[float, float] | None:
    """From two values, or from one such as `12.5 N 3.25 W` or `(12.5,-3.25)`. Raises ValueError."""
    if pair and not (latitude and longitude):
        latitude, longitude = _halves(pair)
    if not latitude and not longitude:
        return None
    if not latitude or not longitude:
        raise ValueError("a latitude needs a longitude, and a longitude a latitude")
    return parse_angle(latitude, "latitude"), parse_angle(longitude, "longitude")


def _halves(pair: str) -> list[str]:
    text = pair[:_LONGEST].upper().strip("()[] ")
    for between in _BETWEEN:
        if len(halves := re.split(between, text)) == 2:
            return [half.strip(" ,") for half in halves]
    raise ValueError(f"{pair[:_LONGEST]!r} is not a latitude and a longitude")
