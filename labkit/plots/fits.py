"""Figures of one fit beside its data."""

from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy import ndarray as Array

from labkit.plots.style import PALETTE, as_text

MOST_DOTS = 2_000
Curve = Callable[[Array], Array]


def plot_distribution(
    values: Array, density: Curve, cdf: Curve, is_counts: bool, title: str, label: str
) -> Array:
    """The density, the Q-Q plot, the cdf and the P-P plot. The data are black."""
    figure, axes = plt.subplots(2, 2, figsize=(6.4, 5.4), layout="constrained")
    (histogram, qq), (cumulative, pp) = axes
    values, n = np.sort(values), len(values)
    dots = np.linspace(0, n - 1, min(n, MOST_DOTS)).round().astype(int)
    shown, shares = values[dots], (dots + 0.5) / n
    fitted = {"color": PALETTE[0], "label": "fitted"}

    grid = np.linspace(values[0], values[-1], 400)
    edges = np.histogram_bin_edges(values, min(max(round(np.sqrt(n)), 5), 40))
    if is_counts:
        grid, width = np.unique(grid.round()), np.ceil(edges[1] - edges[0])
        edges = np.arange(values[0] - 0.5, values[-1] + width, width)
    heights, *_ = histogram.hist(values, edges, density=True, color="0.75", label="data")
    histogram.plot(grid, density(grid), marker="." if is_counts else "", **fitted)
    histogram.set(xlabel=label, ylabel="probability" if is_counts else "density")
    histogram.set_ylim(0, min(histogram.get_ylim()[1], 2 * heights.max()))
    histogram.legend(frameon=False, fontsize="small")

    cumulative.ecdf(shown, color="black", linewidth=1)
    cumulative.plot(grid, cdf(grid), drawstyle="steps-post" if is_counts else "default", **fitted)
    cumulative.set(xlabel=label, ylabel="share at or below")

    quantiles = _quantiles(cdf, shares, values)
    qq.plot(quantiles.round() if is_counts else quantiles, shown, ".", color="black", markersize=4)
    qq.set(title="Q-Q plot", xlabel="fitted quantile", ylabel="observed quantile")
    observed_shares = values.searchsorted(shown, "right") / n if is_counts else shares
    pp.plot(cdf(shown), observed_shares, ".", color="black", markersize=4)
    pp.set(title="P-P plot", xlabel="fitted probability", ylabel="observed probability")
    for ax, point in (qq, np.median(values)), (pp, 0.5):
        ax.axline((point, point), slope=1, color=PALETTE[0], linewidth=1, zorder=0)

    for ax in axes.flat:
        ax.spines[["top", "right"]].set_visible(False)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=is_counts and ax is not pp))
    figure.suptitle(as_text(title))
    return axes


def _quantiles(cdf: Curve, shares: Array, values: Array) -> Array:
    """Invert the cdf by bisection, since a kernel density has no formula for its quantiles."""
    reach = 1e3 * np.ptp(values)
    low, high = np.full(len(shares), values[0] - reach), np.full(len(shares), values[-1] + reach)
    for _ in range(40):
        middle = (low + high) / 2
        is_below = cdf(middle) < shares
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return high
