"""`conspec pack`."""

from pathlib import Path

import click

from tui import options
from tui.text import printable


@click.command("pack")
@click.argument("out", type=options.FILE)
@click.option("--taxon", "taxa", multiple=True, metavar="NAME", help="Only this taxon. May be repeated.")
@click.option("--checklist", type=options.FILE, help="Only the taxa of this list.")
@click.option("--marker", "markers", multiple=True, metavar="NAME", help="Only this marker. May be repeated.")
@click.option(
    "--no-localities", is_flag=True, help="Leave out places and vouchers: all, or those of --sensitive."
)
@click.option(
    "--sensitive",
    multiple=True,
    metavar="NAME|FILE",
    help="Leave out the places and vouchers of this taxon, or list of taxa, only. May be repeated.",
)
@click.option("--since", type=options.FILE, help="Write only what changed since this pack, cut as it was.")
@click.option("--local", is_flag=True, help="Only this station's own records, for the curator to import.")
@click.option("--name", help="The release's name.  [default: the file's]")
@click.option(
    "--credit", "credits", multiple=True, metavar="TEXT", help="A source to credit. May be repeated."
)
@options.db
@options.threads
def command(
    out: Path,
    taxa: tuple[str, ...],
    checklist: Path | None,
    markers: tuple[str, ...],
    no_localities: bool,
    sensitive: tuple[str, ...],
    since: Path | None,
    local: bool,
    name: str | None,
    credits: tuple[str, ...],
    db: Path,
    threads: int | None,
) -> None:
    """Release the reference as one checksummed file.

    A pack holds its index, calibration, credits and contaminant panel. It works as --db, also from a
    read-only stick, and `conspec pull` takes it into a station's own reference.

    \b
      conspec pack alps-1.conspec --checklist alps.csv --sensitive "Parnassius apollo"
      conspec pack alps-2.update --since alps-1.conspec
      conspec pack vouchers.conspec --local
    """
    from assign.prepare import prepare
    from refdb.packs.build import write_pack, write_pack_update
    from refdb.packs.selection import make_cut
    from refdb.reference import Reference
    from tui.progress import progress_bar

    if since and local:
        raise click.UsageError("--since and --local do not go together")
    with Reference.open(db) as reference, progress_bar() as progress:
        cut = make_cut(reference, taxa, checklist, markers, no_localities, sensitive)
        if since:
            manifest = write_pack_update(
                reference, out, since, cut, name=name, credits=credits, progress=progress
            )
        else:
            manifest = write_pack(
                reference,
                out,
                cut,
                local=local,
                name=name,
                credits=credits,
                prepare=lambda pack: prepare(pack, threads, progress),
                progress=progress,
            )
    size = out.stat().st_size
    click.echo(
        printable(f"Wrote {out} ({f'{size / 1e6:,.1f} MB' if size > 1e6 else f'{size / 1e3:,.1f} kB'}).")
    )
    for line in manifest.summary():
        click.echo(printable(line))
