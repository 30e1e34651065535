"""Multinomial logistic regression by Newton's method, for a few columns and a few classes."""

import numpy as np
from numpy import ndarray as Array

from labkit.numerics.optimise import converge, step_length

RIDGE = 0.01  # keeps the slopes finite when the classes do not overlap


def fit_logistic(X: Array, labels: Array, weights: Array) -> Array:
    """Coefficients, with a row for each class. Here X has a row for each variable."""
    k, classes = len(X), labels.max() + 1
    targets = weights * (labels == np.arange(classes)[:, None])

    def log_chances(coef: Array) -> Array:
        scores = coef.reshape(classes, k) @ X
        scores -= scores.max(axis=0)
        return scores - np.log(np.exp(scores).sum(axis=0))

    def objective(coef: Array, logs: Array) -> Array:
        return np.vdot(logs, targets) - RIDGE / 2 * np.sum(coef**2)

    def update(coef: Array, _: Array) -> tuple[Array, Array]:
        logs = log_chances(coef)
        chances, here = np.exp(logs), objective(coef, logs)
        slope = ((targets - chances * weights) @ X.T).ravel() - RIDGE * coef[0]
        products = (chances[:, None] * X).reshape(classes * k, -1)
        weighted = products * weights
        curvature = RIDGE * np.eye(classes * k) - weighted @ products.T
        for start, block in zip(
            range(0, classes * k, k), np.split(weighted @ X.T, classes), strict=True
        ):
            curvature[start : start + k, start : start + k] += block
        step = np.linalg.solve(curvature, slope)[None]

        def is_better(length: float, _: Array) -> Array:
            return objective(coef + length * step, log_chances(coef + length * step)) > here

        length = step_length(step, is_better)
        return coef + length * step, length * (step @ slope)

    start = np.zeros((1, classes * k))
    return converge(update, start, start, tolerance=0.1).reshape(classes, k)
