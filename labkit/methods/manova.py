"""The four multivariate tests, with the F approximations that R uses.

Each takes the p eigenvalues of H times the inverse of E, the hypothesis's degrees of freedom q
and the residual degrees of freedom.
"""

from typing import NamedTuple

import numpy as np


class Approximation(NamedTuple):
    statistic: float
    F: float
    num_df: float
    den_df: float


def pillai(eigenvalues: np.ndarray, q: int, res_df: int) -> Approximation:
    """Pillai's trace: the shares of variance explained along each direction, summed."""
    p = len(eigenvalues)
    s = min(p, q)
    trace = np.sum(eigenvalues / (1 + eigenvalues))
    unexplained = np.sum(1 / (1 + eigenvalues[:s]))  # s - trace, without the cancellation
    num_df, den_df = p * q, s * (res_df - p + s)
    return Approximation(trace, trace / unexplained * den_df / num_df, num_df, den_df)


def wilks(eigenvalues: np.ndarray, q: int, res_df: int) -> Approximation:
    """Wilks's lambda, det E / det(E + H), with Rao's approximation."""
    p = len(eigenvalues)
    minus_log = np.log1p(eigenvalues).sum()
    root = np.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1
    num_df, den_df = p * q, (res_df - (p - q + 1) / 2) * root - p * q / 2 + 1
    return Approximation(
        np.exp(-minus_log), np.expm1(minus_log / root) * den_df / num_df, num_df, den_df
    )


def hotelling(eigenvalues: np.ndarray, q: int, res_df: int) -> Approximation:
    """The Hotelling-Lawley trace: the sum of the eigenvalues."""
    p = len(eigenvalues)
    s = min(p, q)
    num_df, den_df = p * q, s * (res_df - p - 1) + 2
    return Approximation(eigenvalues.sum(), eigenvalues.sum() / s * den_df / num_df, num_df, den_df)


def roy(eigenvalues: np.ndarray, q: int, res_df: int) -> Approximation:
    """Roy's largest root. Its F is an upper bound, so its p-value is a lower bound."""
    num_df = max(len(eigenvalues), q)
    den_df = res_df - num_df + q
    return Approximation(eigenvalues.max(), eigenvalues.max() * den_df / num_df, num_df, den_df)


TESTS = {"pillai": pillai, "wilks": wilks, "hotelling": hotelling, "roy": roy}
