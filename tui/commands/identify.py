from pathlib import Path
from typing import Any

import click

from tui import options
from tui.membership_options import test_options


@click.command("identify", short_help="Assign queries to taxa, and test their best species.")
@click.argument("queries", nargs=-1, required=True, type=options.FILE)
@options.db
@options.homologues
@click.option("--membership/--no-membership", default=True, help="Test the query against its best species.")
@click.option(
    "--min-probability", type=options.PROBABILITY, default=0.8, help="The least probability of an answer."
)
@options.novel_share
@test_options
@click.option(
    "--group", is_flag=True, help="Add a `group` column that joins unidentified queries which match."
)
@click.option("--report", type=options.FILE, metavar="FILE.html", help="Also write one offline page.")
@click.option(
    "--trees", type=options.FILE, metavar="FOLDER", help="Also write each query's alignment and trees."
)
@options.output("qiime2")
@click.option("--resume", is_flag=True, help="Go on from where a run with the same -o stopped.")
@options.computing
@options.scheduler
def command(
    queries: tuple[Path, ...],
    db: Path,
    group: bool,
    report: Path | None,
    trees: Path | None,
    format_name: str | None,
    output: Path | None,
    resume: bool,
    threads: int | None,
    scheduler: str | None,
    **choices: Any,
) -> None:
    """Assign each query to taxa, then test it against its best species.

    QUERIES are FASTA, FASTQ or .ab1 files, folders of them, or - for standard input.

    \b
    Examples:
      conspec identify plate.fasta --db insects.db -o plate.tsv
      conspec identify traces/ --group --report plate.html
      conspec identify doubtful.fasta --engine mcmc --exclude "Pieris napi" --trees trees/
    """
    from assign.identify import Identifier
    from assign.provenance import provenance
    from assign.settings import Settings
    from refdb.files import is_stream, uncompressed
    from refdb.formats.queries import read_queries
    from refdb.reference import Reference
    from tui.identify_rows import TABLE_COLUMNS, Rows
    from tui.output import chosen_format, write_rows
    from tui.progress import progress_bar
    from tui.resume import RESUMABLE_FORMATS, write_resumable

    format_name = chosen_format(format_name, output)
    file = output if output and str(output) != "-" and not is_stream(output) else None
    resumable = format_name in RESUMABLE_FORMATS and not (group or report or trees)
    resumable &= file is not None and uncompressed(file) == file
    if resume and not resumable:
        raise click.UsageError(
            "--resume needs -o FILE as plain tsv, csv, json or qiime2, and no --group, --report or --trees."
        )

    # A report can place a query again to draw its tree, but must not run its chain again.
    listed = format_name == "json" or bool(report and choices["engine"] == "mcmc")
    settings = Settings(tree_posterior=listed, **choices)
    specimens = read_queries(queries)
    with Reference.open(db) as reference:
        identifier = Identifier(reference, settings, threads)
        about = provenance(reference, settings)
        rows = Rows(
            identifier,
            format_name,
            scheduler,
            to_file=bool(file),
            group=group,
            trees=trees,
            keep=bool(report),
        )
        if file and resumable:
            write_resumable(specimens, rows, rows.columns, format_name, file, about, resume)
        else:
            shown = (*TABLE_COLUMNS[:-1], *["group"] * group, TABLE_COLUMNS[-1])
            write_rows(rows(specimens), rows.columns, format_name, output, about=about, table_columns=shown)
        if report:
            from tui.reports import write_report

            with progress_bar() as progress:
                write_report(report, identifier, rows.kept, progress=progress)
