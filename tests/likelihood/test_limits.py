"""Jobs past a limit are refused before their memory is allocated."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import labkit as lk

UNDER_A_MEMORY_CAP = """
import resource, numpy as np, pandas as pd, labkit as lk
data = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 41))).add_prefix("x")
data["id"] = np.arange(len(data))
small = data.head(200).drop(columns="id")
model = lk.lm("x0 ~ x1", data)
with open("/proc/self/statm") as status:
    used = int(status.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)
for job in [
    lambda: lk.lm("x0 ~ factor(id)", data),
    lambda: lk.lm("x0 ~ factor(floor(id / 25))", data),
    lambda: lk.lm("x0 ~ " + " * ".join(small.columns[1:]), small),
    lambda: lk.lm("x0 ~ .^40", small),
    lambda: lk.all_subsets("x0 ~ .", small),
    lambda: lk.all_subsets("x0 ~ (x1 + x2 + x3 + x4 + x5 + x6)^6", small),
    lambda: lk.cross_validate([model], repeats=10**6),
]:
    try:
        job()
    except lk.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is set through Linux's /proc")
def test_refusals_under_a_memory_cap():
    run = subprocess.run([sys.executable, "-c", UNDER_A_MEMORY_CAP], capture_output=True, text=True)
    assert run.stdout.count("the limit is") == 7, run.stderr


@pytest.mark.parametrize("cv", [10, "loo"])
def test_memory_grows_in_step_with_the_rows(cv):
    def peak(n):
        data = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 4)), columns=list("yabc"))
        tracemalloc.start()
        model = lk.lm("y ~ a * b * c", data)
        lk.anova(model, ss_type=2)
        lk.cross_validate([model], cv=cv, rng=0)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(50)  # imports
    assert peak(50_000) < 12 * peak(5_000)
