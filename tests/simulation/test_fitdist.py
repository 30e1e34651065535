"""lk.fitdist beyond its agreement with R."""

import numpy as np
import pytest
from scipy import stats

import labkit as lk

X = np.random.default_rng(0).gamma(4, 2, 200)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_standard_errors_match_closed_forms_in_any_unit(unit):
    x, root_n = X * unit, np.sqrt(len(X))
    normal, exponential = lk.fitdist(x + 1000 * unit, "normal"), lk.fitdist(x, "exponential")
    assert normal.se.tolist() == pytest.approx(x.std() / root_n / np.sqrt([1, 2]), rel=1e-5)
    assert exponential.se["rate"] == pytest.approx(1 / x.mean() / root_n, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "law"), [("laplace", stats.laplace(3, 2)), ("genextreme", stats.genextreme(0, 3, 2))]
)
def test_standard_errors_are_the_spread_over_samples(name, law):
    batch, model = law.rvs((400, 300), random_state=0), lk.Distribution(name)
    with np.errstate(all="ignore"):
        spread = model.fit(batch).flat().std(axis=0)
    se = np.mean([lk.fitdist(x, name).se for x in batch[:5]], axis=0)
    assert se == pytest.approx(spread, rel=0.15)


@pytest.mark.parametrize(("x", "name"), [(X, "uniform"), ([3, 4, 4, 5, 4, 3], "negbinom")])
def test_an_estimate_on_the_edge_has_no_standard_error(x, name):
    fit = lk.fitdist(x, name)
    assert fit.se.isna().all()
    assert "no standard error" in fit.summary().note


def test_mimicrys_fits_can_be_ranked():
    names = ["gamma", "lognormal", "exponential"]
    table = lk.compare(lk.mimicry(X, names, n_replicates=100, rng=0).fits, criterion="aicc")
    loglik = stats.expon.logpdf(X, 0, X.mean()).sum()
    assert table["aicc"]["exponential"] == pytest.approx(-2 * loglik + 2 + 4 / 198)
    assert table.equals(lk.compare([lk.fitdist(X, name) for name in names], criterion="aicc"))


@pytest.mark.parametrize(("x", "name"), [(X, "gamma"), (X.round(), "negbinom"), (X, "kde")])
def test_the_q_q_plot_shows_the_fitted_quantiles(x, name):
    fit = lk.fitdist(x, name)
    figure = fit.plot()[0, 0].figure
    figure.canvas.draw()
    quantiles, observed = figure.axes[1].lines[0].get_data()
    shares = (np.arange(200) + 0.5) / 200
    assert observed.tolist() == pytest.approx(sorted(x))
    if name == "kde":
        assert fit.cdf(quantiles) == pytest.approx(shares, abs=1e-6)
    else:
        assert quantiles == pytest.approx(fit.ppf(shares), abs=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lk.fitdist("gamma", X), "data come first"),
        (lambda: lk.fitdist(X, "gama"), "Choose from 'gamma'"),
        (lambda: lk.compare(["gamma", "weibull"]), "lk.fitdist"),
        (lambda: lk.compare([lk.fitdist(X, "gamma"), lk.fitdist(X[1:], "t")]), "different rows"),
        (lambda: lk.compare([lk.fitdist(X, "gamma"), lk.fitdist(2 * X, "t")]), "different resp"),
        (lambda: lk.compare([lk.fitdist(X.round(), d) for d in ("poisson", "t")]), "mass"),
        (lambda: lk.compare([lk.fitdist(X, lk.ARIMA(p)) for p in (1, 2)]), "first 1 and 2 values"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(lk.InputError, match=message):
        call()
