"""Rank every submodel of a model."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from labkit.errors import InputError, within_limit
from labkit.formulas.formula import Formula
from labkit.methods.criteria import NEEDS, Likelihoods, rank
from labkit.models.fit import describe_fits
from labkit.models.gather import regressions
from labkit.models.lm import lm
from labkit.models.model import Ability
from labkit.models.regression_fit import RegressionFit
from labkit.models.submodels import Submodels
from labkit.numerics.shortcuts import leave_columns_out
from labkit.results.ranking import Ranking

MOST_SUBSETS = 2**20


def all_subsets(
    formula: Any, data: Any = None, *, criterion: str = "aic", weights: Any = None
) -> Ranking:
    """Rank the submodels that respect marginality, as MuMIn's `dredge` does.

    An interaction appears only with the lower-order terms inside it. Every submodel keeps the
    intercept and any offset, and uses the rows that are complete for the full model.

    Parameters
    ----------
    formula : str, or a fitted regression
        The full model. A formula needs `data`, and may have `weights`, as in `lm`.
    criterion : {"aic", "aicc", "bic"}

    Returns
    -------
    Ranking
        The table of `compare`, indexed by formula. Its `term_weights` gives for each term the
        summed weight of the models that contain it, and `submodel(formula)` fits one row.
        Any selection of its rows, such as ``table[table.delta < 4]``, can be passed as the models
        of `average`, `cross_validate` or `mimicry`.

    Examples
    --------
    >>> import labkit as lk
    >>> table = lk.all_subsets("HS ~ SVL * Region", lk.datasets.snakes())
    >>> len(table), table.index[0]
    (5, 'HS ~ SVL + Region')
    >>> table.term_weights.round(2).to_dict()
    {'SVL': 0.98, 'Region': 0.86, 'SVL:Region': 0.28}
    """
    if isinstance(formula, str):
        formula = lm(formula, data, weights=weights)
    elif data is not None or weights is not None:
        raise InputError("A fitted model has its data and weights already. Pass it alone.")
    (full,) = regressions([formula], "all_subsets", Ability.TERMS, *NEEDS).values()
    submodels = Submodels(full, marginal_subsets(full.model.design.formula))
    table = rank(likelihoods(full, submodels), submodels, criterion)
    table.note += f" {describe_fits({full.formula: full})}"
    return table.with_terms(pd.DataFrame(submodels.has_term, submodels.names, full.terms))


def marginal_subsets(formula: Formula) -> Array:
    """A row for each submodel and a column for each term, True where it is included.

    Start from the empty model. Each term in turn joins every model so far that has all the
    lower-order terms inside it.
    """
    terms = [frozenset(term) for term in formula.terms]
    remedy = "Remove terms, or pass the models that you believe in to lk.compare."
    most_of_one_order = max(Counter(map(len, terms)).values(), default=0)  # these combine freely
    within_limit(2.0 ** min(most_of_one_order, 64), MOST_SUBSETS, "submodels or more", remedy)
    has_term = np.zeros((1, len(terms)), bool)
    for position, term in enumerate(terms):
        inside = [i for i, other in enumerate(terms) if other < term]
        extended = has_term[has_term[:, inside].all(axis=1)]
        within_limit(len(has_term) + len(extended), MOST_SUBSETS, "submodels or more", remedy)
        extended[:, position] = True
        has_term = np.vstack([has_term, extended])
    return has_term


def likelihoods(full: RegressionFit, submodels: Submodels) -> Likelihoods:
    """Fit every submodel, or for least squares work their likelihoods out from the full fit."""
    full_loglik, model = full.loglik, full.model
    if not (model.can(Ability.LEAST_SQUARES) and submodels.are_columns_of_full):
        return Likelihoods.of(submodels)
    # A normal log-likelihood is a constant minus n times the log of the residuals' spread.
    included = submodels.has_column
    log_spread_ratio = leave_columns_out(model.qr, full.sample.y - model.offset, included)
    dropped = np.sum(~included, axis=1)
    return Likelihoods(
        submodels.names,
        full_loglik - full.n * log_spread_ratio,
        full.n_params - len(full.sample.names) * dropped,
        model.n_params_per_response - dropped,
        full.n,
    )
