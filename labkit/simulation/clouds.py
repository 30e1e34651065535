"""The clouds of simulated statistics: on which scale to see them, and whose the data are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array
from scipy import special

from labkit.simulation.classifiers import CLASSIFIERS, lda, logistic, whitening
from labkit.simulation.draws import Draws
from labkit.simulation.statistics import Kind

Scale = Callable[[Array], Array]  # from rows of statistics to rows of features
FOLDS = 10
HARDLY_ANY = 10
MOST_COEFFICIENTS = 200  # of a logistic regression; past it, LDA is far quicker


def differences(values: Array) -> Array:
    """Of likelihoods, only the differences say which model is better."""
    return values - values.mean(axis=-1, keepdims=True)


def root_gaps(values: Array) -> Array:
    """A likelihood ratio behaves like a square, so its root is nearer to normal."""
    return np.sqrt(values - values.min(axis=-1, keepdims=True))


class Rule(NamedTuple):
    """A classifier, and the simulations and the data as it sees them."""

    method: str
    scale: str
    values: Array  # by generator and replicate
    observed: Array  # one row


@dataclass(frozen=True, eq=False)
class Clouds:
    draws: Draws
    observed: Array
    kind: Kind
    has_one_measure: bool  # if the statistics are likelihoods, they can be compared directly

    @cached_property
    def positive(self) -> Array:
        """Which statistics have logs."""
        return (self.draws.values[self.draws.kept] > 0).all(axis=0) & (self.observed > 0)

    def logs(self, which: Array) -> Scale:
        return lambda values: np.log(values, out=values.copy(), where=which)

    def on_scale(self, scale: Scale) -> tuple[Array, Array]:
        """The simulated statistics by generator and replicate, and the observed ones as a row."""
        values = np.where(self.draws.kept[..., None], self.draws.values, self.observed)
        return scale(values), scale(self.observed[None])

    def rule(self, method: str, name: str, scale: Scale) -> Rule:
        values, observed = self.on_scale(scale)
        whiten = whitening(values[self.draws.kept])
        flat = whiten(values.reshape(-1, values.shape[2]))
        return Rule(method, name, flat.reshape(*values.shape[:2], -1), whiten(observed))

    @cached_property
    def best_rule(self) -> Rule:
        """Logistic regression, on the scale that best predicts the generators of held-out draws.

        In a gap between clouds it could put its boundary anywhere, so there LDA takes over.
        """
        rules = []
        for name, scale in self._scales().items():
            size = (scale(self.observed[None]).size + 1) * len(self.draws.names)
            rules.append(self.rule("logistic" if size <= MOST_COEFFICIENTS else "lda", name, scale))
        if self._data_are_in_a_gap(rules[0]):
            return rules[0]._replace(method="lda")
        return min(rules, key=self._log_loss) if len(rules) > 1 else rules[0]

    def posterior(self, rule: Rule, points: Array, train: Array | None = None) -> Array:
        """Each model's probability at each point, from equal priors."""
        draws = self.draws
        train = draws.kept if train is None else train
        present = np.flatnonzero(draws.enough)
        clouds = [rule.values[g, train[g]] for g in present]
        if rule.method == "logistic":
            densities = logistic(clouds, points, [draws.weights[g, train[g]] for g in present])
        else:
            densities = CLASSIFIERS[rule.method](clouds, points)
        # Every model could be fitted to the data, which counts against a generator whose own
        # datasets often cannot be: its cloud is weighted by the share that survived.
        surviving = train[present].sum(axis=1) / draws.made[present]
        logs = np.full((len(points), len(draws.names)), -np.inf)
        logs[:, present] = densities + np.log(surviving)
        return special.softmax(logs, axis=1)

    def folds(self, count: int = FOLDS) -> Iterator[tuple[Array, Array]]:
        """Which replicates to train on, and which to test."""
        kept = self.draws.kept
        fold = kept.cumsum(axis=1) % count
        return ((kept & (fold != k), kept & (fold == k)) for k in range(count))

    @cached_property
    def data_are_outside(self) -> bool:
        """Whether the data lie beyond every cloud, where any probability is an extrapolation."""
        scale = differences if self.kind is Kind.LIKELIHOOD else self.logs(self.positive)
        _, _, values, observed = self.rule("lda", "", scale)
        # A few replicates do not show how far a cloud reaches, but a normal one would reach this.
        usual_reach = special.chdtri(observed.size, 1e-3)
        for g in np.flatnonzero(self.draws.enough):
            cloud = values[g, self.draws.kept[g]]
            heights = lda([cloud], np.vstack([cloud.mean(axis=0), observed, cloud]))[:, 0]
            distance, *own = 2 * (heights[0] - heights[1:])
            if distance <= max(max(own), usual_reach):
                return False
        return True

    def _scales(self) -> dict[str, Scale]:
        if self.kind is Kind.LIKELIHOOD:
            scales: dict[str, Scale] = {
                "differences": differences,
                "roots of the differences": root_gaps,
            }
            return scales if self.has_one_measure else {"differences": differences}
        logs = self.logs(self.positive)
        if self.kind is Kind.DISTANCE and self.positive.all():
            return {"logs": logs, "square roots": np.sqrt}
        # Summaries can differ between models in their spread alone, which takes a square to see.
        centre = logs(self.observed)
        name = "logs" if self.positive.any() else "raw values"
        return {
            name: logs,
            f"{name} and their squares": lambda v: np.concatenate(
                [logs(v), (logs(v) - centre) ** 2], -1
            ),
        }

    def _data_are_in_a_gap(self, rule: Rule) -> bool:
        """Whether, for every model, hardly any of its simulations is as doubtful as the data."""
        kept = self.draws.kept & self.draws.enough[:, None]
        generators = np.nonzero(kept)[0]
        chances = self.posterior(rule, np.vstack([rule.values[kept], rule.observed]))
        own = chances[np.arange(len(generators)), generators]
        return np.bincount(generators, own <= chances[-1, generators]).max() < HARDLY_ANY

    def _log_loss(self, rule: Rule) -> float:
        """Minus the log of the probability given to the true generator, in the held-out half."""
        train, test = next(self.folds(2))
        test = test & self.draws.enough[:, None]
        generators = np.nonzero(test)[0]
        chances = self.posterior(rule, rule.values[test], train)[
            np.arange(len(generators)), generators
        ]
        weights = self.draws.weights / self.draws.weights.mean(axis=1, keepdims=True)
        return -float(weights[test] @ np.log(chances + 1e-6))
