"""The same statistics for a sample of counts, whose cdf is a staircase.

Each is a sum over the whole numbers k, of gap = F_n(k) - F(k) and of log P(k).
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray as Array

from labkit.errors import within_limit
from labkit.models.families.frozen import Residuals
from labkit.simulation.distances import EXTREME_TAIL

MOST_COUNTS = 1_000_000


def ks(r: Residuals) -> Array:
    return _over_counts(r, lambda gap, _: np.abs(gap).max(axis=1))


def cvm(r: Residuals) -> Array:
    return _over_counts(r, lambda gap, log_p: r.n * (gap**2 * np.exp(log_p)).sum(axis=1))


def ad(r: Residuals) -> Array:
    def total(gap: Array, log_p: Array) -> Array:
        below = np.logaddexp.accumulate(log_p, axis=1)[:, :-1]
        above = np.logaddexp.accumulate(log_p[:, ::-1], axis=1)[:, -2::-1]
        weights = np.exp(log_p[:, :-1] - below - above)
        return r.n * np.sum(gap[:, :-1] ** 2 * weights, axis=1, where=np.isfinite(weights))

    return _over_counts(r, total)


def energy(r: Residuals) -> Array:
    return _over_counts(r, lambda gap, _: 2 * r.n * (gap**2).sum(axis=1))


def extremes(r: Residuals) -> Array:
    at_least = 1 - r.errors.family.cdf(r.ordered - 1, *r.errors.shapes)
    return (np.minimum(r.u, at_least) < EXTREME_TAIL).sum(axis=1)


def _over_counts(r: Residuals, formula: Callable[[Array, Array], Array]) -> Array:
    k = _whole_numbers(r)
    results, height = [], max(1, 2**16 // len(k))
    for start in range(0, len(r.z), height):
        rows = slice(start, start + height)
        log_p = r.errors.family.logpdf(k, *(shape[rows] for shape in r.errors.shapes))
        empirical = np.array([row.searchsorted(k, "right") for row in r.ordered[rows]]) / r.n
        results.append(formula(empirical - np.exp(log_p).cumsum(axis=1), log_p))
    return np.concatenate(results)


def _whole_numbers(r: Residuals) -> Array:
    """From well below the data to well above it."""
    family, shapes = r.errors.family, r.errors.shapes
    rarest = family.logpdf(r.ordered[:, [0, -1]], *shapes).min(axis=1, keepdims=True)
    margin = 8
    while True:
        first, last = r.z.min() - margin, r.z.max() + margin
        remedy = "Treat counts this widely spread as continuous."
        within_limit(last - first, MOST_COUNTS, "possible counts", remedy)
        if not (family.logpdf(np.array([[first, last]]), *shapes) > rarest - 20).any():
            return np.arange(max(first, 0) if family.lowest == 0 else first, last + 1)
        margin += margin // 2
