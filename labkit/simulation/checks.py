"""Adequacy: the ways in which a model can fail to fit, and one p-value for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray as Array

from labkit.models.fit import Fit
from labkit.models.model import Ability, Model
from labkit.models.params import Params
from labkit.numerics.optimise import row_mean
from labkit.simulation.classifiers import whitening
from labkit.simulation.draws import upper_tail
from labkit.simulation.patterns import Patterns
from labkit.simulation.statistics import FORMULAS, Kind

MEAN_WAVES, SPREAD_WAVES = 8, 2  # how wiggly a trend each check looks for


@dataclass(frozen=True, eq=False)
class Checks:
    """The checks of one model's residuals. Each is large when the model is wrong."""

    names: list[str]
    trends: Patterns | None = None
    funnels: Patterns | None = None

    @classmethod
    def for_each(cls, fits: Sequence[Fit]) -> list["Checks"]:
        """Any candidate's predictors may show what is wrong with another. So may time."""
        n, is_series = fits[0].sample.n, any(fit.model.is_series for fit in fits)
        designs = [design for fit in fits if (design := fit.model.predictors) is not None]
        numbers = {name: x for design in designs for name, x in design.numbers.items()}
        predictors = [*numbers.values(), np.arange(n)] if is_series else list(numbers.values())
        terms = {name: x for d in designs for name, x in zip(d.names, d.X.T, strict=True)}
        columns = np.reshape(list(terms.values()), (len(terms), n)).T
        trends = Patterns.along(predictors, MEAN_WAVES)
        funnels = Patterns.along(predictors, SPREAD_WAVES)

        def checks_of(fit: Fit) -> "Checks":
            model = fit.model
            if not model.can(Ability.RESIDUALS):
                return cls([])
            names = ["autocorrelation"] if model.is_series else ["shape"]
            if is_series and not model.is_series:
                names.append("autocorrelation")
            if not (designs or is_series):
                return cls(names)
            names += (
                ["mean", "spread", "dispersion"]
                if model.has_fixed_dispersion
                else ["mean", "spread"]
            )
            own = None if model.predictors is None else model.predictors.X
            fitted = model.linear_predictor_of(fit.estimates)
            return cls(
                names,
                trends.including(columns, fitted, MEAN_WAVES, beyond=own),
                funnels.including(columns, fitted, SPREAD_WAVES),
            )

        return [checks_of(fit) for fit in fits]

    def statistics(self, model: Model) -> list[str]:
        """The named statistics that are among the checks already."""
        named = {"shape": model.shape_statistic, "autocorrelation": "ljung_box"}
        return [named[name] for name in self.names if name in named]

    def score(self, model: Model, Y: Array, params: Params) -> Array:
        """A row for each dataset, and a column for each check."""
        if not self.names:
            return np.empty((len(Y), 0))
        residuals = model.residuals(Y, params)
        formulas = (FORMULAS[name].of(residuals) for name in self.statistics(model))
        found = dict(zip(self.names, formulas, strict=False))  # those checks come first
        if self.trends and self.funnels:
            missing = Y.shape[-1] - residuals.n  # a series has no residuals for its first values
            z, size, square = (np.pad(m, [(0, 0), (missing, 0)]) for m in residuals.moments())
            by_response = z[:, None] if residuals.vectors is None else residuals.vectors.mT
            found["mean"] = self.trends.strongest(by_response).max(axis=1)
            found["spread"] = self.funnels.strongest(size if residuals.vectors is None else z)
            found["dispersion"] = row_mean(square)[:, 0]
        return np.column_stack([found[name] for name in self.names])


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
