"""The normal linear model, for one response or many."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from labkit.errors import InputError, listing
from labkit.likelihood.columns import as_frame
from labkit.likelihood.fit import RegressionFit, as_column
from labkit.likelihood.formula import parse
from labkit.likelihood.least_squares import ALIASED, LeastSquares, least_squares, triangle
from labkit.likelihood.sample import read_sample


def lm(formula: str, data: Any, *, weights: Any = None) -> "LinearModel":
    """Fit a linear model by least squares, as R's `lm` does.

    Parameters
    ----------
    formula : str
        An R formula. For many responses write ``cbind(a, b, c)``, or ``cbind(a:c)`` for a run
        of neighbouring columns. Text and categorical columns are factors.
    data : DataFrame or dict of columns
        Rows with a missing value in a column that the formula names are dropped.
    weights : str or array, optional
        A column's name, or a weight for each row: its variance is sigma^2 / weight.

    Returns
    -------
    LinearModel
        With `coef`, `loglik`, `n_params`, `predict(new)`, `summary()` and more.

    Examples
    --------
    >>> import labkit as lk
    >>> model = lk.lm("y ~ x", {"x": [1, 2, 3, 4, 5, 6], "y": [1, 3, 2, 6, 5, 9]})
    >>> model.coef.round(3).to_dict()
    {'(Intercept)': -0.667, 'x': 1.429}
    >>> round(model.loglik, 3), model.n_params
    (-9.23, 3)
    """
    if not isinstance(formula, str):
        raise InputError('The formula comes first, as text: lk.lm("y ~ x", data).')
    frame = as_frame(data)
    sample, design = read_sample(parse(formula, tuple(frame.columns.tolist())), frame, weights)
    return LinearModel(formula.strip(), sample, design)


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(RegressionFit):
    """A fitted linear model. One response is the case of many with a single column."""

    kind = "normal linear model"
    is_discrete = False

    def __post_init__(self) -> None:
        for name, y in zip(self.sample.names, self.y.T, strict=True):
            if y.min() == y.max() and self.n > self.X.shape[1]:
                raise InputError(
                    f"The response {name!r} is {y[0]:g} in every row used, so there is nothing "
                    "to explain. Check the column, and any filter applied to the rows."
                )
        if self.res_df < 1:
            raise InputError(
                f"{self.formula!r} has more parameters than rows: {self.X.shape[1]} coefficients "
                f"and a variance, for {self.sample.describe()} Use fewer terms or more rows."
            )
        if self.res_df < self.n_responses:
            raise InputError(
                f"{self.formula!r} has more responses ({self.n_responses}) than residual degrees "
                f"of freedom ({self.res_df}), so their covariance cannot be estimated. Use fewer "
                "responses, such as the first principal components, or fewer terms."
            )

    @cached_property
    def solution(self) -> LeastSquares:
        """The least-squares fit."""
        return self.solve(self.X, self.offset, slice(None))

    def solve(self, X: np.ndarray, offset: Any, rows: Any) -> LeastSquares:
        """Fit the response on another design, using only `rows`."""
        weights = None if self.prior_weights is None else self.prior_weights[rows]
        return least_squares(X[rows], (self.y - as_column(offset))[rows], weights)

    @property
    def n_responses(self) -> int:
        """The number of responses, p."""
        return self.y.shape[1]

    @property
    def n_params(self) -> int:
        """The coefficients plus the variances and covariances: kp + p(p + 1)/2."""
        p = self.n_responses
        return self.rank * p + p * (p + 1) // 2

    @property
    def spare_rows(self) -> int:
        """The denominator of AICc's penalty: n - k - p - 1."""
        return self.res_df - self.n_responses - 1

    @cached_property
    def residual_root(self) -> np.ndarray:
        """The p by p triangle T for which T'T is E, the residual cross-product matrix."""
        root = self.solution.residual_root
        lengths = np.linalg.norm(root, axis=0)
        exact = lengths <= 1e-13 * np.linalg.norm(self.solution.root[:, -len(root) :], axis=0)
        if exact.any():
            raise InputError(
                f"{self.formula!r} fits {listing(np.compress(exact, self.sample.names))} exactly, "
                "so its likelihood is infinite. Remove any predictor computed from the response."
            )
        redundant = np.abs(root.diagonal()) <= ALIASED * lengths
        if redundant.any():
            raise InputError(
                f"The response {listing(np.compress(redundant, self.sample.names))} is a "
                "combination of the others, as shares that sum to 1 are. Leave it out."
            )
        return root

    @property
    def rss(self) -> float:
        """The residual sum of squares (weighted, and summed over the responses)."""
        return float(np.sum(self.solution.residual_root**2))

    @cached_property
    def dispersion(self) -> np.ndarray:
        """The unbiased estimate of each response's error variance."""
        return np.sum(self.residual_root**2, axis=0) / self.res_df

    @property
    def dispersion_df(self) -> float:
        """The degrees of freedom behind `dispersion`."""
        return self.res_df

    @cached_property
    def loglik(self) -> float:
        """The maximised log-likelihood, -n/2 (p log 2 pi + log det(E / n) + p)."""
        return float(self.loglik_of_root(self.residual_root))

    def loglik_of_root(self, root: np.ndarray) -> Any:
        """The log-likelihood for a `residual_root`, or for each in a stack of them."""
        # Summing logs keeps the determinant of many small variances from rounding to zero.
        log_det = np.log(np.diagonal(root, 0, -2, -1) ** 2 / self.n).sum(axis=-1)
        p = self.n_responses
        log_weights = 0 if self.prior_weights is None else np.log(self.prior_weights).sum()
        return -self.n / 2 * (p * np.log(2 * np.pi) + log_det + p) + p / 2 * log_weights

    def loglik_at(self, mean: np.ndarray) -> float:
        """The log-likelihood of other fitted values, with the covariance that suits them best."""
        return float(self.loglik_of_root(triangle(self.weighted(self.y - mean))))

    @property
    def pointwise_loglik(self) -> np.ndarray:
        """Each row's part of the log-likelihood."""
        whitened = self.weighted(self.y - self.mean) @ np.linalg.inv(self.residual_root)
        varying = -self.n / 2 * np.sum(whitened**2, axis=1)
        if self.prior_weights is not None:
            varying += self.n_responses / 2 * np.log(self.prior_weights)
        return varying - varying.mean() + self.loglik / self.n

    @property
    def r_squared(self) -> float:
        """The share of the response's variation that the terms explain."""
        explained = np.sum(self.solution.effects[int(self.design.formula.intercept) :] ** 2)
        return float(explained / (explained + self.rss))

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """Rows multiplied by the root of their weight, which evens out their variances."""
        if self.prior_weights is None:
            return values
        return values * as_column(np.sqrt(self.prior_weights))

    def summary(self) -> Any:
        """The coefficients with their standard errors and tests, and the quality of the fit."""
        table = super().summary()
        if self.n_responses == 1:
            table.note += (
                f" Residual standard deviation {np.sqrt(self.dispersion[0]):.4g} on "
                f"{self.res_df} df; R-squared {self.r_squared:.3f}."
            )
        table.note += f" Log-likelihood {self.loglik:.3f} with {self.n_params} parameters."
        return table
