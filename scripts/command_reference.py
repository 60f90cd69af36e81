#!/usr/bin/env python3
"""Write docs/commands.md from the commands' own help. A test fails when it is out of date."""

from collections.abc import Iterator
from pathlib import Path

import click

from tui.cli import cli

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"


def sections(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    settings = command.context_settings | {"terminal_width": 100}
    context = click.Context(command, parent, name, **settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from sections(command.get_command(context, child), child, context)


def page() -> str:
    opening = (
        "# Commands\n\n"
        "Results go to standard output, progress and warnings to standard error. The exit status is 0 on\n"
        "success, 1 for a file or name that cannot be used, and 2 for a wrong option.\n"
        "`python scripts/command_reference.py` writes this page from `--help`.\n"
    )
    return "\n".join([opening, *sections(cli, "conspec")])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
