"""ARIMA models, fitted by conditional least squares."""

from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from labkit.errors import InputError, whole_number, within_limit
from labkit.formulas.sample import Sample
from labkit.models.families.frozen import Frozen, Residuals
from labkit.models.families.symmetric import Normal
from labkit.models.model import USUAL_ABILITIES, Ability, Measure, Model
from labkit.models.nesting import Structure
from labkit.models.params import Params
from labkit.numerics.filters import convolve, is_stable, recursion
from labkit.numerics.optimise import converge, row_mean, step_length, weighted_step

MOST_LAGS = 50


class ARIMA(Model):
    r"""An ARIMA(p, d, q) model of a series, with normal errors.

    After differencing d times,

    .. math:: w_t = c + \sum_{i=1}^p \phi_i w_{t-i} + e_t + \sum_{j=1}^q \theta_j e_{t-j}.

    The fit is conditional on the first p + d values, as in R's ``arima(method="CSS")``, and every
    simulation starts from them. Likelihoods with different p + d therefore have different numbers
    of terms: mimicry can compare them, and AIC cannot.

    Parameters
    ----------
    p, d, q : int
    constant : bool, optional
        Whether to fit c. By default only when d is 0, as in R; with d = 1 it is a drift.

    Examples
    --------
    >>> import numpy as np, labkit as lk
    >>> series = np.random.default_rng(0).normal(size=200).cumsum()
    >>> r = lk.mimicry(series, [lk.ARIMA(0, 0, 1), lk.ARIMA(0, 1, 0)], n_replicates=100, rng=0)
    >>> r.best
    'ARIMA(0,1,0)'
    """

    kind, is_series = "time-series model", True
    abilities = USUAL_ABILITIES - {Ability.INDEPENDENT_ROWS, Ability.HELD_OUT_ROWS}
    resampling = ("parametric", "residuals", "cases", "none")

    def __init__(self, p: int, d: int = 0, q: int = 0, *, constant: bool | None = None) -> None:
        if isinstance(p, tuple | list):
            raise InputError(f"Give the orders one by one: ARIMA{tuple(p)}.")
        self.p, self.d, self.q = (whole_number(*o, least=0) for o in ((p, "p"), (d, "d"), (q, "q")))
        within_limit(p + d + q, MOST_LAGS, "lags", "Use a lower order.")
        self.constant = d == 0 if constant is None else bool(constant)
        unusual = "" if self.constant == (d == 0) else " + drift" if d else ", mean 0"
        self.name = f"ARIMA({p},{d},{q}){unusual}"
        self.n_params = self.constant + p + q + 1
        self.lag_names = [f"ar{i + 1}" for i in range(p)] + [f"ma{j + 1}" for j in range(q)]
        self.measure = Measure(conditioned_on=p + d)
        free = frozenset(self.lag_names + ["constant"] * self.constant)
        self.structure = Structure("conditional ARIMA", {"d": d}, lags=free)

    # Within this class, `coef` is a row of (c, *phi, *theta), with c there even if held at 0.

    def fit(self, Y: Array) -> Params:
        w = np.diff(Y, self.d)
        level = row_mean(w) * self.constant  # centring keeps c apart from the phis
        w = w - level
        coef = weighted_step(self._lagged(w), w[:, self.p :])
        if self.q:
            coef = converge(self._gauss_newton, np.pad(coef, [(0, 0), (0, self.q)]), w, 1e-9)
        sigma = np.sqrt(row_mean(self._innovations(w, coef) ** 2))
        coef[:, :1] += level * (1 - coef[:, 1 : 1 + self.p].sum(axis=1, keepdims=True))
        exact = sigma <= 1e-12 * np.abs(Y).max(axis=1, keepdims=True)
        columns = zip(["constant", *self.lag_names], coef.T[..., None], strict=True)
        return Params(columns, scale=np.where(exact, np.nan, sigma))

    def estimate(self, sample: Sample) -> Params:
        if sample.n - self.p - self.d <= self.n_params:
            raise InputError(f"{sample.n} values are too few to fit {self.name!r}.")
        return super().estimate(sample)

    def residuals(self, Y: Array, params: Params) -> Residuals:
        errors = Frozen(Normal(), (), 0.0, params["scale"])
        innovations = self._innovations(np.diff(Y, self.d), self._coef(params))
        return Residuals(errors.standardise(innovations), errors)

    def pointwise_loglik(self, Y: Array, params: Params) -> Array:
        return Normal().logpdf(self.residuals(Y, params).z) - np.log(params["scale"])

    def simulate(self, params: Params, like: Sample, rng: Generator) -> Array:
        return self.series(rng.standard_normal((params.size, like.n)), params, like)

    def resample_residuals(
        self, params: Params, sample: Sample, size: int, rng: Generator
    ) -> Array:
        noise = self.residuals(sample.batch, params).z[0]
        drawn = noise[rng.integers(len(noise), size=(size, sample.n))]
        return self.series(drawn, params.repeat(size), sample)

    def series(self, z: Array, params: Params, like: Sample) -> Array:
        """The series that start as the observed one does, and then have these standard errors."""
        given = self.p + self.d
        c, phi, theta = np.split(self._coef(params), [1, 1 + self.p], axis=1)
        ar = np.hstack([np.ones_like(c), -phi, np.zeros((len(z), self.d))])
        for _ in range(self.d):  # multiply the polynomial by 1 - B
            ar = np.diff(ar, prepend=0)
        shocks = c + convolve(params["scale"] * z[:, given:], theta)
        # These first inputs make the recursion give back the observed first values.
        first = convolve(np.tile(like.y[:given], (len(z), 1)), ar[:, 1:])
        return recursion(np.hstack([first, shocks]), ar[:, 1:])

    def units(self, params: Params) -> dict[str, Array | None]:
        constant = {"constant": params["scale"]} if self.constant else {}
        return {**constant, **dict.fromkeys(self.lag_names, np.ones(1)), "scale": None}

    def describe(self, params: Params) -> dict[str, Any]:
        return {name: params[name].item() for name in ["constant", *self.lag_names]}

    def _coef(self, params: Params) -> Array:
        return np.hstack([params[name] for name in ["constant", *self.lag_names]])

    def _lagged(self, w: Array) -> Array:
        """The design (1, w_{t-1}, ..., w_{t-p}) for w_t."""
        design = sliding_window_view(w, self.p + 1, axis=1)[..., ::-1].copy()
        design[..., 0] = self.constant
        return design

    def _innovations(self, w: Array, coef: Array) -> Array:
        c, phi, theta = np.split(coef, [1, 1 + self.p], axis=1)
        return recursion(convolve(w, -phi)[:, self.p :] - c, theta)

    def _gauss_newton(self, coef: Array, w: Array) -> tuple[Array, Array]:
        e = self._innovations(w, coef)
        past = sliding_window_view(np.pad(e, [(0, 0), (self.q, 0)])[:, :-1], self.q, axis=1)
        slopes = recursion(np.dstack([self._lagged(w), past[..., ::-1]]), coef[:, -self.q :])
        step, variance = weighted_step(slopes, e), row_mean(e**2)
        gain = row_mean((slopes @ step[..., None])[..., 0] ** 2)

        def is_better(length: float, rows: Array) -> Array:
            trial = coef[rows] + length * step[rows]
            # Only an invertible model can recover its errors from the series.
            better = is_stable(trial[:, -self.q :])
            if better.any():
                tried = rows[better]
                reached = row_mean(self._innovations(w[tried], trial[better]) ** 2)
                better[better] = (reached < variance[tried] - length * gain[tried] / 2)[:, 0]
            return better

        length = step_length(step, is_better)
        return coef + length * step, length * gain / variance
