"""Data given without a formula: one column of numbers, or anything at all."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, listing
from labkit.formulas.columns import as_frame
from labkit.formulas.design import column_names
from labkit.formulas.sample import Sample, close


def read_values(data: Any) -> Sample:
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
    return Sample(x)


def read_anything(data: Any) -> Sample:
    """A copy of data that only a user's own functions understand."""
    return Sample(object_array([deepcopy(data)]).reshape(()))


def object_array(items: Iterable[Any]) -> np.ndarray:
    """A batch of Python objects, which numpy must not look inside."""
    return np.fromiter(items, dtype=object)


def datasets(batch: np.ndarray) -> np.ndarray:
    """A batch's datasets as users know them, with many responses in columns."""
    return batch.mT if batch.ndim == 3 else batch


def own_copy(data: Any) -> Any:
    """A copy for a user's function, which may sort or centre its numbers in place."""
    return data.copy() if isinstance(data, list | np.ndarray | pd.Series | pd.DataFrame) else data


def is_source(data: Any, sample: Sample) -> bool:
    """Whether `data` is the sample's response, or the table that it was read from."""
    try:
        values = np.asarray(data, dtype=float).T.reshape(*sample.y.shape[:-1], -1)
    except (TypeError, ValueError):
        pass  # not plain numbers, so perhaps a table
    else:
        every_row = sample.used is not None and values.shape[-1] == len(sample.used)
        if close(sample.y, values[..., sample.used] if every_row else values):
            return True
    if not (isinstance(data, Mapping) or hasattr(data, "columns")) or sample.data is None:
        return False
    given, source = as_frame(data), sample.data
    if sample.formula is not None:
        names = column_names([*sample.formula.responses, *sample.formula.predictors], source)
        if not set(names) <= set(given):
            return False
        given, source = given[names].dropna(), source[names].dropna()
    return (
        given.astype(object)
        .reset_index(drop=True)
        .equals(source.astype(object).reset_index(drop=True))
    )
