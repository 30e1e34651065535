"""Ordinary calls in which a plain reading of the simulations would mislead."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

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
    assert not result.draws.enough[0]
    assert result.checks.loc["lognormal", "mean"] < 0.05
    assert result.verdict != "selected"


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
    result = lk.mimicry(X, form(["exponential", "chi2", "gamma"]), n_replicates=39, rng=0)
    assert result.pairwise("exponential").names == ("exponential", result.best)


@pytest.mark.parametrize(
    "statistic",
    [lambda x, fit=None: fit.cdf(1.0), lambda x, at=1.0, *, fitted=None: fitted.cdf(at)],
)
def test_an_optional_argument_for_the_fit_receives_it(statistic):
    assert lk.gof(X, "gamma", statistic=statistic) == lk.fitdist(X, "gamma").cdf(1.0)


@pytest.mark.parametrize("centre", [0, 2.8])
def test_angles_have_a_density_that_integrates_to_one(centre):
    angles = stats.vonmises(2, centre).rvs(200, random_state=0)
    fit = lk.fitdist(angles, "vonmises")
    assert integrate.quad(fit.pdf, -np.pi, np.pi)[0] == pytest.approx(1)
    assert lk.gof(angles, "vonmises", statistic="ks") < 0.06


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("weibull_max", (2.9,)),
        ("loguniform", (0.01, 1.25)),
        ("truncexpon", (4.7,)),
        ("truncpareto", (1.8, 5.3)),
        ("rdist", (1.6,)),
        ("invgauss", (0.15,)),
    ],
)
def test_a_scipy_family_fits_its_own_sample_without_warnings(name, shapes):
    law = getattr(stats, name)(*shapes)
    x = law.rvs(80, random_state=0)
    assert lk.fitdist(x, name).loglik >= law.logpdf(x).sum()
    assert np.isfinite([lk.gof(x, name, statistic=s) for s in ("ad", "energy")]).all()


def test_an_inverse_gaussian_candidate_leaks_no_warnings():
    assert lk.mimicry(X, ["invgauss", "gamma"], n_replicates=19, rng=0).counts.kept.min() > 15


def test_infinite_energy_in_the_simulations_names_the_candidate_and_a_statistic_that_works():
    losses = 1 + np.random.default_rng(0).pareto(1.27, 2000)  # simulated, like Danish fire claims
    with pytest.raises(lk.InputError, match="most often by 'pareto'.*such as 'cvm'"):
        lk.mimicry(losses, ["lognormal", "pareto"], n_replicates=39, rng=0)
    r = lk.mimicry(losses, ["lognormal", "pareto"], statistic="cvm", n_replicates=39, rng=0)
    assert (r.best, r.verdict) == ("pareto", "selected")


def test_a_log_logistic_with_heavy_tails_has_its_finite_energy():
    fit = lk.fitdist(X, lk.Distribution("fisk", c=0.6))
    x, n = np.sort(X), len(X)

    def piece(i, a, b):  # on the log scale, where the far tail is short
        def gap(t):
            return (special.expit(0.6 * (np.log(fit.params["scale"]) - t)) - (1 - i / n)) ** 2

        return integrate.quad(lambda t: gap(t) * np.exp(t), a, b, limit=200)[0]

    edges = [-50, *np.log(x), 300]
    expected = 2 * n * sum(piece(i, *edges[i : i + 2]) for i in range(n + 1))
    assert lk.gof(X, fit) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("trend", "fits"), [(True, True), (False, False)])
def test_a_candidate_with_a_probability_for_each_row(trend, fits):
    shape = np.exp(-0.1 * np.arange(12))
    recalled = np.random.default_rng(0).binomial(100, 0.9 * shape)
    shape = shape if trend else np.ones(12)
    model = lk.Candidate(
        "decay",
        fit=lambda x: stats.binom(100, np.minimum(shape * x.sum() / (100 * shape.sum()), 1)),
        simulate=lambda fitted, x, rng: fitted.rvs(random_state=rng),
    )
    assert (lk.gof_test(recalled, model, n_replicates=99, rng=0).p > 0.05) == fits
