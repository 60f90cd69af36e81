"""Accuracy, curves and reliability, from the outcomes of left-out cases."""

from typing import Literal

import numpy as np

from assign.calibration.probabilities import Doubles
from assign.evaluation.assignment import Flags, Outcomes
from assign.evaluation.result import CUTOFF, Accuracy, CurvePoint, Length, ReliabilityBin, share
from refdb.ranks import REPORTED_RANKS
from refdb.search.scoring import Longs

_BINS = 10
_MOST_POINTS = 100


def accuracy(outcomes: Outcomes, length: Length) -> list[Accuracy]:
    """From species up, for the ranks that the cases name."""
    rows = []
    for column, rank in reversed(list(enumerate(REPORTED_RANKS))):
        named = outcomes.named[:, column]
        if not named.any():
            continue
        known, right = outcomes.known[named, column], outcomes.right[named, column]
        p, nearest_right = outcomes.probability[named, column], outcomes.nearest_right[named, column]
        nearest_wrong = (outcomes.identity[named, column] > 0) & ~nearest_right
        called = p >= CUTOFF
        gaps = np.bincount(_bins(p), p - right)
        rows.append(
            Accuracy(
                length,
                rank,
                known=int(known.sum()),
                novel=int((~known).sum()),
                top1=_share_of(right, known),
                best_hit_top1=_share_of(nearest_right, known),
                called=_share_of(called & right, known),
                precision=_share_of(right, called),
                novel_named=_share_of(called, ~known),
                best_hit_errors_avoided=_share_of(right | ~called, nearest_wrong),
                brier=round(float(np.mean((p - right) ** 2)), 4),
                calibration_error=round(float(np.abs(gaps).sum() / len(p)), 4),
            )
        )
    return rows


def curve(outcomes: Outcomes) -> list[CurvePoint]:
    known = int(outcomes.known[:, -1].sum())
    return [
        *_trade_off("conspec", outcomes.probability[:, -1], outcomes.right[:, -1], known),
        *_trade_off("best_hit", outcomes.identity[:, -1], outcomes.nearest_right[:, -1], known),
    ]


def reliability(outcomes: Outcomes) -> list[ReliabilityBin]:
    p, right = outcomes.probability[:, -1], outcomes.right[:, -1]
    rows = []
    for number in np.unique(_bins(p)).tolist():
        inside = _bins(p) == number
        means = (round(float(values[inside].mean()), 4) for values in (p, right))
        rows.append(ReliabilityBin(number / _BINS, (number + 1) / _BINS, int(inside.sum()), *means))
    return rows


def _trade_off(
    method: Literal["conspec", "best_hit"], sureness: Doubles, right: Flags, known: int
) -> list[CurvePoint]:
    """Cases that are equally sure are accepted together. The points are spread evenly over the calls."""
    made = sureness > 0
    if not known or not made.any():
        return []
    cutoffs, groups = np.unique(-sureness[made], return_inverse=True)
    calls, hits = np.bincount(groups).cumsum(), np.bincount(groups, right[made]).cumsum()
    kept = np.unique(np.searchsorted(calls, np.linspace(0, calls[-1], _MOST_POINTS + 1)[1:]))
    return [
        CurvePoint(method, -cutoff, round(hit / known, 4), round(hit / count, 4))
        for cutoff, hit, count in zip(
            cutoffs[kept].tolist(), hits[kept].tolist(), calls[kept].tolist(), strict=True
        )
    ]


def _bins(probabilities: Doubles) -> Longs:
    return np.minimum(probabilities * _BINS, _BINS - 1).astype(np.int64)


def _share_of(chosen: Flags, among: Flags) -> float | None:
    return share(int((chosen & among).sum()), int(among.sum()))
