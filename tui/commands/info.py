"""`conspec info`: what a reference holds."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tui import options
from tui.output import chosen_format, text_output, write_rows
from tui.text import printable

if TYPE_CHECKING:
    from refdb.store.summary import Summary


@click.command("info", short_help="Show what the reference holds.")
@click.option("--check", is_flag=True, help="First read the whole file and verify it.")
@options.db
@options.output()
def command(check: bool, db: Path, format_name: str | None, output: Path | None) -> None:
    """Show the markers, specimens, species and contaminant panel of a reference or pack.

    \b
    Example:
      conspec info --check --db /media/stick/alps.conspec
    """
    from refdb.reference import Reference
    from refdb.store.summary import COLUMNS, summarise

    with Reference.open(db) as reference:
        if check:
            from refdb.store.check import check as check_reference

            check_reference(reference)
        summary = summarise(reference)
    if chosen_format(format_name, output) == "table":
        with text_output(output) as stream:
            stream.writelines(printable(line) + "\n" for line in _describe(summary))
        return
    about = {
        name: getattr(summary, name) for name in ("path", "size", "fingerprint", "simulated", "decisions")
    }
    rows = (marker.row() for marker in summary.markers)
    write_rows(rows, COLUMNS, format_name, output, about=about | {"notes": summary.notes()})


def _describe(summary: "Summary") -> list[str]:
    lines = [
        f"Reference    {summary.path} ({summary.size / 1e6:,.1f} MB)",
        f"Fingerprint  {summary.fingerprint}",
        f"Decisions    {summary.decisions:,}",
    ]
    for each in summary.markers:
        aside = {status: getattr(each, status) for status in ("held", "excluded", "duplicate", "withdrawn")}
        levels = {level: getattr(each, level) for level in ("adequate", "low_power", "too_few")}
        lines += [
            "",
            each.marker,
            f"  Specimens    {each.specimens:,}",
            f"  Species      {each.species:,}{_parts(levels)}",
            f"  Records      {each.records:,}{_parts(each.sources)}",
            f"  Not counted  {sum(aside.values()):,}{_parts(aside)}",
            f"  Contaminants {each.contaminants:,}",
        ]
    notes = summary.notes()
    return [*lines, "", *notes] if notes else lines


def _parts(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f" ({parts})" if parts else ""
