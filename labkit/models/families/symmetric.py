"""The symmetric families. They also serve as the errors of a regression."""

# Each family names its own shapes, where the base class takes any number of them.
# mypy: disable-error-code="override"

from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from scipy import special

from labkit.errors import InputError
from labkit.models.families.family import Family
from labkit.models.nesting import Position
from labkit.models.params import Params
from labkit.numerics.optimise import converge, log_newton_step, row_mean
from labkit.numerics.robust import least_absolute, reweight

DF_RANGE = (1.0, 10_000.0)


class Symmetric(Family):
    n_params = 2

    def regress(self, residuals: Array, basis: Array) -> tuple[Array, ...]:
        """Maximum-likelihood (*shapes, coefficients, scale), for what least squares has left.

        The basis has orthonormal columns.
        """
        raise NotImplementedError

    def information(self, *shapes: Array) -> Any:
        """Fisher's information about the location, in one value of scale 1."""
        return 1.0

    def estimate(self, x: Array) -> tuple[Any, ...]:
        """A sample is a regression on a constant."""
        root_n, centre = np.sqrt(x.shape[1]), row_mean(x)
        *shapes, coef, scale = self.regress(x - centre, np.full((x.shape[1], 1), 1 / root_n))
        return *shapes, centre + coef / root_n, scale

    def coefficients(self, params: Params) -> dict[str, Array]:
        return {"location" if name == "loc" else name: params[name] for name in self.free}


class Normal(Symmetric):
    scipy_name = "norm"

    def estimate(self, x: Array) -> tuple[Any, ...]:
        return row_mean(x), x.std(axis=1, keepdims=True)

    def coefficients(self, params: Params) -> dict[str, Array]:
        return {"mean": params["loc"], "sd": params["scale"]}

    def draw(self, rng: Generator, size: Any) -> Array:
        return rng.standard_normal(size)

    def cdf(self, z: Array) -> Array:
        return special.ndtr(z)

    def logpdf(self, z: Array) -> Array:
        return -(z**2 + np.log(2 * np.pi)) / 2

    def crps(self, z: Array) -> Array:
        return z * (2 * self.cdf(z) - 1) + 2 * np.exp(self.logpdf(z)) - 1 / np.sqrt(np.pi)


class Laplace(Symmetric):
    scipy_name = "laplace"

    def estimate(self, x: Array) -> tuple[Any, ...]:
        median = np.median(x, axis=1, keepdims=True)
        return median, row_mean(np.abs(x - median))

    def regress(self, residuals: Array, basis: Array) -> tuple[Array, ...]:
        coef = least_absolute(residuals, basis)
        return coef, row_mean(np.abs(residuals - coef @ basis.T))

    def exact_errors(self, params: Params, n: int) -> Array:
        """The likelihood has a corner at its peak, so these are from the expected information."""
        return np.full(2, params["scale"].item() / np.sqrt(n))

    def draw(self, rng: Generator, size: Any) -> Array:
        return rng.laplace(size=size)

    def cdf(self, z: Array) -> Array:
        tail = np.exp(-np.abs(z)) / 2
        return np.where(z < 0, tail, 1 - tail)

    def logpdf(self, z: Array) -> Array:
        return -np.abs(z) - np.log(2)

    def crps(self, z: Array) -> Array:
        return np.abs(z) + np.exp(-np.abs(z)) - 0.75


class Logistic(Symmetric):
    scipy_name = "logistic"

    def regress(self, residuals: Array, basis: Array) -> tuple[Array, ...]:
        def weight(z: Array) -> Array:
            return np.where(z == 0, 0.5, np.tanh(z / 2) / z)

        def update(state: Array, y: Array) -> tuple[Array, Array]:
            coef, scale, change = reweight(y, basis, state[:, :-1], state[:, -1:], weight)
            return np.hstack([coef, scale]), change

        state = converge(update, _start(residuals, basis, np.sqrt(3) / np.pi), residuals)
        return state[:, :-1], state[:, -1:]

    def draw(self, rng: Generator, size: Any) -> Array:
        return rng.logistic(size=size)

    def cdf(self, z: Array) -> Array:
        return special.expit(z)

    def logpdf(self, z: Array) -> Array:
        return 2 * special.log_expit(z) - z

    def crps(self, z: Array) -> Array:
        return -self.logpdf(z) - 1


class StudentT(Symmetric):
    """Student's t. Its df is given, or fitted within `DF_RANGE`."""

    scipy_name = "t"
    special_cases = {"norm": Position.BOUNDARY}

    def __init__(self, df: float | None = None) -> None:
        if df is not None and not (isinstance(df, int | float | np.number) and 1 <= df < np.inf):
            raise InputError(f"df must be a number of at least 1, or None to fit it, not {df!r}.")
        self.df, self.n_params = df, 3 if df is None else 2
        if df is not None:
            self.fixed = {"df": df}

    def information(self, df: Array) -> Array:
        return (df + 1) / (df + 3)

    def regress(self, residuals: Array, basis: Array) -> tuple[Array, ...]:
        def update(state: Array, y: Array) -> tuple[Array, Array]:
            df, coef, scale = np.split(state, [1, -1], axis=1)

            def weight(z: Array) -> Array:
                weights = 1 / (df + z**2)  # their mean is 1 at the optimum; making it so is faster
                return weights / row_mean(weights)

            coef, scale, change = reweight(y, basis, coef, scale, weight)
            if self.df is None:
                z = (y - coef @ basis.T) / scale
                df, gain = log_newton_step(lambda df: self.logpdf(z, df), df, *DF_RANGE)
                change += gain / 100  # the gain is known less precisely than the step
            return np.hstack([df, coef, scale]), change

        start = np.hstack([np.full((len(residuals), 1), self.df or 8.0), _start(residuals, basis)])
        return tuple(np.split(converge(update, start, residuals), [1, -1], axis=1))

    def draw(self, rng: Generator, size: Any, df: Array) -> Array:
        return rng.standard_t(df, size)

    def cdf(self, z: Array, df: Array) -> Array:
        return special.stdtr(df, z)

    def logpdf(self, z: Array, df: Array) -> Array:
        return -(df + 1) / 2 * np.log1p(z**2 / df) - special.betaln(0.5, df / 2) - np.log(df) / 2

    def crps(self, z: Array, df: Array) -> Array:
        df = np.maximum(df, 1 + 1e-7)  # the score is finite at df = 1, but its two terms are not
        spread = np.sqrt(df) * special.beta(0.5, df - 0.5) / special.beta(0.5, df / 2) ** 2
        partial = np.exp(self.logpdf(z, df)) * (df + z**2)
        return z * (2 * self.cdf(z, df) - 1) + 2 * (partial - spread) / (df - 1)


def _start(residuals: Array, basis: Array, scale_per_sd: float = 1.0) -> Array:
    """Coefficients of zero, and the scale that the residuals suggest."""
    scale = scale_per_sd * np.sqrt(row_mean(residuals**2))
    return np.hstack([np.zeros((len(residuals), basis.shape[1])), scale])
