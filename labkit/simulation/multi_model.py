"""Multi-model mimicry: the call that simulates. `result.Mimicry` classifies."""

from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, whole_number
from labkit.simulation.candidates import Model
from labkit.simulation.draws import Draws, own_p, upper_tail
from labkit.simulation.engine import Problem, cross_fit
from labkit.simulation.result import Mimicry
from labkit.simulation.statistics import as_statistic

FEWEST_REPLICATES = 20  # with fewer, no p-value is below 0.05, so every model would be adequate


def mimicry(
    data: Any,
    models: Any,
    *,
    statistic: Any = None,
    n_replicates: int = 500,
    resample: str = "auto",
    refit: bool = True,
    rounding: Any = "auto",
    rng: Any = None,
    n_jobs: int | None = None,
) -> Mimicry:
    r"""Choose the model whose simulations look most like the data, judged by every model's fit.

    For each replicate and each model: resample the data, fit the model, simulate from it, then
    fit and score *every* model on that simulation. Each model so gives a cloud of vectors of
    statistics, and a classifier estimates

    .. math:: \arg\max_i f(\mathrm{GOF}_{obs} \mid \text{model } i \text{ is true}).

    Parameters
    ----------
    data
        A column of numbers. For `lm` models, the table that they were fitted to, or their
        response. For your own candidates, anything that they accept.
    models : list or dict
        Two or more candidates: "normal", "exponential", "lognormal", "gamma", "chi2", "weibull",
        "laplace", "logistic", "t", "poisson", "negbinom" or "kde"; a scipy.stats family or its
        name; an `lm` model; a `Distribution`, `Regression`, `ARIMA` or `Candidate`.
    statistic : str or callable, optional
        A name (see `gof`); by default "energy" for distributions and "nll" if there is a
        regression, a series or "kde". Or ``f(data, fitted)``, giving a number (lower is better) or
        a vector; or ``f(data)``, giving summaries that need no fit. A dict names its values.
    n_replicates : int
        Datasets to simulate from each model.
    resample : {"auto", "cases", "residuals", "parametric", "none"}
        How parameters vary between replicates. By default, cases for distributions, residuals
        for regressions, parametric for series, and none for your own candidates.
    refit : bool
        With ``refit=False, resample="none"`` every parameter stays as fitted to the data, which
        is Allcroft and Glasbey's method.
    rounding : "auto", float or None
        The step to round simulations to. By default the data's own, if they lie on a grid.
    rng : int or numpy.random.Generator, optional
        One seed gives one result, for any number of workers.
    n_jobs : int, optional
        Workers for joblib; -1 for all cores.

    Returns
    -------
    Mimicry
        With `best`, `verdict`, `classify()`, `adequacy`, `simulated`, plots and more.

    References
    ----------
    "Multi-model mimicry for model selection according to generalised goodness-of-fit criteria",
    and, as cited there, Wagenmakers et al. (2004), Allcroft and Glasbey (2003), and Schultheis
    and Naidu (2014).

    Examples
    --------
    >>> import numpy as np, labkit as lk
    >>> x = np.random.default_rng(0).lognormal(size=300)
    >>> r = lk.mimicry(x, ["exponential", "lognormal", "chi2"], rng=0)
    >>> r.best, r.verdict
    ('lognormal', 'selected')
    """
    problem = Problem(data, models, statistic)
    if len(problem.models) < 2:
        raise InputError("Mimicry needs two candidates or more. To test one, use gof_test.")
    name, kind = problem.statistic.name, problem.statistic.kind
    draws = cross_fit(
        problem,
        n_replicates=whole_number(n_replicates, "n_replicates", FEWEST_REPLICATES),
        resample=resample,
        refit=refit,
        check=kind == "likelihood",
        rounding=rounding,
        rng=rng,
        n_jobs=n_jobs,
    )
    observed = pd.Series(np.concatenate(problem.observed), _labels(problem), name=name)
    adequacy = [_adequacy(problem, draws, j, model) for j, model in enumerate(problem.models)]
    fits = {
        model.name: model.fitted(problem.batch, params)[0]
        for model, params in zip(problem.models, problem.params, strict=True)
    }
    return Mimicry(observed, pd.Series(adequacy, draws.names, name="adequacy"), fits, kind, draws)


def _labels(problem: Problem) -> list[str]:
    """A column is named after its model, its summary, or both."""
    name, first = problem.statistic.name, problem.observed[0]
    if not problem.statistic.needs_fit:
        return [key if isinstance(key, str) else f"{name}[{key}]" for key in first.index]
    return [
        model.name if len(values) == 1 else f"{model.name}: {key}"
        for model, values in zip(problem.models, problem.observed, strict=True)
        for key in values.index
    ]


def _adequacy(problem: Problem, draws: Draws, j: int, model: Model) -> float:
    """Model j's p-value among its own simulations, whether or not the others could fit them."""
    if problem.statistic.kind == "likelihood":
        with np.errstate(all="ignore"):
            observed = as_statistic(model.check).score(model, problem.batch, problem.params[j])
        return upper_tail(draws.checks[j], observed.item())
    own = j if problem.statistic.needs_fit else 0
    start, observed = sum(map(len, problem.observed[:own])), problem.observed[own].to_numpy()
    simulated = draws.values[j, :, start : start + len(observed)]
    return own_p(simulated, observed, problem.statistic.kind)
