"""Figures show the result's own numbers, and names stay text."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import labkit as lk

X = np.random.default_rng(1).exponential(size=50)
AWKWARD = {"<b>é</b>": "exponential", r"$\nosuch$": "lognormal", "_chi": "chi2"}


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def r():
    return lk.mimicry(X, AWKWARD, n_replicates=50, rng=0)


def test_the_data_are_marked_where_they_fall(r):
    assert r.plot().lines[-1].get_xdata()[0] == r.pairwise().observed
    assert r.plot_pca().lines[-1].get_xydata()[0].tolist() == r.pca().observed.iloc[:2].tolist()
    mark = r.plot_pairs().axes[1].lines[-1].get_xydata()[0]
    assert mark == pytest.approx(np.log(r.observed.iloc[:2].to_numpy()))
    test, (_, ax) = lk.gof_test(X, "gamma", n_replicates=50, rng=0), plt.subplots()
    assert test.plot(ax) is ax
    assert ax.lines[-1].get_xdata()[0] == test.statistic


def test_names_stay_text(r):
    for figure in r.plot().figure, r.plot_pairs(), r.plot_pca().figure:
        figure.canvas.draw()  # bad mathematics would raise here
    assert len(r.plot_pca().get_legend().get_texts()) == 4
    for result in r, r.classifiers(), r.confusion(), r.pairwise():
        assert "<b>" not in result._repr_html_()
        assert "&lt;b&gt;é" in result._repr_html_()


@pytest.mark.parametrize("statistic", ["extremes", np.std, lambda x, fit: [x.min(), 1.0]])
def test_flat_and_missing_clouds_can_be_drawn(statistic):
    r = lk.mimicry(X, ["normal", "gamma"], statistic=statistic, n_replicates=30, rng=0)
    for figure in r.plot().figure, r.plot_pairs(), r.plot_pca().figure:
        figure.canvas.draw()
        assert np.isfinite(figure.axes[0].get_xlim()).all()
