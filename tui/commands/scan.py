import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tui import options


@click.command("scan")
@click.argument("queries", nargs=-1, required=True, type=options.FILE)
@options.db
@click.option("--taxon", metavar="NAME", help="The taxon to scan for.  [default: each query's best species]")
@click.option("--window", type=click.IntRange(min=10), default=100, help="Bases in a window.")
@click.option("--step", type=click.IntRange(min=1), default=25, help="Bases from one window to the next.")
@click.option(
    "--fragments",
    multiple=True,
    metavar="LIST",
    help="PCR fragments to use in place of windows: ranges or primer pairs, as in 1-120,100-250,Leray.",
)
@options.homologues
@options.output()
@options.computing
def command(
    queries: tuple[Path, ...],
    db: Path,
    taxon: str | None,
    window: int,
    step: int,
    fragments: tuple[str, ...],
    format_name: str | None,
    output: Path | None,
    threads: int | None,
    **choices: Any,
) -> None:
    """Give a taxon's probability along each query, and flag chimeras.

    Each window is assigned as a query of its own. Its p is the tree posterior, which assumes that the
    reference holds the true species. Positions count from 1 in the sequence as given.

    \b
    Example:
      conspec scan bone.fasta --db hominins.db --taxon "Homo neanderthalensis"
    """
    from assign.identify import Identifier
    from assign.provenance import provenance
    from assign.scan import COLUMNS, parse_fragments, scan_all
    from assign.settings import Settings
    from refdb.formats.queries import read_queries
    from refdb.reference import Reference
    from tui.output import Row, chosen_format, write_rows

    chosen_as = chosen_format(format_name, output)
    settings = Settings(membership=False, **choices)
    stretches = {"window": window, "step": step, "fragments": parse_fragments(",".join(fragments))}
    specimens = read_queries(queries)
    with Reference.open(db) as reference:
        taxon_id = reference.find_taxon(taxon).id if taxon else None
        identifier = Identifier(reference, settings, threads)

        def rows() -> Iterator[Row]:
            for found in scan_all(identifier, specimens, taxon_id, **stretches):
                if found.splice:
                    logging.getLogger("conspec").warning(
                        "%s is a likely chimera: %s", found.query, found.splice
                    )
                yield from [found.as_json()] if chosen_as == "json" else found.rows()

        about = provenance(reference, settings) | stretches
        shown = [column for column in COLUMNS if column != "splice"]  # standard error has it
        write_rows(rows(), COLUMNS, format_name, output, about=about, table_columns=shown)
