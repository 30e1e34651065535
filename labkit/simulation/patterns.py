"""Look for a pattern in residuals: a smooth trend along a predictor, or a term that is missing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray as Array

from labkit.numerics.qr import decompose


@dataclass(frozen=True, eq=False)
class Patterns:
    """Blocks of orthonormal columns. In each, the simplest patterns come first."""

    blocks: list[Array]

    @classmethod
    def along(cls, predictors: Sequence[Array], waves: int) -> "Patterns":
        """Waves along each predictor."""
        return cls([_orthonormal(_cosines(x, waves)) for x in predictors])

    def including(
        self, columns: Array, fitted: Array | None, waves: int, beyond: Array | None = None
    ) -> "Patterns":
        """With these columns added, and waves along a model's fitted values."""
        extra = [columns] if fitted is None else [columns, _cosines(fitted, waves)]
        return Patterns([*self.blocks, *(_orthonormal(block, beyond) for block in extra)])

    def strongest(self, values: Array) -> Array:
        """The clearest pattern in each row of values, as a z score.

        In noise, what the first k columns of a block explain is chi-squared on k df. A cube root
        makes that nearly normal, so that short and long patterns can be compared.
        """
        centred = values - values.mean(axis=-1, keepdims=True)
        standardised = centred / np.sqrt(np.mean(centred**2, axis=-1, keepdims=True))
        strongest = np.full(values.shape[:-1], -10.0)
        for block in self.blocks:
            k = np.arange(1, block.shape[1] + 1)
            explained = np.cumsum((standardised @ block) ** 2, axis=-1)
            z = (np.cbrt(explained / k) - 1 + 2 / (9 * k)) / np.sqrt(2 / (9 * k))
            strongest = np.fmax(strongest, z.max(axis=-1, initial=-10))
        return strongest


def _cosines(x: Array, waves: int) -> Array:
    """Half a wave, a whole one, and so on, across the ranks of x. Ties share a rank."""
    x = np.round((x - x.mean()) / (x.std() + 1e-9 * np.abs(x).max() + 1e-300), 5)
    ordered = np.sort(x)
    share = (ordered.searchsorted(x) + ordered.searchsorted(x, "right")) / (2 * len(x))
    return np.cos(np.pi * np.outer(share, np.arange(1, min(waves, len(x) // 5) + 1)))


def _orthonormal(columns: Array, known: Array | None = None) -> Array:
    """What the columns add to a constant and to those that are `known`."""
    first = [np.ones((len(columns), 1))] + ([] if known is None else [known])
    qr = decompose(np.hstack([*first, columns]), tolerance=1e-5)
    return qr.Q[:, qr.kept >= qr.X.shape[1] - columns.shape[1]]
