"""What all regressions share: a mean that depends on the data through a design matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy import ndarray as Array

from labkit.errors import InputError
from labkit.formulas.design import Design
from labkit.formulas.sample import Sample
from labkit.models.model import USUAL_ABILITIES, Ability, Model
from labkit.models.params import Params
from labkit.numerics.qr import QR, decompose

WITH_A_DESIGN = {Ability.MEAN, Ability.DESIGN, Ability.TERMS, Ability.LEAST_SQUARES}


@dataclass(eq=False, repr=False)
class RegressionModel(Model):
    """Its parameter "coef" has a column for each column of X, and is zero for aliased ones."""

    name: str
    design: Design
    X: Array  # the design's matrix, or some of its rows or columns
    offset: Any
    weights: Array | None
    withheld: Mapping[Ability, str]  # what this one model cannot do, with the remedies

    @cached_property
    def remedies(self) -> Mapping[Ability, str]:  # type: ignore[override]
        return {**self.lacks(), **self.withheld}

    @cached_property
    def abilities(self) -> frozenset[Ability]:  # type: ignore[override]
        return (USUAL_ABILITIES | WITH_A_DESIGN).difference(self.remedies)

    def lacks(self) -> dict[Ability, str]:
        """What its kind cannot do that a normal linear model can, with any special remedy."""
        return {}

    @cached_property
    def qr(self) -> QR:
        return decompose(self.X, self.weights)

    @cached_property
    def row_weights(self) -> Array:
        """The weights, or ones."""
        return np.ones(len(self.X)) if self.weights is None else self.weights

    @property
    def res_df(self) -> int:
        return self.measure.n_observations(len(self.X)) - self.qr.rank

    @property
    def aliased(self) -> Array:
        """Which columns repeat earlier ones."""
        return ~np.isin(np.arange(self.X.shape[1]), self.qr.kept)

    @property
    def aliased_names(self) -> list[str]:
        return [self.design.names[j] for j in np.flatnonzero(self.aliased)]

    def linear_predictor(self, params: Params) -> Array:
        return params["coef"] @ self.X.T + self.offset

    def mean(self, params: Params) -> Array:
        return self.mean_at(self.linear_predictor(params))

    @property
    def predictors(self) -> Design:
        return self.design

    def linear_predictor_of(self, params: Params) -> Array:
        return np.atleast_2d(self.linear_predictor(params)[0])[0]  # of the first response

    def mean_at(self, linear_predictor: Array) -> Array:
        """The inverse of the link function."""
        return linear_predictor

    def slope_at(self, linear_predictor: Array) -> Any:
        """The derivative of `mean_at`."""
        return 1.0

    def link_at(self, mean: Array) -> Array:
        return mean

    def deviance(self, y: Array, params: Params) -> float:
        """The lack of fit: for least squares, the residual sum of squares."""
        return float(np.sum(self.row_weights * (y - self.mean(params)) ** 2))

    def dispersion(self, sample: Sample, params: Params) -> Any:
        """What scales the deviance in tests, and the information in standard errors."""
        self.check_likelihood(sample, params)
        return (sample.y - self.mean(params)[0]) ** 2 @ self.row_weights / self.res_df

    @property
    def dispersion_df(self) -> float:
        """The degrees of freedom behind `dispersion`; infinite if it is known."""
        return self.res_df

    def covariance_root(self, params: Params) -> Array:
        """Times its transpose and the dispersion, it is the coefficients' covariance."""
        return self.qr.inverse

    def remarks(self, sample: Sample, params: Params) -> str:
        """Sentences to print under the coefficients."""
        return ""

    @property
    def has_one_deviance(self) -> bool:
        """Whether its deviance is on the same scale whatever its terms."""
        return True

    def holding_shape(self, params: Params) -> Self:
        """The model with any parameter that its deviance depends on held where it was fitted."""
        return self

    def coefficients(self, params: Params) -> dict[str, Array]:
        coef = np.where(self.aliased, np.nan, params["coef"])
        return dict(zip(self.design.names, np.moveaxis(coef, -1, 0), strict=True))

    def exact_errors(self, sample: Sample, params: Params) -> Array:
        unscaled = np.sum(self.covariance_root(params) ** 2, axis=1)
        variances = np.outer(unscaled, self.dispersion(sample, params))
        return np.where(self.aliased[:, None], np.nan, np.sqrt(variances))

    def describe(self, params: Params) -> dict[str, Any]:
        names = self.design.names
        return {"coef": {names[j]: params["coef"][0, ..., j].tolist() for j in self.qr.kept}}

    def with_design(self, design: Design) -> Self:
        """The same kind of model with other terms, or other contrasts."""
        return replace(self, design=design, X=design.X, offset=design.offset)

    def with_columns(self, columns: Array) -> Self:
        return replace(self, X=self.X[:, columns])

    def with_mean(self, mean: Array) -> Self:
        """The model whose mean is given, so that only its spread is left to fit."""
        return replace(self, X=self.X[:, :0], offset=self.link_at(mean))

    def on_rows(self, rows: Array) -> Self:
        offset = self.offset[rows] if np.ndim(self.offset) else self.offset
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], offset=offset, weights=weights)

    def unpredictable(self, train: Array, test: Array) -> Array:
        return self.design.has_unseen_level(train, test)

    def split(self, train: Array) -> tuple[Self, Self]:
        if len(train) < self.qr.rank:
            raise InputError(
                f"It has {self.qr.rank} coefficients and only {len(train)} training rows. "
                "Use more folds or a smaller model."
            )
        X, offset = self.design.trained_on(train)
        everywhere = replace(self, X=X, offset=offset)
        return everywhere.on_rows(train), everywhere
