"""Regression with heavy-tailed errors, starting from the residuals of least squares."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray as Array

from labkit.numerics.optimise import MOST_STEPS, row_mean, weighted_step


def reweight(
    y: Array, basis: Array, coef: Array, scale: Array, weight: Callable[[Array], Array]
) -> tuple[Array, Array, Array]:
    """One EM step for errors that are normal with a random variance, as t and logistic ones are.

    Returns the new coefficients and scale, and the squared size of the step.
    """
    z = (y - coef @ basis.T) / scale
    weights = weight(z)
    step = weighted_step(basis, z, weights)
    shift = step @ basis.T
    growth = np.sqrt(row_mean(weights * (z - shift) ** 2))
    return coef + scale * step, scale * growth, row_mean(shift**2) + (growth - 1) ** 2


def least_absolute(residuals: Array, basis: Array) -> Array:
    """Coefficients that minimise the sum of absolute residuals, by an interior-point method.

    Each residual is `over - under`, both positive, and `sign` in (-1, 1) is its dual variable.
    The fit is exact once over (1 - sign) and under (1 + sign) have been driven to zero.
    """
    coef = np.zeros((len(residuals), basis.shape[1]))
    spread = row_mean(np.abs(residuals))
    over, under = np.maximum(residuals, 0) + spread, np.maximum(-residuals, 0) + spread
    sign = np.zeros_like(residuals)
    for _ in range(MOST_STEPS):
        up, down = 1 - sign, 1 + sign
        gap = row_mean(over * up + under * down)
        unfinished = gap > 1e-10 * spread
        if not unfinished.any():
            break
        aim = 0.05 * gap
        weights = 1 / (over / up + under / down)
        target = over - under - aim / up + aim / down
        d_coef = weighted_step(basis, target, weights)
        d_sign = weights * (target - d_coef @ basis.T)
        d_over, d_under = (aim + over * d_sign) / up - over, (aim - under * d_sign) / down - under
        # Go as far as possible while all four stay positive.
        rates = [-d_over / over, -d_under / under, d_sign / up, -d_sign / down]
        length = unfinished * 0.99 / np.max(rates, axis=(0, 2), initial=0.99)[:, None]
        coef, sign = coef + length * d_coef, sign + length * d_sign
        over, under = over + length * d_over, under + length * d_under
    return coef
