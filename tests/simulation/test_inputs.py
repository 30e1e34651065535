"""Ordinary forms of data work; mistakes and jobs past the limits get a message of ours."""

import contextlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

import labkit as lk
from labkit.models.families.catalogue import FAMILIES
from labkit.simulation.statistics import STATISTICS

V = [3, 1, 4, 1, 5, 9, 2, 6]
PAIR = ["gamma", "lognormal"]
OWN = lk.Candidate("own", fit=np.mean, simulate=lambda mean, x, rng: rng.exponential(mean, 3))


@pytest.mark.parametrize(
    "data",
    [
        tuple(V),
        np.array(V, dtype=np.uint8),
        np.array(V)[:, None],
        pd.DataFrame({"x": V}),
        pd.Series(V, index=[0] * 8),
        *(pd.Series(V).astype(kind) for kind in ["Int64", "Float32", "category", "string", object]),
    ],
)
def test_every_form_of_a_column_gives_one_answer(data):
    assert lk.gof(data, "gamma") == lk.gof(V, "gamma")


def test_the_callers_data_and_candidates_are_not_changed():
    x, model = np.array(V, dtype=float), lk.Distribution("gamma")
    lk.mimicry(x, {"renamed": model, "b": "weibull"}, n_replicates=20)
    sorter = lk.Candidate("s", fit=lambda x: x.sort(), simulate=lambda _, x, rng: x)
    lk.gof(x, sorter, statistic=np.mean)
    assert (x.tolist(), model.name) == (V, "gamma")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "0 values"),
        ([2, 2, 2], {}, "Every value is 2"),
        ([1, 2], {}, "too few to fit 'gamma'"),
        ([1, np.nan, 3], {}, "missing or infinite.*position 1"),
        ([1, 2, np.inf], {}, "missing or infinite"),
        (pd.Series([1, None, 3], dtype="Int64"), {}, "missing"),
        ([1, "12.5cm", 3], {}, "'12.5cm'"),
        ([[1, 2], [3, 4]], {}, "must be numbers"),
        (pd.DataFrame({"a": V, "b": V}), {}, "Pick a column"),
        (pd.date_range("2020", periods=4), {}, "plain numbers"),
        ("data.csv", {}, "one column"),
        ([0, *V], {"rounding": None}, "'gamma' cannot give the values 0"),
        *(([-2, *V], {"models": [m, "t"]}, f"{m}.*-2") for m in ["weibull", "chi2", "fisk"]),
        ([1.5, *V], {"models": ["poisson", "t"]}, "'poisson' cannot give the values 1.5"),
        (
            [0, *V],
            {"models": ["exponential", "t"], "statistic": "ad", "rounding": None},
            "edge of its support",
        ),
        (V, {"models": ["gama", "t"]}, "Choose from 'gamma'"),
        (V, {"models": "gamma"}, "as a list"),
        (V, {"models": ["gamma"]}, "two candidates"),
        (V, {"models": [stats.norm(), "t"]}, "without arguments"),
        (V, {"models": ["kde", "t"], "statistic": "aic"}, "needs a count of parameters"),
        (V, {"models": [OWN, "t"]}, "needs a distribution"),
        (V, {"models": {"a": OWN, "b": OWN}}, "pass statistic="),
        (V, {"models": [OWN, "t"], "statistic": np.mean}, "shape"),
        (V, {"models": [lk.ARIMA(4), "t"]}, "too few"),
        (V, {"statistic": "enrgy"}, "Choose from 'energy'"),
        (V, {"statistic": lambda x, fit: "good"}, "must return a number"),
        (V, {"statistic": lambda x, fit: None}, "not finite"),
        (V, {"statistic": lambda x: x[x > 3]}, "same count"),
        (V, {"resample": "case"}, "Choose from 'cases'"),
        (V, {"rounding": -1}, "positive step"),
        (V, {"rounding": "dwn"}, "Choose from 'down'"),
        (V, {"n_replicates": 2.5}, "whole number"),
        (V, {"n_jobs": 0}, "n_jobs"),
        (V, {"n_replicates": 18}, "at least 19"),
        ([1, np.nan], {"models": {"a": OWN, "b": OWN}, "statistic": "ks"}, "missing"),
        (V, {"rng": "seed"}, "rng must be"),
    ],
)
def test_a_mistake_is_named(data, options, message):
    with pytest.raises(lk.InputError, match=message):
        lk.mimicry(data, **{"models": PAIR, "rng": 0} | options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lk.gof_test(V, "gamma", statistic="aic"), "cannot test"),
        (lambda: lk.Distribution("gamma", shape=2), "Choose from 'scale'"),
        (lambda: lk.ARIMA((1, 0, 1)), r"ARIMA\(1, 0, 1\)"),
        (lambda: lk.simulated_cox(V, "normal", "kde"), "needs a count of parameters"),
        (lambda: lk.mimicry(V, PAIR, rng=0).classify("lad"), "Choose from 'lda'"),
        (lambda: lk.mimicry(V, PAIR, statistic="extremes", rng=0).pca(log=True), "log=False"),
    ],
)
def test_other_mistakes_are_named(call, message):
    with pytest.raises(lk.InputError, match=message):
        call()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_jobs_past_the_limits_are_refused_under_a_memory_cap(monkeypatch):
    script = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
import numpy as np, labkit as lk
x = np.random.default_rng(0).exponential(size=100_000)
for job in [
    lambda: lk.gof_test(x[:9], "gamma", n_replicates=10**12),
    lambda: lk.gof_test(x, "gamma", n_replicates=10**6),
    lambda: lk.gof(np.tile(x, 2), "kde"),
    lambda: lk.gof([0, 1, 10**12], "poisson"),
    lambda: lk.ARIMA(10**9),
]:
    try:
        job()
    except lk.InputError as error:
        print("limit" in str(error))
print(lk.mimicry(x, ["exponential", "lognormal"], n_replicates=20, rng=0).best)
"""
    for name in "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS":  # each thread reserves address space
        monkeypatch.setenv(name, "1")
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["True"] * 5 + ["exponential"], done.stderr


def assert_sound(r):
    assert r.classifiers().sum().tolist() == pytest.approx([1] * 4)
    assert r.adequacy.between(0, 1, inclusive="right").all()
    assert np.isfinite([*r.observed, *r.pca().explained]).all()
    if r.probability.notna().any():
        assert (r.probability.sum(), r.mc_error >= 0) == (pytest.approx(1), True)
    assert r.verdict in repr(r).lower()
    assert "nan" not in repr(r) + repr(r.pairwise()) + repr(r.confusion())


def examples(count):
    relaxed = {"deadline": None, "suppress_health_check": list(HealthCheck)}
    return settings(max_examples=count, derandomize=True, **relaxed)


statistics = st.sampled_from(list(STATISTICS))
POSITIVE = ["exponential", "lognormal", "gamma", "weibull"]
SYMMETRIC = ["normal", "laplace", "logistic", "t", lk.ARIMA(1), lk.ARIMA(0, 1, 1)]
ORDINARY = [
    (lambda rng, n: rng.gamma(2, 3, n), POSITIVE),
    (lambda rng, n: rng.gamma(2, 30, n).round() + 1, POSITIVE),
    (lambda rng, n: rng.logistic(-4, 1e-3, n), SYMMETRIC),
    (lambda rng, n: rng.negative_binomial(3, 0.4, n), ["poisson", "negbinom"]),
]


@examples(80)
@given(st.sampled_from(ORDINARY), st.integers(20, 60), st.randoms(), statistics)
def test_ordinary_data_always_get_an_answer(case, n, random, statistic):
    draw, names = case
    x = draw(np.random.default_rng(random.getrandbits(32)), n)
    assert_sound(
        lk.mimicry(x, random.sample(names, 2), statistic=statistic, n_replicates=40, rng=0)
    )


values = st.one_of(
    st.lists(st.floats(), max_size=8),
    st.lists(st.floats(1e-9, 1e9), min_size=3, max_size=15),
    st.lists(st.floats(-5, 5), min_size=3, max_size=15),
    st.lists(st.integers(0, 9), min_size=3, max_size=15),
)
candidates = st.sampled_from([*FAMILIES, lk.ARIMA(1), lk.ARIMA(0, 1, 1)])


@examples(100)
@given(values, candidates, candidates, statistics)
def test_any_other_input_gets_an_answer_or_a_message_of_ours(data, a, b, statistic):
    with contextlib.suppress(lk.InputError):
        assert_sound(
            lk.mimicry(data, {"a": a, "b": b}, statistic=statistic, n_replicates=39, rng=0)
        )
