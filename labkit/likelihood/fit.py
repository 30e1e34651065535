"""The one view of a fitted model that every method of comparison works from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import special

from labkit.display import Report, Table
from labkit.errors import InputError, listing, share
from labkit.likelihood.design import Design
from labkit.likelihood.least_squares import LeastSquares, least_squares
from labkit.likelihood.sample import Sample


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Report):
    """Any fitted model: the rows and response that it explains, and how well."""

    formula: str
    sample: Sample

    if TYPE_CHECKING:  # each kind of model supplies these in its own way

        @property
        def loglik(self) -> float: ...
        @property
        def n_params(self) -> int: ...
        @property
        def kind(self) -> str: ...  # models of different kinds are never nested
        @property
        def is_discrete(self) -> bool: ...
        @property
        def pointwise_loglik(self) -> np.ndarray | None: ...
        @property
        def column_spaces(self) -> tuple[np.ndarray, ...]: ...
        @property
        def offset(self) -> Any: ...

    @property
    def y(self) -> np.ndarray:
        """The response: a row for each observation and a column for each response."""
        return self.sample.y

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.y)

    @property
    def prior_weights(self) -> np.ndarray | None:
        """The weights that the model was given, if any."""
        return self.sample.weights

    @cached_property
    def weights(self) -> np.ndarray:
        """The prior weights, or ones."""
        return np.ones(self.n) if self.prior_weights is None else self.prior_weights

    @property
    def spare_rows(self) -> int:
        """The denominator of AICc's penalty."""
        return self.n - self.n_params - 1


@dataclass(frozen=True, eq=False, repr=False)
class OpaqueFit(Fit):
    """A model that labkit cannot refit, such as an ARIMA or a mixed model."""

    loglik: float = np.nan
    n_params: int = 0
    kind: str = ""
    is_discrete: bool = False
    pointwise_loglik: np.ndarray | None = None
    column_spaces: tuple[np.ndarray, ...] = ()  # empty if nesting cannot be judged
    offset: Any = 0.0
    differencing: tuple[int, int] = (0, 0)  # ordinary differences; lags lost to seasonal ones
    reml_design: np.ndarray | None = None

    def summary(self) -> Table:
        """What the criteria need to know of the model."""
        return Table({"n_params": self.n_params, "loglik": self.loglik}, index=[self.formula])


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Fit):
    """A model whose mean depends on the data through a design matrix: `lm` or a GLM."""

    design: Design
    outside_offset: Any = 0.0  # given to statsmodels as an argument, not in the formula
    unread_formula: bool = False  # the design is statsmodels' matrix, with no terms behind it

    if TYPE_CHECKING:

        @property
        def solution(self) -> LeastSquares: ...
        @property
        def dispersion(self) -> np.ndarray: ...  # one for each response
        @property
        def dispersion_df(self) -> float: ...  # infinite if the dispersion is known
        def solve(self, X: np.ndarray, offset: Any, rows: np.ndarray) -> LeastSquares: ...
        def loglik_at(self, mean: np.ndarray) -> float: ...

    def mean_at(self, linear_predictor: np.ndarray) -> np.ndarray:
        """The inverse of the link function."""
        return linear_predictor

    def slope_at(self, linear_predictor: np.ndarray) -> Any:
        """The derivative of `mean_at`."""
        return 1.0

    @property
    def X(self) -> np.ndarray:
        """The design matrix, aliased columns included."""
        return self.design.X

    @property
    def column_spaces(self) -> tuple[np.ndarray, ...]:
        """The matrices whose columns decide whether one model is nested in another."""
        return (self.X,)

    @property
    def offset(self) -> Any:
        """The part of the linear predictor that has no coefficient."""
        return self.design.offset + self.outside_offset

    @property
    def kept(self) -> np.ndarray:
        """The positions of the design's columns that are not aliased."""
        return self.solution.kept

    @property
    def rank(self) -> int:
        """The number of coefficients estimated for each response."""
        return self.solution.rank

    @property
    def res_df(self) -> int:
        """The residual degrees of freedom."""
        return self.n - self.rank

    @property
    def terms(self) -> list[str]:
        """The formula's terms, in the order of an ANOVA table."""
        return self.design.formula.labels

    @property
    def aliased(self) -> list[str]:
        """The coefficients that cannot be estimated, since their columns repeat earlier ones."""
        aliased = np.delete(np.arange(self.X.shape[1]), self.kept)
        return [self.design.names[j] for j in aliased]

    @property
    def design_matrix(self) -> pd.DataFrame:
        """R's `model.matrix`."""
        return pd.DataFrame(self.X, self.sample.rows, self.design.names, copy=True)

    @cached_property
    def mean(self) -> np.ndarray:
        """The fitted values, shaped like `y`."""
        return self.mean_at(self.X @ self.solution.coef + as_column(self.offset))

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """The coefficients, with a column for each response if there are many. NaN if aliased."""
        return self._by_coefficient(self.solution.coef[self.kept])

    @property
    def se(self) -> pd.Series | pd.DataFrame:
        """The coefficients' standard errors."""
        unscaled = np.sum(self.solution.R_inverse**2, axis=1)
        return self._by_coefficient(np.sqrt(np.outer(unscaled, self.dispersion)))

    @property
    def fitted(self) -> pd.Series | pd.DataFrame:
        """The fitted values."""
        return self.by_response(self.mean, self.sample.rows)

    @property
    def residuals(self) -> pd.Series | pd.DataFrame:
        """The response minus the fitted values."""
        return self.by_response(self.y - self.mean, self.sample.rows)

    def predict(self, new: Any = None) -> pd.Series | pd.DataFrame:
        """The mean response for each row of `new` (by default, for the rows fitted).

        It is NaN for an incomplete row, and for one that needs an aliased coefficient.
        """
        _, linear_predictor, rows = self._linear_predictor(new)
        return self.by_response(self.mean_at(linear_predictor), rows)

    def predict_se(self, new: Any = None) -> pd.Series | pd.DataFrame:
        """The standard error of each mean that `predict` gives."""
        X, linear_predictor, rows = self._linear_predictor(new)
        leverage = np.sum((X[:, self.kept] @ self.solution.R_inverse) ** 2, axis=1)
        se = np.sqrt(np.outer(leverage, self.dispersion))
        return self.by_response(se * np.abs(self.slope_at(linear_predictor)), rows)

    def confint(self, level: float = 0.95) -> Table:
        """A confidence interval for each coefficient."""
        margin = critical_value(self.dispersion_df, level) * self.se
        return coefficient_table({"lower": self.coef - margin, "upper": self.coef + margin})

    def summary(self) -> Table:
        """The coefficients with their standard errors and tests."""
        t = self.coef / self.se
        p = 2 * special.stdtr(self.dispersion_df, -abs(t))
        columns = {"estimate": self.coef, "se": self.se, "t": t, "p": p}
        return coefficient_table(columns, self.describe())

    def describe(self) -> str:
        """The formula, the rows used and any aliased columns."""
        aliased = f" Aliased, so not estimated: {listing(self.aliased)}." if self.aliased else ""
        return f"{self.formula}, fitted to {self.sample.describe()}{aliased}"

    def with_design(self, design: Design) -> Self:
        """The same kind of model, fitted to the same response with another design."""
        return replace(self, design=design)

    def require_terms(self, purpose: str) -> None:
        """Refuse a job that needs the terms of a formula which only statsmodels could read."""
        if self.unread_formula:
            raise InputError(
                f"labkit cannot rebuild the design of {self.formula!r}, which it needs for "
                f"{purpose}. If its table has changed since it was fitted, fit it again. Otherwise "
                "use R's functions (ns, bs, poly, factor, I(x**2)), or compute the columns first."
            )

    def by_response(self, values: np.ndarray, index: Any) -> pd.Series | pd.DataFrame:
        """Label an array with a column for each response; one response gives a Series."""
        names = self.sample.names
        if len(names) == 1:
            return pd.Series(values[:, 0], index, name=names[0], copy=True)
        return pd.DataFrame(values, index, list(names), copy=True)

    def _is_undetermined(self, X: np.ndarray) -> np.ndarray:
        """The rows, such as those of an empty cell, that would need an aliased coefficient."""
        if self.rank == X.shape[1]:
            return np.zeros(len(X), bool)
        aliased = np.delete(self.X, self.kept, axis=1)
        implied = X[:, self.kept] @ least_squares(self.X[:, self.kept], aliased).coef
        gap = np.abs(np.delete(X, self.kept, axis=1) - implied)
        return np.any(gap > 1e-5 * (np.abs(implied) + np.abs(aliased).max(axis=0)), axis=1)

    def _by_coefficient(self, estimated: np.ndarray) -> pd.Series | pd.DataFrame:
        values = np.full(self.solution.coef.shape, np.nan)
        values[self.kept] = estimated
        return self.by_response(values, self.design.names)

    def _linear_predictor(self, new: Any) -> tuple[np.ndarray, np.ndarray, pd.Index]:
        X, offset, rows = self.X, self.offset, self.sample.rows
        if new is not None:
            self.require_terms("predicting")
            if np.any(self.outside_offset):
                raise InputError(
                    f"{self.formula!r} was given an offset or exposure, which is unknown for new "
                    "rows. Predict with the statsmodels result itself, passing the new offset."
                )
            X, offset, rows = self.design.for_new_data(new)
            X[self._is_undetermined(X)] = np.nan
        return X, X @ self.solution.coef + as_column(offset), rows


def as_column(values: Any) -> np.ndarray:
    """A number, or a value for each row, shaped to combine with many responses."""
    return np.reshape(values, (-1, 1))


def critical_value(df: float, level: float) -> float:
    """The t quantile for a two-sided interval."""
    tail = (1 + share(level, "level")) / 2
    return float(special.ndtri(tail) if np.isinf(df) else special.stdtrit(df, tail))


def coefficient_table(columns: dict[str, Any], note: str = "") -> Table:
    """A row for each coefficient, and for each response if there are many."""
    if all(isinstance(column, pd.DataFrame) for column in columns.values()):
        first = next(iter(columns.values()))
        index = pd.MultiIndex.from_product([first.columns, first.index])
        return Table({k: v.to_numpy().ravel("F") for k, v in columns.items()}, index, note=note)
    return Table(columns, note=note)
