"""Get queries ready to search: trim their primers, and set aside those that cannot be used."""

from collections.abc import Sequence

from assign.notices import Notice
from assign.results import Identification
from refdb.markers.primers import trim_primers
from refdb.records import Query

_LEAST_KNOWN_SHARE = 0.5
_WITHOUT_PLAIN_BASES = str.maketrans("", "", "ACGT")


def clean_queries(queries: Sequence[Query], shortest: int) -> list[Identification]:
    """A result for each query: `unusable`, or `no_match` until a search finds better."""
    trimmed = trim_primers(["" if query.problem else query.sequence for query in queries])
    results = []
    for query, (sequence, primers) in zip(queries, trimmed, strict=True):
        result = Identification(query.id, "no_match", sequence.strip("N"))
        if query.notes:
            result.warnings += [Notice("read", note) for note in query.notes]
        if primers:
            result.warnings.append(Notice("primers_trimmed", f"Trimmed {' and '.join(primers)}."))
        if problem := query.problem or _problem(result.sequence, shortest):
            result.verdict = "unusable"
            result.warnings.insert(0, Notice("unusable", problem))
        results.append(result)
    return results


def _problem(sequence: str, shortest: int) -> str | None:
    known = len(sequence) - len(sequence.translate(_WITHOUT_PLAIN_BASES))
    if known < shortest:
        return f"too short: {known} known bases, where {shortest} are needed"
    if known < _LEAST_KNOWN_SHARE * len(sequence):
        return f"too poor: {len(sequence) - known} of its {len(sequence)} bases are ambiguous"
    return None
