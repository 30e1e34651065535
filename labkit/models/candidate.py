"""A user's own model: two functions of one dataset, lifted here to work on batches."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any

import numpy as np
import scipy
from numpy import ndarray as Array
from numpy.random import Generator

from labkit.errors import InputError
from labkit.formulas.sample import Sample
from labkit.formulas.values import datasets, object_array, own_copy
from labkit.models.families.catalogue import is_scipy_family
from labkit.models.families.family import Tails
from labkit.models.families.frozen import Frozen, Residuals
from labkit.models.families.scipy_families import ScipyLaw
from labkit.models.model import Ability, Measure, Model
from labkit.models.params import Params

NOT_FROZEN = (
    "Its fit is not a frozen scipy.stats distribution. Use lk.mimicry with statistic= a function."
)


class Candidate(Model):
    """A model of any kind of data, given by how to fit it and how to simulate from it.

    Parameters
    ----------
    name : str
    fit : callable
        ``fit(data)`` returns the fitted model, in any form. If it raises a ValueError,
        ArithmeticError or RuntimeError on a simulated dataset, that is counted as a failed fit.
        The named statistics need it to return a frozen scipy.stats distribution.
    simulate : callable
        ``simulate(fitted, data, rng)`` returns a dataset like `data`, drawn with `rng`.

    Examples
    --------
    >>> import labkit as lk
    >>> uniform = lk.Candidate(
    ...     "uniform", fit=max, simulate=lambda top, data, rng: rng.uniform(0, top, len(data))
    ... )
    >>> lk.gof([1, 2, 6], uniform, statistic=lambda data, top: abs(sum(data) / 3 - top / 2))
    0.0
    """

    kind, n_params, usual_statistic = "candidate", 0, None
    is_slow, needs_numbers = True, False
    abilities = frozenset({Ability.SIMULATION})
    resampling = ("none", "parametric", "cases")
    remedies = {
        Ability.LIKELIHOOD: NOT_FROZEN,
        Ability.RESIDUALS: NOT_FROZEN,
    }

    def __init__(self, name: str, *, fit: Callable[..., Any], simulate: Callable[..., Any]) -> None:
        if not (callable(fit) and callable(simulate)):
            raise InputError("Give functions fit(data) and simulate(fitted, data, rng).")
        self.name, self.fit_one, self.simulate_one = str(name), fit, simulate

    def estimate(self, sample: Sample) -> Params:
        params = self.fit(sample.batch)
        (fitted,) = params["fitted"]
        if isinstance(fitted, Exception):
            raise InputError(f"{self.name!r} cannot be fitted to the data: {fitted}.") from fitted
        return params

    def as_fitted(self, params: Params) -> Model:
        """Only its fit shows whether a candidate has a likelihood."""
        family = getattr(params["fitted"][0], "dist", None)
        if not is_scipy_family(family):
            return self
        model = copy(self)
        model.abilities |= {Ability.LIKELIHOOD, Ability.RESIDUALS}
        model.measure = Measure(is_mass=isinstance(family, scipy.stats.rv_discrete))
        return model

    def fit(self, Y: Array) -> Params:
        def attempt(data: Any) -> Any:
            try:
                return self.fit_one(own_copy(data))
            except (ValueError, ArithmeticError, RuntimeError) as error:
                return error

        return Params(fitted=object_array(map(attempt, datasets(Y))))

    def failed(self, params: Params) -> Array:
        return np.array([isinstance(fitted, Exception) for fitted in params["fitted"]], dtype=bool)

    def simulate(self, params: Params, like: Sample, rng: Generator) -> Array:
        simulated, template = [], deepcopy(like.dataset)
        for fitted in params["fitted"]:
            simulated.append(self.simulate_one(fitted, template, rng))
            if simulated[-1] is None:
                raise InputError(f"The simulate function of {self.name!r} must return a dataset.")
            if simulated[-1] is template:  # changed in place, so the next needs a fresh copy
                template = deepcopy(like.dataset)
        if not like.is_numeric:
            return object_array(simulated)
        if any(np.shape(dataset) != like.dataset.shape for dataset in simulated):
            raise InputError(f"{self.name!r} must simulate data of the shape {like.dataset.shape}.")
        return np.array([np.transpose(dataset) for dataset in simulated], dtype=float)

    def distribution(self, params: Params) -> Frozen:
        return Frozen(FrozenFits(self.measure.is_mass), (params["fitted"],))

    def pointwise_loglik(self, Y: Array, params: Params) -> Array:
        return super().pointwise_loglik(_as_numbers(Y), params)

    def residuals(self, Y: Array, params: Params) -> Residuals:
        if np.ndim(params["fitted"][0].support()[0]):  # each observation has its own parameters
            return super().residuals(_as_numbers(Y), params)
        return Residuals(_as_numbers(Y), self.distribution(params))

    def for_statistic(self, Y: Array, params: Params) -> list[Any]:
        return list(params["fitted"])


class EachFit:
    """Looks like a scipy.stats family, whose one shape is a fitted distribution for each row."""

    def __getattr__(self, method: str) -> Callable[[Array, Array], Array]:
        def call(x: Array, fits: Array) -> Array:
            rows = np.broadcast_to(x, (len(fits), np.shape(x)[-1]))
            return np.array(
                [getattr(fit, method)(row) for fit, row in zip(fits, rows, strict=True)]
            )

        return call


class FrozenFits(ScipyLaw):
    def __init__(self, discrete: bool) -> None:
        super().__init__(EachFit(), discrete)

    def log_tails(self, z: Array, *fits: Array) -> Tails:
        return Tails(self.law.logcdf(z, *fits), self.law.logsf(z, *fits))


def _as_numbers(Y: Array) -> Array:
    return np.array([np.ravel(dataset) for dataset in Y], dtype=float)
