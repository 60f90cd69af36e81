"""Sanger reads: trim them by quality, and merge a specimen's reads into one sequence."""

import io
import struct
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import PurePath

from refdb import limits
from refdb.errors import InputError
from refdb.formats.dna import clean_sequence
from refdb.formats.source import Source
from refdb.records import Query
from refdb.sequence import encode, reverse_complement

TRIM_ERROR = 0.01  # the kept stretch is the one whose error probabilities stay furthest below this
SURE_QUALITY = 20  # a base with a lower Phred score becomes N
SHORTEST_READ = 20
SHORTEST_OVERLAP = 20
MOST_CONFLICT = 0.02  # the share of sure bases in which two reads of one specimen may differ

_ENTRY = struct.Struct(">16xI8x")  # of an ABIF directory: the size of its data


@dataclass(slots=True, frozen=True)
class Read:
    """Base calls with their Phred scores. A read that failed has none, and a `problem`."""

    path: str
    bases: str = ""
    qualities: Sequence[int] = ()
    problem: str | None = None

    @property
    def name(self) -> str:
        return PurePath(self.path).name

    def sure_bases(self) -> str:
        calls = zip(self.bases, self.qualities, strict=True)
        return "".join(base if quality >= SURE_QUALITY else "N" for base, quality in calls)

    def turned(self) -> "Read":
        return Read(self.path, reverse_complement(self.bases), self.qualities[::-1])


def read_trace(source: Source) -> Read:
    """The trimmed read of an ABIF file."""
    from Bio.SeqIO.AbiIO import AbiIterator

    try:
        content = source.whole(limits.TRACE_SIZE)
    except InputError as error:
        return Read(source.name, problem=str(error).removeprefix(f"{source.name}: "))
    try:
        _check_directory(content)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tags = next(AbiIterator(io.BytesIO(content))).annotations["abif_raw"]
    except Exception:  # Biopython fails in many ways on a damaged file
        return Read(source.name, problem="the trace is damaged or cut short")
    calls, scores = tags.get("PBAS2"), tags.get("PCON2")
    if not isinstance(calls, bytes) or not isinstance(scores, bytes) or not any(scores):
        return Read(source.name, problem="the trace has no base calls with quality scores")
    bases, _ = clean_sequence(calls.decode("ascii", "replace"))
    if len(bases) != len(scores) or len(bases) > limits.QUERY_LENGTH:
        return Read(source.name, problem="the trace's base calls are damaged")
    return trimmed(
        Read(source.name, bases, [0 if b == "N" else q for b, q in zip(bases, scores, strict=True)])
    )


def _check_directory(content: bytes) -> None:
    """Biopython trusts the directory, and would read one entry, or one block of data, without end."""
    size, count, _, start = struct.unpack_from(">H3I", content, 16)
    entries = content[start : start + size * count]
    if size != _ENTRY.size or len(entries) != size * count:
        raise ValueError("the directory does not fit the file")
    if sum(data for (data,) in _ENTRY.iter_unpack(entries)) > 2 * len(content):
        raise ValueError("the entries claim more data than the file holds")


def trimmed(read: Read) -> Read:
    """Mott's trimming: the stretch with the largest sum of `TRIM_ERROR` less each error probability."""
    best, kept, total, start = 0.0, slice(0), 0.0, 0
    for at, quality in enumerate(read.qualities):
        # The cap keeps one dye blob or N from cutting a good read in two.
        total += TRIM_ERROR - min(10 ** (-quality / 10), 10 * TRIM_ERROR)
        if total <= 0:
            total, start = 0.0, at + 1
        elif total > best:
            best, kept = total, slice(start, at + 1)
    if len(read.bases[kept]) < SHORTEST_READ:
        return Read(read.path, problem=f"the trace has no stretch of {SHORTEST_READ} good bases")
    return Read(read.path, read.bases[kept], read.qualities[kept])


def merged(first: Read, second: Read) -> Read | None:
    """One read on the strand of `first`, or None if the two do not overlap or contradict each other."""
    from refdb.search.pairwise import align

    strands = [(align(encode(first.bases), encode(read.bases)), read) for read in (second.turned(), second)]
    alignment, second = max(strands, key=lambda strand: strand[0].score)
    blocks = alignment.blocks.tolist()
    if sum(length for *_, length in blocks) < SHORTEST_OVERLAP:
        return None
    one, other = (list(zip(read.bases, read.qualities, strict=True)) for read in (first, second))
    calls = max(one[: blocks[0][0]], other[: blocks[0][1]], key=len)
    conflicts = compared = 0
    for (i, j, length), following in zip_longest(blocks, blocks[1:]):
        for a, b in zip(one[i : i + length], other[j : j + length], strict=True):
            calls.append(_consensus(a, b))
            if min(a[1], b[1]) >= SURE_QUALITY:
                compared += 1
                conflicts += a[0] != b[0] and a[0] in "ACGT" and b[0] in "ACGT"
        i, j = i + length, j + length
        if following is None:
            calls += one[i:] if len(one) - i >= len(other) - j else other[j:]
        else:  # the reads differ in length here; the one that is cleaner around the gap is believed
            sides = ((one, i, following[0]), (other, j, following[1]))
            read, start, end = max(sides, key=lambda side: _lowest_quality(*side))
            calls += read[start:end]
    if not compared or conflicts > MOST_CONFLICT * compared:
        return None
    return Read(first.path, "".join(base for base, _ in calls), [quality for _, quality in calls])


def _consensus(one: tuple[str, int], other: tuple[str, int]) -> tuple[str, int]:
    """Scores add where two calls agree. Where they differ, the better call keeps only its lead."""
    if one[0] == other[0]:
        return one[0], one[1] + other[1]
    return max(one, other, key=lambda call: call[1])[0], abs(one[1] - other[1])


def _lowest_quality(calls: list[tuple[str, int]], start: int, end: int) -> int:
    """Around a gap, out to the ends of the runs of one base that it could slide along."""
    start, end = max(start - 1, 0), min(end, len(calls) - 1)
    while start and calls[start - 1][0] == calls[start][0]:
        start -= 1
    while end + 1 < len(calls) and calls[end + 1][0] == calls[end][0]:
        end += 1
    return min(quality for _, quality in calls[max(start - 1, 0) : end + 2])


def specimen_queries(specimen: str, reads: Sequence[Read]) -> list[Query]:
    """One query for a specimen's reads. Reads that cannot be merged stay apart, under their own names."""
    good = [read for read in reads if not read.problem]
    failures = tuple(f"{read.name}: {read.problem}" for read in reads if read.problem)
    if not good:
        return [Query(specimen, "", "; ".join(failures))]
    whole = good[0]
    for read in good[1:]:
        if (joined := merged(whole, read)) is None:
            note = f"the reads of {specimen} do not overlap or disagree, so each has its own row"
            return [Query(PurePath(one.path).stem, one.sure_bases(), notes=(note, *failures)) for one in good]
        whole = joined
    note = (
        f"merged from {' and '.join(read.name for read in good)}"
        if good[1:]
        else f"one read only: {whole.name}"
    )
    return [Query(specimen, whole.sure_bases().strip("N"), notes=(note, *failures))]
