"""The linear model of many responses, whose errors are multivariate normal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator

from labkit.errors import InputError, listing
from labkit.formulas.sample import Sample
from labkit.models.families.frozen import Frozen, Residuals
from labkit.models.families.positive import ChiSquared
from labkit.models.linear import LinearModel
from labkit.models.params import Params
from labkit.numerics.qr import ALIASED, log_determinant, triangle


@dataclass(eq=False, repr=False)
class ManyResponses(LinearModel):
    """A dataset has a row for each response. The errors' covariance is root' root."""

    n_responses: int = 2

    @cached_property
    def n_params(self) -> int:  # type: ignore[override]
        """The coefficients plus the variances and covariances: kp + p(p + 1)/2."""
        p = self.n_responses
        return self.qr.rank * p + p * (p + 1) // 2

    @property
    def n_params_per_response(self) -> int:
        return self.qr.rank + self.n_responses

    def fit(self, Y: Array) -> Params:
        params = Params(coef=self.qr.solve(Y - self.offset))
        params["root"] = triangle(self.weighted_errors(Y, params).mT) / np.sqrt(len(self.X))
        return params

    def failed(self, params: Params) -> Array:
        return np.any(_is_redundant(params["root"]), axis=1)

    def pointwise_loglik(self, Y: Array, params: Params) -> Array:
        p, distances = self.n_responses, self.residuals(Y, params).z
        log_spread = log_determinant(params["root"])[:, None] - p * np.log(self.root_weights)
        return -(p * np.log(2 * np.pi) + distances) / 2 - log_spread

    def residuals(self, Y: Array, params: Params) -> Residuals:
        """Each row's squared Mahalanobis distance from its mean, which is chi-squared on p df."""
        white = np.linalg.inv(params["root"]).mT @ self.weighted_errors(Y, params)
        df = np.full((len(Y), 1), float(self.n_responses))
        return Residuals((white**2).sum(axis=1), Frozen(ChiSquared(), (df,)), white.mT)

    def simulate(self, params: Params, like: Sample, rng: Generator) -> Array:
        noise = rng.standard_normal((params.size, like.n, self.n_responses)) @ params["root"]
        return self.mean(params) + noise.mT / self.root_weights

    def for_statistic(self, Y: Array, params: Params) -> list[Any]:
        """Each fit's n by p matrix of (weighted) residuals."""
        return list(self.weighted_errors(Y, params).mT)

    def check_likelihood(self, sample: Sample, params: Params) -> None:
        super().check_likelihood(sample, params)
        redundant = _is_redundant(params["root"])[0]
        if redundant.any() or (redundant := self._is_rounding_error(sample, params)).any():
            raise InputError(
                f"The response {listing(np.compress(redundant, sample.names))} is a "
                "combination of the others, as shares that sum to 1 are. Leave it out."
            )

    def _is_rounding_error(self, sample: Sample, params: Params) -> Array:
        """Which responses differ from a combination of earlier ones by no more than rounding."""
        root = params["root"][0] / np.sqrt(self.row_weights.mean())
        is_nearly_explained = np.abs(root.diagonal()) < 0.1 * np.linalg.norm(root, axis=0)
        if not is_nearly_explained.any():
            return is_nearly_explained
        # Each column of the inverse is a combination of the responses whose error has variance 1.
        from_rounding = (_last_digit(sample.y) ** 2 / 12) @ np.linalg.inv(root) ** 2
        return is_nearly_explained & (from_rounding > 0.25)


def _last_digit(Y: Array) -> Array:
    """For each response, the size of the last digit that was kept, in places or in figures."""
    place = 10.0 ** np.floor(np.log10(np.maximum(np.abs(Y), 1e-300)))
    sizes = np.where(np.all(Y.astype(np.float32) == Y, axis=1), 1e-7 * np.abs(Y).mean(axis=1), 0)
    for digits in range(12, -1, -1):
        for step in np.full(Y.shape, 10.0**-digits), place * 10.0**-digits:
            steps = Y / step
            is_rounded = np.all(
                np.abs(steps - steps.round()) < 1e-14 * np.abs(steps), axis=1, where=Y != 0
            )
            sizes = np.maximum(sizes, is_rounded * np.sqrt(np.mean(step**2, axis=1)))
    return sizes


def _is_redundant(root: Array) -> Array:
    """Which responses have next to no error that those before them do not share."""
    return ~(np.abs(root.diagonal(0, 1, 2)) > ALIASED * np.linalg.norm(root, axis=1))
