import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def d():
    """Six rows on which the usual Python tools and R disagree."""
    return pd.DataFrame(
        {
            "y": [1, 3, 2, 6, 5, 9],
            "x": [1, 2, 3, 4, 5, 6],
            "g": list("aababb"),
            "w": [1, 2, 1, 2, 1, 2],
            "z": [2, 1, 4, 3, 7, np.nan],
            "y2": [2, 1, 4, 4, 3, 8],
        }
    )


@pytest.fixture
def field():
    """Forty simulated rows with a number, two factors and three responses."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 4)), columns=["x", "z", "y", "y2"])
    frame["y"] += 6 + frame["x"]
    return frame.assign(
        g=list("abc") * 13 + ["a"],
        site=np.repeat(list("PQRST"), 8),
        count=rng.poisson(np.exp(1 + frame["x"] / 2)),
        w=rng.uniform(0.5, 2, 40),
    )
