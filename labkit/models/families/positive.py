"""The families of positive numbers."""

# Each family names its own shapes, where the base class takes any number of them.
# mypy: disable-error-code="override"

from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from scipy import special

from labkit.models.families.family import Family, Tails
from labkit.models.nesting import Position
from labkit.models.params import Params
from labkit.numerics.gamma import gamma_cdf, gamma_shape
from labkit.numerics.optimise import converge, row_mean


class Positive(Family):
    """A family with its origin at 0, which is never fitted."""

    lowest, includes_ends, n_params = 0.0, False, 2
    fixed = {"loc": 0.0}

    def log_tails(self, z: Array, *shapes: Array) -> Tails:
        return super().log_tails(np.maximum(z, 0), *shapes)


class Exponential(Positive):
    scipy_name, includes_ends, n_params = "expon", True, 1

    def estimate(self, x: Array) -> tuple[Any, ...]:
        return 0, row_mean(x)

    def coefficients(self, params: Params) -> dict[str, Array]:
        return {"rate": 1 / params["scale"]}

    def draw(self, rng: Generator, size: Any) -> Array:
        return rng.standard_exponential(size)

    def cdf(self, z: Array) -> Array:
        return -np.expm1(-z)

    def logpdf(self, z: Array) -> Array:
        return -z

    def crps(self, z: Array) -> Array:
        return z + 2 * np.exp(-z) - 1.5


class LogNormal(Positive):
    scipy_name = "lognorm"

    def estimate(self, x: Array) -> tuple[Any, ...]:
        logs = np.log(x)
        return logs.std(axis=1, keepdims=True), 0, np.exp(row_mean(logs))

    def coefficients(self, params: Params) -> dict[str, Array]:
        return {"meanlog": np.log(params["scale"]), "sdlog": params["s"]}

    def draw(self, rng: Generator, size: Any, s: Array) -> Array:
        return np.exp(s * rng.standard_normal(size))

    def cdf(self, z: Array, s: Array) -> Array:
        return special.ndtr(np.log(z) / s)

    def logpdf(self, z: Array, s: Array) -> Array:
        logs = np.log(z)
        return -((logs / s) ** 2) / 2 - logs - np.log(s * np.sqrt(2 * np.pi))

    def crps(self, z: Array, s: Array) -> Array:
        w, mean, phi = np.log(z) / s, np.exp(s**2 / 2), special.ndtr
        return z * (2 * phi(w) - 1) - 2 * mean * (phi(w - s) - phi(-s / np.sqrt(2)))


class Gamma(Positive):
    scipy_name = "gamma"
    special_cases = {"expon": Position.INSIDE, "chi2": Position.INSIDE}

    def estimate(self, x: Array) -> tuple[Any, ...]:
        mean = row_mean(x)
        a = gamma_shape(row_mean(x / mean - 1 - np.log(x / mean)))
        return a, 0, mean / a

    def coefficients(self, params: Params) -> dict[str, Array]:
        return {"shape": params["a"], "rate": 1 / params["scale"]}

    def draw(self, rng: Generator, size: Any, a: Array) -> Array:
        return rng.standard_gamma(a, size)

    def cdf(self, z: Array, a: Array) -> Array:
        return gamma_cdf(z, a)

    def logpdf(self, z: Array, a: Array) -> Array:
        return (a - 1) * np.log(z) - z - special.gammaln(a)

    def crps(self, z: Array, a: Array) -> Array:
        density = np.exp(self.logpdf(z, a))
        return (z - a) * (2 * self.cdf(z, a) - 1) + 2 * z * density - 1 / special.beta(0.5, a)


class ChiSquared(Positive):
    """Twice a gamma variable of shape df / 2. Only df is fitted."""

    scipy_name, n_params = "chi2", 1
    fixed = {"loc": 0.0, "scale": 1.0}
    gamma = Gamma()

    def estimate(self, x: Array) -> tuple[Any, ...]:
        """Solve digamma(df / 2) = mean(log(x / 2)) by Newton's method."""

        def update(a: Array, target: Array) -> tuple[Array, Array]:
            step = (target - special.digamma(a)) / (a * special.zeta(2, a))
            return a * np.exp(step), step**2

        target = row_mean(np.log(x / 2))
        start = np.where(target > -2, np.exp(target) + 0.5, -1 / (target + np.euler_gamma))
        return 2 * converge(update, start, target), 0, 1

    def draw(self, rng: Generator, size: Any, df: Array) -> Array:
        return rng.chisquare(df, size)

    def cdf(self, z: Array, df: Array) -> Array:
        return self.gamma.cdf(z / 2, df / 2)

    def logpdf(self, z: Array, df: Array) -> Array:
        return self.gamma.logpdf(z / 2, df / 2) - np.log(2)

    def crps(self, z: Array, df: Array) -> Array:
        return 2 * self.gamma.crps(z / 2, df / 2)


class Weibull(Positive):
    scipy_name = "weibull_min"
    special_cases = {"expon": Position.INSIDE}

    def estimate(self, x: Array) -> tuple[Any, ...]:
        """Solve sum(x^c log x) / sum(x^c) - mean(log x) = 1 / c by Newton's method."""

        def update(c: Array, logs: Array) -> tuple[Array, Array]:
            weights = np.exp(c * logs)
            weights /= row_mean(weights)
            mean = row_mean(weights * logs)
            slope = c * row_mean(weights * (logs - mean) ** 2) + 1 / c
            step = np.clip((1 / c + row_mean(logs) - mean) / slope, -0.5, 0.5)
            return c * np.exp(step), step**2

        largest = x.max(axis=1, keepdims=True)
        logs = np.log(x / largest)  # at most 0, so that x^c cannot overflow
        c = converge(update, 1.28 / logs.std(axis=1, keepdims=True), logs)
        return c, 0, largest * row_mean(np.exp(c * logs)) ** (1 / c)

    def coefficients(self, params: Params) -> dict[str, Array]:
        return {"shape": params["c"], "scale": params["scale"]}

    def draw(self, rng: Generator, size: Any, c: Array) -> Array:
        return rng.standard_exponential(size) ** (1 / c)

    def cdf(self, z: Array, c: Array) -> Array:
        return -np.expm1(-(z**c))

    def logpdf(self, z: Array, c: Array) -> Array:
        return np.log(c) + (c - 1) * np.log(z) - z**c

    def crps(self, z: Array, c: Array) -> Array:
        mean, share_below = special.gamma(1 + 1 / c), special.gammainc(1 + 1 / c, z**c)
        return z * (2 * self.cdf(z, c) - 1) - mean * (2 * share_below - 2 ** (-1 / c))
