"""What a simulation starts from: the candidates, fitted to the data and scored once."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, listing, within_limit
from labkit.formulas.sample import Sample
from labkit.formulas.values import read_values
from labkit.models.fit import Fit
from labkit.models.gather import Models, gather
from labkit.models.grid import Grid, find_grid
from labkit.models.model import Ability, Model
from labkit.simulation.rounding import (
    allow_for_rounding,
    fit_as_recorded,
    refuse_if_too_coarse,
    refuse_if_two_values,
)
from labkit.simulation.statistics import Statistic, as_statistic, each_fit

MOST_MODELS = 50
OF_SHAPE = ("energy", "ks", "cvm", "ad", "extremes")
WHY_NOT_FINITE = {
    "energy": "its tails are too heavy to integrate",
    "ad": "a value lies on the edge of its support",
}


@dataclass(frozen=True, eq=False)
class Problem:
    names: list[str]
    fits: list[Fit]
    statistic: Statistic
    grid: Grid | None = None

    @classmethod
    def of(
        cls, data: Any, models: Models, method: str, statistic: Any, rounding: Any, *needs: Ability
    ) -> "Problem":
        """The problem that a user's arguments describe. Likelihoods need not be comparable."""
        if isinstance(models, Sized) and not isinstance(models, str):
            remedy = "Compare fewer at a time; of a table, take its .head()."
            within_limit(len(models), MOST_MODELS, "candidates", remedy)

        def fit_to(model: Model, sample: Sample) -> Fit:
            return fit_as_recorded(model, sample, find_grid(sample.dataset, rounding))

        fits = dict(gather(models, method, needs, data=data, likelihoods=False, fit_to=fit_to))
        for fit in fits.values():
            fit.model.check_likelihood(fit.sample, fit.estimates)
        sample = next(iter(fits.values())).sample
        if grid := find_grid(sample.dataset, rounding):
            fits = allow_for_rounding(fits, grid)
        statistic = as_statistic(statistic or _usual_statistic(fits))
        if statistic.needs and not sample.is_numeric:
            read_values(sample.dataset)  # the named statistics need a column of numbers
        for name, fit in fits.items():
            if isinstance(rounding, str):
                refuse_if_two_values(name, fit)
            for ability in statistic.needs:
                fit.model.require(ability, f"The statistic {statistic.name!r}", name)
            if statistic.needs and (statistic.name in OF_SHAPE or not fit.model.is_series):
                refuse_if_too_coarse(name, fit, grid)
        return cls(list(map(str, fits)), list(fits.values()), statistic, grid)

    @property
    def sample(self) -> Sample:
        return self.fits[0].sample

    @property
    def models(self) -> list[Model]:
        return [fit.model for fit in self.fits]

    @property
    def shown_fits(self) -> list[Any]:
        """The fits as a result shows them. A user's own is whatever their function returned."""
        return [
            Fit(fit.model, fit.sample, fit.estimates)
            if fit.model.needs_numbers
            else each_fit(fit.model, fit.sample.batch, fit.estimates)[0]
            for fit in self.fits
        ]

    @property
    def labels(self) -> list[str]:
        """A column of statistics is named after its model, its summary, or both."""
        if not self.statistic.needs_fit:
            keys = self.observed[0].index
            return [k if isinstance(k, str) else f"{self.statistic.name}[{k}]" for k in keys]
        return [
            name if len(values) == 1 else f"{name}: {key}"
            for name, values in zip(self.names, self.observed, strict=True)
            for key in values.index
        ]

    @cached_property
    def observed(self) -> list[pd.Series]:
        """Each model's statistics. A summary of the data alone is the same for all, so is one."""
        return [self._score(j) for j in range(len(self.fits) if self.statistic.needs_fit else 1)]

    @cached_property
    def columns(self) -> list[slice]:
        """Where each of `observed` lies in a row of all the statistics."""
        ends = np.cumsum([len(values) for values in self.observed])
        return [slice(end - len(v), end) for v, end in zip(self.observed, ends, strict=True)]

    @property
    def width(self) -> int:
        return self.columns[-1].stop

    def _score(self, j: int) -> pd.Series:
        fit, statistic = self.fits[j], self.statistic
        with np.errstate(all="ignore"):
            scores = statistic.score(fit.model, self.sample.batch, fit.estimates)
        values = pd.DataFrame(scores, dtype=float).iloc[0]
        if not (len(values) and np.isfinite(values).all()):
            reason = WHY_NOT_FINITE.get(
                statistic.name, f"it came out as {listing(values) or 'nothing'}"
            )
            raise InputError(
                f"The statistic {statistic.name!r} is not finite for {self.names[j]!r} on the "
                f"data: {reason}. Use another, such as 'cvm'."
            )
        return values


def _usual_statistic(fits: Mapping[Any, Fit]) -> str:
    usual = {fit.model.usual_statistic for fit in fits.values()} - {None}
    if not usual:
        raise InputError("Say how to score your candidates: pass statistic= a function.")
    return "nll" if "nll" in usual else "energy"
