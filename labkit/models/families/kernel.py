"""The kernel density estimate: an equal mixture of normal curves, one on each value."""

# mypy: disable-error-code="override"

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from scipy import special

from labkit.errors import within_limit
from labkit.models.families.family import Family
from labkit.models.families.symmetric import Normal
from labkit.numerics.lattice import bell, by_row, kernel_sum
from labkit.numerics.optimise import row_mean

MOST_POINTS = 100_000
NORMAL = Normal()


def bandwidth(x: Array) -> Array:
    """Silverman's rule for each row, as R's ``bw.nrd0``: 0.9 min(sd, IQR / 1.34) / n^(1/5)."""
    sd = x.std(axis=1, ddof=1, keepdims=True)
    iqr = np.subtract(*np.quantile(x, [0.75, 0.25], axis=1, keepdims=True))
    return 0.9 * np.where(iqr > 0, np.minimum(sd, iqr / 1.34), sd) * x.shape[1] ** -0.2


class Kernel(Family):
    """Its scale is the bandwidth. Its one shape holds all the points, along a third axis."""

    shape_names, free = ["points"], []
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
        return ((x - centre) / width)[:, None], centre, width

    def draw(self, rng: Generator, size: Any, points: Array) -> Array:
        picks = rng.integers(points.shape[2], size=size)
        return np.take_along_axis(points[:, 0], picks, axis=1) + rng.standard_normal(size)

    def cdf(self, z: Array, points: Array) -> Array:
        return by_row(lambda z, c, weights, _: kernel_sum(special.ndtr, z, c, weights), z, points)

    def logpdf(self, z: Array, points: Array) -> Array:
        heights = by_row(lambda z, c, weights, sd: kernel_sum(bell, z, c, weights) / sd, z, points)
        logs = np.log(heights)
        for row, i in np.argwhere(heights < 1e-6 / points.shape[2]):  # far from every point
            logs[row, i] = np.logaddexp.reduce(-((z[row, i] - points[row, 0]) ** 2) / 2)
            logs[row, i] -= np.log(points.shape[2])
        return logs - np.log(2 * np.pi) / 2

    def far_tail(self, z: Array, points: Array, upper: bool) -> Array:
        tails = special.log_ndtr((points - z[:, None]) * (1 if upper else -1))
        return special.logsumexp(tails, axis=1) - np.log(points.shape[1])

    def crps(self, z: Array, points: Array) -> Array:
        def distance(gap: Array) -> Array:
            """E|gap - Z| for a standard normal Z."""
            return gap * special.erf(gap / np.sqrt(2)) + np.sqrt(2 / np.pi) * bell(gap)

        def score(z: Array, centres: Array, weights: Array, sd: float) -> Array:
            narrowed = centres / np.sqrt(2)  # the difference of two kernels has variance 2
            spread = np.sqrt(2) * kernel_sum(distance, narrowed, narrowed, weights) @ weights
            return sd * (kernel_sum(distance, z, centres, weights) - spread / 2)

        return by_row(score, z, points)
