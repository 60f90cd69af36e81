"""`conspec serve`: share a reference over HTTP."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tui import options

if TYPE_CHECKING:
    from assign.server.guard import Access


@click.command("serve", short_help="Share the reference over HTTP.")
@options.db
@click.option("--host", default="127.0.0.1", help="The address to listen on; 0.0.0.0 for every network.")
@click.option("--port", type=click.IntRange(0, 65535), default=8642, help="0 takes any free port.")
@click.option(
    "--token",
    envvar="CONSPEC_TOKEN",
    show_envvar=True,
    help="The token that clients must send. Off loopback, one is made and printed if you give none.",
)
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    metavar="NAME",
    help="A further name that clients reach the server by. Repeatable. The server then needs a token.",
)
@options.threads
def command(
    db: Path, host: str, port: int, token: str | None, names: tuple[str, ...], threads: int | None
) -> None:
    """Serve identification, membership tests, the reference and its pack as a JSON API.

    The server never changes the reference, and follows it when a sync or an import does. /openapi.json
    describes the routes. Traffic is not encrypted: beyond a network that you trust, add an HTTPS proxy.

    \b
    Examples:
      conspec serve --db insects.db
      conspec serve --db insects.db --host 0.0.0.0
    """
    from assign.server.listen import serve

    def announce(url: str, access: "Access") -> None:
        log = logging.getLogger("conspec")
        if access.token and access.token != (token or "").strip():
            log.info("Token: %s", access.token)
        log.info("Serving %s at %s (Ctrl+C stops it)", db, url)

    serve(db, host, port, token=token, names=names, threads=threads, on_ready=announce)
