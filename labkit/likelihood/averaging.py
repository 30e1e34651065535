"""Average the coefficients and predictions of several models by their criterion weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labkit.display import Report, Table
from labkit.errors import InputError
from labkit.likelihood.comparable import Models, comparable, regressions
from labkit.likelihood.criteria import Ranking, compare
from labkit.likelihood.fit import RegressionFit, coefficient_table, critical_value
from labkit.likelihood.least_squares import rank


def average(models: Models, *, criterion: str = "aic", conditional: bool = False) -> "Average":
    """Average linear models or GLMs, as MuMIn's `model.avg` does.

    Parameters
    ----------
    models : dict of name to model, or list
    criterion : {"aic", "aicc", "bic"}
        What the weights come from.
    conditional : bool
        By default a coefficient counts as zero in a model that lacks it (the full average). If
        True, it is averaged over only the models that have it. Predictions are always full.

    Returns
    -------
    Average
        With `weights`, `coef`, `se`, `confint()`, `predict(new)`, `predict_se(new)` and `aic`.

    Examples
    --------
    >>> import labkit as lk
    >>> snakes = lk.datasets.snakes()
    >>> both = lk.average([lk.lm(f"HS ~ SVL {sign} Region", snakes) for sign in "+*"])
    >>> print(f"{both.coef['SVL']:.4f} {both.se['SVL']:.4f} {both.aic:.3f}")
    3.7017 1.5732 1415.718
    """
    fits = regressions(comparable(models), "average")
    if isinstance(models, Ranking) and str(criterion).lower() not in models:
        raise InputError(f"The table was ranked by {models.columns[2]!r}. Pass that as criterion.")
    kinds = sorted({fit.kind for fit in fits.values()})
    if len(kinds) > 1:
        raise InputError(
            f"The coefficients of a {kinds[0]} and a {kinds[1]} do not mean the same thing. "
            "Average models with one family and link."
        )
    weights = compare(fits, criterion=criterion)["weight"]
    names, columns, estimates, errors = _line_up(fits)
    return Average(
        fits, weights.reindex(list(fits)), conditional, names, columns, estimates, errors
    )


@dataclass(frozen=True, eq=False, repr=False)
class Average(Report):
    """A weighted average of models."""

    models: Mapping[Any, RegressionFit]
    weights: pd.Series
    conditional: bool
    _names: list[str]
    _columns: np.ndarray  # the design's column for each coefficient
    _estimates: np.ndarray  # by model, coefficient and response; NaN where a model lacks it
    _errors: np.ndarray

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """The averaged coefficients."""
        return self._pool_coefficients(1.0)[0]

    @property
    def se(self) -> pd.Series | pd.DataFrame:
        """Unconditional standard errors: the root of sum w (se^2 + (b - average b)^2)."""
        return self._pool_coefficients(1.0)[1]

    def confint(self, level: float = 0.95) -> Table:
        """Intervals as MuMIn gives them, with each model's error widened by its t quantile."""
        normal = critical_value(np.inf, level)
        widening = [critical_value(m.res_df, level) / normal for m in self.models.values()]
        coef, se = self._pool_coefficients(np.reshape(widening, (-1, 1, 1)))
        return coefficient_table({"lower": coef - normal * se, "upper": coef + normal * se})

    def predict(self, new: Any = None) -> pd.Series | pd.DataFrame:
        """The weighted mean of the models' predictions, on the scale of the response."""
        return self._weigh([model.predict(new) for model in self.models.values()])

    def predict_se(self, new: Any = None) -> pd.Series | pd.DataFrame:
        """The unconditional standard error of each prediction."""
        predictions = [model.predict(new) for model in self.models.values()]
        mean = self._weigh(predictions).to_numpy()
        pairs = zip(self.models.values(), predictions, strict=True)
        variances = [model.predict_se(new) ** 2 + (own - mean) ** 2 for model, own in pairs]
        return self._weigh(variances) ** 0.5

    @property
    def aic(self) -> float:
        """The AIC of the averaged predictions, charged for every coefficient in any model."""
        first = self._first
        if len({np.asarray(m.prior_weights, float).tobytes() for m in self.models.values()}) > 1:
            raise InputError("An average has an AIC only if its models have the same weights.")
        n_params = first.n_params + (rank(self._columns) - first.rank) * first.y.shape[1]
        return (
            -2 * first.loglik_at(np.reshape(self.predict().to_numpy(), first.y.shape))
            + 2 * n_params
        )

    def summary(self) -> Table:
        """The coefficients with their unconditional standard errors and 95% intervals."""
        table = coefficient_table({"estimate": self.coef, "se": self.se})
        weights = ", ".join(f"{w:.3f} for {name!r}" for name, w in self.weights.nlargest(5).items())
        return Table(
            pd.concat([table, self.confint()], axis=1),
            note=f"{'Conditional' if self.conditional else 'Full'} average of {len(self.models)} "
            f"models, with 95% intervals. Largest weights: {weights}.",
        )

    @property
    def _first(self) -> RegressionFit:
        return next(iter(self.models.values()))

    def _weigh(self, by_model: list[Any]) -> pd.Series | pd.DataFrame:
        """A weighted mean by position, since the models may label the same rows differently."""
        mean = np.tensordot(self.weights, [values.to_numpy() for values in by_model], 1)
        return self._first.by_response(mean.reshape(len(mean), -1), by_model[0].index)

    def _pool_coefficients(self, widening: Any) -> list[pd.Series | pd.DataFrame]:
        counted = ~np.isnan(self._estimates) | (not self.conditional)
        weights = np.maximum(self.weights.to_numpy(), 1e-300)[:, None, None] * counted
        weights /= weights.sum(axis=0)
        estimates, errors = np.nan_to_num(self._estimates), np.nan_to_num(self._errors) * widening
        mean = np.sum(weights * estimates, axis=0)
        se = np.sqrt(np.sum(weights * (errors**2 + (estimates - mean) ** 2), axis=0))
        return [self._first.by_response(values, self._names) for values in (mean, se)]


def _line_up(
    fits: Mapping[Any, RegressionFit],
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """Match coefficients across models, so that x:g and g:x are one."""
    found: dict[frozenset[tuple[str, str]], tuple[int, str, np.ndarray]] = {}
    baselines: dict[str, Any] = {}
    places = []
    for model_name, fit in fits.items():
        fit.require_terms("matching its coefficients with others")
        design = fit.design
        names = design.names
        mine = []
        for j in fit.kept:
            key = frozenset((_bare(label), level) for label, level in design.name_parts[j])
            place, name, column = found.setdefault(key, (len(found), names[j], fit.X[:, j]))
            if np.abs(column - fit.X[:, j]).max() > 1e-9 * np.abs(column).max():
                raise InputError(
                    f"The coefficient {name!r} belongs to a different column in {model_name!r} "
                    "than in an earlier model. Fit every model by formula to the same table."
                )
            mine.append(place)
        places.append(mine)
        for variable, value in design.values.items():
            first = value.categories[0] if isinstance(value, pd.Categorical) else None
            if first is not None and baselines.setdefault(_bare(variable.label), first) != first:
                raise InputError(
                    f"{variable.label!r} has another baseline level in {model_name!r} than in an "
                    "earlier model. Give it the same order of levels in every model."
                )
    p = next(iter(fits.values())).y.shape[1]
    estimates, errors = np.full((2, len(fits), len(found), p), np.nan)
    for i, (fit, mine) in enumerate(zip(fits.values(), places, strict=True)):
        estimates[i, mine] = fit.solution.coef[fit.kept]
        errors[i, mine] = np.reshape(fit.se.to_numpy(), (-1, p))[fit.kept]
    _, names, columns = zip(*found.values(), strict=True)
    return list(names), np.column_stack(columns), estimates, errors


def _bare(label: str) -> str:
    """factor(g), C(g) and g are one factor."""
    opening, _, inside = label.partition("(")
    return inside[:-1] if opening in ("factor", "as.factor", "C") else label
