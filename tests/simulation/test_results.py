"""Classifiers, verdicts and the tests that are cases of the engine."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

import labkit as lk
from labkit.simulation import classifiers

X = np.random.default_rng(1).exponential(size=100)
PAPER = ["exponential", "lognormal", "chi2"]


@pytest.fixture(scope="module")
def r():
    return lk.mimicry(X, PAPER, rng=0)


@pytest.mark.parametrize("log", [False, True])
def test_classifiers_and_components_match_scikit_learn(r, log):
    points = np.vstack([r.observed, r.simulated])
    points, labels = np.log(points) if log else points, np.repeat([0, 1, 2], 500)
    for method, peer in ("lda", LinearDiscriminantAnalysis), ("qda", QuadraticDiscriminantAnalysis):
        expected = peer().fit(points[1:], labels).predict_proba(points[:1])[0]
        assert r.classify(method, log=log).tolist() == pytest.approx(expected, abs=1e-3)
    white = PCA(whiten=True).fit(points[1:]).transform(points)
    neighbours = KNeighborsClassifier(39).fit(white[1:], labels).predict_proba(white[:1])[0]
    assert r.classify("knn", log=log).tolist() == pytest.approx(neighbours)
    pca = PCA().fit(scale(points[1:]))
    assert r.pca(log=log).explained.tolist() == pytest.approx(pca.explained_variance_ratio_)
    assert np.abs(r.pca(log=log).loadings.to_numpy().T) == pytest.approx(np.abs(pca.components_))


def test_mda_recovers_the_posterior_of_known_mixtures():
    rng, means = np.random.default_rng(0), np.array([[-6.0, 0, 6], [-3, 3, 9]])
    clouds = [(rng.choice(m, 5000) + rng.normal(size=5000))[:, None] for m in means]
    points = np.linspace(-6, 9, 20)[:, None]
    true = stats.norm.pdf(points[..., None], means).sum(axis=2)
    posterior = special.softmax(classifiers.mda(clouds, points), axis=1)
    assert posterior == pytest.approx(true / true.sum(axis=1, keepdims=True), abs=0.04)


def test_the_papers_figures_lie_within_their_spread():
    samples = np.random.default_rng(0).exponential(size=(30, 100))
    results = [lk.mimicry(x, PAPER, n_replicates=200, rng=i) for i, x in enumerate(samples)]
    lda = [r.classify("lda", log=False)["exponential"] for r in results]
    qda = [r.classify("qda", log=False)["exponential"] for r in results]
    mda = [r.classify("mda", log=False)["exponential"] for r in results]
    two_components = [r.pca(log=False).explained.iloc[:2].sum() for r in results]
    for values, published in (lda, 0.665), (qda, 0.998), (mda, 0.997), (two_components, 0.843):
        assert np.quantile(values, 0.1) < published < np.quantile(values, 0.9)


@pytest.mark.parametrize("statistic", ["extremes", "energy", lambda x, fitted: 1.0])
def test_identical_models_share_the_probability(statistic):
    r = lk.mimicry(X, {"a": "gamma", "b": "gamma"}, statistic=statistic, rng=0)
    assert np.abs(r.classifiers().to_numpy() - 0.5).max() < 0.2
    assert np.diag(r.confusion()).mean() == pytest.approx(0.5, abs=0.06)
    assert r.verdict == "ambiguous"


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("statistic", ["energy", "aic"])
def test_the_unit_does_not_change_the_answer(unit, statistic):
    a, b = (
        lk.mimicry(X * k, ["gamma", "lognormal"], statistic=statistic, rng=0) for k in (1, unit)
    )
    for log in None, False:
        assert b.classifiers(log=log).to_numpy() == pytest.approx(a.classifiers(log=log), abs=1e-6)
    assert a.adequacy.equals(b.adequacy)


@pytest.mark.parametrize("statistic", ["energy", "ks", "nll", "aic"])
def test_none_fits_when_every_candidate_is_wrong(statistic):
    rng = np.random.default_rng(0)
    two_humps = np.append(rng.normal(3, 0.3, 100), rng.normal(9, 0.3, 100))
    r = lk.mimicry(two_humps, ["gamma", "lognormal"], statistic=statistic, n_replicates=99, rng=0)
    assert r.verdict == "none fits"
    assert "None fits" in repr(r)


def test_a_check_and_tail_p_are_ranks_among_a_models_own_simulations(r):
    own = r.simulated.loc["lognormal"]
    assert (
        r.checks["energy"]["lognormal"] == (1 + (own.lognormal >= r.observed.lognormal).sum()) / 501
    )
    gap = r.observed.lognormal - r.observed.exponential
    assert r.tail_p["lognormal"] == (1 + (own.lognormal - own.exponential >= gap).sum()) / 501


def test_monte_carlo_error_is_the_spread_over_seeds():
    results = [lk.mimicry(X[:25], PAPER[:2], n_replicates=200, rng=seed) for seed in range(40)]
    spread = np.std([r.probability["exponential"] for r in results])
    assert np.mean([r.mc_error for r in results]) == pytest.approx(spread, rel=0.3)


def test_confusion_is_held_out():
    # With ten summaries of pure noise, the training points themselves are separated well.
    noise = lk.Candidate("a", fit=len, simulate=lambda n, data, rng: rng.normal(size=n))
    r = lk.mimicry(X[:10], {"a": noise, "b": noise}, statistic=np.array, n_replicates=20, rng=0)
    assert np.trace(r.confusion("qda")) / 2 < 0.7


def test_pairwise_density_ratio_matches_scipy(r):
    pair = r.pairwise("exponential", "lognormal")
    densities = []
    for name in PAPER[:2]:
        gaps = r.simulated.loc[name].exponential - r.simulated.loc[name].lognormal
        assert pair.simulated[name].tolist() == gaps.tolist()
        width = 0.9 * min(gaps.std(), stats.iqr(gaps) / 1.34) * 500**-0.2
        densities.append(stats.gaussian_kde(gaps, width / gaps.std())(pair.observed).item())
    assert pair.density_ratio == pytest.approx(densities[0] / densities[1])


def test_gof_test_matches_scipy():
    x = np.random.default_rng(0).gamma(12, size=40)
    ours = lk.gof_test(x, "normal", rng=0)
    peer = stats.goodness_of_fit(stats.norm, x, statistic="ad", random_state=0)
    assert ours.p == pytest.approx(peer.pvalue, abs=0.03)
    assert ours.p == (1 + (ours.simulated >= ours.statistic).sum()) / 10_000
    assert type(ours.p) is type(ours.statistic) is float


def test_williams_has_four_outcomes():
    quantiles = np.arange(0.5, 400) / 400
    cases = {
        "A": stats.expon.ppf(quantiles),
        "B": stats.lognorm.ppf(quantiles, 1),
        "both": stats.expon.ppf(quantiles[25::50]),
        "neither": np.sqrt(stats.expon.ppf(quantiles) * stats.lognorm.ppf(quantiles, 1.2)),
    }
    for outcome, x in cases.items():
        assert lk.williams(x, "exponential", "lognormal", rng=0).outcome == outcome


def test_williams_with_refitting_gives_wilkss_distribution_for_nested_models():
    test = lk.williams(X, "exponential", "gamma", refit=True, rng=0)
    assert stats.kstest(-2 * test.simulated["exponential"], stats.chi2(1).cdf).pvalue > 0.01


def test_simulated_cox_matches_the_asymptotic_mean_and_variance():
    x = np.random.default_rng(0).lognormal(0, 0.7, 3000)
    row = lk.simulated_cox(x, "lognormal", "exponential", rng=0).loc["lognormal"]
    # With v the variance of the logs, a value's ratio is x / E[x] - log x - (log x - mu)^2 / 2v
    # plus a constant. Taking out its linear and square terms in log x leaves this variance.
    v = np.log(x).var()
    assert row.expected == pytest.approx(3000 * (v + 1 - np.log(2 * np.pi * v)) / 2, abs=2)
    assert row.se == pytest.approx(np.sqrt(3000 * (np.expm1(v) - v - v**2 / 2)), rel=0.1)


def test_williams_keeps_a_true_model_against_a_flexible_rival():
    def rejections(**options):
        tests = (
            lk.williams(x, "normal", "kde", n_replicates=59, rng=0, **options) for x in samples
        )
        return sum(test.p["normal"] <= 0.05 for test in tests)

    samples = np.random.default_rng(0).normal(size=(40, 60))
    assert rejections() <= 6 < rejections(refit=False)


def test_shares_print_with_four_decimals(r):
    for table in r.classifiers(), r.confusion(), r.summary():
        assert f"{table.iloc[1, -1]:.4f}\n" in repr(table)
