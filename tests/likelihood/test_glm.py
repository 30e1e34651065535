"""lk.glm beyond its agreement with R: batches, simulation, and what it refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import labkit as lk
from labkit.models.adapter import as_fit

N = 80
X = np.linspace(-1, 1, N)
TRIALS = 1 + np.arange(N) % 9
WEIGHTS = 0.5 + np.arange(N) % 4
MEAN = np.exp(1.2 + 0.6 * X)
# A family's link and weights, and scipy's distribution for a given mean and parameters.
FAMILIES = {
    "poisson": ("log", None, lambda mean, p: stats.poisson(mean)),
    "negbinom": (
        "sqrt",
        None,
        lambda mean, p: stats.nbinom(p["theta"], 1 / (1 + mean / p["theta"])),
    ),
    "gamma": (
        "log",
        WEIGHTS,
        lambda mean, p: stats.gamma(WEIGHTS / p["dispersion"], 0, mean * p["dispersion"] / WEIGHTS),
    ),
    "inverse_gaussian": (
        "identity",
        None,
        lambda mean, p: stats.invgauss(mean * p["dispersion"], 0, 1 / p["dispersion"]),
    ),
    "gaussian": (
        "log",
        WEIGHTS,
        lambda mean, p: stats.norm(mean, np.sqrt(p["dispersion"] / WEIGHTS)),
    ),
}


def fit(family, y, formula="y ~ x"):
    link, weights, _ = FAMILIES[family]
    return lk.glm(formula, {"x": X, "y": y}, family, link=link, weights=weights)


def draw(family, seed):
    return FAMILIES[family][2](MEAN, {"theta": 2, "dispersion": 0.2}).rvs(random_state=seed)


def simulations(model, size):
    rng = np.random.default_rng(0)
    return model.model.simulate(model.estimates.repeat(size), model.sample, rng)


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(list(FAMILIES)), st.integers(0, 10**6))
def test_each_row_of_a_batch_is_fitted_as_it_would_be_alone(family, seed):
    model = fit(family, draw(family, seed))
    batch = simulations(model, 6)
    with np.errstate(all="ignore"):
        logliks = model.model.loglik(batch, model.model.fit(batch))
    assert logliks == pytest.approx([fit(family, y).loglik for y in batch], abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_generator_is_the_maximum_likelihood_fit_and_simulations_follow_it(family):
    y = draw(family, 1)
    model, law = fit(family, y), FAMILIES[family][2]

    def nll(log_factor):
        scaled = {k: v * np.exp(log_factor) for k, v in model.params.items() if k != "coef"}
        fitted = law(model.fitted.to_numpy(), scaled)
        return -(fitted.logpmf if hasattr(fitted.dist, "pmf") else fitted.logpdf)(y).sum()

    assert nll(0) <= optimize.minimize_scalar(nll, bounds=(-1, 1)).fun + 1e-8
    shares = (simulations(model, 4000) <= y).mean(axis=0)
    assert shares == pytest.approx(law(model.fitted.to_numpy(), model.params).cdf(y), abs=0.035)


def test_a_binomial_is_simulated_within_each_rows_trials():
    wins = np.random.default_rng(0).binomial(TRIALS, 1 / (1 + np.exp(-X)))
    model = lk.glm("cbind(w, l) ~ x", {"w": wins, "l": TRIALS - wins, "x": X}, "binomial")
    counts = simulations(model, 4000) * TRIALS
    assert counts == pytest.approx(counts.round())
    assert counts.var(axis=0) == pytest.approx(TRIALS * model.fitted * (1 - model.fitted), rel=0.15)


def test_quantile_residuals_lie_within_each_counts_step_and_are_normal():
    x = np.linspace(-2, 1, 3000)
    y = np.random.default_rng(0).poisson(np.exp(x))
    model = lk.glm("y ~ x", {"x": x, "y": y}, "poisson")
    u = stats.norm.cdf(lk.gof_test(None, model, n_replicates=100, rng=0).fit.residuals)
    assert np.all(stats.poisson.cdf(y - 1, model.fitted) <= u)
    assert np.all(u <= stats.poisson.cdf(y, model.fitted))
    assert stats.kstest(u, "uniform").pvalue > 0.1


@pytest.mark.parametrize("truth", ["poisson", "negbinom"])
def test_poisson_against_negative_binomial_is_one_call(truth):
    data = {"x": X, "y": draw(truth, 2)}
    models = {family: lk.glm("y ~ x", data, family) for family in ["poisson", "negbinom"]}
    r = lk.mimicry(data, models, rng=0)
    assert (r.best, r.draws.resample) == (truth, "parametric")
    assert (r.adequacy["poisson"] > 0.05) == (truth == "poisson")
    assert (r.counts.kept == 500).all()
    pd.testing.assert_frame_equal(lk.compare(r.fits), lk.compare(models))


def test_the_scale_of_a_gammas_weights_does_not_change_a_test():
    data = {"x": X, "y": draw("gamma", 3), "z": np.cos(np.arange(N))}

    def p(factor):
        formulas = ["y ~ x", "y ~ x + z"]
        return lk.lrt(*(lk.glm(f, data, "gamma", weights=factor * WEIGHTS) for f in formulas)).p

    assert p(10) == pytest.approx(p(0.1))


def test_a_summary_names_its_test_and_survives_pickling():
    assert list(fit("poisson", draw("poisson", 0)).summary()) == ["estimate", "se", "z", "p"]
    model = fit("gamma", draw("gamma", 0))
    assert list(model.summary()) == ["estimate", "se", "t", "p"]
    assert repr(pickle.loads(pickle.dumps(model))) == repr(model)


def test_a_summary_says_which_label_is_the_success(field):
    field["fate"] = np.where(field["y"] > 6, "lived", "died")
    model = lk.glm("fate ~ x", field, "binomial")
    assert model.coef["x"] > 0
    assert "probability of 'lived'" in model.summary().note


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("count ~ x", {"family": "poison"}, "Choose from 'poisson'"),
        ("count ~ x", {"family": sm.families.Poisson()}, "as text"),
        ("count ~ x", {"family": "poisson", "link": "logit"}, "Choose from 'log'"),
        ("x ~ z", {"family": "poisson"}, "counts from 0 up, but row 1 has -0.5"),
        ("y ~ x", {"family": "negbinom"}, "whole counts.*offset"),
        ("count ~ x", {"family": "gamma"}, "must be positive"),
        ("count ~ x", {"family": "binomial"}, r"cbind\(successes, failures\)"),
        ("I(w / 2) ~ x", {"family": "binomial"}, "numbers of trials as weights"),
        ("g ~ x", {"family": "binomial"}, r'two outcomes.*I\(g == "c"\)'),
        ("cbind(count, 3 - count) ~ x", {"family": "binomial"}, "cannot be negative"),
        ("cbind(y, y2) ~ x", {"family": "gamma"}, "one response"),
        ("g ~ x", {"family": "poisson"}, "must hold numbers"),
        ("count ~ x - 1", {"family": "poisson", "link": "identity"}, "usual link"),
    ],
)
def test_refusals(field, formula, options, message):
    with pytest.raises(lk.InputError, match=message):
        lk.glm(formula, field, **options)


OTHERS = {
    "nb1": lambda y, X: sm.NegativeBinomial(y, X, loglike_method="nb1"),
    "nbp": lambda y, X: sm.NegativeBinomialP(y, X, p=1, exposure=WEIGHTS),
    "generalised": lambda y, X: sm.GeneralizedPoisson(y, X, p=2),
    "zip": lambda y, X: sm.ZeroInflatedPoisson(y, X, exog_infl=X, inflation="probit"),
    "zinb": lambda y, X: sm.ZeroInflatedNegativeBinomialP(y, X, offset=X[:, 1]),
    "truncated": lambda y, X: sm.TruncatedLFPoisson(y + 2, X, truncation=1),
    "ordered": lambda y, X: OrderedModel(np.minimum(y, 3), X[:, 1:], distr="logit"),
    "multinomial": lambda y, X: sm.MNLogit(np.minimum(y, 2), X),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OTHERS)
def test_other_discrete_results_keep_their_options_when_refitted_and_simulated(name):
    y = draw("negbinom", 4) * (np.arange(N) % 5 > 0)
    result = OTHERS[name](y, sm.add_constant(X)).fit(method="bfgs", maxiter=500, disp=0)
    model = as_fit(result)
    assert model.loglik == pytest.approx(result.llf)
    refitted = model.model.fit(model.sample.batch)
    assert model.model.loglik(model.sample.batch, refitted) == pytest.approx(result.llf, abs=1e-3)
    shares = (simulations(model, 1000) == model.sample.y).mean(axis=0)
    assert shares == pytest.approx(np.exp(model.pointwise_loglik), abs=0.06)
