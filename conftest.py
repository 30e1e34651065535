"""Settings shared by the unit tests, the doctests and nbval."""

import os

import matplotlib
import tqdm  # noqa: F401 (loaded before TQDM_DISABLE is set, so that only the kernels obey it)

from tests.lessons.running import KERNEL_ENVIRONMENT

os.environ.update(KERNEL_ENVIRONMENT)
matplotlib.use("agg")  # not by MPLBACKEND, which would stop the kernels from showing figures
