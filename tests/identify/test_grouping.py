import csv
import io
import random

from assign.grouping import group_unidentified
from assign.results import Identification
from refdb.sequence import reverse_complement


def mutant(rng, sequence, changes):
    bases = list(sequence)
    for site in rng.sample(range(len(bases)), changes):
        bases[site] = rng.choice([base for base in "ACGT" if base != bases[site]])
    return "".join(bases)


def test_groups_are_those_of_plain_single_linkage():
    rng = random.Random(1)
    root = "".join(rng.choices("ACGT", k=600))
    sequences = [mutant(rng, root, 25) for _ in range(6)]
    for _ in range(150):
        sequences.append(mutant(rng, rng.choice(sequences), rng.choice([0, 1, 2, 3, 9, 20])))
    plain = list(range(len(sequences)))
    for a, first in enumerate(sequences):
        for b, second in enumerate(sequences[:a]):
            if sum(x != y for x, y in zip(first, second, strict=True)) <= 12:
                plain = [plain[a] if group == plain[b] else group for group in plain]
    read = [rng.choice([sequence, reverse_complement(sequence)]) for sequence in sequences]
    labels = group_unidentified([Identification("q", "no_match", sequence) for sequence in read])
    assert 6 < len(set(plain)) == len(set(labels)) == len(set(zip(plain, labels, strict=True)))


def test_only_unidentified_specimens_get_a_group():
    verdicts = ["identified", "higher_rank", "unusable", "contaminant", "no_match", "probable"]
    results = [Identification("q", verdict, "ACGTTGCAAGGCTTAGCATCGGATCTA") for verdict in verdicts]
    assert group_unidentified(results) == [None, "G1", None, None, "G1", None]
    assert group_unidentified(results[:1]) == [None]


def test_the_command_adds_the_column(conspec, demo_db):
    rng = random.Random(2)
    unknown, other = ("".join(rng.choices("ACGT", k=658)) for _ in range(2))
    fasta = "".join(f">s\n{sequence}\n" for sequence in (unknown, other, mutant(rng, unknown, 4)))
    output = conspec("identify", "-", "--db", demo_db, "--group", "--format", "csv", stdin=fasta).stdout
    assert [row["group"] for row in csv.DictReader(io.StringIO(output))] == ["G1", "G2", "G1"]
