"""The one check that models explain the same observations, and so can be compared."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, listing
from labkit.likelihood.adapter import as_fit
from labkit.likelihood.fit import Fit, RegressionFit, as_column
from labkit.likelihood.least_squares import spans, triangle
from labkit.likelihood.sample import Sample

Models = Mapping[Any, Any] | Iterable[Any]
OfResponse = Callable[[np.ndarray], np.ndarray]

POISSON = "Poisson model with log link"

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


def log_jacobians(fits: Mapping[Any, Fit]) -> dict[Any, np.ndarray]:
    """What to add to each row's log-likelihood to put every model on the untransformed scale.

    Only the models that need it appear; none does if all share one response.
    """
    first = next(iter(fits.values()))
    if all(_close(np.sort(fit.y, 0), np.sort(first.y, 0)) for fit in fits.values()):
        return {}
    terms = {name: _untransformed(fit.sample)[1] for name, fit in fits.items()}
    for name, term in terms.items():
        if not np.isfinite(term).all() or (term.any() and fits[name].is_discrete):
            raise InputError(
                f"The transformed response of {name!r} gives no density on the original scale, "
                "as when a square root meets a zero. Compare it only with models of that response."
            )
    return {name: term for name, term in terms.items() if term.any()}


def is_nested(smaller: Fit, larger: Fit) -> bool:
    """Whether `larger` can match any fit of `smaller`, judged by their columns, not their names."""
    generalises = smaller.kind == POISSON and larger.kind.startswith("GeneralizedPoisson")
    same_kind = smaller.kind == larger.kind or generalises or on_boundary(smaller, larger)
    if not same_kind or not smaller.column_spaces:
        return False
    inside = [*smaller.column_spaces]
    shift = np.broadcast_to(as_column(smaller.offset - larger.offset), (smaller.n, 1))
    if shift.any():
        inside[0] = np.hstack([inside[0], shift])
    return _same_weights(smaller, larger) and all(map(spans, larger.column_spaces, inside))


def on_boundary(smaller: Fit, larger: Fit) -> bool:
    """Whether these are a Poisson and a negative binomial, which is a Poisson when alpha is 0."""
    other_variance = larger.kind.startswith(("NegativeBinomialP", "NegativeBinomial nb1"))
    return smaller.kind == POISSON and getattr(larger, "estimates_alpha", other_variance)


def nested_pair(fits: Mapping[Any, Fit], first: Any, second: Any) -> tuple[Fit, Fit]:
    """The smaller and the larger of two named models, if one is nested in the other."""
    smaller, larger = sorted([fits[first], fits[second]], key=lambda fit: fit.n_params)
    pair = f"Models {first!r} and {second!r}"
    if not is_nested(smaller, larger):
        cause = "neither is the other with terms removed"
        if smaller.kind != larger.kind:
            cause = f"one is a {smaller.kind} and the other a {larger.kind}"
        elif not smaller.column_spaces:
            cause = f"labkit cannot judge nesting for a {smaller.kind}"
        elif not _same_weights(smaller, larger):
            cause = "their weights differ"
        raise InputError(
            f"{pair} are not nested: {cause}. Use lk.compare, lk.cox_test or lk.vuong_test."
        )
    if smaller.n_params == larger.n_params:
        raise InputError(f"{pair} are the same model, so there is nothing to test. Add a term.")
    return smaller, larger


def _check_differencing(pair: str, a: Fit, b: Fit) -> None:
    if getattr(a, "differencing", (0, 0)) != getattr(b, "differencing", (0, 0)):
        raise InputError(
            f"{pair} use different differencing, so their likelihoods are of different series and "
            "their ranking would change with the unit. Use one differencing, or lk.mimicry."
        )


def _matching_rows(pair: str, a: Sample, b: Sample, paired: bool) -> np.ndarray | slice:
    """How to order the rows of `b` to match those of `a`."""
    same_data = a.used is not None and b.used is not None and len(a.used) == len(b.used)
    if len(a.rows) == len(b.rows) and not (same_data and np.any(a.used != b.used)):
        if a.rows.equals(b.rows):
            return slice(None)
        if (
            a.rows.is_unique
            and b.rows.is_unique
            and (order := b.rows.get_indexer(a.rows)).min() >= 0
        ):
            if _close(a.y, b.y) and not _close(a.y, b.y[order]):
                return slice(None)  # sorted and then numbered afresh
            if paired:
                raise InputError(
                    f"{pair} have their rows in different orders. Fit both to one table."
                )
            return order
        # Arrays, and tables after reset_index, have no labels to go by; the response must do.
        if any(np.array_equal(s.rows, np.arange(len(s.rows))) and s.used is None for s in (a, b)):
            return slice(None)
    gaps = {**a.missing, **b.missing}
    gaps = {
        name: count for name, count in gaps.items() if (name in a.missing) != (name in b.missing)
    }
    cause = " and ".join(f"{name!r} is missing in {count}" for name, count in gaps.items())
    remedy = f": {cause}. Fit both to data.dropna(subset={list(gaps)})."
    fallback = ". Fit both to the same complete rows (for AutoReg, with the same hold_back)."
    raise InputError(
        f"{pair} were fitted to different rows ({len(a.rows)} and {len(b.rows)})"
        + (remedy if gaps else fallback)
    )


def _check_response(pair: str, a: Sample, b: Sample, order: Any, rescale: bool) -> None:
    if _close(a.y, b.y[order]):
        return
    pair += f" explain different responses ({listing(a.names, 3)} and {listing(b.names, 3)})."
    (raw_a, slope_a), (raw_b, slope_b) = _untransformed(a), _untransformed(b)
    # The transform may have been computed in single precision.
    if not ((slope_a.any() or slope_b.any()) and _close(raw_a, raw_b[order], 1e-6)):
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
    counts = [None if re.match("normal|Gaussian", f.kind) else f.prior_weights for f in (a, b)]
    first, second = (np.ones(a.n) if count is None else count for count in counts)
    if not _close(first, second[order]):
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


def _untransformed(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The response with known transforms undone, and each row's log-Jacobian."""
    raw, log_jacobian = sample.y.copy(), np.zeros(len(sample.y))
    for j, name in enumerate(sample.names):
        if match := TRANSFORMED.fullmatch(re.sub(r"^I\((.*)\)$", r"\1", name).replace(" ", "")):
            undo, log_slope = TRANSFORMS[match[1]]
            with np.errstate(all="ignore"):
                raw[:, j] = undo(sample.y[:, j]) - float(match[2] or match[3] or 0)
                log_jacobian += log_slope(sample.y[:, j])
    return raw, log_jacobian


def _same_weights(a: Fit, b: Fit) -> bool:
    first, second = (np.ones(a.n) if f.prior_weights is None else f.prior_weights for f in (a, b))
    return _close(first / first.mean(), second / second.mean())


def _same_columns(a: np.ndarray, b: np.ndarray) -> bool:
    volume_a, volume_b = (np.log(np.abs(triangle(X).diagonal())).sum() for X in (a, b))
    return spans(a, b) and spans(b, a) and abs(volume_a - volume_b) < 1e-8


def _close(a: np.ndarray, b: np.ndarray, error: float = 1e-12) -> bool:
    """Equal but for rounding error, on each column's own scale."""
    if a.shape != b.shape:
        return False
    return bool(np.array_equal(a, b) or np.all(np.abs(a - b) <= error * np.abs(a).max(axis=0)))
