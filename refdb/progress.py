"""How long calls tell of their progress."""

from collections.abc import Callable

# Called with the stage, how much is done, and the total if known. It may raise to cancel the work.
Progress = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    """The progress callback of callers that gave none."""
