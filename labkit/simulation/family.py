"""What a family of distributions must provide, and how any scipy.stats family provides it.

As in scipy, x = loc + scale * z. A family's formulas are written for z, given its shapes.
"""

from itertools import product
from typing import Any

import numpy as np
import scipy
from numpy import ndarray as Array
from numpy.random import Generator

from labkit.errors import InputError, choose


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


class ScipyLaw(Family):
    """A scipy.stats family or fitted distribution, for which no closed form is known."""

    slow = True
    law: Any = None

    def __init__(self, law: Any) -> None:
        self.law = law
        self.discrete = isinstance(getattr(law, "dist", law), scipy.stats.rv_discrete)

    def energy(self, z: Array, *shapes: Array) -> Array:
        """2n times the integral of (F_n - F)^2, by Gauss's rule between values and quantiles."""
        rows, n = z.shape
        quantiles = self.law.ppf(scipy.special.expit(np.linspace(-27, 27, 109)), *shapes)
        knots = np.hstack([z, np.broadcast_to(quantiles, (rows, 109))])
        order = knots.argsort(axis=1)
        knots, empirical = np.take_along_axis(knots, order, 1), (order < n).cumsum(1)[:, :-1] / n
        half = np.diff(knots) / 2
        pieces = sum(
            weight * half * (empirical - self.cdf(knots[:, :-1] + half * (1 + node), *shapes)) ** 2
            for node, weight in zip(*scipy.special.roots_legendre(5), strict=True)
        )
        # If the farthest pieces beyond the data still matter, the integral has not converged.
        ends = (pieces * (empirical % 1 == 0))[:, [0, -1]].sum(axis=1)
        total = np.sum(pieces, axis=1)
        return np.where(ends < 1e-4 * total, 2 * n * total, np.nan)


class ScipyFamily(ScipyLaw):
    """Any scipy.stats family, fitted one row at a time, with some parameters held fixed."""

    def __init__(self, law: Any, fixed: dict[str, float | None]) -> None:
        super().__init__(law)
        for name, value in fixed.items():
            choose(name, self.parameter_names, f"{law.name} parameter")
            if not (value is None or (isinstance(value, int | float | np.number))):
                raise InputError(f"{name} must be a number, or None to fit it, not {value!r}.")
        positive = self.discrete or (law.a >= 0 and law.b == np.inf)
        usual = {"beta": {"loc": 0, "scale": 1}, "chi2": {"loc": 0, "scale": 1}}
        held = usual.get(law.name, {"loc": 0} if positive else {}) | fixed
        self.fixed = {name: float(value) for name, value in held.items() if value is not None}
        self.free = [name for name in self.parameter_names if name not in self.fixed]
        self.n_params = len(self.free)
        if "loc" in self.fixed:
            loc, scale = self.fixed["loc"], 1.0 if self.discrete else self.fixed.get("scale")
            if scale:
                self.lowest, self.highest = loc + scale * law.a, loc + scale * law.b
            elif law.a >= 0:
                self.lowest = loc
            ends = self.logpdf(np.array(law.a), *np.full(law.numargs, 2.0))
            self.includes_ends = bool(self.discrete or np.isfinite(ends))

    def estimate(self, x: Array) -> tuple[Any, ...]:
        params = np.full((len(x), self.law.numargs + 2), np.nan)
        for row, sample in enumerate(x):
            try:
                params[row] = (self._fit_counts if self.discrete else self._fit_sample)(sample)
            except InputError:
                raise
            except (ValueError, ArithmeticError, RuntimeError):
                continue
        shapes, loc, scale = self.unpack(params)
        possible = np.isfinite(self.logpdf((x - loc) / scale, *shapes)).all(axis=1, keepdims=True)
        return *shapes, loc, np.where(possible, scale, np.nan)

    def _fit_sample(self, x: Array) -> list[float]:
        if not self.free:
            return [self.fixed[name] for name in self.parameter_names]
        # scipy's optimiser has absolute tolerances, so it must see the same numbers in any unit.
        centre = self.fixed.get("loc", np.median(x))
        unit = self.fixed.get("scale") or np.median(np.abs(x - centre)) or np.ptp(x)
        standard = {"loc": 0.0, "scale": 1.0}
        held = {f"f{name}": standard.get(name, value) for name, value in self.fixed.items()}
        *shapes, loc, scale = self.law.fit((x - centre) / unit, **held)
        # A fit that puts an end of the range on a value must still hold it after rounding.
        loc, scale = centre + unit * loc, unit * scale
        if self.law.a > -np.inf and "scale" not in self.fixed:
            scale *= 1 - 1e-12 if self.law.a > 0 else 1 + 1e-12
        return [*shapes, loc - ("loc" not in self.fixed) * 1e-13 * unit, scale]

    def _fit_counts(self, x: Array) -> list[float]:
        def named(guess: Any) -> dict[str, float]:
            return self.fixed | dict(zip(self.free, guess, strict=True))

        def nll(guess: Any) -> float:
            return float(np.nan_to_num(-self.law.logpmf(x, **named(guess)).sum(), nan=np.inf))

        best = np.array(min(product((0.5, 2, x.max() + 1), repeat=len(self.free)), key=nll))
        if np.isfinite(self.law.logpmf(x, **named(best))).all() and self.free:
            if np.isnan(self.law.logpmf(x, **named(best + 1e-3))).any():
                raise InputError(
                    f"{self.law.name!r} has a whole-number parameter, which cannot be fitted. "
                    "Hold it fixed, as in Distribution('binom', n=10)."
                )
            best = scipy.optimize.minimize(nll, best, method="Nelder-Mead", tol=1e-8).x
        return [*(named(best)[name] for name in self.parameter_names), 1.0]
