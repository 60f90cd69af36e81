"""`conspec audit`: suspect records, worst first."""

import logging
from collections import Counter
from pathlib import Path

import click

from assign.audit.suspect import COLUMNS, KINDS
from tui import options


@click.command("audit", short_help="List suspect records, worst first.")
@click.option("--marker", help="Only this marker.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(KINDS, case_sensitive=False),
    help="Only this kind. Repeatable.",
)
@click.option("--limit", type=click.IntRange(0, 10**9), help="Stop after this many records.")
@options.db
@options.output()
@options.computing
@options.scheduler
def command(
    marker: str | None,
    kinds: tuple[str, ...],
    limit: int | None,
    db: Path,
    format_name: str | None,
    output: Path | None,
    threads: int | None,
    seed: int,
    scheduler: str | None,
) -> None:
    """List the records that deserve a look, worst first, with the evidence and a proposed name.

    Nothing is changed. Exclude, relabel or restore (keep) a record with `conspec curate`, and it leaves
    the list. `score` runs from 0 to 1 and orders the list; it is no probability.

    \b
    Kinds:
      contaminant       matches the contaminant panel
      held              so foreign to its species that import did not count it
      mislabel          fits another taxon far better than its own
      pseudogene        has a frameshift or a stop codon
      disputed          another source names the same specimen differently
      outlier           is far from the rest of its taxon, and fits no other
      shared_haplotype  is identical to specimens of another species

    \b
    Examples:
      conspec audit --limit 20
      conspec audit --kind mislabel --kind held -o suspects.xlsx
    """
    from assign.audit import audit
    from assign.identify import Identifier
    from assign.provenance import provenance
    from assign.settings import Settings
    from refdb.reference import Reference
    from tui.output import write_rows
    from tui.progress import progress_bar
    from tui.wording import counted

    settings = Settings(membership=False, seed=seed)
    with Reference.open(db) as reference, reference.snapshot():
        with progress_bar() as progress:
            identifier = Identifier(reference, settings, threads)
            suspects = audit(identifier, progress, marker=marker, scheduler=scheduler)
        about = provenance(reference, settings)
    wanted = [suspect for suspect in suspects if not kinds or suspect.kind in kinds]
    write_rows((suspect.row() for suspect in wanted[:limit]), COLUMNS, format_name, output, about=about)
    tally = Counter(suspect.kind for suspect in suspects)
    parts = ", ".join(f"{tally[kind]:,} {kind}" for kind in KINDS if tally[kind])
    logging.getLogger("conspec").info(f"{counted(len(suspects), 'suspect record')}{parts and ': '}{parts}.")
