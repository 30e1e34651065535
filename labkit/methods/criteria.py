"""Information criteria, and the table that ranks models by one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from labkit.errors import InputError, choose, listing
from labkit.models.fit import Fit, describe_fits
from labkit.models.gather import Models, criterion_of, gather
from labkit.models.model import Ability
from labkit.models.penalties import CRITERIA, penalty
from labkit.results.ranking import Ranking

NEEDS = Ability.LIKELIHOOD, Ability.PARAMETERS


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


def compare(models: Models, *, criterion: str | None = None) -> Ranking:
    """Rank models of the same observations by an information criterion.

    Parameters
    ----------
    models : dict of name to model, or list
        Fits of any kind, or rows of another table. In a list they are named by formula.
    criterion : {"aic", "aicc", "bic"}, optional
        By default AIC, or the criterion of the table that the models come from.

    Returns
    -------
    Ranking
        A DataFrame, best first, with `plot()`. Its columns are `n_params`, `loglik`, the
        criterion, `delta` (the distance from the best) and `weight` (exp(-delta / 2), scaled to
        sum to 1). A model of log(y) or sqrt(y) beside one of y gets its Jacobian added.
        Any selection of its rows can be passed on as models.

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
    fits = gather(models, "compare", NEEDS, paired=False)
    table = rank(Likelihoods.of(fits), fits, criterion or criterion_of(models))
    table.note += f" {describe_fits(fits)}"
    if rescaled := [name for name, fit in fits.items() if fit.model.measure.has_jacobian]:
        table.note += (
            f" The log-likelihood of {listing(rescaled)} includes the Jacobian of its transform, "
            "so every row is on the scale of the untransformed response."
        )
    return table


class Likelihoods(NamedTuple):
    """All that a criterion needs to know of some models of the same n observations."""

    names: Sequence[Any]
    loglik: Array
    n_params: Array
    n_params_per_response: Array
    n: int

    @classmethod
    def of(cls, fits: Mapping[Any, Fit]) -> "Likelihoods":
        rows = [(f.loglik, f.n_params, f.model.n_params_per_response, f.n) for f in fits.values()]
        loglik, n_params, per_response, n = map(np.array, zip(*rows, strict=True))
        return cls(list(fits), loglik, n_params, per_response, int(n[0]))


def score(models: Likelihoods, criterion: str) -> Array:
    """-2 log L, which rewards a good fit, plus the criterion's penalty for parameters."""
    if criterion == "aicc" and models.n_params_per_response.max() >= models.n - 1:
        largest = models.names[int(models.n_params.argmax())]
        raise InputError(
            f"AICc is not defined for {largest!r}, which has too many "
            f"parameters for {models.n} rows. Leave out the largest models, or use AIC."
        )
    charge = penalty(criterion, models.n_params, models.n, models.n_params_per_response)
    return -2 * models.loglik + charge


def rank(models: Likelihoods, fits: Mapping[Any, Fit], criterion: str) -> Ranking:
    """Score the models, and weigh each by its likelihood relative to the best."""
    criterion = choose(str(criterion).lower(), CRITERIA, "criterion")
    scores = score(models, criterion)
    delta = scores - scores.min()
    relative_likelihood = np.exp(-delta / 2)
    columns = {
        "n_params": models.n_params,
        "loglik": models.loglik,
        criterion: scores,
        "delta": delta,
        "weight": relative_likelihood / relative_likelihood.sum(),
    }
    return Ranking.best_first(columns, models.names, fits, criterion)


def _of_one(model: Any, criterion: str) -> float:
    return score(Likelihoods.of(gather([model], CRITERIA[criterion], NEEDS)), criterion).item()
