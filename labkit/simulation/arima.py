"""ARIMA models as candidates, fitted by conditional least squares."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.lib.stride_tricks import sliding_window_view

from labkit.errors import InputError, whole_number, within_limit
from labkit.simulation.candidates import Parametric
from labkit.simulation.scores import Scores
from labkit.simulation.solvers import converge, least_squares, recursion, row_mean
from labkit.simulation.symmetric import Normal

MOST_LAGS = 50


class ARIMA(Parametric):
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

    family = Normal()
    resampling, usual_statistic, check = "parametric", "nll", "ljung_box"

    def __init__(self, p: int, d: int = 0, q: int = 0, *, constant: bool | None = None) -> None:
        if isinstance(p, tuple | list):
            raise InputError(f"Give the orders one by one: ARIMA{tuple(p)}.")
        self.p, self.d, self.q = (whole_number(*o, least=0) for o in ((p, "p"), (d, "d"), (q, "q")))
        within_limit(p + d + q, MOST_LAGS, "lags", "Use a lower order.")
        self.constant = d == 0 if constant is None else bool(constant)
        unusual = "" if self.constant == (d == 0) else " + drift" if d else ", mean 0"
        self.name = f"ARIMA({p},{d},{q}){unusual}"
        self.n_params = self.constant + p + q + 1

    # A row of parameters is (c, *phi, *theta, sigma); c is there even when it is held at 0.

    def fit_batch(self, batch: Array) -> Array:
        if batch.shape[1] - self.p - self.d <= self.constant + self.p + self.q + 1:
            raise InputError(f"{batch.shape[1]} values are too few to fit {self.name!r}.")
        w = np.diff(batch, self.d)
        level = row_mean(w) * self.constant  # centring keeps c apart from the phis
        w = w - level
        coef = least_squares(*self._lagged(w))
        if self.q:
            start = np.hstack([coef, np.zeros((len(w), self.q)), np.ones((len(w), 1))])
            coef = converge(self._gauss_newton, start, w, 1e-9)[:, :-1]
        sigma = np.sqrt(row_mean(self._innovations(w, coef) ** 2))
        coef[:, :1] += level * (1 - coef[:, 1 : 1 + self.p].sum(axis=1, keepdims=True))
        exact = sigma <= 1e-12 * np.abs(batch).max(axis=1, keepdims=True)
        return np.hstack([coef, np.where(exact, np.nan, sigma)])

    def errors(self, params: Array) -> tuple[tuple[Array, ...], Array | float, Array]:
        return (), 0.0, params[:, -1:]

    def scores(self, batch: Array, params: Array) -> Scores:
        sigma = params[:, -1:]
        z = self._innovations(np.diff(batch, self.d), params[:, :-1]) / sigma
        return Scores(z, self.family, (), sigma, self.n_params)

    def assemble(self, z: Array, params: Array, data: Array) -> Array:
        given, sigma = self.p + self.d, params[:, -1:]
        c, phi, theta = np.split(params[:, :-1], [1, 1 + self.p], axis=1)
        ar = np.hstack([np.ones_like(c), -phi, np.zeros((len(z), self.d))])
        for _ in range(self.d):  # multiply the polynomial by 1 - B
            ar = np.diff(ar, prepend=0)
        shocks = c + _convolve(sigma * z[:, given:], theta)
        # These first inputs make the recursion give back the observed first values.
        first = _convolve(np.tile(data[:given], (len(z), 1)), ar[:, 1:])
        return recursion(np.hstack([first, shocks]), ar[:, 1:])

    def fitted(self, batch: Array, params: Array) -> list[Any]:
        lags = [f"ar{i + 1}" for i in range(self.p)] + [f"ma{j + 1}" for j in range(self.q)]
        return [
            replace(fit, params=dict(zip(["constant", *lags], row, strict=False)) | fit.params)
            for fit, row in zip(super().fitted(batch, params), params.tolist(), strict=True)
        ]

    def _lagged(self, w: Array) -> tuple[Array, Array]:
        """The design (1, w_{t-1}, ..., w_{t-p}) and the response w_t."""
        design = sliding_window_view(w, self.p + 1, axis=1)[..., ::-1].copy()
        design[..., 0] = self.constant
        return design, w[:, self.p :]

    def _innovations(self, w: Array, coef: Array) -> Array:
        c, phi, theta = np.split(coef, [1, 1 + self.p], axis=1)
        return recursion(_convolve(w, -phi)[:, self.p :] - c, theta)

    def _gauss_newton(self, state: Array, w: Array) -> tuple[Array, Array]:
        """Try a step of the state's length; if it is no better, halve the length."""
        coef, length = state[:, :-1], state[:, -1:]
        e = self._innovations(w, coef)
        past = sliding_window_view(np.pad(e, [(0, 0), (self.q, 0)])[:, :-1], self.q, axis=1)
        slopes = recursion(np.dstack([self._lagged(w)[0], past[..., ::-1]]), coef[:, -self.q :])
        step = least_squares(slopes, e)
        trial, variance = coef + length * step, row_mean(e**2)
        invertible = _invertible(trial[:, -self.q :])
        trial = np.where(invertible, trial, coef)
        better = invertible & (row_mean(self._innovations(w, trial) ** 2) < variance)
        gain = length * row_mean((slopes @ step[..., None])[..., 0] ** 2) / variance
        length = np.where(better, np.minimum(1.5 * length, 1), length / 2)
        return np.hstack([np.where(better, trial, coef), length]), gain


def _convolve(x: Array, lags: Array) -> Array:
    """x_t + lags_1 x_{t-1} + lags_2 x_{t-2} + ..., which `recursion` undoes."""
    total = x.copy()
    for lag in range(1, lags.shape[1] + 1):
        total[:, lag:] += lags[:, lag - 1 : lag] * x[:, :-lag]
    return total


def _invertible(theta: Array) -> Array:
    """Whether the errors can be recovered from the series: no root inside the unit circle."""
    companion = np.tile(np.eye(theta.shape[1], k=-1), (len(theta), 1, 1))
    companion[:, 0] = -np.nan_to_num(theta)
    return (np.abs(np.linalg.eigvals(companion)) <= 1).all(axis=1, keepdims=True)
