"""The size and power of `gof_test`, with its defaults, on rounded data."""

from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import labkit as lk
from benchmarks.tables import generator, show

# Each family's true distribution, and a wrong one to measure power against.
FAMILIES = {
    "normal": (stats.norm(50.3, 4), stats.gumbel_r(50, 3)),
    "logistic": (stats.logistic(-7, 1.3), stats.gumbel_r(-7, 2)),
    "laplace": (stats.laplace(12.4, 0.7), stats.norm(12.4, 1)),
    "t": (stats.t(6, 3.3, 2), stats.gumbel_r(3, 2)),
    "exponential": (stats.expon(0, 7), stats.lognorm(1.2, 0, 4)),
    "gamma": (stats.gamma(3, 0, 1.7), stats.lognorm(0.7, 0, 4)),
    "lognormal": (stats.lognorm(0.5, 0, 9), stats.weibull_min(2.2, 0, 10)),
    "weibull": (stats.weibull_min(1.8, 0, 30), stats.lognorm(0.6, 0, 25)),
    "chi2": (stats.chi2(5), stats.gamma(5, 0, 1)),
}
STEPS, SIZES = (0.1, 0.5, 1, 2), (30, 300, 5000)
DIRECTIONS = {"nearest": np.round, "down": np.floor, "up": np.ceil}
SAMPLES = 60  # in each cell


def cell(family: str, step: float, direction: str, n: int, is_true: bool = True) -> pd.DataFrame:
    law, label = FAMILIES[family][not is_true], f"{family} {step} {direction} {n} {is_true}"
    width, rejected = step * law.std(), []
    for i in range(SAMPLES):
        rng = generator(i, label)
        x = width * DIRECTIONS[direction](law.rvs(n, random_state=rng) / width)
        replicates = 19 if is_true else 59  # the size is the same with few, but not the power
        try:
            rejected.append(
                1.0 * (lk.gof_test(x, family, n_replicates=replicates, rng=rng).p <= 0.05)
            )
        except lk.InputError as error:
            if len(np.unique(x)) > 2:  # fewer are refused by design
                print(f"Refused, {label}: {error}")
            rejected.append(np.nan)
    names = {"family": family, "step": f"{step} SD", "direction": direction, "n": f"n = {n}"}
    return pd.DataFrame(names | {"rejected": rejected})


def study() -> None:
    with Parallel(-1) as run:
        size = pd.concat(
            run(delayed(cell)(*c) for c in product(FAMILIES, STEPS, DIRECTIONS, SIZES))
        )
        wrong = product(FAMILIES, STEPS, DIRECTIONS, [300], [False])
        power = pd.concat(run(delayed(cell)(*c) for c in wrong))
    for table, factors in (size, ["step", "direction", "n"]), (size, []), (power, ["step"]):
        rows, columns = ("family", factors) if factors else ("n", ["step"])
        shares = [table.pivot_table("rejected", rows, f, sort=False) for f in columns]
        show(pd.concat(shares, axis=1).map("{:.3f}".format).reset_index().to_dict("records"))
        print()
    print(size["rejected"].isna().groupby([size["n"], size["step"]]).sum().rename("refused"))
