"""The membership statistic against known values, and its run-to-run error and CPU time at ten references."""

import gzip
import json
import random
import time
from collections import defaultdict

import numpy as np
from splits import SHARED

from assign.membership.conspecifics import Conspecifics
from assign.membership.judgement import judge
from assign.membership.patterns import Model, find_patterns
from assign.membership.statistic import Effort, sample
from assign.settings import Settings
from refdb.sequence import encode

RUNS = 30
REAL_CASES = 40


def with_transitions(background, positions):
    bases = list(background)
    for position in positions:
        bases[position] = "GTAC"["ACGT".index(bases[position])]
    return "".join(bases)


def repeated(query, references, model):
    """The mean statistic, its standard deviation over seeds, and milliseconds for each whole test."""
    conspecifics = Conspecifics((sequence, None) for sequence in references)
    judge("", query, "", conspecifics, Settings())
    start = time.thread_time()
    tests = [judge("", query, "", conspecifics, Settings(model=model, seed=seed)) for seed in range(RUNS)]
    elapsed = time.thread_time() - start
    statistics = [test.statistic for test in tests]
    return np.mean(statistics), np.std(statistics, ddof=1), 1000 * elapsed / RUNS


def known_cases():
    print(f"{'case':38}known   long default     sd     ms")
    background = "".join(random.Random(1).choices("ACGT", k=658))
    for case in json.loads((SHARED / "bench/membership_exact.json").read_text()):
        sequences = [with_transitions(background, each) for each in (case["query"], *case["references"])]
        patterns = find_patterns(np.array([encode(sequence) for sequence in sequences]))
        long_chain, _ = sample(patterns, Model(), 1, Effort(first=30_000, most=0))
        figures = (case["statistic"], long_chain.statistic, *repeated(sequences[0], sequences[1:], "jc"))
        print(f"{case['case']:36}" + "".join(f"{figure:7.2f}" for figure in figures))


def real_cases():
    """Errors and times for ten butterflies of a species and one more, where the statistic is in (0, 6)."""
    members = defaultdict(list)
    with gzip.open(SHARED / "data/coi_butterflies.fasta.gz", "rt") as lines:
        for title, sequence in zip(lines, lines, strict=True):
            members[title.rpartition(",")[2]].append(sequence.strip())
    rng, rows = random.Random(1), []
    deep = [sequences for sequences in members.values() if len(sequences) > 10]
    while len(rows) < REAL_CASES:
        query, *references = rng.sample(rng.choice(deep), 11)
        if 0 < (figures := repeated(query, references, "hky"))[0] < 6:
            rows.append(figures)
    return np.array(rows).T[1:]


def ten_references():
    """Mean milliseconds for a test, and the root mean square of its run-to-run error."""
    errors, times = real_cases()
    return times.mean(), np.sqrt(np.mean(errors**2))


if __name__ == "__main__":
    known_cases()
    errors, times = real_cases()
    print(f"{REAL_CASES} butterfly cases with a statistic between 0 and 6, over {RUNS} seeds:")
    print(f"  sd: root mean square {np.sqrt(np.mean(errors**2)):.3f}, largest {errors.max():.3f},", end=" ")
    print(f"{sum(errors > 0.15)} above 0.15\n  ms: mean {times.mean():.1f}, largest {times.max():.1f}")
