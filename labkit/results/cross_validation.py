"""The result of `cross_validate`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from labkit.display import Report, Table
from labkit.errors import listing
from labkit.simulation.splits import Splits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCORE_NAMES = {"mse": "mean squared error", "log": "mean negative log density"}


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Report):
    """Mean scores, with a row for each split and a column for each model."""

    scores: pd.DataFrame
    train_scores: pd.DataFrame
    lost_rank: pd.Series  # the splits in which a model could not estimate every coefficient
    splits: Splits  # splits[i] is the (train, test) pair of row positions
    score: str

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
            f"train_{self.score}": self.train_scores.mean(),
            f"test_{self.score}": self.scores.mean(),
            "difference": differences.mean(),
            "se": np.sqrt(inflation * differences.var()),
        }
        note = (
            f"Lowest test error: {listing([self.best])}, by {self.splits.description}. The se of "
            "each difference is only a rough guide, because the splits share rows."
        )
        for name, count in self.lost_rank[self.lost_rank > 0].items():
            note += f" {name!r} dropped a coefficient, as R would, in {count} of the splits."
        return Table(pd.DataFrame(columns).sort_values("difference", kind="stable"), note=note)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's training and test error."""
        from labkit.plots.comparison import plot_cross_validation

        return plot_cross_validation(self.summary(), SCORE_NAMES[self.score], ax)
