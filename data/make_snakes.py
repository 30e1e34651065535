"""Make the simulated stand-in for the snake data from the original's summary figures.

    python data/make_snakes.py                # snakes-summary.json -> snakes-simulated.csv
    python data/make_snakes.py ORIGINAL.csv   # first, the original -> snakes-summary.json

Every model in the lab depends on the data only through these figures, so the stand-in and the
original give the same tables. README.md says what is and is not matched.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

SUMMARY = Path(__file__).with_name("snakes-summary.json")
STAND_IN = Path(__file__).with_name("snakes-simulated.csv")
RESPONSES = ["HS"] + [f"RW{i}" for i in range(1, 16)]
SEED = 0


def summarise(snakes: pd.DataFrame) -> dict:
    """Each Region by Sex cell's regression on SVL, and the pooled residual cross-products."""
    cells, residuals = [], []
    for (region, sex), cell in snakes.groupby(["Region", "Sex"]):
        x, y = cell["SVL"].to_numpy(), cell[RESPONSES].to_numpy()
        centred = x - x.mean()
        slopes = centred @ y / (centred @ centred)
        residuals.append(y - y.mean(axis=0) - np.outer(centred, slopes))
        cells.append(
            {
                "Region": region,
                "Sex": sex,
                "count": len(cell),
                "svl_mean": x.mean(),
                "svl_sum_sq": centred @ centred,
                "means": y.mean(axis=0).tolist(),
                "slopes": slopes.tolist(),
            }
        )
    stacked = np.vstack(residuals)
    return {"responses": RESPONSES, "cells": cells, "E": (stacked.T @ stacked).tolist()}


def simulate(summary: dict, rng: np.random.Generator) -> pd.DataFrame:
    """Random snakes that have exactly these summary figures."""
    parts, fitted, noise = [], [], []
    for cell in summary["cells"]:
        n = cell["count"]
        centred = rng.normal(size=n)
        centred -= centred.mean()
        centred *= np.sqrt(cell["svl_sum_sq"] / (centred @ centred))
        svl = cell["svl_mean"] + centred
        parts.append(pd.DataFrame({"Region": cell["Region"], "Sex": cell["Sex"], "SVL": svl}))
        fitted.append(cell["means"] + np.outer(centred, cell["slopes"]))

        # Noise with no mean and no slope in this cell leaves the cell's regression as it is.
        draws = rng.normal(size=(n, len(RESPONSES)))
        design = np.column_stack([np.ones(n), centred])
        noise.append(draws - design @ np.linalg.lstsq(design, draws)[0])

    # Undo the noise's own cross-products, then give it those of the original.
    z = np.vstack(noise)
    orthonormal = np.linalg.solve(np.linalg.cholesky(z.T @ z), z.T).T
    snakes = pd.concat(parts, ignore_index=True)
    snakes[RESPONSES] = np.vstack(fitted) + orthonormal @ np.linalg.cholesky(summary["E"]).T
    return snakes


if __name__ == "__main__":
    if len(sys.argv) > 1:
        figures = summarise(pd.read_csv(sys.argv[1]))
        SUMMARY.write_text(json.dumps(figures, indent=1) + "\n", newline="\n")
    stand_in = simulate(json.loads(SUMMARY.read_text()), np.random.default_rng(SEED))
    stand_in.to_csv(STAND_IN, index=False, float_format="%.12f", lineterminator="\n")
