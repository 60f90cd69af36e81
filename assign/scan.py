"""The tree posterior of a taxon along a sequence, in windows or in PCR fragments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from assign.results import Identification
from refdb.errors import InputError
from refdb.markers.amplicons import find_amplicon
from refdb.parallel import batches, map_threads
from refdb.progress import Progress, silent
from refdb.records import Query
from refdb.sequence import reverse_complement

if TYPE_CHECKING:
    from assign.chimera import Splice
    from assign.identify import Identifier

WINDOW = 100
STEP = 25
COLUMNS = ("query", "start", "end", "taxon", "p", "best", "best_p", "identity", "chimera", "splice", "note")
_WORTH_NAMING = 0.05

# Bases from first to last, counted from 1 in the query as given; or the name of a primer pair.
Fragment = tuple[int, int] | str


@dataclass(slots=True, frozen=True)
class Window:
    """Bases `start` to `end`, counted from 1 in the query as given."""

    start: int
    end: int
    p: float | None = None  # the scanned taxon's tree posterior; None where `note` says why
    best: str | None = None  # the likeliest taxon at the same rank, unless all are unlikely
    best_p: float | None = None
    identity: float | None = None
    note: str | None = None


@dataclass(slots=True)
class Scan:
    query: str
    length: int
    taxon: str | None = None
    rank: str | None = None
    windows: list[Window] = field(default_factory=list)
    splice: "Splice | None" = None
    problem: str | None = None  # why there are no windows

    @property
    def chimera(self) -> bool:
        return self.splice is not None

    def rows(self) -> list[dict[str, object]]:
        """The values of `COLUMNS`, for each window."""
        whole: dict[str, object] = {
            "query": self.query,
            "taxon": self.taxon,
            "chimera": "yes" if self.splice else "no" if self.taxon else None,
        }
        whole["splice"] = self.splice and str(self.splice)
        return [whole | asdict(window) for window in self.windows] or [whole | {"note": self.problem}]

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"chimera": self.chimera}


def scan(
    identifier: "Identifier",
    query: Query,
    taxon_id: int | None = None,
    *,
    window: int = WINDOW,
    step: int = STEP,
    fragments: Sequence[Fragment] = (),
    progress: Progress | None = None,
) -> Scan:
    """Assign each stretch as a query of its own. The taxon is by default the whole query's best species."""
    from assign.chimera import find_splice

    progress = progress or silent
    identifier = _for_scanning(identifier)
    quick = _for_scanning(identifier, engine="place")
    [whole] = quick.identify_batch([query])
    found = Scan(query.id, len(query.sequence))
    if not whole.marker or not (whole.lineage or taxon_id):
        return replace(found, problem=_reason(whole))
    taxon = identifier.reference.taxon(taxon_id or [*whole.lineage.values()][-1].taxon_id)
    found.taxon, found.rank = taxon.name, taxon.rank

    def assign(using: "Identifier", spans: list[tuple[int, int]]) -> list[Identification]:
        results: list[Identification] = []
        for some in batches(spans, using.batch_size):
            progress("Scanning", len(results), len(spans))
            pieces = [Query(query.id, query.sequence[start:end]) for start, end in some]
            results += using.identify_batch(pieces, progress)
        return results

    # The chimera check has windows of its own, so that the flag does not depend on what is shown.
    usual = _windows(found.length, WINDOW, STEP)
    pieces = assign(quick, usual)
    found.splice = find_splice(quick, query.sequence, whole, usual, pieces)
    if fragments:
        spans = [span for fragment in fragments if (span := _locate(fragment, query.sequence, whole))]
    else:
        spans = _windows(found.length, window, step)
    if spans != usual or identifier is not quick:
        pieces = assign(identifier, spans)
    found.windows = [_describe(*pair, taxon.id, taxon.rank) for pair in zip(spans, pieces, strict=True)]
    if not spans:
        found.problem = "The sequence covers none of the fragments."
    return found


def scan_all(
    identifier: "Identifier", queries: Iterable[Query], taxon_id: int | None = None, **stretches: Any
) -> Iterator[Scan]:
    """`scan` for each query, in order, on every thread. Close the iterator to cancel."""
    work = partial(scan, _for_scanning(identifier), taxon_id=taxon_id, **stretches)
    return map_threads(work, queries, identifier.threads)


def _for_scanning(identifier: "Identifier", **changes: Any) -> "Identifier":
    settings = replace(identifier.settings, membership=False, tree_posterior=True, **changes)
    return identifier if settings == identifier.settings else identifier.with_settings(settings)


def parse_fragments(text: str) -> list[Fragment]:
    """Ranges and primer pairs, such as "1-120, 100-250, Leray"."""
    fragments: list[Fragment] = []
    for part in filter(None, map(str.strip, re.split("[,;]", text))):
        if bounds := re.fullmatch(r"(\d{1,9})\s*(?:[-–:]|\.\.)\s*(\d{1,9})", part):
            first, last = map(int, bounds.groups())
            if not 1 <= first <= last:
                raise InputError(f"fragment {part!r}: give the first base, counted from 1, then the last")
            fragments.append((first, last))
        elif part[0].isdigit():
            raise InputError(f"fragment {part!r}: write ranges as in 1-120,100-250")
        else:
            find_amplicon(part)
            fragments.append(part)
    return fragments


def _windows(length: int, width: int, step: int) -> list[tuple[int, int]]:
    """Slices a step apart, the last of which ends with the sequence."""
    last = max(length - width, 0)
    return [(start, min(start + width, length)) for start in (*range(0, last, step), last)]


def _locate(fragment: Fragment, sequence: str, whole: Identification) -> tuple[int, int] | None:
    if not isinstance(fragment, str):
        return (fragment[0] - 1, min(fragment[1], len(sequence))) if fragment[0] <= len(sequence) else None
    from refdb.markers.locate_amplicon import amplicon_spans

    marker, amplicon = find_amplicon(fragment)
    if marker.name != whole.marker or not (span := amplicon_spans(marker, amplicon, [whole.sequence])[0]):
        return None
    forward = whole.strand != "-"
    primer = max((sequence if forward else reverse_complement(sequence)).find(whole.sequence), 0)
    start, end = span[0] + primer, span[1] + primer
    return (start, end) if forward else (len(sequence) - end, len(sequence) - start)


def _describe(span: tuple[int, int], result: Identification, taxon_id: int, rank: str) -> Window:
    window = Window(span[0] + 1, span[1], identity=result.identity)
    if not result.tree_posterior:
        return replace(window, note=_reason(result))
    rivals = [call for call in result.tree_posterior if call.rank == rank]
    window = replace(window, p=next((call.p for call in rivals if call.taxon_id == taxon_id), 0.0))
    if (best := max(rivals, key=lambda call: call.p, default=None)) and best.p >= _WORTH_NAMING:
        window = replace(window, best=best.taxon, best_p=best.p)
    if result.tree_error is not None:
        window = replace(
            window, note=next((n.message for n in result.warnings if n.code == "not_converged"), None)
        )
    return window


def _reason(result: Identification) -> str:
    if result.verdict == "unusable":
        return " ".join(warning.message for warning in result.warnings)
    if result.contaminant:
        return f"It matches {result.contaminant[1]} in the contaminant panel."
    return "Too few references match it to build a tree." if result.lineage else "No reference matches it."
