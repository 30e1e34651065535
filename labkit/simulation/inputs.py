"""Check the user's candidates and data, and find the grid that the data were rounded to."""

from collections.abc import Mapping
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.errors import InputError, listing, within_limit
from labkit.likelihood.adapter import as_fit
from labkit.likelihood.comparable import comparable
from labkit.likelihood.fit import Fit
from labkit.simulation.candidates import Distribution, Model, Parametric
from labkit.simulation.regression import Regression

MOST_MODELS = 50


def as_models(models: Any) -> list[Model]:
    """Candidates with distinct names, from a list or from a dict of name to candidate."""
    if not isinstance(models, Mapping | list | tuple | np.ndarray | pd.Index) or not len(models):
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


@dataclass(frozen=True)
class Grid:
    """The values origin + k step, to which the data were rounded."""

    step: float
    origin: float
    positive: bool  # the data hold no zero, as when any duration counts as at least one day

    def round(self, x: Any) -> Any:
        """Record simulated values as the observed ones were recorded."""
        rounded = self.origin + self.step * np.round((x - self.origin) / self.step)
        if self.positive and self.origin == 0:
            return rounded + self.step * ((x > 0) & (rounded == 0))
        return rounded


def find_grid(data: Any, rounding: Any) -> Grid | None:
    """The data's grid, or the one with the step given; None for unrounded or opaque data."""
    automatic = isinstance(rounding, str) and rounding == "auto"
    given = isinstance(rounding, int | float | np.number) and not isinstance(rounding, bool)
    if not (automatic or rounding is None or (given and 0 < rounding < np.inf)):
        raise InputError(f"rounding must be 'auto', None or a positive step, not {rounding!r}.")
    if rounding is None or not is_numbers(data):
        return None
    x = np.sort(np.asarray(data, dtype=float), axis=None)
    step = _step(x) if automatic else float(rounding)
    if step is None:
        return None
    steps_from_zero = x[np.abs(x).argmin()] / step
    offset = steps_from_zero - round(steps_from_zero)
    return Grid(step, step * offset if automatic and abs(offset) > 1e-3 else 0.0, x[0] > 0)


def is_numbers(data: Any) -> bool:
    """Whether the data are a plain array, Series or list of finite numbers."""
    if isinstance(data, list) and all(isinstance(value, int | float) for value in data):
        data = np.array(data)
    plain = isinstance(data, np.ndarray | pd.Series) and isinstance(data.dtype, np.dtype)
    return plain and data.dtype.kind in "iuf" and data.size > 1 and bool(np.isfinite(data).all())


def _step(x: Array) -> float | None:
    gaps = np.diff(x)
    gaps = gaps[gaps > 1e-14 * np.abs(x).max()]
    # Without ties, rounding does no harm. With them, the step divides the smallest gap.
    if 2 <= len(gaps) < len(x) - 1:
        for parts in range(1, 11):
            steps = gaps / gaps.min() * parts
            if np.abs(steps - steps.round()).max() < 1e-3:
                return float(gaps.sum() / steps.round().sum())
    return 1.0 if (x == x.round()).all() and np.abs(x).max() < 2**53 else None
