"""Tests built on the ratio of two likelihoods: Wilks's for nested models, Cox's and Vuong's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from labkit.display import Report, Table
from labkit.errors import InputError, choose
from labkit.likelihood.comparable import comparable
from labkit.likelihood.criteria import penalty
from labkit.likelihood.fit import Fit, as_column
from labkit.likelihood.jacobian import log_jacobians
from labkit.likelihood.least_squares import least_squares, spans
from labkit.likelihood.linear import LinearModel
from labkit.likelihood.nesting import is_nested, nested_pair, on_boundary


@dataclass(frozen=True, repr=False)
class RatioTest(Report):
    """A test's `statistic`, `df` (None for a z statistic) and `p`."""

    statistic: float
    df: int | None
    p: float
    name: str
    note: str

    def summary(self) -> Table:
        """The test as a one-row table."""
        row = {"statistic": self.statistic, "df": self.df, "p": self.p}
        return Table({k: v for k, v in row.items() if v is not None}, [self.name], note=self.note)


def lrt(a: Any, b: Any) -> RatioTest:
    """The likelihood-ratio test of two nested models, given in either order.

    The statistic is 2 (log L_larger - log L_smaller). If the smaller model is true, it is roughly
    chi-squared with as many degrees of freedom as the larger has extra parameters (Wilks's
    theorem). This is lmtest's `lrtest`. A Poisson model lies on the edge of a negative binomial,
    so there p comes from an even mixture of df and df - 1, as in pscl's `odTest`.

    Examples
    --------
    >>> import labkit as lk
    >>> snakes = lk.datasets.snakes()
    >>> test = lk.lrt(lk.lm("HS ~ SVL", snakes), lk.lm("HS ~ SVL + Region", snakes))
    >>> round(test.statistic, 3), test.df, round(test.p, 5)
    (6.926, 2, 0.03133)
    """
    fits = comparable([a, b])
    smaller, larger = nested_pair(fits, *fits)
    statistic = max(2 * (larger.loglik - smaller.loglik), 0.0)
    df = larger.n_params - smaller.n_params
    note = f"A small p is evidence for {larger.formula!r} against {smaller.formula!r}."
    p = float(special.chdtrc(df, statistic))
    if on_boundary(smaller, larger):
        p = (p + (float(special.chdtrc(df - 1, statistic)) if df > 1 else 0)) / 2
        note += " It allows for alpha being unable to fall below 0."
    return RatioTest(statistic, df, p, "chi-squared", note)


def cox_test(a: Any, b: Any) -> Table:
    """Cox's test of two linear models that are not nested, as lmtest's `coxtest`.

    Each model takes a turn as the null hypothesis. The estimate is the log-likelihood ratio
    minus what it would be, on average, if that model were true. The test rejects too often when
    the null model's own effects are weak; an F test against a model with all the terms is exact.

    Returns
    -------
    Table
        A row for each null model: `estimate`, `se`, `z` and the two-sided `p`.

    Examples
    --------
    >>> import labkit as lk
    >>> snakes = lk.datasets.snakes()
    >>> lk.cox_test(lk.lm("HS ~ SVL", snakes), lk.lm("HS ~ Region", snakes))["z"].round(3).tolist()
    [-3.415, -27.76]
    """
    fits = comparable([a, b])
    _refuse_nested(fits)
    first, second = fits.values()
    if (
        not (isinstance(first, LinearModel) and isinstance(second, LinearModel))
        or first.n_responses > 1
    ):
        raise InputError("cox_test needs two linear models of one response. Use lk.vuong_test.")
    if not np.array_equal(first.weighted(first.y), second.weighted(first.y)):
        raise InputError("cox_test needs both models to have the same weights. Use lk.vuong_test.")
    estimate, se = np.transpose([_cox(first, second), _cox(second, first)])
    z = estimate / se
    return Table(
        {"estimate": estimate, "se": se, "z": z, "p": 2 * special.ndtr(-np.abs(z))},
        list(fits),
        note="Each row takes its model as true. A small p with a negative z rejects it: the "
        "other model fits better than it then should. Both can be rejected, or neither.",
    )


def vuong_test(a: Any, b: Any, *, correction: str | None = None) -> RatioTest:
    """Vuong's test that two non-nested models are equally close to the truth.

    With d the difference in log-likelihood for each row, z = sum(d) / (sd(d) sqrt(n)), as in
    pscl's `vuong`. Positive values favour `a`; `p` is two-sided. A `correction` of "aic" or "bic"
    charges each model for its parameters. The normal approximation fails if the models share
    terms and those shared terms are the whole truth.

    Examples
    --------
    >>> import labkit as lk
    >>> data = {"y": [1, 3, 2, 6, 5, 9], "x": [1, 2, 3, 4, 5, 6], "g": list("aababb")}
    >>> lk.vuong_test(lk.lm("y ~ x", data), lk.lm("y ~ g", data)).statistic > 0
    True
    """
    fits = comparable([a, b], rescale=True)
    jacobians = log_jacobians(fits)
    y_a, y_b = (fit.y for fit in fits.values())
    if spans(np.column_stack([np.ones(len(y_a)), y_a]), y_b):  # log and log10 are one scale
        _refuse_nested(fits)
    choose(correction, [None, "aic", "bic"], "correction")
    scores = []
    for name, fit in fits.items():
        pointwise = fit.pointwise_loglik
        if pointwise is None:
            raise InputError(f"The likelihood of {name!r} is not a sum over rows. Use lk.compare.")
        if getattr(fit, "counts_rows_by_weight", False):
            raise InputError(
                f"The weights of {name!r} stand for repeated rows. Repeat them instead."
            )
        charge = penalty(correction, fit.n_params, fit.n, 0, [name]) / 2 if correction else 0
        scores.append(pointwise + jacobians.get(name, 0) - charge / fit.n)
    difference = scores[0] - scores[1]
    if difference.std() < 1e-9:
        raise InputError("The two models give the same fit, so there is nothing to test.")
    z = float(difference.mean() / difference.std(ddof=1) * np.sqrt(len(difference)))
    first, second = fits
    note = f"Positive values favour {first!r} and negative values {second!r}."
    return RatioTest(z, None, float(2 * special.ndtr(-abs(z))), "z", note)


def _cox(null: LinearModel, rival: LinearModel) -> tuple[float, float]:
    def unexplained(model: LinearModel, values: np.ndarray) -> np.ndarray:
        return values - model.X @ least_squares(model.X, values, model.prior_weights).coef

    missed = unexplained(rival, null.mean - as_column(rival.offset))
    expected_rss = null.rss + np.sum(null.weighted(missed) ** 2)  # the rival's, if null is true
    spread = np.sum(null.weighted(unexplained(null, missed)) ** 2)
    if spread <= 1e-20 * null.rss:
        raise InputError(
            "Cox's test has no variance when the models' terms are orthogonal. Use lk.compare."
        )
    se = np.sqrt(null.n * null.rss * spread) / expected_rss
    return null.n / 2 * np.log(rival.rss / expected_rss), se


def _refuse_nested(fits: Mapping[Any, Fit]) -> None:
    (first, a), (second, b) = fits.items()
    if is_nested(a, b) or is_nested(b, a):
        raise InputError(f"Models {first!r} and {second!r} are nested. Use lk.lrt or lk.anova.")
