"""Figures for a ranking of models and for cross-validation."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from labkit.plots.style import PALETTE, as_text, axes_or_new

MOST_MODELS = 15


def plot_ranking(
    delta: pd.Series, weight: pd.Series, criterion: str, ax: Axes | None = None
) -> Axes:
    """Each model's distance from the best, labelled with its weight."""
    ax, top = _model_rows(pd.DataFrame({"delta": delta, "weight": weight}), ax)
    rows = np.arange(len(top))
    ax.axvspan(0, 2, color="0.92", zorder=0)
    ax.hlines(rows, 0, top["delta"], color=PALETTE[0], linewidth=1)
    ax.plot(top["delta"], rows, "o", color=PALETTE[0])
    weights = ax.secondary_yaxis("right")
    weights.set_yticks(rows, [f"{weight:.2f}" for weight in top["weight"]])
    weights.set_ylabel("weight")
    weights.tick_params(length=0)
    weights.spines["right"].set_visible(False)
    ax.set_xlabel(f"{criterion} above the best model (shaded: within 2)")
    return ax


def plot_cross_validation(table: pd.DataFrame, score: str, ax: Axes | None = None) -> Axes:
    """Each model's training and test error, with the standard error of its gap from the best."""
    ax, top = _model_rows(table.set_axis(["train", "test", "difference", "se"], axis=1), ax)
    rows = np.arange(len(top))
    label = "test (bar: ± se of the gap from the best)"
    ax.axvline(top["test"].iloc[0], color="0.8", linewidth=1)
    ax.errorbar(top["test"], rows, xerr=top["se"], fmt="o", color=PALETTE[0], label=label)
    ax.plot(top["train"], rows, "o", color="0.4", markerfacecolor="none", label="training")
    # The means set the limits, since one wild split can give a model an enormous error bar.
    best, worst = top["test"].iloc[[0, -1]]
    if worst > 30 * best > 0:
        ax.set_xscale("log")
        ax.set_xlim(max(top["train"].min(), best / 100) / 2, 3 * worst)
    else:
        left, right = ax.get_xlim()
        if top["train"].min() >= 0:  # a log score can be negative
            ax.set_xlim(max(left, 0), min(right, 1.5 * worst) or None)
        ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(score)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize="small")
    return ax


def _model_rows(table: pd.DataFrame, ax: Axes | None) -> tuple[Axes, pd.DataFrame]:
    """Axes with a labelled row for each of the best models, best at the top."""
    top = table.head(MOST_MODELS)
    names = [textwrap.fill(str(name), 46) for name in top.index]
    lines = max(name.count("\n") + 1 for name in names)
    ax = axes_or_new(ax, height=1.2 + len(top) * (0.12 + 0.16 * lines))
    ax.set_yticks(range(len(top)), map(as_text, names), fontsize="small")
    ax.set_ylim(len(top) - 0.5, -0.5)
    ax.set_ylabel(
        "model" if len(top) == len(table) else f"best {len(top)} of {len(table):,} models"
    )
    return ax, top
