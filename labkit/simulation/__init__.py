"""Choosing between models by simulating from each: goodness of fit, Williams's test, mimicry.

Everything runs on `engine.cross_fit`. A *batch* is an array with one dataset in each row, and
fitted *parameters* are an array with one row for each dataset of a batch.
"""

from labkit.simulation.arima import ARIMA
from labkit.simulation.candidates import Candidate, Distribution
from labkit.simulation.goodness import gof, gof_test
from labkit.simulation.multi_model import mimicry
from labkit.simulation.pairwise import simulated_cox, williams
from labkit.simulation.regression import Regression

__all__ = [
    "ARIMA",
    "Candidate",
    "Distribution",
    "Regression",
    "gof",
    "gof_test",
    "mimicry",
    "simulated_cox",
    "williams",
]
