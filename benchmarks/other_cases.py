"""Benchmarks of reading files, drawing and starting up."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import labkit as lk
from benchmarks.likelihood_cases import NINE, simulated_snakes
from benchmarks.timing import Case, Peer, R


def reading(folder: str, n: int, suffix: str) -> Case:
    path, data = Path(folder, f"{n}.{suffix}"), simulated_snakes(n)
    write, read = (data.to_csv, pd.read_csv) if suffix == "csv" else (data.to_excel, pd.read_excel)
    write(path, index=False)
    peers = [Peer("pandas", lambda: read(path)["HS"].mean())]
    if suffix == "csv":
        peers.append(Peer("R", R(f"mean(read.csv({path.as_posix()!r})$HS)")))
    name = f"`read_table`, {suffix}, {n:,} rows"
    return Case(name, lambda: lk.read_table(path)["HS"].mean(), tuple(peers))


def drawing(name: str, plot: Callable[[], object]) -> Case:
    def draw() -> None:
        plot()
        plt.savefig(io.BytesIO())
        plt.close("all")

    return Case(f"Plot of {name}, saved as PNG", draw)


def starting(name: str, ours: str, theirs: str) -> Case:
    def python(code: str) -> Callable[[], float]:
        data = "d = {'x': [1, 2, 3, 4], 'y': [1, 3, 2, 6]}"
        return lambda: float(subprocess.check_output([sys.executable, "-c", f"{data}; {code}"]))

    return Case(
        f"A new Python process: {name}", python(ours), (Peer("statsmodels", python(theirs)),)
    )


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        for n, suffix in [(200, "csv"), (1_000_000, "csv"), (200, "xlsx"), (20_000, "xlsx")]:
            yield reading(folder, n, suffix)
    plt.switch_backend("agg")
    models = [lk.lm(formula, lk.datasets.snakes()) for formula in NINE]
    yield drawing("a ranking", lk.compare(models).plot)
    yield drawing("cross-validation", lk.cross_validate(models, repeats=100, rng=0).plot)
    ours, theirs = "import labkit as lk; ", "import statsmodels.formula.api as smf; "
    yield starting("the import", ours + "print(0)", theirs + "print(0)")
    yield starting(
        "the import and a first fit",
        ours + "print(lk.lm('y ~ x', d).loglik)",
        theirs + "print(smf.ols('y ~ x', d).fit().llf)",
    )
