"""The result of mimicry: classify the observed statistics, and give a verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy import ndarray as Array

from labkit.display import Report, Table
from labkit.errors import InputError, choose, listing
from labkit.results.pairwise import Pairwise
from labkit.simulation.classifiers import CLASSIFIERS, principal_axes, whitening
from labkit.simulation.draws import ALPHA, Draws
from labkit.simulation.statistics import Kind

CONVINCING = 0.9
FOLDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Components(Report):
    """Principal components of the simulated statistics.

    Attributes
    ----------
    explained : Series
        Each component's share of the variance.
    loadings, scores : DataFrame
        A row for each statistic, and for each simulation.
    observed : Series
        The data's own scores.
    """

    explained: pd.Series
    loadings: pd.DataFrame
    scores: pd.DataFrame
    observed: pd.Series

    def summary(self) -> Table:
        """The shares of variance."""
        return Table({"explained": self.explained, "cumulative": self.explained.cumsum()})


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
    fits : dict
        Each model fitted to the data: ``fits[name].params``, ``fits[name].cdf(x)`` and so on.
    """

    observed: pd.Series
    adequacy: pd.Series
    fits: dict[str, Any]
    kind: Kind
    draws: Draws

    @cached_property
    def simulated(self) -> pd.DataFrame:
        """A row for each kept (generator, replicate), and the columns of `observed`."""
        return self.draws.frame(list(self.observed.index))

    @property
    def counts(self) -> Table:
        """How many of each generator's replicates were kept, and why the others were not."""
        return self.draws.table()

    def classify(self, method: str = "lda", *, log: bool | None = None) -> pd.Series:
        """Each model's probability, by "lda", "qda", "mda" or "knn", from equal priors."""
        values, observed = self._whitened(log)
        probabilities = self._posterior(method, values, self.draws.kept, observed)[0]
        return pd.Series(probabilities, self.draws.names, name="probability")

    def classifiers(self, *, log: bool | None = None) -> Table:
        """The probabilities by all four classifiers, side by side."""
        return Table({method: self.classify(method, log=log) for method in CLASSIFIERS})

    @cached_property
    def probability(self) -> pd.Series:
        """Each model's probability by the default classifier."""
        return self.classify()

    @property
    def best(self) -> str:
        """The most probable model. See `verdict` before relying on it."""
        return str(self.probability.idxmax())

    @cached_property
    def mc_error(self) -> float:
        """The Monte Carlo standard error of the best model's probability, by the jackknife."""
        values, observed = self._whitened(None)
        best = self.draws.names.index(self.best)
        estimates = [self._posterior("lda", values, t, observed)[0, best] for t, _ in self._folds()]
        return float(np.sqrt((FOLDS - 1) * np.var(estimates)))

    @cached_property
    def tail_p(self) -> pd.Series:
        """How often each model, when true, does as badly against its leading rival as it did here.

        The rival is the most probable of the other models. For nested candidates this is the
        rule to follow: keep the smaller model unless its `tail_p` is small. NaN for summaries.
        """
        tails = np.full(len(self.draws.names), np.nan)
        if self.by_model and self.kind is not Kind.SUMMARY:
            first, second = np.argsort(-self.probability.to_numpy(), kind="stable")[:2]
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
        if not self.by_model or self.kind is Kind.SUMMARY:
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

    def confusion(self, method: str = "lda", *, log: bool | None = None) -> Table:
        """The share of each generator's (row) simulations that are assigned to each model.

        Each is classified by a classifier that was not trained on it, in ten folds.
        """
        values, _ = self._whitened(log)
        names = self.draws.names
        picks = np.zeros((*self.draws.kept.shape, len(names)))
        for train, test in self._folds():
            posterior = self._posterior(method, values, train, values[test])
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
        if not self.by_model:
            raise InputError("Differences need one number for each model. Use plot_pairs().")
        names = self.draws.names
        if a is None and b is None:
            a, b = sorted(self.probability.nlargest(2).index, key=names.index)
        elif b is None:
            b = str(self.probability.drop(choose(a, names, "model")).idxmax())
        i = names.index(choose(a, names, "model"))
        j = names.index(choose(b, [name for name in names if name != a], "second model"))
        label = f"{self.observed.name} of {a} minus {b}"
        observed = float(self.observed.iloc[i] - self.observed.iloc[j])
        differences = self.draws.values[..., i] - self.draws.values[..., j]
        return Pairwise((names[i], names[j]), label, observed, differences, self.draws)

    def pca(self, *, log: bool | None = None) -> Components:
        """Principal components of all the simulated statistics, each column standardised."""
        values, observed = self.features(log)
        points = values[self.draws.kept]
        centre, sd, lengths, axes = principal_axes(points)
        # A component's sign is arbitrary, so fix it: its first clear loading is positive.
        axes *= np.sign(np.take_along_axis(axes, (np.abs(axes) > 1e-6).argmax(1)[:, None], 1))
        names = [f"PC{i + 1}" for i in range(len(axes))]
        return Components(
            pd.Series(lengths**2 / (np.sum(lengths**2) or 1), names, name="explained"),
            pd.DataFrame(axes.T, self.observed.index, names),
            pd.DataFrame((points - centre) / sd @ axes.T, self.simulated.index, names),
            pd.Series((observed[0] - centre) / sd @ axes.T, names, name="observed"),
        )

    def summary(self) -> Table:
        """A row for each model, and the verdict."""
        columns = [self.observed] * self.by_model + [self.probability, self.adequacy]
        columns += [self.tail_p] * bool(self.tail_p.notna().any())
        best = self.best
        chance = f"{self.probability[best]:.3f}, Monte Carlo error {self.mc_error:.3f}"
        if self.verdict == "selected":
            note = f"Selected: {best!r} (probability {chance})."
        elif self.verdict == "none fits":
            note = f"None fits: the data are unusual for every model. {best!r} is only the nearest."
        elif self._better_than_best:
            better = listing(self._better_than_best)
            note = f"Ambiguous: {best!r} is the nearest, but is far behind {better} on the data."
        elif self.adequacy[best] > ALPHA:
            note = f"Ambiguous: {best!r} leads, but not clearly (probability {chance})."
        else:
            adequate = listing(self.adequacy.index[self.adequacy > ALPHA])
            note = f"Ambiguous: {best!r} is the nearest but does not fit; {adequate} may."
        return Table(pd.concat(columns, axis=1), note=note + self.draws.remarks())

    def plot(self, ax: Any = None) -> Any:
        """Draw the differences between the two leading models; for summaries, `plot_pca`."""
        return self.pairwise().plot(ax) if self.by_model else self.plot_pca(ax)

    def plot_pairs(self, *, log: bool | None = None) -> Any:
        """Draw each pair of statistics, with the data in black. Returns the Figure."""
        from labkit.plots.mimicry import plot_pairs

        values, (observed,) = self.features(log)
        prefix = f"{self.observed.name}: " if self.by_model else ""
        labels = [
            f"{'log ' * bool(logged)}{prefix}{name}"
            for name, logged in zip(self.observed.index, self.logged(log), strict=True)
        ]
        points = pd.DataFrame(values[self.draws.kept], self.simulated.index, labels)
        return plot_pairs(points, observed, self.draws.names)

    def plot_pca(self, ax: Any = None, *, log: bool | None = None) -> Any:
        """Draw the first two principal components, with the data in black. Returns the Axes."""
        from labkit.plots.mimicry import plot_pca

        pca = self.pca(log=log)
        return plot_pca(pca.scores, pca.observed, pca.explained, self.draws.names, ax)

    def logged(self, log: bool | None = None) -> Array:
        """Which columns are taken on a log scale."""
        positive = (self.draws.values[self.draws.kept] > 0).all(0) & (self.observed.to_numpy() > 0)
        if choose(log, [None, True, False], "value of log") and not positive.all():
            names = listing(self.observed.index[~positive])
            raise InputError(f"The statistic is not always positive for {names}. Use log=False.")
        return positive & (self.kind is not Kind.LIKELIHOOD if log is None else bool(log))

    def features(self, log: bool | None = None) -> tuple[Array, Array]:
        """The simulated statistics by generator and replicate, and the observed ones as a row."""
        values = np.where(self.draws.kept[..., None], self.draws.values, 1.0)
        observed, logged = self.observed.to_numpy(copy=True)[None], self.logged(log)
        for array in values, observed:
            np.log(array, out=array, where=logged)
        return values, observed

    def _whitened(self, log: bool | None) -> tuple[Array, Array]:
        values, observed = self.features(log)
        whiten = whitening(values[self.draws.kept])
        flat = whiten(values.reshape(-1, values.shape[2]))
        return flat.reshape(*values.shape[:2], -1), whiten(observed)

    def _folds(self) -> list[tuple[Array, Array]]:
        kept = self.draws.kept
        fold = kept.cumsum(axis=1) % FOLDS
        return [(kept & (fold != k), kept & (fold == k)) for k in range(FOLDS)]

    def _posterior(self, method: str, values: Array, train: Array, points: Array) -> Array:
        classifier = CLASSIFIERS[choose(method, CLASSIFIERS, "classifier")]
        present = np.flatnonzero(self.draws.enough)
        clouds = [values[g, train[g]] for g in present]
        # Every model could be fitted to the data, which counts against a generator whose own
        # datasets often cannot be: its cloud is weighted by the share that survived.
        surviving = train[present].sum(axis=1) / self.draws.made[present]
        logs = np.full((len(points), len(values)), -np.inf)
        logs[:, present] = classifier(clouds, points) + np.log(surviving)
        return scipy.special.softmax(logs, axis=1)
