"""The values to which data were rounded, and the interval that each stands for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.errors import InputError, choose
from labkit.formulas.response import FUNCTION_STEPS, Transform

# How far below a recorded value its interval begins, in steps.
DIRECTIONS = {"nearest": 0.5, "down": 0.0, "up": 1.0}
LARGEST_MISS = 0.25  # in steps: how far from a grid a recurring value may lie
COINCIDENCE = 1e-3  # the largest chance that values which are on no grid would lie so close to one
# Values are often rounded first and transformed afterwards, outside any formula.
SCALES = [
    Transform(),
    *(Transform(tuple(FUNCTION_STEPS[f])) for f in ("log", "log10", "log2", "log1p", "sqrt")),
]


@dataclass(frozen=True, eq=False)
class Grid:
    """The values origin + k step, or their logs if that is the `scale` of the data."""

    step: float
    origin: float = 0.0
    directions: tuple[str, ...] = ("nearest",)  # those in which the data may have been rounded
    starts_at_one: bool = False  # whatever is positive counts as a step at least, as days often do
    scale: Transform = Transform()
    is_exact: bool = True  # every value lies on it, as it stands

    def round(self, x: Any, below: Any = 0.5) -> Any:
        """Record simulated values as the observed ones were recorded."""
        exact = self._steps(x)
        steps = np.floor(exact + below)
        if self.starts_at_one:
            steps = steps + ((exact > 0) & (steps == 0))
        return self._value(steps)

    def within(self, recorded: Array, below: Any, share: Any) -> Array:
        """The value that lies this share of the way through each record's interval."""
        steps = np.round(self._steps(recorded))
        lowest, highest = steps - below, steps - below + 1
        if self.starts_at_one:
            lowest, highest = np.where(steps == 1, 0, lowest), np.where(steps == 0, 0, highest)
        return self._value(lowest + share * (highest - lowest))

    def interval(self, recorded: Array, below: Any) -> tuple[Array, Array]:
        return self.within(recorded, below, 0), self.within(recorded, below, 1)

    def width(self, recorded: Array) -> Array:
        """About how wide each record's interval is, in the data's units."""
        return self._value(self._steps(recorded) + 1) - recorded

    def _steps(self, x: Any) -> Any:
        return (self.scale.undo(x) - self.origin) / self.step

    def _value(self, steps: Any) -> Any:
        values = self.origin + self.step * steps
        if not self.scale.steps:
            return values
        with np.errstate(all="ignore"):  # an interval can reach below where a log begins
            return np.nan_to_num(self.scale.apply(values), nan=-np.inf, neginf=-np.inf)


def find_grid(data: Any, rounding: Any) -> Grid | None:
    """The grid that the `rounding` argument asks for; None for unrounded or opaque data."""
    step, direction = _read_rounding(rounding)
    if rounding is None or not is_numbers(data):
        return None
    x = np.sort(np.asarray(data, dtype=float), axis=None)
    nearest_zero = x[np.abs(x).argmin()]
    if step is not None:
        grid: Grid | None = Grid(step)
    else:
        step = _exact_step(x)
        grid = _hidden_grid(x, step) or (Grid(step, nearest_zero) if step else None)
    if grid is None:
        return None
    origin = grid.origin - grid.step * round(grid.origin / grid.step)
    if abs(origin) > 1e-3 * grid.step:  # as for the middles of classes, which are the nearest
        return replace(grid, origin=origin, directions=(direction or "nearest",))
    directions = (direction,) if direction else tuple(DIRECTIONS)
    is_positive = bool(grid.scale.undo(x[0]) > grid.step / 2)
    return replace(grid, origin=0.0, directions=directions, starts_at_one=is_positive)


def is_numbers(data: Any) -> bool:
    """Whether the data are a plain array, Series or list of finite numbers."""
    if isinstance(data, list) and all(isinstance(value, int | float) for value in data):
        data = np.array(data)
    plain = isinstance(data, np.ndarray | pd.Series) and isinstance(data.dtype, np.dtype)
    return plain and data.dtype.kind in "iuf" and data.size > 1 and bool(np.isfinite(data).all())


def _read_rounding(rounding: Any) -> tuple[float | None, str | None]:
    """The step and the direction, where they are given."""
    if rounding is None or isinstance(rounding, str):
        word = choose(rounding, [None, "auto", *DIRECTIONS], "rounding")
        return None, word if word in DIRECTIONS else None
    step, direction = (
        rounding if isinstance(rounding, tuple) and len(rounding) == 2 else (rounding, "nearest")
    )
    is_number = isinstance(step, int | float | np.number) and not isinstance(step, bool)
    if not (is_number and 0 < step < np.inf):
        raise InputError(
            "rounding must be 'auto', None, a positive step, a direction such as 'down', or both, "
            f"as in (0.5, 'down'); not {rounding!r}."
        )
    return float(step), choose(direction, DIRECTIONS, "direction of rounding")


def _exact_step(x: Array) -> float | None:
    """The largest step that all the values lie on, if they show any sign of rounding."""
    gaps = np.diff(x)
    gaps = gaps[gaps > 1e-14 * np.abs(x).max()]
    # With ties, the step divides the smallest gap.
    if 1 <= len(gaps) < len(x) - 1:
        for parts in range(1, 11):
            steps = gaps / gaps.min() * parts
            if np.abs(steps - steps.round()).max() < 1e-3:
                return float(gaps.sum() / steps.round().sum())
    # Without ties, decimals do no harm unless they turned a small positive value into 0.
    for decimals in range(7 if x[0] == 0 else 1):
        if np.array_equal(x, x.round(decimals)) and np.abs(x).max() < 2**53:
            return 10.0**-decimals
    return None


def _hidden_grid(x: Array, exact_step: float | None) -> Grid | None:
    """A coarser grid that the recurring values lie close to, on some scale.

    Inches turned into centimetres do, and so do logs, and whole numbers with a stray half.
    Favourite values, such as servings of 50, 80 and 130 grams, do not.
    """
    values, counts = np.unique(x, return_counts=True)
    marks = values[counts > 1]
    if len(marks) < max(4, len(values) / 2) or np.sum(counts == 1) > len(x) / 5:
        return None
    if exact_step and np.median(np.diff(marks)) < 1.5 * exact_step:
        return None
    best, least_miss = None, LARGEST_MISS
    for scale in SCALES:
        with np.errstate(all="ignore"):
            raw = scale.undo(marks)
            gaps = np.diff(raw)
        if not (np.abs(raw).max() < 1e100 and gaps.min() > 0):
            continue
        steps_apart = np.round(gaps / gaps[gaps < 1.75 * np.median(gaps)].mean())
        if steps_apart.min() == 0:
            continue
        steps = np.append(0, steps_apart.cumsum())
        origin, step = np.polynomial.polynomial.polyfit(steps, raw, 1)
        miss = np.abs((raw - origin) / step - steps).max()
        by_chance = (2 * miss) ** (len(marks) - 2)  # a line can always be put through two
        if miss < least_miss - 1e-9 and by_chance < COINCIDENCE:
            best, least_miss = Grid(step, origin, scale=scale, is_exact=False), miss
    return best
