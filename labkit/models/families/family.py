"""What a family of distributions must provide.

As in scipy, x = loc + scale * z. A family's formulas are written for z, given its shapes.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy import ndarray as Array
from numpy.random import Generator

from labkit.models.nesting import Position
from labkit.models.params import Params

# Below these logs, F and 1 - F have lost their digits to underflow and to rounding.
FAR_BELOW, FAR_ABOVE = -600, -18


class Tails(NamedTuple):
    """The logs of the probabilities at or below each value, and above it."""

    below: Array
    above: Array


class Family:
    """A family of distributions. Whatever a subclass leaves out comes from scipy."""

    scipy_name = ""
    n_params: int | None = None
    fixed: Mapping[str, float] = {}  # the parameters that are not fitted
    special_cases: Mapping[str, Position] = {}  # the families within this one, by scipy's names
    discrete = False
    lowest, highest = -np.inf, np.inf
    includes_ends = True
    slow = False

    @property
    def law(self) -> Any:
        """The scipy.stats family."""
        return getattr(scipy.stats, self.scipy_name)

    @property
    def shape_names(self) -> list[str]:
        return (self.law.shapes or "").replace(",", " ").split()

    @property
    def parameter_names(self) -> list[str]:
        return self.shape_names + (["loc"] if self.discrete else ["loc", "scale"])

    @property
    def free(self) -> list[str]:
        """The parameters that are fitted."""
        return [name for name in self.parameter_names if name not in self.fixed]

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

    def centred(self, z: Array) -> Array:
        """Standardised values, within the range that `cdf` covers."""
        return z

    def units(self, params: Params) -> dict[str, Array | None]:
        """For each fitted parameter, a change in it that would be large; None if it is positive."""
        return {name: params["scale"] if name == "loc" else None for name in self.free}

    def coefficients(self, params: Params) -> dict[str, Array]:
        """The fitted parameters as R writes them."""
        return {name: params[name] for name in self.free}

    def exact_errors(self, params: Params, n: int) -> Array | None:
        """The standard errors of `coefficients`, where the likelihood's curvature would mislead."""
        return None

    def draw(self, rng: Generator, size: Any, *shapes: Array) -> Array:
        return self.law.rvs(*shapes, size=size, random_state=rng)

    def cdf(self, z: Array, *shapes: Array) -> Array:
        return self.law.cdf(z, *shapes)

    def logpdf(self, z: Array, *shapes: Array) -> Array:
        return (self.law.logpmf if self.discrete else self.law.logpdf)(z, *shapes)

    def log_tails(self, z: Array, *shapes: Array) -> Tails:
        """Both tails, with their digits kept however far out z lies."""
        cdf = self.cdf(z, *shapes)
        tails = Tails(np.log(cdf), np.log(1 - cdf))
        for logs, upper, edge in (tails.below, False, FAR_BELOW), (tails.above, True, FAR_ABOVE):
            far = logs < edge
            if self.lowest == 0:  # there is nothing to find before the support begins
                far &= z > -int(self.discrete)
            if far.any():
                own = (np.broadcast_to(shape, far.shape + shape.shape[2:])[far] for shape in shapes)
                logs[far] = self.far_tail(np.broadcast_to(z, far.shape)[far], *own, upper=upper)
        return tails

    def far_tail(self, z: Array, *shapes: Array, upper: bool) -> Array:
        """The log of one tail, for values that lie far out in it."""
        tail = (self.law.logsf if upper else self.law.logcdf)(z, *shapes)
        # Where even that underflows, a tail is the density over the slope of its log.
        guess = self.logpdf(z + (upper and self.discrete), *shapes)
        if not self.discrete:
            guess -= np.log(np.abs((self.logpdf(z * (1 + 1e-6), *shapes) - guess) / (z * 1e-6)))
        return np.where(np.isfinite(tail) | ~np.isfinite(guess), tail, guess)

    def crps(self, z: Array, *shapes: Array) -> Array:
        """E|z - Z| - E|Z - Z'| / 2, the continuous ranked probability score."""
        raise NotImplementedError

    def energy(self, z: Array, *shapes: Array) -> Array:
        """n (2 mean E|z_i - Z| - E|Z - Z'| - mean |z_i - z_j|), for sorted rows."""
        n = z.shape[1]
        # The i-th smallest value is added in i - 1 of the differences and taken away in n - i.
        between = 2 * (z * np.arange(1 - n, n, 2)).sum(axis=1) / n
        return 2 * self.crps(z, *shapes).sum(axis=1) - between
