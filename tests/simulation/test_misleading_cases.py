"""Ordinary calls in which a plain reading of the simulations would mislead."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labkit as lk

Z = np.random.default_rng(0).normal(size=80)
X = np.random.default_rng(3).gamma(4, size=60)


def test_a_series_model_is_tested_on_its_autocorrelation():
    walk = Z.cumsum()
    assert lk.gof_test(walk, lk.ARIMA(0, 0, 1), n_replicates=199, rng=0).p == 0.005
    assert lk.gof_test(walk, lk.ARIMA(0, 1, 0), n_replicates=199, rng=0).p > 0.05
    assert lk.mimicry(walk, [lk.ARIMA(1), "normal"], n_replicates=99, rng=0).adequacy.normal == 0.01


def test_a_model_with_few_surviving_simulations_can_be_rejected():
    x = stats.lognorm(0.6).ppf((np.arange(60) + 0.5) / 60)
    result = lk.williams(x, "normal", "lognormal", rng=0)
    assert 10 <= len(result.simulated["normal"]) < 39
    assert result.outcome == "B"
    assert lk.simulated_cox(x, "normal", "lognormal", rng=0).p["normal"] < 0.05


def test_a_far_worse_model_is_not_selected_because_its_rival_was_ruled_out():
    data = {"x": Z, "y": np.exp(1 + 0.5 * Z + 0.3 * np.random.default_rng(1).normal(size=80))}
    result = lk.mimicry(data, [lk.lm("y ~ x", data), "lognormal"], n_replicates=100, rng=0)
    assert (result.probability["lognormal"], result.verdict) == (1, "ambiguous")
    assert "far behind 'y ~ x'" in result.summary().note


def test_many_summaries_need_many_replicates():
    def waves(x):
        return np.sin(np.arange(1, 301) * x[:, None]).mean(axis=0)

    with pytest.raises(ValueError, match="n_replicates=1200"):
        lk.mimicry(X, {"a": "gamma", "b": "gamma"}, statistic=waves)


def test_a_users_function_may_change_its_data_in_place():
    def in_place(x):
        x -= x.mean()
        return np.abs(x).mean()

    def run(function):
        own = lk.Candidate("own", fit=function, simulate=lambda s, x, rng: rng.gamma(4, s, len(x)))
        return lk.mimicry(X, [own, "gamma"], statistic=function, n_replicates=20, rng=0).simulated

    np.testing.assert_array_equal(run(in_place), run(lambda x: in_place(x.copy())))


def test_a_simulation_that_returns_nothing_is_named():
    silent = lk.Candidate("silent", fit=np.mean, simulate=lambda mean, x, rng: None)
    with pytest.raises(ValueError, match="'silent' must return"):
        lk.gof_test(X, silent, statistic=np.std)


@pytest.mark.parametrize(
    ("family", "fixed"), [("binom", {"n": 10}), ("hypergeom", {"M": 50, "n": 15, "N": 10})]
)
def test_counts_with_a_fixed_number_of_trials(family, fixed):
    counts = np.random.default_rng(0).binomial(10, 0.3, 200)
    model = lk.Distribution(family, **fixed)
    means = lk.gof_test(counts, model, statistic=np.mean, n_replicates=50, rng=0).simulated
    assert means.mean() == pytest.approx(3, abs=0.25)


@pytest.mark.parametrize("form", [pd.Series, lambda names: dict(enumerate(names)).values()])
def test_candidates_in_other_containers_and_a_default_rival(form):
    result = lk.mimicry(X, form(["exponential", "chi2", "gamma"]), n_replicates=20, rng=0)
    assert result.pairwise("exponential").names == ("exponential", result.best)
