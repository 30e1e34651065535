"""Put the likelihood of a transformed response, such as log(y), back on the scale of y."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from labkit.errors import InputError
from labkit.likelihood.fit import Fit
from labkit.likelihood.sample import Sample, close

OfResponse = Callable[[np.ndarray], np.ndarray]

SINGLE_PRECISION = 1e-6  # in which statsmodels may have computed the transform
# For z = f(y): y in terms of z, and log |dz/dy| in terms of z.
TRANSFORMS: dict[str, tuple[OfResponse, OfResponse]] = {
    "log": (np.exp, lambda z: -z),
    "log1p": (np.expm1, lambda z: -z),
    "log2": (np.exp2, lambda z: -z * np.log(2) - np.log(np.log(2))),
    "log10": (lambda z: 10**z, lambda z: -z * np.log(10) - np.log(np.log(10))),
    "sqrt": (np.square, lambda z: -np.log(2 * z)),
}
# A loose match is safe: a transform is accepted only if undoing it gives the other response.
_ADDED = r"(\d*\.?\d+(?:e-?\d+)?)"
TRANSFORMED = re.compile(rf"(?:np\.)?({'|'.join(TRANSFORMS)})\((?:{_ADDED}\+)?.+?(?:\+{_ADDED})?\)")


def log_jacobians(fits: Mapping[Any, Fit]) -> dict[Any, np.ndarray]:
    """What to add to each row's log-likelihood to put every model on the untransformed scale.

    Only the models that need it appear; none does if all share one response.
    """
    first = next(iter(fits.values()))
    if all(close(np.sort(fit.y, 0), np.sort(first.y, 0)) for fit in fits.values()):
        return {}
    terms, reference = {}, np.sort(untransformed(first.sample)[0], 0)
    for name, fit in fits.items():
        raw, term = untransformed(fit.sample)
        if not close(reference, np.sort(raw, 0), SINGLE_PRECISION):
            raise InputError(
                f"The response of {name!r} was transformed outside its formula, so labkit cannot "
                "allow for it. Write the transform in the formula."
            )
        terms[name] = term
        if not np.isfinite(term).all() or (term.any() and fit.is_discrete):
            raise InputError(
                f"The transformed response of {name!r} gives no density on the original scale, "
                "as when a square root meets a zero. Compare it only with models of that response."
            )
    return {name: term for name, term in terms.items() if term.any()}


def untransformed(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The response with known transforms undone, and each row's log-Jacobian."""
    raw, log_jacobian = sample.y.copy(), np.zeros(len(sample.y))
    for j, name in enumerate(sample.names):
        if match := TRANSFORMED.fullmatch(re.sub(r"^I\((.*)\)$", r"\1", name).replace(" ", "")):
            undo, log_slope = TRANSFORMS[match[1]]
            with np.errstate(all="ignore"):
                raw[:, j] = undo(sample.y[:, j]) - float(match[2] or match[3] or 0)
                log_jacobian += log_slope(sample.y[:, j])
    return raw, log_jacobian
