"""Least squares by QR decomposition, dropping aliased columns as R does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ALIASED = 1e-7  # R's tolerance: the share of a column's length left by the columns before it
BLOCK_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """The fit of Y on X, where the kept columns of X are QR and Q is orthonormal."""

    root: np.ndarray  # a small triangle with the same cross-products as [X Y]
    kept: np.ndarray  # the columns of X that are not aliased
    R: np.ndarray
    effects: np.ndarray  # Q'Y: squared, a row is what its column adds to those before it
    residual_root: np.ndarray  # its cross-products are the residuals'

    @property
    def rank(self) -> int:
        """The number of coefficients that can be estimated."""
        return len(self.kept)

    @cached_property
    def coef(self) -> np.ndarray:
        """A row for each column of X, zero where it is aliased; a column for each response."""
        responses = self.effects.shape[1]
        coef = np.zeros((self.root.shape[1] - responses, responses))
        coef[self.kept] = np.linalg.solve(self.R, self.effects)
        return coef

    @cached_property
    def R_inverse(self) -> np.ndarray:
        """Its product with its transpose is the inverse of X'X."""
        return np.linalg.inv(self.R)

    def on_columns(self, columns: np.ndarray) -> "LeastSquares":
        """The fit on some columns of X, in this order, without reading the data again."""
        return least_squares(self.root[:, columns], self.root[:, len(self.coef) :])


def least_squares(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray | None = None, tolerance: float = ALIASED
) -> LeastSquares:
    """Fit each column of `Y` on the columns of `X`."""
    k = X.shape[1]
    root = _joint_triangle(X, Y, weights)
    negligible = tolerance * np.linalg.norm(root[:, :k], axis=0)
    if len(root) >= k and np.all(np.abs(root.diagonal()[:k]) > negligible):
        return LeastSquares(root, np.arange(k), root[:k, :k], root[:k, k:], root[k:, k:])

    # Walk along the columns, skipping each that adds nothing to the ones kept so far.
    work = root.copy()
    kept: list[int] = []
    for j in range(k):
        block = work[len(kept) : j + 1, j:]
        length = np.linalg.norm(block[:, 0])
        if length > negligible[j]:
            mirror = block[:, 0] / length  # a Householder reflection clears all but the top entry
            mirror[0] += np.copysign(1, mirror[0])
            block -= np.outer(mirror, mirror @ block / abs(mirror[0]))
            kept.append(j)
    rank = len(kept)
    R, effects = np.triu(work[:rank, kept]), work[:rank, k:]
    return LeastSquares(root, np.array(kept, int), R, effects, triangle(work[rank:, k:]))


def triangle(A: np.ndarray) -> np.ndarray:
    """The R of A = QR, which has the same cross-products as A. It takes a stack of matrices too."""
    return np.asarray(np.linalg.qr(A, "r"))


def rank(X: np.ndarray) -> int:
    """The number of columns that are not aliased."""
    return least_squares(X, X[:, :0]).rank


def spans(larger: np.ndarray, smaller: np.ndarray) -> bool:
    """Whether every column of `smaller` is a combination of the columns of `larger`."""
    left_over = np.linalg.norm(least_squares(larger, smaller).residual_root, axis=0)
    return bool(np.all(left_over <= ALIASED * np.linalg.norm(smaller, axis=0)))


def _joint_triangle(X: np.ndarray, Y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The R of [X Y]. Blocks of rows that fit the processor's cache are several times faster."""
    width = max(X.shape[1] + Y.shape[1], 1)
    step = max(BLOCK_CELLS // width, 16 * width)
    triangles = []
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        block = np.concatenate([X[rows].T, Y[rows].T], dtype=float)
        if weights is not None:
            block *= np.sqrt(weights[rows])
        triangles.append(triangle(block.T))
    return triangles[0] if len(triangles) == 1 else triangle(np.vstack(triangles))
