"""`lm`: read a formula, and fit the normal linear model of one response or many."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from labkit.errors import InputError
from labkit.formulas.design import Design
from labkit.formulas.sample import Sample, read_formula, read_sample
from labkit.models.linear import LinearModel
from labkit.models.many_responses import ManyResponses
from labkit.models.model import Ability
from labkit.models.regression_fit import RegressionFit, fit_regression


def lm(formula: str, data: Any, *, weights: Any = None) -> RegressionFit:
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
    RegressionFit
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
    sample, design = read_sample(*read_formula(formula, data, "lm"), weights)
    return fit_linear(formula.strip(), sample, design, {})


def fit_linear(
    name: str, sample: Sample, design: Design, withheld: Mapping[Ability, str]
) -> RegressionFit:
    for response, y in zip(sample.names, np.atleast_2d(sample.y), strict=True):
        if y.min() == y.max() and sample.n > design.X.shape[1]:
            raise InputError(
                f"The response {response!r} is {y[0]:g} in every row used, so there is nothing "
                "to explain. Check the column, and any filter applied to the rows."
            )
    parts = name, design, design.X, design.offset, sample.weights, withheld
    if len(sample.names) == 1:
        return fit_regression(LinearModel(*parts), sample)
    model = ManyResponses(*parts, n_responses=len(sample.names))
    if 0 < model.res_df < model.n_responses:
        raise InputError(
            f"{name!r} has more responses ({model.n_responses}) than residual degrees of freedom "
            f"({model.res_df}), so their covariance cannot be estimated. Use fewer responses, "
            "such as the first principal components, or fewer terms."
        )
    return fit_regression(model, sample)
