"""Rank every submodel of a model."""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, choose, within_limit
from labkit.likelihood.comparable import named, regressions
from labkit.likelihood.criteria import Ranking, ranking
from labkit.likelihood.fit import RegressionFit
from labkit.likelihood.formula import Formula
from labkit.likelihood.least_squares import triangle
from labkit.likelihood.linear import LinearModel, lm

MOST_SUBSETS = 2**20
CELLS_AT_ONCE = 2**20


def all_subsets(
    formula: Any, data: Any = None, *, criterion: str = "aic", weights: Any = None
) -> Ranking:
    """Rank the submodels that respect marginality, as MuMIn's `dredge` does.

    An interaction appears only with the lower-order terms inside it. Every submodel keeps the
    intercept and any offset, and uses the rows that are complete for the full model.

    Parameters
    ----------
    formula : str, or a fitted linear model or GLM
        The full model. A formula needs `data`, and may have `weights`, as in `lm`.
    criterion : {"aic", "aicc", "bic"}

    Returns
    -------
    Ranking
        The table of `compare`, indexed by formula. Its `term_weights` gives for each term the
        summed weight of the models that contain it, and `submodel(formula)` fits one row.
        `average` and `cross_validate` take the table, or its `head()`, as their models.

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
    (full,) = regressions(named([formula]), "all_subsets").values()
    full.require_terms("choosing subsets of terms")
    members = _marginal_subsets(full.design.formula)
    names = _formulas(full, members)
    loglik, n_params, spare_rows = _score(full, members)
    table = ranking(names, loglik, n_params, spare_rows, full, criterion)
    totals = table["weight"].reindex(names).to_numpy() @ members
    table.term_weights = pd.Series(totals, full.terms, name="weight").sort_values(
        ascending=False, key=lambda total: total.round(12), kind="stable"
    )
    table.submodel = partial(_named_submodel, full, pd.Index(names), members)
    return table


def _named_submodel(
    full: RegressionFit, names: pd.Index, members: np.ndarray, name: str
) -> RegressionFit:
    included = members[names.get_loc(choose(name, names, "submodel"))]
    return replace(_submodel(full, included), formula=name)


def _submodel(full: RegressionFit, included: np.ndarray) -> RegressionFit:
    return full.with_design(full.design.with_terms(np.flatnonzero(included).tolist()))


def _marginal_subsets(formula: Formula) -> np.ndarray:
    """A row for each submodel and a column for each term, True where it is included."""
    terms = [frozenset(term) for term in formula.terms]
    remedy = "Remove terms, or pass the models that you believe in to lk.compare."
    highest_order = max(np.bincount([0, *map(len, terms)]))
    within_limit(2.0 ** min(highest_order, 64), MOST_SUBSETS, "submodels or more", remedy)
    members = np.zeros((1, len(terms)), bool)
    for position, term in enumerate(terms):
        allowed = members[:, [i for i, other in enumerate(terms) if other < term]].all(axis=1)
        within_limit(len(members) + allowed.sum(), MOST_SUBSETS, "submodels or more", remedy)
        extended = members[allowed]
        extended[:, position] = True
        members = np.vstack([members, extended])
    return members


def _formulas(full: RegressionFit, members: np.ndarray) -> list[str]:
    formula = full.design.formula
    left = full.formula.partition("~")[0].strip()
    terms = [":".join(variable.source for variable in term) for term in formula.terms]
    always = [offset.source for offset in formula.offsets] + ["0"] * (not formula.intercept)
    return [
        f"{left} ~ {' + '.join([*compress(terms, row), *always]) or 1}" for row in members.tolist()
    ]


def _score(full: RegressionFit, members: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each submodel's log-likelihood, parameter count and spare rows."""
    full.loglik  # noqa: B018 (if the full model has no likelihood, say so first)
    formula = full.design.formula
    if isinstance(full, LinearModel) and formula.is_hierarchical and not full.aliased:
        return _score_from_one_decomposition(full, members)
    fits = (_submodel(full, included) for included in members)
    scores = [(fit.loglik, fit.n_params, fit.spare_rows) for fit in fits]
    return tuple(map(np.array, zip(*scores, strict=True)))


def _score_from_one_decomposition(full: LinearModel, members: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each submodel is some of the full model's columns, whose triangle stands for the data."""
    root, p = full.solution.root, full.n_responses
    column_terms = np.append(full.design.term_of_column, [-1] * p)
    members = np.column_stack([members, np.ones(len(members), bool)])  # term -1 is always in
    widths = np.einsum("st,t", members, np.bincount(column_terms % members.shape[1]))
    loglik = np.empty(len(members))
    for width in np.unique(widths):
        same_width = np.flatnonzero(widths == width)
        for batch in np.array_split(
            same_width, min(len(same_width), 1 + len(same_width) * root.size // CELLS_AT_ONCE)
        ):
            columns = np.nonzero(members[batch][:, column_terms])[1].reshape(-1, width)
            triangles = triangle(root.T[columns].mT)
            loglik[batch] = full.loglik_of_root(triangles[:, -p:, -p:])
    dropped = len(column_terms) - widths
    return loglik, full.n_params - p * dropped, full.spare_rows + dropped
