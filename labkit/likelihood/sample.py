"""Choose the rows that a model is fitted to, and read its response, weights and design."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, listing
from labkit.likelihood.columns import Column, as_numbers, read_column
from labkit.likelihood.design import Design, Rows, check_finite, column_names
from labkit.likelihood.formula import Formula, column_variable


@dataclass(frozen=True, eq=False)
class Sample:
    """The observations that a likelihood is about."""

    y: np.ndarray  # a row an observation, a column a response
    names: tuple[str, ...]
    rows: pd.Index
    weights: np.ndarray | None = None
    used: np.ndarray | None = None  # which rows of the data, if some were dropped
    missing: Mapping[str, int] = field(default_factory=dict)  # missing cells, by column
    data: pd.DataFrame | None = None

    def describe(self) -> str:
        """The number of rows, and of those dropped."""
        if self.used is None:
            return f"{len(self.y)} rows."
        cause = f"missing values in {listing(self.missing)}" if self.missing else "missing values"
        if self.weights is not None:
            cause += " or no weight"
        return f"{len(self.y)} rows; {np.sum(~self.used)} more dropped for {cause}."


def read_sample(
    formula: Formula, frame: pd.DataFrame, weights: Any = None, *, trust_labels: bool = False
) -> tuple[Sample, Design]:
    """Evaluate a formula on the rows that are complete and have some weight."""
    needed = [*formula.responses, *formula.predictors]
    factors = {name for variable in needed for name in variable.declared_factors}
    columns = {
        name: read_column(frame, name, as_labels=trust_labels or name in factors)
        for name in column_names(needed, frame)
    }
    unused = {n: read_column(frame, n, as_labels=True) for n in column_names(formula.unused, frame)}
    gaps = {name: pd.isna(column) for name, column in (unused | columns).items()}
    missing = {name: int(gap.sum()) for name, gap in gaps.items() if gap.any()}
    used = np.ones(len(frame), bool)
    for name in missing:
        used &= ~gaps[name]
    if weights is not None:
        weights = _read_weights(weights, frame)
        used &= weights > 0
    if not used.any():
        cause = f"a missing value, in {listing(missing)}" if missing else "no weight"
        raise InputError(f"Every row has {cause}. Fill those in or leave that column out.")

    rows: Rows = slice(None) if used.all() else used
    labels = frame.index[rows]
    design = Design.learn(formula, columns, len(labels), rows)
    responses = {v: as_numbers(v.evaluate(columns, {}), v.label)[rows] for v in formula.responses}
    check_finite({**responses, **design.values}, labels)
    if any(y.ndim > 1 for y in responses.values()) or len(responses) < len(formula.responses):
        raise InputError("Each response must be one column, named once. List them in cbind().")
    return Sample(
        np.array(list(responses.values()), float).T,
        tuple(variable.label for variable in responses),
        labels,
        None if weights is None else weights[rows],
        None if used.all() else used,
        missing,
        frame,
    ), design


def one_per_row(values: Any, frame: pd.DataFrame, what: str, *, as_labels: bool = False) -> Column:
    """Read an argument that is a column's name, or has a value for each row of `frame`."""
    if isinstance(values, str):
        return read_column(frame, values, as_labels=as_labels)
    if isinstance(values, pd.Series) and not values.index.equals(frame.index):
        if not (values.index.is_unique and frame.index.isin(values.index).all()):
            raise InputError(
                f"The index of {what} does not match the data's. To pair them by position, "
                f"pass {what}.to_numpy()."
            )
        values = values.reindex(frame.index)
    if np.shape(values) != (len(frame),):
        raise InputError(
            f"{what} must be a column's name or have one value for each of the {len(frame)} "
            f"rows, but it has the shape {np.shape(values)}."
        )
    return read_column(pd.DataFrame({what: values}, frame.index), what, as_labels=as_labels)


def _read_weights(weights: Any, frame: pd.DataFrame) -> np.ndarray:
    values = as_numbers(one_per_row(weights, frame, "weights"), "weights")
    values = np.where(np.isnan(values), 0, values)
    check_finite({column_variable("weights"): values}, frame.index)
    if (values < 0).any():
        raise InputError(
            f"The weights are negative in row {listing(frame.index[values < 0])}. "
            "Use zero to leave a row out."
        )
    return values


def close(a: np.ndarray, b: np.ndarray, error: float = 1e-12) -> bool:
    """Equal but for rounding error, on each column's own scale."""
    if a.shape != b.shape:
        return False
    return bool(np.array_equal(a, b) or np.all(np.abs(a - b) <= error * np.abs(a).max(axis=0)))
