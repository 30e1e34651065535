"""Make labkit's view of a fitted model from a statsmodels result."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError
from labkit.likelihood.design import Design
from labkit.likelihood.fit import Fit, OpaqueFit, RegressionFit
from labkit.likelihood.formula import Formula, column_variable, parse
from labkit.likelihood.glm import GeneralisedModel
from labkit.likelihood.irls import COUNT_FAMILIES
from labkit.likelihood.least_squares import rank, spans
from labkit.likelihood.linear import LinearModel
from labkit.likelihood.sample import Sample, read_sample

OTHER_DISCRETE = {
    *("MNLogit", "OrderedModel", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson"),
    *("ZeroInflatedPoisson", "ZeroInflatedNegativeBinomialP", "ZeroInflatedGeneralizedPoisson"),
    *("TruncatedLFPoisson", "TruncatedLFNegativeBinomialP"),
}


def as_fit(result: Any) -> Fit:
    """Return an `lm` model as it is, and a statsmodels result as labkit sees it."""
    if isinstance(result, Fit):
        return result
    if not hasattr(result, "model") or not hasattr(result, "params"):
        hint = "Call its .fit() first." if hasattr(result, "exog") else "Fit one with lk.lm."
        raise InputError(f"Expected a fitted model, but got {type(result).__name__}. {hint}")
    model, name = result.model, type(result.model).__name__
    if re.match("L1|Regularized", type(result).__name__) or hasattr(result, "constraints"):
        raise _not_maximum_likelihood(name)
    if name in ("OLS", "WLS"):
        return _regression(result, model.weights if name == "WLS" else None)
    if name == "GLM":
        return _glm(result)
    if name in ("Poisson", "Logit", "Probit") or getattr(model, "loglike_method", "") == "nb2":
        return _discrete_glm(result)
    if name in OTHER_DISCRETE:
        return _other_discrete(result)
    if name in ("ARIMA", "SARIMAX", "AutoReg"):
        return _time_series(result)
    if name == "MixedLM":
        return _mixed(result)
    raise InputError(
        f"labkit does not know how R would count the likelihood of a {name} model. It takes "
        "OLS, WLS, GLM, discrete, ARIMA, AutoReg and MixedLM results."
    )


def _glm(result: Any) -> Fit:
    model, family = result.model, type(result.model.family).__name__
    is_count = family in COUNT_FAMILIES
    if not is_count and family not in ("Gaussian", "Gamma", "InverseGaussian"):
        raise InputError(f"R has no likelihood for the {family} family. Choose another family.")
    if isinstance(model.scaletype, float) and not (is_count and model.scaletype == 1):
        raise InputError("R's GLMs have no fixed scale. Let the scale be estimated.")
    if not is_count and np.any(model.freq_weights != 1):
        raise InputError(f"R's {family} GLM has no freq_weights. Repeat the rows instead.")
    weights = model.freq_weights * model.var_weights * model.n_trials
    if family == "Gaussian" and type(model.family.link).__name__.lower() == "identity":
        return _regression(result, weights)
    is_quasi = is_count and bool(result.scale != 1)
    # A fitted Binomial remembers its numbers of trials, which here are in the weights.
    fresh = type(model.family)(model.family.link) if family == "Binomial" else model.family
    return _regression(result, weights, fresh, trials=model.n_trials, is_quasi=is_quasi)


def _discrete_glm(result: Any) -> Fit:
    from statsmodels.genmod import families

    name = type(result.model).__name__
    if name == "NegativeBinomial":
        return _regression(result, None, families.NegativeBinomial(alpha=1), estimates_alpha=True)
    if name == "Poisson":
        return _regression(result, None, families.Poisson())
    return _regression(result, None, families.Binomial(getattr(families.links, name)()))


def _regression(result: Any, weights: Any, family: Any = None, **options: Any) -> RegressionFit:
    """Refit as labkit's own model, so that terms, ranks and likelihoods are R's."""
    model = result.model
    sample = _sample(model, weights)
    rows = slice(None) if weights is None else np.broadcast_to(weights, len(model.endog)) > 0
    X, offset = model.exog[rows], np.broadcast_to(_offset(model), len(model.endog))[rows]
    design = _design_from_formula(model, sample, X)
    unread = design is None and _formula(model) is not None
    design = design or _design_from_matrix(model.exog_names, X)
    theirs = X @ np.asarray(result.params)[: X.shape[1]] + offset
    fit: RegressionFit
    if family is None:
        fit = LinearModel(_label(model), sample, design, offset, unread)
    else:
        options["trials"] = np.broadcast_to(options.get("trials", 1.0), len(model.endog))[rows]
        common = (_label(model), sample, design, offset, unread)
        fit = GeneralisedModel(*common, family=family, start=theirs, **options)
    gap = np.abs(fit.mean_at(theirs) - fit.mean[:, 0])
    if not gap.max() <= 0.01 * np.ptp(sample.y):
        raise _not_maximum_likelihood(fit.formula)
    return fit


def _other_discrete(result: Any) -> Fit:
    model, name, params = result.model, type(result.model).__name__, np.ravel(result.params, "F")
    variant = [getattr(model, a, "") for a in ("loglike_method", "inflation", "parameterization")]
    variant.append(getattr(getattr(model, "distr", ""), "name", ""))
    spaces = [model.exog, *([model.exog_infl] if hasattr(model, "exog_infl") else [])]
    if name == "OrderedModel":  # its thresholds do the work of an intercept
        spaces = [np.column_stack([np.ones(len(model.endog)), model.exog])]
    equations = model.J - 1 if name == "MNLogit" else 1
    return OpaqueFit(
        _label(model),
        _sample(model),
        _maximised_loglik(result),
        len(params) - equations * sum(X.shape[1] - rank(X) for X in spaces),
        " ".join([name, *(str(v) for v in variant if v), "model"]),
        is_discrete=True,
        pointwise_loglik=model.loglikeobs(params).reshape(len(model.endog), -1).sum(axis=1),
        column_spaces=tuple(spaces),
        offset=_offset(model),
    )


def _mixed(result: Any) -> Fit:
    model, free = result.model, result.freepat
    estimated = len(result.params) if free is None else free.get_packed(False, True).sum()
    return OpaqueFit(
        _label(model),
        _sample(model),
        _maximised_loglik(result),
        int(estimated) + 1,
        "mixed model",
        reml_design=model.exog if model.reml else None,
    )


def _time_series(result: Any) -> Fit:
    model = result.model
    if type(model).__name__ == "AutoReg":
        label, differencing = f"AutoReg({max(model.ar_lags or [0])})", (0, 0)
        series, counted, n_params = model.endog, int(result.nobs), len(result.params) + 1
    else:
        differencing = (model.orig_k_diff, model.orig_k_seasonal_diff * model.seasonal_periods)
        label = f"ARIMA{model.order}{model.seasonal_order if model.seasonal_periods else ''}"
        series, counted = np.ravel(model.orig_endog), int(result.nobs_effective)
        n_params = len(result.params) - len(result.fixed_params) + model.concentrate_scale
        if not hasattr(result, "mle_retvals"):
            raise _not_maximum_likelihood(label)
    labels = pd.RangeIndex(len(series)) if model.data.row_labels is None else model.data.row_labels
    observed = ~np.isnan(series[-counted:])
    y, rows = series[-counted:][observed, None], labels[-counted:][observed]
    return OpaqueFit(
        label,
        Sample(y, (str(model.endog_names),), rows),
        _maximised_loglik(result),
        n_params,
        "time-series model",
        differencing=differencing,
    )


def _maximised_loglik(result: Any) -> float:
    report = getattr(result, "mle_retvals", None) or {}
    converged = report.get("converged", getattr(result, "converged", True))
    # Flag 2 says that the optimiser could find no step uphill, which is usual at the top.
    if not (np.isfinite(result.llf) and (converged or report.get("warnflag") == 2)):
        raise _not_maximum_likelihood(type(result.model).__name__)
    return float(result.llf)


def _sample(model: Any, weights: Any = None) -> Sample:
    y = np.asarray(model.endog, float)
    if y.ndim != 1:
        raise InputError('For many responses use lk.lm("cbind(a, b) ~ x", data).')
    dropped = list(getattr(model.data, "missing_row_idx", []))
    used = np.ones(len(y) + len(dropped), bool)
    used[dropped] = False
    labels = pd.Index(
        np.flatnonzero(used) if model.data.row_labels is None else model.data.row_labels
    )
    if weights is not None:
        weights = np.broadcast_to(weights, len(y)).astype(float)
        used[used] = has_weight = weights > 0
        y, labels, weights = y[has_weight], labels[has_weight], weights[has_weight]
    name = model.endog_names if isinstance(model.endog_names, str) else model.endog_names[0]
    frame = getattr(model.data, "frame", None)
    return Sample(
        y[:, None],
        (str(name),),
        labels,
        None if weights is None or np.all(weights == 1) else weights,
        None if used.all() else used,
        data=None if frame is None else pd.DataFrame(frame).rename(columns=str),
    )


def _design_from_formula(model: Any, sample: Sample, X: np.ndarray) -> Design | None:
    """labkit's design for the model's formula, provided that it spans what statsmodels fitted."""
    text = _formula(model)
    if text is None or sample.data is None:
        return None
    right = re.sub(r"""Q\(["'](.*?)["']\)""", r"`\1`", text.partition("~")[2])
    right = re.sub(
        r"\bC\(([^(),]+),[^()]*(\([^()]*\))?\)", r"C(\1)", right
    )  # contrasts keep the span
    try:
        formula = replace(parse(f"`~` ~ {right}", tuple(sample.data.columns)), responses=())
        _, design = read_sample(formula, sample.data, sample.used, trust_labels=True)
        if not (design.n == len(X) and spans(design.X, X) and spans(X, design.X)):
            return None
    except InputError:
        return None
    # statsmodels keeps the caller's own table, in which a column may since have been rescaled.
    theirs = {_plain(name): column for name, column in zip(model.exog_names, X.T, strict=False)}
    for name, column in zip(map(_plain, design.names), design.X.T, strict=True):
        if np.abs(theirs.get(name, column) - column).max() > 1e-6 * np.abs(column).max():
            return None
    return design


def _plain(name: str) -> str:
    return re.sub(r"np\.|\s", "", name).replace("**", "^")


def _design_from_matrix(names: list[str], X: np.ndarray) -> Design:
    """A term for each column, except that a column of ones is the intercept."""
    is_one = np.all(X == 1, axis=0)
    columns = {str(names[j]): np.array(X[:, j], float) for j in np.flatnonzero(~is_one)}
    terms = tuple((column_variable(name),) for name in columns)
    return Design.learn(Formula((), terms, bool(is_one.any())), columns, len(X), slice(None))


def _offset(model: Any) -> Any:
    parts = [getattr(model, name, None) for name in ("offset", "exposure")]  # exposure is logged
    return sum((part for part in parts if part is not None), 0.0)


def _formula(model: Any) -> str | None:
    formula = getattr(model, "formula", None)
    return formula if isinstance(formula, str) else None


def _label(model: Any) -> str:
    names = model.exog_names[getattr(model, "k_inflate", 0) :]
    terms = " + ".join(map(str, names[: model.exog.shape[1]]))
    return _formula(model) or f"{model.data.ynames} ~ {terms}"


def _not_maximum_likelihood(name: str) -> InputError:
    return InputError(
        f"{name!r} is not at its maximum likelihood: it is penalised, constrained or did not "
        "converge. Refit it with a plain .fit(); if need be, raise maxiter or try another method."
    )
