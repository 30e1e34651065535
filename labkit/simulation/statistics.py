"""Turn a statistic's name, or a user's function, into one that scores a whole batch."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.errors import InputError, choose
from labkit.simulation.candidates import Model, Parametric, lent
from labkit.simulation.scipy_families import ScipyLaw
from labkit.simulation.scores import CountScores, Scores

# A distance is large when the model is wrong. A likelihood is not: it ranks models, but says
# nothing of one alone. A summary is suspect when it is unusual in any direction.
KINDS = {
    **dict.fromkeys(["energy", "ks", "cvm", "ad", "ljung_box"], "distance"),
    **dict.fromkeys(["nll", "aic", "bic"], "likelihood"),
    "extremes": "summary",
}


@dataclass(frozen=True)
class Statistic:
    name: str
    kind: str
    score: Callable[[Model, Array, Array], Any]  # (model, batch, params) -> a row a dataset
    needs_fit: bool = True
    slow: bool = False


def as_statistic(statistic: Any) -> Statistic:
    """A statistic from its name, or from a function of (data, fitted) or of the data alone."""
    if isinstance(statistic, Statistic):
        return statistic
    if not callable(statistic):
        name = choose(statistic, KINDS, "statistic")
        return Statistic(name, KINDS[name], partial(_named, name))
    try:
        parameters = inspect.signature(statistic).parameters.values()
    except ValueError:  # a built-in function such as max
        needs_fit = False
    else:
        required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        needs_fit = len(required) > 1 or any(p.name == "fitted" for p in parameters)
    name = getattr(statistic, "__name__", "statistic").replace("<lambda>", "statistic")
    score = partial(_custom, statistic, needs_fit)
    return Statistic(name, "distance" if needs_fit else "summary", score, needs_fit, slow=True)


def _named(name: str, model: Model, batch: Array, params: Array) -> Array:
    if name in ("aic", "bic") and model.n_params is None:
        raise InputError(
            f"{model.name!r} has no count of parameters, so it has no {name.upper()}. "
            "Use statistic='nll': mimicry needs no penalty."
        )
    if isinstance(model, Parametric):
        return getattr(model.scores(batch, params), name)()
    if not all(hasattr(fitted, "dist") for fitted in params):
        raise InputError(
            f"The statistic {name!r} needs a distribution, and the fit of {model.name!r} is not a "
            "frozen scipy.stats one. Pass statistic= a function of (data, fitted)."
        )
    values = []
    for data, frozen in zip(batch, params, strict=True):
        family, z = ScipyLaw(frozen), np.asarray(data, dtype=float).reshape(1, -1)
        kind = CountScores if family.discrete else Scores
        values.append(getattr(kind(z, family, (), np.ones((1, 1)), None), name)())
    return np.concatenate(values)


def _custom(
    function: Callable[..., Any], needs_fit: bool, model: Model, batch: Array, params: Array
) -> pd.DataFrame:
    """Call the user's function on each dataset. A dict or a Series names its values."""
    fits = [model.fitted(batch, params)] if needs_fit else []
    results = [*map(function, map(lent, batch), *fits)]
    try:
        if isinstance(results[0], Mapping | pd.Series):
            return pd.DataFrame([dict(result) for result in results], dtype=float)
        return pd.DataFrame(np.array([np.ravel(result) for result in results], dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(
            "The statistic must return a number, or the same count of numbers every time; "
            f"it returned {results[0]!r:.60}."
        ) from error
