"""Many least-squares fits from one: with rows left out, and with columns left out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from labkit.numerics.qr import QR, decompose, log_determinant, triangle

SPLIT_CELLS, SUBSET_CELLS = 2**17, 2**20  # how much is worked on at once
MOST_MAGNIFICATION = 1e5  # of rounding error; past it a split must be refitted


class SquaredErrors(NamedTuple):
    splits: Array  # their numbers
    test: Array
    train: Array


def leave_rows_out(
    qr: QR, residuals: Array, splits: Iterable[tuple[Array, Array]]
) -> Iterator[SquaredErrors]:
    """Mean squared errors for groups of splits, each given as their numbers and test rows.

    Leaving out the rows T moves the coefficients on Q by -(I - Qt'Qt)^-1 Qt'e, where e holds
    their residuals. Splits for which that inverse is huge have nearly lost rank, and are skipped.
    """
    errors = np.atleast_2d(residuals).T
    n, responses = errors.shape
    gram, cross, total = qr.Q.T @ qr.Q, qr.Q.T @ errors, np.sum(errors**2)
    for all_numbers, all_rows in splits:
        size = all_rows.shape[1]
        step = max(1, SPLIT_CELLS // ((size + qr.rank) * (qr.rank + responses)))
        for start in range(0, len(all_rows), step):
            numbers, rows = all_numbers[start : start + step], all_rows[start : start + step]
            B, e = qr.Q.take(rows, axis=0), errors.take(rows, axis=0)
            root_weight = None if qr.weights is None else np.sqrt(qr.weights[rows])[..., None]
            Q, weighted_e = (B, e) if root_weight is None else (B * root_weight, e * root_weight)
            few_rows = size < qr.rank  # then the same inverse can be taken on the smaller side
            overlap = Q @ Q.mT if few_rows else Q.mT @ Q
            remaining = (1 + 2e-15) * np.eye(overlap.shape[1]) - overlap  # never exactly singular
            inverse = 1 / remaining if overlap.shape[1] == 1 else np.linalg.inv(remaining)
            shift = Q.mT @ (inverse @ weighted_e) if few_rows else inverse @ (Q.mT @ weighted_e)
            test_ss = np.sum((e + B @ shift) ** 2, axis=(1, 2))
            all_ss = total + np.sum(shift * (2 * cross + gram @ shift), axis=(1, 2))
            train_ss = np.maximum(all_ss - test_ss, 0)
            safe = np.abs(inverse).max(axis=(1, 2), initial=0) < MOST_MAGNIFICATION
            safe &= train_ss > all_ss / MOST_MAGNIFICATION  # else the subtraction lost its digits
            test, train = test_ss / size / responses, train_ss / (n - size) / responses
            yield SquaredErrors(numbers[safe], test[safe], train[safe])


def leave_columns_out(qr: QR, y: Array, included: Array) -> Array:
    """How much the log of the residuals' spread grows, for each row of `included` columns.

    The spread is the root of the determinant of their cross-products. One small triangle, with
    the same cross-products as [X Y], stands for the data. No column may be aliased.
    """
    Y = np.atleast_2d(y)
    p, residual_root = len(Y), decompose(qr.residuals(Y).T, qr.weights, tolerance=0).R
    root = np.block([[qr.R, qr.R @ qr.solve(Y).T], [np.zeros((p, qr.rank)), residual_root]])
    included = np.column_stack([included, np.ones((len(included), p), bool)])
    widths = included.sum(axis=1)
    spread = np.empty(len(included))
    for width in np.unique(widths):
        same_width = np.flatnonzero(widths == width)
        step = max(1, SUBSET_CELLS // root.size)
        for start in range(0, len(same_width), step):
            batch = same_width[start : start + step]
            columns = np.nonzero(included[batch])[1].reshape(-1, width)
            spread[batch] = log_determinant(triangle(root.T[columns].mT)[:, -p:, -p:])
    return spread - log_determinant(residual_root)
