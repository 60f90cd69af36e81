"""Plain twins of the tree kernels, and simulated alignments."""

import math
import re

import numpy as np

from assign.trees.newick import newick
from refdb.ranks import GENUS, NO_TAXON, RANK_COUNT


def parse(shape, leaves):
    """A tree as nested lists of (child, length), by way of its Newick text."""
    stack = [[]]
    for opening, leaf, length in re.findall(r"(\()|(?:t(\d+)|\)):([^,()]+)", as_text(shape, leaves)):
        if opening:
            stack.append([])
        else:
            child = int(leaf) if leaf else stack.pop()
            stack[-1].append((child, float(length)))
    return stack[-1]


def as_text(shape, leaves):
    return newick(shape, [f"t{leaf}" for leaf in range(leaves)])


def clades(node):
    """The leaves under each edge, ending with all of them."""
    if isinstance(node, int):
        return [frozenset([node])]
    below = [clades(child) for child, _ in node]
    return [clade for some in below for clade in some] + [frozenset().union(*(some[-1] for some in below))]


def obeys(tree, lineages):
    """Whether an edge parts each taxon from the homologues that name another at its rank or above."""
    sides = clades(tree)
    for lineage in lineages:
        for rank in np.flatnonzero(lineage != NO_TAXON):
            differs = (lineages != lineage) & (lineages != NO_TAXON) & (lineage != NO_TAXON)
            inside = set(np.flatnonzero(lineages[:, rank] == lineage[rank]) + 1)
            outside = set(np.flatnonzero(differs[:, : rank + 1].any(axis=1)) + 1)
            pairs = ((inside, outside), (outside, inside))
            if not any(one <= side and not other & side for side in sides for one, other in pairs):
                return False
    return True


def log_likelihood(tree, alignment, exchange, frequencies, rates):
    q = exchange * frequencies * (1 - np.eye(4))
    q -= np.diag(q.sum(axis=1))
    values, vectors = np.linalg.eig(q / -(frequencies @ q.diagonal()))

    def partial(node, rate):
        if isinstance(node, int):
            codes = np.where(alignment[node] == 0, 15, alignment[node])
            return np.array([codes >> base & 1 for base in range(4)], float)
        moved = (
            (vectors * np.exp(values * rate * length) @ np.linalg.inv(vectors)).real @ partial(child, rate)
            for child, length in node
        )
        return math.prod(moved)

    return np.log(np.mean([frequencies @ partial(tree, rate) for rate in rates], axis=0)).sum()


def lineages_of(*rows):
    """Lineages in one family, from (genus, species, subspecies); None or nothing leaves a rank unnamed."""
    lineages = np.full((len(rows), RANK_COUNT), NO_TAXON, np.int32)
    lineages[:, :GENUS] = np.arange(GENUS)
    numbers = {}
    for lineage, row in zip(lineages, rows, strict=True):
        for rank, name in enumerate(row, GENUS):
            if name is not None:
                lineage[rank] = numbers.setdefault((rank, name), GENUS + len(numbers))
    return lineages


def mutate(random, sequence, count):
    """Transitions at `count` of the third positions."""
    changed = sequence.copy()
    sites = 3 * random.choice(len(sequence) // 3, count, replace=False)
    changed[sites] = (changed[sites] << 2 | changed[sites] >> 2) & 15
    return changed


def family(random, length=600, genera=3, species=3, specimens=2, apart=(25, 8, 1)):
    """Sequences that follow their taxonomy, and their lineages."""
    root = (1 << random.integers(4, size=length)).astype(np.uint8)
    rows, names = [], []
    for genus in range(genera):
        of_genus = mutate(random, root, apart[0])
        for one in range(species):
            of_species = mutate(random, of_genus, apart[1])
            rows += [mutate(random, of_species, apart[2]) for _ in range(specimens)]
            names += [(genus, (genus, one))] * specimens
    return np.array(rows), lineages_of(*names)
