"""From records as their sources give them to barcodes: cut out, oriented, trimmed and checked."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from refdb.markers import BUILT_IN, Marker, get_marker
from refdb.markers.coding import find_faults
from refdb.markers.genetic_codes import genetic_code
from refdb.markers.locate import align_to_profile, is_match, position_of, within_loop
from refdb.markers.primers import Trimmed, trim_primers
from refdb.markers.profile import Profile, profile_of
from refdb.markers.strands import orient_together
from refdb.records import Skipped, SourceRecord
from refdb.sequence import encode, reverse_complement

_GENOME = 10_000  # bases; a record this long may be a circle that was opened inside the barcode
_PLAIN_MATCH = 0.25  # bits a base; the other strand of such a sequence needs no look
_FAINT_MATCH = 0.2  # bits a base; a short fragment that reaches this has the benefit of the doubt
_CODING_SLACK = 30  # bases that a coding barcode may have gained near an end
_FLANK_PROOF = 6  # aligned bases that show a flank to be one
_LOOP_END = 5  # sites at each end of a loop that tell its strand
_LOOP_CHANCE = 2 * _LOOP_END * math.log2(1 / 4)
_LOOP_EVIDENCE = 2.0  # bits, above both chance and the strand given


class _Located(NamedTuple):
    sequence: str  # on the strand that fits the profile better
    score: float
    blocks: list[list[int]]

    @property
    def matches(self) -> bool:
        return is_match(self.score, len(self.sequence))


def extract_barcodes(
    marker: str | Marker, records: Sequence[SourceRecord], guides: Sequence[str] = ()
) -> list[SourceRecord | Skipped]:
    """For each record in order, a copy that holds just the barcode, or the reason why it has none.

    A generic marker's records are turned to the strand of `guides`, some sequences already stored for it.
    """
    marker = get_marker(marker) if isinstance(marker, str) else marker
    sequences = [record.sequence for record in records]
    if marker.built_in:
        barcodes, reasons = _cut_out(marker, trim_primers(sequences))
    else:
        barcodes, reasons = orient_together(sequences, guides), {}
    if marker.coding:
        codes = [record.genetic_code or genetic_code(record.lineage.values()) for record in records]
        for number, fault in enumerate(find_faults(align_to_profile(profile_of(marker), barcodes), codes)):
            if fault and fault.certain_stop:
                reasons.setdefault(number, f"a pseudogene or a read error: {fault.message}")
    results: list[SourceRecord | Skipped] = []
    for number, (record, barcode) in enumerate(zip(records, barcodes, strict=True)):
        called = len(barcode) - barcode.count("N")
        if called < marker.min_length:
            reasons[number] = f"too short: {called} bases, and {marker.name} needs {marker.min_length}"
        if number in reasons:
            results.append(Skipped(record.accession, reasons[number], record.origin))
        else:
            results.append(record if barcode == record.sequence else replace(record, sequence=barcode))
    return results


def _cut_out(marker: Marker, reads: list[Trimmed]) -> tuple[list[str], dict[int, str]]:
    """The barcodes, and the reasons for refusal by place in the list."""
    profile = profile_of(marker)
    sequences = [read.sequence for read in reads]
    loop_primers = {marker.loop.forward, marker.loop.reverse} if marker.loop else None
    barcodes, unmatched, reasons = [], [], {}
    for number, located in enumerate(_locate(profile, sequences)):
        if len(located.sequence) >= _GENOME:
            half = len(located.sequence) // 2
            (reopened,) = _locate(profile, [located.sequence[half:] + located.sequence[:half]])
            located = reopened if reopened.score > located.score + 1 else located
        # A loop folds on itself, so it resembles the profile on the wrong strand too.
        if located.matches and not within_loop(marker, located.blocks):
            barcodes.append(_without_flanks(profile, located).strip("N"))
            continue
        barcodes.append(_orient_loop(marker, sequences[number].strip("N")))
        unmatched.append(number)
        length = len(barcodes[-1])
        judged = length >= marker.judged_from and set(reads[number].primers) != loop_primers
        if judged and not located.matches and located.score < _FAINT_MATCH * length:
            reasons[number] = f"wrong marker: the sequence holds no {marker.name} barcode"
    for other in BUILT_IN:
        if other is not marker and unmatched:
            others = _locate(profile_of(other), [sequences[number] for number in unmatched])
            for number, located in zip(unmatched, others, strict=True):
                if located.matches:
                    reasons[number] = f"wrong marker: the sequence is {other.name}, not {marker.name}"
    return barcodes, reasons


def _locate(profile: Profile, sequences: Sequence[str]) -> list[_Located]:
    forward = align_to_profile(profile, sequences)
    scores = forward.scores.tolist()
    located = [_Located(sequence, scores[i], forward.blocks_of(i)) for i, sequence in enumerate(sequences)]
    doubtful = np.flatnonzero(forward.scores < 40 + _PLAIN_MATCH * np.diff(forward.bounds)).tolist()
    turned = [reverse_complement(sequences[number]) for number in doubtful]
    reverse = align_to_profile(profile, turned)
    for place, (number, score) in enumerate(zip(doubtful, reverse.scores.tolist(), strict=True)):
        if score > scores[number]:
            located[number] = _Located(turned[place], score, reverse.blocks_of(place))
    return located


def _without_flanks(profile: Profile, located: _Located) -> str:
    """Cut where the alignment runs on into a flank, or where no insertion could explain the excess."""
    sequence, _, blocks = located
    slack = _CODING_SLACK if profile.coding else profile.longest_insertion
    start, _ = position_of(blocks, profile.start)
    end, _ = position_of(blocks, profile.end)
    excess = len(sequence) - end
    if start <= slack and position_of(blocks, profile.start - min(start, _FLANK_PROOF))[1]:
        start = 0
    if excess <= slack and position_of(blocks, profile.end + min(excess, _FLANK_PROOF))[1]:
        end = len(sequence)
    return sequence[max(start, 0) : max(end, 0)]


def _orient_loop(marker: Marker, sequence: str) -> str:
    """A loop's two ends pair with each other, and are conserved enough to tell its strand."""
    if marker.loop is None or len(sequence) < 2 * _LOOP_END:
        return sequence
    profile = profile_of(marker)
    sites = np.r_[
        marker.loop.start : marker.loop.start + _LOOP_END, marker.loop.end - _LOOP_END : marker.loop.end
    ]

    def fit(strand: str) -> float:
        return float(
            profile.scores[profile.start + sites, encode(strand[:_LOOP_END] + strand[-_LOOP_END:])].sum()
        )

    turned = reverse_complement(sequence)
    return turned if fit(turned) > max(fit(sequence), _LOOP_CHANCE) + _LOOP_EVIDENCE else sequence
