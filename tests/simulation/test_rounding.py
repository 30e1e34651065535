"""A rounded value is an interval: in the fit, in the simulations and in the statistic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import labkit as lk
from labkit.models.grid import DIRECTIONS, find_grid

R = np.random.default_rng


def rejections(samples, model, **options):
    """How many samples are rejected at 5%. The model may be a function of the sample."""
    tests = (
        lk.gof_test(x, model(x) if callable(model) else model, n_replicates=39, rng=i, **options)
        for i, x in enumerate(samples)
    )
    return sum(test.p <= 0.05 for test in tests)


@pytest.mark.parametrize(
    ("data", "step", "origin"),
    [
        ([0.1, 0.1 + 0.2, 0.3, 0.4, 0.9], 0.1, 0),
        (np.float32([20.1, 20.3, 20.3, 20.6]), 0.1, 0),
        ([2.5, 7.5, 7.5, 12.5, 22.5], 5, 2.5),
        ([3, 10, 250], 1, 0),
        ([10, 12, 12, 10], 2, 0),
        ([0, 0.131, 2.5, 0.74], 0.001, 0),
        (np.array([1, 2, 2, 5]) * 2.54e-9, 2.54e-9, 0),
    ],
)
def test_the_grid_is_found(data, step, origin):
    grid = find_grid(data, "auto")
    assert (grid.step, abs(grid.origin)) == pytest.approx((step, origin), rel=1e-4, abs=0)


def test_unrounded_data_have_no_grid_even_with_repeats():
    x = R(1).exponential(size=60)
    assert find_grid(np.append(x, x[:5]), "auto") is None


def test_favourite_values_are_not_taken_for_a_step():
    """Simulated servings, heaped as those in fitdistrplus's groundbeef are."""
    favourites = [20, 24, 25, 30, 40, 50, 51, 60, 65, 75, 80, 100, 105, 130, 150, 200]
    servings = np.append(R(0).choice(favourites, 250), [11.5, 17, 42.5])
    assert "in steps of 0.5" in lk.mimicry(servings, ["gamma", "weibull"], rng=0).summary().note


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.floats(0.05, 3), st.sampled_from(list(DIRECTIONS)), st.booleans())
def test_a_value_lies_in_the_interval_of_its_record_and_any_step_reported_is_real(
    seed, step, direction, logged
):
    rng = R(seed)
    data = step * np.ceil(rng.gamma(4, 2, 150) / step)
    data = np.log(data) if logged else data
    grid, below = find_grid(data, "auto"), DIRECTIONS[direction]
    if grid and grid.is_exact:
        steps = (data - grid.origin) / grid.step
        assert steps == pytest.approx(steps.round(), abs=0.01)
    if grid:
        x = rng.uniform(1e-9, 2 * data.max(), 200)
        lowest, highest = grid.interval(grid.round(x, below), below)
        assert np.all((lowest - 1e-9 <= x) & (x <= highest + 1e-9))


@pytest.mark.parametrize(
    ("name", "law", "rounding", "record", "below"),
    [
        ("normal", lambda p: stats.norm(*p), "nearest", np.round, 0.5),
        ("gamma", lambda p: stats.gamma(p[0], 0, p[1]), "down", np.floor, 0),
        ("lognormal", lambda p: stats.lognorm(p[0], 0, p[1]), "up", np.ceil, 1),
    ],
)
def test_the_fit_maximises_the_probability_of_the_intervals(name, law, rounding, record, below):
    x = record(law([1.2, 1.1]).rvs(300, random_state=0))

    def nll(p):
        return -np.log(np.diff(law(p).cdf([x - below, x - below + 1]), axis=0)).sum()

    best = optimize.minimize(nll, [1.2, 1.1], method="Nelder-Mead", tol=1e-7)
    fit = lk.gof_test(x, name, rounding=rounding, n_replicates=19, rng=0).fit
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-3)
    assert fit.params["scale"] == pytest.approx(best.x[1], rel=5e-3)


@pytest.mark.parametrize(("sd", "n"), [(1, 2000), (0.5, 200)])
def test_coarse_rounding_does_not_reject_the_truth(sd, n):
    samples = np.round(R(0).normal(10.3, sd, (40, n)))
    assert rejections(samples, "normal") <= 6
    assert rejections(samples, "normal", rounding=None) == 40


def test_coarse_rounding_still_rejects_a_wrong_model():
    assert rejections(np.round(R(0).laplace(10.3, 0.7, (20, 2000))), "normal") == 20


@pytest.mark.parametrize("record", [np.floor, np.ceil, np.round])
def test_any_direction_keeps_the_truth(record):
    assert rejections(record(R(0).exponential(4, (40, 300))), "exponential") <= 6


def test_the_printout_asks_for_a_direction_that_matters_and_takes_the_answer():
    ages = np.floor(R(0).exponential(4, 300))
    r = lk.mimicry(ages, ["exponential", "lognormal"], n_replicates=100, rng=0)
    assert (r.best, r.verdict) == ("exponential", "selected")
    assert "rounded down for 'exponential'" in r.summary().note
    assert "Which way" in r.summary().note
    tests = [
        lk.gof_test(ages, "exponential", rounding=way, rng=0, n_replicates=199)
        for way in ("down", "nearest", (1, "down"))
    ]
    assert tests[0].p == tests[2].p > 0.05 > tests[1].p
    assert "Which way" not in tests[0].summary().note


def test_durations_of_at_least_one_step():
    days = np.maximum(1, np.round(R(0).gamma(1.5, 2, 1000)))
    r = lk.mimicry(days, ["gamma", "lognormal", "weibull"], n_replicates=60, rng=0)
    assert r.adequacy["gamma"] > 0.05 > r.adequacy["lognormal"]
    assert (r.counts.kept == 60).all()


@pytest.mark.parametrize("name", ["exponential", "gamma"])
def test_a_rounded_zero_is_a_small_value(name):
    samples = [R(seed).exponential(size=100).round(2) for seed in range(60)]
    with_zero = [x for x in samples if x.min() == 0]
    assert len(with_zero) > 15 and rejections(with_zero, name) <= 4


def test_so_it_is_for_a_model_that_was_fitted_beforehand():
    x = np.append(R(0).exponential(50, 100).round(2), 0)
    models = "exponential", lk.fitdist(x, "exponential")
    by_name, fitted = (lk.gof_test(x, model, n_replicates=99, rng=0) for model in models)
    assert fitted.statistic == pytest.approx(by_name.statistic, rel=0.01)


def test_a_few_ties_on_a_fine_grid_do_not_invent_a_coarser_one():
    samples = [0.5 * R(seed).laplace(10, 2, 20).round() for seed in range(500)]
    assert sum(not find_grid(x, "auto").is_exact for x in samples) <= 5


def test_rounding_is_to_the_nearest_unless_the_printout_says_otherwise():
    tests = [
        lk.gof_test(R(seed).gamma(4, 0.6, 150).round(), "gamma", n_replicates=19, rng=0)
        for seed in range(20)
    ]
    nearest = [test.fit.estimates["below"].item() == DIRECTIONS["nearest"] for test in tests]
    assert sum(nearest) >= 17
    assert nearest == ["Which way" not in " ".join(str(test).split()) for test in tests]


def test_two_values_do_not_pass_as_a_rounded_normal():
    smokes = np.arange(100) % 3 // 2
    with pytest.raises(lk.InputError, match="only two values"):
        lk.gof_test(smokes, "normal")
    assert lk.gof_test(smokes, "normal", rounding=None, n_replicates=99, rng=0).p == 0.01


def test_beside_a_density_the_likelihood_of_intervals_is_on_its_scale():
    x = R(0).normal(1, 0.12, 200).round(1)
    r = lk.mimicry(x, ["normal", lk.ARIMA(1)], n_replicates=30, rng=0)
    assert r.observed["normal"] == pytest.approx(-lk.fitdist(x, "normal").loglik, abs=0.5)


def test_gof_can_score_as_gof_test_does():
    x = R(1).gamma(4, 1.5, 150).round()
    test = lk.gof_test(x, "gamma", n_replicates=19, rng=0)
    assert lk.gof(x, "gamma", statistic="ad", rounding="auto") == pytest.approx(test.statistic)


@pytest.mark.parametrize(
    "record",
    [
        lambda z: np.log(np.exp(2 + 0.3 * z).round()),
        lambda z: (2.54 * (66 + 3 * z).round()).round(1),
        lambda z: (2.54 * (66 + 3 * z).round()).round(),
        lambda z: np.log10(np.exp(2 + 0.3 * z).round()).round(3),
        lambda z: np.append((66 + 3 * z).round(), 65.5),
    ],
    ids=[
        "logged",
        "inches to centimetres",
        "to whole ones",
        "logs to three places",
        "a stray half",
    ],
)
def test_a_hidden_grid_keeps_the_truth_and_rejects_a_wrong_model(record):
    rng = R(0)
    assert rejections(map(record, rng.normal(size=(40, 200))), "normal") <= 6
    assert rejections(map(record, rng.exponential(size=(20, 200))), "normal") >= 18


@pytest.mark.parametrize(
    ("fit", "draw"),
    [
        (lambda d: lk.lm("y ~ g", d), lambda g, rng: rng.normal(3.3 + g, 0.6)),
        (lambda d: lk.lm("log(y) ~ g", d), lambda g, rng: rng.lognormal(1.5 + g / 3, 0.25)),
        (lambda d: lk.glm("y ~ g", d, "gamma"), lambda g, rng: rng.gamma(30, (4 + g) / 30)),
    ],
    ids=["lm", "logged", "gamma"],
)
def test_a_regression_on_groups_keeps_the_truth(fit, draw):
    rng, g = R(0), np.arange(600) % 2
    tables = [{"g": g, "y": draw(g, rng).round()} for _ in range(20)]
    assert rejections(tables, fit) <= 4


def test_counts_do_not_reject_the_truth():
    assert rejections(R(0).poisson(3, (40, 100)), "poisson") <= 6


def test_a_model_that_cannot_allow_for_coarse_rounding_is_refused_with_a_remedy():
    def own(record):
        return lk.Candidate(
            "own",
            fit=lambda x: stats.norm(x.mean(), x.std()),
            simulate=lambda fitted, x, rng: record(fitted.rvs(len(x), random_state=rng)),
        )

    x = np.round(R(0).normal(10.3, 1, 2000))
    with pytest.raises(lk.InputError, match="too coarsely.*rounding=None"):
        lk.gof_test(x, own(np.array))
    assert len(lk.gof_test(x, own(np.round), rounding=None, n_replicates=19).simulated) == 19


def test_a_t_is_fitted_though_most_of_its_rounded_values_tie():
    x = np.repeat([-1.0, 0, 1], [3, 25, 2])
    with pytest.raises(lk.InputError, match="no maximum"):
        lk.fitdist(x, "t")
    test = lk.gof_test(x, "t", n_replicates=99, rng=0)
    assert test.p > 0.05 and len(test.simulated) > 90
