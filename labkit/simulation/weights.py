"""How much each replicate counts, when one candidate is a special case of another.

If the smaller model is true, the larger is fitted with extra terms of next to nothing, and its
simulations are the smaller model's under another name. Counting them would split the probability
evenly for ever. So each counts by how far its generator departs from the smaller model.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray as Array

from labkit.models.comparability import have_one_measure
from labkit.models.fit import Fit
from labkit.models.model import Model
from labkit.models.nesting import obstacle
from labkit.models.params import Params

MOST_GAINS = 3  # multiplied together; with more, a few replicates would carry all the weight


def nested_rivals(fit: Fit, fits: Sequence[Fit]) -> list[Model]:
    """The largest of the models that are nested in this one."""

    def is_within(inner: Model, outer: Model) -> bool:
        if inner.n_params >= outer.n_params or not (inner.structure and outer.structure):
            return False
        return not obstacle(inner.structure, outer.structure, fit.sample.y)

    inside = [o.model for o in fits if is_within(o.model, fit.model) and have_one_measure([o, fit])]
    return [model for model in inside if not any(is_within(model, other) for other in inside)]


def departure(generator: Model, nested: Sequence[Model], Y: Array, params: Params) -> Array:
    """The generator's gain in log-likelihood over each nested model, on each resample.

    In large samples this weight brings the probabilities close to Akaike weights.
    """
    weights = np.ones(len(Y))
    if not (nested and len(Y)):
        return weights
    loglik = generator.loglik(Y, params)
    for model in nested:
        gain = loglik - model.loglik(Y, model.fit(Y))
        weights *= np.clip(np.nan_to_num(gain), 1e-3, 1e6)
    return weights ** min(1, MOST_GAINS / len(nested))
