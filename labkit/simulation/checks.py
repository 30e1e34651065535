"""Adequacy: the ways in which a model can fail to fit, and one p-value for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray as Array

from labkit.models.families.frozen import Residuals
from labkit.models.fit import Fit
from labkit.models.model import Ability, Model
from labkit.models.params import Params
from labkit.numerics.optimise import row_mean
from labkit.simulation import count_distances, distances
from labkit.simulation.classifiers import whitening
from labkit.simulation.draws import upper_tail
from labkit.simulation.patterns import Patterns
from labkit.simulation.statistics import Kind

STATISTIC_OF = {"shape": "ad", "autocorrelation": "ljung_box"}
MEAN_WAVES, SPREAD_WAVES = 8, 2  # how wiggly a trend each check looks for


@dataclass(frozen=True, eq=False)
class Checks:
    """The checks of one model's residuals. Each is large when the model is wrong."""

    names: list[str]
    trends: Patterns | None = None
    funnels: Patterns | None = None

    @classmethod
    def for_each(cls, fits: Sequence[Fit]) -> list[Self]:
        """Any candidate's predictors may show what is wrong with another."""
        designs = [design for fit in fits if (design := fit.model.predictors) is not None]
        is_series = any(fit.model.is_series for fit in fits)
        trends = Patterns.along(designs, MEAN_WAVES)
        funnels = Patterns.along(designs, SPREAD_WAVES)
        checks = []
        for fit in fits:
            model = fit.model
            if not model.can(Ability.RESIDUALS):
                checks.append(cls([]))
                continue
            names = ["shape"] * (not model.is_series) + ["autocorrelation"] * is_series
            if not designs:
                checks.append(cls(names))
                continue
            names += ["mean", "spread"] + ["dispersion"] * model.has_fixed_dispersion
            own = model.predictors
            fitted = model.linear_predictor_of(fit.estimates)
            checks.append(
                cls(
                    names,
                    trends.including(designs, fitted, MEAN_WAVES, beyond=own),
                    funnels.including(designs, fitted, SPREAD_WAVES),
                )
            )
        return checks

    @property
    def statistics(self) -> list[str]:
        """The named statistics that are among the checks already."""
        return [STATISTIC_OF[name] for name in self.names if name in STATISTIC_OF]

    def score(self, model: Model, Y: Array, params: Params) -> Array:
        """A row for each dataset, and a column for each check."""
        if not self.names:
            return np.empty((len(Y), 0))
        residuals = model.residuals(Y, params)
        is_counts = residuals.errors.family.discrete
        found = {}
        if "shape" in self.names:
            found["shape"] = (count_distances if is_counts else distances).ad(residuals)
        if "autocorrelation" in self.names:
            found["autocorrelation"] = distances.ljung_box(residuals)
        if self.trends and self.funnels:
            z = _normal_scores(residuals, Y.shape[-1])
            by_response = z[:, None] if residuals.vectors is None else residuals.vectors.mT
            found["mean"] = self.trends.strongest(by_response).max(axis=1)
            found["spread"] = self.funnels.strongest(
                z if residuals.vectors is not None else np.abs(z)
            )
            found["dispersion"] = row_mean(z**2)[:, 0]
        return np.column_stack([found[name] for name in self.names])


def _normal_scores(residuals: Residuals, n: int) -> Array:
    """Standard normal if the model is right. A series has none for its first values."""
    return np.pad(residuals.as_normal(), [(0, 0), (n - residuals.n, 0)])


def as_misfits(points: Array, kind: Kind) -> Array:
    """Turn a statistic's columns into ones that are large only when the model is wrong."""
    if kind is Kind.LIKELIHOOD:
        return points[:, :0]
    if points.shape[1] == 1:
        return points if kind is Kind.DISTANCE else np.hstack([points, -points])
    # The data help to set the centre and covariance, as each of the simulations does.
    finite = np.isfinite(points).all(axis=1)
    mahalanobis = np.full((len(points), 1), np.inf)
    mahalanobis[finite, 0] = (whitening(points[finite])(points[finite]) ** 2).sum(axis=1)
    return mahalanobis


def combined_p(misfits: Array) -> float:
    """How often a simulation's worst check is as extreme as the data's, which are the first row.

    Ranks put the checks on one footing. Comparing the worst rank with the simulations' own worst
    allows for having made several checks, whatever their correlations.
    """
    worst = worst_check(misfits)
    return upper_tail(worst[1:], worst[0])


def worst_check(misfits: Array) -> Array:
    """Each row's highest rank in any column, as a share. Ties go to the value further out."""
    tidy = np.nan_to_num(misfits, nan=1e30, posinf=1e30).clip(-1e30, 1e30).astype(np.float32)
    ranks = np.column_stack([np.sort(column).searchsorted(column) for column in tidy.T])
    middle, high = np.quantile(tidy, [0.5, 0.9], axis=0)
    beyond = (tidy - middle) / np.where(high > middle, high - middle, 1)
    return (ranks + 0.5 + np.arctan(beyond, dtype=float) / np.pi).max(axis=1) / len(tidy)
