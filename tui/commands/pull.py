"""`conspec pull`."""

from pathlib import Path

import click

from tui import options
from tui.output import chosen_format, text_output, write_rows
from tui.text import printable


@click.command("pull")
@click.argument("source", metavar="FILE|URL")
@click.option("--token", envvar="CONSPEC_TOKEN", show_envvar=True, help="The token of a conspec server.")
@click.option(
    "--replace", is_flag=True, help="Accept a pack that is older than the last, or drops most of it."
)
@options.db
@options.threads
@options.output()
def command(
    source: str,
    token: str | None,
    replace: bool,
    db: Path,
    threads: int | None,
    format_name: str | None,
    output: Path | None,
) -> None:
    """Verify a pack or an update and take it in.

    It is applied whole or not at all, and your own records and decisions stay. A broken download goes on
    from where it stopped.

    \b
      conspec pull /media/stick/alps-1.conspec
      conspec pull alps-2.update
      conspec pull http://lab-server:8642
    """
    from assign.prepare import prepare
    from refdb.packs.pull import pull
    from refdb.reference import Reference
    from tui.progress import progress_bar

    with progress_bar() as progress:
        report = pull(db, source, token, progress, replace=replace)
        with Reference.open(db, writable=True) as reference:
            prepare(reference, threads, progress)
    if chosen_format(format_name, output) == "table":
        with text_output(output) as stream:
            stream.writelines(f"{printable(line)}\n" for line in report.summary())
    else:
        write_rows([report.row()], list(report.row()), format_name, output)
