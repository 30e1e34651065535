"""Comparisons that are not valid are refused, by every method, with the cause and the remedy."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import labkit as lk

METHODS = {
    "anova": lk.anova,
    "lrt": lk.lrt,
    "cox_test": lk.cox_test,
    "vuong_test": lk.vuong_test,
    "compare": lambda *models: lk.compare(models),
    "average": lambda *models: lk.average(models),
    "cross_validate": lambda *models: lk.cross_validate(models, cv=2),
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def poisson(formula, data, **options):
    return smf.glm(formula, data, family=sm.families.Poisson(), **options).fit()


@every_method
def test_different_rows(method, d):
    message = r"different rows \(6 and 5\): 'z' is missing in 1.*dropna\(subset=\['z'\]\)"
    with pytest.raises(lk.InputError, match=message):
        method(lk.lm("y ~ x", d), lk.lm("y ~ x + z", d))


@every_method
@pytest.mark.parametrize("index", [range(40), [7] * 40], ids=["plain", "repeated"])
def test_as_many_rows_and_the_same_values_but_not_the_same_rows(method, field, index):
    field.loc[0, "x"] = field.loc[1, "z"] = np.nan
    field.loc[[0, 1], "y"] = 5.0
    field.index = index
    with pytest.raises(lk.InputError, match=r"different rows \(39 and 39\)"):
        method(lk.lm("y ~ x", field), lk.lm("y ~ z", field))


@every_method
@pytest.mark.parametrize("response", ["y2", "I(y / w)", "sin(y)", "I((y - 6)^2)", "cbind(y, y2)"])
def test_another_response_or_an_unknown_transform(method, field, response):
    with pytest.raises(lk.InputError, match="different responses"):
        method(lk.lm("y ~ x", field), lk.lm(f"{response} ~ x + g", field))


@pytest.mark.parametrize("method", ["anova", "lrt", "cox_test", "average"])
def test_terms_and_coefficients_cannot_be_rescaled(method, field):
    with pytest.raises(lk.InputError, match="one scale|different scales"):
        METHODS[method](lk.lm("y ~ x", field), lk.lm("log(y) ~ x + g", field))


@pytest.mark.parametrize(
    ("response", "transform"),
    [
        ("log2(y)", np.log2),
        ("log10(y)", np.log10),
        ("log1p(y)", np.log1p),
        ("sqrt(y)", np.sqrt),
        ("I(log(1e-1 + y))", lambda y: np.log(y + 0.1)),
        ("log(`mass (g), wet`)", np.log),
        ("log(y + 0.5)", lambda y: np.log(y + 0.5)),
        ("log(2 * y, 3)", lambda y: np.log(2 * y) / np.log(3)),
        ("I(1 / y)", lambda y: 1 / y),
        ("I(y^0.25)", lambda y: y**0.25),
        ("I(y^(-1 / 3))", lambda y: y ** (-1 / 3)),
        ("I(y / 0.7)", lambda y: y / 0.7),
        ("log(20 - y)", lambda y: np.log(20 - y)),
        ("I((y^2 - 1) / 2)", lambda y: (y**2 - 1) / 2),
        ("I(-2^y)", lambda y: -(2**y)),
    ],
)
def test_jacobians_agree_with_a_numerical_density(field, response, transform):
    field["mass (g), wet"] = field["y"]
    model, step = lk.lm(f"{response} ~ x", field), 1e-5
    normal = stats.norm(model.fitted, np.sqrt(model.rss / model.n))
    mass = normal.cdf(transform(field["y"] + step)) - normal.cdf(transform(field["y"] - step))
    table = lk.compare({"transformed": model, "plain": lk.lm("y ~ x", field)})
    assert table["loglik"]["transformed"] == pytest.approx(np.log(abs(mass) / (2 * step)).sum())


def test_a_log_taken_beforehand_cannot_slip_in_beside_one_in_the_formula(field):
    field["logged"] = np.log(field["y"])
    with pytest.raises(lk.InputError, match="transformed outside its formula"):
        lk.compare([lk.lm(f"{y} ~ x", field) for y in ["log(y)", "logged", "y"]])


def test_a_square_root_of_zero_has_no_density(d):
    d["y"] -= 1
    with pytest.raises(lk.InputError, match="square root meets a zero"):
        lk.compare([lk.lm("y ~ x", d), lk.lm("sqrt(y) ~ x", d)])


@pytest.mark.parametrize(
    "method", [name for name in METHODS if name not in ("cross_validate", "cox_test")]
)
def test_a_density_against_a_probability_mass(method, field):
    with pytest.raises(lk.InputError, match="probability mass.*cross_validate"):
        METHODS[method](lk.lm("count ~ x", field), poisson("count ~ x + g", field))


def test_cross_validation_can_compare_a_density_with_a_mass(field):
    models = [lk.lm("count ~ x", field), poisson("count ~ x", field)]
    assert list(lk.cross_validate(models, rng=0).scores) == [
        "count ~ x (normal linear model)",
        "count ~ x (Poisson model with log link)",
    ]


def test_weights_that_count_rows_must_match(field):
    doubled = poisson("count ~ x", field, freq_weights=np.full(40, 2))
    with pytest.raises(lk.InputError, match="count their rows differently"):
        lk.compare([poisson("count ~ x", field), doubled])


def test_weights_that_set_variances_may_differ_but_are_not_nested(field):
    plain, weighted = lk.lm("y ~ x", field), lk.lm("y ~ x + g", field, weights="w")
    assert len(lk.compare([plain, weighted])) == 2
    with pytest.raises(lk.InputError, match="not nested: their weights differ"):
        lk.lrt(plain, weighted)


@pytest.mark.parametrize("test", [lk.anova, lk.lrt])
def test_nesting_is_judged_by_columns(test, field):
    with pytest.raises(lk.InputError, match="not nested.*compare.*cox_test"):
        test(lk.lm("y ~ x", field), lk.lm("y ~ g", field))
    with pytest.raises(lk.InputError, match="not nested"):  # the names alone would pass
        test(lk.lm("y ~ x", field), lk.lm("y ~ x + g", field.assign(x=field["z"])))
    with pytest.raises(lk.InputError, match="not nested"):
        test(lk.lm("y ~ x + offset(z)", field), lk.lm("y ~ x + g", field))
    with pytest.raises(lk.InputError, match="same model"):
        test(lk.lm("y ~ x + I(x^2)", field), lk.lm("y ~ poly(x, 2)", field))


@pytest.mark.parametrize("test", [lk.cox_test, lk.vuong_test])
def test_tests_for_non_nested_models_refuse_nested_ones(test, field):
    with pytest.raises(lk.InputError, match="are nested. Use lk.lrt"):
        test(lk.lm("y ~ x + g", field), lk.lm("y ~ I(2 * x)", field))


def test_nesting_survives_a_change_of_base_or_of_the_weights_unit(field):
    with pytest.raises(lk.InputError, match="are nested"):
        lk.vuong_test(lk.lm("log(y) ~ x", field), lk.lm("log10(y) ~ x + g", field))
    small = lk.lm("y ~ x", field, weights="w")
    same, tenfold = (lk.lm("y ~ x + g", field, weights=k * field["w"]) for k in (1, 10))
    assert lk.lrt(small, tenfold).p == pytest.approx(lk.lrt(small, same).p)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_differencing(field):
    level, differenced = (sm.tsa.ARIMA(field["y"], order=(1, d, 0)).fit() for d in (0, 1))
    for other in [level, lk.lm("y ~ 1", field)]:
        with pytest.raises(lk.InputError, match="different differencing.*mimicry"):
            lk.compare([differenced, other])
    white_noise = sm.tsa.ARIMA(field["y"], order=(0, 0, 0)).fit()
    table = lk.compare([white_noise, lk.lm("y ~ 1", field)])
    assert table["delta"].max() < 1e-5


def test_autoregressions_must_hold_back_the_same_rows(field):
    y = field["y"].to_numpy()
    with pytest.raises(lk.InputError, match=r"different rows \(39 and 38\).*hold_back"):
        lk.compare([sm.tsa.AutoReg(y, lags).fit() for lags in (1, 2)])
    by_hand = lk.lm("y ~ last", {"y": y[2:], "last": y[1:-1]})
    assert lk.compare([sm.tsa.AutoReg(y, 1, hold_back=2).fit(), by_hand])["delta"].max() < 1e-9


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_reml():
    firms = sm.datasets.grunfeld.load_pandas().data
    firms["capital"] /= 1000  # or the random slope does not converge

    def mixed(terms, reml=True, **options):
        return smf.mixedlm(f"invest ~ {terms}", firms, groups="firm", **options).fit(reml=reml)

    base = mixed("value")
    for other in [mixed("value + capital"), mixed("I(value / 10)"), mixed("value", reml=False)]:
        with pytest.raises(lk.InputError, match="REML.*reml=False"):
            lk.compare([base, other])
    assert sorted(lk.compare([base, mixed("value", re_formula="capital")])["n_params"]) == [4, 6]
    assert len(lk.compare([mixed("value", reml=False), lk.lm("invest ~ capital", firms)])) == 2


def test_shuffled_rows_can_be_ranked_but_not_paired(field):
    small, large = lk.lm("y ~ x", field), lk.lm("y ~ x + g", field.sample(frac=1, random_state=0))
    assert sorted(lk.compare([small, large])["aic"]) == sorted([lk.aic(small), lk.aic(large)])
    with pytest.raises(lk.InputError, match="different orders"):
        lk.lrt(small, large)
