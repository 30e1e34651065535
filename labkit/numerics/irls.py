"""Iteratively reweighted least squares, which maximises a GLM's likelihood for a whole batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray as Array

from labkit.numerics.gamma import poisson_size, size_step
from labkit.numerics.optimise import converge, row_mean, step_length, weighted_step

AT_EDGE = 1e-9  # a mean this close to 0, or a probability to 1, is heading there


@dataclass(frozen=True)
class Reweighting:
    """A GLM whose coefficients multiply the orthonormal columns of `basis`."""

    basis: Array
    offset: Array | float
    weights: Array
    family: Any  # a `GlmFamily`
    link: Any
    has_safe_steps: bool  # with a canonical log or logit link, any short step is an improvement

    def fit(self, Y: Array) -> tuple[Array, Array]:
        """The coefficients and the negative binomial's size, for each row; NaN if they fail.

        The start depends on `Y` alone. Starting a split from the full fit would leak its test
        rows, since a fit that separates the outcomes stays where it is put.
        """
        size = (
            poisson_size(Y) if self.family.size is None else np.full((len(Y), 1), self.family.size)
        )
        # A simulation needs only its likelihood to be exact, which takes half the digits.
        tolerance = 1e-21 if len(Y) == 1 else 1e-12
        state = converge(self._update, np.hstack([self._start(Y, size), size]), Y, tolerance)
        return state[:, :-1], state[:, -1:]

    def _start(self, Y: Array, size: Array) -> Array:
        """From a constant mean, go towards the regression of the linked response, as R does."""
        guess = self.family.first_guess(Y, self.weights)
        constant = self.link(np.average(guess, 1, self.weights, keepdims=True)) - self.offset
        flat = (constant * self.weights) @ self.basis
        linked = self.link(guess)
        weights = self._working(linked, self._mean(linked), Y, size)[0]
        step = weighted_step(self.basis, linked - self.offset, weights) - flat
        to_beat = np.nan_to_num(self._deviance(self._mean(self._linear(flat)), Y, size), nan=np.inf)

        def is_better(length: float, rows: Array) -> Array:
            mean = self._mean(self._linear(flat[rows] + length * step[rows]))
            return self._deviance(mean, Y[rows], size[rows]) < to_beat[rows]

        return flat + step_length(step, is_better) * np.nan_to_num(step)

    def _update(self, state: Array, Y: Array) -> tuple[Array, Array]:
        coef, size = state[:, :-1], state[:, -1:]
        linear = self._linear(coef)
        mean, size_gain = self._mean(linear), np.zeros((len(Y), 1))
        if self.family.size is None:
            size, size_gain = size_step(size, Y, mean, self.weights)
        weights, errors = self._working(linear, mean, Y, size)
        step = weighted_step(self.basis, errors, weights)
        shift = step @ self.basis.T
        gain = row_mean(weights * shift**2)

        def is_better(length: float, rows: Array) -> Array:
            y, theta, trial = Y[rows], size[rows], linear[rows] + length * shift[rows]
            before, after = self._deviance(mean[rows], y, theta), self._mean(trial)
            rounding_error = 1e-9 * (before + self.family.discrete)
            fits = self._deviance(after, y, theta) <= before + rounding_error
            # Unusual links overshoot by too little for the deviance to show, but its slope does.
            weights, errors = self._working(trial, after, y, theta)
            return fits & (row_mean(weights * errors * shift[rows]) >= -gain[rows] / 2)

        is_safe = self.has_safe_steps and np.abs(shift).max() < 1.5
        length = np.ones_like(gain) if is_safe else step_length(step, is_better)
        if self.family.discrete:
            # Means that are heading for 0 or 1 never arrive, but the likelihood soon stops rising.
            at_edge = self.family.at_edge(mean, AT_EDGE).any(axis=1, keepdims=True)
            change = np.where(at_edge & (gain * Y.shape[1] < 1e-8), 0, gain)
        else:
            change = gain / row_mean(weights * (errors**2 + 1e-7 * linear**2))
        stuck = (length == 0) & ~(change < 1e-4)
        state = np.where(stuck, np.nan, np.hstack([coef + length * step, size]))
        return state, np.where(stuck, 0, length * change + size_gain)

    def _linear(self, coef: Array) -> Array:
        return coef @ self.basis.T + self.offset

    def _mean(self, linear: Array) -> Array:
        return self.family.possible(self.link.inverse(linear))

    def _deviance(self, mean: Array, Y: Array, size: Array) -> Array:
        return row_mean(self.weights * self.family.deviance(Y, mean, size))

    def _working(self, linear: Array, mean: Array, Y: Array, size: Array) -> tuple[Array, Array]:
        """The weights and residuals of the linear model that matches the GLM here."""
        slope = self.link.inverse_deriv(linear)
        slope = np.where(np.abs(slope) > 1e-150, slope, 1e-150)
        return self.weights * slope**2 / self.family.variance(mean, size), (Y - mean) / slope
