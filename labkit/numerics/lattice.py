"""Sums over the normal curves of a kernel density, in time that grows with n and not n^2."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray as Array

SPACING, REACH = 0.4, 14  # of the lattice: in bandwidths, and in nodes either side


def _mixture(points: Array) -> tuple[Array, Array, float]:
    """The centres, weights and sd of as few normal curves as will give the density of `points`.

    Smoothing with variance 1 is smoothing twice with variance 1/2. After the first time the
    density is so smooth that a lattice holds it to 12 digits, however many points there are.
    """
    if len(points) > 150:
        near = np.round(points / SPACING)[:, None] + np.arange(-REACH, REACH + 1)
        nodes = np.unique(near[np.unique(near[:, 0], return_index=True)[1]])
        if len(nodes) < len(points):
            heights = np.exp(-((near * SPACING - points[:, None]) ** 2))
            places = nodes.searchsorted(near[:, :1]) + np.arange(2 * REACH + 1)
            weights = np.bincount(places.ravel(), heights.ravel())
            return nodes * SPACING, weights / weights.sum(), np.sqrt(0.5)
    return points, np.full(len(points), 1 / len(points)), 1.0


def bell(gap: Array) -> Array:
    return np.exp(-0.5 * np.minimum(gap**2, 1000))  # underflow is slow


def kernel_sum(kernel: Callable[[Array], Array], z: Array, centres: Array, weights: Array) -> Array:
    """The weighted sum of kernel(z - centre), in blocks that fit the cache."""
    step = max(1, 2**14 // len(centres))
    blocks = (z[start : start + step, None] for start in range(0, len(z), step))
    return np.concatenate([kernel(block - centres) @ weights for block in blocks])


def by_row(
    formula: Callable[[Array, Array, Array, float], Array], z: Array, points: Array
) -> Array:
    """Apply formula(z, centres, weights, sd) to each row, with z and the centres in units of sd."""
    rows = zip(z, map(_mixture, points[:, 0]), strict=True)
    return np.array([formula(x / sd, c / sd, weights, sd) for x, (c, weights, sd) in rows])
