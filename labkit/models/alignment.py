"""Match the coefficients of several regressions, so that x:g and g:x are one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from labkit.errors import InputError
from labkit.models.regression_fit import RegressionFit
from labkit.numerics.qr import decompose


class Aligned(NamedTuple):
    """The arrays go by model, coefficient and response, with NaN where a model lacks one."""

    names: list[str]
    estimates: Array
    errors: Array
    rank: int  # of all the models' columns together


class Coefficient(NamedTuple):
    place: int
    name: str
    column: Array


def align(fits: Mapping[Any, RegressionFit]) -> Aligned:
    _check_same_meaning(fits)
    found: dict[frozenset[tuple[str, str]], Coefficient] = {}
    places = [_places(name, fit, found) for name, fit in fits.items()]
    p = len(next(iter(fits.values())).sample.names)
    estimates, errors = np.full((2, len(fits), len(found), p), np.nan)
    for i, (fit, own) in enumerate(zip(fits.values(), places, strict=True)):
        kept = fit.model.qr.kept
        estimates[i, own] = fit.estimates["coef"].reshape(p, -1).T[kept]
        errors[i, own] = fit.model.exact_errors(fit.sample, fit.estimates)[kept]
    columns = np.column_stack([coefficient.column for coefficient in found.values()])
    return Aligned([c.name for c in found.values()], estimates, errors, decompose(columns).rank)


def _places(
    name: Any, fit: RegressionFit, found: dict[frozenset[tuple[str, str]], Coefficient]
) -> list[int]:
    """Where each of the fit's coefficients lies among those `found`, which gains any new ones."""
    design, places = fit.model.design, []
    for j in fit.model.qr.kept:
        key = frozenset((_bare(label), level) for label, level in design.name_parts[j])
        known = found.setdefault(key, Coefficient(len(found), design.names[j], design.X[:, j]))
        if np.abs(known.column - design.X[:, j]).max() > 1e-9 * np.abs(known.column).max():
            raise InputError(
                f"The coefficient {known.name!r} belongs to a different column in {name!r} "
                "than in an earlier model. Fit every model by formula to the same table."
            )
        places.append(known.place)
    return places


def _check_same_meaning(fits: Mapping[Any, RegressionFit]) -> None:
    kinds = sorted({fit.model.kind for fit in fits.values()})
    if len(kinds) > 1:
        raise InputError(
            f"The coefficients of a {kinds[0]} and a {kinds[1]} do not mean the same thing. "
            "Average models with one family and link."
        )
    baselines: dict[str, Any] = {}
    for name, fit in fits.items():
        for label, first in fit.model.design.baselines.items():
            if baselines.setdefault(_bare(label), first) != first:
                raise InputError(
                    f"{label!r} has another baseline level in {name!r} than in an earlier "
                    "model. Give it the same order of levels in every model."
                )


def _bare(label: str) -> str:
    """factor(g), C(g) and g are one factor."""
    opening, _, inside = label.partition("(")
    return inside[:-1] if opening in ("factor", "as.factor", "C") else label
