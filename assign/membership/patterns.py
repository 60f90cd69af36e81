"""An alignment as the test sees it: its distinct columns, and a mutation model fitted to them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from refdb.sequence import ANY_BASE, NO_BASE, Codes

Floats = NDArray[np.float64]

BASES = np.array([1, 2, 4, 8], np.uint8)
_TRANSITIONS = (1 | 4, 2 | 8)
# Counts added before fitting, so that a short or invariant alignment gives an ordinary model.
_PRIOR_BASES, _PRIOR_TRANSITIONS, _PRIOR_TRANSVERSIONS = 5, 6, 2


@dataclass(frozen=True, slots=True)
class Patterns:
    """Row 0 is the query. A missing base is `ANY_BASE`."""

    columns: Codes  # [sequence, pattern], rarest first
    weights: Floats  # sites with each pattern

    @property
    def references(self) -> int:
        return len(self.columns) - 1

    @property
    def sites(self) -> int:
        return int(self.weights.sum())

    @property
    def mean_depth(self) -> float:
        """References with a base, on average over the sites."""
        return float(self.weights @ (self.columns[1:] != ANY_BASE).sum(axis=0)) / max(self.sites, 1)

    @property
    def segregating(self) -> int:
        """Sites at which no one base fits every reference."""
        return int(self.weights @ (np.bitwise_and.reduce(self.columns[1:]) == 0))


@dataclass(frozen=True, slots=True)
class Model:
    """HKY. Equal frequencies with kappa 1 make it Jukes-Cantor."""

    frequencies: tuple[float, float, float, float] = (0.25, 0.25, 0.25, 0.25)
    kappa: float = 1.0

    def decay_rates(self) -> tuple[float, float, float]:
        """Minus the eigenvalues at one substitution per site: between classes, in purines, in pyrimidines."""
        a, c, g, t = self.frequencies
        purines, pyrimidines = a + g, c + t
        rate = 0.5 / (purines * pyrimidines + self.kappa * (a * g + c * t))
        return rate, rate * (1 + purines * (self.kappa - 1)), rate * (1 + pyrimidines * (self.kappa - 1))


def with_gaps_unknown(codes: Codes) -> Codes:
    return np.where(codes == NO_BASE, np.uint8(ANY_BASE), codes)


def differences(alignment: Codes) -> NDArray[np.int64]:
    """Sites that separate the query, in row 0, from each reference.

    Where the query differs from most references that have a base, one without a base counts as differing too:
    otherwise a short fragment would match anything.
    """
    query, references = alignment[0], alignment[1:]
    conflicts = (references & query) == 0
    at = conflicts.any(axis=0)
    conflicts = conflicts[:, at]
    missing = references[:, at] == ANY_BASE
    unusual = 2 * conflicts.sum(axis=0) > len(references) - missing.sum(axis=0)
    counts: NDArray[np.int64] = (conflicts | missing & unusual).sum(axis=1)
    return counts


def find_patterns(alignment: Codes) -> Patterns:
    """Pool equal columns, and drop those in which the query, or every reference, has no base."""
    rows = len(alignment)
    varies = (alignment != alignment[0]).any(axis=0)
    counts = Counter(np.ascontiguousarray(alignment.T[varies]).view(f"S{rows}").ravel().tolist())
    for code, sites in enumerate(np.bincount(alignment[0, ~varies]).tolist()):
        if sites:
            counts[bytes([code]) * rows] = sites
    unknown = bytes([ANY_BASE]) * (rows - 1)
    kept = sorted(
        (sites, column) for column, sites in counts.items() if column[0] != ANY_BASE and column[1:] != unknown
    )
    columns = np.frombuffer(b"".join(column for _, column in kept), np.uint8).reshape(-1, rows)
    return Patterns(columns.T.copy(), np.array([sites for sites, _ in kept], np.float64))


def fit_model(name: str, patterns: Patterns) -> Model:
    """Frequencies from the query, and kappa from the kinds of two-base sites."""
    if name == "jc":
        return Model()
    counts = np.bincount(patterns.columns[0], patterns.weights, 16)[BASES] + _PRIOR_BASES
    a, c, g, t = (counts / counts.sum()).tolist()
    certain = patterns.columns * (np.bitwise_count(patterns.columns) == 1)
    seen = np.bincount(np.bitwise_or.reduce(certain), patterns.weights, 16).tolist()
    transitions = sum(seen[pair] for pair in _TRANSITIONS) + _PRIOR_TRANSITIONS
    transversions = sum(seen[purine | other] for purine in (1, 4) for other in (2, 8)) + _PRIOR_TRANSVERSIONS
    return Model((a, c, g, t), max(1.0, transitions / transversions * (a + g) * (c + t) / (a * g + c * t)))
