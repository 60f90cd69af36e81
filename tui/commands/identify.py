from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from tui import options
from tui.membership_options import test_options

_TABLE_COLUMNS = (
    *("query", "verdict", "taxon", "probability", "species", "species_p", "identity", "tied_with"),
    *("depth", "p_value", "membership", "warnings"),
)


@click.command("identify")
@click.argument("queries", nargs=-1, required=True, type=options.FILE)
@options.db
@click.option(
    "--engine",
    type=click.Choice(["place", "mcmc"], case_sensitive=False),
    default="place",
    help="Place the query on one tree, or sample trees (seconds a query).",
)
@click.option("--membership/--no-membership", default=True, help="Test the query against its best species.")
@click.option(
    "--min-probability", type=options.PROBABILITY, default=0.8, help="The least probability of an answer."
)
@click.option(
    "--novel-share",
    type=options.PROBABILITY,
    default=1 / 3,
    show_default="1/3",
    help="The share of your specimens that you expect to be of species which the reference lacks.",
)
@click.option("--exclude", multiple=True, metavar="NAME", help="Leave out a record or taxon. Repeatable.")
@click.option(
    "--include",
    multiple=True,
    metavar="NAME",
    help="Put a record or taxon in every homologue set. Repeatable.",
)
@test_options
@options.output()
@options.computing
def command(
    queries: tuple[Path, ...],
    db: Path,
    format_name: str | None,
    output: Path | None,
    threads: int | None,
    **choices: Any,
) -> None:
    """Assign each query to taxa, then test it against its best species.

    QUERIES are FASTA, FASTQ or .ab1 files, folders of them, or - for standard input.

    \b
    Example:
      conspec identify plate.fasta --db insects.db -o plate.tsv
    """
    from assign.identify import Identifier
    from assign.provenance import provenance
    from assign.results import COLUMNS
    from assign.settings import Settings
    from refdb.formats.queries import read_queries
    from refdb.reference import Reference
    from tui.depth_warnings import DepthWarnings
    from tui.output import Row, chosen_format, write_rows

    as_json = chosen_format(format_name, output) == "json"
    settings = Settings(tree_posterior=as_json, **choices)
    specimens = read_queries(queries)
    with Reference.open(db) as reference, closing(DepthWarnings()) as warnings:
        identifier = Identifier(reference, settings, threads)

        def rows() -> Iterator[Row]:
            for result in identifier.identify(specimens):
                if result.test:
                    warnings.add(result.test.species, result.warnings)
                yield result.as_json() if as_json else result.row()

        about = provenance(reference, settings)
        write_rows(rows(), COLUMNS, format_name, output, about=about, table_columns=_TABLE_COLUMNS)
