"""What the engine asks of a model, and two kinds of model: a distribution, and the user's own."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy import ndarray as Array
from numpy.random import Generator

from labkit.errors import InputError, choose
from labkit.simulation import families, symmetric
from labkit.simulation.family import Family
from labkit.simulation.kernel import Kernel
from labkit.simulation.scipy_families import ScipyFamily
from labkit.simulation.scores import CountScores, Scores

FAMILIES: dict[str, Family] = {
    "normal": symmetric.Normal(),
    "exponential": families.Exponential(),
    "lognormal": families.LogNormal(),
    "gamma": families.Gamma(),
    "chi2": families.ChiSquared(),
    "weibull": families.Weibull(),
    "laplace": symmetric.Laplace(),
    "logistic": symmetric.Logistic(),
    "t": symmetric.StudentT(),
    "poisson": families.Poisson(),
    "negbinom": families.NegativeBinomial(),
    "kde": Kernel(),
}


def boxed(items: Iterable[Any]) -> Array:
    """A batch of Python objects, which numpy must not look inside."""
    return np.fromiter(items, dtype=object)


def lent(data: Any) -> Any:
    """A copy for a user's function, which may sort or centre its numbers in place."""
    return data.copy() if isinstance(data, list | np.ndarray | pd.Series | pd.DataFrame) else data


def columns(*parts: Any) -> Array:
    """Join columns and constants into one array of parameters."""
    rows = max(len(part) for part in parts if np.ndim(part))
    return np.hstack([part if np.ndim(part) else np.full((rows, 1), float(part)) for part in parts])


@dataclass(frozen=True, eq=False)
class Fitted:
    """A built-in model fitted to one dataset, as a user's statistic receives it.

    It has the methods of the fitted scipy.stats distribution (`cdf`, `logpdf`, `ppf`, `mean`, ...;
    a kernel density has `cdf`, `pdf` and `logpdf`). For a regression or an ARIMA model, that is
    the distribution of the errors.

    Attributes
    ----------
    params : dict
        The parameters, by scipy's names. A regression adds `coef`, a dict of its coefficients,
        and an ARIMA model adds its own. A kernel density's `scale` is its bandwidth.
    residuals : ndarray
        The values that should follow that distribution. For a sample, the sample itself.
    """

    params: dict[str, Any]
    residuals: Array
    family: Family

    def __repr__(self) -> str:
        shown = (f"{name}={x:.4g}" for name, x in self.params.items() if isinstance(x, float))
        return f"Fitted({', '.join(shown)})"

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_") or method in self.__dataclass_fields__:
            raise AttributeError(method)
        own = {name: self.params[name] for name in self.family.parameter_names}
        return partial(getattr(self.family.law, method), **own)


class Model:
    """A candidate, as the engine sees it. Every method works on a batch."""

    name: str
    n_params: int | None = None
    discrete = False
    slow = True  # slow models run in small chunks, for the sake of workers and the progress bar
    resampling = "none"  # the default; see `engine.RESAMPLING`
    usual_statistic: str | None = None
    check = "cvm"  # judges adequacy where the statistic is a likelihood, which cannot

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def outside(self, batch: Array) -> Array:
        """Which values lie outside the model's support, a row for each dataset."""
        return np.zeros((len(batch), 1), dtype=bool)

    def fit_batch(self, batch: Array) -> Array:
        """Parameters, a row for each dataset."""
        raise NotImplementedError

    def failed(self, params: Array) -> Array:
        """Which fits did not succeed."""
        raise NotImplementedError

    def simulate_batch(self, params: Array, data: Any, rng: Generator) -> Array:
        """A dataset like `data` for each row of parameters."""
        raise NotImplementedError

    def fitted(self, batch: Array, params: Array) -> list[Any]:
        """Each fit, as a user's statistic receives it."""
        raise NotImplementedError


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

    def __init__(self, name: str, *, fit: Callable[..., Any], simulate: Callable[..., Any]) -> None:
        if not (callable(fit) and callable(simulate)):
            raise InputError("Give functions fit(data) and simulate(fitted, data, rng).")
        self.name, self.fit, self.simulate = str(name), fit, simulate

    def fit_batch(self, batch: Array) -> Array:
        def attempt(data: Any) -> Any:
            try:
                return self.fit(lent(data))
            except (ValueError, ArithmeticError, RuntimeError) as error:
                return error

        return boxed(attempt(data) for data in batch)

    def failed(self, params: Array) -> Array:
        return np.array([isinstance(fitted, Exception) for fitted in params], dtype=bool)

    def simulate_batch(self, params: Array, data: Any, rng: Generator) -> Array:
        datasets, template = [], deepcopy(data)
        for fitted in params:
            datasets.append(self.simulate(fitted, template, rng))
            if datasets[-1] is None:
                raise InputError(f"The simulate function of {self.name!r} must return a dataset.")
            if datasets[-1] is template:  # changed in place, so the next needs a fresh copy
                template = deepcopy(data)
        return boxed(datasets)

    def fitted(self, batch: Array, params: Array) -> list[Any]:
        return list(params)


class Parametric(Model):
    """A built-in model: data are made from noise z, which follows a family.

    `scores` recovers z from data, and `assemble` makes data from z.
    """

    family: Family
    slow = False

    def scores(self, batch: Array, params: Array) -> Scores:
        raise NotImplementedError

    def assemble(self, z: Array, params: Array, data: Array) -> Array:
        raise NotImplementedError

    def errors(self, params: Array) -> tuple[tuple[Array, ...], Array | float, Array]:
        """The family's shapes, loc and scale."""
        raise NotImplementedError

    def failed(self, params: Array) -> Array:
        return ~(np.isfinite(params).all(axis=1) & (self.errors(params)[2][:, 0] > 0))

    def simulate_batch(self, params: Array, data: Array, rng: Generator) -> Array:
        z = self.family.draw(rng, (len(params), *data.shape), *self.errors(params)[0])
        return self.assemble(z, params, data)

    def noise(self, data: Array, params: Array) -> Array:
        """The observed data's z, to be resampled."""
        return self.scores(data[None], params).z[0]

    def fitted(self, batch: Array, params: Array) -> list[Any]:
        shapes, loc, scale = self.errors(params)
        values = loc + scale * self.scores(batch, params).z
        parts = [*shapes, loc + 0 * scale, scale]
        rows = zip(*(p[:, 0].tolist() if p.shape[1] == 1 else p for p in parts), strict=True)
        names = self.family.parameter_names  # a discrete family has no scale
        return [
            Fitted(dict(zip(names, row, strict=False)), residuals, self.family)
            for row, residuals in zip(rows, values, strict=True)
        ]


class Distribution(Parametric):
    """Independent draws from a family, with some parameters held fixed.

    Without fixed parameters there is no need for this: pass the name or the scipy family itself.

    Parameters
    ----------
    family : str or scipy.stats family
        One of labkit's twelve names, or any family of scipy.stats or its name.
    **fixed : float or None
        Values for parameters, by scipy's names. A positive family has ``loc=0``, and "beta" and
        "chi2" have ``scale=1`` too, unless you free them with None.

    Examples
    --------
    >>> import labkit as lk
    >>> x = [-1.2, 0.1, 0.4, 2.0]
    >>> round(lk.gof(x, lk.Distribution("normal", loc=0, scale=1), statistic="ks"), 4)
    0.2898
    """

    resampling = "cases"

    def __init__(self, family: Any, **fixed: float | None) -> None:
        name, self.family = _find_family(family)
        if self.family is FAMILIES["t"] and list(fixed) == ["df"]:
            self.family = symmetric.StudentT(fixed["df"])
        elif fixed and name == "kde":
            raise InputError("'kde' has no parameters to hold fixed.")
        elif fixed:
            self.family = ScipyFamily(self.family.law, fixed)
        held = ", ".join(f"{parameter}={value}" for parameter, value in fixed.items())
        self.name = f"{name}({held})" if fixed else name
        self.n_params, self.discrete = self.family.n_params, self.family.discrete
        self.slow = self.family.slow
        self.usual_statistic = "nll" if name == "kde" else "energy"

    def outside(self, batch: Array) -> Array:
        return self.family.outside(batch)

    def fit_batch(self, batch: Array) -> Array:
        params = columns(*self.family.estimate(batch))
        if not self.discrete and self.n_params not in (0, 1):
            params[(batch == batch[:, :1]).all(axis=1)] = np.nan  # no spread to fit
        return params

    def errors(self, params: Array) -> tuple[tuple[Array, ...], Array | float, Array]:
        return self.family.unpack(params)

    def scores(self, batch: Array, params: Array) -> Scores:
        shapes, loc, scale = self.errors(params)
        kind = CountScores if self.discrete else Scores
        return kind((batch - loc) / scale, self.family, shapes, scale, self.n_params)

    def assemble(self, z: Array, params: Array, data: Array) -> Array:
        _, loc, scale = self.errors(params)
        return loc + scale * z


def _find_family(family: Any) -> tuple[str, Family]:
    if isinstance(family, str) and family in FAMILIES:
        return family, FAMILIES[family]
    kinds = scipy.stats.rv_continuous | scipy.stats.rv_discrete
    law = getattr(scipy.stats, family, None) if isinstance(family, str) else family
    if not isinstance(law, kinds):
        if isinstance(family, str):
            choose(family, FAMILIES, "candidate, or scipy.stats family, called")
        raise InputError(
            f"A {type(family).__name__} is not a candidate. Give a name such as 'gamma', a "
            "scipy.stats family without arguments, a model from lm(), or a Distribution, "
            "Regression, ARIMA or Candidate."
        )
    for built_in in FAMILIES.values():
        if built_in.scipy_name == law.name and built_in.law is law:
            return law.name, built_in
    return law.name, ScipyFamily(law, {})
