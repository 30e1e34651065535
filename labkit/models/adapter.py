"""Translate a statsmodels result into labkit's own kind of model, where there is one."""

import re
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError
from labkit.formulas.from_statsmodels import label_of, offset_of, read_design, read_response
from labkit.formulas.sample import Sample
from labkit.models.external import Reported, TabulatedModel
from labkit.models.families.glm_families import (
    GLM_FAMILIES,
    GlmFamily,
    NegativeBinomial,
    find_link,
)
from labkit.models.fit import Fit
from labkit.models.glm import fit_glm
from labkit.models.model import Ability, Measure
from labkit.models.nesting import Structure
from labkit.models.params import Params

FAMILY_NAMES = {
    "Gaussian": "gaussian",
    "Binomial": "binomial",
    "Poisson": "poisson",
    "NegativeBinomial": "negbinom",
    "Gamma": "gamma",
    "InverseGaussian": "inverse_gaussian",
}
DISCRETE_GLMS = {
    "Poisson": ("poisson", "log"),
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "NegativeBinomial nb2": ("negbinom", "log"),
}
OTHER_DISCRETE = {
    *("MNLogit", "OrderedModel", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson"),
    *("ZeroInflatedPoisson", "ZeroInflatedNegativeBinomialP", "ZeroInflatedGeneralizedPoisson"),
    *("TruncatedLFPoisson", "TruncatedLFNegativeBinomialP"),
}


def is_result(thing: Any) -> bool:
    """Whether this is a fit, or comes from statsmodels."""
    return isinstance(thing, Fit) or type(thing).__module__.startswith("statsmodels.")


def as_fit(result: Any) -> Fit:
    """Return labkit's own fit as it is, and a statsmodels result as labkit sees it."""
    if isinstance(result, Fit):
        return result
    if not hasattr(result, "model") or not hasattr(result, "params"):
        hint = "Fit one with lk.lm, lk.glm or lk.fitdist."
        hint = "Call its .fit() first." if hasattr(result, "exog") else hint
        raise InputError(f"Expected a fitted model, but got {type(result).__name__}. {hint}")
    model, name = result.model, type(result.model).__name__
    if re.match("L1|Regularized", type(result).__name__) or hasattr(result, "constraints"):
        raise _not_maximum_likelihood(name)
    if name in ("OLS", "WLS"):
        weights = model.weights if name == "WLS" else None
        return _regression(result, GLM_FAMILIES["gaussian"], None, weights)
    if name == "GLM":
        return _glm(result)
    if known := DISCRETE_GLMS.get(f"{name} {getattr(model, 'loglike_method', '')}".strip()):
        family, link = known
        return _regression(result, GLM_FAMILIES[family], find_link(link))
    if name in OTHER_DISCRETE:
        _maximised_loglik(result)
        estimates = Params(theta=np.ravel(result.params, "F")[None])
        return Fit(TabulatedModel.like(result), read_response(model), estimates)
    if name in ("ARIMA", "SARIMAX", "AutoReg"):
        return _time_series(result)
    if name == "MixedLM":
        return _mixed(result)
    raise InputError(
        f"labkit does not know how R would count the likelihood of a {name} model. It takes "
        "OLS, WLS, GLM, discrete, ARIMA, AutoReg and MixedLM results."
    )


def _glm(result: Any) -> Fit:
    model, name = result.model, type(result.model.family).__name__
    if name not in FAMILY_NAMES:
        raise InputError(f"R has no likelihood for the {name} family. Choose another family.")
    family = GLM_FAMILIES[FAMILY_NAMES[name]]
    if name == "NegativeBinomial":
        family = NegativeBinomial(1 / model.family.alpha)
    if isinstance(model.scaletype, float) and not (family.discrete and model.scaletype == 1):
        raise InputError("R's GLMs have no fixed scale. Let the scale be estimated.")
    if not family.discrete and np.any(model.freq_weights != 1):
        raise InputError(f"R's {name} GLM has no freq_weights. Repeat the rows instead.")
    weights = model.freq_weights * model.var_weights * model.n_trials
    trials = model.n_trials[weights > 0] if np.any(model.n_trials != 1) else None
    is_quasi = family.discrete and bool(result.scale != 1)
    return _regression(result, family, model.family.link, weights, trials, is_quasi)


def _regression(
    result: Any,
    family: GlmFamily,
    link: Any,
    weights: Any = None,
    trials: Any = None,
    is_quasi: bool = False,
) -> Fit:
    """Refit as labkit's own model, so that terms, ranks and likelihoods are R's."""
    model = result.model
    sample = read_response(model, weights)
    rows = slice(None) if weights is None else np.broadcast_to(weights, len(model.endog)) > 0
    X, offset = model.exog[rows], np.broadcast_to(offset_of(model), len(model.endog))[rows]
    design, has_terms = read_design(model, sample, X, offset)
    fit = fit_glm(label_of(model), sample, design, family, link, trials, is_quasi, has_terms)
    theirs = fit.model.mean_at(X @ np.asarray(result.params)[: X.shape[1]] + offset)
    if not np.abs(theirs - fit.model.mean(fit.estimates)).max() <= 0.01 * np.ptp(sample.y):
        raise _not_maximum_likelihood(fit.formula)
    return fit


def _mixed(result: Any) -> Fit:
    model, free = result.model, result.freepat
    estimated = len(result.params) if free is None else free.get_packed(False, True).sum()
    measure = Measure(reml_design=model.exog if model.reml else None)
    mixed = Reported(label_of(model), "mixed model", int(estimated) + 1, measure)
    return mixed.at(read_response(model), _maximised_loglik(result))


def _time_series(result: Any) -> Fit:
    model = result.model
    if type(model).__name__ == "AutoReg":
        label, differencing = f"AutoReg({max(model.ar_lags or [0])})", (0, 0)
        series, counted, n_params = model.endog, int(result.nobs), len(result.params) + 1
        free, held = model.exog_names, {}
    else:
        differencing = (model.orig_k_diff, model.orig_k_seasonal_diff * model.seasonal_periods)
        label = f"ARIMA{model.order}{model.seasonal_order if model.seasonal_periods else ''}"
        series, counted = np.ravel(model.orig_endog), int(result.nobs_effective)
        n_params = len(result.params) - len(result.fixed_params) + model.concentrate_scale
        free, held = [name for name in model.param_names if name != "sigma2"], result.fixed_params
        if not hasattr(result, "mle_retvals"):
            raise _not_maximum_likelihood(label)
    labels = pd.RangeIndex(len(series)) if model.data.row_labels is None else model.data.row_labels
    observed = ~np.isnan(series[-counted:])
    y, rows = series[-counted:][observed], labels[-counted:][observed]
    reported = Reported(label, "time-series model", n_params, Measure(differencing=differencing))
    reported.remedies = {**reported.remedies, Ability.SIMULATION: "Use lk.ARIMA, which can."}
    if not held:
        designs = () if model.exog is None else (model.exog[-counted:][observed],)
        reported.structure = Structure(type(model).__name__, designs=designs, lags=frozenset(free))
    return reported.at(Sample(y, (str(model.endog_names),), rows), _maximised_loglik(result))


def _maximised_loglik(result: Any) -> float:
    report = getattr(result, "mle_retvals", None) or {}
    converged = report.get("converged", getattr(result, "converged", True))
    # Flag 2 says that the optimiser could find no step uphill, which is usual at the top.
    if not (np.isfinite(result.llf) and (converged or report.get("warnflag") == 2)):
        raise _not_maximum_likelihood(type(result.model).__name__)
    return float(result.llf)


def _not_maximum_likelihood(name: str) -> InputError:
    return InputError(
        f"{name!r} is not at its maximum likelihood: it is penalised, constrained or did not "
        "converge. Refit it with a plain .fit(); if need be, raise maxiter or try another method."
    )
