"""Tell from file names which Sanger reads belong to one specimen."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

_PRIMER_STEM = r"(?:c[_-])?(?:lep|lepfol|fish|bird|v|b|m13|coi|co1|cox1|trnl|mlcoiint|fwh|art)"
_DIRECTION = re.compile(
    rf"""(?<![a-z0-9])(?:
        (?P<forward>f|fwd?|for|forward|(?:dg|jg)?lco(?:-?1490)?|{_PRIMER_STEM}f(?:\d[a-z]?)?|trnl[-_]?[cg])
      | r|rv|rev|reverse|(?:dg|jg)?hco(?:-?2198)?|{_PRIMER_STEM}r(?:\d[a-z]?)?|trnl[-_]?[dh]
    )(?![a-z0-9])""",
    re.IGNORECASE | re.VERBOSE,
)
_GLUED = re.compile(r"(?<=[0-9])(?:(?P<forward>F)|R)$")
_SEPARATORS = "_-. "
_WELL = "[A-H](?:0[1-9]|1[0-2])"


class _Name(NamedTuple):
    folder: str
    stem: str
    forward: bool | None  # None if the name gives no direction
    specimen: str  # the stem without its direction
    core: str  # and without the well or read number, which differ between mates


def group_reads(paths: Sequence[str]) -> list[tuple[str, list[int]]]:
    """Each specimen's name and the positions of its reads in `paths`, the forward read first."""
    names = [_parse(path) for path in paths]
    exact, loose = defaultdict(list), defaultdict(list)
    for at, name in enumerate(names):
        exact[at if name.forward is None else (name.folder, name.specimen.lower())].append(at)
        loose[name.folder, name.core.lower()].append(at)
    groups = {}
    for members in exact.values():
        name = names[members[0]]
        mates = loose[name.folder, name.core.lower()]
        if len(members) == 1 and len(mates) == 2 and {names[at].forward for at in mates} == {True, False}:
            groups[mates[0]] = (name.core, mates)
        else:
            alone = len(members) == 1 and _GLUED.search(name.stem)  # the letter may be part of the name
            groups[members[0]] = (name.stem if alone else name.specimen, members)
    # In `S_1_F`, `S_2_R` the numbers count reads, unless other files show that they count specimens.
    numbered = defaultdict(list)
    for at, name in enumerate(names):
        if match := re.fullmatch(r"(.*[0-9].*)[-_. ]([0-9]+)", name.specimen):
            numbered[name.folder, match[1]].append((int(match[2]), name.forward, at))
    for (_, specimen), reads in numbered.items():
        members = [at for *_, at in sorted(reads, key=lambda read: read[0])]
        if {read[:2] for read in reads} == {(1, True), (2, False)} and all(at in groups for at in members):
            for at in members:
                del groups[at]
            groups[min(members)] = (specimen, members)
    ordered = (groups[first] for first in sorted(groups))
    return [
        (specimen, sorted(members, key=lambda at: not names[at].forward)) for specimen, members in ordered
    ]


def _parse(path: str) -> _Name:
    file = PurePath(path)
    stem = re.sub(r"(?i)\.(?:ab1|abi|ab)(?:\.(?:gz|bz2|xz|zst))?$", "", file.name)
    folder = _DIRECTION.sub("", str(file.parent))  # mates may lie in `forward` and `reverse`
    matches = list(_DIRECTION.finditer(stem))
    match = matches[-1] if matches else _GLUED.search(stem)
    before, after = (stem[: match.start()].rstrip(_SEPARATORS), stem[match.end() :]) if match else ("", "")
    if not match or not (specimen := (before + after).strip(_SEPARATORS)):
        return _Name(folder, stem, None, stem, stem)
    forward = bool(match["forward"])
    # A primer's name may stand beside the direction, as in `S1_LCO1490_F`.
    if (primer := _DIRECTION.search(before, 1)) and primer.end() == len(before) and len(primer[0]) > 1:
        before = before[: primer.start()].rstrip(_SEPARATORS)
        specimen = (before + after).strip(_SEPARATORS)
    core = re.sub(f"^{_WELL}[-_. ]", "", before) + re.sub(f"^[-_. ]{_WELL}(?![0-9A-Za-z]).*", "", after)
    return _Name(folder, stem, forward, specimen, core.strip(_SEPARATORS) or specimen)
