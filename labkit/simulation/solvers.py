"""Iterative fitting of a whole batch at once. Every row is a separate problem."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray as Array

MOST_STEPS = 300
Update = Callable[[Array, Array], tuple[Array, Array]]


def row_mean(x: Array) -> Array:
    """The mean of each row, as a column."""
    return x.mean(axis=1, keepdims=True)


def converge(update: Update, start: Array, data: Array, tolerance: float = 1e-12) -> Array:
    """Repeat ``state, change = update(state, data)`` on the rows that are still changing.

    `change` is a squared step, or a gain in mean log-likelihood. A row that never settles is NaN.
    """
    state, rows = start.copy(), np.arange(len(start))
    for _ in range(MOST_STEPS):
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


def least_squares(design: Array, y: Array, weights: Array | float = 1.0) -> Array:
    """Coefficients for each row of `y`, on one design or on a design for each row."""
    weighted = design.mT * np.broadcast_to(weights, y.shape)[:, None, :]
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
