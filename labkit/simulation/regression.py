"""Linear models as candidates, each with a distribution for its errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array
from numpy.random import Generator

from labkit.errors import InputError, choose
from labkit.likelihood.linear import LinearModel, lm
from labkit.simulation.candidates import Parametric, columns
from labkit.simulation.families import ChiSquared
from labkit.simulation.scores import Scores, VectorScores
from labkit.simulation.symmetric import Laplace, Normal, StudentT, Symmetric


class Regression(Parametric):
    """A linear model with normal, Laplace or t errors, refitted by maximum likelihood.

    The model is y = X b + s z / sqrt(weight). Simulations keep the observed design X, and the
    statistics of fit are those of the residuals. A bare `lm` model is a candidate too, with
    normal errors.

    Parameters
    ----------
    model : LinearModel
        From `lm`. With many responses the errors are multivariate normal.
    errors : {"normal", "laplace", "t"}
    df : float, optional
        For t errors; fitted if not given.

    Examples
    --------
    >>> import labkit as lk
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [1, 3, 2, 6, 5, 9]}
    >>> line = lk.lm("y ~ x", data)
    >>> round(lk.gof(data, lk.Regression(line, errors="laplace"), statistic="nll"), 3)
    9.3
    """

    family: Symmetric
    resampling, usual_statistic = "residuals", "nll"

    def __new__(cls, model: Any = None, **options: Any) -> "Regression":
        many = isinstance(model, LinearModel) and model.y.shape[1] > 1
        return super().__new__(ManyResponses if many else cls)

    def __init__(self, model: Any, *, errors: str = "normal", df: float | None = None) -> None:
        if not isinstance(model, LinearModel):
            raise InputError(
                f"A regression candidate must come from lk.lm; this is a "
                f"{getattr(model, 'kind', type(model).__name__)}. For a series use lk.ARIMA, and "
                "for any other model lk.Candidate."
            )
        choose(errors, ["normal", "laplace", "t"], "error distribution")
        if df is not None and errors != "t":
            raise InputError(f"Only t errors have a df. Pass errors='t', not {errors!r}.")
        if errors != "normal" and model.y.shape[1] > 1:
            raise InputError("With many responses, the errors can only be normal.")
        self.model = model
        self.family = {"normal": Normal(), "laplace": Laplace(), "t": StudentT(df)}[errors]
        self.error_name = errors if df is None else f"t({df:g})"
        self.name = model.formula + ("" if errors == "normal" else f", {self.error_name} errors")
        self.n_params = model.n_params + (errors == "t" and df is None)
        self.root_weights = np.sqrt(model.weights)
        self.basis, self.triangle = np.linalg.qr(
            model.X[:, model.kept] * self.root_weights[:, None]
        )
        self.y = model.y[:, 0] if model.y.shape[1] == 1 else model.y
        _ = model.loglik  # refuses an exact fit

    def require_own(self, data: Any) -> None:
        """Refuse data other than the table, or the response, that the model was fitted to."""
        sample = self.model.sample
        if data is None:
            return
        try:
            values = np.asarray(data, dtype=float).reshape(len(data), -1)
            if sample.used is not None and len(values) == len(sample.used):
                values = values[sample.used]
            if values.shape == sample.y.shape and np.allclose(values, sample.y, 1e-12, 0):
                return
        except (TypeError, ValueError):
            pass  # not plain numbers, so perhaps a table
        if isinstance(data, pd.DataFrame | Mapping) and (
            pd.DataFrame(data).equals(sample.data)
            or np.array_equal(lm(self.model.formula, data).y, sample.y)
        ):
            return
        raise InputError(
            f"{self.model.formula!r} was fitted to other data than these. Pass the table that "
            "it was fitted to, or its response as modelled, or fit it again."
        )

    # A row of parameters is (*coefficients on the basis, *shapes, scale).

    def fit_batch(self, batch: Array) -> Array:
        y = self._weighted(batch)
        plain = y @ self.basis  # the iterative fits are more precise on what this leaves
        *shapes, coef, scale = self.family.regress(y - plain @ self.basis.T, self.basis)
        return columns(plain + coef, *shapes, scale)

    def errors(self, params: Array) -> tuple[tuple[Array, ...], Array | float, Array]:
        *shapes, scale = params[:, self.model.rank :].T[..., None]
        return tuple(shapes), 0.0, scale

    def scores(self, batch: Array, params: Array) -> Scores:
        shapes, _, scale = self.errors(params)
        z = (self._weighted(batch) - params[:, : self.model.rank] @ self.basis.T) / scale
        return Scores(z, self.family, shapes, scale, self.n_params, np.log(self.root_weights).sum())

    def assemble(self, z: Array, params: Array, data: Array) -> Array:
        weighted = params[:, : self.model.rank] @ self.basis.T + params[:, -1:] * z
        return weighted / self.root_weights + self.model.offset

    def noise(self, data: Array, params: Array) -> Array:
        # Residuals are smaller than the errors that they estimate.
        return super().noise(data, params) * np.sqrt(self.model.n / self.model.res_df)

    def fitted(self, batch: Array, params: Array) -> list[Any]:
        fits = super().fitted(batch, params)
        names = [self.model.design.names[j] for j in self.model.kept]
        coefs = np.linalg.solve(self.triangle, params[:, : self.model.rank].T).T
        for fit, coef in zip(fits, coefs.tolist(), strict=True):
            fit.params["coef"] = dict(zip(names, coef, strict=True))
        return fits

    def _weighted(self, y: Array) -> Array:
        return (y - self.model.offset) * self.root_weights


class ManyResponses(Regression):
    """Multivariate normal errors. A dataset is n by p.

    A row of parameters holds, for each response, its coefficients and its row of the Cholesky
    factor of the covariance.
    """

    def fit_batch(self, batch: Array) -> Array:
        y = self._weighted(batch.mT)
        coef = y @ self.basis
        root = np.matrix_transpose(np.linalg.qr((y - coef @ self.basis.T).mT, "r"))
        return np.dstack([coef, root / np.sqrt(self.model.n)])

    def failed(self, params: Array) -> Array:
        root = np.abs(params[..., self.model.rank :])
        return ~(root.diagonal(0, 1, 2) > 1e-10 * root.max(axis=2)).all(axis=1)

    def scores(self, batch: Array, params: Array) -> VectorScores:
        coef, root = np.split(params, [self.model.rank], axis=2)
        white = np.linalg.solve(root, self._weighted(batch.mT) - coef @ self.basis.T).mT
        n, p = self.y.shape
        log_det = np.log(np.abs(root.diagonal(0, 1, 2))).sum(axis=1)
        jacobian = p * np.log(self.root_weights).sum() - n * log_det
        lengths, ones = (white**2).sum(axis=2), np.ones((len(batch), 1))
        chi2 = ChiSquared(), (p * ones,), ones
        return VectorScores(lengths, *chi2, self.n_params, jacobian, white=white)

    def simulate_batch(self, params: Array, data: Array, rng: Generator) -> Array:
        return self.assemble(rng.standard_normal((len(params), *data.shape)), params, data)

    def assemble(self, z: Array, params: Array, data: Array) -> Array:
        coef, root = np.split(params, [self.model.rank], axis=2)
        return ((coef @ self.basis.T + root @ z.mT) / self.root_weights + self.model.offset).mT

    def noise(self, data: Array, params: Array) -> Array:
        white = self.scores(data[None], params).white[0]
        return white * np.sqrt(self.model.n / self.model.res_df)

    def fitted(self, batch: Array, params: Array) -> list[Any]:
        """Each fit's n by p matrix of (weighted) residuals."""
        return list((self._weighted(batch.mT) - params[..., : self.model.rank] @ self.basis.T).mT)
