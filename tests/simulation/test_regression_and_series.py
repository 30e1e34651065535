"""Regressions and ARIMA models as candidates. Values marked R are from R 4.5."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, signal, stats

import labkit as lk
from labkit.numerics.filters import recursion

# R's datasets::lh: luteinizing hormone in 48 blood samples.
LH = np.array([
    24, 24, 24, 22, 21, 15, 23, 23, 25, 20, 19, 17, 22, 18, 32, 32, 27, 22, 22, 19, 19, 18, 27, 30,
    23, 20, 20, 29, 29, 27, 27, 23, 26, 24, 18, 17, 15, 14, 21, 33, 35, 35, 31, 26, 21, 34, 30, 29,
]) / 10  # fmt: skip
ENGEL = sm.datasets.engel.load_pandas().data
STACK = sm.datasets.stackloss.load_pandas().data
MANY = "cbind(AIRFLOW, WATERTEMP, ACIDCONC) ~ "


def fit_of(data, model):
    return lk.gof_test(data, model, n_replicates=19, rng=0).fit


@pytest.mark.parametrize("formula", ["AIRFLOW ~ STACKLOSS", MANY + "STACKLOSS + I(2 * STACKLOSS)"])
@pytest.mark.parametrize("weights", [None, np.arange(1.0, 22)])
def test_a_normal_regression_has_its_lm_likelihood(formula, weights):
    model = lk.lm(formula, STACK, weights=weights)
    assert lk.gof(STACK, model, statistic="aic") == pytest.approx(lk.aic(model))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("terms", ["AIRFLOW + WATERTEMP + ACIDCONC", "factor(AIRFLOW > 58)"])
def test_laplace_errors_reach_the_linear_programme(terms, scale):
    data = STACK.assign(y=STACK.STACKLOSS * scale)
    model = lk.lm(f"y ~ {terms}", data)
    X = model.design_matrix.to_numpy()
    least = -optimize.linprog(-STACK.STACKLOSS, A_eq=X.T, b_eq=0 * X[0], bounds=(-1, 1)).fun
    nll = lk.gof(data, lk.Regression(model, errors="laplace"), statistic="nll")
    assert nll == pytest.approx(21 * (np.log(2 * least * scale / 21) + 1), abs=1e-7)


@pytest.mark.parametrize("df", [3, None])
def test_t_errors_reach_a_general_optimiser(df):
    def nll(p):
        return -stats.t.logpdf(ENGEL.foodexp, df or p[3], p[0] + p[1] * ENGEL.income, p[2]).sum()

    best = optimize.minimize(nll, [100, 0.5, 70, 4], method="Nelder-Mead", tol=1e-7).fun
    model = lk.Regression(lk.lm("foodexp ~ income", ENGEL), errors="t", df=df)
    assert lk.gof(ENGEL, model, statistic="nll") == pytest.approx(best, abs=1e-5)


def test_multivariate_energy_is_rs():
    assert lk.gof(STACK, lk.lm(MANY + "1", STACK)) == pytest.approx(1.00651835999277)  # mvnorm.e


@pytest.mark.parametrize("formula", ["AIRFLOW ~ STACKLOSS + offset(ACIDCONC)", MANY + "STACKLOSS"])
def test_simulations_have_the_fitted_mean_and_variance(formula):
    weights = np.arange(1.0, 22)
    model = lk.lm(formula, STACK, weights=weights)
    rng = np.random.default_rng(0)
    draws = model.model.simulate(model.estimates.repeat(4000), model.sample, rng)
    mean = model.fitted.to_numpy().reshape(21, -1)
    errors = (draws.reshape(4000, -1, 21).mT - mean) * np.sqrt(weights)[:, None]
    residuals = model.residuals.to_numpy().reshape(21, -1) * np.sqrt(weights)[:, None]
    covariance = residuals.T @ residuals / 21
    assert np.abs(errors.mean(axis=0) / residuals.std(axis=0)).max() < 0.08
    simulated = np.einsum("rni,rnj->ij", errors, errors) / errors[..., 0].size
    assert simulated == pytest.approx(covariance, abs=0.02 * covariance.max())


def test_a_rare_level_is_never_lost():
    rng = np.random.default_rng(0)
    data = {"g": ["rare"] * 2 + ["a", "b"] * 19, "y": rng.normal(size=40)}
    models = [lk.lm("y ~ 1", data), lk.lm("y ~ g", data)]
    r = lk.mimicry(data, models, rng=0)
    assert r.draws.resample == "residuals"
    assert (r.counts.kept == 500).all()
    # Twice the ratio is about chi-squared on 2 df only if both contrasts are always fitted.
    assert 2 * r.pairwise().simulated["y ~ 1"].mean() == pytest.approx(2.1, abs=0.3)
    with pytest.raises(lk.InputError, match="keeps its design"):
        lk.mimicry(data, models, resample="cases")


def test_engels_errors_are_not_normal():
    line = lk.lm("foodexp ~ income", ENGEL)
    models = [line, lk.Regression(line, errors="laplace"), lk.Regression(line, errors="t", df=3)]
    r = lk.mimicry(ENGEL, models, statistic="ad", n_replicates=100, rng=0)
    assert (r.checks["shape"] > 0.05).to_dict() == {"normal": False, "laplace": True, "t(3)": True}
    assert (r.checks["spread"] < 0.05).all()  # it grows with income, which none of them allows
    assert r.verdict == "none fits"


def test_the_data_may_be_the_table_or_the_response_but_not_another():
    data = ENGEL.assign(income=ENGEL.income.mask(ENGEL.index == 3))
    model = lk.lm("foodexp ~ income", data)
    forms = [data, data.assign(note="x"), data.dropna(), data.foodexp, data.dropna().foodexp, None]
    assert len({lk.gof(form, model) for form in forms}) == 1
    assert lk.gof(data, smf.ols("foodexp ~ income", data).fit()) == pytest.approx(
        lk.gof(data, model)
    )
    for other in data.income, data.head(50), "foodexp":
        with pytest.raises(lk.InputError, match="other data"):
            lk.gof(other, model)
    with pytest.raises(lk.InputError, match="different responses"):
        lk.mimicry(data, [model, lk.lm("I(foodexp / income) ~ income", data)])
    with pytest.raises(lk.InputError, match="different rows"):
        lk.mimicry(data, [model, lk.lm("foodexp ~ 1", data)])


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    ("order", "coefficients", "variance"),  # R: arima(lh, order, method = "CSS")
    [
        ((2, 0, 0), {"ar1": 0.711003, "ar2": -0.221737}, 0.196194861689886),
        ((1, 0, 1), {"ar1": 0.463140, "ma1": 0.200355}, 0.196363989561687),
        ((0, 1, 1), {"ma1": -0.054916}, 0.252419408135863),
    ],
)
def test_arima_is_rs_conditional_least_squares(order, coefficients, variance, scale):
    params = fit_of(LH * scale, lk.ARIMA(*order)).params
    assert (params["scale"] / scale) ** 2 == pytest.approx(variance, rel=1e-8)
    assert {name: params[name] for name in coefficients} == pytest.approx(coefficients, abs=1e-4)


def test_an_overdifferenced_model_stays_invertible():
    assert -1 <= fit_of(LH, lk.ARIMA(0, 2, 1)).params["ma1"] < -0.99


def test_ljung_box_is_rs():
    assert lk.gof(LH, lk.ARIMA(0), statistic="ljung_box") == pytest.approx(23.8560689466105)


@pytest.mark.parametrize("order", [(0, 0, 0), (2, 0, 1), (1, 1, 0), (1, 2, 2)])
def test_a_series_is_rebuilt_from_its_first_values_and_its_errors(order):
    model, given = lk.ARIMA(*order, constant=True), order[0] + order[1]
    fit = lk.fitdist(LH, model)
    z = np.append(np.full(given, 99.0), fit.residuals / fit.params["scale"])
    assert model.series(z[None], fit.estimates, fit.sample)[0] == pytest.approx(LH)


def test_a_stationary_series_is_recovered_by_default():
    rng, models = np.random.default_rng(0), [lk.ARIMA(1), lk.ARIMA(1, 1)]
    series = signal.lfilter([1], [1, -0.9], rng.normal(size=(20, 300)))[:, 100:]
    results = [lk.mimicry(x, models, n_replicates=60, rng=0) for x in series]
    assert results[0].draws.resample == "parametric"
    assert sum(r.best == "ARIMA(1,0,0)" for r in results) >= 16


def test_tail_p_keeps_a_true_model_that_is_nested_in_its_rival():
    rng, models = np.random.default_rng(0), [lk.ARIMA(1, 1), lk.ARIMA(2)]
    series = signal.lfilter([1], [1, -0.5], rng.normal(size=(20, 150))).cumsum(axis=1)
    results = [lk.mimicry(x, models, n_replicates=60, rng=0) for x in series]
    assert sum(r.tail_p["ARIMA(1,1,0)"] > 0.05 for r in results) >= 16


def test_unemployment_needs_differencing_in_any_unit():
    unemployment = sm.datasets.macrodata.load_pandas().data.unemp
    models = [lk.ARIMA(1), lk.ARIMA(1, 1)]
    a, b = (lk.mimicry(unemployment * k, models, n_replicates=100, rng=0) for k in (1, 1e-6))
    assert a.best == "ARIMA(1,1,0)"
    assert a.adequacy["ARIMA(1,0,0)"] < 0.05
    pd.testing.assert_frame_equal(a.summary().iloc[:, 1:], b.summary().iloc[:, 1:])


def test_each_row_of_a_recursion_is_its_own_filter():
    rng = np.random.default_rng(0)
    inputs, lags = rng.normal(size=(4, 30, 2)), rng.uniform(-0.5, 0.5, (4, 3))
    inputs[0] = np.nan
    expected = [signal.lfilter([1], [1, *a], x, axis=0) for x, a in zip(inputs, lags, strict=True)]
    assert recursion(inputs, lags) == pytest.approx(np.array(expected), nan_ok=True)


def test_a_regression_reports_its_refitted_coefficients():
    engel = sm.datasets.engel.load_pandas().data
    line = lk.lm("foodexp ~ income", engel)
    models = {"normal": line, "laplace": lk.Regression(line, errors="laplace")}
    fits = lk.mimicry(engel, models, n_replicates=20, rng=0).fits
    median_line = sm.QuantReg(engel["foodexp"], line.design_matrix).fit(p_tol=1e-10).params
    assert fits["normal"].params["coef"] == pytest.approx(line.coef.to_dict())
    assert list(fits["laplace"].params["coef"].values()) == pytest.approx(list(median_line), 1e-3)
