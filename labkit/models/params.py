"""The parameters of a model that has been fitted to each dataset of a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray as Array


class Params(dict[str, Array]):
    """Named arrays, each with a row for each dataset. A single number is a column."""

    @property
    def size(self) -> int:
        """The number of datasets."""
        return len(next(iter(self.values())))

    def take(self, rows: Any) -> "Params":
        return Params({name: values[rows] for name, values in self.items()})

    def repeat(self, times: int) -> "Params":
        return Params({name: values.repeat(times, axis=0) for name, values in self.items()})

    def flat(self) -> Array:
        """All the numbers, in a row for each dataset."""
        return np.hstack([values.reshape(self.size, -1) for values in self.values()])

    def moved(self, units: Mapping[str, Array | None], steps: Array) -> "Params":
        """With each parameter in `units` moved by its column of `steps`, in its own unit.

        One whose unit is None is positive, and moves on the log scale.
        """
        moved = Params(self)
        for (name, unit), step in zip(units.items(), steps.T, strict=True):
            value, column = self[name], step[:, None]
            moved[name] = value * np.exp(column) if unit is None else value + unit * column
        return moved
