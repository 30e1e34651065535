"""Score models on rows that they were not fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from labkit.display import Report, Table
from labkit.errors import InputError, listing
from labkit.likelihood.comparable import Models, comparable, regressions
from labkit.likelihood.fit import RegressionFit, as_column
from labkit.likelihood.linear import LinearModel
from labkit.likelihood.splits import Splits, make_splits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CELLS_AT_ONCE = 2**17
MOST_MAGNIFICATION = 1e5  # of rounding error by the shortcut; past it a split is refitted


def cross_validate(
    models: Models, *, cv: Any = 10, repeats: int = 1, groups: Any = None, rng: Any = None
) -> "CrossValidation":
    """Refit each model on training rows and score it on test rows, with the same splits for all.

    The score is the mean squared error on the scale of the response, unweighted, and averaged
    over responses. Transforms such as splines are learned from the training rows alone.

    Parameters
    ----------
    models : dict of name to model, or list
        `lm` models, and statsmodels linear models and GLMs.
    cv : int, float, "loo", splitter or list of (train, test)
        A number of shuffled folds; the share of rows to test in a random split; leave-one-out;
        a scikit-learn splitter; or pairs of row positions.
    repeats : int
        How many times to draw the folds, or the random split.
    groups : str or array, optional
        A column's name, or a label for each row. A group is never split between training and
        testing, and "loo" leaves out one group at a time.
    rng : int or Generator, optional

    Returns
    -------
    CrossValidation
        With `scores`, `train_scores`, `best`, `summary()` and `plot()`.

    Examples
    --------
    >>> import labkit as lk
    >>> data = {"x": range(1, 11), "y": [2, 2, 3, 4, 4, 7, 7, 7, 8, 8]}
    >>> result = lk.cross_validate([lk.lm("y ~ 1", data), lk.lm("y ~ x", data)], cv="loo")
    >>> result.scores.mean().round(4).to_dict()
    {'y ~ 1': 6.6173, 'y ~ x': 0.5701}
    """
    listed = [models] if hasattr(models, "predict") else models
    fits = regressions(comparable(listed, likelihoods=False), "cross_validate")
    samples = [fit.sample for fit in fits.values()]
    sample = next((s for s in samples if s.data is not None), samples[0])
    splits = make_splits(sample, cv, repeats, groups, rng)
    scored = [_score(name, fit, splits) for name, fit in fits.items()]
    test, train, lost_rank = np.transpose(scored, (2, 1, 0))
    index = pd.RangeIndex(len(splits), name="split")
    return CrossValidation(
        pd.DataFrame(test, index, list(fits)),
        pd.DataFrame(train, index, list(fits)),
        pd.Series(lost_rank.sum(axis=0), list(fits), dtype=int),
        splits,
    )


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Report):
    """Mean squared errors, with a row for each split and a column for each model."""

    scores: pd.DataFrame
    train_scores: pd.DataFrame
    lost_rank: pd.Series  # the splits in which a model could not estimate every coefficient
    splits: Splits  # splits[i] is the (train, test) pair of row positions

    @property
    def best(self) -> Any:
        """The model with the lowest mean score."""
        return self.scores.mean().idxmin()

    def summary(self) -> Table:
        """Mean scores, best first, with each model's paired `difference` from the best.

        Its `se` is the root of (1/J + n_test/n_train) times the variance of the J differences:
        Nadeau and Bengio's allowance for overlapping training sets, as given in scikit-learn's
        example "Statistical comparison of models using grid search". It is a rough guide only.
        """
        differences = self.scores.sub(self.scores[self.best], axis=0)
        inflation = 1 / len(self.splits) + self.splits.test_to_train_ratio
        columns = {
            "train_mse": self.train_scores.mean(),
            "test_mse": self.scores.mean(),
            "difference": differences.mean(),
            "se": np.sqrt(inflation * differences.var()),
        }
        note = (
            f"Lowest test error: {listing([self.best])}, by {self.splits.description}. The se of "
            "each difference is only a rough guide, because the splits share rows."
        )
        for name, count in self.lost_rank[self.lost_rank > 0].items():
            note += f" {name!r} dropped a coefficient, as R would, in {count} of the splits."
        return Table(pd.DataFrame(columns).sort_values("test_mse", kind="stable"), note=note)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's training and test error."""
        from labkit.plots.comparison import plot_cross_validation

        return plot_cross_validation(self, ax)


def _score(name: Any, model: RegressionFit, splits: Splits) -> np.ndarray:
    """For each split: the test score, the training score and whether rank was lost."""
    model.require_terms("learning its transforms from the training rows")
    scores = np.full((len(splits), 3), np.nan)
    if isinstance(model, LinearModel) and not model.design.span_depends_on_rows:
        for numbers, batch_scores in _without_refitting(model, splits):
            scores[numbers] = batch_scores
    for split in np.flatnonzero(np.isnan(scores[:, 0])).tolist():
        try:
            scores[split] = _by_refitting(model, *splits[split])
        except InputError as error:
            raise InputError(f"In split {split}, {name!r} cannot be scored. {error}") from None
    return scores


def _by_refitting(model: RegressionFit, train: np.ndarray, test: np.ndarray) -> tuple[float, ...]:
    """The definition: fit to the training rows, predict, and square the errors."""
    model.design.check_levels_seen(train, test)
    if len(train) < model.rank:
        raise InputError(
            f"It has {model.rank} coefficients and only {len(train)} training rows. "
            "Use more folds or a smaller model."
        )
    X, offset = model.design.trained_on(train)
    offset = offset + model.outside_offset
    fit = model.solve(X, offset, train)
    squared = (model.y - model.mean_at(X @ fit.coef + as_column(offset))) ** 2
    return squared[test].mean(), squared[train].mean(), fit.rank < model.rank


def _without_refitting(model: LinearModel, splits: Splits) -> Iterator[tuple[np.ndarray, ...]]:
    """The same scores from the full fit, for many splits at once.

    In a basis Q that makes the design orthonormal, leaving out the rows T moves the coefficients
    by -(I - Qt'Qt)^-1 Qt'e, where e holds their residuals. Splits for which that inverse is
    huge have (nearly) lost rank; they are skipped, to be refitted.
    """
    basis = model.X[:, model.kept] @ model.solution.R_inverse
    errors = model.y - model.mean
    weights = model.prior_weights
    gram, pull, total = basis.T @ basis, basis.T @ errors, np.sum(errors**2)
    for all_numbers, all_rows in splits.by_size:
        size = all_rows.shape[1]
        step = max(1, CELLS_AT_ONCE // ((size + model.rank) * (model.rank + model.n_responses)))
        for start in range(0, len(all_rows), step):
            numbers, rows = all_numbers[start : start + step], all_rows[start : start + step]
            B, e = basis.take(rows, axis=0), errors.take(rows, axis=0)
            root_weight = None if weights is None else np.sqrt(weights[rows])[..., None]
            Q, weighted_e = (B, e) if root_weight is None else (B * root_weight, e * root_weight)
            few_rows = size < model.rank  # then the same inverse can be taken on the smaller side
            overlap = Q @ Q.mT if few_rows else Q.mT @ Q
            remaining = (1 + 2e-15) * np.eye(overlap.shape[1]) - overlap  # never exactly singular
            inverse = 1 / remaining if overlap.shape[1] == 1 else np.linalg.inv(remaining)
            shift = Q.mT @ (inverse @ weighted_e) if few_rows else inverse @ (Q.mT @ weighted_e)
            test_ss = np.sum((e + B @ shift) ** 2, axis=(1, 2))
            all_ss = total + np.sum(shift * (2 * pull + gram @ shift), axis=(1, 2))
            train_ss = np.maximum(all_ss - test_ss, 0)
            scores = np.column_stack([test_ss / size, train_ss / (model.n - size), 0 * test_ss])
            safe = np.abs(inverse).max(axis=(1, 2), initial=0) < MOST_MAGNIFICATION
            safe &= train_ss > all_ss / MOST_MAGNIFICATION  # else the subtraction lost its digits
            yield numbers[safe], scores[safe] / model.n_responses
