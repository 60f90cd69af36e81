"""The GTR+Γ model of substitution, with four rate categories, and the priors on it."""

import math

import numpy as np

from assign.trees.lanes import FLOAT_LANES, Record, larger, load, multiply_add, store
from refdb.jit import step

CATEGORIES = 4
LENGTH_PRIOR_RATE = 10.0
SHAPE_PRIOR_RATE = 2.0

MODEL = np.dtype(
    [
        ("matrices", np.float32, (2, CATEGORIES, FLOAT_LANES)),  # P(t) for two edges at a time
        ("projections", np.float32, (4, FLOAT_LANES)),  # Q = Σ λ_k projections[k], each 4 × 4
        ("identity", np.float32, FLOAT_LANES),
        ("decay", np.float32, FLOAT_LANES),  # λ_k r_c, at 4c + k
        ("decayed", np.float32, FLOAT_LANES),
        ("root", np.float32, FLOAT_LANES),  # the prior of category c and base x, at 4c + x
        ("leaving", np.float32, FLOAT_LANES),  # the rate at which base x changes in category c
        ("symmetric", np.float64, (4, 4)),
        ("vectors", np.float64, (4, 4)),
        ("exchange", np.float64, (4, 4)),  # symmetric; the diagonal is unused
        ("frequencies", np.float64, 4),
        ("rates", np.float64, CATEGORIES),
        ("gamma_shape", np.float64),
    ]
)


@step
def set_rates(model: Record) -> None:
    """The mean of each quarter of Gamma(shape, shape) (Yang 1994).

    With P the regularised incomplete gamma function and P(a, x) = q, the mean below the quantile is
    P(a + 1, x) = q − xᵃ e⁻ˣ / Γ(a + 1). Newton's method on log P against log x finds x from below.
    """
    shape = model.gamma_shape
    log_gamma = math.lgamma(shape + 1.0)
    below = 0.0
    for category in range(CATEGORIES - 1):
        share = (category + 1) / CATEGORIES
        log_x = (math.log(share) + log_gamma) / shape
        series = 1.0
        for _ in range(50):
            x = math.exp(log_x)
            series = term = 1.0
            order = shape
            while term > 1e-9 * series:
                order += 1.0
                term *= x / order
                series += term
            miss = math.log(share / series) + log_gamma + x - shape * log_x
            log_x += miss * series / shape
            if miss < 1e-8:
                break
        mean_below = share - share / series
        model.rates[category] = CATEGORIES * (mean_below - below)
        below = mean_below
    model.rates[CATEGORIES - 1] = CATEGORIES * (1.0 - below)


@step
def set_spectrum(model: Record) -> None:
    """Diagonalise Q_xy = exchange_xy π_y, scaled to one change per unit length, by Jacobi rotations."""
    matrix, vectors, frequencies = model.symmetric, model.vectors, model.frequencies
    mean_rate = 0.0
    for x in range(4):
        leaving = 0.0
        for y in range(4):
            vectors[x, y] = model.identity[4 * x + y] = 1.0 if x == y else 0.0
            matrix[x, y] = model.exchange[x, y] * math.sqrt(frequencies[x] * frequencies[y])
            leaving += 0.0 if x == y else model.exchange[x, y] * frequencies[y]
        matrix[x, x] = -leaving
        mean_rate += frequencies[x] * leaving
    for lane in range(FLOAT_LANES):
        model.leaving[lane] = -matrix[lane & 3, lane & 3] * model.rates[lane >> 2] / mean_rate
        model.root[lane] = frequencies[lane & 3] / CATEGORIES
    for pair in range(8 * 16):
        p, q = pair >> 2 & 3, pair & 3
        if p < q and abs(matrix[p, q]) > 1e-9 * mean_rate:
            gap = (matrix[q, q] - matrix[p, p]) / (2.0 * matrix[p, q])
            tangent = math.copysign(1.0, gap) / (abs(gap) + math.sqrt(gap * gap + 1.0))
            cosine = 1.0 / math.sqrt(tangent * tangent + 1.0)
            sine = tangent * cosine
            for x in range(4):
                first, second = matrix[x, p], matrix[x, q]
                matrix[x, p], matrix[x, q] = cosine * first - sine * second, sine * first + cosine * second
                first, second = vectors[x, p], vectors[x, q]
                vectors[x, p], vectors[x, q] = cosine * first - sine * second, sine * first + cosine * second
            for x in range(4):
                first, second = matrix[p, x], matrix[q, x]
                matrix[p, x], matrix[q, x] = cosine * first - sine * second, sine * first + cosine * second
    for lane in range(FLOAT_LANES):
        x, y = lane >> 2, lane & 3
        model.decay[lane] = matrix[y, y] * model.rates[x] / mean_rate
        skew = math.sqrt(frequencies[y] / frequencies[x])
        for k in range(4):
            model.projections[k, lane] = vectors[x, k] * vectors[y, k] * skew


@step
def set_matrices(model: Record, slot: int, length: float) -> None:
    """P(t) = I + Σ (exp(λ_k r t) − 1) projections[k], a form that stays precise on short edges."""
    x = larger(load(model.decay, 0) * (length / 64), -0.3)
    decayed = x * multiply_add(x, multiply_add(x, multiply_add(x, 1 / 24, 1 / 6), 0.5), 1.0)
    for _ in range(6):
        decayed = decayed * (decayed + 2.0)  # e²ˣ − 1 from eˣ − 1
    store(model.decayed, 0, decayed)
    for category in range(CATEGORIES):
        matrix = load(model.identity, 0)
        for k in range(4):
            matrix = multiply_add(load(model.projections, k), model.decayed[4 * category + k], matrix)
        store(model.matrices, slot * CATEGORIES + category, larger(matrix, 0.0))
