"""A family with values for its parameters, and the residuals that should follow it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from scipy import special

from labkit.models.families.family import Family, Tails
from labkit.models.families.symmetric import Normal

GOLDEN_RATIO = (1 + np.sqrt(5)) / 2


@dataclass(frozen=True, eq=False)
class Frozen:
    """A distribution for each dataset of a batch or, if the parameters vary, each observation."""

    family: Family
    shapes: tuple[Array, ...] = ()
    loc: Any = 0.0
    scale: Any = 1.0

    def standardise(self, Y: Array) -> Array:
        z = (Y - self.loc) / self.scale
        return z.round() if self.family.discrete else z

    def logpdf(self, Y: Array) -> Array:
        density = self.family.logpdf(self.standardise(Y), *self.shapes)
        return density if self.family.discrete else density - np.log(self.scale)

    def log_tails(self, Y: Array) -> Tails:
        return self.family.log_tails(self.standardise(Y), *self.shapes)

    def draw(self, rng: Generator, size: tuple[int, ...]) -> Array:
        return self.loc + self.scale * self.family.draw(rng, size, *self.shapes)

    def quantile_residuals(self, Y: Array) -> "Residuals":
        """Residuals for observations that each have a distribution of their own."""
        before = self.log_tails(Y - self.scale) if self.family.discrete else None
        return quantile_residuals(self.log_tails(Y), before)

    def scipy_arguments(self) -> dict[str, Any]:
        """The first dataset's parameters, by scipy's names."""
        values = [np.squeeze(value) for value in (*self.shapes, self.loc, self.scale)]
        named = zip(self.family.parameter_names, values, strict=False)  # counts have no scale
        return {name: value if value.ndim else float(value) for name, value in named}


@dataclass(frozen=True, eq=False)
class Residuals:
    """Standardised values z. If the model is right, they are independent draws of the family."""

    z: Array
    errors: Frozen  # its loc and scale put z back in the data's units
    vectors: Array | None = None  # of many responses, whitened; z is then their squared length

    @property
    def n(self) -> int:
        return self.z.shape[1]

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.z, axis=1)

    @cached_property
    def u(self) -> Array:
        """F(z) in rising order: uniform, if the model is right."""
        return self.errors.family.cdf(self.ordered, *self.errors.shapes)


def quantile_residuals(tails: Tails, before: Tails | None = None) -> Residuals:
    """The standard normal values that have the same tails as the observations.

    A count covers the whole step from the tails `before` it to its own, and a randomised quantile
    residual takes a uniform point of that step. Multiples of the golden ratio stand in for the
    random numbers here: they spread ties evenly, and the same data always give the same answer.
    """
    below, above = tails
    if before is not None:
        order = np.argsort((below - above).astype(np.float32), axis=1, kind="stable")
        share = np.empty(order.shape)
        np.put_along_axis(share, order, np.arange(1, order.shape[1] + 1) * GOLDEN_RATIO % 1, 1)
        own, rest = np.log(share), np.log(1 - share)
        below = np.logaddexp(below + own, before.below + rest)
        above = np.logaddexp(above + own, before.above + rest)
    z = np.copysign(special.ndtri_exp(np.minimum(below, above)), below - above)
    return Residuals(z, Frozen(Normal()))
