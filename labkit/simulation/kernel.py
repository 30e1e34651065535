"""The kernel density estimate: an equal mixture of normal curves, one on each value."""

# mypy: disable-error-code="override"

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from scipy import special

from labkit.errors import within_limit
from labkit.simulation.family import Family
from labkit.simulation.solvers import row_mean
from labkit.simulation.symmetric import Normal

MOST_POINTS = 100_000
SPACING, REACH = 0.4, 14  # of the lattice in `_mixture`: in bandwidths, and in nodes either side
NORMAL = Normal()


def bandwidth(x: Array) -> Array:
    """Silverman's rule for each row, as R's ``bw.nrd0``: 0.9 min(sd, IQR / 1.34) / n^(1/5)."""
    sd = x.std(axis=1, ddof=1, keepdims=True)
    iqr = np.subtract(*np.quantile(x, [0.75, 0.25], axis=1, keepdims=True))
    return 0.9 * np.where(iqr > 0, np.minimum(sd, iqr / 1.34), sd) * x.shape[1] ** -0.2


def _mixture(points: Array) -> tuple[Array, Array, float]:
    """The centres, weights and sd of as few normal curves as will give the density of `points`.

    Smoothing with variance 1 is smoothing twice with variance 1/2. After the first time the
    density is so smooth that a lattice holds it to 12 digits, however many points there are.
    """
    if len(points) > 150:
        near = np.round(points / SPACING)[:, None] + np.arange(-REACH, REACH + 1)
        nodes = np.unique(near[np.unique(near[:, 0], return_index=True)[1]])
        if len(nodes) < len(points):
            heights = np.exp(-((near * SPACING - points[:, None]) ** 2))
            places = nodes.searchsorted(near[:, :1]) + np.arange(2 * REACH + 1)
            weights = np.bincount(places.ravel(), heights.ravel())
            return nodes * SPACING, weights / weights.sum(), np.sqrt(0.5)
    return points, np.full(len(points), 1 / len(points)), 1.0


def _bell(gap: Array) -> Array:
    return np.exp(-0.5 * np.minimum(gap**2, 1000))  # underflow is slow


def _sum(kernel: Callable[[Array], Array], z: Array, centres: Array, weights: Array) -> Array:
    """The weighted sum of kernel(z - centre), in blocks that fit the cache."""
    step = max(1, 2**14 // len(centres))
    blocks = (z[start : start + step, None] for start in range(0, len(z), step))
    return np.concatenate([kernel(block - centres) @ weights for block in blocks])


def _by_row(
    formula: Callable[[Array, Array, Array, float], Array], z: Array, points: Array
) -> Array:
    """Apply formula(z, centres, weights, sd) to each row, with z and the centres in units of sd."""
    rows = zip(z, map(_mixture, points), strict=True)
    return np.array([formula(x / sd, c / sd, weights, sd) for x, (c, weights, sd) in rows])


class Kernel(Family):
    """Its scale is the bandwidth, and its one shape is the whole row of points."""

    parameter_names = ["points", "loc", "scale"]
    slow = True

    @property
    def law(self) -> Any:
        """What scipy would offer, in the data's own units."""

        def logpdf(x: Any, points: Array, loc: float, scale: float) -> Array:
            gaps = (np.asarray(x)[..., None] - loc) / scale - points
            return special.logsumexp(NORMAL.logpdf(gaps), axis=-1) - np.log(scale * len(points))

        def cdf(x: Any, points: Array, loc: float, scale: float) -> Array:
            return NORMAL.cdf((np.asarray(x)[..., None] - loc) / scale - points).mean(axis=-1)

        return SimpleNamespace(cdf=cdf, logpdf=logpdf, pdf=lambda x, **p: np.exp(logpdf(x, **p)))

    def estimate(self, x: Array) -> tuple[Any, ...]:
        remedy = "Use a random part of the sample."
        within_limit(x.shape[1], MOST_POINTS, "points in a kernel density", remedy)
        centre, width = row_mean(x), bandwidth(x)
        return (x - centre) / width, centre, width

    def unpack(self, params: Array) -> tuple[tuple[Array, ...], Array, Array]:
        points, loc, scale = np.split(params, [-2, -1], axis=1)
        return (points,), loc, scale

    def draw(self, rng: Generator, size: Any, points: Array) -> Array:
        picks = rng.integers(points.shape[1], size=size)
        return np.take_along_axis(points, picks, axis=1) + rng.standard_normal(size)

    def cdf(self, z: Array, points: Array) -> Array:
        return _by_row(lambda z, c, weights, _: _sum(special.ndtr, z, c, weights), z, points)

    def logpdf(self, z: Array, points: Array) -> Array:
        heights = _by_row(lambda z, c, weights, sd: _sum(_bell, z, c, weights) / sd, z, points)
        logs = np.log(heights)
        for row, i in np.argwhere(heights < 1e-6 / points.shape[1]):  # far from every point
            logs[row, i] = np.logaddexp.reduce(-((z[row, i] - points[row]) ** 2) / 2)
            logs[row, i] -= np.log(points.shape[1])
        return logs - np.log(2 * np.pi) / 2

    def log_tail(self, z: Array, points: Array, upper: bool) -> Array:
        tails = special.log_ndtr((points - z) * (1 if upper else -1))
        return special.logsumexp(tails, axis=1, keepdims=True) - np.log(points.shape[1])

    def crps(self, z: Array, points: Array) -> Array:
        def distance(gap: Array) -> Array:
            """E|gap - Z| for a standard normal Z."""
            return gap * special.erf(gap / np.sqrt(2)) + np.sqrt(2 / np.pi) * _bell(gap)

        def score(z: Array, centres: Array, weights: Array, sd: float) -> Array:
            narrowed = centres / np.sqrt(2)  # the difference of two kernels has variance 2
            spread = np.sqrt(2) * _sum(distance, narrowed, narrowed, weights) @ weights
            return sd * (_sum(distance, z, centres, weights) - spread / 2)

        return _by_row(score, z, points)
