"""Find how the data were rounded, so that simulations can be rounded in the same way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.errors import InputError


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


@dataclass(frozen=True)
class UnevenGrid:
    """The values that recur in data which were rounded and then converted, or logged."""

    marks: Array
    finer: Grid | None  # what is known of the rounding beyond the marks

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.marks)))

    def round(self, x: Any) -> Any:
        """Move values to the nearest mark."""
        marks = np.pad(self.marks, 1, "reflect", reflect_type="odd")
        cell = np.searchsorted((marks[1:] + marks[:-1]) / 2, x)
        inside = (cell > 0) & (cell <= len(self.marks))
        return marks[cell] * inside + (self.finer.round(x) if self.finer else x) * ~inside


def find_grid(data: Any, rounding: Any) -> Grid | UnevenGrid | None:
    """The data's grid, or the one with the step given; None for unrounded or opaque data."""
    automatic = isinstance(rounding, str) and rounding == "auto"
    given = isinstance(rounding, int | float | np.number) and not isinstance(rounding, bool)
    if not (automatic or rounding is None or (given and 0 < rounding < np.inf)):
        raise InputError(f"rounding must be 'auto', None or a positive step, not {rounding!r}.")
    if rounding is None or not is_numbers(data):
        return None
    x = np.sort(np.asarray(data, dtype=float), axis=None)
    if not automatic:
        return Grid(float(rounding), 0.0, x[0] > 0)
    even = _even_grid(x)
    values, counts = np.unique(x, return_counts=True)
    uneven = UnevenGrid(values[counts > 1], even)
    mostly_tied = len(uneven.marks) >= max(4, len(values) / 2) and np.sum(counts == 1) <= len(x) / 5
    # One stray 65.5 among whole numbers gives an even grid that is far too fine.
    return uneven if mostly_tied and (even is None or uneven.step > 1.5 * even.step) else even


def _even_grid(x: Array) -> Grid | None:
    if (step := _step(x)) is None:
        return None
    steps_from_zero = x[np.abs(x).argmin()] / step
    offset = steps_from_zero - round(steps_from_zero)
    return Grid(step, step * offset if abs(offset) > 1e-3 else 0.0, x[0] > 0)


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
