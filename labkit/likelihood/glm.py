"""A generalised linear model from statsmodels, counted as R's `glm` counts it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from labkit.errors import InputError
from labkit.likelihood.design import Design
from labkit.likelihood.fit import RegressionFit
from labkit.likelihood.irls import COUNT_FAMILIES, reweighted_least_squares
from labkit.likelihood.least_squares import LeastSquares


@dataclass(frozen=True, eq=False, repr=False)
class GeneralisedModel(RegressionFit):
    """A GLM that labkit can refit, on other rows or with fewer terms."""

    family: Any = field(kw_only=True)  # a statsmodels family, with its link
    start: np.ndarray | None = None  # the linear predictor that statsmodels reached
    trials: Any = 1.0  # of a binomial whose response is successes and failures
    is_quasi: bool = False
    estimates_alpha: bool = False  # the negative binomial's dispersion

    @property
    def family_name(self) -> str:
        """The statsmodels name of the family."""
        return type(self.family).__name__

    @property
    def kind(self) -> str:
        """The family and link."""
        link = type(self.family.link).__name__.lower()
        fixed_alpha = self.family_name == "NegativeBinomial" and not self.estimates_alpha
        alpha = f" and alpha {self.family.alpha:g}" if fixed_alpha else ""
        return f"{'quasi-' * self.is_quasi}{self.family_name} model with {link} link{alpha}"

    @property
    def is_discrete(self) -> bool:
        """Whether the likelihood is a probability rather than a density."""
        return self.family_name in COUNT_FAMILIES

    @property
    def n_params(self) -> int:
        """The coefficients, plus one if a dispersion is estimated."""
        return self.rank + (self.estimates_alpha or not self.is_discrete)

    @property
    def counts_rows_by_weight(self) -> bool:
        """Whether weights multiply the log-likelihood, rather than set variances or trials."""
        is_trials = self.family_name == "Binomial" and np.all(self.weights == self._trials)
        return not (self.prior_weights is None or self.family_name == "Gaussian" or is_trials)

    @property
    def _trials(self) -> np.ndarray:
        """As in R, the weights of a binomial proportion are its numbers of trials."""
        return self.trials if np.any(self.trials > 1) else self.weights

    def mean_at(self, linear_predictor: np.ndarray) -> np.ndarray:
        """The inverse of the link function."""
        with np.errstate(all="ignore"):
            return self.family.link.inverse(linear_predictor)

    def slope_at(self, linear_predictor: np.ndarray) -> Any:
        """The derivative of `mean_at`."""
        return self.family.link.inverse_deriv(linear_predictor)

    @cached_property
    def _fit(self) -> tuple[LeastSquares, Any]:
        return self._iterate(self.X, self.offset, slice(None), self.estimates_alpha, self.start)

    def with_design(self, design: Design) -> Self:
        """The same kind of model with another design, fitted from scratch."""
        return replace(self, design=design, start=None)

    @property
    def solution(self) -> LeastSquares:
        """The last weighted least-squares step, whose coefficients maximise the likelihood."""
        return self._fit[0]

    def solve(self, X: np.ndarray, offset: Any, rows: Any) -> LeastSquares:
        """Fit the response on another design, using only `rows`."""
        return self._iterate(X, offset, rows, self.estimates_alpha)[0]

    @property
    def deviance(self) -> float:
        """The residual deviance."""
        return self._deviance(self.mean[:, 0])

    def deviance_on(self, columns: np.ndarray) -> tuple[int, float]:
        """The rank and deviance with only some columns. As in R, alpha is held where it is."""
        X = self.X[:, columns]
        fit = replace(self, family=self._fit[1])._iterate(X, self.offset, slice(None), False)[0]
        return fit.rank, self._deviance(self.mean_at(X @ fit.coef[:, 0] + self.offset))

    @property
    def dispersion_df(self) -> float:
        """The degrees of freedom behind `dispersion`."""
        return np.inf if self.is_discrete and not self.is_quasi else self.res_df

    @cached_property
    def dispersion(self) -> np.ndarray:
        """One for counts; otherwise Pearson's estimate, which R uses in tests but not in AIC."""
        if np.isinf(self.dispersion_df):
            return np.ones(1)
        pearson = self.weights @ ((self.y - self.mean) ** 2 / self._fit[1].variance(self.mean))
        return pearson / self.res_df

    @cached_property
    def loglik(self) -> float:
        """The maximised log-likelihood."""
        return self.loglik_at(self.mean)

    @property
    def pointwise_loglik(self) -> np.ndarray:
        """Each row's part of the log-likelihood."""
        return self._pointwise(self.mean[:, 0])

    def loglik_at(self, mean: np.ndarray) -> float:
        """The log-likelihood of other fitted values."""
        with np.errstate(all="ignore"):
            loglik = float(self._pointwise(mean[:, 0]).sum())
        if not np.isfinite(loglik):
            raise InputError(
                f"{self.formula!r}, or a model made from it, has no finite likelihood. "
                "Give it an intercept, and check that no predictor is the response itself."
            )
        return loglik

    def _pointwise(self, mean: np.ndarray) -> np.ndarray:
        y, weights, trials, family = self.y[:, 0], self.weights, self._trials, self._fit[1]
        counts = y * trials if self.family_name == "Binomial" else y
        if self.is_quasi or (self.is_discrete and not np.allclose(counts, counts.round(), 0, 1e-3)):
            raise InputError(
                f"{self.formula!r} has no likelihood, since its scale was estimated or its counts "
                "are not whole numbers. Use lk.anova or lk.cross_validate."
            )
        if self.family_name == "Binomial":
            failures = trials - counts
            ways = -np.log1p(trials) - special.betaln(counts + 1, failures + 1)
            log_p = ways + special.xlogy(counts, mean) + special.xlog1py(failures, -mean)
            return weights / trials * log_p
        if self.family_name == "Gaussian":
            return family.loglike_obs(y, mean, weights, self._deviance(mean) / self.n)
        scale = 1.0 if self.is_discrete else self._deviance(mean) / weights.sum()
        return weights * family.loglike_obs(y, mean, scale=scale)

    def _deviance(self, mean: np.ndarray) -> float:
        return float(self._fit[1].deviance(self.y[:, 0], mean, self.weights))

    def _iterate(
        self, X: np.ndarray, offset: Any, rows: Any, fit_alpha: bool, start: Any = None
    ) -> tuple[LeastSquares, Any]:
        y, weights = self.y[rows, 0], self.weights[rows]
        offset = np.broadcast_to(offset, self.n)[rows]
        with np.errstate(all="ignore"):
            found = reweighted_least_squares(
                self.family, X[rows], y, weights, offset, fit_alpha, start
            )
        if found is None:
            raise InputError(
                f"{self.formula!r} does not converge when it is refitted. Try the family's usual "
                "link, or remove a predictor that separates the outcomes completely."
            )
        return found
