"""Maximum likelihood for any scipy.stats family, where scipy's own fit is slow or stops short."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import scipy
from numpy import ndarray as Array

from labkit.errors import InputError
from labkit.numerics.optimise import maximise, row_mean

MOST_STARTS = 3
TRIAL_SHAPES = (0.5, 2.0, 5.0, -0.5)


@dataclass(frozen=True)
class ScipyFit:
    """Each guess is a row of values for the `free` parameters."""

    law: Any
    discrete: bool
    free: list[str]
    held: dict[str, float]

    def each_row(self, x: Array) -> Array:
        """Every row starts from the fit to one of them. Any that fail are fitted alone."""
        found = np.full((len(x), len(self.free)), np.nan)
        if not self.free:
            return found
        for row in range(min(len(x), MOST_STARTS) if self._is_general else 0):
            if (left := np.isnan(found[:, 0]))[row]:
                ranks = np.linspace(0, x.shape[1] - 1, min(x.shape[1], 200)).round().astype(int)
                start = self._one(np.sort(x[row])[ranks])  # a few values will do
                found[left] = maximise(self._loglik, np.tile(start, (left.sum(), 1)), x[left])
        for failed in np.flatnonzero(np.isnan(found[:, 0])):
            found[failed] = self._one(x[failed])
        return found

    @property
    def _is_general(self) -> bool:
        """Where scipy has written a fit for the family, it knows of a short cut or a pitfall."""
        return self.discrete or type(self.law).fit is scipy.stats.rv_continuous.fit

    def _named(self, guesses: Array) -> dict[str, Any]:
        return self.held | dict(zip(self.free, guesses.T[..., None], strict=True))

    def _loglik(self, guesses: Array, x: Array) -> Array:
        density = self.law.logpmf if self.discrete else self.law.logpdf
        return row_mean(density(x, **self._named(guesses)))

    def _one(self, x: Array) -> Array:
        """scipy's fit, unless a rough guess does better; then a search from that guess."""
        theirs = self._by_scipy(x)
        if not self._is_general and np.isfinite(self._loglik(theirs[None], x[None])):
            return theirs
        guesses = np.vstack([theirs, self._rough_guesses(x)])
        logliks = np.nan_to_num(self._loglik(guesses, x[None])[:, 0], nan=-np.inf, posinf=-np.inf)
        best = guesses[logliks.argmax()]
        if logliks.argmax() == 0:
            return best
        if np.isnan(self._loglik(best[None] * (1 + 1e-3), x[None])):
            raise InputError(
                f"{self.law.name!r} has a whole-number parameter, which cannot be fitted. "
                "Hold it fixed, as in Distribution('binom', n=10)."
            )

        def nll(guess: Array) -> float:
            return np.nan_to_num(-self._loglik(guess[None], x[None]), nan=np.inf).item()

        return scipy.optimize.minimize(nll, best, method="Nelder-Mead", tol=1e-9).x

    def _by_scipy(self, x: Array) -> Array:
        if not self.discrete:
            names = [*(self.law.shapes or "").replace(",", " ").split(), "loc", "scale"]
            with suppress(ValueError, ArithmeticError, RuntimeError):
                fit = self.law.fit(x, **{f"f{name}": value for name, value in self.held.items()})
                return np.array([fit[names.index(name)] for name in self.free])
        return np.full(len(self.free), np.nan)

    def _rough_guesses(self, x: Array) -> Array:
        """Trial shapes, each with the location and scale that make its range cover the data."""
        values = (*TRIAL_SHAPES, np.ceil(x.max()) + 1)
        choices = [{"loc": (0.0,), "scale": (1.0,)}.get(name, values) for name in self.free]
        guesses = np.array(list(product(*choices)))
        if self.discrete or "scale" not in self.free:
            return guesses
        ends = np.array([0.5, len(x) - 0.5]) / len(x)
        try:
            low, high = np.broadcast_to(
                self.law.ppf(ends, **self._named(guesses)), (len(guesses), 2)
            ).T
        except (ValueError, RuntimeError):
            return guesses
        scale = np.ptp(x) / (high - low) if "loc" in self.free else x.max() / high
        guesses[:, self.free.index("scale")] = scale
        if "loc" in self.free:
            guesses[:, self.free.index("loc")] = x.min() - scale * low
        return guesses


def widen_support(
    law: Any, fitted: dict[str, Array], free: list[str], x: Array
) -> dict[str, Array]:
    """Move any end of the range that a fit has put on a value to just beyond that value."""
    ends = np.hstack(law.support(**fitted))
    margin = 1e-12 * np.abs(x).max(axis=1, keepdims=True)
    wanted = np.column_stack([x.min(axis=1), x.max(axis=1)]) + margin * [-1, 1]
    is_tight = np.abs(wanted - ends) < 100 * margin
    if not (free and is_tight.any()):
        return fitted
    units = [1e-6 * np.abs(fitted["scale" if name == "loc" else name]) for name in free]
    moved = [law.support(**fitted | {n: fitted[n] + u}) for n, u in zip(free, units, strict=True)]
    slopes = np.dstack([np.where(is_tight, np.hstack(support) - ends, 0) for support in moved])
    steps = np.linalg.pinv(np.nan_to_num(slopes)) @ np.where(is_tight, wanted - ends, 0)[..., None]
    return fitted | {n: fitted[n] + units[j] * steps[:, j] for j, n in enumerate(free)}
