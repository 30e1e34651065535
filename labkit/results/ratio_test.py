"""The result of `lrt` or `vuong_test`."""

from dataclasses import dataclass

import pandas as pd

from labkit.display import Report, Table


@dataclass(frozen=True, eq=False, repr=False)
class RatioTest(Report):
    """A test's `statistic`, `df` (None for a z statistic) and `p`.

    A bootstrap test also keeps its `simulated` statistics.
    """

    statistic: float
    df: int | None
    p: float
    name: str
    note: str
    simulated: pd.Series | None = None

    def summary(self) -> Table:
        """The test as a one-row table."""
        row = {"statistic": self.statistic, "df": self.df, "p": self.p}
        return Table({k: v for k, v in row.items() if v is not None}, [self.name], note=self.note)
