"""One model at a time: how well it fits, and whether it fits well enough."""

from dataclasses import replace
from typing import Any

import pandas as pd

from labkit.errors import InputError
from labkit.methods.adequacy import adequacy
from labkit.models.model import Ability
from labkit.results.gof_test import GofTest
from labkit.simulation.checks import Checks, worst_check
from labkit.simulation.engine import cross_fit
from labkit.simulation.problem import Problem
from labkit.simulation.statistics import STATISTICS, Kind


def gof(data: Any, model: Any, *, statistic: Any = "energy", rounding: Any = None) -> Any:
    r"""Fit a model by maximum likelihood, and score its fit. Lower is better.

    With :math:`u_i = F(x_{(i)})` for the fitted F, and :math:`F_n` the empirical distribution,

    - "ks" is :math:`\max |F_n - F|`;
    - "cvm" is :math:`1/12n + \sum (u_i - (2i - 1)/2n)^2`;
    - "ad" is :math:`-n - \sum (2i - 1) (\log u_i + \log(1 - u_{n+1-i})) / n`;
    - "energy" is :math:`2n \int (F_n - F)^2 dx`, in the data's own units;
    - "nll", "aic" and "bic" are minus the log-likelihood, and the two criteria;
    - "extremes" counts the values in either 2.5% tail of F;
    - "ljung_box" sums the squared autocorrelations of a series' residuals, up to lag 10.

    Parameters
    ----------
    data, model, statistic
        As for `mimicry`, but with one candidate.
    rounding
        By default the values are taken as exact. "auto" gives the statistic that `gof_test` uses.

    Returns
    -------
    float
        Or a Series, if `statistic` is a function that returns a vector.

    Examples
    --------
    >>> import labkit as lk
    >>> round(lk.gof([0.1, 0.3, 0.4, 0.9, 1.3, 2, 4.1], "exponential", statistic="energy"), 6)
    0.205476
    """
    problem = Problem.of(data, [model], "gof", statistic, rounding)
    return _number_if_one(problem.observed[0])


def gof_test(
    data: Any,
    model: Any,
    *,
    statistic: Any = None,
    n_replicates: int = 9999,
    rounding: Any = "auto",
    rng: Any = None,
    n_jobs: int | None = None,
) -> GofTest:
    r"""Test whether the data could have come from a model, by the parametric bootstrap.

    Tables of critical values assume that no parameter was fitted. Here each of R datasets is
    simulated from the fitted model, fitted again and scored, and

    .. math:: p = (1 + \#\{T_r \ge T_{obs}\}) / (1 + R).

    Parameters
    ----------
    data, model, statistic, n_replicates, rounding, rng, n_jobs
        As for `mimicry`, but with one candidate. A likelihood is no test of fit, and is refused.
        The default for a distribution is "ad". For a regression or a series it is the checks of
        mimicry's adequacy, on the residuals' mean and spread too, combined into one p-value.

    Returns
    -------
    GofTest
        With `statistic`, `p`, `checks`, `simulated`, `fit` and `plot()`.

    Examples
    --------
    >>> import numpy as np, labkit as lk
    >>> x = np.random.default_rng(0).exponential(size=100)
    >>> lk.gof_test(x, "normal", n_replicates=999, rng=0).p
    0.001
    """
    problem, checks = _what_to_test(data, model, statistic, rounding)
    draws = cross_fit(
        problem, n_replicates=n_replicates, tails=1, checks=[checks], rng=rng, n_jobs=n_jobs
    )
    test = adequacy(problem, draws, 0, checks)

    if checks.names:
        worst = worst_check(test.misfits)
        name, observed, simulated = "worst check", pd.Series(worst[:1]), pd.DataFrame(worst[1:])
    else:
        name, observed = problem.statistic.name, problem.observed[0]
        simulated = pd.DataFrame(draws.values[0, draws.kept[0]], columns=observed.index)
    return GofTest(
        model=problem.names[0],
        statistic_name=name,
        statistic=_number_if_one(observed),
        p=test.p,
        checks=test.by_check,
        simulated=simulated.iloc[:, 0].rename(name) if len(observed) == 1 else simulated,
        fit=problem.shown_fits[0],
        draws=draws,
    )


def _what_to_test(data: Any, model: Any, statistic: Any, rounding: Any) -> tuple[Problem, Checks]:
    """Either one statistic and no checks, or several checks and a statistic that goes unused."""
    needs = Ability.SIMULATION
    if statistic is not None:
        problem = Problem.of(data, [model], "gof_test", statistic, rounding, needs)
        if problem.statistic.kind is Kind.LIKELIHOOD:
            raise InputError(
                f"{statistic!r} ranks models but cannot test one: a wrong model's simulations have "
                "about the same likelihood as the data. Use a distance, such as 'ad'."
            )
        return problem, Checks([])

    problem = Problem.of(data, [model], "gof_test", "nll", rounding, needs)
    (checks,) = Checks.for_each(problem.fits)
    if len(checks.names) != 1:
        return problem, checks
    (only,) = checks.statistics(problem.models[0])
    return replace(problem, statistic=STATISTICS[only]), Checks([])


def _number_if_one(values: pd.Series) -> Any:
    return float(values.iloc[0]) if len(values) == 1 else values.rename(None)
