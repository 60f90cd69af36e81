"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path)


class _Probability(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if number == number else self.fail("nan is not a probability.", param, ctx)


PROBABILITY = _Probability(0, 1)


def default_reference() -> Path:
    import platformdirs

    return platformdirs.user_data_path("conspec") / "reference.db"


def combined(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


db = click.option(
    "--db",
    type=FILE,
    envvar="CONSPEC_DB",
    show_envvar=True,
    default=default_reference,
    show_default="reference.db in your data folder",
    help="The reference file.",
)
threads = click.option(
    "--threads", type=click.IntRange(1, 1024), help="Threads to use.  [default: every core]"
)
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=1, help="Seed of all random draws.")
computing = combined(threads, seed)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address, such as tcp://host:8786."
)

homologues = combined(
    click.option(
        "--engine",
        type=click.Choice(["place", "mcmc"], case_sensitive=False),
        default="place",
        help="Place the query on one tree, or sample trees (seconds a query).",
    ),
    click.option("--exclude", multiple=True, metavar="NAME", help="Leave out a record or taxon. Repeatable."),
    click.option(
        "--include",
        multiple=True,
        metavar="NAME",
        help="Put a record or taxon in every homologue set. Repeatable.",
    ),
)


def output(*extra_formats: str) -> Callable[[Command], Command]:
    """`--format` and `-o`, as the arguments `format_name` and `output`."""
    return combined(
        click.option(
            "--format",
            "format_name",
            type=click.Choice(("table", "tsv", "csv", "json", "xlsx", *extra_formats), case_sensitive=False),
            help="Output format.  [default: by the ending of -o, else table]",
        ),
        click.option("-o", "--output", type=FILE, help="Write to this file, not to standard output."),
    )
