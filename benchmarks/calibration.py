"""Whether mimicry's probabilities mean what they say, and its verdicts when no model is true."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.random import Generator

import labkit as lk
from benchmarks.tables import generator, show

SAMPLES = 480  # of each design; every candidate is true equally often
FIGURE = Path(__file__).parents[1] / "docs/calibration.png"
Design = Callable[[Generator, int], tuple[Any, list[Any]]]  # (rng, truth) -> data, candidates


def distributions(names: list[str], *draws: Callable[[Generator], np.ndarray]) -> Design:
    return lambda rng, truth: (draws[truth % len(draws)](rng), names)


def regressions(n: int, models: list[Any], *draws: Callable[..., np.ndarray]) -> Design:
    """Each model is a formula, or the arguments of `glm`. Each draw gives y, from the table."""

    def design(rng: Generator, truth: int) -> tuple[Any, list[Any]]:
        d = pd.DataFrame({"x": rng.uniform(0.2, 3, n), "z": rng.normal(size=n)})
        d["g"] = np.array(list("abc"))[np.arange(n) % 3]
        d["y"] = draws[truth % len(draws)](d, rng)
        specs = [(m, "gaussian", None) if isinstance(m, str) else m for m in models]
        return d, [lk.glm(formula, d, family, link=link) for formula, family, link in specs]

    return design


def normal(mean: Callable[[pd.DataFrame], Any]) -> Callable[..., np.ndarray]:
    return lambda d, rng: mean(d) + rng.normal(size=len(d))


def binary(log_odds: Callable[[pd.DataFrame], Any]) -> Callable[..., np.ndarray]:
    return lambda d, rng: 1.0 * (log_odds(d) + rng.logistic(size=len(d)) > 0)


def counts(size: float, mean: Callable[[pd.DataFrame], Any]) -> Callable[..., np.ndarray]:
    return lambda d, rng: rng.negative_binomial(size, size / (size + mean(d)))


DESIGNS: dict[str, Design] = {
    "normal, logistic or Laplace": distributions(
        ["normal", "logistic", "laplace"],
        lambda rng: rng.normal(size=150),
        lambda rng: rng.logistic(size=150),
        lambda rng: rng.laplace(size=150),
    ),
    "gamma or log-normal": distributions(
        ["gamma", "lognormal"],
        lambda rng: rng.gamma(4, 1, 50),
        lambda rng: rng.lognormal(0, 0.5, 50),
    ),
    "exponential in Weibull": distributions(
        ["exponential", "weibull"],
        lambda rng: rng.weibull(1, 60),
        lambda rng: rng.weibull(1.35, 60),
    ),
    "a line or a log": regressions(
        60, ["y ~ x", "y ~ log(x)"], normal(lambda d: d.x), normal(lambda d: 1.2 * np.log(d.x))
    ),
    "a line in separate lines": regressions(
        60,
        ["y ~ x", "y ~ x * g"],
        normal(lambda d: d.x),
        normal(lambda d: d.x * (1 + 0.5 * (d.g == "a"))),
    ),
    "a chain of three": regressions(
        45,
        ["y ~ 1", "y ~ z", "y ~ z + I(z^2)"],
        normal(lambda d: 0),
        normal(lambda d: 0.5 * d.z),
        normal(lambda d: 0.5 * d.z + 0.35 * d.z**2),
    ),
    "a line in a spline": regressions(
        90,
        ["y ~ z + x", "y ~ z + ns(x, 7)"],
        normal(lambda d: d.x - d.z),
        normal(lambda d: d.x - d.z + 0.6 * np.sin(5 * d.x)),
    ),
    "y or log(y)": regressions(
        50,
        ["y ~ x", "log(y) ~ x"],
        normal(lambda d: 5 + d.x),
        lambda d, rng: rng.lognormal(1.6 + 0.16 * d.x, 0.15),
    ),
    "logistic on x or on z": regressions(
        80,
        [("y ~ x", "binomial", None), ("y ~ z", "binomial", None)],
        binary(lambda d: 0.8 * d.x - 1),
        binary(lambda d: 0.6 * d.z),
    ),
    "logistic with an interaction or without": regressions(
        150,
        [("y ~ z + g", "binomial", None), ("y ~ z * g", "binomial", None)],
        binary(lambda d: 0.5 * d.z),
        binary(lambda d: d.z * (0.2 + 1.2 * (d.g == "c"))),
    ),
    "Poisson in negative binomial": regressions(
        100,
        [("y ~ x", "poisson", None), ("y ~ x", "negbinom", None)],
        counts(1e9, lambda d: np.exp(0.3 + 0.5 * d.x)),
        counts(7, lambda d: np.exp(0.3 + 0.5 * d.x)),
    ),
    "Poisson with a factor or without": regressions(
        60,
        [("y ~ z", "poisson", None), ("y ~ z + g", "poisson", None)],
        counts(1e9, lambda d: np.exp(1 + 0.2 * d.z)),
        counts(1e9, lambda d: np.exp(1 + 0.2 * d.z + 0.4 * (d.g == "b"))),
    ),
}
SKEWED = ["gamma", "lognormal", "weibull"]
UNTRUE: dict[str, Design] = {
    "two humps": distributions(SKEWED, lambda rng: rng.gamma(rng.choice([4, 30], 150))),
    "uniform": distributions(SKEWED, lambda rng: rng.uniform(1, 9, 300)),
    "a background of small values": distributions(
        SKEWED, lambda rng: rng.lognormal(0, 2.5, 200) + rng.uniform(0.3, 0.6, 200)
    ),
    "skewed, against symmetric": distributions(
        ["normal", "laplace", "t"], lambda rng: rng.gamma(2, 1, 150)
    ),
    "excess zeros": distributions(
        ["poisson", "negbinom"], lambda rng: rng.poisson(6, 150) * (rng.random(150) < 0.7)
    ),
    "a wave": regressions(100, ["y ~ x", "y ~ z"], normal(lambda d: d.x + 1.5 * np.sin(5 * d.x))),
    "a funnel": regressions(150, ["y ~ x", "y ~ z"], lambda d, rng: rng.normal(2 * d.x, d.x)),
    "overdispersed counts": regressions(
        100,
        [("y ~ x", "poisson", None), ("y ~ z", "poisson", None)],
        counts(3, lambda d: np.exp(1 + d.x / 2)),
    ),
    "a hump in the odds": regressions(
        200,
        [("y ~ x", "binomial", None), ("y ~ z", "binomial", None)],
        binary(lambda d: 2 + d.x - 4 * (d.x - 1.6) ** 2),
    ),
}


def outcomes(label: str) -> pd.DataFrame:
    """A row for each candidate in each sample."""
    rows = []
    for i in range(SAMPLES):
        rng = generator(i, label)
        data, models = DESIGNS[label](rng, i)
        r = lk.mimicry(data, models, statistic="nll", rng=rng)
        columns = {
            "mimicry": r.probability.fillna(1 / len(models)),
            "Akaike weights": lk.compare(r.fits)["weight"][r.adequacy.index],
            "is_true": np.arange(len(models)) == i % len(models),
            "selected": (r.adequacy.index == r.best) & (r.verdict == "selected"),
            "inadequate": r.adequacy <= 0.05,
        }
        rows.append(pd.DataFrame(columns).assign(design=label))
    return pd.concat(rows)


def study() -> None:
    results = pd.concat(Parallel(-1)(delayed(outcomes)(label) for label in DESIGNS))
    rows = []
    for label, own in results.groupby("design", sort=False):
        # Half the sum over candidates, so that with two it is the usual Brier score.
        brier = {m: ((own[m] - own.is_true) ** 2).sum() / 2 for m in ("mimicry", "Akaike weights")}
        totals = {f"Brier, {method}": total for method, total in brier.items()} | {
            "Selected, right": (own.selected & own.is_true).sum(),
            "Selected, wrong": (own.selected & ~own.is_true).sum(),
            "Called inadequate": (own.inadequate & own.is_true).sum(),
        }
        rows.append({"Design": label} | {k: f"{v / SAMPLES:.3f}" for k, v in totals.items()})
    show(rows)
    plot(results)


def plot(results: pd.DataFrame) -> None:
    lk.plots.use_style()
    _, ax = plt.subplots(figsize=(4.6, 4.2))
    ax.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for method, marker in ("mimicry", "o"), ("Akaike weights", "s"):
        bins = results.groupby((results[method] * 10).clip(0, 9).astype(int).to_numpy())
        ax.plot(
            bins[method].mean(), bins["is_true"].mean(), marker=marker, markersize=4, label=method
        )
    ax.set(xlabel="Probability given to a model", ylabel="Share of those models that were true")
    ax.legend()
    plt.savefig(FIGURE)


def verdicts(label: str, samples: int = 200) -> dict[str, str]:
    rngs = [generator(i, label) for i in range(samples)]
    found = [lk.mimicry(*UNTRUE[label](rng, 0), n_replicates=199, rng=rng).verdict for rng in rngs]
    shares = {v: f"{found.count(v) / samples:.3f}" for v in ("none fits", "ambiguous", "selected")}
    return {"Truth": label} | shares


def none_is_true() -> None:
    show(Parallel(-1)(delayed(verdicts)(label) for label in UNTRUE))
