"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from refdb.errors import InputError
from refdb.files import draft_of, is_stream, uncompressed

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path)
_SEQUENCE_ENDINGS = (".fasta", ".fas", ".fa", ".fna", ".fastq", ".fq", ".ab1", ".gb")


class _Probability(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if number == number else self.fail("nan is not a probability.", param, ctx)


PROBABILITY = _Probability(0, 1)


def default_reference() -> Path:
    import platformdirs

    return platformdirs.user_data_path("conspec") / "reference.db"


def _checking_outputs(command: Callable[..., Any]) -> Callable[..., Any]:
    """Before any work, refuse an output that has no place to go or would replace one of the inputs."""

    @wraps(command)
    def checked(**arguments: Any) -> Any:
        given = [
            (name, path)
            for name, value in arguments.items()
            for path in (value if isinstance(value, tuple) else [value])
            if isinstance(path, Path) and str(path) != "-"
        ]
        for name, path in given:
            if name in ("output", "report") and not is_stream(path):
                if any(other != name and _same_file(path, used) for other, used in given):
                    raise InputError(f"{path}: this command also uses that file; write to another")
                if path.suffix.lower() in (".db", ".sqlite", ".sqlite3", ".conspec"):
                    raise InputError(f"{path}: -o is for printed results; name a reference with --db")
                if (
                    path.exists() and uncompressed(path).suffix.lower() in _SEQUENCE_ENDINGS
                ):  # as after `-o *.fasta`
                    raise InputError(f"{path}: is a sequence file; write the results to another")
                draft_of(path)
        return command(**arguments)

    return checked


def _same_file(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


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
novel_share = click.option(
    "--novel-share",
    type=PROBABILITY,
    default=1 / 3,
    show_default="1/3",
    help="The share of specimens that are of species which the reference lacks.",
)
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
        _checking_outputs,
    )
