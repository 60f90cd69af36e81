"""`conspec curate`: exclude, relabel and restore records, and see or undo those decisions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tui import options
from tui.output import write_rows
from tui.text import printable

if TYPE_CHECKING:
    from refdb.curation import Decision
    from refdb.reference import Reference

_RECORD_COLUMNS = (
    *("accession", "marker", "taxon", "status", "note", "raw_name", "source"),
    *("voucher", "country", "locality", "latitude", "longitude"),
)

_deciding = options.combined(
    click.option("--marker", help="Which record, if the specimen has several markers."),
    options.db,
    options.threads,
)
_accessions = click.argument("accessions", nargs=-1, required=True)
_reason = click.option("--reason", required=True, help="Why; it is kept in the log.")


@click.group("curate", short_help="Exclude, relabel or restore records.")
def command() -> None:
    """Decide on records. Each decision has a reason and a date, and outlives every sync and import.

    A decision applies to the specimen, in every source that holds it, and replaces the one before it.

    \b
    Examples:
      conspec curate exclude MN123456 --reason "a Wolbachia sequence"
      conspec curate relabel ABC123-19 "Erebia ligea" --reason "voucher dissected"
      conspec curate undo
    """


@command.command()
@_accessions
@_reason
@_deciding
def exclude(
    accessions: tuple[str, ...], reason: str, marker: str | None, db: Path, threads: int | None
) -> None:
    """Stop counting specimens. Their records stay in the file."""
    from refdb import curation

    with _changing(db, threads) as reference:
        _tell(curation.exclude(reference, accessions, reason, marker))


@command.command()
@_accessions
@click.argument("name")
@click.option("--new", is_flag=True, help="Add NAME as a species that the reference does not have yet.")
@_reason
@_deciding
def relabel(
    accessions: tuple[str, ...],
    name: str,
    new: bool,
    reason: str,
    marker: str | None,
    db: Path,
    threads: int | None,
) -> None:
    """Count specimens under NAME: a species in quotes, or a higher taxon."""
    from refdb import curation

    if name.isalpha() and name.islower() and accessions[-1].isalpha() and len(accessions) > 1:
        raise click.UsageError(f'Put the name in quotes: "{accessions[-1]} {name}".')
    with _changing(db, threads) as reference:
        _tell(curation.relabel(reference, accessions, name, reason, marker, new=new))


@command.command()
@_accessions
@click.option("--reason", default="restored by the curator", help="Why; it is kept in the log.")
@_deciding
def restore(
    accessions: tuple[str, ...], reason: str, marker: str | None, db: Path, threads: int | None
) -> None:
    """Count excluded, relabelled or held specimens under their own names."""
    from refdb import curation

    with _changing(db, threads) as reference:
        _tell(curation.restore(reference, accessions, reason, marker))


@command.command()
@click.argument("number", type=int, required=False)
@options.db
@options.threads
def undo(number: int | None, db: Path, threads: int | None) -> None:
    """Take back the latest decision, or the one with this NUMBER in the log."""
    from refdb import curation

    with _changing(db, threads) as reference:
        _tell([curation.undo(reference, number)], "Undid decision")


@command.command()
@click.argument("accession", required=False)
@options.db
@options.output()
def log(accession: str | None, db: Path, format_name: str | None, output: Path | None) -> None:
    """List the decisions, oldest first: all, or those on one ACCESSION."""
    from refdb import curation
    from refdb.reference import Reference

    with Reference.open(db) as reference:
        rows = (decision.row() for decision in curation.log(reference, accession))
        write_rows(
            rows, curation.COLUMNS, format_name, output, about={"fingerprint": reference.fingerprint()}
        )


@command.command("list")
@click.argument("taxon", nargs=-1)
@click.option(
    "--status",
    type=click.Choice(("held", "excluded", "duplicate", "withdrawn", "counted", "all"), case_sensitive=False),
    help="Which records.  [default: all of a TAXON, else those held]",
)
@options.db
@options.output()
def list_records(
    taxon: tuple[str, ...], status: str | None, db: Path, format_name: str | None, output: Path | None
) -> None:
    """List the records held for review, or those of TAXON, with their status."""
    from refdb.reference import Reference
    from refdb.store.records import iter_records

    status = status or ("all" if taxon else "held")
    with Reference.open(db) as reference, reference.snapshot():
        within = reference.find_taxon(" ".join(taxon)).id if taxon else None
        records = iter_records(reference, within, status=None if status == "all" else status)
        write_rows(
            (record.row() for record in records),
            _RECORD_COLUMNS,
            format_name,
            output,
            about={"fingerprint": reference.fingerprint()},
            table_columns=_RECORD_COLUMNS[:5],
        )


@contextmanager
def _changing(db: Path, threads: int | None) -> Iterator["Reference"]:
    from refdb.reference import Reference
    from tui.progress import progress_bar

    with Reference.open(db, writable=True) as reference:
        yield reference
        from assign.prepare import prepare

        with progress_bar() as progress:
            prepare(reference, threads, progress)


def _tell(decisions: list["Decision"], lead: str = "Decision") -> None:
    for each in decisions:
        target = f" as {each.taxon}" if each.taxon else ""
        click.echo(printable(f"{lead} {each.id}: {each.action} {each.accession} ({each.marker}){target}"))
