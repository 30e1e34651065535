"""Each Python phrase in the phrasebook gives what R gave for the phrase beside it."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import labkit as lk
from tests.likelihood.r.phrases import HERE, has_value, pairs
from tests.test_docs import run_examples

R = json.loads((HERE / "phrases.json").read_text())
WITHOUT_R = {
    'snakes.plot.scatter("SVL", "HS")': lambda ax: len(ax.collections[0].get_offsets()) == 107,
    "lk.aic(Y)": lambda aic: aic == pytest.approx(lk.compare([NAMES["Y"]])["aic"].item()),
    "lk.vuong_test(a, c)": lambda test: "favour 'HS ~ SVL'" in test.note,
    "lk.cross_validate([a, b], cv=0.5, repeats=1000)": lambda cv: cv.scores.shape == (1000, 2),
    "rng.choice(10, 5, replace=False)": lambda drawn: len(set(drawn) & set(range(10))) == 5,
    "lambda x: x**2": lambda square: square(3) == 9,
}
TEXT, NAMES = run_examples("docs/r-phrasebook.md")
exec("\n".join(re.search(r"With `(.*)` and `(.*)`:", TEXT).groups()), NAMES)


def essence(value):
    """The part of a result that `essence` in phrases.R takes."""
    if hasattr(value, "coef"):
        return value.coef
    if hasattr(value, "scores"):
        return value.scores.mean()
    if isinstance(value, pd.DataFrame) and "t" not in value:  # a summary is compared whole
        return next((value[name].dropna() for name in ("p", "aic", "HS") if name in value), value)
    return value.p if hasattr(value, "statistic") else value


@pytest.mark.parametrize(("r", "python"), list(pairs()))
def test_a_phrase(r, python, tmp_path, monkeypatch):
    lk.datasets.snakes().to_csv(tmp_path / "mine.csv", index=False)
    monkeypatch.chdir(tmp_path)
    value = eval(python, NAMES)
    if not has_value(r):
        assert WITHOUT_R[python](value)
        return
    ours = np.ravel(essence(value), "F").tolist()
    assert len(ours) == R[r]["size"]
    assert ours[:8] == [x if isinstance(x, str) else pytest.approx(x, 1e-5) for x in R[r]["first"]]
