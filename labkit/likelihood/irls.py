"""Iteratively reweighted least squares, which maximises a GLM's likelihood.

statsmodels has its own, but cross-validation needs one that is quick on small data, and R's tables
need one that finds aliased columns.
"""

from typing import Any

import numpy as np
from scipy import special

from labkit.likelihood.least_squares import LeastSquares, least_squares

COUNT_FAMILIES = ("Poisson", "Binomial", "NegativeBinomial")


def reweighted_least_squares(
    family: Any,
    X: np.ndarray,
    y: np.ndarray,
    prior: np.ndarray,
    offset: np.ndarray,
    fit_alpha: bool,
    eta: Any = None,
) -> tuple[LeastSquares, Any] | None:
    """The last step and the family, with its alpha if that is fitted. None if it never settles.

    It starts from the linear predictor `eta`, or else from `y`. A split must not start from the
    full fit: if the outcomes can be separated it would stay there, and so know the test rows.
    """
    name, link = type(family).__name__, family.link
    is_count, top = name in COUNT_FAMILIES, 1 if name == "Binomial" else np.inf
    # Aliasing is judged before weighting: a group of zero counts ends with next to no weight.
    X = X * np.isin(np.arange(X.shape[1]), least_squares(X, X[:, :0]).kept)
    if eta is None:
        eta = link(family.starting_mu(y) + 0.1 * (not y.any()))
        eta = np.where(np.isfinite(eta), eta, link(np.abs(y).mean()))

    def deviance(eta: np.ndarray) -> float:
        mean = link.inverse(eta)
        possible = (mean.min() >= 0 or name == "Gaussian") and mean.max() <= top
        return family.deviance(y, mean, prior) if possible else np.nan

    to_beat = np.inf  # the start need not be a fit of this design, so it sets no standard
    stride, last_step = 1.0, np.zeros(len(y))
    for _ in range(500):
        mean, slope = link.inverse(eta), link.inverse_deriv(eta)
        if fit_alpha:
            family = type(family)(link, alpha=_best_alpha(y, mean))
        slope = np.where(np.abs(slope) > 1e-150, slope, 1e-150)
        weights, error = prior * slope**2 / family.variance(mean), (y - mean) / slope
        fit = least_squares(X, (eta - offset + error)[:, None], weights, tolerance=0)
        step = X @ fit.coef[:, 0] + offset - eta

        tolerance = 1e-21 * (len(y) if is_count else weights @ error**2)
        if is_count and np.minimum(mean, top - mean).min() < 1e-9:
            tolerance = 1e-8  # means that are heading for 0 or 1 never arrive
        if weights @ step**2 <= tolerance + 1e-28 * (weights @ eta**2):
            return fit, family

        # Unusual links overshoot. Shorten the stride by as much as this step undoes the last.
        repeated = weights @ (step * last_step) / (weights @ last_step**2)
        stride = min(1.0, stride / (1 - repeated)) if repeated < 1 and to_beat < np.inf else 1.0
        while not (reached := deviance(eta + stride * step)) <= to_beat and stride > 1e-9:
            stride /= 2
        eta, last_step = eta + stride * step, step
        if not fit_alpha and (stride == 1 or to_beat < np.inf):
            to_beat = reached * (1 + 1e-9) + 1e-9 * is_count
    return None


def _best_alpha(y: np.ndarray, mean: np.ndarray) -> float:
    """The negative binomial's maximum-likelihood dispersion for these means."""
    from scipy.optimize import brentq

    def score(log_size: float) -> float:
        size = np.exp(log_size)
        gain = special.digamma(y + size) - special.digamma(size)
        return float(np.sum(gain - np.log1p(mean / size) + (mean - y) / (mean + size)))

    largest = np.log(1e5 * (1 + mean.mean()))  # beyond it the model is a Poisson to rounding error
    return float(np.exp(-(brentq(score, -20, largest) if score(largest) < 0 else largest)))
