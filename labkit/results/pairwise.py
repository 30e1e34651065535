"""Two models, and the distribution under each of the difference in their fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy import ndarray as Array

from labkit.display import Report, Table
from labkit.models.families.kernel import bandwidth
from labkit.simulation.draws import ALPHA, Draws


@dataclass(frozen=True, eq=False, repr=False)
class Pairwise(Report):
    """An observed difference between models A and B, and its simulated values under each.

    From `williams` the difference is log L(A) - log L(B); from `Mimicry.pairwise` it is A's
    statistic minus B's.

    Attributes
    ----------
    names : tuple of str
        A and B.
    observed : float
    """

    names: tuple[str, str]
    label: str
    observed: float
    differences: Array  # by generator and replicate
    draws: Draws

    @property
    def simulated(self) -> pd.Series:
        """The simulated differences, indexed by generator and replicate."""
        by_generator = {
            name: pd.Series(self.differences[g])[self.draws.kept[g]] for name, g in self._generators
        }
        return pd.concat(by_generator, names=["generator", "replicate"]).rename("difference")

    @cached_property
    def p(self) -> pd.Series:
        """The two-sided p-value of the observed difference under each model."""
        tails = {
            name: self.draws.difference_p(g, self.differences[g], self.observed, both_tails=True)
            for name, g in self._generators
        }
        return pd.Series(tails, name="p")

    @property
    def outcome(self) -> str:
        """Which models could have given the difference, at 5%: "A", "B", "both" or "neither"."""
        a, b = self.p > ALPHA
        return "both" if a and b else "A" if a else "B" if b else "neither"

    @property
    def density_ratio(self) -> float:
        """f(observed | A) / f(observed | B), by kernel density estimates. Above 1 favours A."""
        a, b = (self._log_density(g) for _, g in self._generators)
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.exp(a - b))

    @property
    def best(self) -> str:
        """The model under which the observed difference is the more likely."""
        return self.names[0 if self.density_ratio >= 1 else 1]

    def summary(self) -> Table:
        """The middle 95% of each model's differences, and the p-value of the observed one."""
        a, b = self.names
        quantiles = [
            np.quantile(self.differences[g, self.draws.kept[g]], [0.025, 0.5, 0.975])
            if self.draws.enough[g]
            else np.full(3, np.nan)
            for _, g in self._generators
        ]
        table = pd.DataFrame(quantiles, self.p.index, ["2.5%", "median", "97.5%"]).assign(p=self.p)
        fits = {"A": f"{a!r} but not {b!r}", "B": f"{b!r} but not {a!r}"}
        ratio = self.density_ratio
        shown = "over 1000" if ratio > 1e3 else "under 0.001" if ratio < 1e-3 else f"{ratio:.3g}"
        note = (
            f"The observed {self.label} is {self.observed:.4g}, which is consistent with "
            f"{fits.get(self.outcome, self.outcome)}. The density ratio, {a!r} to {b!r}, is "
            f"{shown}.{self.draws.remarks()}"
        )
        return Table(table.rename_axis("generator"), note=note)

    def plot(self, ax: Any = None) -> Any:
        """Draw the two distributions, with the observed difference marked. Returns the Axes."""
        from labkit.plots.mimicry import plot_simulated

        return plot_simulated(self.simulated, self.observed, self.label, self.draws.names, ax)

    @property
    def _generators(self) -> list[tuple[str, int]]:
        return [(name, self.draws.names.index(name)) for name in self.names]

    def _log_density(self, g: int) -> float:
        if not self.draws.enough[g]:
            return -np.inf
        values = self.differences[g, self.draws.kept[g]]
        width = max(bandwidth(values[None]).item(), 1e-9 * abs(self.observed), 1e-100)
        # Dividing by all the datasets made, not by those kept, weights by the surviving share.
        heights = -(((values - self.observed) / width) ** 2) / 2
        return scipy.special.logsumexp(heights) - np.log(width * self.draws.made[g])
