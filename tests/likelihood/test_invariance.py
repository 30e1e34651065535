"""What cannot matter to a statsmodels fit must not change labkit's conclusion from it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import labkit as lk

pytestmark = pytest.mark.filterwarnings("ignore")
GDP = sm.datasets.macrodata.load_pandas().data["realgdp"]
FIRMS = sm.datasets.grunfeld.load_pandas().data
VOTERS = sm.datasets.anes96.load_pandas().data


@pytest.mark.parametrize("unit", [1e-6, 1, 1000])
def test_arima_is_ranked_as_in_r_in_any_unit(unit):
    orders = [(0, 1, 0), (1, 1, 0), (0, 1, 1), (2, 1, 0)]
    table = lk.compare({str(o): sm.tsa.ARIMA(GDP * unit, order=o).fit() for o in orders})
    deltas = table["delta"][list(map(str, orders))]
    assert deltas.tolist() == pytest.approx([129.62, 18.03, 71.74, 0], abs=0.02)


def constrained(series):
    model = sm.tsa.ARIMA(series, order=(1, 1, 1))
    return model.fit_constrained({"ma.L1": 0})


SERIES = {
    "drift": lambda y: sm.tsa.ARIMA(y, order=(1, 1, 0), trend="t").fit(),
    "stationary": lambda y: sm.tsa.ARIMA(y.diff().dropna(), order=(1, 0, 1)).fit(),
    "predictor": lambda y: sm.tsa.ARIMA(y, np.sin(y.index.to_numpy()), order=(1, 1, 0)).fit(),
    "seasonal": lambda y: sm.tsa.SARIMAX(y, order=(1, 1, 0), seasonal_order=(0, 1, 1, 4)).fit(
        disp=0
    ),
    "intercept": lambda y: sm.tsa.SARIMAX(y, order=(1, 1, 0), trend="c").fit(disp=0),
    "gaps": lambda y: sm.tsa.ARIMA(y.mask(y.index % 30 == 9), order=(1, 1, 0)).fit(),
    "autoregression": lambda y: sm.tsa.AutoReg(y, 2).fit(),
}


@pytest.mark.parametrize("name", SERIES)
def test_a_change_of_unit_moves_a_series_likelihood_by_its_jacobian(name):
    small, large = (lk.compare([SERIES[name](GDP * k)]) for k in (0.01, 1e4))
    n = small.submodel(small.index[0]).n
    assert small["loglik"].item() == pytest.approx(SERIES[name](GDP * 0.01).llf, abs=0.05)
    assert small["loglik"].item() - large["loglik"].item() == pytest.approx(
        n * np.log(1e6), abs=0.05
    )


@pytest.mark.parametrize(
    "options",
    [{"simple_differencing": True}, {"use_exact_diffuse": True}, {"concentrate_scale": True}, {}],
)
def test_ways_of_computing_one_arima_agree(options):
    other = (
        sm.tsa.SARIMAX(GDP, order=(1, 1, 0), **options).fit(disp=0) if options else constrained(GDP)
    )
    assert lk.compare([sm.tsa.ARIMA(GDP, order=(1, 1, 0)).fit(), other])["delta"].max() < 0.01


def test_coefficients_that_are_states_are_refused():
    model = sm.tsa.SARIMAX(GDP, np.sin(GDP.index.to_numpy()), order=(1, 1, 0), mle_regression=False)
    with pytest.raises(lk.InputError, match="mle_regression=True"):
        lk.aic(model.fit(disp=0))


@pytest.mark.parametrize("width", [5, 8])
def test_an_ordered_model_that_stopped_short_is_refused_and_the_remedy_works(width):
    columns = ["selfLR", "age", "educ", "income", "TVnews", "ClinLR", "DoleLR", "logpopul"][:width]
    model = OrderedModel(VOTERS["PID"], VOTERS[columns], distr="logit")
    stopped, finished = model.fit(disp=0), model.fit(method="bfgs", maxiter=1000, disp=0)
    assert stopped.llf < finished.llf - 1
    with pytest.raises(lk.InputError, match="not at its maximum.*maxiter=1000"):
        lk.aic(stopped)
    assert lk.aic(finished) == pytest.approx(finished.aic)


def test_a_fit_at_the_edge_of_its_range_is_not_mistaken_for_one_that_stopped_short(field):
    field["count"] = field["count"].clip(lower=(field.index > 1).astype(int))  # too few zeros
    inflated = sm.ZeroInflatedPoisson.from_formula("count ~ x", field).fit(disp=0, maxiter=500)
    assert lk.aic(inflated) == pytest.approx(
        lk.aic(lk.glm("count ~ x", field, "poisson")) + 2, abs=0.01
    )


def test_a_mixed_result_keeps_its_method_when_the_model_is_fitted_again():
    def model():
        return smf.mixedlm("invest ~ value", FIRMS, groups="firm")

    shared = model()
    reml, ml, _ = shared.fit(), shared.fit(reml=False), shared.fit()
    assert lk.aic(ml) == pytest.approx(-2 * model().fit(reml=False).llf + 8)
    shared.fit(reml=False)
    assert lk.aic(reml) == pytest.approx(-2 * model().fit().llf + 8)
    with pytest.raises(lk.InputError, match="REML"):
        lk.compare([reml, ml])


def test_a_mixed_model_away_from_its_maximum_is_refused():
    model = smf.mixedlm("invest ~ value", FIRMS, groups="firm")
    result = model.fit(np.array([0.01]), maxiter=1, method=["nm"])
    with pytest.raises(lk.InputError, match="not at its maximum"):
        lk.aic(result)


@pytest.mark.parametrize("family", [sm.families.Gamma, sm.families.InverseGaussian])
def test_weights_that_set_variances_keep_a_tests_size_at_any_scale(family):
    rng, weights, p = np.random.default_rng(0), 5.0 + np.arange(60) % 10, []
    link = sm.families.links.Log()
    for i in range(100):
        y = rng.gamma(weights, 1 / weights) if family is sm.families.Gamma else rng.wald(1, weights)
        d = pd.DataFrame({"y": y, "x": rng.normal(size=60)})
        scales = [1, 100] if i == 0 else [1]
        pairs = [
            [
                smf.glm(f, d, family=family(link), var_weights=k * weights).fit()
                for f in ["y ~ 1", "y ~ x"]
            ]
            for k in scales
        ]
        p.append(lk.lrt(*pairs[0]).p)
        assert lk.lrt(*pairs[-1]).p == pytest.approx(p[-1])
    assert np.mean(np.array(p) < 0.05) <= 0.11


TALLY = pd.DataFrame({"y": [0, 1, 0, 1], "g": list("aabb"), "count": [500, 500, 450, 550]})
EXPANDED = TALLY.loc[TALLY.index.repeat(TALLY["count"])]


def by_statsmodels(family, **options):
    def fit(formula, data, weights):
        counts = None if weights is None else data[weights]
        return smf.glm(formula, data, family=family, freq_weights=counts).fit(**options)

    return fit


@pytest.mark.parametrize(
    "fit",
    [
        by_statsmodels(sm.families.Binomial()),
        lambda formula, data, weights: lk.glm(formula, data, "binomial", weights=weights),
    ],
    ids=["statsmodels", "labkit"],
)
def test_a_tally_is_ranked_as_its_rows_written_out(fit):
    tallied = [fit(f, TALLY, "count") for f in ["y ~ 1", "y ~ g"]]
    written = [fit(f, EXPANDED, None) for f in ["y ~ 1", "y ~ g"]]
    table = lk.compare(tallied, criterion="bic")
    assert table["bic"].round(2).to_dict() == {"y ~ 1": 2775.19, "y ~ g": 2777.77}
    assert "stand for 2,000 observations" in table.note
    for method in [
        lambda models: lk.compare(models, criterion="aicc"),
        lambda models: lk.all_subsets(models[1], criterion="bic"),
        lambda models: lk.average(models).summary(),
        lk.anova,
    ]:
        np.testing.assert_allclose(method(tallied), method(written), rtol=1e-7)
    with pytest.raises(lk.InputError, match=r"data.loc\[data.index.repeat"):
        lk.cross_validate(tallied, cv=2)


def test_a_quasi_tally_has_the_dispersion_and_f_test_of_its_rows_written_out(field):
    fit, tally = (
        by_statsmodels(sm.families.Poisson(), scale="X2"),
        field.assign(k=1 + field.index % 3),
    )
    written = fit("count ~ x", tally.loc[tally.index.repeat(tally["k"])].reset_index(), None)
    np.testing.assert_allclose(lk.anova(fit("count ~ x", tally, "k")), lk.anova(written), rtol=1e-7)


def test_fractional_weights_of_counts_are_refused_and_the_remedy_ignores_their_scale(field):
    with pytest.raises(lk.InputError, match="not whole numbers.*quasipoisson"):
        lk.aic(
            smf.glm("count ~ x", field, family=sm.families.Poisson(), var_weights=field["w"]).fit()
        )
    tables = [
        lk.anova(lk.glm("count ~ x", field, "quasipoisson", weights=k * field["w"])) for k in (1, 9)
    ]
    assert tables[0]["p"]["x"] == pytest.approx(tables[1]["p"]["x"])


def test_a_glms_scale_is_its_own_whatever_the_model_was_fitted_with_later(field):
    model = smf.glm("y ~ x", field, family=sm.families.Gamma(sm.families.links.Log()))
    fixed, usual = model.fit(scale=2.0), model.fit()
    with pytest.raises(lk.InputError, match="without scale="):
        lk.aic(fixed)
    model.fit(scale=2.0)
    assert lk.aic(usual) == pytest.approx(lk.aic(lk.glm("y ~ x", field, "gamma", link="log")))


@pytest.mark.parametrize(
    "fit",
    [
        lambda f, d: smf.ols(f, d).fit(
            cov_type="cluster", cov_kwds={"groups": d["site"].factorize()[0]}
        ),
        lambda f, d: smf.ols(f, d).fit().get_robustcov_results("HC3"),
        lambda f, d: smf.poisson(f, d).fit(cov_type="HC0", disp=0),
        lambda f, d: smf.glm(f, d, family=sm.families.Poisson()).fit(cov_type="HC0"),
    ],
)
def test_robust_errors_are_never_replaced_by_classical_ones(field, fit):
    small, large, rival = (fit(f"count ~ {terms}", field) for terms in ["1", "x", "z"])
    best = lk.all_subsets(large).submodel("count ~ x")
    assert list(best.summary()) == ["estimate"]
    for call in [
        lambda: lk.anova(large),
        lambda: lk.anova(small, large),
        lambda: lk.lrt(small, large),
        lambda: lk.vuong_test(large, rival),
        lambda: lk.average([small, large]),
        best.confint,
        best.predict_se,
    ]:
        with pytest.raises(lk.InputError, match="cov_type=.*wald_test"):
            call()
    assert lk.cross_validate([small, large], rng=0).best == lk.compare([small, large]).index[0]


def test_rows_that_a_truncated_model_dropped_are_noticed(field):
    result = sm.TruncatedLFPoisson.from_formula("count ~ x", field).fit(disp=0)
    with pytest.raises(lk.InputError, match="Remove them from the data"):
        lk.aic(result)
    result = sm.TruncatedLFPoisson.from_formula("count ~ x", field.query("count > 0")).fit(disp=0)
    assert lk.aic(result) == pytest.approx(result.aic)
