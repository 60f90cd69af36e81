import logging
from pathlib import Path

import click

from tui import options


@click.command("demo", short_help="Try conspec on a simulated reference.")
@click.option(
    "--write", "folder", type=options.FILE, help="Write the files to this folder; do not open the app."
)
@click.option(
    "--db", type=options.FILE, help="Put the simulated reference in this file. A real one is refused."
)
def command(folder: Path | None, db: Path | None) -> None:
    """Try conspec on a simulated reference with invented names.

    The specimens show each verdict and each depth level. The files are kept in a folder of their own,
    apart from your reference.

    \b
    Examples:
      conspec demo
      conspec demo --write trial
      conspec identify trial/demo-specimens.fasta --db trial/demo-reference.db
    """
    from assign.prepare import prepare
    from refdb.reference import Reference
    from refdb.simulate.demo import build_demo
    from tui.progress import progress_bar

    with progress_bar() as progress:
        path, specimens = build_demo(folder or options.default_reference().parent / "demo", progress, db)
        with Reference.open(path, writable=True) as reference:
            prepare(reference, progress=progress)
    log = logging.getLogger("conspec")
    log.info("Simulated reference: %s", path)
    log.info("Simulated specimens: %s", specimens)
    if folder is None:
        from tui.app import run

        run(path, [specimens])
