"""The `conspec` command: finds the subcommand, and turns expected failures into one line."""

import difflib
import gc
import importlib
import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from refdb import __version__
from refdb.errors import ConspecError
from tui.text import printable

# Each is `command` in the module of that name in `tui.commands`.
COMMANDS = (
    *("app", "demo", "identify", "membership", "scan"),
    *("import", "sync", "depth", "checklist", "info", "audit", "curate", "evaluate"),
    *("export", "pack", "pull", "serve"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"tui.commands.{module}").command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and (near := difflib.get_close_matches(args[0], COMMANDS, 1)):
            ctx.fail(f"No such command or file {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`conspec [FILES]` is short for `conspec app [FILES]`."""
        first = args[0] if args else "."
        opens_app = first.startswith("-") or Path(first).exists() or "." in first or os.sep in first
        if opens_app and first not in (*COMMANDS, "-h", "--help", "--version"):
            args = ["app", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        notices = logging.getLogger("conspec")
        notices.setLevel(logging.INFO)
        notices.handlers = [_StandardError()]
        try:
            return super().invoke(ctx)
        except ConspecError as error:
            raise click.ClickException(printable(str(error))) from error
        except BrokenPipeError:
            raise  # click leaves quietly
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(printable(f"{place}{error.strerror or error}")) from error


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="conspec")
def cli() -> None:
    """Identify specimens by DNA barcode, offline.

    With no command, or with query files, conspec opens the app.
    """


def main() -> None:
    # conspec runs its own threads; a pool of BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # as in the files that -o writes
    # Loading numba makes a million objects that live to the end, and each collection would visit them all.
    gc.set_threshold(50_000)
    try:
        cli(prog_name="conspec")
    finally:
        gc.freeze()
