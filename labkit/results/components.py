"""Principal components of mimicry's statistics."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.display import Report, Table
from labkit.simulation.classifiers import principal_axes


@dataclass(frozen=True, eq=False, repr=False)
class Components(Report):
    """Principal components of the simulated statistics.

    Attributes
    ----------
    explained : Series
        Each component's share of the variance.
    loadings, scores : DataFrame
        A row for each statistic, and for each simulation.
    observed : Series
        The data's own scores.
    """

    explained: pd.Series
    loadings: pd.DataFrame
    scores: pd.DataFrame
    observed: pd.Series

    @classmethod
    def of(cls, simulated: pd.DataFrame, observed: Array) -> "Components":
        points = simulated.to_numpy()
        centre, sd, lengths, axes = principal_axes(points)
        # A component's sign is arbitrary, so fix it: its first clear loading is positive.
        axes *= np.sign(np.take_along_axis(axes, (np.abs(axes) > 1e-6).argmax(1)[:, None], 1))
        names = [f"PC{i + 1}" for i in range(len(axes))]
        return cls(
            pd.Series(lengths**2 / (np.sum(lengths**2) or 1), names, name="explained"),
            pd.DataFrame(axes.T, simulated.columns, names),
            pd.DataFrame((points - centre) / sd @ axes.T, simulated.index, names),
            pd.Series((observed - centre) / sd @ axes.T, names, name="observed"),
        )

    def summary(self) -> Table:
        """The shares of variance."""
        return Table({"explained": self.explained, "cumulative": self.explained.cumsum()})
