"""Which cloud of simulated statistics does a point belong to?

Each classifier takes a list of clouds and some points, and returns the log density of every cloud
at every point, up to a constant. See Hastie, Tibshirani and Friedman, *The Elements of Statistical
Learning*, as cited by the mimicry paper.
"""

from collections.abc import Callable

import numpy as np
import scipy
from numpy import ndarray as Array

from labkit.numerics.logistic import fit_logistic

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


def within_covariance(clouds: list[Array]) -> Array:
    """The covariance about each cloud's own mean, pooled."""
    squares = [len(cloud) * np.cov(np.asfortranarray(cloud).T, ddof=0) for cloud in clouds]
    return np.atleast_2d(np.sum(squares, axis=0)) / max(sum(map(len, clouds)) - len(clouds), 1)


def lda(clouds: list[Array], points: Array) -> Array:
    """Every cloud is normal, and all have one covariance."""
    means = np.array([cloud.mean(axis=0) for cloud in clouds])
    root = np.linalg.cholesky(within_covariance(clouds) + RIDGE * np.eye(means.shape[1]))
    turn = np.linalg.inv(root).T
    squares = (((points @ turn)[:, None] - means @ turn) ** 2).sum(axis=2)
    return -squares / 2 - np.log(root.diagonal()).sum()


def qda(clouds: list[Array], points: Array) -> Array:
    """Every cloud is normal, with a covariance of its own."""
    return np.hstack([lda([cloud], points) for cloud in clouds])


def mda(clouds: list[Array], points: Array) -> Array:
    """Every cloud is a mixture of three normals, each with a covariance of its own."""
    return np.column_stack([_log_mixture(cloud.T.copy(), points.T) for cloud in clouds])


def _log_mixture(cloud: Array, points: Array) -> Array:
    """Fit the mixture by EM, and return its log density at the points. Points are columns here."""
    overall, size = within_covariance([cloud.T]), cloud.shape[1]

    def log_joint(x: Array) -> Array:
        roots = np.linalg.cholesky(covariances + RIDGE * np.eye(len(x)))
        squares = ((np.linalg.inv(roots) @ (x - means)) ** 2).sum(axis=1)
        log_det = np.log(roots.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)
        return np.log(counts[:, 0] / size) - log_det - squares / 2

    # Start from equal slices across the cloud's longest axis.
    ranks = (np.linalg.eigh(overall).eigenvectors[:, -1] @ cloud).argsort().argsort()
    membership = 1.0 * (ranks * SUBCLASSES // size == np.arange(SUBCLASSES)[:, None])
    for _ in range(EM_STEPS):
        counts = membership.sum(axis=1)[:, None, None] + 1e-12
        means = (membership @ cloud.T)[..., None] / counts
        scatter = (membership[:, None] * (cloud - means)) @ (cloud - means).mT
        # One extra point's worth of the whole cloud's spread stops a normal from collapsing.
        covariances = (scatter + overall) / (counts + 1)
        membership = scipy.special.softmax(log_joint(cloud), axis=0)
    return np.logaddexp.reduce(log_joint(points))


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


def logistic(clouds: list[Array], points: Array, weights: list[Array]) -> Array:
    """The log odds between clouds are linear in the columns, whatever shape the clouds have.

    Each cloud's points have weights, and the clouds count equally.
    """
    sizes = [len(cloud) for cloud in clouds]
    shares = np.concatenate([own * np.mean(sizes) / own.sum() for own in weights])
    X = np.vstack([np.ones(sum(sizes)), np.vstack(clouds).T])
    coef = fit_logistic(X, np.repeat(np.arange(len(clouds)), sizes), shares)
    return coef[:, 0] + points @ coef[:, 1:].T


CLASSIFIERS = {"lda": lda, "qda": qda, "mda": mda, "knn": knn}
