"""The lines that frame every screen: tabs above; status and keys below."""

import time
from collections.abc import Iterable, Sequence

from tui.app.jobs import Job
from tui.app.lines import ACCENT, DIM, KEY, PLAIN, WARN, Line, bar, fit, length, tab_bar

SCREEN_NAMES = ("triage", "membership", "reference", "curate", "sync", "history")

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


def spread(left: Line, right: Line, width: int) -> Line:
    """One line with text at both ends. The left gives way."""
    return [*fit(left, max(width - length(right), 0)), *right]


def top_bar(chosen: str, reference_name: str, simulated: bool, width: int) -> Line:
    labels = {name: f"{number} {name.capitalize()}" for number, name in enumerate(SCREEN_NAMES, 1)}
    tabs = tab_bar(labels, chosen, "app.show")
    label: Line = [(" SIMULATED ", f"bold reverse {WARN}")] if simulated else []
    if width >= 100:
        tabs = [(" conspec ", KEY), *tabs]
    room = width - length(tabs) - length(label) - 2
    name = fit([(reference_name, DIM)], room, right=True) if room > 8 else []
    return spread(tabs, [*name, (" ", PLAIN), *label], width)


def activity(jobs: Sequence[Job], width: int) -> Line:
    """The newest job that has started, with its progress."""
    job = next((job for job in reversed(jobs) if job.state[0] != "waiting"), jobs[0])
    stage, done, total = job.state
    spinner = _SPINNER[int(time.monotonic() * 5) % len(_SPINNER)]
    stage = "stopping" if job.cancelled else stage
    left: Line = [(f" {spinner} ", ACCENT), (job.title, PLAIN), (f" · {stage}" if stage else "", DIM)]
    left.append((f" (+{len(jobs) - 1} more)" if len(jobs) > 1 else "", DIM))
    if total:
        right = [(" ", PLAIN), *bar(done / total, width // 6, ACCENT), (f" {done:,}/{total:,} ", PLAIN)]
    else:
        right = [(f" {done:,} " if done else "", PLAIN)]
    return spread(left, [*right, *key_hints([("esc", "Cancel")])], width)


def key_hints(keys: Iterable[tuple[str, str]]) -> Line:
    return [span for key, label in keys for span in ((f" {key} ", KEY), (f"{label} ", PLAIN))]


def key_bar(keys: Iterable[tuple[str, str, str]], width: int) -> Line:
    """As many of (key, as shown, label) as fit, and always the way to help. A click presses the key."""

    def hint(key: str, shown: str, label: str) -> Line:
        click = f"@click=app.simulate_key('{key}')"
        return [(text, f"{style} {click}".strip()) for text, style in key_hints([(shown, label)])]

    always = [*hint("question_mark", "?", "Help"), *hint("q", "q", "Quit")]
    line: Line = []
    for key in keys:
        if length(line) + length(hint(*key)) + length(always) <= width:
            line += hint(*key)
    return spread(line, always, width)
