"""Iterative fitting of a whole batch at once. Every row is a separate problem."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
import scipy
from numpy import ndarray as Array

MOST_STEPS = 300
Update = Callable[[Array, Array], tuple[Array, Array]]


def row_mean(x: Array) -> Array:
    """The mean of each row, as a column."""
    return x.mean(axis=1, keepdims=True)


def converge(
    update: Update, start: Array, data: Array, tolerance: float = 1e-12, steps: int = MOST_STEPS
) -> Array:
    """Repeat ``state, change = update(state, data)`` on the rows that are still changing.

    `change` is a squared step, or a gain in mean log-likelihood. A row that never settles is NaN.
    """
    state, rows = start.copy(), np.arange(len(start))
    for _ in range(steps):
        state[rows], change = update(state[rows], data)
        moving = change.ravel() > tolerance
        if not moving.any():
            return state
        if not moving.all():
            rows, data = rows[moving], data[moving]
    state[rows[change.ravel()[moving] > 1e-6]] = np.nan
    return state


def newton_step(
    loglik: Callable[[Array], Array], value: Array, low: float, high: float
) -> tuple[Array, Array]:
    """One step uphill in the log of a bounded parameter: its new value, and the expected gain."""
    h = 0.01
    below, here, above = (row_mean(loglik(value * np.exp(shift))) for shift in (-h, 0, h))
    slope, curvature = (above - below) / (2 * h), (above - 2 * here + below) / h**2
    step = slope / (np.maximum(np.abs(curvature), np.abs(slope)) + 1e-300)  # at most 1
    new = np.clip(value * np.exp(step), low, high)
    return new, np.abs(slope * np.log(new / value))


def climb(loglik: Callable[[Array, Array], Array], start: Array, data: Array) -> Array:
    """Maximise a mean log-likelihood by Newton's method, with numerical derivatives.

    A row is NaN unless it ends on a smooth peak.
    """
    h, k = 1e-4, start.shape[1]
    shifts = h * np.eye(k)

    def update(state: Array, data: Array) -> tuple[Array, Array]:
        point, length = state[:, :-1], state[:, -1:]
        here = loglik(point, data)
        above, below = (np.hstack([loglik(point + s, data) for s in d]) for d in (shifts, -shifts))
        slope = (above - below) / (2 * h)
        curvature = np.eye(k) * (2 * here - above - below)[:, None]
        for i, j in combinations(range(k), 2):
            both = loglik(point + shifts[i] + shifts[j], data) + here
            curvature[:, j, i] = above[:, i] + above[:, j] - both[:, 0]
        smooth = np.isfinite(curvature).all(axis=(1, 2))[:, None]
        bends, axes = np.linalg.eigh(np.where(smooth[..., None], curvature / h**2, 0))
        # Where the surface bends the wrong way, its absolute curvature still leads uphill.
        step = (axes @ (slope[:, None] @ axes / np.abs(bends)[:, None]).mT)[..., 0]
        gain = np.vecdot(slope, step)[:, None]
        better = loglik(point + length * step, data) > here
        point = np.where(better, point + length * step, point)
        length = np.where(better, np.minimum(2 * length, 1), length / 4)
        lost = ~np.isfinite(gain) | (length < 1e-4) | ((gain < 1e-10) & (bends[:, :1] < 0))
        return np.where(lost, np.nan, np.hstack([point, length])), np.where(lost, 0, gain)

    return converge(update, np.hstack([start, np.ones((len(start), 1))]), data, 1e-10, 40)[:, :-1]


def recursion(inputs: Array, lags: Array) -> Array:
    """Solve x_t + lags_1 x_{t-1} + lags_2 x_{t-2} + ... = inputs_t, from zeros before the start.

    End to end, the rows are one banded triangular system, which LAPACK solves in one call.
    """
    (rows, n), order = inputs.shape[:2], lags.shape[1]
    if not order:
        return inputs
    bands = np.zeros((rows, n, order + 1))
    for lag in range(1, order + 1):
        bands[:, :-lag, lag] = np.nan_to_num(lags[:, lag - 1 : lag])
    known = np.where(np.isfinite(inputs), inputs, 0).reshape(rows * n, -1)  # a NaN would spread
    solved, _ = scipy.linalg.lapack.dtbtrs(bands.reshape(rows * n, -1).T, known, "L", diag="U")
    return solved.reshape(inputs.shape) + 0 * inputs


def least_squares(design: Array, y: Array, weights: Array | float = 1.0) -> Array:
    """Coefficients for each row of `y`, on one design or on a design for each row."""
    weighted = np.ascontiguousarray(design.mT) * np.broadcast_to(weights, y.shape)[:, None, :]
    gram = weighted @ design
    # The ridge is just enough to keep one singular row from stopping the batch.
    gram += np.eye(design.shape[-1]) * (1e-14 * gram + 1e-300)
    return np.linalg.solve(gram, weighted @ y[..., None])[..., 0]


def reweight(
    y: Array, basis: Array, coef: Array, scale: Array, weight: Callable[[Array], Array]
) -> tuple[Array, Array, Array]:
    """One EM step for errors that are normal with a random variance, as t and logistic ones are.

    Returns the new coefficients and scale, and the squared size of the step.
    """
    z = (y - coef @ basis.T) / scale
    weights = weight(z)
    step = least_squares(basis, z, weights)
    shift = step @ basis.T
    growth = np.sqrt(row_mean(weights * (z - shift) ** 2))
    return coef + scale * step, scale * growth, row_mean(shift**2) + (growth - 1) ** 2


def least_absolute(y: Array, basis: Array) -> Array:
    """Coefficients that minimise the sum of absolute residuals, by an interior-point method.

    Each residual is `over - under`, both positive, and `sign` in (-1, 1) is its dual variable.
    The fit is exact once over (1 - sign) and under (1 + sign) have been driven to zero.
    """
    coef = least_squares(basis, y)
    residuals = y - coef @ basis.T
    spread = row_mean(np.abs(residuals))
    over, under = np.maximum(residuals, 0) + spread, np.maximum(-residuals, 0) + spread
    sign = np.zeros_like(y)
    for _ in range(MOST_STEPS):
        up, down = 1 - sign, 1 + sign
        gap = row_mean(over * up + under * down)
        unfinished = gap > 1e-10 * spread
        if not unfinished.any():
            break
        aim = 0.05 * gap
        weights = 1 / (over / up + under / down)
        target = over - under - aim / up + aim / down
        d_coef = least_squares(basis, target, weights)
        d_sign = weights * (target - d_coef @ basis.T)
        d_over, d_under = (aim + over * d_sign) / up - over, (aim - under * d_sign) / down - under
        # Go as far as possible while all four stay positive.
        rates = [-d_over / over, -d_under / under, d_sign / up, -d_sign / down]
        length = unfinished * 0.99 / np.max(rates, axis=(0, 2), initial=0.99)[:, None]
        coef, sign = coef + length * d_coef, sign + length * d_sign
        over, under = over + length * d_over, under + length * d_under
    return coef
