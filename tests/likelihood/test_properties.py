"""What must hold for any data."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import labkit as lk

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32 - 1)
terms = st.sampled_from(["x + a", "a * x", "a * b + x", "a / b", "poly(x, 2) + b", "ns(x, 2) * b"])
responses = st.sampled_from(["y", "cbind(y, y2)"])
ss_types = st.sampled_from([1, 2, 3])


def simulate(seed, n=36):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "y", "y2"])
    cells = np.r_[np.tile(np.arange(6), 3), rng.integers(0, 6, n - 18)]  # unbalanced, never empty
    return frame.assign(a=np.array(list("pqr"))[cells % 3], b=np.array(list("uv"))[cells // 3])


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-10)


@quick
@given(seeds, responses, terms, ss_types)
def test_row_order_and_level_names_do_not_matter(seed, response, right, ss_type):
    data = simulate(seed)
    other = data.sample(frac=1, random_state=seed).replace({"p": "z", "u": "w"})
    a, b = (lk.lm(f"{response} ~ {right}", frame) for frame in (data, other))
    close(lk.anova(a, ss_type=ss_type), lk.anova(b, ss_type=ss_type))
    close(lk.aicc(a), lk.aicc(b))
    close(a.fitted, b.fitted.sort_index())


@quick
@given(seeds, responses, terms, st.integers(-9, 9), st.integers(-9, 9))
def test_units_move_every_likelihood_alike(seed, response, right, x_power, y_power):
    data = simulate(seed)
    other = data.assign(x=data["x"] * 10.0**x_power, y=data["y"] * 10.0**y_power)
    a, b = (lk.lm(f"{response} ~ {right}", frame) for frame in (data, other))
    close(lk.anova(a)["p"], lk.anova(b)["p"])
    close(a.loglik - b.loglik, 36 * y_power * np.log(10))
    close(lk.all_subsets(a)["delta"], lk.all_subsets(b)["delta"])


@quick
@given(seeds, terms, ss_types, st.sampled_from(["pillai", "wilks", "hotelling", "roy"]))
def test_one_response_is_a_case_of_many(seed, right, ss_type, test):
    data = simulate(seed)
    one, bound, two = (lk.lm(f"{y} ~ {right}", data) for y in ["y", "cbind(y)", "cbind(y, y2)"])
    many_tests = lk.anova(bound, ss_type=ss_type, test=test)
    close(many_tests[["F", "p"]], lk.anova(one, ss_type=ss_type)[["F", "p"]])
    close(two.summary().loc["y"], one.summary())


@quick
@given(seeds, responses, terms, st.sampled_from(["aic", "aicc", "bic"]))
def test_all_subsets_agrees_with_fitting_each(seed, response, right, criterion):
    data = simulate(seed)
    table = lk.all_subsets(f"{response} ~ {right}", data, criterion=criterion)
    refitted = lk.compare([lk.lm(formula, data) for formula in table.index], criterion=criterion)
    close(table, refitted)


@quick
@given(seeds, terms)
def test_an_average_of_many_responses_averages_each(seed, right):
    data = simulate(seed)
    small, large = (lk.lm(f"cbind(y, y2) ~ {r}", data) for r in ["1", right])
    both = lk.average([small, large])
    weight = both.weights.iloc[1]
    close(both.predict(data), large.design_matrix @ both.coef)
    close(both.coef.iloc[1:], weight * large.coef.iloc[1:])
    variance = weight * large.se**2 + weight * (1 - weight) * large.coef**2
    close(both.se.iloc[1:] ** 2, variance.iloc[1:])
    assert both.aic >= lk.aic(large) - 1e-9


@quick
@given(seeds)
def test_vuong_agrees_with_normal_densities(seed):
    data = simulate(seed).assign(w=np.linspace(1, 3, 36))
    a, b = lk.lm("y ~ x", data, weights="w"), lk.lm("y ~ a", data)
    difference = stats.norm.logpdf(a.residuals, scale=np.sqrt(a.rss / 36 / data["w"]))
    difference -= stats.norm.logpdf(b.residuals, scale=np.sqrt(b.rss / 36))
    close(lk.vuong_test(a, b).statistic, difference.mean() / stats.sem(difference))


def test_rows_beyond_one_block_agree_with_numpy():
    data = simulate(0, n=20_000).assign(w=np.linspace(1, 3, 20_000))
    model = lk.lm("y ~ a * x", data, weights="w")
    root = np.sqrt(data["w"].to_numpy())
    X = model.design_matrix.to_numpy() * root[:, None]
    close(model.coef, np.linalg.lstsq(X, data["y"] * root)[0])
