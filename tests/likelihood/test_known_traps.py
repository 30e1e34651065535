"""Small inputs on which the usual Python tools go wrong. The figures are R's."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import labkit as lk
from tests.likelihood.printed import assert_printed


def ols(formula, data, weights=None):
    return smf.wls(formula, data, weights=1.0 if weights is None else data[weights]).fit()


@pytest.fixture(params=[lk.lm, ols], ids=["lm", "statsmodels"])
def fit(request):
    return request.param


def test_sequential_sums_of_squares_follow_the_formula(fit, d):
    assert_printed(lk.anova(fit("y ~ x + g", d))["sum_sq"][["x", "g"]], "35.714 5.000")


def test_a_chain_takes_its_error_from_the_largest_model_in_either_order(fit, d):
    chain = [fit(formula, d) for formula in ["y ~ 1", "y ~ x", "y ~ x + g"]]
    assert_printed(lk.anova(*chain)["p"].iloc[1], "0.007741")
    assert_printed(lk.anova(*chain[::-1])["p"].iloc[2], "0.007741")


def test_weights(fit, d):
    assert_printed(lk.anova(fit("y ~ x", d, weights="w"))["F"]["x"], "24.51")


@pytest.mark.filterwarnings("ignore:.*rank-deficient")
def test_an_empty_cell_gets_no_row(fit):
    e = pd.DataFrame({"y": [1, 2, 4, 6, 7, 11], "a": list("ppppqq"), "b": list("uuvvuu")})
    assert_printed(lk.anova(fit("y ~ a * b", e))["F"], "12.595 3.5 .")
    with pytest.raises(lk.InputError, match="aliased.*ss_type=2"):
        lk.anova(fit("y ~ a * b", e), ss_type=3)


def test_an_aliased_column_is_named(d):
    model = lk.lm("y ~ x + x2", d.assign(x2=2 * d["x"]))
    assert_printed(model.coef[["x", "x2"]], "1.428571 .")
    assert "Aliased, so not estimated: 'x2'" in model.summary().note


@pytest.mark.filterwarnings("ignore:.*rank-deficient")
def test_an_unused_category_has_no_degree_of_freedom(fit, d):
    d["g"] = pd.Categorical(d["g"], ["unused", "a", "b"])
    assert lk.anova(fit("y ~ g", d))["df"]["g"] == 1


def test_manova_is_sequential(d):
    row = lk.anova(lk.lm("cbind(y, y2) ~ x + g", d)).loc["x"]
    assert_printed(row[["statistic", "p"]], "0.94849 0.05151")


def test_criteria_count_the_variance(fit, d):
    model = fit("y ~ x", d)
    assert_printed([lk.aic(model), lk.bic(model), lk.aicc(model)], "24.46061 23.83589 36.46061")


def test_glms_use_rs_dispersions(d):
    log, families = sm.families.links.Log(), sm.families
    poisson, gamma, gaussian = (
        smf.glm("y ~ x", d, family=family).fit()
        for family in [families.Poisson(), families.Gamma(log), families.Gaussian(log)]
    )
    assert_printed([lk.aic(poisson), lk.aic(gamma)], "24.51762 23.87483")
    assert_printed(lk.compare([gaussian])["loglik"], "-8.643741")


@pytest.mark.parametrize("discrete", [False, True])
def test_deviance_test(d, discrete):
    small, large = (
        smf.poisson(f, d).fit(disp=0)
        if discrete
        else smf.glm(f, d, family=sm.families.Poisson()).fit()
        for f in ["y ~ 1", "y ~ x"]
    )
    assert_printed(lk.anova(small, large).iloc[1][["deviance_change", "p"]], "8.5398 0.003475")
    assert_printed([lk.lrt(large, small).statistic, lk.lrt(small, large).p], "8.5398 0.003475")


def test_a_caret_is_a_power(d):
    assert_printed(lk.lm("y ~ I(x^2)", d).coef["I(x^2)"], "0.2030173")


def test_a_logged_response_gets_its_jacobian(fit, d):
    table = lk.compare({"log": fit("np.log(y) ~ x", d), "plain": lk.lm("y ~ x", d)})
    assert_printed(table["aic"], "23.62563 24.46061")
    assert "Jacobian" in repr(table)
    assert_printed(lk.compare([fit("np.log(y) ~ x", d)])["aic"], "8.845")  # alone, as R


def test_averaging_matches_an_interaction_written_either_way(fit, field):
    both = lk.average([lk.lm("y ~ x * g", field), fit("y ~ g * x", field)])
    pd.testing.assert_series_equal(both.coef, lk.lm("y ~ x * g", field).coef)


def test_many_small_variances_give_a_finite_aic():
    y = np.random.default_rng(0).normal(0, 0.01, (200, 90))
    covariance = np.cov(y.T, bias=True)
    assert np.linalg.det(covariance) == 0
    expected = 200 * (90 * np.log(2 * np.pi * np.e) + np.linalg.slogdet(covariance)[1])
    model = lk.lm("cbind(y0:y89) ~ 1", pd.DataFrame(y).add_prefix("y"))
    assert lk.aic(model) == pytest.approx(expected + 2 * (90 + 90 * 91 / 2), rel=1e-10)


def test_longley_to_nine_digits():
    """NIST's certified values (Statistical Reference Datasets, Longley)."""
    model = lk.lm("TOTEMP ~ .", sm.datasets.longley.load_pandas().data)
    certified = np.array(
        [
            [-3482258.63459582, 890420.383607373],
            [15.0618722713733, 84.9149257747669],
            [-0.358191792925910e-01, 0.334910077722432e-01],
            [-2.02022980381683, 0.488399681651699],
            [-1.03322686717359, 0.214274163161675],
            [-0.511041056535807e-01, 0.226073200069370],
            [1829.15146461355, 455.478499142212],
        ]
    )
    np.testing.assert_allclose(model.summary()[["estimate", "se"]], certified, rtol=1e-9)
    assert model.rss == pytest.approx(836424.055505915, rel=1e-9)
    assert model.r_squared == pytest.approx(0.995479004577296, rel=1e-9)
