"""Keep users' text as text on screens and in spreadsheets."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line with no control characters, which a terminal would obey."""
    return text if text.isprintable() else _CONTROL.sub(" ", text)


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. A lone sign, as in `strand`, is safe."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and len(text) > 1 else text
