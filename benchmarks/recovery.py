"""How often mimicry finds the model that made the data. docs/recovery.md holds the output.

python -m benchmarks.recovery                 every study, as Markdown tables
python -m benchmarks.recovery series graphs   only those

Sample i of a case is seeded by i and the case's label, so no seed was chosen.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import labkit as lk
from benchmarks import calibration, graph_models, rounding
from benchmarks.tables import generator, share, show

N = 100
FAMILIES = ["exponential", "lognormal", "chi2"]


def least_statistic(data: Any, result: Any) -> str:
    return result.observed.idxmin()


def least_aic(data: Any, result: Any) -> str:
    return lk.compare(result.fits).index[0]


def nearest_mean(data: Any, result: Any) -> str:
    means = result.simulated.groupby("generator").mean()
    return ((means - result.observed) ** 2).sum(axis=1).idxmin()


RAW_NAMES = {
    least_statistic: "Least statistic",
    least_aic: "Least AIC",
    nearest_mean: "Nearest mean",
}


@dataclass(frozen=True)
class Case:
    label: str
    truth: str
    draw: Callable[[Generator], Any]
    mimicry: Callable[..., Any]  # (data, rng=) -> result
    samples: int
    raw: tuple[Callable[[Any, Any], str], ...] = (least_statistic,)

    def runs(self) -> Iterator[tuple[Any, Any]]:
        for i in range(self.samples):
            rng = generator(i, self.label)
            data = self.draw(rng)
            yield data, self.mimicry(data, rng=rng)


def families() -> Iterator[Case]:
    run = partial(lk.mimicry, models=FAMILIES)
    for label, truth, draw in [
        ("Exp(1)", "exponential", lambda rng: rng.exponential(1, N)),
        ("log-normal(-0.577, 1.28)", "lognormal", lambda rng: rng.lognormal(-0.577, 1.28, N)),
        ("chi-squared(1.57)", "chi2", lambda rng: rng.chisquare(1.57, N)),
    ]:
        yield Case(label, truth, draw, run, 1000, (least_statistic, least_aic))


def kernel() -> Iterator[Case]:
    for statistic, samples in ("nll", 300), ("energy", 100):
        run = partial(lk.mimicry, models=["normal", "kde"], statistic=statistic, n_replicates=200)
        for label, truth, draw in [
            ("normal", "normal", lambda rng: rng.normal(size=N)),
            ("two humps", "kde", lambda rng: rng.normal(rng.choice([-1.5, 1.5], N))),
            ("gamma(3)", "kde", lambda rng: rng.gamma(3, size=N)),
        ]:
            yield Case(f"{label}, by {statistic}", truth, draw, run, samples)


def series() -> Iterator[Case]:
    def autoregression(phi: float, rng: Generator) -> np.ndarray:
        return lfilter([1], [1, -phi], rng.normal(size=400))[200:]  # after settling down

    draws = {
        "AR(0.9)": partial(autoregression, 0.9),
        "random walk": lambda rng: autoregression(0, rng).cumsum(),
        "summed AR(0.5)": lambda rng: autoregression(0.5, rng).cumsum(),
    }
    for label, truth, rival in [
        ("AR(0.9)", lk.ARIMA(1), lk.ARIMA(1, 1)),
        ("summed AR(0.5)", lk.ARIMA(1, 1), lk.ARIMA(1)),
        ("AR(0.9)", lk.ARIMA(1), lk.ARIMA(0, 1)),
        ("random walk", lk.ARIMA(0, 1), lk.ARIMA(1)),
        ("summed AR(0.5)", lk.ARIMA(1, 1), lk.ARIMA(2)),
    ]:
        run = partial(lk.mimicry, models=[truth, rival])
        yield Case(f"{label}, against {rival.name}", truth.name, draws[label], run, 200)


def regression() -> Iterator[Case]:
    def draw(errors: Callable[[Generator], np.ndarray], rng: Generator) -> pd.DataFrame:
        x = rng.uniform(0, 10, 235)  # as many rows as Engel's data
        return pd.DataFrame({"x": x, "y": 1 + 2 * x + errors(rng)})

    def run(data: pd.DataFrame, rng: Generator) -> Any:
        line = lk.lm("y ~ x", data)
        rivals = lk.Regression(line, errors="laplace"), lk.Regression(line, errors="t", df=3)
        return lk.mimicry(data, [line, *rivals], statistic="ad", n_replicates=100, rng=rng)

    for truth, errors in {
        "normal": lambda rng: rng.normal(size=235),
        "laplace": lambda rng: rng.laplace(size=235),
        "t(3)": lambda rng: rng.standard_t(3, 235),
    }.items():
        yield Case(truth, truth, partial(draw, errors), run, 200)


def graphs() -> Iterator[Case]:
    models, statistic = graph_models.CANDIDATES, graph_models.summaries
    run = partial(lk.mimicry, models=models, statistic=statistic, n_replicates=100)
    for truth, draw in graph_models.GENERATORS.items():
        yield Case(truth, truth, partial(draw, 40, 76), run, 200, (nearest_mean,))


def recovery(cases: Callable[[], Iterator[Case]]) -> None:
    rows = []
    for case in cases():
        outcomes = pd.DataFrame(
            {
                "Mimicry": r.best == case.truth,
                "By LDA": r.classify("lda").idxmax() == case.truth,
                **{RAW_NAMES[raw]: raw(data, r) == case.truth for raw in case.raw},
                "Selected, right": r.verdict == "selected" and r.best == case.truth,
                "Selected, wrong": r.verdict == "selected" and r.best != case.truth,
                "Kept by tail_p": r.tail_p[case.truth] > 0.05,
                "Called inadequate": r.adequacy[case.truth] <= 0.05,
            }
            for data, r in case.runs()
        )
        cells = outcomes.mean().map("{:.3f}".format).to_dict()
        cells |= {name: share(outcomes[name]) for name in ("Mimicry", "Called inadequate")}
        if cases is graphs:
            del cells["Kept by tail_p"]  # summaries have none
        rows.append({"Truth": case.label, "Samples": case.samples, **cells})
    show(rows)


def paper() -> None:
    """The paper's four figures, each of which came from one unpublished sample."""
    published = {"lda": 0.665, "qda": 0.998, "mda": 0.997, "two components": 0.843}
    figures = pd.DataFrame(
        [
            [r.classify(method, log=False)["exponential"] for method in ("lda", "qda", "mda")]
            + [r.pca(log=False).explained.iloc[:2].sum()]
            for _, r in next(families()).runs()
        ],
        columns=list(published),
    )
    show(
        [
            {"Figure": name, "Paper": value}
            | {f"{q:.0%}": f"{figures[name].quantile(q):.3f}" for q in (0.05, 0.5, 0.95)}
            | {"Share below the paper's": share(figures[name] < value)}
            for name, value in published.items()
        ]
    )


STUDIES = {
    cases.__name__: partial(recovery, cases)
    for cases in (families, kernel, series, regression, graphs)
} | {
    "paper": paper,
    "rounding": rounding.study,
    "calibration": calibration.study,
    "untrue": calibration.none_is_true,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or STUDIES:
            print(f"\n## {name}\n")
            STUDIES[name]()
