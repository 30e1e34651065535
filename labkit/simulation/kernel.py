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

MOST_POINTS = 5_000
NORMAL = Normal()


def bandwidth(x: Array) -> Array:
    """Silverman's rule for each row, as R's ``bw.nrd0``: 0.9 min(sd, IQR / 1.34) / n^(1/5)."""
    sd = x.std(axis=1, ddof=1, keepdims=True)
    iqr = np.subtract(*np.quantile(x, [0.75, 0.25], axis=1, keepdims=True))
    return 0.9 * np.where(iqr > 0, np.minimum(sd, iqr / 1.34), sd) * x.shape[1] ** -0.2


def _average(kernel: Callable[[Array], Array], z: Array, points: Array) -> Array:
    """The mean of kernel(z - point) over a row's points, in blocks that fit the cache."""
    points = np.broadcast_to(points, (len(z), points.shape[1]))
    result, width = np.empty(z.shape), max(1, 2**15 // points.shape[1])
    for row in range(len(z)):
        for start in range(0, z.shape[1], width):
            block = np.s_[row, start : start + width]
            result[block] = kernel(z[block][:, None] - points[row]).mean(axis=1)
    return result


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
        remedy = "Its time grows as n squared, so use a random part of the sample."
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
        return _average(special.ndtr, z, points)

    def logpdf(self, z: Array, points: Array) -> Array:
        height = _average(lambda gap: np.exp(-0.5 * np.minimum(gap**2, 1400)), z, points)
        return np.log(height / np.sqrt(2 * np.pi))

    def log_tail(self, z: Array, points: Array, upper: bool) -> Array:
        tails = special.log_ndtr((points - z) * (1 if upper else -1))
        return special.logsumexp(tails, axis=1, keepdims=True) - np.log(points.shape[1])

    def crps(self, z: Array, points: Array) -> Array:
        def distance(gap: Array) -> Array:
            """E|gap - Z| for a standard normal Z."""
            return NORMAL.crps(gap) + 1 / np.sqrt(np.pi)

        # The difference of two kernels is normal with variance 2.
        narrowed = points / np.sqrt(2)
        spread = np.sqrt(2) * row_mean(_average(distance, narrowed, narrowed))
        return _average(distance, z, points) - spread / 2
