"""Linear filters of a batch of series, each row with coefficients of its own."""

import numpy as np
import scipy
from numpy import ndarray as Array


def convolve(x: Array, lags: Array) -> Array:
    """x_t + lags_1 x_{t-1} + lags_2 x_{t-2} + ..., which `recursion` undoes."""
    total = x.copy()
    for lag in range(1, lags.shape[1] + 1):
        total[:, lag:] += lags[:, lag - 1 : lag] * x[:, :-lag]
    return total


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
    finite = np.isfinite(inputs)  # a NaN would spread to the rows after its own
    known = np.where(finite, inputs, 0).reshape(rows * n, -1)
    solved, _ = scipy.linalg.lapack.dtbtrs(bands.reshape(rows * n, -1).T, known, "L", diag="U")
    return np.where(finite, solved.reshape(inputs.shape), np.nan)


def is_stable(lags: Array) -> Array:
    """Whether each row's `recursion` forgets its past: no root lies inside the unit circle."""
    if lags.shape[1] == 1:
        return np.abs(lags[:, 0]) <= 1
    companion = np.tile(np.eye(lags.shape[1], k=-1), (len(lags), 1, 1))
    companion[:, 0] = -lags
    return (np.abs(np.linalg.eigvals(companion)) <= 1).all(axis=1)
