"""What a user must know about the sample that a test rests on."""

from assign.notices import Notice
from refdb.depth import ADEQUATE_PLACES, ADEQUATE_SPECIMENS, TESTABLE_SPECIMENS, Depth


def depth_notices(depth: Depth) -> list[Notice]:
    return sample_notices(depth.specimens, depth.localities)


def sample_notices(specimens: int, places: int) -> list[Notice]:
    """Warnings for a sample of a species. `places` is 0 where no place is known."""
    notices = []
    narrow = 0 < places < ADEQUATE_PLACES
    elsewhere = ", from other places," if narrow else ""
    advice = f"Collect {ADEQUATE_SPECIMENS - specimens} more{elsewhere} to make {ADEQUATE_SPECIMENS}."
    if specimens < TESTABLE_SPECIMENS:
        notices.append(
            Notice("too_few", f"Too few conspecific sequences for the test ({specimens}). {advice}")
        )
    elif specimens < ADEQUATE_SPECIMENS:
        weakness = f"With {specimens} conspecific sequences the test often cannot reject a sister species."
        notices.append(Notice("low_power", f"{weakness} {advice}"))
    if narrow:
        where = "one place" if places == 1 else f"{places} places"
        risk = "so a true member from elsewhere may look foreign. Collect from other places."
        notices.append(Notice("narrow_sampling", f"The references are known only from {where}, {risk}"))
    return notices
