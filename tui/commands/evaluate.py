"""`conspec evaluate`: leave-out validation of a reference."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from assign.evaluation import CASES, TESTS
from tui import options
from tui.membership_options import test_options


@click.command("evaluate", short_help="Measure how far the reference can be trusted.")
@click.option("--marker", help="Only this marker.")
@click.option(
    "--cases",
    type=click.IntRange(10, 10**6),
    default=CASES,
    help="The most sequences of a marker to leave out.",
)
@click.option(
    "--tests",
    type=click.IntRange(0, 10**5),
    default=TESTS,
    help="The most true members to test at each depth. 0 skips the membership test.",
)
@options.novel_share
@test_options
@click.option(
    "--report", type=options.FILE, metavar="FILE.html", help="Also draw the curves on one offline page."
)
@options.db
@options.output()
@options.computing
@options.scheduler
def command(
    marker: str | None,
    cases: int,
    tests: int,
    report: Path | None,
    db: Path,
    format_name: str | None,
    output: Path | None,
    threads: int | None,
    scheduler: str | None,
    **choices: Any,
) -> None:
    """Leave specimens and whole species out of the reference, identify them, and score the answers.

    Gives accuracy by rank, sensitivity and specificity beside best-hit assignment, a reliability table, and
    the membership test's error rates by depth. Each case is scored under a calibration that was fitted to
    other species. JSON holds a list for each table; TSV, CSV and xlsx hold one figure a row.

    \b
    Example:
      conspec evaluate --db insects.db --report validation.html
    """
    from assign.evaluation import evaluate
    from assign.evaluation.result import COLUMNS
    from assign.identify import Identifier
    from assign.provenance import provenance
    from assign.settings import Settings
    from refdb.files import draft_of
    from refdb.reference import Reference
    from tui.output import chosen_format, text_output, write_rows
    from tui.progress import progress_bar
    from tui.text import printable

    for path in (report, output):
        if path and not path.exists():
            draft_of(path)  # refuses a missing folder before the work, not after it
    settings = Settings(membership=tests > 0, **choices)
    with Reference.open(db) as reference, progress_bar() as progress:
        identifier = Identifier(reference, settings, threads)
        evaluation = evaluate(
            identifier, progress, marker=marker, cases=cases, tests=tests, scheduler=scheduler
        )
        about = provenance(reference, settings) | {
            "cases": cases,
            "tests": tests,
            "simulated": evaluation.simulated,
        }
    format_name = chosen_format(format_name, output)
    if format_name == "table":
        with text_output(output) as stream:
            stream.writelines(printable(line) + "\n" for line in evaluation.summary())
    elif format_name == "json":
        write_rows(map(asdict, evaluation.markers), (), format_name, output, about=about)
    else:
        write_rows((row for each in evaluation.markers for row in each.rows()), COLUMNS, format_name, output)
        for each in evaluation.markers:
            for note in each.notes:
                logging.getLogger("conspec").info(f"{each.marker}: {note}")
    if report:
        from tui.reports import write_evaluation

        write_evaluation(report, evaluation)
