"""Adequacy has its size under every setting, and power against the usual faults."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import labkit as lk
from labkit.models.families.counts import Poisson
from labkit.models.families.frozen import Frozen
from labkit.simulation.checks import Checks, combined_p

R = np.random.default_rng


def table(rng, response, n=100):
    d = pd.DataFrame({"x": rng.uniform(0, 10, n), "z": rng.normal(size=n), "g": np.arange(n) % 2})
    return d.assign(y=response(d, rng))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.integers(1, 5), st.booleans())
def test_whichever_row_is_the_data_the_combination_rejects_at_most_its_share(seed, width, tied):
    misfits = R(seed).exponential(size=(40, width)).cumsum(axis=1) ** 3
    misfits = misfits.round(-1) if tied else misfits
    p = np.array([combined_p(np.roll(misfits, -row, axis=0)) for row in range(40)])
    assert np.sum(p <= 0.05) <= 2
    assert tied or np.sum(p <= 0.05) == 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"refit": False, "resample": "none"},
        {"statistic": "ks", "refit": False},
        {"statistic": np.std},
    ],
    ids=["default", "Allcroft-Glasbey", "not refitted", "summary"],
)
def test_size_and_power_under_every_setting(options):
    def adequacy(draw):
        samples = draw((100, 80))
        runs = (
            lk.mimicry(x, ["normal", "laplace"], n_replicates=39, rng=i, **options)
            for i, x in enumerate(samples)
        )
        return np.array([r.adequacy for r in runs])

    true = adequacy(lambda size: R(0).normal(size=size))[:, 0]
    assert np.mean(true <= 0.05) <= 0.1
    assert true.mean() > 0.4
    assert np.mean(adequacy(lambda size: R(1).lognormal(size=size)).max(axis=1) <= 0.05) > 0.9


def test_a_fault_in_the_lower_tail_of_skewed_data_is_seen_though_energy_ranks():
    """Simulated concentrations, of which the smallest crowd at two background levels."""
    logs = R(0).normal(0, 2, 300)
    for level in logs < -2, (logs > -2) & (logs < 0):
        logs[level] = logs[level].mean() + (logs[level] - logs[level].mean()) / 20
    x = np.exp(logs)
    r = lk.mimicry(x, ["lognormal", "gamma", "weibull"], n_replicates=199, rng=0)
    assert r.checks.loc["lognormal", "energy"] > 0.05
    assert r.verdict == "none fits"


def test_a_line_through_a_wave_and_a_line_in_noise_both_fail():
    rng, verdicts = R(0), []
    for _ in range(20):
        d = table(rng, lambda d, rng: d.x + 2 * np.sin(1.5 * d.x) + rng.normal(size=100))
        r = lk.mimicry(d, [lk.lm("y ~ x", d), lk.lm("y ~ z", d)], n_replicates=99, rng=rng)
        verdicts.append(r.verdict)
    assert verdicts == ["none fits"] * 20
    assert (r.checks["mean"] == 0.01).all()


@pytest.mark.parametrize(
    ("check", "fit", "response"),
    [
        ("mean", lambda d: lk.lm("y ~ x", d), lambda d, rng: rng.normal(d.x + d.x**2 / 8)),
        ("spread", lambda d: lk.lm("y ~ x", d), lambda d, rng: rng.normal(d.x, 0.5 + d.x / 4)),
        ("shape", lambda d: lk.lm("y ~ x", d), lambda d, rng: d.x + rng.exponential(size=100)),
        (
            "mean",
            lambda d: lk.lm("cbind(z, y) ~ x", d),
            lambda d, rng: rng.normal(np.abs(d.x - 5)),
        ),
        (
            "mean",
            lambda d: lk.glm("y ~ x", d, "binomial"),
            lambda d, rng: rng.random(100) < np.where(np.abs(d.x - 5) < 2.5, 0.85, 0.15),
        ),
        (
            "dispersion",
            lambda d: lk.glm("y ~ x", d, "poisson"),
            lambda d, rng: rng.poisson(np.exp(1 + d.x / 5) * rng.gamma(5, 0.2, 100)),
        ),
    ],
)
def test_a_regressions_default_test_names_its_fault(check, fit, response):
    d = table(R(0), response)
    test = lk.gof_test(d, fit(d), n_replicates=199, rng=0)
    assert test.p <= 0.02
    assert test[check].item() == test.checks[check] <= 0.01


def test_a_rivals_interaction_shows_what_a_model_lacks():
    d = table(R(0), lambda d, rng: rng.normal(d.z * (2 * d.g - 1)))
    r = lk.mimicry(d, [lk.lm(f, d) for f in ["y ~ z + g", "y ~ z * g"]], n_replicates=99, rng=0)
    assert (r.adequacy > 0.05).tolist() == [False, True]


@pytest.mark.parametrize(
    ("family", "response"),
    [
        ("gaussian", lambda d, rng: rng.normal(d.x + d.g)),
        ("poisson", lambda d, rng: rng.poisson(np.exp(d.x / 5 - 1))),
        ("binomial", lambda d, rng: rng.random(100) < 1 / (1 + np.exp(1 - d.x / 4))),
    ],
)
def test_a_true_regression_is_kept(family, response):
    rng = R(0)
    tables = [table(rng, response) for _ in range(80)]
    p = np.array(
        [lk.gof_test(d, lk.glm("y ~ x + g", d, family), n_replicates=39, rng=rng).p for d in tables]
    )
    assert np.mean(p <= 0.05) <= 0.11
    assert 0.4 < p.mean() < 0.62


@pytest.mark.parametrize(
    ("call", "fewest"),
    [
        (
            lambda x, n: lk.williams(x, "exponential", "lognormal", n_replicates=n, rng=0).p.min(),
            39,
        ),
        (
            lambda x, n: lk.simulated_cox(
                x, "exponential", "lognormal", n_replicates=n, rng=0
            ).p.min(),
            39,
        ),
        (
            lambda x, n: (
                lk.mimicry(x, ["exponential", "lognormal"], n_replicates=n, rng=0)
                .pairwise()
                .p.min()
            ),
            39,
        ),
        (
            lambda x, n: lk.mimicry(
                x, ["exponential", "lognormal"], n_replicates=n, rng=0
            ).adequacy.min(),
            19,
        ),
        (lambda x, n: lk.gof_test(x, "exponential", n_replicates=n, rng=0).p, 19),
        (
            lambda x, n: (
                lk.gof_test(x, "exponential", statistic=np.median, n_replicates=n, rng=0).p
            ),
            19,
        ),
        (
            lambda x, n: (
                lk.lrt(*(lk.fitdist(x, d) for d in ("exponential", "gamma")), n_replicates=n).p
            ),
            19,
        ),
    ],
)
def test_too_few_replicates_to_reject_are_refused_and_the_fewest_allowed_can(call, fewest):
    x = R(0).lognormal(0, 2, 500)
    with pytest.raises(lk.InputError, match=f"at least {fewest}"):
        call(x, fewest - 1)
    assert call(x, fewest) == 0.05


@np.errstate(divide="ignore")
def test_it_does_not_matter_which_outcome_is_called_a_success():
    d = table(R(0), lambda d, rng: 1 * (d.x / 3 + rng.logistic(size=len(d)) > 2))
    found = []
    for coded in d, d.assign(y=1 - d.y):
        fit = lk.glm("y ~ x + z", coded, "binomial")
        found.append(Checks.for_each([fit])[0].score(fit.model, fit.sample.batch, fit.estimates))
    assert found[0] == pytest.approx(found[1], rel=1e-5)


@np.errstate(divide="ignore")
def test_the_moments_of_a_count_are_those_of_its_step_of_the_normal():
    counts, law = np.array([0, 1, 3, 4, 9, 15]), stats.poisson(3.5)
    found = Frozen(Poisson(), (np.array([[3.5]]),)).quantile_residuals(counts[None]).moments()
    for moment, of in zip(found, (lambda z: z, abs, np.square), strict=True):
        ends = zip(*(stats.norm.isf(law.sf(k)) for k in (counts - 1, counts)), strict=True)
        expected = [stats.norm.expect(of, lb=low, ub=high, conditional=True) for low, high in ends]
        assert moment[0] == pytest.approx(expected, rel=1e-5)
