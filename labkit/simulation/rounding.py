"""Decide whether rounding is coarse enough that the data must be treated as intervals."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray as Array

from labkit.errors import InputError, listing
from labkit.formulas.sample import Sample
from labkit.formulas.values import object_array
from labkit.models.fit import Fit, fit_model
from labkit.models.grid import DIRECTIONS, Grid, is_numbers
from labkit.models.model import Ability, Model
from labkit.models.params import Params
from labkit.models.rounded import Rounded

# Each is a squared distance, in standard errors, too small to move a test's size by a point or two.
NEGLIGIBLE_BIAS, NEGLIGIBLE_DIRECTION = 0.03, 0.3


def has_intervals(model: Model, sample: Sample) -> bool:
    """Whether the model can give the probability of each value's interval."""
    is_density = model.can(Ability.INDEPENDENT_ROWS) and not model.measure.is_mass
    return is_density and sample.y.ndim == 1


def fit_as_recorded(model: Model, sample: Sample, grid: Grid | None) -> Fit:
    """Fit the exact values, unless rounding has made that impossible, as ties or a 0 can."""
    if not (grid and has_intervals(model, sample) and sample.n > model.n_params):
        return fit_model(model, sample)
    if not _was_rounded_to_zero(model, sample, grid):
        with suppress(InputError):  # any other cause will stop the fit to intervals too
            return fit_model(model, sample)
    return fit_model(Rounded(model, grid), sample)


def _was_rounded_to_zero(model: Model, sample: Sample, grid: Grid) -> bool:
    just_below = np.full(sample.batch.shape, -1e-9 * grid.step)
    return bool(sample.y.min() == 0 and model.outside(just_below).any())


def allow_for_rounding(fits: Mapping[Any, Fit], grid: Grid) -> dict[Any, Fit]:
    """The same fits if the rounding is too fine to matter to any. Otherwise, fits to intervals."""
    rounded, matters = {}, False
    beside_a_density = any(
        not (fit.model.measure.is_mass or has_intervals(fit.model, fit.sample))
        for fit in fits.values()
    )
    for name, fit in fits.items():
        if isinstance(fit.model, Rounded):
            matters = True
        elif has_intervals(fit.model, fit.sample):
            with np.errstate(all="ignore"):
                usual, *others = _each_way(fit.model, fit.sample, grid)
                as_if_exact = replace(usual, estimates=Params(usual.estimates | fit.estimates))
                bias = 2 * np.sum(usual.pointwise_loglik - as_if_exact.pointwise_loglik)
                one_way = all(_distance(usual, other) < NEGLIGIBLE_DIRECTION for other in others)
            directions = grid.directions[:1] if one_way else grid.directions
            matters |= not (bias < NEGLIGIBLE_BIAS and directions == ("nearest",))
            matters |= _was_rounded_to_zero(fit.model, fit.sample, grid)
            own_grid = replace(grid, directions=directions)
            rounded[name] = Rounded(fit.model, own_grid, per_unit=beside_a_density)
    refitted = {
        name: fit_model(model, fits[name].sample) for name, model in rounded.items() if matters
    }
    return {**fits, **refitted}


def _each_way(model: Model, sample: Sample, grid: Grid) -> list[Fit]:
    one_way = [Rounded(model, replace(grid, directions=(way,))) for way in grid.directions]
    with np.errstate(all="ignore"):
        return [Fit(rounded, sample, rounded.fit(sample.batch)) for rounded in one_way]


def _distance(a: Fit, b: Fit) -> float:
    """The variance of the log-likelihood ratio, which says how far apart the two fits are."""
    return float(a.n * np.var(a.pointwise_loglik - b.pointwise_loglik))


def record(grid: Grid | None, model: Model, Y: Array) -> Array:
    """Round the simulations of a model that does not do so itself."""
    if grid is None or model.measure.is_mass:
        return Y
    below = DIRECTIONS[grid.directions[0]]
    if Y.dtype != object:
        return grid.round(Y, below)

    def round_if_decimal(dataset: Any) -> Any:
        if not (is_numbers(dataset) and np.asarray(dataset).dtype.kind == "f"):
            return dataset
        if isinstance(dataset, list):
            return grid.round(np.array(dataset), below).tolist()
        return grid.round(dataset, below)

    return object_array(map(round_if_decimal, Y))


def describe(fits: Mapping[Any, Fit], grid: Grid | None) -> str:
    """What was done about rounding, where that is worth saying."""
    sample = next(iter(fits.values())).sample
    intervals = {name: fit for name, fit in fits.items() if isinstance(fit.model, Rounded)}
    if grid is None or not (intervals or _is_worth_a_mention(fits, grid, sample)):
        return ""
    to = f"in steps of {grid.step:.4g}" if grid.is_exact else "to the values that recur in them"
    if not intervals:
        return f" Simulations were rounded like the data, {to}."
    note = f" The data are rounded {to}, so each value was treated as an interval."
    if len(grid.directions) > 1:
        below = {name: fit.estimates["below"].item() for name, fit in intervals.items()}
        for direction in ("down", "up"):
            if names := [name for name in below if below[name] == DIRECTIONS[direction]]:
                note += f" They were taken as rounded {direction} for {listing(names)}."
        if set(below.values()) != {DIRECTIONS["nearest"]}:
            note += " Which way were they rounded? To say, pass rounding='nearest', 'down' or 'up'."
    return note


def _is_worth_a_mention(fits: Mapping[Any, Fit], grid: Grid, sample: Sample) -> bool:
    """It is not for counts, for a graph's matrix, or when it is very fine."""
    if all(fit.model.measure.is_mass for fit in fits.values()):
        return False
    is_matrix = not sample.is_numeric and np.ndim(sample.dataset) > 1
    return not is_matrix and grid.step > 1e-3 * np.std(grid.scale.undo(sample.dataset))


def refuse_if_two_values(name: Any, fit: Fit) -> None:
    """Any two values lie on a grid, and any density fits two intervals, so nothing is tested."""
    if isinstance(fit.model, Rounded) and len(np.unique(fit.sample.y)) == 2:
        raise InputError(
            f"The data take only two values, but {name!r} is continuous. For yes-or-no data, use "
            "lk.glm(..., 'binomial'). If they are rounded measurements, give the step, as in "
            "rounding=1. To take them as exact, pass rounding=None."
        )


def refuse_if_too_coarse(name: Any, fit: Fit, grid: Grid | None) -> None:
    """A fit to rounded values has too much spread, so a test of shape would reject the truth."""
    if grid is None or fit.model.measure.is_mass or fit.sample.y.ndim > 1:
        return
    if has_intervals(fit.model, fit.sample) or not fit.model.can(Ability.RESIDUALS):
        return
    step = np.median(grid.width(np.asarray(fit.sample.dataset, float)))
    inflation = step**2 / 12 / np.var(fit.residuals)
    if len(fit.residuals) * inflation**2 / 2 > 10 * NEGLIGIBLE_BIAS:
        raise InputError(
            f"The data are rounded too coarsely to test the shape of {name!r}, which is fitted to "
            "them as if they were exact. Use a named distribution or a regression, which allow for "
            "rounding. If your own model allows for it already, pass rounding=None."
        )
