"""The families of counts."""

# Each family names its own shapes, where the base class takes any number of them.
# mypy: disable-error-code="override"

from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from scipy import special

from labkit.models.families.family import Family
from labkit.models.nesting import Position
from labkit.models.params import Params
from labkit.numerics.gamma import poisson_size, size_step
from labkit.numerics.optimise import converge, row_mean


class Counts(Family):
    discrete, lowest, fixed = True, 0.0, {"loc": 0.0}


class Poisson(Counts):
    scipy_name, n_params = "poisson", 1

    def estimate(self, x: Array) -> tuple[Any, ...]:
        return row_mean(x), 0, 1

    def coefficients(self, params: Params) -> dict[str, Array]:
        return {"lambda": params["mu"]}

    def draw(self, rng: Generator, size: Any, mu: Array) -> Array:
        return rng.poisson(mu, size)

    def logpdf(self, z: Array, mu: Array) -> Array:
        return special.xlogy(z, mu) - mu - special.gammaln(z + 1)


class NegativeBinomial(Counts):
    scipy_name, n_params = "nbinom", 2
    special_cases = {"poisson": Position.BOUNDARY}

    def estimate(self, x: Array) -> tuple[Any, ...]:
        """The mean is the sample's. Without extra variance the size is as good as infinite."""
        size = converge(lambda size, x: size_step(size, x, row_mean(x)), poisson_size(x), x)
        return size, size / (size + row_mean(x)), 0, 1

    def units(self, params: Params) -> dict[str, Array | None]:
        return {"n": None, "p": params["p"] * (1 - params["p"])}

    def coefficients(self, params: Params) -> dict[str, Array]:
        return {"size": params["n"], "mu": params["n"] * (1 - params["p"]) / params["p"]}

    def draw(self, rng: Generator, size: Any, n: Array, p: Array) -> Array:
        return rng.negative_binomial(n, p, size)

    def logpdf(self, z: Array, n: Array, p: Array) -> Array:
        ways = -np.log(n + z) - special.betaln(n, z + 1)
        return ways + n * np.log(p) + special.xlog1py(z, -p)


class Binomial(Counts):
    """For GLMs, which know each row's number of trials."""

    scipy_name = "binom"

    def draw(self, rng: Generator, size: Any, n: Array, p: Array) -> Array:
        return rng.binomial(n.round().astype(int), p, size)

    def logpdf(self, z: Array, n: Array, p: Array) -> Array:
        ways = -np.log1p(n) - special.betaln(z + 1, n - z + 1)
        return ways + special.xlogy(z, p) + special.xlog1py(n - z, -p)
