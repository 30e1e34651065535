"""Whether one model is a special case of another."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from labkit.errors import InputError
from labkit.likelihood.fit import Fit, as_column
from labkit.likelihood.least_squares import spans
from labkit.likelihood.sample import close

POISSON = "Poisson model with log link"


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


def _same_weights(a: Fit, b: Fit) -> bool:
    return close(a.weights / a.weights.mean(), b.weights / b.weights.mean())
