"""Information criteria, and the table that ranks models by one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from labkit.display import Table
from labkit.errors import InputError, choose, listing
from labkit.likelihood.adapter import as_fit
from labkit.likelihood.comparable import Models, comparable
from labkit.likelihood.fit import Fit
from labkit.likelihood.jacobian import log_jacobians

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CRITERIA = {"aic": "AIC", "aicc": "AICc", "bic": "BIC"}


def aic(model: Any) -> float:
    """Akaike's criterion, -2 log L + 2K, where K counts variances too, as in R.

    Examples
    --------
    >>> import labkit as lk
    >>> round(lk.aic(lk.lm("HS ~ SVL + Region", lk.datasets.snakes())), 3)
    1413.114
    """
    return _of_one(model, "aic")


def aicc(model: Any) -> float:
    """AIC corrected for small samples: -2 log L + 2Kn / (n - K - 1).

    For a linear model of rank k with p responses the denominator is n - k - p - 1 (Bedrick and
    Tsai's correction), which is the same thing when p is 1.
    """
    return _of_one(model, "aicc")


def bic(model: Any) -> float:
    """The Bayesian information criterion, -2 log L + K log n."""
    return _of_one(model, "bic")


class Ranking(Table):
    """Models ranked by a criterion. `plot()` draws it."""

    _metadata = ["note", "term_weights", "submodel"]  # all_subsets sets the last two

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's distance from the best, with its weight."""
        from labkit.plots.comparison import plot_ranking

        return plot_ranking(self, ax)


def compare(models: Models, *, criterion: str = "aic") -> Ranking:
    """Rank models of the same observations by an information criterion.

    Parameters
    ----------
    models : dict of name to model, or list
        `lm` models and statsmodels results. In a list they are named by formula.
    criterion : {"aic", "aicc", "bic"}

    Returns
    -------
    Ranking
        A DataFrame, best first, with `plot()`. Its columns are `n_params`, `loglik`, the
        criterion, `delta` (the distance from the best) and `weight` (exp(-delta / 2), scaled to
        sum to 1). A model of log(y) or sqrt(y) beside one of y gets its Jacobian added.

    Examples
    --------
    >>> import labkit as lk
    >>> snakes = lk.datasets.snakes()
    >>> lk.compare([lk.lm("HS ~ SVL", snakes), lk.lm("HS ~ SVL + Region", snakes)])
                      n_params     loglik       aic   delta  weight
    HS ~ SVL + Region        5  -701.5571  1413.114  0.0000  0.8120
    HS ~ SVL                 3  -705.0201  1416.040  2.9260  0.1880
    Lowest AIC: 'HS ~ SVL + Region'. Fitted to 107 rows.
    """
    fits = comparable(models, paired=False, rescale=True)
    jacobians = log_jacobians(fits)
    table = ranking(
        list(fits),
        np.array([fit.loglik + np.sum(jacobians.get(name, 0)) for name, fit in fits.items()]),
        np.array([fit.n_params for fit in fits.values()]),
        np.array([fit.spare_rows for fit in fits.values()]),
        next(iter(fits.values())),
        criterion,
    )
    if jacobians:
        table.note += (
            f" The log-likelihood of {listing(jacobians)} includes the Jacobian of its transform, "
            "so every row is on the scale of the untransformed response."
        )
    return table


def ranking(
    names: Sequence[Any],
    loglik: np.ndarray,
    n_params: np.ndarray,
    spare_rows: np.ndarray,
    example: Fit,
    criterion: str,
) -> Ranking:
    """The ranked table, for models of the same rows as `example`."""
    criterion = choose(str(criterion).lower(), CRITERIA, "criterion")
    score = -2 * loglik + penalty(criterion, n_params, example.n, spare_rows, names)
    delta = score - score.min()
    weight = np.exp(-delta / 2) / np.exp(-delta / 2).sum()
    columns = {"n_params": n_params, "loglik": loglik, criterion: score, "delta": delta}
    # Rounding error must not reorder models that tie.
    order = np.argsort(delta.round(9), kind="stable")
    return Ranking(
        {name: values[order] for name, values in (columns | {"weight": weight}).items()},
        [names[i] for i in order],
        note=f"Lowest {CRITERIA[criterion]}: {names[order[0]]!r}. "
        f"Fitted to {example.sample.describe()}",
    )


def penalty(criterion: str, n_params: Any, n: int, spare_rows: Any, names: Sequence[Any]) -> Any:
    """What the criterion adds to -2 log L."""
    if criterion == "aicc":
        if np.any(spare_rows <= 0):
            raise InputError(
                f"AICc is not defined for {names[int(np.argmin(spare_rows))]!r}, which has too "
                f"many parameters for {n} rows. Leave out the largest models, or use AIC."
            )
        return 2 * n_params * n / spare_rows
    return n_params * (2 if criterion == "aic" else np.log(n))


def _of_one(model: Any, criterion: str) -> float:
    fit = as_fit(model)
    charge = penalty(criterion, fit.n_params, fit.n, fit.spare_rows, [fit.formula])
    return float(-2 * fit.loglik + charge)
