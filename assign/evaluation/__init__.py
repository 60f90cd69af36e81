"""Validate a reference on cases left out of it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from assign.evaluation.result import Evaluation
from refdb.progress import Progress, silent

if TYPE_CHECKING:
    from assign.identify import Identifier

__all__ = ["CASES", "TESTS", "Evaluation", "evaluate"]

CASES = 10_000
TESTS = 200


def evaluate(
    identifier: "Identifier",
    progress: Progress | None = None,
    *,
    marker: str | None = None,
    cases: int = CASES,
    tests: int = TESTS,
    scheduler: str | None = None,
) -> Evaluation:
    """Score up to `cases` whole sequences of each marker, and test up to `tests` members at each depth.

    The seed, the share of novel species and the membership test's options are the identifier's own.
    """
    from assign.evaluation.markers import evaluate_marker

    reference = identifier.reference
    marker = marker and reference.marker_name(marker, held=True)
    settings = replace(identifier.settings, exclude=(), include=(), membership=tests > 0)
    identifier = identifier.with_settings(settings)
    markers = [
        evaluate_marker(identifier, number, cases, tests, progress or silent, scheduler)
        for number, library in enumerate(identifier.libraries)
        if marker in (None, library.marker)
    ]
    return Evaluation(
        reference.path.name, identifier.fingerprint, reference.simulated, settings.alpha, markers
    )
