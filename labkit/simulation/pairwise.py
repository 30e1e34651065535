"""Two models, and the distribution under each of the difference in their fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy import ndarray as Array

from labkit.display import Report, Table
from labkit.errors import InputError
from labkit.simulation.candidates import Distribution, Model
from labkit.simulation.classifiers import whitening
from labkit.simulation.draws import ALPHA, Draws, two_tails
from labkit.simulation.engine import Problem, cross_fit
from labkit.simulation.kernel import bandwidth
from labkit.simulation.statistics import Statistic


@dataclass(frozen=True, eq=False, repr=False)
class Pairwise(Report):
    """An observed difference between models A and B, and its simulated values under each.

    From `williams` the difference is log L(A) - log L(B); from `Mimicry.pairwise` it is A's
    statistic minus B's.

    Attributes
    ----------
    names : tuple of str
        A and B.
    observed : float
    """

    names: tuple[str, str]
    label: str
    observed: float
    differences: Array  # by generator and replicate
    draws: Draws

    @property
    def simulated(self) -> pd.Series:
        """The simulated differences, indexed by generator and replicate."""
        by_generator = {
            name: pd.Series(self.differences[g])[self.draws.kept[g]] for name, g in self._generators
        }
        return pd.concat(by_generator, names=["generator", "replicate"]).rename("difference")

    @cached_property
    def p(self) -> pd.Series:
        """The two-sided p-value of the observed difference under each model."""
        tails = {
            name: self.draws.difference_p(g, self.differences[g], self.observed, both_tails=True)
            for name, g in self._generators
        }
        return pd.Series(tails, name="p")

    @property
    def outcome(self) -> str:
        """Which models could have given the difference, at 5%: "A", "B", "both" or "neither"."""
        a, b = self.p > ALPHA
        return "both" if a and b else "A" if a else "B" if b else "neither"

    @property
    def density_ratio(self) -> float:
        """f(observed | A) / f(observed | B), by kernel density estimates. Above 1 favours A."""
        a, b = (self._log_density(g) for _, g in self._generators)
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.exp(a - b))

    @property
    def best(self) -> str:
        """The model under which the observed difference is the more likely."""
        return self.names[0 if self.density_ratio >= 1 else 1]

    def summary(self) -> Table:
        """The middle 95% of each model's differences, and the p-value of the observed one."""
        a, b = self.names
        quantiles = [
            np.quantile(self.differences[g, self.draws.kept[g]], [0.025, 0.5, 0.975])
            if self.draws.enough[g]
            else np.full(3, np.nan)
            for _, g in self._generators
        ]
        table = pd.DataFrame(quantiles, self.p.index, ["2.5%", "median", "97.5%"]).assign(p=self.p)
        fits = {"A": f"{a!r} but not {b!r}", "B": f"{b!r} but not {a!r}"}
        ratio = self.density_ratio
        shown = "over 1000" if ratio > 1e3 else "under 0.001" if ratio < 1e-3 else f"{ratio:.3g}"
        note = (
            f"The observed {self.label} is {self.observed:.4g}, which is consistent with "
            f"{fits.get(self.outcome, self.outcome)}. The density ratio, {a!r} to {b!r}, is "
            f"{shown}.{self.draws.remarks()}"
        )
        return Table(table.rename_axis("generator"), note=note)

    def plot(self, ax: Any = None) -> Any:
        """Draw the two distributions, with the observed difference marked. Returns the Axes."""
        from labkit.plots.mimicry import plot_pairwise

        return plot_pairwise(self, ax)

    @property
    def _generators(self) -> list[tuple[str, int]]:
        return [(name, self.draws.names.index(name)) for name in self.names]

    def _log_density(self, g: int) -> float:
        if not self.draws.enough[g]:
            return -np.inf
        values = self.differences[g, self.draws.kept[g]]
        width = max(bandwidth(values[None]).item(), 1e-9 * abs(self.observed), 1e-100)
        # Dividing by all the datasets made, not by those kept, weights by the surviving share.
        heights = -(((values - self.observed) / width) ** 2) / 2
        return scipy.special.logsumexp(heights) - np.log(width * self.draws.made[g])


def williams(
    data: Any,
    a: Any,
    b: Any,
    *,
    n_replicates: int = 999,
    refit: bool = True,
    rounding: Any = "auto",
    rng: Any = None,
    n_jobs: int | None = None,
) -> Pairwise:
    r"""Williams's test: simulate the log-likelihood ratio of two models under each of them.

    .. math:: \lambda = \log L_A(\hat\theta_A) - \log L_B(\hat\theta_B)

    The observed ratio may be typical of A, of B, of both or of neither.

    Parameters
    ----------
    a, b
        Two candidates, nested or not.
    refit : bool
        Whether to fit both models again to each simulation, as they were fitted to the data.
        False keeps the data's parameters, as the mimicry paper describes the test. That rejects
        a true model too often when its rival is more flexible.
    data, n_replicates, rounding, rng, n_jobs
        As for `mimicry`.

    Returns
    -------
    Pairwise
        With `observed`, `simulated`, `p`, `outcome`, `density_ratio`, `best` and `plot()`.

    References
    ----------
    Williams (1970), as cited by "Multi-model mimicry for model selection according to
    generalised goodness-of-fit criteria".

    Examples
    --------
    >>> import numpy as np, labkit as lk
    >>> x = np.random.default_rng(0).lognormal(size=300)
    >>> lk.williams(x, "exponential", "lognormal", rng=0).outcome
    'B'
    """
    problem = Problem(data, [a, b], "nll")
    draws = cross_fit(
        problem, n_replicates=n_replicates, refit=refit, rounding=rounding, rng=rng, n_jobs=n_jobs
    )
    observed = problem.observed[1].item() - problem.observed[0].item()
    ratios = draws.values[..., 1] - draws.values[..., 0]
    names = draws.names[0], draws.names[1]
    return Pairwise(names, "log-likelihood ratio", observed, ratios, draws)


def simulated_cox(
    data: Any,
    a: Any,
    b: Any,
    *,
    n_replicates: int = 999,
    rounding: Any = "auto",
    rng: Any = None,
    n_jobs: int | None = None,
) -> Table:
    r"""Cox's test of two distributions, with its mean and variance found by simulation.

    With A as the null hypothesis, and :math:`\lambda = \log L_A - \log L_B`,

    .. math:: T = \lambda_{obs} - E_{\hat\theta_A}[\lambda].

    The expectation moves with the estimate, so the variance of T is not that of the simulated
    ratios, but what is left of it after regressing them on A's refitted parameters.

    Parameters
    ----------
    a, b
        Two parametric distributions. For two regressions, use `cox_test`.
    data, n_replicates, rounding, rng, n_jobs
        As for `mimicry`.

    Returns
    -------
    Table
        A row for each model as the null: `observed` and `expected` ratio in its favour, `se`,
        `z` = T / se (negative towards the rival), and a two-sided `p` from the simulated T.

    References
    ----------
    Cox (1961), as cited by "Multi-model mimicry for model selection according to generalised
    goodness-of-fit criteria".

    Examples
    --------
    >>> import numpy as np, labkit as lk
    >>> x = np.random.default_rng(0).lognormal(size=300)
    >>> (lk.simulated_cox(x, "exponential", "lognormal", rng=0).p < 0.05).to_dict()
    {'exponential': True, 'lognormal': False}
    """
    problem = Problem(data, [a, b], Statistic("nll", "likelihood", _nll_and_parameters))
    draws = cross_fit(problem, n_replicates=n_replicates, rounding=rounding, rng=rng, n_jobs=n_jobs)
    blocks = np.split(draws.values, [len(problem.observed[0])], axis=2)
    rows = []
    for null, rival in (0, 1), (1, 0):
        own, other = (blocks[j][null, draws.kept[null]] for j in (null, rival))
        observed = problem.observed[rival][0] - problem.observed[null][0]
        if not draws.enough[null]:
            rows.append([observed, *[np.nan] * 3, draws.difference_p(null, own, observed, True)])
            continue
        ratios = other[:, 0] - own[:, 0]
        estimates = whitening(own[:, 1:])(own[:, 1:])
        t = ratios - ratios.mean() - estimates @ (estimates.T @ ratios) / len(ratios)
        gap, se = observed - ratios.mean(), t.std(ddof=1)
        p = draws.capped(null, two_tails(t, gap))
        rows.append([observed, ratios.mean(), se, gap / se if se else np.nan, p])
    note = f"Each row takes one model as true, and simulates from it.{draws.remarks()}"
    index = pd.Index(draws.names, name="null")
    return Table(rows, index, ["observed", "expected", "se", "z", "p"], note=note)


def _nll_and_parameters(model: Model, batch: Array, params: Array) -> Array:
    if not isinstance(model, Distribution) or model.n_params is None:
        raise InputError(
            f"simulated_cox compares parametric distributions, and {model.name!r} is not one. "
            "Use cox_test for regressions, or williams for anything with a likelihood."
        )
    return np.column_stack([model.scores(batch, params).nll(), params])
