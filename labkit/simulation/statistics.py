"""Turn a statistic's name, or a user's function, into one that scores a whole batch."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.errors import InputError, choose
from labkit.formulas.sample import Sample
from labkit.formulas.values import datasets, own_copy
from labkit.models.families.frozen import Residuals
from labkit.models.fit import Fit
from labkit.models.model import Ability, Model
from labkit.models.params import Params
from labkit.models.penalties import penalty
from labkit.simulation import count_distances, distances

OfResiduals = Callable[[Residuals], Array]


class Kind(Enum):
    DISTANCE = auto()  # large when the model is wrong
    LIKELIHOOD = auto()  # ranks models, but says nothing of one alone
    SUMMARY = auto()  # suspect when it is unusual in any direction


@dataclass(frozen=True)
class Statistic:
    name: str
    kind: Kind
    score: Callable[[Model, Array, Params], Any]  # gives a row for each dataset of the batch
    needs: tuple[Ability, ...] = ()
    needs_fit: bool = True
    is_slow: bool = False


def nll(model: Model, Y: Array, params: Params) -> Array:
    return -model.loglik(Y, params)


def _criterion(name: str, model: Model, Y: Array, params: Params) -> Array:
    n = model.measure.n_observations(Y.shape[-1])
    return 2 * nll(model, Y, params) + penalty(name, model.n_params, n)


class Formula(NamedTuple):
    """A statistic of the residuals, and its form for a sample of counts."""

    usual: OfResiduals
    for_counts: OfResiduals
    kind: Kind = Kind.DISTANCE

    def of(self, residuals: Residuals) -> Array:
        return (self.for_counts if residuals.errors.family.discrete else self.usual)(residuals)

    def score(self, model: Model, Y: Array, params: Params) -> Array:
        return self.of(model.residuals(Y, params))


FORMULAS = {
    "energy": Formula(distances.energy, count_distances.energy),
    "ks": Formula(distances.ks, count_distances.ks),
    "cvm": Formula(distances.cvm, count_distances.cvm),
    "ad": Formula(distances.ad, count_distances.ad),
    "ljung_box": Formula(distances.ljung_box, distances.ljung_box),
    "extremes": Formula(distances.extremes, count_distances.extremes, Kind.SUMMARY),
}
STATISTICS = {
    name: Statistic(name, formula.kind, formula.score, (Ability.RESIDUALS,))
    for name, formula in FORMULAS.items()
}
STATISTICS["nll"] = Statistic("nll", Kind.LIKELIHOOD, nll, (Ability.LIKELIHOOD,))
STATISTICS |= {
    name: Statistic(
        name, Kind.LIKELIHOOD, partial(_criterion, name), (Ability.LIKELIHOOD, Ability.PARAMETERS)
    )
    for name in ("aic", "bic")
}


def as_statistic(statistic: Any) -> Statistic:
    """A statistic from its name, or from a function of (data, fitted) or of the data alone."""
    if isinstance(statistic, Statistic):
        return statistic
    if not callable(statistic):
        return STATISTICS[choose(statistic, STATISTICS, "statistic")]
    takes_fit = _fit_argument(statistic)
    needs_fit = takes_fit is not None
    name = getattr(statistic, "__name__", "statistic").replace("<lambda>", "statistic")
    kind = Kind.DISTANCE if needs_fit else Kind.SUMMARY
    score = partial(_one_at_a_time, statistic, takes_fit)
    return Statistic(name, kind, score, needs_fit=needs_fit, is_slow=True)


def _fit_argument(function: Callable[..., Any]) -> str | None:
    """How a function takes the fit: by this name, second in line (""), or not at all (None)."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in function such as max
        return None
    if sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters) > 1:
        return ""
    return next((p.name for p in parameters[1:] if p.name in ("fit", "fitted", "model")), None)


def each_fit(model: Model, Y: Array, params: Params) -> list[Any]:
    """The fit to each dataset, as a user's statistic receives it."""
    own_form = model.for_statistic(Y, params)
    return own_form or [Fit(model, Sample(y), params.take([row])) for row, y in enumerate(Y)]


def _one_at_a_time(
    function: Callable[..., Any], takes_fit: str | None, model: Model, Y: Array, params: Params
) -> pd.DataFrame:
    """Call the user's function on each dataset. A dict or a Series names its values."""
    data = map(own_copy, datasets(Y))
    if takes_fit:
        fits = each_fit(model, Y, params)
        results = [function(x, **{takes_fit: fit}) for x, fit in zip(data, fits, strict=True)]
    elif takes_fit is None:
        results = list(map(function, data))
    else:
        results = list(map(function, data, each_fit(model, Y, params)))
    try:
        if isinstance(results[0], Mapping | pd.Series):
            return pd.DataFrame([dict(result) for result in results], dtype=float)
        return pd.DataFrame(np.array([np.ravel(result) for result in results], dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(
            "The statistic must return a number, or the same count of numbers every time; "
            f"it returned {results[0]!r:.60}."
        ) from error
