"""`conspec checklist`: coverage of a species list."""

import logging
from pathlib import Path

import click

from tui import options
from tui.output import write_rows


@click.command("checklist", short_help="Show how well the reference covers a species list.")
@click.argument("file", type=options.FILE)
@click.option("--marker", help="Count only this marker.  [default: each species' best sampled]")
@options.db
@options.output()
def command(file: Path, marker: str | None, db: Path, format_name: str | None, output: Path | None) -> None:
    """Show, for each name in FILE, its specimens and how many more the membership test needs.

    FILE has one name to a line, or is a CSV, TSV or xlsx sheet with a column `species`. Synonyms are
    followed, and a misspelt name gets a suggestion. `to_testable` is the number of specimens that would
    make three, and `collect` the number that would make ten.

    \b
    Example:
      conspec checklist reserve_moths.xlsx -o coverage.xlsx
    """
    from refdb.checklist import COLUMNS, coverage, summary
    from refdb.reference import Reference

    with Reference.open(db) as reference:
        rows = coverage(reference, file, marker)
        about = {"fingerprint": reference.fingerprint()}
    write_rows((row.row() for row in rows), COLUMNS, format_name, output, about=about)
    logging.getLogger("conspec").info(summary(rows))
