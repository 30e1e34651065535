"""The result of mimicry: each model's probability and adequacy, and a verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.display import Report, Table, own_label
from labkit.errors import InputError, choose, listing
from labkit.results.components import Components
from labkit.results.pairwise import Pairwise
from labkit.simulation.classifiers import CLASSIFIERS
from labkit.simulation.clouds import FOLDS, Clouds, Rule
from labkit.simulation.draws import ALPHA, Draws, require_replicates
from labkit.simulation.statistics import Kind

CONVINCING = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Mimicry(Report):
    """The result of `mimicry`.

    Wherever there is a `log` option, the default takes logs of the columns that are positive.
    Likelihoods are logs already, and are left alone.

    Attributes
    ----------
    observed : Series
        The statistic of each model fitted to the data.
    adequacy : Series
        Each model's p-value among its own simulations. Small means that it does not fit.
    checks : Table
        The p-values of the separate checks that adequacy combines.
    fits : dict
        Each model fitted to the data: ``fits[name].params``, ``fits[name].cdf(x)`` and so on.
    """

    observed: pd.Series
    adequacy: pd.Series
    checks: Table
    fits: dict[str, Any]
    draws: Draws
    _clouds: Clouds

    @cached_property
    def simulated(self) -> pd.DataFrame:
        """A row for each kept (generator, replicate), and the columns of `observed`."""
        return self.draws.frame(list(self.observed.index))

    @property
    def counts(self) -> Table:
        """How many of each generator's replicates were kept, and why the others were not."""
        return self.draws.table()

    @cached_property
    def probability(self) -> pd.Series:
        """Each model's probability, if one is true. NaN if the data are outside every cloud."""
        return self._classified.mask([self._clouds.data_are_outside] * len(self.adequacy))

    @property
    def classifier(self) -> str:
        """What `probability` comes from, for a report."""
        rule = self._clouds.best_rule
        return f"{'logistic regression' if rule.method == 'logistic' else 'LDA'} on {rule.scale}"

    @property
    def best(self) -> str:
        """The most probable model. See `verdict` before relying on it.

        Outside every cloud, where there are no probabilities, it is the one at the least distance.
        """
        return str(self._order[0])

    @cached_property
    def mc_error(self) -> float:
        """The Monte Carlo standard error of the best model's probability, by the jackknife."""
        if self._clouds.data_are_outside:
            return np.nan
        clouds, best = self._clouds, self.draws.names.index(self.best)
        rule = clouds.best_rule
        estimates = [
            clouds.posterior(rule, rule.observed, train)[0, best] for train, _ in clouds.folds()
        ]
        return float(np.sqrt((FOLDS - 1) * np.var(estimates)))

    def classify(self, method: str | None = None, *, log: bool | None = None) -> pd.Series:
        """Each model's probability by "lda", "qda", "mda" or "knn"; by default, `probability`."""
        if method is None and log is None:
            return self.probability
        return self._probabilities(self._rule(method, log))

    def classifiers(self, *, log: bool | None = None) -> Table:
        """The probabilities by those four classifiers, side by side."""
        return Table({method: self.classify(method, log=log) for method in CLASSIFIERS})

    @cached_property
    def tail_p(self) -> pd.Series:
        """How often each model, when true, does as badly against its leading rival as it did here.

        The rival is the most probable of the other models. For nested candidates this is the
        rule to follow: keep the smaller model unless its `tail_p` is small. NaN for summaries.
        """
        tails = np.full(len(self.draws.names), np.nan)
        if self.by_model and self._clouds.kind is not Kind.SUMMARY:
            first, second = map(self.draws.names.index, self._order[:2])
            for g, values in enumerate(self.draws.values):
                rival = second if g == first else first
                gap = self.observed.iloc[g] - self.observed.iloc[rival]
                tails[g] = self.draws.difference_p(g, values[:, g] - values[:, rival], gap, False)
        return pd.Series(tails, self.draws.names, name="tail_p")

    @property
    def verdict(self) -> str:
        """One of "selected", "ambiguous" and "none fits".

        None fits if every adequacy is at most 0.05. The best model is selected if it is adequate
        and its probability is at least 0.9, unless a model that was ruled out fits the data far
        better. Anything else is ambiguous.
        """
        adequate = self.adequacy > ALPHA
        if not adequate.any():
            return "none fits"
        convincing = adequate[self.best] and self.probability[self.best] >= CONVINCING
        return "selected" if convincing and not self._better_than_best else "ambiguous"

    @cached_property
    def _better_than_best(self) -> list[str]:
        """Ruled-out models that beat the best one, and by more than its simulations allow."""
        if not self.by_model or self._clouds.kind is Kind.SUMMARY:
            return []
        g = self.draws.names.index(self.best)
        values, gaps = self.draws.values[g], self.observed.iloc[g] - self.observed.to_numpy()
        return [
            self.draws.names[j]
            for j in np.flatnonzero(~self.draws.enough & (gaps > 0))
            if self.draws.difference_p(g, values[:, g] - values[:, j], gaps[j], False) <= ALPHA
        ]

    @property
    def by_model(self) -> bool:
        """Whether the statistic is one number for each fitted model."""
        return list(self.observed.index) == self.draws.names

    def confusion(self, method: str | None = None, *, log: bool | None = None) -> Table:
        """The share of each generator's (row) simulations that are assigned to each model.

        Each is classified by a classifier that was not trained on it, in ten folds.
        """
        rule, names = self._rule(method, log), self.draws.names
        picks = np.zeros((*self.draws.kept.shape, len(names)))
        for train, test in self._clouds.folds():
            posterior = self._clouds.posterior(rule, rule.values[test], train)
            winners = posterior >= posterior.max(axis=1, keepdims=True) - 1e-12
            picks[test] = winners / winners.sum(axis=1, keepdims=True)
        rows, columns = pd.Index(names, name="generator"), pd.Index(names, name="picked")
        counts = pd.DataFrame(picks.sum(axis=1), rows, columns)
        return Table(counts.div(counts.sum(axis=1), axis=0))

    def pairwise(self, a: str | None = None, b: str | None = None) -> Pairwise:
        """Pairwise model mimicry: the distributions of a's statistic minus b's, under each.

        By default, of the two most probable models, in the order in which they were given.
        Given only `a`, its rival is the most probable of the others.
        """
        require_replicates(self.draws.fates.shape[1], tails=2)
        return self._pair(a, b)

    def _pair(self, a: str | None, b: str | None) -> Pairwise:
        if not self.by_model:
            raise InputError("Differences need one number for each model. Use plot_pairs().")
        names = self.draws.names
        if a is None and b is None:
            a, b = sorted(self._order[:2], key=names.index)
        elif b is None:
            b = str(self._order.drop(choose(a, names, "model"))[0])
        i = names.index(choose(a, names, "model"))
        j = names.index(choose(b, [name for name in names if name != a], "second model"))
        label = f"{self.observed.name} of {a} minus {b}"
        observed = float(self.observed.iloc[i] - self.observed.iloc[j])
        differences = self.draws.values[..., i] - self.draws.values[..., j]
        return Pairwise((names[i], names[j]), label, observed, differences, self.draws)

    def pca(self, *, log: bool | None = None) -> Components:
        """Principal components of all the simulated statistics, each column standardised."""
        return Components.of(*self._on_scale(log))

    def summary(self) -> Table:
        """A row for each model, and the verdict. Probabilities that would mislead are left out."""
        columns = [self.observed.rename(own_label(self.observed.name))] if self.by_model else []
        if self.verdict == "none fits" or self._clouds.data_are_outside:
            columns += [self.adequacy]
        else:
            columns += [self.probability, self.adequacy]
            columns += [self.tail_p] if self.tail_p.notna().any() else []
        return Table(pd.concat(columns, axis=1), note=self._conclusion() + self.draws.remarks())

    def plot(self, ax: Any = None) -> Any:
        """Draw the differences between the two leading models; for summaries, `plot_pca`."""
        return self._pair(None, None).plot(ax) if self.by_model else self.plot_pca(ax)

    def plot_pairs(self, *, log: bool | None = None) -> Any:
        """Draw each pair of statistics, with the data in black. Returns the Figure."""
        from labkit.plots.mimicry import plot_pairs

        simulated, observed = self._on_scale(log)
        prefix = f"{self.observed.name}: " if self.by_model else ""
        labels = [
            f"{'log ' * bool(logged)}{prefix}{name}"
            for name, logged in zip(self.observed.index, self._logged(log), strict=True)
        ]
        return plot_pairs(simulated.set_axis(labels, axis=1), observed, self.draws.names)

    def plot_pca(self, ax: Any = None, *, log: bool | None = None) -> Any:
        """Draw the first two principal components, with the data in black. Returns the Axes."""
        from labkit.plots.mimicry import plot_pca

        pca = self.pca(log=log)
        return plot_pca(pca.scores, pca.observed, pca.explained, self.draws.names, ax)

    def _conclusion(self) -> str:
        best, adequate = self.best, listing(self.adequacy.index[self.adequacy > ALPHA])
        if self.verdict == "none fits":
            return "None fits: the data are unusual for every model. `.checks` shows how."
        if self._clouds.data_are_outside:
            return (
                "Ambiguous: the data lie outside every model's simulations, so there are no "
                f"probabilities. Adequacy does not reject {adequate}."
            )
        chance = f"{self.probability[best]:.3f}, Monte Carlo error {self.mc_error:.3f}"
        if self.verdict == "selected":
            return f"Selected: {best!r} (probability {chance})."
        if self._better_than_best:
            better = listing(self._better_than_best)
            return f"Ambiguous: {best!r} is the nearest, but is far behind {better} on the data."
        if self.adequacy[best] > ALPHA:
            return f"Ambiguous: {best!r} leads, but not clearly (probability {chance})."
        return f"Ambiguous: {best!r} leads but does not fit. Adequacy does not reject {adequate}."

    @cached_property
    def _classified(self) -> pd.Series:
        return self._probabilities(self._clouds.best_rule)

    @cached_property
    def _order(self) -> pd.Index:
        """The models' names, best first."""
        has_distances = self.by_model and self._clouds.kind is Kind.DISTANCE
        if has_distances and self._clouds.data_are_outside:
            return self.observed.sort_values(kind="stable").index
        return (-self._classified).sort_values(kind="stable").index

    def _probabilities(self, rule: Rule) -> pd.Series:
        chances = self._clouds.posterior(rule, rule.observed)[0]
        return pd.Series(chances, self.draws.names, name="probability")

    def _rule(self, method: str | None, log: bool | None) -> Rule:
        if method is None and log is None:
            return self._clouds.best_rule
        method = choose(method or "lda", CLASSIFIERS, "classifier")
        return self._clouds.rule(method, "", self._clouds.logs(self._logged(log)))

    def _logged(self, log: bool | None) -> Array:
        """Which columns are taken on a log scale."""
        positive = self._clouds.positive
        if choose(log, [None, True, False], "value of log") and not positive.all():
            names = listing(self.observed.index[~positive])
            raise InputError(f"The statistic is not always positive for {names}. Use log=False.")
        return positive & (self._clouds.kind is not Kind.LIKELIHOOD if log is None else bool(log))

    def _on_scale(self, log: bool | None) -> tuple[pd.DataFrame, Array]:
        scale, simulated = self._clouds.logs(self._logged(log)), self.simulated
        values = pd.DataFrame(scale(simulated.to_numpy()), simulated.index, simulated.columns)
        return values, scale(self._clouds.observed)
