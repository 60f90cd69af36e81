"""Find the stretch of a barcode that a primer pair would amplify, whether or not it has the primer sites."""

from collections.abc import Sequence

from refdb.markers import Amplicon, Marker
from refdb.markers.locate import align_to_profile, is_match, position_of, within_loop
from refdb.markers.profile import profile_of

_ANCHOR = 10  # sites into the primer, where a block is sure to be clear of the amplicon's insertions
_SHORTFALL = 0.1  # the share of an amplicon that a sequence may lack at its ends


def amplicon_spans(
    marker: Marker, amplicon: Amplicon, sequences: Sequence[str]
) -> list[tuple[int, int] | None]:
    """The slice of each oriented barcode between the primers, or None if it lacks over a tenth of that."""
    profile = profile_of(marker)
    chains = align_to_profile(profile, sequences)
    first, last = profile.start + amplicon.start, profile.start + amplicon.end
    spans: list[tuple[int, int] | None] = []
    for number, sequence in enumerate(sequences):
        blocks = chains.blocks_of(number)
        if not is_match(float(chains.scores[number]), len(sequence)) or within_loop(marker, blocks):
            is_loop = amplicon == marker.loop and len(sequence) < marker.judged_from
            spans.append((0, len(sequence)) if is_loop else None)
            continue
        start = position_of(blocks, first - _ANCHOR)[0] + _ANCHOR
        end = position_of(blocks, last + _ANCHOR)[0] - _ANCHOR
        lacking = max(-start, 0) + max(end - len(sequence), 0)
        # A stored barcode has no flanks, so what looks like one is an insertion.
        start = max(start, 0) if amplicon.start else 0
        end = min(end, len(sequence)) if last < profile.end else len(sequence)
        spans.append((start, end) if start < end and lacking <= _SHORTFALL * (last - first) else None)
    return spans
