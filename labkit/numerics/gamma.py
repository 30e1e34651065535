"""The gamma function's equations: a gamma's shape and cdf, and a negative binomial's size."""

import numpy as np
from numpy import ndarray as Array
from scipy import special

from labkit.numerics.optimise import converge, row_mean


def gamma_shape(gap: Array, weights: Array | float = 1.0) -> Array:
    """The maximum-likelihood shape a, when a value with weight w has the shape wa.

    Newton's method solves mean(w (log wa - digamma(wa))) = gap, which is half the mean deviance.
    """

    def update(a: Array, gap: Array) -> tuple[Array, Array]:
        shapes = weights * a
        excess = row_mean(weights * (np.log(shapes) - special.digamma(shapes))) - gap
        step = excess / row_mean(weights * (1 - shapes * special.zeta(2, shapes)))
        return a / (1 + step), step**2

    return converge(update, (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap), gap)


def gamma_cdf(z: Array, a: Array) -> Array:
    """Up to z = 5 the power series is exact in 32 terms, and quicker than scipy on a batch."""
    far = z > 5
    if z.size < 2000 or a.shape[1] > 1 or far.mean() > 0.4:
        return special.gammainc(a, z)
    near, series = np.minimum(z, 5), np.zeros(z.shape)
    for coefficient in (1 / np.cumprod(a + np.arange(33), axis=1)).T[::-1, :, None]:
        series *= near
        series += coefficient
    u = series * np.exp(a * np.log(near) - near - special.gammaln(a))
    u[far] = special.gammainc(np.broadcast_to(a, z.shape)[far], z[far])
    return np.minimum(u, 1)


def poisson_size(y: Array) -> Array:
    """A size so large that the negative binomial is a Poisson, to rounding error."""
    return 1e7 * (1 + row_mean(y))


def size_step(
    size: Array, y: Array, mean: Array, weights: Array | float = 1.0
) -> tuple[Array, Array]:
    """One step towards the negative binomial's maximum-likelihood size, and the gain expected.

    With no more spread than a Poisson's, the size is `poisson_size`. From there, the step is to
    the estimate by moments.
    """
    limit = poisson_size(y)
    excess = row_mean(weights * ((y - mean) ** 2 - y)) / row_mean(weights * mean**2)
    has_spread = excess * limit > 10
    current = np.where(size < limit, size, np.clip(1 / excess, 1e-3, limit))

    total = current + mean
    score = special.digamma(y + current) - special.digamma(current)
    score += (mean - y) / total - np.log1p(mean / current)
    bend = _trigamma(current) - _trigamma(y + current) + (mean - y) / total**2
    bend -= mean / (current * total)
    slope = current * row_mean(weights * score)  # these two are in the log of the size
    curvature = current**2 * row_mean(weights * bend) - slope
    step = slope / (np.maximum(np.abs(curvature), np.abs(slope)) + 1e-300)  # at most 1
    new = np.where(has_spread, np.minimum(current * np.exp(step), limit), limit)
    # Near a Poisson the score is mostly rounding error, and the size no longer matters.
    settled = np.abs(slope) < 1e-14 * current * np.log(2 + current)
    gain = np.where(has_spread & ~settled, np.abs(slope * step), 0)
    return new, gain + ((new < limit) != (size < limit))


def _trigamma(x: Array) -> Array:
    """Close enough for a step of Newton's method, and many times faster than scipy's."""
    return 1 / x**2 + 1 / (x + 0.5)
