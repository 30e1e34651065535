"""Which cloud of simulated statistics does a point belong to?

Each classifier takes a list of clouds and some points, and returns the log density of every cloud
at every point, up to a constant. See Hastie, Tibshirani and Friedman, *The Elements of Statistical
Learning*, as cited by the mimicry paper.
"""

from collections.abc import Callable

import numpy as np
import scipy
from numpy import ndarray as Array

RIDGE = 1e-8  # of the total variance; it gives a flat cloud some thickness
SUBCLASSES, EM_STEPS = 3, 30


def principal_axes(points: Array) -> tuple[Array, Array, Array, Array]:
    """The columns' means and sds, then the lengths and axes (rows) of the standardised cloud."""
    points = np.asfortranarray(points)  # sums down a column are then several times faster
    centre, sd = points.mean(axis=0), points.std(axis=0)
    sd[sd <= 1e-12 * np.abs(points).max(axis=0)] = np.inf  # dividing then drops a constant
    _, lengths, axes = np.linalg.svd((points - centre) / sd, full_matrices=False)
    return centre, sd, lengths, axes


def whitening(points: Array) -> Callable[[Array], Array]:
    """A map that gives the points unit covariance, without directions in which they never vary."""
    centre, sd, lengths, axes = principal_axes(points)
    varies = lengths > 1e-9 * lengths[0]
    turn = axes[varies].T / lengths[varies] * np.sqrt(len(points))
    return lambda x: (x - centre) @ (turn / sd[:, None]) if varies.any() else np.zeros((len(x), 1))


def _log_normal(points: Array, means: Array, covariance: Array) -> Array:
    """The log density at each point (row) of the normal with each mean (column)."""
    root = np.linalg.cholesky(covariance + RIDGE * np.eye(len(covariance)))
    turn = np.linalg.inv(root).T
    x, centres = points @ turn, means @ turn
    squares = (x**2).sum(axis=1)[:, None] - 2 * x @ centres.T + (centres**2).sum(axis=1)
    return -squares / 2 - np.log(root.diagonal()).sum()


def within_covariance(clouds: list[Array]) -> Array:
    """The covariance about each cloud's own mean, pooled."""
    squares = [len(cloud) * np.cov(np.asfortranarray(cloud).T, ddof=0) for cloud in clouds]
    return np.atleast_2d(np.sum(squares, axis=0)) / max(sum(map(len, clouds)) - len(clouds), 1)


def lda(clouds: list[Array], points: Array) -> Array:
    """Every cloud is normal, and all have one covariance."""
    means = np.array([cloud.mean(axis=0) for cloud in clouds])
    return _log_normal(points, means, within_covariance(clouds))


def qda(clouds: list[Array], points: Array) -> Array:
    """Every cloud is normal, with a covariance of its own."""
    return np.hstack([lda([cloud], points) for cloud in clouds])


def mda(clouds: list[Array], points: Array) -> Array:
    """Every cloud is a mixture of three normals, and all have one covariance. Fitted by EM."""
    memberships = []
    for cloud in clouds:  # start from equal slices across the cloud's longest axis
        longest = np.linalg.eigh(within_covariance([cloud])).eigenvectors[:, -1]
        ranks = (cloud @ longest).argsort().argsort()
        memberships.append(np.eye(SUBCLASSES)[ranks * SUBCLASSES // len(cloud)])
    total = sum(map(len, clouds))
    for _ in range(EM_STEPS):
        sizes = [member.sum(axis=0) + 1e-12 for member in memberships]
        means = [m.T @ c / s[:, None] for m, c, s in zip(memberships, clouds, sizes, strict=True)]
        mixtures = list(zip(clouds, means, sizes, strict=True))
        covariance = np.sum([c.T @ c - m.T * s @ m for c, m, s in mixtures], axis=0) / total
        joint = [_log_normal(c, mean, covariance) + np.log(size) for c, mean, size in mixtures]
        memberships = [scipy.special.softmax(logs, axis=1) for logs in joint]
    parts = [_log_normal(points, m, covariance) + np.log(s / len(c)) for c, m, s in mixtures]
    return np.logaddexp.reduce(parts, axis=2).T


def knn(clouds: list[Array], points: Array) -> Array:
    """Count each cloud's share among the sqrt(N) nearest neighbours, and all that tie with them."""
    everything = np.vstack(clouds)
    k = round(np.sqrt(len(everything)))
    radius = scipy.spatial.KDTree(everything).query(points, [k])[0][:, 0] * (1 + 1e-9) + 1e-9
    shares = [
        scipy.spatial.KDTree(cloud).query_ball_point(points, radius, return_length=True)
        / len(cloud)
        for cloud in clouds
    ]
    with np.errstate(divide="ignore"):
        return np.log(shares).T


CLASSIFIERS = {"lda": lda, "qda": qda, "mda": mda, "knn": knn}
