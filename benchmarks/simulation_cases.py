"""Benchmarks of the simulation methods.

The two sides draw different random numbers, so they are compared by the median of what they
simulated, within its Monte Carlo error. Where nothing is simulated they must agree closely.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import signal, special, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import labkit as lk
from benchmarks import graph_models
from benchmarks.timing import Case, Peer, R

PAPER = ["exponential", "lognormal", "chi2"]
SCIPY_PAPER = [
    (stats.expon, {"floc": 0}),
    (stats.lognorm, {"floc": 0}),
    (stats.chi2, {"floc": 0, "fscale": 1}),
]


def medians(result: Any) -> np.ndarray:
    result.best  # noqa: B018  (classification is part of the work)
    return result.simulated.groupby("generator", sort=False).median().to_numpy()


def simulating(
    name: str, replicates: int, run: Callable, *peers: Peer, spread: float = 0.55, **columns: Any
) -> Case:
    """A case whose medians may differ by four standard errors of their difference.

    That error is about 1.8 spread / sqrt(replicates), where `spread` is the statistic's standard
    deviation over its median.
    """
    data = pd.DataFrame(columns) if columns else None
    tolerance = 4 * 1.8 * spread / replicates**0.5
    return Case(f"{name}, {replicates:,} replicates", run, peers, data, rtol=tolerance)


def scipy_ks_loop(x: np.ndarray, replicates: int) -> np.ndarray:
    rng, n = np.random.default_rng(0), len(x)
    midpoints = (np.arange(n) + 0.5) / n

    def scores(y: np.ndarray) -> list[float]:
        y = np.sort(y)
        curves = (law.cdf(y, *law.fit(y, **held)) for law, held in SCIPY_PAPER)
        return [np.abs(u - midpoints).max() + 0.5 / n for u in curves]

    clouds = [
        [
            scores(law.rvs(*law.fit(rng.choice(x, n), **held), size=n, random_state=rng))
            for _ in range(replicates)
        ]
        for law, held in SCIPY_PAPER
    ]
    labels = np.repeat([0, 1, 2], replicates)
    LinearDiscriminantAnalysis().fit(np.log(np.vstack(clouds)), labels).predict(np.log([scores(x)]))
    return np.median(clouds, axis=1)


def paper_example(n: int, replicates: int, goals: tuple[float, float]) -> Iterator[Case]:
    x = np.random.default_rng(n).exponential(size=n)
    run = partial(lk.mimicry, x, PAPER, n_replicates=replicates, rng=0)
    yield simulating(
        f"Mimicry of the paper's three families, energy, n = {n:,}",
        replicates,
        lambda: medians(run()),
        Peer("an R loop", R(f"paper_example(d$x, {replicates})"), goals[0]),
        spread=1.0,
        x=x,
    )
    yield simulating(
        f"Mimicry of the paper's three families, KS, n = {n:,}",
        replicates,
        lambda: medians(run(statistic="ks")),
        Peer("a scipy loop", lambda: scipy_ks_loop(x, replicates), goals[1]),
    )


def gof_test(name: str, law: Any, shapes: tuple, n: int, replicates: int, goal: float = 2) -> Case:
    x = law.rvs(*shapes, size=n, random_state=np.random.default_rng(n))
    known = {"loc": 0} if law.a == 0 else {}

    def theirs() -> float:
        test = stats.goodness_of_fit(law, x, known_params=known, n_mc_samples=replicates)
        return np.median(test.null_distribution)

    return simulating(
        f"`gof_test`, Anderson-Darling, {name}, n = {n:,}",
        replicates,
        lambda: lk.gof_test(x, name, n_replicates=replicates, rng=0).simulated.median(),
        Peer("scipy", theirs, goal),
    )


def kernel(n: int, replicates: int) -> Case:
    x = np.random.default_rng(n).normal(size=n)
    run = partial(lk.mimicry, x, ["normal", "kde"], statistic="nll", n_replicates=replicates, rng=0)
    return Case(
        f"Mimicry, normal against KDE, n = {n:,}, {replicates} replicates",
        lambda: medians(run()) / n,
        (Peer("R's binned `density`", R(f"kernel_nll(d$x, {replicates})")),),
        pd.DataFrame({"x": x}),
        atol=7 / (n * replicates) ** 0.5,
    )


def series(n: int, q: int, replicates: int) -> Case:
    x = signal.lfilter([1, 0.4 * q], [1, -0.6], np.random.default_rng(n).normal(size=n))
    run = partial(lk.gof_test, x, lk.ARIMA(1, 0, q), statistic="ljung_box", rng=0)
    return simulating(
        f"`gof_test`, ARIMA(1,0,{q}), n = {n:,}",
        replicates,
        lambda: run(n_replicates=replicates).simulated.median(),
        Peer("R's `arima`, CSS", R(f"arma_test(d$x, {q}, {replicates})")),
        x=x,
    )


def regression(n: int, replicates: int) -> Iterator[Case]:
    rng = np.random.default_rng(n)
    x = rng.uniform(0, 10, n)
    data = pd.DataFrame({"x": x, "y": 1 + 2 * x + rng.laplace(size=n)})

    def ours(errors: str, replicates: int) -> float:
        model = lk.Regression(lk.lm("y ~ x", data), errors=errors)
        test = lk.gof_test(data, model, statistic="ad", n_replicates=replicates, rng=0)
        return test.simulated.median()

    def quantile_loop() -> float:
        X, weights, values = sm.add_constant(x), 2 * np.arange(n) + 1, []
        fit = sm.QuantReg(data["y"].to_numpy(), X).fit()
        for _ in range(replicates // 10):
            y = fit.fittedvalues + rng.laplace(0, np.abs(fit.resid).mean(), n)
            residuals = np.sort(sm.QuantReg(y, X).fit().resid)
            u = stats.laplace.cdf(residuals / np.abs(residuals).mean())
            values.append(-n - np.mean(weights * np.log(u * (1 - u[::-1]))))
        return np.median(values)

    yield simulating(
        f"`gof_test`, regression with normal errors, n = {n:,}",
        replicates,
        partial(ours, "normal", replicates),
        Peer("R's `lm.fit`", R(f"residual_test(d, {replicates})")),
        **data,
    )
    yield simulating(
        f"`gof_test`, regression with Laplace errors, n = {n:,}",
        replicates // 10,
        partial(ours, "laplace", replicates // 10),
        Peer("statsmodels' `QuantReg`", quantile_loop),
    )


def own_candidates(nodes: int, replicates: int) -> Case:
    """Both sides spend their time in the user's functions, so labkit can only add little."""
    rng, models = np.random.default_rng(0), graph_models.CANDIDATES
    graph, score = graph_models.geometric(nodes, 2 * nodes, rng), graph_models.summaries

    def loop() -> np.ndarray:
        clouds = [
            [[*score(m.simulate_one(fit, graph, rng)).values()] for _ in range(replicates)]
            for m, fit in [(m, m.fit_one(graph)) for m in models]
        ]
        lda = LinearDiscriminantAnalysis().fit(np.vstack(clouds), np.repeat([0, 1, 2], replicates))
        lda.predict([[*score(graph).values()]])
        return np.median(clouds, axis=1)

    return simulating(
        f"Mimicry of a user's three graph models, {nodes} nodes",
        replicates,
        lambda: medians(lk.mimicry(graph, models, statistic=score, n_replicates=replicates, rng=0)),
        Peer("a plain loop", loop),
    )


def williams(n: int, replicates: int) -> Case:
    x = np.random.default_rng(n).exponential(size=n)

    def ours() -> pd.Series:
        test = lk.williams(x, "exponential", "lognormal", n_replicates=replicates, rng=0)
        return test.simulated.groupby("generator", sort=False).median()

    def vectorised() -> list[float]:
        rng, size, ratios = np.random.default_rng(0), (replicates, n), []
        mu, sigma = np.log(x).mean(), np.log(x).std()
        for y in rng.exponential(x.mean(), size), rng.lognormal(mu, sigma, size):
            exponential = stats.expon.logpdf(y, 0, y.mean(axis=1, keepdims=True))
            logs = np.log(y)
            fit = logs.mean(axis=1, keepdims=True), logs.std(axis=1, keepdims=True)
            ratios.append(np.median((exponential - stats.norm.logpdf(logs, *fit) + logs).sum(1)))
        return ratios

    peer = Peer("scipy, on whole arrays", vectorised)
    return simulating(f"`williams`, n = {n:,}", replicates, ours, peer)


def classifiers(replicates: int) -> Iterator[Case]:
    x = np.random.default_rng(100).exponential(size=100)
    result = cache(lambda: lk.mimicry(x, PAPER, n_replicates=replicates, rng=0))
    labels = np.repeat([0, 1, 2], replicates)

    def probabilities(estimator: Any) -> np.ndarray:
        fitted = estimator.fit(np.log(result().simulated.to_numpy()), labels)
        return fitted.predict_proba(np.log([result().observed]))

    def mixtures() -> np.ndarray:
        clouds = np.split(np.log(result().simulated.to_numpy()), 3)
        fits = (GaussianMixture(3, random_state=0).fit(cloud) for cloud in clouds)
        return special.softmax([fit.score(np.log([result().observed])) for fit in fits])

    def confusion() -> np.ndarray:
        points = np.log(result().simulated.to_numpy())
        picks = cross_val_predict(LinearDiscriminantAnalysis(), points, labels, cv=10)
        return np.bincount(3 * labels + picks) / replicates

    neighbours = KNeighborsClassifier(round(len(labels) ** 0.5))
    size = f"{len(labels):,} points"
    for method, estimator in {
        "lda": LinearDiscriminantAnalysis(),
        "qda": QuadraticDiscriminantAnalysis(),
        "knn": make_pipeline(PCA(whiten=True), neighbours),
    }.items():
        peers = (Peer("scikit-learn", partial(probabilities, estimator)),)
        run = partial(lambda method: result().classify(method), method)
        yield Case(f"`classify({method!r})`, {size}", run, peers, atol=0.002)
    peers = (Peer("scikit-learn", mixtures),)  # from different starts, they agree only roughly
    yield Case(f"`classify('mda')`, {size}", lambda: result().classify("mda"), peers, atol=0.1)
    peers = (Peer("scikit-learn", confusion),)
    yield Case(f"`confusion`, {size}", lambda: result().confusion("lda"), peers, atol=0.02)


def counts(n: int, replicates: int) -> Iterator[Case]:
    rng = np.random.default_rng(n)
    data = pd.DataFrame({"x": rng.normal(size=n), "g": rng.choice(list("abc"), n)})
    data["y"] = rng.negative_binomial(2, 2 / (2 + np.exp(2 + data["x"] / 2)))

    def mimicry() -> float:
        models = [lk.glm("y ~ x + g", data, family) for family in ("poisson", "negbinom")]
        return medians(lk.mimicry(data, models, n_replicates=replicates, rng=0))

    def ratios() -> float:
        small, large = (lk.glm(f, data, "poisson") for f in ("y ~ x", "y ~ x + g"))
        return lk.lrt(small, large, n_replicates=5 * replicates, rng=0).simulated.median()

    yield simulating(
        f"Mimicry, Poisson against negative binomial GLM, n = {n:,}",
        replicates,
        mimicry,
        Peer("R's `glm.nb`", R(f"count_mimicry(d, {replicates})")),
        spread=0.1,
        **data,
    )
    yield simulating(
        f"Bootstrap `lrt` of Poisson GLMs, n = {n:,}",
        5 * replicates,
        ratios,
        Peer("R's `glm.fit`", R(f"bootstrap_ratio(d, {5 * replicates})")),
        spread=1.2,
        **data,
    )


def rounded(n: int, replicates: int) -> Case:
    """The peer only simulates and fits the intervals, and is not asked to score them."""
    x = np.random.default_rng(n).gamma(3, 0.6, n).round()

    def ours() -> float:
        test = lk.gof_test(x, "gamma", n_replicates=replicates, rounding="nearest", rng=0)
        return test.fit.estimates["a"].item()

    def fit(y: np.ndarray) -> tuple[float, ...]:
        intervals = stats.CensoredData.interval_censored(y - 0.5, y + 0.5)
        return stats.gamma.fit(intervals, floc=0)

    def theirs() -> float:
        estimates = fit(x)
        for y in stats.gamma.rvs(*estimates, size=(replicates, n), random_state=0).round():
            fit(y)
        return estimates[0]

    name = f"`gof_test`, gamma, coarsely rounded, n = {n:,}, {replicates} replicates"
    return Case(name, ours, (Peer("a scipy loop", theirs),), rtol=0.01)


def gof(n: int) -> Case:
    x = np.random.default_rng(n).gamma(3, size=n)

    def theirs() -> float:
        return stats.cramervonmises(x, "gamma", stats.gamma.fit(x, floc=0)).statistic

    run = partial(lk.gof, x, "gamma", statistic="cvm")
    return Case(f"`gof`, gamma, Cramér-von Mises, n = {n:,}", run, (Peer("scipy", theirs),))


def cases() -> Iterator[Case]:
    yield from paper_example(100, 500, goals=(8, 100))
    yield from paper_example(10_000, 300, goals=(2, 2))
    yield gof_test("normal", stats.norm, (), 100, 9999)
    yield gof_test("gamma", stats.gamma, (3,), 100, 9999, goal=8)
    yield gof_test("weibull", stats.weibull_min, (1.5,), 100, 999, goal=200)
    yield gof_test("t", stats.t, (4,), 100, 99)
    yield gof_test("fisk", stats.fisk, (3,), 100, 199)
    yield gof_test("normal", stats.norm, (), 10_000, 999)
    yield gof_test("fisk", stats.fisk, (3,), 10_000, 49)
    yield kernel(100, 500)
    yield kernel(10_000, 30)
    for q in 0, 1:
        yield series(200, q, 499)
        yield series(10_000, q, 49)
    yield from regression(100, 1999)
    yield from regression(10_000, 499)
    yield from counts(150, 199)
    yield from counts(10_000, 30)
    yield rounded(300, 199)
    yield own_candidates(40, 500)
    yield own_candidates(400, 50)
    yield williams(100, 999)
    yield williams(10_000, 999)
    yield from classifiers(500)
    yield from classifiers(20_000)
    yield gof(100)
    yield gof(1_000_000)
