"""Settings shared by the unit tests, the doctests and nbval."""

import os

import matplotlib.pyplot as plt
import pytest
import tqdm  # noqa: F401 (loaded before TQDM_DISABLE is set, so that only the kernels obey it)

from tests.lessons.running import KERNEL_ENVIRONMENT

os.environ.update(KERNEL_ENVIRONMENT)
plt.switch_backend("agg")  # not by MPLBACKEND, which would stop the kernels from showing figures


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
