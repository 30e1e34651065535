"""The statistics of fit, as formulas on a batch of residuals. Each gives a value a dataset."""

import numpy as np
import scipy
from numpy import ndarray as Array

from labkit.errors import within_limit
from labkit.models.families.frozen import Residuals
from labkit.numerics.optimise import row_mean

EXTREME_TAIL = 0.025
MOST_VECTORS = 5_000


def midpoints(n: int) -> Array:
    """(2i - 1) / 2n: the middle of each step of the empirical distribution function."""
    return (np.arange(n) + 0.5) / n


def ks(r: Residuals) -> Array:
    """Kolmogorov-Smirnov: the largest gap between the empirical and the fitted cdf."""
    return np.abs(r.u - midpoints(r.n)).max(axis=1) + 0.5 / r.n


def cvm(r: Residuals) -> Array:
    """Cramér-von Mises: the squared gaps, summed."""
    return ((r.u - midpoints(r.n)) ** 2).sum(axis=1) + 1 / (12 * r.n)


def ad(r: Residuals) -> Array:
    """Anderson-Darling: the squared gaps, with more weight in both tails."""
    tails = r.errors.family.log_tails(r.ordered, *r.errors.shapes)
    steps = midpoints(r.n)
    return -r.n - 2 * (tails.below @ steps + tails.above @ (1 - steps))


def energy(r: Residuals) -> Array:
    """2n times the integral of the squared gap, in the data's own units."""
    if r.vectors is not None:
        return multivariate_energy(r.vectors)
    return np.ravel(r.errors.scale) * r.errors.family.energy(r.ordered, *r.errors.shapes)


def multivariate_energy(vectors: Array) -> Array:
    """The energy test of multivariate normality, standardised as R's ``energy::mvnorm.e``."""
    n, p = vectors.shape[1:]
    within_limit(n, MOST_VECTORS, "rows for multivariate energy", "Use statistic='ad'.")
    vectors = vectors * np.sqrt((n - 1) / n)
    typical = np.sqrt(2) * scipy.special.poch(p / 2, 0.5)  # E|Z|
    to_normal = typical * scipy.special.hyp1f1(-0.5, p / 2, -(vectors**2).sum(axis=2) / 2)
    pairs = np.array([scipy.spatial.distance.pdist(rows).sum() for rows in vectors])
    return 2 * to_normal.sum(axis=1) - n * np.sqrt(2) * typical - 2 * pairs / n


def extremes(r: Residuals) -> Array:
    """How many values lie in either 2.5% tail."""
    return (np.minimum(r.u, 1 - r.u) < EXTREME_TAIL).sum(axis=1)


def ljung_box(r: Residuals) -> Array:
    """The squared autocorrelations, summed over lags up to min(10, n / 5)."""
    centred = r.z - row_mean(r.z)
    lags = np.arange(1, np.clip(r.n // 5, 1, 10) + 1)
    products = np.array([np.vecdot(centred[:, lag:], centred[:, :-lag]) for lag in lags]).T
    correlations = products / np.vecdot(centred, centred)[:, None]
    return r.n * (r.n + 2) * (correlations**2 / (r.n - lags)).sum(axis=1)
