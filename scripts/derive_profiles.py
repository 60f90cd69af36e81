"""Derive the built-in markers' profiles, refdb/markers/COI.tsv and trnL.tsv, from published sequences.

    python scripts/derive_profiles.py ../shared

A typical sequence fixes the sites. All are aligned to it, then again to the profile that they gave.
A group weighs as the square root of its size, so that vertebrates and flowering plants do not drown the rest.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser
from xopen import xopen

import refdb.markers
from refdb.markers import COI, TRNL
from refdb.markers.locate import align_to_profile
from refdb.markers.profile import frequencies_of, make_profile
from refdb.sequence import reverse_complement

ROUNDS = 4
CREDITS = {
    "COI": "one sequence of each order in COInr (Emese Meglecz, github.com/meglecz/mkCOInr, MIT)",
    "trnL": "RefSeq plastomes, as cut in github.com/ccbaumler/2023-dietary-plants (GPL-3)",
}


def read(path, group_pattern):
    with xopen(path) as stream:
        records = [(title, sequence.upper()) for title, sequence in SimpleFastaParser(stream)]
    groups = [match[1] if (match := re.search(group_pattern, title)) else "" for title, _ in records]
    sizes = Counter(groups)
    return [sequence for _, sequence in records], [sizes[group] ** -0.5 for group in groups]


def most_typical(sequences, candidates):
    """The candidate whose words of 10 bases are, on average, in most sequences."""

    def words(sequence):
        return {sequence[start : start + 10] for start in range(len(sequence) - 9)}

    counts = Counter(word for sequence in sequences for word in words(sequence))
    return max(candidates, key=lambda sequence: sum(counts[word] for word in words(sequence)))


def has_sites_in_place(sequence):
    """Whether a trnL intron has the length and the P6 loop that the marker's amplicons state."""
    intron, loop = TRNL.amplicons
    return (
        len(sequence) == intron.end
        and sequence[: loop.start].endswith(TRNL.primer(loop.forward).sequence)
        and sequence[loop.end :].startswith(reverse_complement(TRNL.primer(loop.reverse).sequence))
    )


def derive(marker, template, sequences, weights):
    frequencies = 0.7 * frequencies_of(template) + 0.075
    for _ in range(ROUNDS):
        profile = make_profile(marker, frequencies)
        chains = align_to_profile(profile, sequences)
        counts = np.zeros((len(profile.scores), 4))
        for number, (sequence, weight) in enumerate(zip(sequences, weights, strict=True)):
            if chains.scores[number] < 50:
                continue
            bases = weight * frequencies_of(sequence)
            for start, column, length in bridged(chains.blocks_of(number)):
                counts[column : column + length] += bases[start : start + length]
        # A site that few sequences align to says little about the rest.
        depth = counts.sum(axis=1, keepdims=True)
        counts += 0.25 * (depth.max() - depth) * counts.sum(axis=0) / counts.sum()
        counts = counts[profile.start : profile.end]
        frequencies = counts / counts.sum(axis=1, keepdims=True)
    return frequencies


def bridged(blocks):
    """Join blocks on one diagonal, or variable sites would count only where they happen to match."""
    joined = blocks[:1]
    for start, column, length in blocks[1:]:
        if start - column == joined[-1][0] - joined[-1][1]:
            joined[-1][2] = start + length - joined[-1][0]
        else:
            joined.append([start, column, length])
    return joined


def write(marker, frequencies):
    lines = [
        f"# Percent A, C, G and T at each site of the {marker.name} barcode, by scripts/derive_profiles.py.",
        f"# Counted over {CREDITS[marker.name]}.",
        *("\t".join(f"{100 * share:.0f}" for share in site) for site in frequencies),
    ]
    (Path(refdb.markers.__file__).parent / f"{marker.name}.tsv").write_text("\n".join(lines) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds data/ and formats/")
    folder = parser.parse_args().data

    sequences, weights = read(folder / "formats/coinr/one_seq_per_order_658.fas", r";[^;]*;([^;]*);")
    template = most_typical(sequences, [sequence for sequence in sequences if len(sequence) == 658])
    write(COI, derive(COI, template, sequences, weights))

    sequences, weights = read(folder / "data/trnl_intron_wide.fasta.gz", r",c:(\w+)")
    template = most_typical(sequences[::5], list(filter(has_sites_in_place, sequences)))
    write(TRNL, derive(TRNL, template, sequences, weights))


if __name__ == "__main__":
    main()
