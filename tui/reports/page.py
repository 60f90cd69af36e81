"""Fill a template and save it."""

from datetime import date
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from refdb import __version__
from refdb.files import replacing
from tui import evidence, wording
from tui.text import printable


def write_page(path: Path, template: str, **values: object) -> None:
    pieces = _environment().get_template(template).generate(values, today=date.today())
    # A file name that is not valid Unicode must not cost the report.
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="\n") as page:
        page.writelines(pieces)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tui.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_without_controls,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=wording, shown=evidence, version=__version__)
    environment.filters.update(percent=_percent, number="{:,}".format, counted=wording.counted)
    return environment


def _without_controls(value: object) -> object:
    """Escaping leaves control characters in, and some of those reverse the text that follows."""
    return printable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
