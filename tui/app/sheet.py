"""A run as the sheet that a person signs: the columns of `identify`, and then the review."""

from collections.abc import Iterator, Sequence

from assign import results
from refdb.history.store import Run
from tui.app.specimen import Specimen
from tui.wording import SIMULATED, depth_warnings, membership_sentence, summarise

COLUMNS = (
    *results.COLUMNS,
    *("group", "summary", "other_tests", "engine", "excluded"),
    *("review", "reviewed_at", "note", "signed_by", "reference"),
)


def sheet_rows(run: Run, specimens: Sequence[Specimen], signed_by: str) -> Iterator[dict[str, object]]:
    """One row for each specimen, in input order. The signature stands only on rows that were reviewed."""
    reference = f"{run.fingerprint}. {SIMULATED}" if run.simulated else run.fingerprint
    for specimen in specimens:
        result, entry = specimen.result, specimen.entry
        yield (result.row() if result else {"query": specimen.name}) | {
            "group": specimen.group,
            "summary": summarise(result).sentence if result else "Not identified: the run was interrupted.",
            "other_tests": other_tests(specimen),
            "engine": specimen.engine,
            "excluded": specimen.excluded,
            "review": entry.review,
            "reviewed_at": entry.reviewed,
            "note": entry.note,
            "signed_by": signed_by if entry.review else None,
            "reference": reference,
        }


def other_tests(specimen: Specimen) -> list[str]:
    return [
        " ".join([membership_sentence(test), *(each.message for each in depth_warnings(test.warnings))])
        for test in specimen.asked
    ]
