"""A fitted regression: what R's `coef`, `fitted`, `predict` and `summary` would give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array
from scipy import special

from labkit.display import Table
from labkit.errors import InputError, listing
from labkit.formulas.sample import Sample
from labkit.models.fit import Fit, by_response, coefficient_table
from labkit.models.model import Ability
from labkit.models.regression import RegressionModel


def fit_regression(model: RegressionModel, sample: Sample) -> "RegressionFit":
    """Fit the observed data, which must leave something to estimate the spread from."""
    if model.res_df < 1 and np.isfinite(model.dispersion_df):
        raise InputError(
            f"{model.name!r} has more parameters than rows: {model.X.shape[1]} coefficients "
            f"and a variance, for {sample.describe()} Use fewer terms or more rows."
        )
    return RegressionFit(model, sample, model.estimate(sample))


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Fit):
    """A fit from `lm`, `glm` or `Regression`. With many responses, results have a column each."""

    model: RegressionModel

    @property
    def terms(self) -> list[str]:
        """The formula's terms, in the order of an ANOVA table."""
        return self.model.design.formula.labels

    @property
    def design_matrix(self) -> pd.DataFrame:
        """R's `model.matrix`."""
        return pd.DataFrame(self.model.X, self.sample.rows, self.model.design.names, copy=True)

    @property
    def rank(self) -> int:
        """The number of coefficients estimated for each response."""
        return self.model.qr.rank

    @property
    def res_df(self) -> int:
        """The residual degrees of freedom."""
        return self.model.res_df

    @property
    def aliased(self) -> list[str]:
        """The coefficients that cannot be estimated, since their columns repeat earlier ones."""
        return self.model.aliased_names

    @property
    def fitted(self) -> pd.Series | pd.DataFrame:
        """The fitted values, on the scale of the response."""
        return self.predict()

    @property
    def residuals(self) -> pd.Series | pd.DataFrame:
        """The response minus the fitted values."""
        return by_response(self._errors, self.sample.rows, self.sample)

    @property
    def rss(self) -> float:
        """The residual sum of squares (weighted, and summed over the responses)."""
        return float(np.sum(self._errors**2 @ self.model.row_weights))

    @property
    def deviance(self) -> float:
        """The residual deviance, which for a linear model is `rss`."""
        return self.model.deviance(self.sample.y, self.estimates)

    @property
    def r_squared(self) -> float:
        """The share of the response's variation that a linear model's terms explain."""
        self.model.require(Ability.LEAST_SQUARES, "r_squared")
        effects = self.estimates["coef"][0] @ self.model.qr.R.T
        explained = np.sum(effects[..., int(self.model.design.formula.intercept) :] ** 2)
        return float(explained / (explained + self.rss))

    def predict(self, new: Any = None) -> pd.Series | pd.DataFrame:
        """The mean response for each row of `new` (by default, for the rows fitted).

        It is NaN for an incomplete row, and for one that needs an aliased coefficient.
        """
        X, offset, rows = self._design_for(new)
        mean = self.model.mean_at(self.estimates["coef"][0] @ X.T + offset)
        return by_response(mean, rows, self.sample)

    def predict_se(self, new: Any = None) -> pd.Series | pd.DataFrame:
        """The standard error of each mean that `predict` gives."""
        self.model.require(Ability.CLASSICAL_ERRORS, "predict_se")
        X, offset, rows = self._design_for(new)
        leverage = np.sum((X @ self.model.covariance_root(self.estimates)) ** 2, axis=1)
        se = np.sqrt(np.outer(self.model.dispersion(self.sample, self.estimates), leverage))
        slope = self.model.slope_at(self.estimates["coef"][0] @ X.T + offset)
        return by_response(se * np.abs(slope), rows, self.sample)

    def summary(self) -> Table:
        """The coefficients with their standard errors and tests, and the quality of the fit."""
        if not self.model.can(Ability.CLASSICAL_ERRORS):
            return super().summary()
        coef, se = self.coef, self.se
        p = 2 * special.stdtr(self._df, -abs(coef / se))
        columns = {
            "estimate": coef,
            "se": se,
            "z" if np.isinf(self._df) else "t": coef / se,
            "p": p,
        }
        note = describe_fit(self) + self.model.remarks(self.sample, self.estimates)
        if self.model.can(Ability.LEAST_SQUARES) and len(self.sample.names) == 1:
            note += (
                f" Residual standard deviation {np.sqrt(self.rss / self.res_df):.4g} on "
                f"{self.res_df} df; R-squared {self.r_squared:.3f}."
            )
        return coefficient_table(columns, note + self._likelihood_note)

    @property
    def _df(self) -> float:
        return self.model.dispersion_df

    @property
    def _errors(self) -> Array:
        return self.sample.y - self.model.mean(self.estimates)[0]

    def _design_for(self, new: Any) -> tuple[Array, Any, pd.Index]:
        """The design matrix, the offset and the rows' labels."""
        if new is None:
            return self.model.X, self.model.offset, self.sample.rows
        self.model.require(Ability.TERMS, "predict")
        X, offset, rows = self.model.design.for_new_data(new)
        X[self._is_undetermined(X)] = np.nan
        return X, offset, rows

    def _is_undetermined(self, X: Array) -> Array:
        """The rows, such as those of an empty cell, that would need an aliased coefficient."""
        aliased = self.model.X[:, self.model.aliased]
        implied = X @ self.model.qr.solve(aliased.T).T
        gap = np.abs(X[:, self.model.aliased] - implied)
        return np.any(gap > 1e-5 * (np.abs(implied) + np.abs(aliased).max(axis=0)), axis=1)


def describe_fit(fit: RegressionFit) -> str:
    """The formula, the rows used and any aliased columns."""
    aliased = f" Aliased, so not estimated: {listing(fit.aliased)}." if fit.aliased else ""
    return f"{fit.formula}, fitted to {fit.sample.describe()}{aliased}"
