"""The cross-fitting engine: resample, fit, simulate, refit, score."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy import ndarray as Array
from numpy.random import Generator
from tqdm import tqdm

from labkit.errors import InputError, choose, listing, random_generator, whole_number, within_limit
from labkit.simulation.arima import ARIMA
from labkit.simulation.candidates import Model, Parametric, boxed
from labkit.simulation.draws import Draws, Fate
from labkit.simulation.inputs import as_data, as_models, as_sample
from labkit.simulation.regression import Regression
from labkit.simulation.rounding import Grid, UnevenGrid, find_grid, is_numbers
from labkit.simulation.statistics import Statistic, as_statistic

# Where the candidates' defaults differ, the first of these is safe for all.
RESAMPLING = ("parametric", "residuals", "cases", "none")
CHUNK_VALUES, SLOW_CHUNK = 2**15, 50
FEW_SUMMARIES, REPLICATES_A_SUMMARY = 10, 4
MOST_SIMULATED, MOST_STORED = 2 * 10**9, 2 * 10**7


class Problem:
    """The data, the candidates and the statistic, with every candidate fitted and scored once."""

    def __init__(self, data: Any, models: Any, statistic: Any) -> None:
        self.models = as_models(models)
        self.data = as_data(data, self.models)
        if statistic is None:
            usual = {model.usual_statistic for model in self.models} - {None}
            if not usual:
                raise InputError("Say how to score your candidates: pass statistic= a function.")
            statistic = "nll" if "nll" in usual else "energy"
        self.statistic: Statistic = as_statistic(statistic)
        self.numeric = any(isinstance(model, Parametric) for model in self.models)
        if isinstance(statistic, str) and not self.numeric:
            as_sample(self.data)  # the named statistics need one column of numbers
        self.batch = self.data[None] if self.numeric else boxed([self.data])
        with np.errstate(all="ignore"):
            self.params = [self._fit(model) for model in self.models]
            # A summary of the data alone is the same for every model, so it is scored once.
            scored = range(len(self.models) if self.statistic.needs_fit else 1)
            self.observed = [self._score(self.models[j], self.params[j]) for j in scored]

    def _fit(self, model: Model) -> Array:
        if (outside := model.outside(self.batch)[0]).any():
            raise InputError(
                f"{model.name!r} cannot give the values {listing(np.unique(self.data[outside]))} "
                f"({outside.sum()} of {outside.size}). Choose candidates that can; putting other "
                "numbers in their place would decide the winner."
            )
        if self.numeric and self.data.size <= (model.n_params or 0):
            raise InputError(f"{self.data.size} values are too few to fit {model.name!r}.")
        params = model.fit_batch(self.batch)
        if model.failed(params)[0]:
            cause = params[0] if isinstance(params[0], Exception) else None
            reason = cause or "its likelihood has no maximum that could be found"
            raise InputError(f"{model.name!r} cannot be fitted to the data: {reason}.") from cause
        return params

    def _score(self, model: Model, params: Array) -> pd.Series:
        values = pd.DataFrame(self.statistic.score(model, self.batch, params), dtype=float).iloc[0]
        if not (len(values) and np.isfinite(values).all()):
            reason = {
                "energy": "its tails are too heavy",
                "ad": "a value lies on the edge of its support",
            }.get(self.statistic.name, f"it came out as {listing(values) or 'nothing'}")
            raise InputError(
                f"The statistic {self.statistic.name!r} is not finite for {model.name!r} on the "
                f"data: {reason}. Use another, such as 'cvm'."
            )
        return values


@dataclass(frozen=True)
class Simulation:
    """How to make and score replicates."""

    problem: Problem
    resample: str
    refit: bool
    grid: Grid | UnevenGrid | None
    check: bool  # also score each model's `check` on its own simulations

    @cached_property
    def edges(self) -> Array:
        """Where each model's columns start and end."""
        return np.cumsum([0, *map(len, self.problem.observed)])

    def chunk(self, generator: int, size: int, seed: Any) -> tuple[Array, Array, Array]:
        """For `size` datasets from one model: the statistics, the model's check, and each fate."""
        problem = self.problem
        values, checks = np.full((size, self.edges[-1]), np.nan), np.full(size, np.nan)
        fate = np.full(size, Fate.FAILED_SIMULATION, dtype=np.int8)
        with np.errstate(all="ignore"):  # failures are found from their results, and counted
            made, batch = self._simulate(generator, size, np.random.default_rng(seed))
            fate[made] = Fate.KEPT
            for j, model in enumerate(problem.models[: len(problem.observed)] if made.size else []):
                rows, data, params, outside = self._fit(j, batch)
                fate[made[outside]] = Fate.OUTSIDE_SUPPORT
                if not len(rows):
                    continue
                scores = np.asarray(problem.statistic.score(model, data, params), dtype=float)
                if scores.size != len(rows) * len(problem.observed[j]):
                    raise InputError("The statistic must give the same count of numbers each time.")
                values[made[rows], slice(*self.edges[j : j + 2])] = scores.reshape(len(rows), -1)
                if self.check and j == generator:
                    checks[made[rows]] = as_statistic(model.check).score(model, data, params)
        fate[(fate == Fate.KEPT) & ~np.isfinite(values).all(axis=1)] = Fate.FAILED_FIT
        return values, checks, fate

    def _simulate(self, generator: int, size: int, rng: Generator) -> tuple[Array, Array]:
        """Resample, fit and simulate. Returns the rows for which that worked, and their data."""
        model, data = self.problem.models[generator], self.problem.data
        fit = self.problem.params[generator]
        params, rows = fit.repeat(size, axis=0), np.arange(size)
        if self.resample != "none":
            if self.resample == "parametric":
                resampled = self._record(model, model.simulate_batch(params, data, rng))
            elif self.resample == "residuals" and isinstance(model, ARIMA | Regression):
                noise = model.noise(data, fit)
                picks = rng.integers(len(noise), size=(size, len(data)))
                resampled = model.assemble(noise[picks], params, data)
            else:
                picks = rng.integers(len(data), size=(size, len(data)))
                resampled = data[picks] if self.problem.numeric else _take(data, picks)
            rows, _, params, _ = _fit_where_possible(model, resampled)
        if not len(rows):
            return rows, rows
        batch = self._record(model, model.simulate_batch(params, data, rng))
        if not self.problem.numeric:
            return rows, batch
        return _where(np.isfinite(batch).reshape(len(batch), -1).all(axis=1), rows, batch)

    def _record(self, model: Model, batch: Array) -> Array:
        """Give simulated datasets the form, and the rounding, of the observed one."""
        grid, data = self.grid, self.problem.data
        if not self.problem.numeric:
            return boxed(_round_if_decimal(grid, dataset) for dataset in batch) if grid else batch
        if batch.dtype == object:
            if any(np.shape(dataset) != data.shape for dataset in batch):
                raise InputError(f"{model.name!r} must simulate data of the shape {data.shape}.")
            batch = np.array([*batch], dtype=float)
        return grid.round(batch) if grid and not model.discrete else batch

    def _fit(self, j: int, batch: Array) -> tuple[Array, Array, Array, Array]:
        if not self.problem.statistic.needs_fit:
            return np.arange(len(batch)), batch, batch, np.zeros(len(batch), dtype=bool)
        held = None if self.refit else self.problem.params[j]
        return _fit_where_possible(self.problem.models[j], batch, held)


def _fit_where_possible(
    model: Model, batch: Array, held: Array | None = None
) -> tuple[Array, Array, Array, Array]:
    """The rows that could be fitted, their data and parameters, and which lay outside support."""
    outside = np.asarray(model.outside(batch).any(axis=1))
    rows, batch = _where(~outside, np.arange(len(batch)), batch)
    if not len(rows):
        return rows, batch, batch, outside
    params = model.fit_batch(batch) if held is None else held.repeat(len(rows), axis=0)
    rows, batch, params = _where(~model.failed(params), rows, batch, params)
    return rows, batch, params, outside


def _where(wanted: Array, *arrays: Array) -> Any:
    return arrays if wanted.all() else tuple(array[wanted] for array in arrays)


def _take(data: Any, picks: Array) -> Array:
    if isinstance(data, list | tuple):
        return boxed([data[i] for i in row] for row in picks)
    return boxed(data.take(row, axis=0) for row in picks)


def _round_if_decimal(grid: Grid | UnevenGrid, dataset: Any) -> Any:
    decimal = is_numbers(dataset) and np.asarray(dataset).dtype.kind == "f"
    if decimal and isinstance(dataset, list):
        return grid.round(np.array(dataset)).tolist()
    return grid.round(dataset) if decimal else dataset


def _resampling(problem: Problem, resample: Any) -> str:
    usual = {model.resampling for model in problem.models}
    if choose(resample, ["auto", *RESAMPLING], "resampling") == "auto":
        resample = min(usual, key=RESAMPLING.index)
        return "parametric" if resample == "residuals" and "none" in usual else resample
    if resample == "cases" and "residuals" in usual:
        raise InputError("A regression keeps its design, so use resample='residuals'.")
    if resample == "residuals" and "none" in usual:
        raise InputError("A Candidate has no residuals. Use resample='cases' or 'parametric'.")
    has_rows = isinstance(problem.data, list | tuple | np.ndarray | pd.Series | pd.DataFrame)
    if resample == "cases" and not has_rows:
        raise InputError("Only a list, array or table has cases. Use resample='parametric'.")
    return resample


def cross_fit(
    problem: Problem,
    *,
    n_replicates: int,
    resample: str = "none",
    refit: bool = True,
    check: bool = False,
    rounding: Any,
    rng: Any,
    n_jobs: int | None,
) -> Draws:
    """Simulate from every model, and score every model on every simulation."""
    n_replicates, models = whole_number(n_replicates, "n_replicates", 10), problem.models
    n = problem.data.size if problem.numeric else 1
    width = sum(map(len, problem.observed))
    if width > max(len(models), FEW_SUMMARIES) and n_replicates < REPLICATES_A_SUMMARY * width:
        raise InputError(
            f"With {width} summaries and {n_replicates} replicates, noise would decide the result. "
            f"Use fewer summaries, or n_replicates={REPLICATES_A_SUMMARY * width} or more."
        )
    stored = n_replicates * len(models) * width
    within_limit(stored, MOST_STORED, "stored statistics", "Use fewer replicates.")
    within_limit(n_replicates * len(models) * n, MOST_SIMULATED, "values", "Use fewer replicates.")
    if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs):
        raise InputError(f"n_jobs must be a count of workers, or -1 for all, not {n_jobs!r}.")
    entropy = random_generator(rng).integers(2**63, size=2).tolist()
    grid = find_grid(problem.data, rounding)
    simulation = Simulation(problem, _resampling(problem, resample), bool(refit), grid, check)

    # Chunks and their seeds depend on the problem alone, so workers cannot change the result.
    slow = problem.statistic.slow or any(model.slow for model in models)
    size = int(np.clip(CHUNK_VALUES // n, 1, SLOW_CHUNK if slow else n_replicates))
    chunks = list(product(range(len(models)), range(0, n_replicates, size)))
    results = joblib.Parallel(n_jobs, return_as="generator")(
        joblib.delayed(simulation.chunk)(g, min(size, n_replicates - at), [*entropy, g, at])
        for g, at in chunks
    )
    progress = tqdm(results, "Simulating", len(chunks), leave=False, delay=2, unit="chunk")
    values, checks, fates = (
        np.concatenate(parts).reshape(len(models), n_replicates, -1)
        for parts in zip(*progress, strict=True)
    )
    names = [model.name for model in models]
    # Rounding is not worth a mention for counts, for a graph's matrix, or when it is very fine.
    step = None
    if grid and not all(model.discrete for model in models):
        is_matrix = not problem.numeric and np.ndim(problem.data) > 1
        step = None if is_matrix or grid.step < 1e-3 * np.std(problem.data) else grid.step
    return Draws(names, values, checks[..., 0], fates[..., 0], simulation.resample, step)
