"""The cross-fitting engine: resample, fit, simulate, refit, score."""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from tqdm import tqdm

from labkit.errors import InputError, random_generator, whole_number, within_limit
from labkit.formulas.values import object_array
from labkit.models.fit import Fit
from labkit.models.model import Model
from labkit.models.params import Params
from labkit.simulation.draws import Draws, Fate
from labkit.simulation.problem import Problem
from labkit.simulation.resampling import choose_resampling, resample_cases
from labkit.simulation.rounding import Grid, UnevenGrid, find_grid, is_numbers
from labkit.simulation.statistics import Kind, Statistic

CHUNK_VALUES, SLOW_CHUNK = 2**15, 50
FEW_SUMMARIES, REPLICATES_A_SUMMARY = 10, 4
MOST_SIMULATED, MOST_STORED = 2 * 10**9, 2 * 10**7


class Batch(NamedTuple):
    """The replicates of a chunk that have come this far: their numbers, data and parameters."""

    rows: Array
    Y: Array
    params: Params = Params()

    def where(self, wanted: Array) -> "Batch":
        return (
            self
            if wanted.all()
            else Batch(self.rows[wanted], self.Y[wanted], self.params.take(wanted))
        )


class Chunk(NamedTuple):
    """A row for each replicate."""

    statistics: Array
    checks: Array
    fates: Array


@dataclass(frozen=True)
class Simulation:
    """How to make and score replicates."""

    problem: Problem
    resample: str
    refit: bool
    grid: Grid | UnevenGrid | None
    check: Statistic | None  # scored for each generator on its own simulations

    def run(self, generator: int, size: int, seed: Any) -> Chunk:
        """The five steps, for `size` replicates from one model."""
        rng, source = np.random.default_rng(seed), self.problem.fits[generator]
        chunk = Chunk(
            np.full((size, self.problem.width), np.nan),
            np.full(size, np.nan),
            np.full(size, Fate.FAILED_SIMULATION, dtype=np.int8),
        )
        with np.errstate(all="ignore"):  # failures are found from their results, and counted
            resampled = self._resample(source, size, rng)
            fitted = _fit(source, resampled, refit=self.resample != "none")
            simulated = self._simulate(source, fitted, rng)
            chunk.fates[simulated.rows] = Fate.KEPT
            for j, columns in enumerate(self.problem.columns if len(simulated.rows) else []):
                refitted = self._refit(j, simulated, chunk)
                chunk.statistics[refitted.rows, columns] = self._score(j, refitted)
                if self.check and j == generator and len(refitted.rows):
                    chunk.checks[refitted.rows] = self.check.score(source.model, *refitted[1:])
        unscored = ~np.isfinite(chunk.statistics).all(axis=1)
        chunk.fates[(chunk.fates == Fate.KEPT) & unscored] = Fate.FAILED_FIT
        return chunk

    def _resample(self, source: Fit, size: int, rng: Generator) -> Batch:
        if self.resample == "parametric":
            Y = source.model.simulate(source.estimates.repeat(size), source.sample, rng)
            Y = self._record(source.model, Y)
        elif self.resample == "residuals":
            Y = source.model.resample_residuals(source.estimates, source.sample, size, rng)
        elif self.resample == "cases":
            Y = resample_cases(source, size, rng)
        else:
            Y = np.broadcast_to(source.sample.y, (size, *source.sample.y.shape))
        return Batch(np.arange(size), Y)

    def _simulate(self, source: Fit, fitted: Batch, rng: Generator) -> Batch:
        if not len(fitted.rows):
            return fitted
        Y = source.model.simulate(fitted.params, source.sample, rng)
        simulated = Batch(fitted.rows, self._record(source.model, Y))
        return simulated.where(_every(np.isfinite(Y))) if source.sample.is_numeric else simulated

    def _refit(self, j: int, simulated: Batch, chunk: Chunk) -> Batch:
        if not self.problem.statistic.needs_fit:
            return simulated
        fit = self.problem.fits[j]
        chunk.fates[simulated.rows[~_every(~fit.model.outside(simulated.Y))]] = Fate.OUTSIDE_SUPPORT
        return _fit(fit, simulated, self.refit)

    def _score(self, j: int, refitted: Batch) -> Array:
        shape = len(refitted.rows), len(self.problem.observed[j])
        if not len(refitted.rows):
            return np.empty(shape)
        scores = self.problem.statistic.score(
            self.problem.fits[j].model, refitted.Y, refitted.params
        )
        if np.size(scores) != shape[0] * shape[1]:
            raise InputError("The statistic must give the same count of numbers each time.")
        return np.asarray(scores, dtype=float).reshape(shape)

    def _record(self, model: Model, Y: Array) -> Array:
        """Give simulated datasets the rounding of the observed one."""
        if self.grid and not self.problem.sample.is_numeric:
            return object_array(_round_if_decimal(self.grid, dataset) for dataset in Y)
        return self.grid.round(Y) if self.grid and not model.measure.is_mass else Y


def _fit(original: Fit, batch: Batch, refit: bool) -> Batch:
    """The datasets that the model can be fitted to, with their own parameters or the original's."""
    model = original.model
    batch = batch.where(_every(~model.outside(batch.Y)))
    if not len(batch.rows):
        return batch
    params = model.fit(batch.Y) if refit else original.estimates.repeat(len(batch.rows))
    return Batch(batch.rows, batch.Y, params).where(~model.failed(params))


def _every(condition: Array) -> Array:
    """Whether it holds for every value of each dataset."""
    return np.all(condition.reshape(len(condition), -1), axis=1)


def _round_if_decimal(grid: Grid | UnevenGrid, dataset: Any) -> Any:
    decimal = is_numbers(dataset) and np.asarray(dataset).dtype.kind == "f"
    if decimal and isinstance(dataset, list):
        return grid.round(np.array(dataset)).tolist()
    return grid.round(dataset) if decimal else dataset


def cross_fit(
    problem: Problem,
    *,
    n_replicates: int,
    n_generators: int | None = None,
    resample: str = "none",
    refit: bool = True,
    check: Statistic | None = None,
    rounding: Any,
    rng: Any,
    n_jobs: int | None,
) -> Draws:
    """Simulate from every model (or the first `n_generators`), and score all on each simulation."""
    generators = problem.names[:n_generators]
    _check_size(problem, whole_number(n_replicates, "n_replicates", 10), len(generators), n_jobs)
    entropy = random_generator(rng).integers(2**63, size=2).tolist()
    data = problem.sample.dataset
    grid = find_grid(data, rounding)
    simulation = Simulation(problem, choose_resampling(problem, resample), bool(refit), grid, check)

    # Chunks and their seeds depend on the problem alone, so workers cannot change the result.
    is_slow = problem.statistic.is_slow or any(model.is_slow for model in problem.models)
    size = int(
        np.clip(CHUNK_VALUES // problem.sample.y.size, 1, SLOW_CHUNK if is_slow else n_replicates)
    )
    starts = list(product(range(len(generators)), range(0, n_replicates, size)))
    chunks = joblib.Parallel(n_jobs, return_as="generator")(
        joblib.delayed(simulation.run)(g, min(size, n_replicates - at), [*entropy, g, at])
        for g, at in starts
    )
    progress = tqdm(chunks, "Simulating", len(starts), leave=False, delay=2, unit="chunk")
    values, checks, fates = (
        np.concatenate(parts).reshape(len(generators), n_replicates, -1)
        for parts in zip(*progress, strict=True)
    )
    # Rounding is not worth a mention for counts, for a graph's matrix, or when it is very fine.
    step = None
    if grid and not all(model.measure.is_mass for model in problem.models):
        is_matrix = not problem.sample.is_numeric and np.ndim(data) > 1
        step = None if is_matrix or grid.step < 1e-3 * np.std(data) else grid.step
    return Draws(generators, values, checks[..., 0], fates[..., 0], simulation.resample, step)


def _check_size(problem: Problem, n_replicates: int, n_generators: int, n_jobs: Any) -> None:
    width, fewer = problem.width, "Use fewer replicates."
    is_wide = width > max(len(problem.fits), FEW_SUMMARIES)
    has_summaries = is_wide and problem.statistic.kind is not Kind.LIKELIHOOD
    if has_summaries and n_replicates < REPLICATES_A_SUMMARY * width:
        raise InputError(
            f"With {width} summaries and {n_replicates} replicates, noise would decide the result. "
            f"Use fewer summaries, or n_replicates={REPLICATES_A_SUMMARY * width} or more."
        )
    datasets = n_replicates * n_generators
    within_limit(datasets * width, MOST_STORED, "stored statistics", fewer)
    within_limit(datasets * problem.sample.y.size, MOST_SIMULATED, "values", fewer)
    if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs):
        raise InputError(f"n_jobs must be a count of workers, or -1 for all, not {n_jobs!r}.")
