"""Analysis of variance and of deviance: the terms of one model, or a chain of nested models."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from labkit.display import Table
from labkit.errors import InputError, choose, listing
from labkit.likelihood import multivariate
from labkit.likelihood.comparable import comparable, regressions
from labkit.likelihood.design import INTERCEPT
from labkit.likelihood.fit import RegressionFit
from labkit.likelihood.glm import GeneralisedModel
from labkit.likelihood.linear import LinearModel
from labkit.likelihood.nesting import nested_pair

Row = dict[str, Any]
# What some columns add to a model: their df, and their effects (lm) or drop in deviance (GLM).
Gain = tuple[int, Any]

ADJUSTED_FOR = {
    1: "each term is tested after those above it",
    2: "each term is tested after all that do not contain it",
    3: "each term is tested after all others, with sum-to-zero contrasts",
}
TEST_NAMES = {"f": "F", "chisq": "chi-squared"} | {t: t.title() for t in multivariate.TESTS}


def anova(
    *models: Any, ss_type: int = 1, test: str | None = None, intercept: bool = False
) -> Table:
    """Test the terms of one model, or each model in a chain against the one before it.

    Parameters
    ----------
    *models
        `lm` models or statsmodels OLS, WLS and GLM results (or one list or dict of them).
        Neighbours must be nested, either way round. The largest model supplies the error term.
    ss_type : {1, 2, 3}
        For one model: sequential, as R's `anova`, or types II and III, as `car::Anova`.
    test : str, optional
        For many responses "pillai" (the default), "wilks", "hotelling" or "roy". For a GLM
        "chisq" or "F"; the default is F when the dispersion is estimated.
    intercept : bool
        Add a row for the intercept, as R does for many responses.

    Returns
    -------
    Table
        For one model, a row for each term and "Residuals": `df`, `sum_sq`, `mean_sq`, `F`, `p`;
        with many responses `df`, `statistic`, `F`, `num_df`, `den_df`, `p`; for a GLM `df`,
        `deviance`, `F` if used, `p`. For a chain, a row for each model: `res_df`, then `rss`,
        `gen_var` or `deviance`, then the test's columns. Changes are positive in either order.

    Examples
    --------
    >>> import labkit as lk
    >>> lk.anova(lk.lm("HS ~ SVL + Region", lk.datasets.snakes()))
                df   sum_sq mean_sq       F         p
    SVL          1   293048  293048  9.7245  0.002358
    Region       2   207559  103779  3.4438   0.03567
    Residuals  103  3103897   30135
    F tests, type I: each term is tested after those above it. HS ~ SVL + Region, fitted to
    107 rows.
    """
    given = (
        models[0] if len(models) == 1 and isinstance(models[0], list | tuple | Mapping) else models
    )
    fits = regressions(comparable(given), "anova")
    largest = min(fits.values(), key=lambda fit: fit.res_df)
    test = _choose_test(largest, test)
    if len(fits) == 1:
        return _terms_table(largest, choose(ss_type, ADJUSTED_FOR, "ss_type"), test, intercept)
    if ss_type != 1 or intercept:
        raise InputError("ss_type and intercept apply to the terms of one model. Leave them out.")
    return _chain_table(fits, test)


def _choose_test(model: RegressionFit, test: str | None) -> str:
    if isinstance(model, LinearModel):
        valid = ["f"] * (model.n_responses == 1) + list(multivariate.TESTS)
    else:
        valid = ["chisq"] if np.isinf(model.dispersion_df) else ["f", "chisq"]
    typed = valid[0] if test is None else str(test).lower().removesuffix("-lawley")
    typed = "chisq" if typed == "lrt" else typed
    return choose(typed, valid, "test for this model called")


def _terms_table(model: RegressionFit, ss_type: int, test: str, intercept: bool) -> Table:
    model.require_terms("testing terms one by one")
    if ss_type == 3:
        if model.aliased:
            raise InputError(
                f"Type III tests are not defined when columns are aliased ({listing(model.aliased)}"
                "), as happens with an empty cell. Use ss_type=2."
            )
        model = model.with_design(replace(model.design, sum_contrasts=True))
    labels = dict(enumerate(model.terms)) | {-1: INTERCEPT}
    terms = range(-(intercept and model.design.formula.intercept), len(model.terms))
    gains = zip(terms, _gains(model, terms, ss_type), strict=True)
    rows = [(labels[term], _test(model, gain, test)) for term, gain in gains if gain[0]]
    residuals: Row = {"df": model.res_df}
    if isinstance(model, GeneralisedModel):
        residuals["deviance"] = model.deviance
    elif isinstance(model, LinearModel) and test == "f":
        residuals |= {"sum_sq": model.rss, "mean_sq": model.dispersion[0]}
    note = f"{TEST_NAMES[test]} tests, type {'I' * ss_type}: {ADJUSTED_FOR[ss_type]}."
    table = _table([*rows, ("Residuals", residuals)], f"{note} {model.describe()}")
    if not rows:  # nothing to test, but the columns should not depend on that
        table[[name for name in _test(model, (1, 0 * model.y[:1]), test) if name not in table]] = (
            np.nan
        )
    return table


def _gains(model: RegressionFit, terms: range, ss_type: int) -> Iterator[Gain]:
    """What each term adds to the columns that this type of table adjusts it for."""
    owner, fit = model.design.term_of_column, model.solution
    variables = [*map(frozenset, model.design.formula.terms), frozenset()]

    @cache
    def deviance_on(columns: tuple[int, ...]) -> tuple[int, float]:
        assert isinstance(model, GeneralisedModel)
        return model.deviance_on(np.array(columns, int))

    for term in terms:
        own = owner == term
        if ss_type == 1:
            before = owner < term
        else:
            contains_term = np.array([variables[term] <= other for other in variables])
            before = ~own if ss_type == 3 else ~contains_term[owner]
        if isinstance(model, GeneralisedModel):
            small, large = (deviance_on(tuple(np.flatnonzero(c))) for c in (before, before | own))
            yield large[0] - small[0], max(small[1] - large[1], 0.0)
            continue
        if ss_type == 1:
            effects = fit.effects[own[fit.kept]]
        elif (before | own).all() and fit.rank == len(owner):
            # A term that goes last needs no refit: it alone reaches these directions.
            effects = np.linalg.qr(fit.R_inverse[own].T).Q.T @ fit.effects
        else:
            reordered = fit.on_columns(np.r_[np.flatnonzero(before), np.flatnonzero(own)])
            effects = reordered.effects[reordered.kept >= before.sum()]
        yield len(effects), effects


def _chain_table(fits: Mapping[Any, RegressionFit], test: str) -> Table:
    largest_name = min(fits, key=lambda name: fits[name].res_df)
    largest = fits[largest_name]
    pairs = list(pairwise(fits))
    to_largest = [(name, largest_name) for name in fits if fits[name].res_df > largest.res_df]
    for pair in {frozenset(pair): pair for pair in to_largest + pairs}.values():
        nested_pair(fits, *pair)
    if getattr(largest, "estimates_alpha", False):
        raise InputError("Deviances with different alphas cannot be subtracted. Use lk.lrt.")

    rows = {name: {"res_df": fit.res_df} | _lack_of_fit(fit) for name, fit in fits.items()}
    for previous, name in pairs:
        a, b = fits[previous], fits[name]
        if isinstance(largest, LinearModel):
            change: Any = largest.weighted(a.mean - b.mean)
        else:
            change = abs(rows[previous]["deviance"] - rows[name]["deviance"])
        result = _test(largest, (abs(a.res_df - b.res_df), change), test)
        renamed = {"deviance": "deviance_change"}
        rows[name] |= {renamed.get(k, k): v for k, v in result.items() if k != "mean_sq"}
    note = f"{TEST_NAMES[test]} test of each model against the one above it."
    return _table(list(rows.items()), f"{note} Fitted to {largest.sample.describe()}")


def _lack_of_fit(model: RegressionFit) -> Row:
    if isinstance(model, GeneralisedModel):
        return {"deviance": model.deviance}
    assert isinstance(model, LinearModel)
    if model.n_responses == 1:
        return {"rss": model.rss}
    # The generalised variance is the p-th root of the residual covariance's determinant.
    return {"gen_var": np.exp(np.log(model.residual_root.diagonal() ** 2).mean()) / model.res_df}


def _test(model: RegressionFit, gain: Gain, test: str) -> Row:
    """Judge a gain against the model's error."""
    df, amount = gain
    if isinstance(model, LinearModel) and test != "f":
        whitened = np.linalg.solve(model.residual_root.T, amount.T)
        roots = np.linalg.svd(whitened, compute_uv=False) ** 2
        eigenvalues = np.pad(roots, (0, model.n_responses - len(roots)))
        statistic, F, num_df, den_df = multivariate.TESTS[test](eigenvalues, df, model.res_df)
        if den_df <= 0:
            raise InputError(f'There are too few rows for the {test} test. Use test="pillai".')
        row = {"df": df, "statistic": statistic, "F": F, "num_df": num_df, "den_df": den_df}
        return row | {"p": special.fdtrc(num_df, den_df, F)}
    if isinstance(model, LinearModel):
        amount = np.sum(amount**2)
        row = {"df": df, "sum_sq": amount, "mean_sq": amount / df}
    else:
        row = {"df": df, "deviance": amount}
    scaled = amount / model.dispersion[0]
    if test == "chisq":
        return row | {"p": special.chdtrc(df, scaled)}
    return row | {"F": scaled / df, "p": special.fdtrc(df, model.res_df, scaled / df)}


def _table(rows: list[tuple[Any, Row]], note: str) -> Table:
    names = max((row for _, row in rows), key=len)
    columns = {name: np.array([row.get(name, np.nan) for _, row in rows]) for name in names}
    return Table(columns, [label for label, _ in rows], note=note[0].upper() + note[1:])
