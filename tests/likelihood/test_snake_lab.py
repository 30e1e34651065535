"""Every number that Dean Adams's R lab prints, typed from the lab, on both snake files."""

from itertools import combinations

import numpy as np
import pytest

import labkit as lk
from tests.likelihood.printed import assert_printed

NINE = [
    *("SVL", "Sex", "Region", "SVL + Region", "SVL * Region", "SVL + Sex", "SVL * Sex"),
    *("SVL + Sex * Region", "SVL * Sex * Region"),
]
SHAPE = "cbind(RW1:RW15)"
TEN_POINTS = {"x": range(1, 11), "y": [2, 2, 3, 4, 4, 7, 7, 7, 8, 8]}
HALVES = [(train, np.setdiff1d(range(10), train)) for train in combinations(range(10), 5)]

TABLES = {
    ("HS", "SVL * Sex * Region"): """
        1  293048 293048 9.4015 0.002823
        1    5224   5224 0.1676 0.683177
        2  209225 104612 3.3562 0.039051
        1     887    887 0.0285 0.866375
        2   73702  36851 1.1822 0.311059
        2   28115  14058 0.4510 0.638354
        2   33126  16563 0.5314 0.589537
        95 2961177 31170 . .""",
    ("HS", "SVL + Region"): """
        1    293048 293048 9.7245 0.002358
        2    207559 103779 3.4438 0.035666
        103 3103897  30135 . .""",
    ("HS", "SVL * Region"): """
        1    293048 293048 9.7668 0.00232
        2    207559 103779 3.4588 0.03524
        2     73442  36721 1.2238 0.29842
        101 3030455  30005 . .""",
    ("HS", "SVL", "SVL + Region"): """
        105 3311456 . . . .
        103 3103897 2 207559 3.4438 0.03567""",
    ("HS", "SVL + Region", "SVL * Region"): """
        103 3103897 . . . .
        101 3030455 2 73442 1.2238 0.2984""",
    (SHAPE, "SVL * Sex * Region"): """
        1 0.00000 0.0000 15  81 1.0000000
        1 0.39072 3.4629 15  81 0.0001482
        1 0.21061 1.4407 15  81 0.1487897
        2 0.57957 2.2305 30 164 0.0007565
        1 0.11365 0.6924 15  81 0.7847519
        2 0.34241 1.1292 30 164 0.3077880
        2 0.33155 1.0863 30 164 0.3589074
        2 0.32038 1.0428 30 164 0.4152491
        95 . . . . .""",
    (SHAPE, "SVL + Region", "SVL"): """
        103 7.3356e-05 . . . . . .
        105 7.5192e-05 2 0.55423 2.3001 30 180 0.00042""",
    (SHAPE, "SVL + Region", "Region"): """
        103 7.3356e-05 . . . . . .
        104 7.4736e-05 1 0.34579 3.1361 15 89 0.0003966""",
    (SHAPE, "SVL + Sex * Region", "SVL + Region"): """
        100 7.3000e-05 . . . . . .
        103 7.3356e-05 3 0.4598 1.0619 45 264 0.375""",
}


def fit(snakes, response, *right_sides):
    return [lk.lm(f"{response} ~ {right}", snakes) for right in right_sides]


@pytest.mark.parametrize("models", TABLES, ids=" | ".join)
def test_anova_tables(snakes, models):
    has_intercept_row = models[0] == SHAPE and len(models) == 2
    assert_printed(lk.anova(*fit(snakes, *models), intercept=has_intercept_row), TABLES[models])


def test_terms_are_in_the_labs_order(snakes):
    terms = "SVL Sex Region SVL:Sex SVL:Region Sex:Region SVL:Sex:Region Residuals"
    assert " ".join(lk.anova(*fit(snakes, "HS", NINE[-1])).index) == terms


def test_nine_aics(snakes):
    models = dict(zip(NINE, fit(snakes, "HS", *NINE), strict=True))
    table = lk.compare(models)
    assert table.index[0] == "SVL + Region"
    assert_printed(table["n_params"][NINE], "3 3 4 5 7 4 5 8 13")
    assert_printed(
        table["aic"][NINE],
        "1416.040 1425.040 1420.558 1413.114 1414.552 1417.871 1419.869 1417.028 1424.078",
    )


def test_average(snakes):
    models = fit(snakes, "HS", "SVL + Region", "SVL * Region")
    full = lk.average(models)
    assert_printed(full.weights, "0.6723665 0.3276335")
    assert_printed(full.coef, "432.698370 3.701737 -13.601998 -14.739733 -0.570554 -1.128373")
    assert_printed(full.aic, "1415.718")
    # These are MuMIn's.
    assert_printed(full.se["SVL"], "1.573156")
    assert_printed(lk.average(models, conditional=True).coef.iloc[4:], "-1.741440 -3.444008")


def test_multivariate_aics_differ_from_the_labs_by_its_constant(snakes):
    models = fit(snakes, SHAPE, *NINE)
    left_out_by_the_lab = 107 * 14 * np.log(2 * np.pi)
    assert_printed([model.rank for model in models], "2 2 3 4 6 3 4 7 12")
    assert_printed(
        [lk.aic(model) - left_out_by_the_lab for model in models],
        "-13168.85 -13139.84 -13163.98 -13179.39 -13161.66 -13159.18 -13141.50 -13144.65 -13088.92",
    )
    assert_printed(lk.aic(models[3]), "-10426.25")


def test_multivariate_aicc_changes_the_winner(snakes):
    table = lk.compare(fit(snakes, SHAPE, *NINE), criterion="aicc")
    assert table.index[0] == f"{SHAPE} ~ SVL"
    assert_printed(table["aicc"][[f"{SHAPE} ~ SVL", f"{SHAPE} ~ {NINE[3]}"]], "-10355.03 -10343.49")


def test_lmtests_figures(snakes):
    size, region, both = fit(snakes, "HS", "SVL", "Region", "SVL + Region")
    test = lk.lrt(size, both)
    assert_printed([test.statistic, test.df, test.p], "6.926 2 0.03133")
    assert_printed(lk.cox_test(size, region)["z"], "-3.4149 -27.7601")


def test_site_is_nested_in_region(original_snakes_path):
    nested, by_site = fit(
        lk.datasets.snakes(original_snakes_path), "HS", "Region + Site", "SVL + Site"
    )
    assert_printed(lk.anova(nested).loc["Site", ["df", "F"]], "6 15.3049")
    assert_printed(lk.aic(by_site), "1338.736")


def test_ten_points():
    line = lk.lm("y ~ x", TEN_POINTS)
    assert_printed(lk.anova(line), "1 49.648 49.648 100.52 8.327e-06  8 3.952 0.494 . .")
    assert_printed(lk.cross_validate([line], cv="loo").scores.mean(), "0.5700953")


@pytest.mark.parametrize(
    ("formula", "mean", "variance"), [("y ~ 1", 23.8832, 45.4257), ("y ~ x", 1.5367753, 0.8878436)]
)
def test_the_labs_cross_validation_is_training_error(formula, mean, variance):
    """The lab drew 1,000 of the 252 halves, so it may miss by three Monte Carlo errors."""
    result = lk.cross_validate([lk.lm(formula, TEN_POINTS)], cv=HALVES)
    training = 5 * result.train_scores[formula].to_numpy()
    for draws, printed in [(training, mean), ((training - training.mean()) ** 2, variance)]:
        assert abs(draws.mean() - printed) < 3 * draws.std() / np.sqrt(1000)
    assert 5 * result.scores[formula].mean() > 1.4 * mean


def test_held_out_error_over_every_half():
    formulas = ["y ~ 1", *(f"y ~ poly(x, {degree})" for degree in range(1, 5))]
    result = lk.cross_validate([lk.lm(formula, TEN_POINTS) for formula in formulas], cv=HALVES)
    assert_printed(5 * result.train_scores.mean(), "23.8222 1.5722 1.01 0.51 0.00")
    assert_printed(5 * result.scores.mean(), "35.7333 3.7849 12.97 163.76 4421.98")
