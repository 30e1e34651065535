"""statsmodels results behave as the same model fitted by `lm` or counted by R."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import labkit as lk


def same_table(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_arrays_mix_with_lm(field):
    arrays = sm.OLS(field["y"].to_numpy(), sm.add_constant(field[["x", "z"]].to_numpy())).fit()
    small, large = lk.lm("y ~ x", field), lk.lm("y ~ x + z", field)
    same_table(lk.anova(small, arrays), lk.anova(small, large))
    same_table(lk.anova(arrays), lk.anova(large))
    same_table(*(lk.cross_validate([model], rng=0).scores for model in (arrays, large)))


def test_unnamed_columns_are_not_averaged_as_one(field):
    models = [sm.OLS(field["y"], sm.add_constant(field[name].to_numpy())).fit() for name in "xz"]
    with pytest.raises(lk.InputError, match="'x1' belongs to a different column"):
        lk.average(models).confint()


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("x * C(g, Sum)", "x * g"),
        ("C(g, Treatment('b')) + Q('z')", "g + z"),
        ("bs(x, df=4) + center(z)", "bs(x, 4) + z"),
        ("I(x**2) + np.log(w)", "I(x^2) + log(w)"),
    ],
)
def test_patsy_formulas_give_rs_tables_and_honest_cross_validation(field, theirs, ours):
    field.loc[3, ["x", "z"]] = np.nan
    field = field.dropna() if "bs(" in theirs else field
    models = [smf.ols(f"y ~ {theirs}", field).fit(), lk.lm(f"y ~ {ours}", field)]
    same_table(*(lk.anova(model, ss_type=3) for model in models))
    same_table(*lk.cross_validate(models, rng=0).scores.to_numpy().T)


def test_a_formula_that_only_statsmodels_can_read_is_ranked_but_not_refitted(field):
    model = smf.ols("y ~ cr(x, df=3) - 1", field).fit()
    assert lk.aic(model) == pytest.approx(model.aic + 2)
    assert lk.lrt(lk.lm("y ~ x", field), model).df == 1
    for method in [lk.anova, lk.all_subsets, lambda m: lk.cross_validate([m])]:
        with pytest.raises(lk.InputError, match="cannot rebuild the design"):
            method(model)


def test_zero_weights_drop_rows(field):
    field.loc[[2, 9], "w"] = 0
    with np.errstate(divide="ignore"):
        model = smf.wls("y ~ x + g", field, weights=field["w"]).fit()
    assert lk.bic(model) == pytest.approx(lk.bic(lk.lm("y ~ x + g", field, weights="w")))


def test_a_group_of_zero_counts(field):
    field.loc[field["g"] == "a", "count"] = 0
    model = smf.glm("count ~ g + x", field, family=sm.families.Poisson()).fit()
    assert lk.aic(model) == pytest.approx(model.aic, abs=1e-6)


def test_negative_binomial_refits_its_dispersion_in_each_split():
    data = sm.datasets.randhie.load_pandas().data.iloc[::100].reset_index(drop=True)
    train, test = np.arange(150), np.arange(150, len(data))

    def fit(rows):
        return smf.negativebinomial("mdvis ~ disea", rows).fit(disp=0, gtol=1e-8, maxiter=200)

    expected = np.mean((data["mdvis"][test] - fit(data.iloc[train]).predict(data.iloc[test])) ** 2)
    result = lk.cross_validate([fit(data)], cv=[(train, test)])
    assert result.scores.iloc[0, 0] == pytest.approx(expected, rel=1e-6)


def test_other_discrete_models_have_likelihood_ratio_tests():
    voters = sm.datasets.anes96.load_pandas().data
    null, age, school = (
        smf.mnlogit(f"PID ~ {t}", voters).fit(disp=0) for t in ["1", "age", "educ"]
    )
    test = lk.lrt(null, age)
    assert (test.statistic, test.df) == (pytest.approx(age.llr, rel=1e-5), 6)
    chosen = [np.log(m.predict()[np.arange(944), voters["PID"].astype(int)]) for m in (age, school)]
    difference = pd.Series(chosen[0] - chosen[1])
    assert lk.vuong_test(age, school).statistic == pytest.approx(
        difference.mean() / difference.sem()
    )
    with pytest.raises(lk.InputError, match="needs a mean.*score=.log."):
        lk.cross_validate([age])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: smf.ols("y ~ x", d), r"Call its \.fit\(\)"),
        (lambda d: "y ~ x", "Fit one with lk.lm"),
        (lambda d: smf.rlm("y ~ x", d).fit(), "RLM"),
        (lambda d: smf.gee("y ~ x", "site", d).fit(), "GEE"),
        (lambda d: smf.ols("y ~ x", d).fit_regularized(alpha=1), "penalised"),
        (lambda d: smf.glm("y ~ x + z", d).fit_constrained("z = 1"), "constrained"),
        (lambda d: smf.glm("y ~ x", d, family=sm.families.Tweedie()).fit(), "Tweedie"),
        (lambda d: smf.glm("y ~ x", d, family=sm.families.Poisson()).fit(), "not whole numbers"),
        (lambda d: smf.glm("count ~ x", d, family=sm.families.Poisson()).fit(scale="X2"), "scale"),
    ],
)
def test_results_without_an_aic_are_refused(field, make, message):
    with pytest.raises(lk.InputError, match=message):
        lk.aic(make(field))


@pytest.mark.filterwarnings("ignore")
def test_separated_outcomes_do_not_leak_into_cross_validation():
    data = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, 20, 21, 22], "y": [0] * 6 + [1] * 4})
    model = smf.glm("y ~ x", data, family=sm.families.Binomial()).fit()
    scores = lk.cross_validate([model], cv="loo").scores.iloc[:, 0]
    assert scores[6] == pytest.approx(1)  # without it, the gap puts x = 7 among the zeros


def test_a_table_changed_after_fitting_is_noticed(field):
    model = smf.ols("y ~ x * g", field).fit()
    field["x"] *= 10
    assert lk.aic(model) == pytest.approx(model.aic + 2)
    with pytest.raises(lk.InputError, match="table has changed"):
        lk.average([model])


@pytest.mark.filterwarnings("ignore")
def test_models_that_are_not_refitted_are_counted_by_rank_and_must_have_converged(field):
    field["twice"] = 2 * field["x"]
    small, aliased = (
        sm.ZeroInflatedPoisson.from_formula(f"count ~ {terms}", field).fit(disp=0, maxiter=500)
        for terms in ["1", "x + twice"]
    )
    assert lk.lrt(small, aliased).df == 1
    stopped = sm.ZeroInflatedPoisson.from_formula("count ~ x", field).fit(disp=0, maxiter=1)
    moments = sm.tsa.ARIMA(field["y"], order=(1, 0, 0)).fit(method="yule_walker")
    for model in (stopped, moments):
        with pytest.raises(lk.InputError, match="not at its maximum likelihood"):
            lk.aic(model)


@pytest.mark.filterwarnings("ignore")
def test_a_mixed_model_counts_only_its_free_parameters(field):
    free = sm.regression.mixed_linear_model.MixedLMParams.from_components(np.ones(2), np.eye(2))
    firms = sm.datasets.grunfeld.load_pandas().data.assign(value=lambda d: d["value"] / 1000)
    model = smf.mixedlm("invest ~ value", firms, groups="firm", re_formula="value").fit(free=free)
    assert lk.compare([model])["n_params"].item() == 5
