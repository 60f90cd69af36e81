"""What a user must know about the sample that a test rests on."""

from typing import TYPE_CHECKING

from assign.notices import Notice

if TYPE_CHECKING:
    from refdb.depth import Depth

TESTABLE = 2
ENOUGH_TO_TRUST = 3
ADEQUATE = 10
ENOUGH_PLACES = 3


def depth_notices(depth: "Depth") -> list[Notice]:
    return sample_notices(depth.specimens, depth.localities)


def sample_notices(specimens: int, places: int) -> list[Notice]:
    """Warnings for a sample of a species. `places` is 0 where no place is known."""
    notices = []
    narrow = 0 < places < ENOUGH_PLACES
    advice = (
        f"Collect {ADEQUATE - specimens} more{', from other places,' if narrow else ''} to make {ADEQUATE}."
    )
    if specimens < ENOUGH_TO_TRUST:
        notices.append(
            Notice("too_few", f"Too few conspecific sequences for the test ({specimens}). {advice}")
        )
    elif specimens < ADEQUATE:
        weakness = f"With {specimens} conspecific sequences the test often cannot reject a sister species."
        notices.append(Notice("low_power", f"{weakness} {advice}"))
    if narrow:
        where = "one place" if places == 1 else f"{places} places"
        risk = "so a true member from elsewhere may look foreign. Collect from other places."
        notices.append(Notice("narrow_sampling", f"The references come from {where}, {risk}"))
    return notices
