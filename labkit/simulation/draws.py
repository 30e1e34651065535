"""What the engine returns, and the p-values that are ranks among its draws."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.display import Table
from labkit.errors import InputError, listing, whole_number

ALPHA = 0.05
FEWEST_FOR_TWO_TAILS = 39  # with fewer draws, no two-sided p-value reaches ALPHA


class Fate(IntEnum):
    """What became of a replicate."""

    KEPT = 0
    OUTSIDE_SUPPORT = 1  # some model cannot give the simulated values
    FAILED_FIT = 2  # some model's fit or statistic failed numerically
    FAILED_SIMULATION = 3  # no dataset was made


@dataclass(frozen=True, eq=False)
class Draws:
    """Every simulated statistic. The first two axes are the generator and the replicate."""

    names: list[str]
    values: Array
    fates: Array
    checks: list[Array]  # for each generator; see `engine.Chunk`
    weights: Array
    resample: str
    rounding: str  # what was done about it, in words

    @cached_property
    def kept(self) -> Array:
        return self.fates == Fate.KEPT

    @cached_property
    def counts(self) -> Array:
        return (self.fates[..., None] == np.array(list(Fate))).sum(axis=1)

    @cached_property
    def enough(self) -> Array:
        """Which generators have enough surviving replicates to show their distribution."""
        return self.counts[:, Fate.KEPT] >= min(10, self.fates.shape[1] // 2)

    @cached_property
    def made(self) -> Array:
        """How many datasets each generator made."""
        return self.fates.shape[1] - self.counts[:, Fate.FAILED_SIMULATION]

    def table(self) -> Table:
        columns = [fate.name.lower() for fate in Fate]
        return Table(self.counts, pd.Index(self.names, name="generator"), columns)

    def frame(self, columns: list[str]) -> pd.DataFrame:
        """The kept replicates, indexed by generator and replicate."""
        levels = [self.names, range(self.fates.shape[1])]
        index = pd.MultiIndex(levels, np.nonzero(self.kept), names=["generator", "replicate"])
        return pd.DataFrame(self.values[self.kept], index, columns)

    def difference_p(self, g: int, differences: Array, observed: float, both_tails: bool) -> float:
        """The rank of an observed difference among generator g's."""
        if not self.enough[g]:  # it is rare even for its data to be possible under the others
            return float((1 + self.kept[g].sum()) / (1 + self.made[g]))
        p = (two_tails if both_tails else upper_tail)(differences[self.kept[g]], observed)
        return self.capped(g, p)

    def capped(self, g: int, p: float) -> float:
        """Among a few survivors no rank is small, but so few surviving is evidence in itself."""
        kept, outside = self.counts[g, [Fate.KEPT, Fate.OUTSIDE_SUPPORT]]
        return min(p, float(1 - outside / (1 + self.made[g]))) if kept < FEWEST_FOR_TWO_TAILS else p

    def remarks(self) -> str:
        """Sentences on the rounding, and on replicates that were dropped."""
        notes = []
        if not self.enough.all():
            notes.append(
                f"Ruled out: {listing(np.compress(~self.enough, self.names))}. Nearly all its "
                "simulations hold values that another candidate cannot give, such as negative "
                "ones, and the data hold none."
            )
        for g in np.flatnonzero(self.enough):
            name, counts = self.names[g], self.counts[g]
            outside, failed = counts[Fate.OUTSIDE_SUPPORT], counts[Fate.FAILED_FIT :].sum()
            losses = [f"{outside} lay outside a model's support"] * bool(outside)
            losses += [f"{failed} failed numerically"] * bool(failed)
            if losses:
                notes.append(f"Of the replicates of {name!r}, {' and '.join(losses)}.")
        return self.rounding + "".join(f" {note}" for note in notes)


def upper_tail(simulated: Array, observed: float) -> float:
    """(1 + the count at least as large) / (1 + the count): the data are one more replicate."""
    simulated = simulated[~np.isnan(simulated)]
    # Discrete statistics tie, and rounding error must not break the ties.
    return float((1 + np.sum(simulated >= observed - 1e-11 * abs(observed))) / (1 + len(simulated)))


def two_tails(simulated: Array, observed: float) -> float:
    """Twice the smaller tail."""
    return min(1.0, 2 * upper_tail(simulated, observed), 2 * upper_tail(-simulated, -observed))


def require_replicates(n_replicates: Any, tails: int) -> None:
    """Refuse so few replicates that no p-value could reach `ALPHA`."""
    fewest = round(tails / ALPHA) - 1
    if whole_number(n_replicates, "n_replicates") < fewest:
        raise InputError(
            f"With {n_replicates} replicates no p-value could be as small as {ALPHA}, so no model "
            f"could be rejected. Use n_replicates of at least {fewest}."
        )
