from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tui import options
from tui.membership_options import test_options

if TYPE_CHECKING:
    from assign.membership.result import Membership
    from tui.output import Row


@click.command("membership")
@click.argument("queries", nargs=-1, required=True, type=options.FILE)
@options.db
@click.option("--species", metavar="NAME", help="Test every query against this species.")
@click.option(
    "--claims",
    type=options.FILE,
    metavar="SHEET",
    help="Test each query against the species in a sheet with the columns `query` and `species`.",
)
@click.option(
    "--against",
    type=options.FILE,
    metavar="FILE",
    help="Test against the sequences in a FASTA file, one for each specimen, with no reference. "
    "--species then only labels the rows.",
)
@test_options
@options.output()
@options.computing
def command(
    queries: tuple[Path, ...],
    db: Path,
    species: str | None,
    claims: Path | None,
    against: Path | None,
    format_name: str | None,
    output: Path | None,
    threads: int | None,
    **choices: Any,
) -> None:
    """Test whether each query could belong to a given species.

    `rejected` means that the query is too unlike the species' specimens to be one more of them.
    `not_rejected` confirms nothing: read it beside the depth and the power, which is how often the test
    rejects the nearest other species. JSON output adds the estimates and the likelihood curve.

    \b
    Examples:
      conspec membership trap.fasta --species "Spodoptera frugiperda"
      conspec membership plate.fasta --claims field_names.xlsx -o checked.tsv
      conspec membership trap.fasta --against vouchers.fasta
    """
    if bool(claims) == bool(species or against):
        raise click.UsageError("Give one of --species NAME, --claims SHEET and --against FILE.")

    from assign.membership.against import SampleTester, read_conspecifics
    from assign.membership.claims import check_claims, find_species
    from assign.membership.result import COLUMNS
    from assign.membership.tester import Tester
    from assign.provenance import provenance
    from assign.settings import Settings
    from refdb.formats.queries import read_queries
    from refdb.formats.sheets import read_claims
    from refdb.parallel import map_threads
    from refdb.reference import Reference
    from tui.output import chosen_format, write_rows

    settings = Settings(**choices)
    chosen = chosen_format(format_name, output)
    detail = chosen in ("json", "table")
    specimens = read_queries(queries)
    with ExitStack() as stack:
        reference = None
        if against:
            name = (species or against.name.partition(".")[0]).replace("_", " ")
            sample = SampleTester(name, read_conspecifics(against), settings)
            results = map_threads(partial(sample.test, detail=detail), specimens, threads)
        else:
            reference = stack.enter_context(Reference.open(db))
            tester = Tester(reference, settings)
            if claims:
                results = check_claims(tester, specimens, read_claims(claims), threads, detail=detail)
            else:
                test = partial(tester.test, species_id=find_species(reference, species or ""), detail=detail)
                results = map_threads(test, specimens, threads)
        rows = _rows(stack.enter_context(closing(results)), chosen == "json")
        shown = (*COLUMNS[:-1], *(() if against else ("power",)), COLUMNS[-1])
        write_rows(
            rows, COLUMNS, format_name, output, about=provenance(reference, settings), table_columns=shown
        )


def _rows(results: Iterator["Membership"], as_json: bool) -> Iterator["Row"]:
    from tui.depth_warnings import DepthWarnings

    with closing(DepthWarnings()) as warnings:
        for result in results:
            warnings.add(result.species, result.warnings)
            power = (
                result.power and f"{result.power.rejected} of {result.power.tested} {result.power.species}"
            )
            yield result.as_json() if as_json else result.row() | {"power": power}
