"""The page of `identify --report`: a summary of all specimens, then a section on each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from assign.provenance import provenance
from assign.results import Identification
from refdb.parallel import map_threads
from refdb.progress import Progress, silent
from tui.evidence import is_doubtful
from tui.reports.page import write_page
from tui.reports.specimen import Gatherer, Grounds
from tui.wording import VERDICT_LABELS, depth_warnings

if TYPE_CHECKING:
    from assign.identify import Identifier

# A 384-well plate fits. A section costs a test in detail, and some 20 kB of the page.
MOST_SECTIONS = 400

_MOST_GROUPS = 10
# Where the evidence is of most help to a reader, first.
_URGENCY = (
    *("conflict", "ambiguous", "probable", "identified"),
    *("higher_rank", "no_match", "contaminant", "unusable"),
)


class Row(NamedTuple):
    number: int  # in the input, from 1; names may repeat
    result: Identification
    group: str | None
    note: str
    excluded: tuple[str, ...]


def write_report(
    path: Path,
    identifier: "Identifier",
    results: Sequence[Identification],
    notes: Sequence[str | None] | None = None,
    *,
    excluded: Sequence[tuple[str, ...]] | None = None,
    progress: Progress = silent,
) -> None:
    """Write results that `identifier` gave as one page.

    `notes` and `excluded` have an item for each result: a remark to show, and the references that this one
    answer was reached without. `progress` may raise to cancel, which leaves an older file as it was.
    """
    from assign.grouping import group_unidentified

    progress("Grouping", 0, None)
    columns = zip(
        results,
        group_unidentified(results, identifier.threads),
        [""] * len(results) if notes is None else [note or "" for note in notes],
        [()] * len(results) if excluded is None else excluded,
        strict=True,
    )
    rows = [Row(number, *values) for number, values in enumerate(columns, 1)]
    detailed = _choose_sections(rows)
    verdicts: Counter[str] = Counter(result.verdict for result in results)
    thin = [depth_warnings(result.warnings) for result in results]
    groups = _groups(rows)
    gatherer = lru_cache(8)(partial(Gatherer, identifier))
    found = map_threads(lambda row: gatherer(row.excluded).grounds(row.result), detailed, identifier.threads)

    def sections() -> Iterator[tuple[Row, Grounds]]:
        for done, section in enumerate(zip(detailed, found, strict=True), 1):
            progress("Writing the report", done, len(detailed))
            yield section

    with closing(found):
        write_page(
            path,
            "run.html",
            about=provenance(identifier.reference, identifier.settings),
            simulated=identifier.reference.simulated,
            rows=rows,
            verdicts={verdict: verdicts[verdict] for verdict in VERDICT_LABELS if verdict in verdicts},
            doubtful=sum(map(is_doubtful, results)),
            thin=sum(map(bool, thin)),
            depth_counts=Counter(notice.code for notices in thin for notice in notices),
            groups=[members for members in groups.values() if len(members) > 1],
            group_sizes={label: len(members) for label, members in groups.items()},
            most_groups=_MOST_GROUPS,
            detailed={row.number for row in detailed},
            doubtful_detailed=sum(is_doubtful(row.result) for row in detailed),
            sections=sections(),
        )


def _choose_sections(rows: list[Row]) -> list[Row]:
    """Doubtful specimens first. Under the limit, one of each group or answer comes before a second of any."""
    seen: Counter[tuple[str, str | None]] = Counter()
    keys = {}
    for number, result, group, *_ in rows:
        kind = result.verdict, group or (result.answer.taxon if result.answer else None)
        keys[number] = (not is_doubtful(result), seen[kind], _URGENCY.index(result.verdict))
        seen[kind] += 1
    chosen = sorted(rows, key=lambda row: keys[row.number])[:MOST_SECTIONS]
    return sorted(chosen, key=lambda row: (not is_doubtful(row.result), row.number))


def _groups(rows: list[Row]) -> dict[str, list[Row]]:
    """The largest first."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row.group:
            groups.setdefault(row.group, []).append(row)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
