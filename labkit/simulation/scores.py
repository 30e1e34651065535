"""The statistics of fit, as formulas on a batch of standardised data. Each gives a value a row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy
from numpy import ndarray as Array

from labkit.errors import within_limit
from labkit.simulation.family import Family
from labkit.simulation.solvers import row_mean

EXTREME_TAIL = 0.025
MOST_COUNTS, MOST_VECTORS = 1_000_000, 5_000


@dataclass
class Scores:
    """Values z = (x - loc) / scale, which follow `family` if the model is right."""

    z: Array
    family: Family
    shapes: tuple[Array, ...]
    scale: Array
    n_params: int | None
    log_jacobian: Array | float = 0.0  # of any further step from the data to z

    @property
    def n(self) -> int:
        return self.z.shape[1]

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.z, axis=1)

    @cached_property
    def u(self) -> Array:
        """F(z) in rising order: uniform, if the model is right."""
        return self.family.cdf(self.ordered, *self.shapes)

    @cached_property
    def midpoints(self) -> Array:
        """(2i - 1) / 2n: the middle of each step of the empirical distribution function."""
        return (np.arange(self.n) + 0.5) / self.n

    def nll(self) -> Array:
        density = self.family.logpdf(self.z, *self.shapes).sum(axis=1)
        return self.n * np.log(self.scale[:, 0]) - density - self.log_jacobian

    def aic(self) -> Array:
        return 2 * self.nll() + 2 * np.float64(self.n_params)

    def bic(self) -> Array:
        return 2 * self.nll() + np.log(self.n) * np.float64(self.n_params)

    def energy(self) -> Array:
        return self.scale[:, 0] * self.family.energy(self.ordered, *self.shapes)

    def ks(self) -> Array:
        return np.abs(self.u - self.midpoints).max(axis=1) + 0.5 / self.n

    def cvm(self) -> Array:
        return ((self.u - self.midpoints) ** 2).sum(axis=1) + 1 / (12 * self.n)

    def ad(self) -> Array:
        below, above = np.log(self.u), np.log(1 - self.u)
        # Far out, F has rounded towards 0 or 1, so ask for the log of the tail itself.
        for logs, upper, edge in (below, False, -600), (above, True, -18):
            if (logs < edge).any():
                far = np.nonzero(logs < edge)
                z, shapes = self.ordered[far][:, None], (shape[far[0]] for shape in self.shapes)
                logs[far] = self.family.log_tail(z, *shapes, upper=upper)[:, 0]
        return -self.n - 2 * (below @ self.midpoints + above @ (1 - self.midpoints))

    def extremes(self) -> Array:
        return (np.minimum(self.u, 1 - self.u) < EXTREME_TAIL).sum(axis=1)

    def ljung_box(self) -> Array:
        centred = self.z - row_mean(self.z)
        lags = np.arange(1, np.clip(self.n // 5, 1, 10) + 1)
        products = np.array([np.vecdot(centred[:, lag:], centred[:, :-lag]) for lag in lags]).T
        correlations = products / np.vecdot(centred, centred)[:, None]
        return self.n * (self.n + 2) * (correlations**2 / (self.n - lags)).sum(axis=1)


class CountScores(Scores):
    """For counts, F is a staircase, so the distances run over whole numbers k.

    Each is a function of gap = F_n(k) - F(k) and of log P(k).
    """

    def energy(self) -> Array:
        return self._over_counts(lambda gap, _: 2 * self.n * (gap**2).sum(axis=1))

    def ks(self) -> Array:
        return self._over_counts(lambda gap, _: np.abs(gap).max(axis=1))

    def cvm(self) -> Array:
        return self._over_counts(lambda gap, log_p: self.n * (gap**2 * np.exp(log_p)).sum(axis=1))

    def ad(self) -> Array:
        def total(gap: Array, log_p: Array) -> Array:
            below = np.logaddexp.accumulate(log_p, axis=1)[:, :-1]
            above = np.logaddexp.accumulate(log_p[:, ::-1], axis=1)[:, -2::-1]
            weights = np.exp(log_p[:, :-1] - below - above)
            return self.n * np.sum(gap[:, :-1] ** 2 * weights, axis=1, where=np.isfinite(weights))

        return self._over_counts(total)

    def extremes(self) -> Array:
        at_least = 1 - self.family.cdf(self.ordered - 1, *self.shapes)
        return (np.minimum(self.u, at_least) < EXTREME_TAIL).sum(axis=1)

    def _over_counts(self, formula: Callable[[Array, Array], Array]) -> Array:
        k = self._counts()
        results, height = [], max(1, 2**16 // len(k))
        for start in range(0, len(self.z), height):
            rows = slice(start, start + height)
            log_p = np.atleast_2d(self.family.logpdf(k, *(shape[rows] for shape in self.shapes)))
            empirical = np.array([row.searchsorted(k, "right") for row in self.ordered[rows]])
            results.append(formula(empirical / self.n - np.exp(log_p).cumsum(axis=1), log_p))
        return np.concatenate(results)

    def _counts(self) -> Array:
        """The whole numbers from well below the data to well above it."""
        rarest = self.family.logpdf(self.ordered[:, [0, -1]], *self.shapes).min(axis=1)
        margin = 8
        while True:
            first, last = self.z.min() - margin, self.z.max() + margin
            remedy = "Treat counts this widely spread as continuous."
            within_limit(last - first, MOST_COUNTS, "possible counts", remedy)
            ends = self.family.logpdf(np.array([[first, last]]), *self.shapes)
            if not (ends > rarest[:, None] - 20).any():
                return np.arange(max(first, 0) if self.family.lowest == 0 else first, last + 1)
            margin += margin // 2


@dataclass
class VectorScores(Scores):
    """For p responses: z is a residual's squared Mahalanobis length, chi-squared on p df."""

    white: Array = field(kw_only=True)  # the residuals, turned to have unit covariance

    def nll(self) -> Array:
        constant = self.white[0].size * np.log(2 * np.pi)
        return (constant + self.z.sum(axis=1)) / 2 - self.log_jacobian

    def energy(self) -> Array:
        """The energy test of multivariate normality, standardised as R's ``energy::mvnorm.e``."""
        n, p = self.white.shape[1:]
        within_limit(n, MOST_VECTORS, "rows for multivariate energy", "Use statistic='ad'.")
        shrink = (n - 1) / n
        typical = np.sqrt(2) * scipy.special.poch(p / 2, 0.5)  # E|Z|
        to_normal = typical * scipy.special.hyp1f1(-0.5, p / 2, -shrink * self.z / 2)
        pairs = np.array([scipy.spatial.distance.pdist(rows).sum() for rows in self.white])
        return (
            2 * to_normal.sum(axis=1) - n * np.sqrt(2) * typical - 2 * np.sqrt(shrink) * pairs / n
        )
