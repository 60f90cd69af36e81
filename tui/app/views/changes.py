"""What the reference holds, and what the last sync, import or pull did to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from refdb.store.summary import Summary
from tui.app.lines import BAD, BLANK, BOLD, DIM, PLAIN, WARN, Line, boxed, facts, fit, heading, wrap
from tui.wording import SIMULATED, counted

_ROWS_SHOWN = 300


@dataclass(frozen=True)
class Outcome:
    title: str
    lines: Sequence[str]
    rows: Sequence[Mapping[str, str]] = ()
    columns: Sequence[str] = ()  # those of the rows that the screen has room for
    failed: bool = False

    def draw(self, width: int) -> list[Line]:
        if self.failed:
            return [*boxed(f"! {self.title}", self.lines, width, BAD), BLANK]
        lines = [
            heading(self.title, width),
            *(line for text in self.lines for line in wrap(text.strip(), width, label=("· ", DIM))),
        ]
        shown = [[row[column] for column in self.columns] for row in self.rows[:_ROWS_SHOWN]]
        widths = [min(max(map(len, column)), width // 3) + 2 for column in zip(*shown, strict=True)]
        lines += [BLANK] if shown else []
        for kind, *cells, detail in shown:
            line = fit([(kind.replace("_", " "), BOLD)], widths[0])
            line += [
                span
                for cell, room in zip(cells, widths[1:], strict=False)
                for span in fit([(cell, PLAIN)], room)
            ]
            lines.append(fit([*line, (detail, DIM)], width))
        if len(self.rows) > len(shown):
            lines += wrap(f"and {len(self.rows) - len(shown):,} more. Press e to save them all.", width, DIM)
        return [*lines, BLANK]


def overview(contents: Summary, width: int) -> list[Line]:
    lines = [heading(f"In {contents.path.name}", width)]
    for each in contents.markers:
        aside = {"held for review": each.held, "excluded": each.excluded, "withdrawn": each.withdrawn}
        pairs = [
            ("Holds", f"{counted(each.specimens, 'specimen')} of {each.species:,} species"),
            ("Depth", f"{each.adequate:,} adequate, {each.low_power:,} low power, {each.too_few:,} too few"),
            ("Sources", ", ".join(f"{source} {count:,}" for source, count in each.sources.items())),
            ("Set aside", ", ".join(f"{count:,} {why}" for why, count in aside.items() if count)),
            (
                "Panel",
                counted(each.contaminants, "contaminant record")
                if each.contaminants
                else "! none, so a contaminant cannot be named as one",
            ),
        ]
        lines += [
            [(each.marker, BOLD)],
            *facts([(f"  {label}", text) for label, text in pairs if text], width),
        ]
    return lines + ([BLANK, *wrap(SIMULATED, width, WARN)] if contents.simulated else [])
