"""`conspec depth`: per-species statistics."""

from pathlib import Path

import click

from tui import options
from tui.output import Row, chosen_format, write_rows

_TABLE_COLUMNS = (
    *("species", "marker", "specimens", "haplotypes", "depth_level", "grade", "localities"),
    *("theta", "max_within", "gap", "nearest", "collect"),
)


@click.command("depth", short_help="Show how well each species is sampled.")
@click.argument("taxon", nargs=-1)
@click.option("--marker", help="Only this marker.")
@click.option(
    "--level",
    "levels",
    multiple=True,
    type=click.Choice(("too_few", "low_power", "adequate"), case_sensitive=False),
    help="Only this depth level: under 3 specimens, 3 to 9, or 10 and more. May be repeated.",
)
@click.option("--grade", "grades", multiple=True, metavar="A-E", help="Only these grades, such as E or A,B.")
@click.option("--min-specimens", type=click.IntRange(0, 10**9), help="Only species with at least this many.")
@click.option("--max-specimens", type=click.IntRange(0, 10**9), help="Only species with at most this many.")
@click.option(
    "--max-gap", type=float, help="Only barcode gaps up to this distance; 0 lists species with none."
)
@click.option(
    "--sort", default="species", metavar="COLUMN", help="Any column; -specimens puts the largest first."
)
@click.option("--limit", type=click.IntRange(0, 10**9), help="Stop after this many rows.")
@options.db
@options.output()
def command(
    taxon: tuple[str, ...],
    marker: str | None,
    levels: tuple[str, ...],
    grades: tuple[str, ...],
    min_specimens: int | None,
    max_specimens: int | None,
    max_gap: float | None,
    sort: str,
    limit: int | None,
    db: Path,
    format_name: str | None,
    output: Path | None,
) -> None:
    """Show specimens, diversity, barcode gap and grade for each species in TAXON, or for all.

    `gap` is the distance to the nearest other species less the largest within the species, and `collect`
    the number of specimens that would make ten. Formats other than the table hold more columns.

    \b
    Grades, of which the first that fits applies:
      E  shares a cluster with another species
      D  has under 3 specimens
      C  splits into several clusters
      B  has 3 to 10 specimens
      A  has more

    \b
    Examples:
      conspec depth Erebia
      conspec depth --level too_few --sort -specimens -o wanted.xlsx
    """
    from refdb.depth import COLUMNS, GRADES, DepthFilter, iter_depth
    from refdb.reference import Reference

    letters = set("".join(grades).upper()) - {",", " "}
    if not letters <= set(GRADES):
        raise click.BadParameter("grades run from A to E", param_hint="--grade")
    with Reference.open(db) as reference, reference.snapshot():
        marker = marker and reference.marker_name(marker, held=True)
        filters = DepthFilter(marker, levels, sorted(letters), min_specimens, max_specimens, max_gap)
        within = reference.find_taxon(" ".join(taxon)) if taxon else None
        rows = (depth.row() for depth in iter_depth(reference, within, filters, sort.lower(), limit))
        write_rows(
            map(_rounded, rows) if chosen_format(format_name, output) == "table" else rows,
            COLUMNS,
            format_name,
            output,
            about={"fingerprint": reference.fingerprint()},
            table_columns=_TABLE_COLUMNS,
        )


def _rounded(row: Row) -> Row:
    return {column: f"{value:.4f}" if isinstance(value, float) else value for column, value in row.items()}
