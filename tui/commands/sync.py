"""`conspec sync`."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tui import options
from tui.output import chosen_format, write_rows
from tui.text import printable

if TYPE_CHECKING:
    from refdb.reference import Reference
    from refdb.sync.report import SyncReport

_ROUTINE = ("added", "new_species")  # a table counts these and does not list them


@click.command("sync")
@click.option("--source", type=click.Choice(("ncbi", "bold"), case_sensitive=False), help="The service.")
@click.option("--taxon", "taxa", multiple=True, metavar="NAME", help="A taxon of any rank. May be repeated.")
@click.option("--checklist", type=options.FILE, help="A list of names, as text or a sheet.")
@click.option("--marker", metavar="COI|trnL", help="The marker to fetch.")
@click.option(
    "--taxonomy", type=options.FILE, help="A taxdump folder or archive, for NCBI's taxonomy service."
)
@click.option("--no-panel", is_flag=True, help="Do not fetch the contaminant panel.")
@click.option("--dry-run", is_flag=True, help="Only count the records; download and change nothing.")
@click.option("--full", is_flag=True, help="Fetch every record again, not only those that changed.")
@click.option("--skip-missing", is_flag=True, help="List records that NCBI will not send, and go on.")
@click.option("--list", "show", is_flag=True, help="Show the saved recipes.")
@click.option("--forget", type=click.IntRange(1), metavar="ID", help="Remove a recipe. Its records stay.")
@options.db
@options.threads
@options.output()
def command(
    source: str | None,
    taxa: tuple[str, ...],
    checklist: Path | None,
    marker: str | None,
    taxonomy: Path | None,
    no_panel: bool,
    dry_run: bool,
    full: bool,
    skip_missing: bool,
    show: bool,
    forget: int | None,
    db: Path,
    threads: int | None,
    format_name: str | None,
    output: Path | None,
) -> None:
    """Add or update records from NCBI or BOLD.

    The recipe is saved, and a bare `conspec sync` repeats them all and reports what changed. A sync
    happens whole or not at all; after an interruption the same command goes on from where it stopped.
    Set NCBI_API_KEY for a faster download, and NCBI_EMAIL so that NCBI can reach you.

    \b
      conspec sync --source ncbi --taxon Pieridae --marker COI --dry-run
      conspec sync --source bold --checklist moths.csv --marker COI
      conspec sync -o changes.tsv
    """
    from refdb.reference import Reference
    from refdb.sync import recipes

    wanted = {"--source": source, "--taxon or --checklist": taxa or checklist, "--marker": marker}
    if (show or forget) and (any(wanted.values()) or dry_run):
        raise click.UsageError("--list and --forget go alone")
    if any(wanted.values()) and not all(wanted.values()):
        raise click.UsageError(f"a recipe also needs {' and '.join(k for k, v in wanted.items() if not v)}")
    if show or forget:
        with Reference.open(db, writable=bool(forget)) as reference:
            if forget:
                click.echo(printable(f"Removed {recipes.remove_recipe(reference, forget)}."), err=True)
            rows = [recipe.row() for recipe in recipes.list_recipes(reference)]
        return write_rows(rows, recipes.COLUMNS, format_name, output)

    from assign.prepare import prepare
    from refdb.sync.run import sync
    from tui.progress import progress_bar

    new = []
    if source and marker:
        new = [recipes.taxon_recipe(source, taxon, marker, taxonomy) for taxon in taxa]
        new += [recipes.checklist_recipe(source, checklist, marker, taxonomy)] if checklist else []
    if format_name == "xlsx" and output is None:  # now, since the report cannot be had again
        raise click.UsageError("--format xlsx needs a file: add -o FILE.xlsx")
    with _opened(db, dry_run, create=bool(new)) as reference:
        chosen, panel = new or None, not no_panel
        if taxonomy and not new:
            saved = recipes.list_recipes(reference)
            chosen, panel = [replace(recipe, taxonomy=str(taxonomy.resolve())) for recipe in saved], False
        with progress_bar() as progress:
            report = sync(
                reference,
                chosen,
                dry_run=dry_run,
                panel=panel,
                full=full,
                skip_missing=skip_missing,
                progress=progress,
            )
        _show(report, format_name, output)
        if not dry_run:
            with progress_bar() as progress:
                prepare(reference, threads, progress)


@contextmanager
def _opened(db: Path, dry_run: bool, create: bool) -> Iterator["Reference"]:
    """A dry run makes no reference."""
    from refdb.reference import Reference

    if dry_run and create and not db.exists():
        with (
            tempfile.TemporaryDirectory() as folder,
            Reference.open(Path(folder, "db"), create=True) as empty,
        ):
            yield empty
    else:
        with Reference.open(db, writable=not dry_run, create=create and not dry_run) as reference:
            yield reference


def _show(report: "SyncReport", format_name: str | None, output: Path | None) -> None:
    from refdb.sync.report import COLUMNS, Plan

    on_screen = chosen_format(format_name, output) == "table" and output is None
    for line in report.summary():
        if on_screen:
            click.echo(printable(line))
        else:
            logging.getLogger("conspec").info(line)
    if on_screen:
        if rows := [row for row in report.rows() if row["change"] not in _ROUTINE]:
            click.echo()
            write_rows(rows, COLUMNS, format_name, output)
    elif report.dry_run:
        plans = [plan._asdict() for plan in report.plans]
        write_rows(plans, Plan._fields, format_name, output, about={"notes": report.notes})
    else:
        about = {"counts": report.counts(), "notes": report.notes}
        write_rows(report.rows(), COLUMNS, format_name, output, about=about)
