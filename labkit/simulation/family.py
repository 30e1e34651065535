"""What a family of distributions must provide.

As in scipy, x = loc + scale * z. A family's formulas are written for z, given its shapes.
"""

from typing import Any

import numpy as np
import scipy
from numpy import ndarray as Array
from numpy.random import Generator


class Family:
    """A family of distributions. Whatever a subclass leaves out comes from scipy."""

    scipy_name = ""
    n_params: int | None = None
    discrete = False
    lowest, highest = -np.inf, np.inf
    includes_ends = True
    slow = False

    @property
    def law(self) -> Any:
        """The scipy.stats family."""
        return getattr(scipy.stats, self.scipy_name)

    @property
    def parameter_names(self) -> list[str]:
        shapes = (self.law.shapes or "").replace(",", " ").split()
        return shapes + (["loc"] if self.discrete else ["loc", "scale"])

    def outside(self, x: Array) -> Array:
        """Which values no member of the family could have given."""
        if self.includes_ends:
            beyond = (x < self.lowest) | (x > self.highest)
        else:
            beyond = (x <= self.lowest) | (x >= self.highest)
        return beyond | (x != np.round(x)) if self.discrete else beyond

    def estimate(self, x: Array) -> tuple[Any, ...]:
        """Maximum-likelihood (*shapes, loc, scale) for each row of `x`, as columns."""
        raise NotImplementedError

    def unpack(self, params: Array) -> tuple[tuple[Array, ...], Array, Array]:
        """Split parameters into shapes, loc and scale."""
        *shapes, loc, scale = params.T[..., None]
        return tuple(shapes), loc, scale

    def draw(self, rng: Generator, size: Any, *shapes: Array) -> Array:
        return self.law.rvs(*shapes, size=size, random_state=rng)

    def cdf(self, z: Array, *shapes: Array) -> Array:
        return self.law.cdf(z, *shapes)

    def logpdf(self, z: Array, *shapes: Array) -> Array:
        return (self.law.logpmf if self.discrete else self.law.logpdf)(z, *shapes)

    def log_tail(self, z: Array, *shapes: Array, upper: bool) -> Array:
        """Log of the probability above, or below, z."""
        tail = (self.law.logsf if upper else self.law.logcdf)(z, *shapes)
        # Where even that underflows, a tail is the density over the slope of its log.
        density = self.logpdf(z, *shapes)
        slope = (self.logpdf(z * (1 + 1e-6), *shapes) - density) / (z * 1e-6)
        return np.where(np.isfinite(tail), tail, density - np.log(np.abs(slope)))

    def crps(self, z: Array, *shapes: Array) -> Array:
        """E|z - Z| - E|Z - Z'| / 2, the continuous ranked probability score."""
        raise NotImplementedError

    def energy(self, z: Array, *shapes: Array) -> Array:
        """n (2 mean E|z_i - Z| - E|Z - Z'| - mean |z_i - z_j|), for sorted rows."""
        n = z.shape[1]
        # The i-th smallest value is added in i - 1 of the differences and taken away in n - i.
        between = 2 * (z * np.arange(1 - n, n, 2)).sum(axis=1) / n
        return 2 * self.crps(z, *shapes).sum(axis=1) - between
