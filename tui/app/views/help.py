"""The help page: a screen's purpose and keys, then what holds everywhere."""

from collections.abc import Sequence

from tui.app.lines import BLANK, KEY, Line, facts, heading, wrap

_EVERYWHERE = (
    ("1-6", "Go to a screen (F1-F6 also work while typing)"),
    ("↑ ↓ j k", "Move; also page up, page down, home and end"),
    ("tab", "Go to the next pane"),
    ("esc", "Go back, or cancel the work under way"),
    ("ctrl+p", "Find a command by name, or change the colours"),
    ("q", "Quit (ctrl+q while typing). Everything is already saved"),
)
_MARKS = (
    ("✓ ⚑ *", "Accepted, flagged, has a note"),
    ("Δ", "The answer changed in a rerun"),
    ("!! too few", "Under 3 references: the membership test says next to nothing"),
    ("! low power", "3 to 9 references: the test often cannot reject a sister species"),
    ("! few places", "The references come from under 3 places"),
    ("not rejected", "The test found nothing against the species. That does not confirm it"),
)


def help_page(about: str, keys: Sequence[tuple[str, str]], problems: Sequence[str], width: int) -> list[Line]:
    lines = wrap(about, width)
    for title, pairs in (("Keys", keys), ("Everywhere", _EVERYWHERE), ("Marks", _MARKS)):
        lines += [BLANK, heading(title, width), *facts(pairs, width, KEY)]
    if problems:
        lines += [BLANK, heading("Recent errors", width)]
        lines += [line for problem in problems[-10:] for line in wrap(problem, width, label=("! ", KEY))]
    return lines
