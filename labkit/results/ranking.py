"""A table of ranked models, which keeps them through any selection of its rows."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.errors import InputError
from labkit.models.fit import Fit
from labkit.models.gather import ModelTable
from labkit.models.penalties import CRITERIA

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Ranking(ModelTable):
    """Models ranked by a criterion, from `compare` or `all_subsets`.

    A selection such as ``table[table.delta < 4]`` is a Ranking too. Its `delta` and `weight`
    stay those of the whole table.
    """

    _metadata = [*ModelTable._metadata, "_whole", "_has_term"]
    _whole: pd.DataFrame | None = None
    _has_term: pd.DataFrame | None = None  # a row for each model and a column for each term

    @classmethod
    def best_first(
        cls,
        columns: dict[str, Array],
        names: Sequence[Any],
        fits: Mapping[Any, Fit],
        criterion: str,
    ) -> Self:
        # Rounding error must not reorder models that tie.
        order = np.argsort(columns["delta"].round(9), kind="stable")
        ordered = {name: values[order] for name, values in columns.items()}
        whole = pd.DataFrame(ordered, [names[i] for i in order])
        table = cls(whole, copy=True, note=f"Lowest {CRITERIA[criterion]}: {names[order[0]]!r}.")
        table.fits, table.criterion, table._whole = fits, criterion, whole
        return table

    def with_terms(self, has_term: pd.DataFrame) -> Self:
        self._has_term = has_term
        return self

    @property
    def term_weights(self) -> pd.Series:
        """For each term, the share of the weight of the rows shown that lies on models with it."""
        if self._has_term is None or self._whole is None:
            raise AttributeError("Only a table from lk.all_subsets has term_weights.")
        if not len(self) or not self.index.isin(self._whole.index).all():
            raise InputError("The table must have rows, still labelled by their models' formulas.")
        delta = self._whole["delta"].loc[self.index].to_numpy()
        weights = np.exp(-(delta - delta.min()) / 2)
        shares = weights @ self._has_term.loc[self.index].to_numpy() / weights.sum()
        totals = pd.Series(shares, self._has_term.columns, name="weight")
        return totals.sort_values(ascending=False, key=lambda w: w.round(12), kind="stable")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's distance from the best, with its weight."""
        from labkit.plots.comparison import plot_ranking

        label = CRITERIA.get(self.criterion, "criterion")
        return plot_ranking(self["delta"], self["weight"], label, ax)

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    def __repr__(self) -> str:
        return super().__repr__() if self._is_selection else repr(pd.DataFrame(self))

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self._is_selection else pd.DataFrame(self)._repr_html_()

    @property
    def _is_selection(self) -> bool:
        """Whether these are whole rows, unchanged. Anything else prints as pandas prints it."""
        whole = self._whole
        if whole is None or not len(self) or not self.index.isin(whole.index).all():
            return False
        return set(whole) <= set(self) and whole.loc[self.index].equals(self[list(whole)])
