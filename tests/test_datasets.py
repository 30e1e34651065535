import json
import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import labkit as lk
from labkit.datasets import bundled

SCRIPT = runpy.run_path(str(bundled("data") / "make_snakes.py"))
SUMMARY = json.loads(SCRIPT["SUMMARY"].read_text())


def test_both_files_have_the_stored_summary_figures(snakes):
    found = SCRIPT["summarise"](snakes)
    np.testing.assert_allclose(found["E"], SUMMARY["E"], rtol=1e-7, atol=1e-12)
    for cell, stored in zip(found["cells"], SUMMARY["cells"], strict=True):
        for name in stored.keys() - {"Region", "Sex"}:
            assert cell[name] == pytest.approx(stored[name], rel=1e-7, abs=1e-12)


@pytest.mark.parametrize(
    ("terms", "rss", "aic"),  # as the R lab prints them
    [
        ("SVL", 3311456, 1416.040),
        ("SVL + Region", 3103897, 1413.114),
        ("SVL * Region", 3030455, 1414.552),
        ("SVL * Sex * Region", 2961177, 1424.078),
    ],
)
def test_plain_statsmodels_gets_the_labs_figures(snakes, terms, rss, aic):
    fit = smf.ols(f"HS ~ {terms}", snakes).fit()
    assert round(fit.ssr) == rss
    assert round(fit.aic + 2, 3) == aic  # statsmodels does not count the variance


def test_the_script_makes_the_stand_in():
    made = SCRIPT["simulate"](SUMMARY, np.random.default_rng(SCRIPT["SEED"]))
    pd.testing.assert_frame_equal(made, lk.datasets.snakes(), rtol=1e-9, atol=1e-11)


def test_sizes_are_positive(snakes):
    assert (snakes[["SVL", "HS"]] > 0).all(axis=None)


def test_the_stand_in_holds_no_real_snake(original_snakes_path):
    original = lk.datasets.snakes(original_snakes_path)
    assert not set(original["HS"].round(4)) & set(lk.datasets.snakes()["HS"].round(4))


def test_the_environment_does_not_switch_the_data(monkeypatch):
    monkeypatch.setenv("LABKIT_SNAKES", "elsewhere.csv")
    assert "Site" not in lk.datasets.snakes()


def test_a_url_is_read():
    url = (bundled("data") / "snakes-simulated.csv").as_uri()
    pd.testing.assert_frame_equal(lk.datasets.snakes(url), lk.datasets.snakes())


def test_a_missing_or_wrong_file_is_explained(tmp_path):
    path = tmp_path / "other.csv"
    with pytest.raises(lk.InputError, match="Could not read .*other.csv"):
        lk.datasets.snakes(path)
    path.write_text("Region,Sex,SVL\nEast,F,90\n")
    with pytest.raises(lk.InputError, match="lacks the columns 'HS'"):
        lk.datasets.snakes(path)
