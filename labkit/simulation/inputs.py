"""Check the user's candidates and data."""

from collections.abc import KeysView, Mapping, ValuesView
from copy import copy, deepcopy
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.errors import InputError, listing, within_limit
from labkit.likelihood.adapter import as_fit
from labkit.likelihood.comparable import comparable
from labkit.likelihood.fit import Fit
from labkit.simulation.arima import ARIMA
from labkit.simulation.candidates import Distribution, Model, Parametric
from labkit.simulation.regression import Regression

MOST_MODELS = 50


def as_models(models: Any) -> list[Model]:
    """Candidates with distinct names, from a list or from a dict of name to candidate."""
    ordered = Mapping | KeysView | ValuesView | list | tuple | np.ndarray | pd.Index | pd.Series
    if not isinstance(models, ordered) or not len(models):
        raise InputError("Give the candidates as a list, or as a dict of name to candidate.")
    within_limit(len(models), MOST_MODELS, "candidates", "Compare fewer at a time.")
    found = list(map(_as_model, models.values() if isinstance(models, Mapping) else models))
    regressions = [model for model in found if isinstance(model, Regression)]
    if isinstance(models, Mapping):
        for model, name in zip(found, models, strict=True):
            model.name = str(name)
    elif len(regressions) == len(found) > 1 and len({m.model.formula for m in regressions}) == 1:
        for regression in regressions:
            regression.name = regression.error_name
    if any(isinstance(model, ARIMA) for model in found):
        for model in found:  # the data are a series, so independent draws must look independent
            model.check = ARIMA.check
    names = [model.name for model in found]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(
            f"More than one candidate is called {listing(repeated)}. Name them with a dict."
        )
    return found


def _as_model(model: Any) -> Model:
    if isinstance(model, Model):
        return copy(model)
    if isinstance(model, Fit) or type(model).__module__.startswith("statsmodels."):
        return Regression(as_fit(model))
    return Distribution(model)


def as_data(data: Any, models: list[Model]) -> Any:
    """A copy of the data: an array for built-in candidates, and otherwise just as given."""
    regressions = [model for model in models if isinstance(model, Regression)]
    if regressions:
        first = regressions[0]
        comparable({model.name: model.model for model in regressions})
        if first.y.ndim > 1 and any(isinstance(m, Parametric) for m in {*models} - {*regressions}):
            raise InputError("With many responses, every built-in candidate must be an lm model.")
        first.require_own(data)
        return first.y.copy()
    return as_sample(data) if any(isinstance(m, Parametric) for m in models) else deepcopy(data)


def as_sample(data: Any) -> Array:
    """One column of finite numbers that are not all the same."""
    if isinstance(data, pd.DataFrame | np.ndarray) and data.shape[1:] == (1,):
        data = data.iloc[:, 0] if isinstance(data, pd.DataFrame) else np.asarray(data)[:, 0]
    if not isinstance(data, list | tuple | range) and np.ndim(data) != 1:
        raise InputError(
            f"These candidates need one column of numbers, not this {type(data).__name__}. "
            "Pick a column, as in data['mass']."
        )
    cells = pd.Series(data).reset_index(drop=True)
    if cells.dtype.kind in "mMc":
        raise InputError(f"The data are {cells.dtype} values. Turn them into plain numbers.")
    numbers = cells if cells.dtype.kind in "biuf" else pd.to_numeric(cells.map(str), "coerce")
    x = numbers.to_numpy(float, na_value=np.nan, copy=True)
    if (text := cells[np.isnan(x) & cells.notna()]).size:
        raise InputError(f"The data must be numbers, but they include {listing(text)}.")
    if not np.isfinite(x).all():
        raise InputError(
            f"The data have missing or infinite values, at position "
            f"{listing(np.flatnonzero(~np.isfinite(x)))}. Remove them, as with .dropna()."
        )
    if len(x) < 2:
        raise InputError(f"The data have {len(x)} values, too few to fit. Check any filter.")
    if x.min() == x.max():
        raise InputError(f"Every value is {x[0]:g}, so there is no spread to fit a model to.")
    if not 1e-100 < np.abs(x).max() < 1e100:
        raise InputError("The values must be between 1e-100 and 1e100 in size. Change the unit.")
    return x
