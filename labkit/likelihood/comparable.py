"""The one check that models explain the same observations, and so can be compared."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, listing
from labkit.likelihood.adapter import as_fit
from labkit.likelihood.fit import Fit, RegressionFit
from labkit.likelihood.jacobian import SINGLE_PRECISION, TRANSFORMS, untransformed
from labkit.likelihood.least_squares import spans, triangle
from labkit.likelihood.sample import Sample, close

Models = Mapping[Any, Any] | Iterable[Any]


def comparable(
    models: Models, *, likelihoods: bool = True, paired: bool = True, rescale: bool = False
) -> dict[Any, Fit]:
    """Name the models, and refuse any that cannot fairly be compared with the first.

    `likelihoods` says that log-likelihoods will be compared, `paired` that rows will be matched
    by position, and `rescale` that the caller will apply `log_jacobians`.
    """
    fits = named(models)
    (first_name, first), *others = fits.items()
    for name, fit in others:
        pair = f"Models {first_name!r} and {name!r}"
        _check_differencing(pair, first, fit)
        order = _matching_rows(pair, first.sample, fit.sample, paired)
        _check_response(pair, first.sample, fit.sample, order, rescale)
        if likelihoods:
            _check_likelihoods(pair, first, fit, order)
    return fits


def named(models: Models) -> dict[Any, Fit]:
    """A dict of fits. Models in a list are named by formula, and by kind or number if need be."""
    if hasattr(models, "submodel"):
        models = {name: models.submodel(name) for name in getattr(models, "index", ())}
    if isinstance(models, str | pd.DataFrame) or not isinstance(models, Iterable):
        raise InputError(
            "Give the models as a list, as a dict of name to fitted model, or as the table "
            "from lk.all_subsets or its .head()."
        )
    if isinstance(models, Mapping):
        fits = {name: as_fit(model) for name, model in models.items()}
    else:
        listed = [as_fit(model) for model in models]
        names = [fit.formula for fit in listed]
        for details in ([fit.kind for fit in listed], range(1, len(listed) + 1)):
            fuller = [f"{name} ({detail})" for name, detail in zip(names, details, strict=True)]
            if len(set(fuller)) > len(set(names)):
                count = Counter(names)
                names = [
                    new if count[old] > 1 else old for old, new in zip(names, fuller, strict=True)
                ]
        fits = dict(zip(names, listed, strict=True))
    if not fits:
        raise InputError("There are no models. Give at least one fitted model.")
    return fits


def regressions(fits: Mapping[Any, Fit], method: str) -> dict[Any, RegressionFit]:
    """The same fits, if labkit can refit them all."""
    for name, fit in fits.items():
        if not isinstance(fit, RegressionFit):
            raise InputError(
                f"{method} needs linear models or GLMs, but {name!r} is a {fit.kind}. "
                "Use lk.compare."
            )
    return dict(fits)


def _check_differencing(pair: str, a: Fit, b: Fit) -> None:
    if getattr(a, "differencing", (0, 0)) != getattr(b, "differencing", (0, 0)):
        raise InputError(
            f"{pair} use different differencing, so their likelihoods are of different series and "
            "their ranking would change with the unit. Use one differencing, or lk.mimicry."
        )


def _matching_rows(pair: str, a: Sample, b: Sample, paired: bool) -> np.ndarray | slice:
    """How to order the rows of `b` to match those of `a`."""
    same_table = a.used is not None and b.used is not None and len(a.used) == len(b.used)
    if len(a.rows) != len(b.rows) or (same_table and np.any(a.used != b.used)):
        raise _different_rows(pair, a, b)
    if a.rows.equals(b.rows):
        return slice(None)
    order = b.rows.get_indexer(a.rows) if a.rows.is_unique and b.rows.is_unique else np.array([-1])
    if order.min() >= 0 and (close(a.y, b.y[order]) or not close(a.y, b.y)):
        if paired:
            raise InputError(f"{pair} have their rows in different orders. Fit both to one table.")
        return order
    # Arrays, and tables after reset_index, have no labels to go by; the response must do.
    if any(np.array_equal(s.rows, np.arange(len(s.rows))) and s.used is None for s in (a, b)):
        return slice(None)
    raise _different_rows(pair, a, b)


def _different_rows(pair: str, a: Sample, b: Sample) -> InputError:
    in_one = a.missing.keys() ^ b.missing.keys()
    gaps = {name: count for name, count in {**a.missing, **b.missing}.items() if name in in_one}
    cause = " and ".join(f"{name!r} is missing in {count}" for name, count in gaps.items())
    remedy = f": {cause}. Fit both to data.dropna(subset={list(gaps)})."
    fallback = ". Fit both to the same complete rows (for AutoReg, with the same hold_back)."
    return InputError(
        f"{pair} were fitted to different rows ({len(a.rows)} and {len(b.rows)})"
        + (remedy if gaps else fallback)
    )


def _check_response(pair: str, a: Sample, b: Sample, order: Any, rescale: bool) -> None:
    if close(a.y, b.y[order]):
        return
    pair += f" explain different responses ({listing(a.names, 3)} and {listing(b.names, 3)})."
    (raw_a, slope_a), (raw_b, slope_b) = untransformed(a), untransformed(b)
    if not ((slope_a.any() or slope_b.any()) and close(raw_a, raw_b[order], SINGLE_PRECISION)):
        raise InputError(
            f"{pair} Fit both to the same values. lk.compare can allow for a transform only if it "
            f"is written in the formula and is one of {listing(TRANSFORMS)}."
        )
    if not rescale:
        raise InputError(f"{pair} Fit both on one scale, or use lk.compare, which allows for it.")


def _check_likelihoods(pair: str, a: Fit, b: Fit, order: Any) -> None:
    if a.is_discrete != b.is_discrete:
        raise InputError(
            f"{pair} cannot be compared by likelihood: one gives a probability mass and the other "
            "a density, which changes with the unit. Use lk.cross_validate."
        )
    # A normal model's weights set variances. Other families' weights count each row many times.
    first, second = (
        np.ones(fit.n) if re.match("normal|Gaussian", fit.kind) else fit.weights for fit in (a, b)
    )
    if not close(first, second[order]):
        raise InputError(f"{pair} count their rows differently. Give both the same weights.")
    fixed_a, fixed_b = getattr(a, "reml_design", None), getattr(b, "reml_design", None)
    if fixed_a is None and fixed_b is None:
        return
    # Even a change of unit in a fixed effect moves a REML likelihood, through det(X'X).
    if fixed_a is None or fixed_b is None or not _same_columns(fixed_a, fixed_b[order]):
        raise InputError(
            f"{pair} cannot be compared: a REML likelihood is comparable only with another that "
            "has the same fixed effects. Refit mixed models with .fit(reml=False)."
        )


def _same_columns(a: np.ndarray, b: np.ndarray) -> bool:
    volume_a, volume_b = (np.log(np.abs(triangle(X).diagonal())).sum() for X in (a, b))
    return spans(a, b) and spans(b, a) and abs(volume_a - volume_b) < 1e-8
