#!/usr/bin/env python3
"""Train the built-in calibration networks, and write assign/calibration/builtin.npz.

The cases are left out of the *reference* side of each data set's seed-1 split, so no query that the docs
report on, and no record of an absent species, is ever seen. docs/assignment.md credits the data.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from splits import marker_of, split

from assign.calibration.cases import NOTHING, Cases, draw_cases, draw_windows
from assign.calibration.features import IS_TRNL
from assign.calibration.fit import CASES_AT_ONCE, Choices, choice_probabilities, choices_by_rank, join_choices
from assign.calibration.network import BUILT_IN, INTRONS, LOOPS, USUAL, Networks
from assign.library import Library
from refdb.ingest import import_files
from refdb.parallel import map_threads
from refdb.ranks import FAMILY, GENUS, ORDER, PHYLUM, SPECIES
from refdb.reference import Reference
from refdb.search.variation import nearest_species

WHOLE_CASES = {
    "coi_arthropods": 48_000,
    "coi_butterflies": 12_000,
    "coi_flies_205bp": 12_000,
    "trnl_intron": 9_000,
    "trnl_p6": 6_000,
}
PARTS, KNOWN_PER_PART = 700, 24
UNITS, SUMMARIES = 48, 23
CASES_PER_STEP, LEARNING_RATE = 256, 4e-3
# For each family: epochs, weight decay, and one in how many COI cases it learns from. The trnL sets have few
# species, so their fits are held stiffer.
RECIPES = {USUAL: (24, 0.25, 1), INTRONS: (8, 1.5, 8), LOOPS: (14, 3.5, 8)}


def parts_of(library: Library, rng: np.random.Generator) -> Iterator[tuple[Library, Cases]]:
    """Small references, from one species up, each thinly sampled from one group.

    Their queries are specimens that they lack: of their own species, of the group's others, and now and then
    of anything at all. Leaving records out of so few would give away what was left out.
    """
    index = library.index
    lineages = index.taxa.lineages[index.entry_taxa]
    species = lineages[:, SPECIES]
    named = np.unique(species[species >= 0])
    nearest = nearest_species(index, named).species
    sampled = np.unique(species[(species >= 0) & (library.depths[species] > 1)])
    for _ in range(PARTS):
        rank, first = rng.choice([PHYLUM, ORDER, FAMILY, GENUS]), rng.choice(sampled)
        inside = (lineages[:, rank] == index.taxa.lineages[first, rank]) & (species >= 0) & (species != first)
        others = rng.permutation(np.unique(species[inside]))
        size = min(int(np.exp(6 * rng.random() ** 1.5)) - 1, len(others) * 2 // 3)
        kept = np.isin(species, [first, *others[:size]])
        chance = np.minimum(np.exp(rng.uniform(0, 4)) / library.depths[species], 0.7)
        specimens = (rng.binomial(index.specimens, chance) * kept).astype(np.int32)
        spare = index.specimens > specimens
        listed = np.intersect1d(species[specimens > 0], species[spare])
        if len(others) == 0 or len(listed) == 0:
            continue
        known = min(KNOWN_PER_PART, 12 * len(listed))
        # Half of the novel queries are look-alikes: the nearest other species of a listed one.
        alike = np.isin(others[size:], nearest[np.searchsorted(named, listed)])
        odds = 1 + alike * len(alike) / max(alike.sum(), 1)
        drawn = [*rng.choice(listed, known), *rng.choice(others[size:], known // 2, p=odds / odds.sum())]
        entries = [rng.choice(np.flatnonzero(spare & (species == each))) for each in drawn]
        entries = np.array([*entries, *rng.choice(np.flatnonzero(~kept), rng.poisson(known / 6))], np.int64)
        cases = Cases(entries, np.full(len(entries), NOTHING), draw_windows(index, entries, rng, 0.3))
        yield replace(library, scope=index.scope(specimens)), cases


def collect(name: str, folder: Path, rng: np.random.Generator, first_case: int) -> list[list[Choices]]:
    with Reference.open(folder / "ref.db", create=True) as reference:
        import_files(reference, [split(name, folder) / "ref.fasta"], marker_of(name))
        library = Library.load(reference, marker_of(name))
    jobs = list(parts_of(library, rng))
    wanted = WHOLE_CASES[name]
    while wanted:
        cases = draw_cases(library.index, library.index.specimens, wanted, rng)
        wanted -= len(cases.entries)
        jobs.append((library, cases))
    pieces = [
        (part, cases.take(slice(start, start + CASES_AT_ONCE)))
        for part, cases in jobs
        for start in range(0, len(cases.entries), CASES_AT_ONCE)
    ]

    def assess(number: int) -> list[Choices]:
        part, cases = pieces[number]
        candidates, truth = part.assess_cases(cases).candidates, cases.lineages(part.index)
        return choices_by_rank(
            candidates.features, candidates.taxa, truth, first_case + number * CASES_AT_ONCE
        )

    return list(map_threads(assess, range(len(pieces))))


def train(choices: Choices, epochs: int, decay: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Minimise the cases' cross-entropy by AdamW, and return the three layers, biases in their last rows."""
    mean, spread = choices.inputs.mean(axis=0), np.maximum(choices.inputs.std(axis=0), 0.02)
    inputs = (choices.inputs - mean) / spread
    shapes = ((len(mean) + 1, UNITS), (UNITS + 1, SUMMARIES), (SUMMARIES + 1, 1))
    layers = [(rng.normal(size=shape) / np.sqrt(shape[0])).astype(np.float32) for shape in shapes]
    moments = [[np.zeros_like(layer), np.zeros_like(layer)] for layer in layers]
    firsts = np.flatnonzero(np.diff(choices.cases, prepend=-1))
    sizes = np.diff(firsts, append=len(inputs))
    steps = epochs * (len(firsts) // CASES_PER_STEP)
    for step in range(1, steps + 1):
        drawn = rng.integers(len(firsts), size=CASES_PER_STEP)
        starts = np.cumsum(sizes[drawn]) - sizes[drawn]
        rows = np.arange(sizes[drawn].sum()) + np.repeat(firsts[drawn] - starts, sizes[drawn])
        levels = [inputs[rows]]
        for layer in layers[:-1]:
            levels.append(np.maximum(levels[-1] @ layer[:-1] + layer[-1], 0))
        p, _ = choice_probabilities((levels[-1] @ layers[-1][:-1] + layers[-1][-1])[:, 0], starts)
        error = ((p - choices.right[rows]) / CASES_PER_STEP).astype(np.float32)[:, None]
        rate = LEARNING_RATE * (1 - step / steps)
        for layer, level, (first, second) in zip(layers[::-1], levels[::-1], moments[::-1], strict=True):
            gradient = np.vstack([level.T @ error, error.sum(axis=0)])
            error = (error @ layer[:-1].T) * (level > 0)
            first += 0.1 * (gradient - first)
            second += 0.002 * (gradient**2 - second)
            layer -= rate * (first / (1 - 0.9**step)) / (np.sqrt(second / (1 - 0.998**step)) + 1e-7)
            layer[:-1] *= 1 - rate * decay
    layers[0][:-1] /= spread[:, None]
    layers[0][:-1][choices.inputs.std(axis=0) == 0] = 0
    layers[0][-1] -= mean @ layers[0][:-1]
    # With last weights of ±1, a reference's own fit changes each summary's share by a like proportion.
    last = layers[2][:, 0]
    return [layers[0], layers[1] * np.abs(last[:-1]), np.append(np.sign(last[:-1]), last[-1])]


def thinned(choices: Choices, thinning: int) -> Choices:
    kept = (choices.inputs[:, IS_TRNL] == 1) | (choices.cases % thinning == 0)
    return Choices(*(field[kept] for field in choices))


def train_networks(by_rank: list[Choices], rng: np.random.Generator) -> Networks:
    """Species and genus get a network each. The ranks above, with few wrong calls, share one."""
    *above, genus, species = by_rank
    apart = [choices._replace(cases=choices.cases + (rank << 40)) for rank, choices in enumerate(above)]
    families = []
    for epochs, decay, thinning in RECIPES.values():
        shared, *own = (
            train(thinned(choices, thinning), epochs, decay, rng)
            for choices in (join_choices(apart), genus, species)
        )
        families.append([np.stack(layer) for layer in zip(*[shared] * len(above), *own, strict=True)])
    return Networks(*map(np.stack, zip(*families, strict=True)))


def main() -> None:
    rng, pieces = np.random.default_rng(101), []
    for name in WHOLE_CASES:
        with tempfile.TemporaryDirectory() as folder:
            pieces += collect(name, Path(folder), rng, len(pieces) * CASES_AT_ONCE)
        print(f"{name}: cases collected")
    networks = train_networks([join_choices(rank) for rank in zip(*pieces, strict=True)], rng)
    np.savez_compressed(BUILT_IN, **networks._asdict())


if __name__ == "__main__":
    main()
