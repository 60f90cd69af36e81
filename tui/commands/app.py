from pathlib import Path

import click

from tui import options


@click.command("app")
@click.argument("files", nargs=-1, type=options.FILE)
@options.db
@click.option(
    "--history",
    type=options.FILE,
    help="The file of saved runs and notes.  [default: CONSPEC_HISTORY, or history.db in your data folder]",
)
def command(files: tuple[Path, ...], db: Path, history: Path | None) -> None:
    """Open the terminal app, and identify FILES or folders in it.

    With no files it reopens your last run. With no reference yet it offers to build one, or to show
    the demo. Press ? for the keys.

    \b
    Example:
      conspec plate7/ --db station.db
    """
    from tui.app import run

    run(db, files, history)
