"""`conspec import`: add records from files."""

import logging
from pathlib import Path

import click

from refdb.errors import InputError
from tui import options


@click.command("import", short_help="Add records from files, leaving the reference ready to use.")
@click.argument("files", nargs=-1, type=options.FILE)
@click.option(
    "--marker", help="COI, trnL or a name of your own. Needed unless the records name theirs, as BOLD's do."
)
@click.option(
    "--taxonomy",
    type=options.FILE,
    help="A QIIME 2 or COInr table of lineages, or an NCBI taxdump (folder or archive).",
)
@click.option(
    "--specimens",
    type=options.FILE,
    help="A sheet of places and vouchers, matched to records by id. It may come without FILES.",
)
@click.option("--contaminants", is_flag=True, help="Add the records to the contaminant panel.")
@click.option("--local", is_flag=True, help="Mark the records as your own vouchers, for `pack --local`.")
@click.option(
    "--replace", is_flag=True, help="Overwrite stored records that have the same ids, as corrections."
)
@options.db
@options.output()
@options.threads
def command(
    files: tuple[Path, ...],
    marker: str | None,
    taxonomy: Path | None,
    specimens: Path | None,
    contaminants: bool,
    local: bool,
    replace: bool,
    db: Path,
    format_name: str | None,
    output: Path | None,
    threads: int | None,
) -> None:
    """Add the records of FILES to the reference, making it if need be.

    The format is recognised from the content. An import happens whole or not at all, and importing a file
    twice changes nothing. With -o or --format, every record that was skipped, merged, changed or held is
    listed with its reason.

    \b
    Examples:
      conspec import barcodes.fasta.gz --marker COI
      conspec import plastids.gb --marker trnL --taxonomy taxdump.tar.gz -o skipped.tsv
      conspec import --specimens places.xlsx
    """
    if not (files or specimens):
        raise click.UsageError("Give the files to import, or --specimens SHEET.")
    if output and output.resolve() in {path.resolve() for path in (db, *files, taxonomy, specimens) if path}:
        raise InputError(f"{output}: -o names the list of skipped records, and would overwrite this file")
    # The list cannot be made a second time, so where it goes is checked first.
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise InputError(f"{output}: is not a file in a folder that exists")
    if format_name == "xlsx" and not output:
        raise InputError("--format xlsx needs a file: add -o FILE.xlsx")
    from assign.prepare import prepare
    from refdb.ingest import import_files
    from refdb.ingest.report import COLUMNS
    from refdb.reference import Reference
    from tui.output import write_rows
    from tui.progress import progress_bar
    from tui.text import printable

    with Reference.open(db, writable=True, create=bool(files)) as reference:
        with progress_bar() as progress:
            report = import_files(
                reference,
                files,
                marker,
                taxonomy=taxonomy,
                specimens=specimens,
                contaminants=contaminants,
                local=local,
                replace=replace,
                progress=progress,
            )
        listing = bool(format_name or output)
        for line in report.summary():
            click.echo(printable(line), err=listing)
        if listing:
            about = {"fingerprint": reference.fingerprint(), **report.counts()}
            write_rows(report.rows(), COLUMNS, format_name, output, about=about)
        elif len(report.skipped) > 1:
            logging.getLogger("conspec").info("Run this with -o FILE.tsv to list every skipped record.")
        with progress_bar() as progress:
            prepare(reference, threads, progress)
