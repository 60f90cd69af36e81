"""`conspec info`: what a reference holds."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tui import options
from tui.output import chosen_format, text_output, write_rows
from tui.text import printable

if TYPE_CHECKING:
    from refdb.store.summary import Summary

_ABOUT = ("path", "size", "fingerprint", "simulated", "decisions")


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
    from refdb.packs.manifest import read_manifest
    from refdb.reference import Reference
    from refdb.store.summary import COLUMNS, summarise

    sealed = None
    if check and db.exists():
        from refdb.packs.verify import verify

        sealed = verify(db)
    about: dict[str, object] = {"checked": check}
    rows: list[dict[str, object]] = []
    described: list[list[str]] = []
    manifest = sealed
    if sealed is None or sealed.kind != "update":  # an update is no reference by itself
        with Reference.open(db) as reference:
            if check:
                from refdb.store.check import check as check_reference

                check_reference(reference)
            summary, manifest = summarise(reference), read_manifest(reference)
        rows, described = [marker.row() for marker in summary.markers], _describe(summary)
        about |= {name: getattr(summary, name) for name in _ABOUT} | {"notes": summary.notes()}
    if chosen_format(format_name, output) != "table":
        return write_rows(
            rows, COLUMNS, format_name, output, about=about | {"release": manifest and asdict(manifest)}
        )
    blocks = [
        *described,
        manifest.summary() if manifest else [],
        ["Checked: the file is sound."] * check,
    ]
    with text_output(output) as stream:
        print("\n\n".join("\n".join(map(printable, block)) for block in blocks if block), file=stream)


def _describe(summary: "Summary") -> list[list[str]]:
    blocks = [
        [
            f"Reference    {summary.path} ({summary.size / 1e6:,.1f} MB)",
            f"Fingerprint  {summary.fingerprint}",
            f"Decisions    {summary.decisions:,}",
        ]
    ]
    for each in summary.markers:
        aside = {status: getattr(each, status) for status in ("held", "excluded", "duplicate", "withdrawn")}
        levels = {level: getattr(each, level) for level in ("adequate", "low_power", "too_few")}
        blocks.append(
            [
                each.marker,
                f"  Specimens     {each.specimens:,}",
                f"  Species       {each.species:,}{_parts(levels)}",
                f"  Records       {each.records:,}{_parts(each.sources)}",
                f"  Not counted   {sum(aside.values()):,}{_parts(aside)}",
                f"  Contaminants  {each.contaminants:,}",
            ]
        )
    return [*blocks, summary.notes()]


def _parts(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f" ({parts})" if parts else ""
