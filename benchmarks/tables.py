"""What the recovery studies share: their seeds, and their Markdown tables."""

from typing import Any

import numpy as np
import pandas as pd


def generator(sample: int, label: str) -> np.random.Generator:
    """A sample's seed is its number and its row's label, so no seed was chosen."""
    return np.random.default_rng([sample, *label.encode()])


def share(hits: pd.Series) -> str:
    """A share with its Monte Carlo standard error."""
    return f"{hits.mean():.3f} ± {hits.sem(ddof=0):.3f}"


def show(rows: list[dict[str, Any]]) -> None:
    for cells in rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
