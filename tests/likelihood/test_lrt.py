"""The bootstrap likelihood-ratio test, and which models count as nested."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import labkit as lk

X = np.random.default_rng(0).gamma(1.3, size=60)


def test_the_bootstrap_of_linear_models_is_the_exact_f_test_where_chi_squared_is_not(field):
    small, large = (lk.lm(f, field.head(12)) for f in ["y ~ x", "y ~ x + g + z"])
    exact = lk.anova(small, large)["p"].iloc[1]
    test = lk.lrt(large, small, n_replicates=20_000, rng=0)
    assert test.p == pytest.approx(exact, abs=0.012)
    assert abs(lk.lrt(small, large).p - exact) > 0.1
    F = np.expm1(test.simulated / 12) * 7 / 3
    assert stats.kstest(F, stats.f(3, 7).cdf).pvalue > 0.01


def test_on_a_boundary_over_half_the_simulated_ratios_are_zero(field):
    models = [lk.glm("count ~ x", field, family) for family in ["poisson", "negbinom"]]
    test = lk.lrt(*models, n_replicates=999, rng=0)
    assert 0.5 < np.mean(test.simulated < 1e-4) < 0.8
    assert "(negative binomial model with log link)' against 'count ~ x (Poisson" in test.note


def test_no_gain_at_all_is_no_evidence():
    even = [3, 4, 4, 5, 4, 3] * 5
    fits = [lk.fitdist(even, name) for name in ["poisson", "negbinom"]]
    assert lk.lrt(*fits).p == lk.lrt(*fits, n_replicates=99, rng=0).p == 1


@pytest.mark.filterwarnings("ignore")
def test_excess_zeros_get_the_bootstrap_by_default_and_no_vuong_test(field, monkeypatch):
    monkeypatch.setattr("labkit.methods.lrt.USUAL_REPLICATES", 39)
    field["count"] *= np.arange(40) % 3 > 0
    inflated = sm.ZeroInflatedPoisson.from_formula("count ~ x", field).fit(disp=0, maxiter=200)
    poisson = lk.glm("count ~ x", field, "poisson")
    test = lk.lrt(poisson, inflated, rng=0)
    assert (test.name, test.p) == ("bootstrap", 1 / 40)
    with pytest.raises(lk.InputError, match="not chi-squared"):
        lk.lrt(poisson, inflated, n_replicates=0)
    with pytest.raises(lk.InputError, match="are nested. Use lk.lrt"):
        lk.vuong_test(poisson, inflated)


@pytest.mark.parametrize(
    ("smaller", "larger", "df", "share"),
    [
        ("exponential", "gamma", 1, 1),
        ("exponential", "weibull", 1, 1),
        (lk.Distribution("gamma", a=2), "gamma", 1, 1),
        (lk.Distribution("normal", loc=1, scale=1), "normal", 2, 1),
        ("normal", "t", 1, 0.5),
    ],
)
def test_nested_distributions(smaller, larger, df, share):
    a, b = lk.fitdist(X, smaller), lk.fitdist(X, larger)
    assert lk.lrt(a, b).p == pytest.approx(share * stats.chi2.sf(2 * (b.loglik - a.loglik), df))


@pytest.mark.parametrize(
    "pair",
    [
        ("exponential", "lognormal"),
        (lk.Distribution("gamma", a=2), "weibull"),
        (lk.Distribution("t", df=3, loc=1), lk.Distribution("t", df=5)),
    ],
)
def test_distributions_that_are_not_nested(pair):
    with pytest.raises(lk.InputError, match="not nested"):
        lk.lrt(*(lk.fitdist(X, model) for model in pair))


def test_a_distribution_is_a_regression_on_nothing(field):
    line = lk.lm("y ~ x", field)
    expected = lk.lrt(lk.lm("y ~ 1", field), line).p
    assert lk.lrt(lk.fitdist(field["y"], "normal"), line).p == pytest.approx(expected)
    assert lk.lrt(lk.lm("I(y / 10) ~ 1", field), line).p == pytest.approx(expected)
