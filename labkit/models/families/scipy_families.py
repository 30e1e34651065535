"""Any scipy.stats family as a `Family`, with numerical fits and integrals for its closed forms."""

from itertools import product
from typing import Any

import numpy as np
import scipy
from numpy import ndarray as Array
from numpy.random import Generator

from labkit.errors import InputError, choose
from labkit.models.families.family import Family
from labkit.models.params import Params
from labkit.numerics.optimise import maximise, row_mean

MOST_STARTS = 3


class ScipyLaw(Family):
    """A scipy.stats family for which no closed form is known."""

    slow = True
    law: Any = None

    def __init__(self, law: Any, discrete: bool = False) -> None:
        self.law, self.discrete = law, discrete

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
    """Any scipy.stats family, with some parameters held fixed."""

    def __init__(self, law: Any, fixed: dict[str, float | None]) -> None:
        super().__init__(law, isinstance(law, scipy.stats.rv_discrete))
        self.scipy_name = law.name
        for name, value in fixed.items():
            choose(name, self.parameter_names, f"{law.name} parameter")
            if not (value is None or (isinstance(value, int | float | np.number))):
                raise InputError(f"{name} must be a number, or None to fit it, not {value!r}.")
        positive = self.discrete or (law.a >= 0 and law.b == np.inf)
        usual = {"beta": {"loc": 0, "scale": 1}, "chi2": {"loc": 0, "scale": 1}}
        held = usual.get(law.name, {"loc": 0} if positive else {}) | fixed
        self.fixed = {name: float(value) for name, value in held.items() if value is not None}
        self.n_params = len(self.free)
        if "loc" in self.fixed:
            loc, scale = self.fixed["loc"], 1.0 if self.discrete else self.fixed.get("scale")
            if scale:
                self.lowest, self.highest = loc + scale * law.a, loc + scale * law.b
            elif law.a >= 0:
                self.lowest = loc
            ends = self.logpdf(np.array(law.a), *np.full(law.numargs, 2.0))
            self.includes_ends = bool(self.discrete or np.isfinite(ends))

    def draw(self, rng: Generator, size: Any, *shapes: Array) -> Array:
        if self.discrete:  # numpy refuses 10.0 as a number of trials
            shapes = tuple(s.astype(int) if (s % 1 == 0).all() else s for s in shapes)
        return super().draw(rng, size, *shapes)

    def units(self, params: Params) -> dict[str, Array]:
        units = super().units(params)
        usual = dict.fromkeys(self.shape_names, 0.5)
        for name in usual.keys() & units.keys():
            may_be_negative = not np.isnan(self.law.support(**usual | {name: -0.5})[0])
            units[name] = np.maximum(np.abs(units[name]), may_be_negative)
        return units

    def estimate(self, x: Array) -> tuple[Any, ...]:
        # Optimisers have absolute tolerances, so they must see the same numbers in any unit.
        zeros = np.zeros((len(x), 1))
        centre = zeros + self.fixed.get("loc", np.median(x, axis=1, keepdims=True))
        unit = np.median(np.abs(x - centre), axis=1, keepdims=True)
        unit = np.where(unit > 0, unit, np.ptp(x, axis=1, keepdims=True))
        unit = zeros + (1 if self.discrete else self.fixed.get("scale", unit))
        *shapes, loc, scale = self._fit_standard((x - centre) / unit).T[..., None]
        # A fit that puts an end of the range on a value must still hold it after rounding.
        loc, scale = centre + unit * (loc - 1e-13 * ("loc" in self.free)), unit * scale
        if self.law.a > -np.inf and "scale" in self.free:
            scale *= 1 - 1e-12 if self.law.a > 0 else 1 + 1e-12
        possible = np.isfinite(self.logpdf((x - loc) / scale, *shapes)).all(axis=1, keepdims=True)
        return *shapes, loc, np.where(possible, scale, np.nan)

    def _fit_standard(self, x: Array) -> Array:
        """Every row starts from scipy's fit to one of them. Any that fail go to scipy too."""
        names = [*self.shape_names, "loc", "scale"]
        standard = {**self.fixed, "loc": 0.0, "scale": 1.0}
        held = {name: standard[name] for name in self.fixed}
        params = np.tile([standard.get(name, np.nan) for name in names], (len(x), 1))
        if not self.free:
            return params
        free = [names.index(name) for name in self.free]

        def loglik(values: Array, x: Array) -> Array:
            given = held | dict(zip(self.free, values.T[..., None], strict=True))
            return row_mean((self.law.logpmf if self.discrete else self.law.logpdf)(x, **given))

        found = np.full((len(x), len(free)), np.nan)
        # Where scipy has written a fit for the family, it knows of a short cut or a pitfall.
        general = self.discrete or type(self.law).fit is scipy.stats.rv_continuous.fit
        for row in range(min(len(x), MOST_STARTS) if general else 0):
            if (left := np.isnan(found[:, 0]))[row]:
                ranks = np.linspace(0, x.shape[1] - 1, min(x.shape[1], 200)).round().astype(int)
                start = self._fit_one(np.sort(x[row])[ranks], held)  # a few values will do
                found[left] = maximise(loglik, np.tile(start, (left.sum(), 1)), x[left])
        for failed in np.flatnonzero(np.isnan(found[:, 0])):
            found[failed] = self._fit_one(x[failed], held)
        params[:, free] = found
        return params

    def _fit_one(self, x: Array, held: dict[str, float]) -> Array:
        if self.discrete:
            return self._fit_counts(x, held)
        try:
            fit = self.law.fit(x, **{f"f{name}": value for name, value in held.items()})
        except (ValueError, ArithmeticError, RuntimeError):
            return np.full(len(self.free), np.nan)
        return np.array([fit[self.parameter_names.index(name)] for name in self.free])

    def _fit_counts(self, x: Array, held: dict[str, float]) -> Array:
        def named(guess: Any) -> dict[str, float]:
            return held | dict(zip(self.free, guess, strict=True))

        def nll(guess: Any) -> float:
            return float(np.nan_to_num(-self.law.logpmf(x, **named(guess)).sum(), nan=np.inf))

        best = np.array(min(product((0.5, 2, x.max() + 1), repeat=len(self.free)), key=nll))
        if np.isfinite(self.law.logpmf(x, **named(best))).all():
            if np.isnan(self.law.logpmf(x, **named(best + 1e-3))).any():
                raise InputError(
                    f"{self.law.name!r} has a whole-number parameter, which cannot be fitted. "
                    "Hold it fixed, as in Distribution('binom', n=10)."
                )
            best = scipy.optimize.minimize(nll, best, method="Nelder-Mead", tol=1e-8).x
        return best
