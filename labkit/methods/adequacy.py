"""Could this model have given the data? A test by simulation, made of several checks."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.simulation.checks import Checks, as_misfits, combined_p
from labkit.simulation.draws import Draws
from labkit.simulation.problem import Problem


class Adequacy(NamedTuple):
    p: float
    by_check: pd.Series  # each check's own p-value, which shows where the model fails
    misfits: Array  # a column for each check; the first row is the data's


def adequacy(problem: Problem, draws: Draws, g: int, checks: Checks) -> Adequacy:
    """Rank the data among the simulations from model g, whether or not others could fit them."""
    fit, statistic = problem.fits[g], problem.statistic
    own = problem.observed[g if statistic.needs_fit else 0].to_numpy()  # summaries are shared
    with np.errstate(all="ignore"):
        observed = checks.score(fit.model, problem.sample.batch, fit.estimates)[0]
    simulated = draws.checks[g][~np.isnan(draws.checks[g]).any(axis=1)]
    # The data are the first row. The model's own statistic comes first in each, then its checks.
    rows = np.vstack([np.concatenate([own, observed]), simulated])
    of_statistic, of_checks = np.hsplit(rows, [len(own)])

    misfits = {name: of_checks[:, [i]] for i, name in enumerate(checks.names)}
    by_statistic = as_misfits(of_statistic, statistic.kind)
    if by_statistic.size and statistic.name not in checks.statistics(fit.model):
        misfits[statistic.name] = by_statistic
    by_check = pd.Series({name: combined_p(columns) for name, columns in misfits.items()})
    together = np.hstack(list(misfits.values()))
    return Adequacy(combined_p(together), by_check, together)
