"""Averages and tables do the ordinary thing on ordinary data, and name what they leave out."""

import tracemalloc

import numpy as np
import pandas as pd
import polars
import pytest

import labkit as lk


@pytest.mark.parametrize(
    "fit_both",
    [
        lambda d: [lk.lm(f, d) for f in ["y ~ g", "y ~ g - 1"]],
        lambda d: [lk.lm(f, d) for f in ["y ~ x * g", "y ~ g + x:g"]],
        lambda d: [
            lk.lm("y ~ g", d),
            lk.lm("y ~ g + x", d.assign(g=pd.Categorical(d["g"], list("bac")))),
        ],
        lambda d: [lk.glm("count ~ x", d, "poisson", link=link) for link in ["log", "sqrt"]],
        lambda d: [lk.glm("y ~ x", d, family) for family in ["gaussian", "gamma"]],
    ],
    ids=["a mean and a contrast", "a slope and a contrast", "baselines", "links", "families"],
)
def test_predictions_are_averaged_where_coefficients_cannot_be(field, fit_both):
    models = fit_both(field)
    both = lk.average(models)
    expected = both.weights.to_numpy() @ [model.predict(field) for model in models]
    assert both.predict(field).tolist() == pytest.approx(expected)
    assert (both.predict_se(field) > 0).all()
    assert list(both.summary()) == ["weight"]
    with pytest.raises(lk.InputError, match=r"do not mean the same thing.*\.predict\(\)"):
        both.coef  # noqa: B018


def test_an_average_of_subsets_does_not_hold_every_design():
    def peak(predictors):
        data = pd.DataFrame(
            np.random.default_rng(0).normal(size=(4000, predictors + 1))
        ).add_prefix("x")
        table = lk.all_subsets("x0 ~ .", data)
        tracemalloc.start()
        both = lk.average(table)
        both.summary(), both.predict()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(8) < 3 * peak(4)  # sixteen times the models


@pytest.mark.parametrize(
    "method",
    [
        lambda a, b: lk.compare([a, b]),
        lambda a, b: lk.cross_validate([a, b], rng=0).summary(),
        lambda a, b: lk.lrt(a, b).summary(),
        lambda a, b: lk.anova(a, b),
        lambda a, b: lk.all_subsets(b),
        lambda a, b: lk.average([a, b]).summary(),
    ],
)
def test_a_power_that_was_dropped_as_aliased_is_named_with_a_remedy_that_works(method):
    years = np.arange(2000, 2025)
    data = {
        "year": years,
        "y": ((years - 2012) / 5) ** 3 + np.random.default_rng(0).normal(size=25),
    }
    line, cubic = (lk.lm(f"y ~ {t}", data) for t in ["year", "year + I(year^2) + I(year^3)"])
    assert "'I(year^3)' could not be told" in method(line, cubic).note
    assert "use poly()" in method(line, cubic).note
    assert "left out" not in method(line, lk.lm("y ~ poly(year, 3)", data)).note


ROUNDINGS = {
    "6 decimals": lambda x: x.round(6),
    "3 decimals": lambda x: x.round(3),
    "5 figures": np.vectorize(lambda x: float(f"{x:.5g}")),
    "single precision": lambda x: x.astype(np.float32),
}


@pytest.mark.parametrize("record", ROUNDINGS.values(), ids=ROUNDINGS)
@pytest.mark.parametrize("kind", ["shares", "log shape ratios"])
def test_rounding_error_is_not_fitted_as_a_response(record, kind):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([4, 2, 3, 5], 80)
    Y = shares if kind == "shares" else np.log(shares) - np.log(shares).mean(axis=1, keepdims=True)
    data = pd.DataFrame(record(Y), columns=list("abcd")).assign(x=rng.normal(size=80))
    with pytest.raises(lk.InputError, match="'d' is a combination of the others.*Leave it out"):
        lk.aic(lk.lm("cbind(a:d) ~ x", data))
    assert np.isfinite(lk.aic(lk.lm("cbind(a:c) ~ x", data)))


def test_responses_that_are_only_highly_correlated_are_fitted():
    rng = np.random.default_rng(0)
    left = rng.normal(200, 30, 80)
    data = {
        "left": left.round(),
        "right": (left + rng.normal(0, 1.5, 80)).round(),
        "rare": np.arange(80) < 3,
    }
    assert np.isfinite(lk.aic(lk.lm("cbind(left, right, rare) ~ 1", data)))


@pytest.mark.parametrize("name", ["Height (cm)", "pre-test", "% cover", "body mass", "2nd visit"])
def test_a_name_that_needs_back_ticks_is_named(field, name):
    data = field.rename(columns={"y": name})
    for formula in f"{name} ~ x", f"x ~ z + {name}":
        with pytest.raises(lk.InputError, match="back-ticks") as refusal:
            lk.lm(formula, data)
        spelling = str(refusal.value).partition("Write ")[2].removesuffix(".")
        assert lk.lm(formula.replace(name, spelling), data).n == 40


def test_a_polars_frame_is_taken(field):
    field.loc[3, "x"] = np.nan
    frame = polars.DataFrame({name: field[name].tolist() for name in field}).fill_nan(None)
    model = lk.lm("y ~ x * g", frame, weights=frame["w"])
    pd.testing.assert_series_equal(model.coef, lk.lm("y ~ x * g", field, weights="w").coef)
    assert lk.gof(frame, model) == lk.gof(None, model)
    assert lk.fitdist(frame["y"], "normal").coef["mean"] == pytest.approx(field["y"].mean())


def test_a_statistic_named_p_does_not_pass_for_a_p_value(field):
    def p(x):
        return x.max() * 1e-20

    test = lk.gof_test(field["y"], "normal", statistic=p, n_replicates=19, rng=0)
    assert list(test.summary()) == ["p (statistic)", "p"]
    assert "<1e-16" not in repr(test)


def test_a_stacked_or_joined_ranking_says_that_it_has_lost_its_models():
    table = lk.all_subsets("HS ~ SVL + Sex + Region", lk.datasets.snakes())
    stacked = pd.concat([table.head(2), table.tail(2)])
    for lost in stacked, table.join(pd.Series(1, table.index, name="extra")):
        with pytest.raises(lk.InputError, match="lost its models"):
            lk.average(lost)
    assert len(lk.average(table.loc[stacked.index]).weights) == 4
    assert len(stacked.plot().get_yticklabels()) == 4


def test_squared_error_needs_no_density_at_zero():
    d = pd.DataFrame({"g": list("abab") * 3, "y": [0, 4, 1, 9, 2, 5, 0, 7, 3, 8, 1, 6]})
    models = [lk.lm("y ~ g", d), lk.lm("sqrt(y) ~ g", d)]
    assert np.isfinite(lk.cross_validate(models, cv="loo").scores).all(axis=None)
    with pytest.raises(lk.InputError, match="no density"):
        lk.compare(models)


def test_a_lognormal_is_nested_in_a_regression_of_the_log():
    snakes = lk.datasets.snakes()
    flat, line = lk.fitdist(snakes.SVL, "lognormal"), lk.lm("log(SVL) ~ Region", snakes)
    expected = lk.lrt(lk.lm("log(SVL) ~ 1", snakes), line)
    assert lk.lrt(flat, line).p == pytest.approx(expected.p)
    with pytest.raises(lk.InputError, match="are nested"):
        lk.vuong_test(flat, line)
