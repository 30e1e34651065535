"""Rows that are no observations are asked about, and ordinary rows are not."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine
from statsmodels import datasets

import labkit as lk
from tests.tables.samples import SEEDED, values


def nests(n=30, seed=0):
    rng = np.random.default_rng(seed)
    mass, eggs = rng.normal(50, 9, n).round(1), rng.integers(1, 9, n)
    return pd.DataFrame({"site": np.sort(np.resize(["A", "B"], n)), "mass": mass, "eggs": eggs})


def lines(table):
    return table.to_csv(index=False, header=False, lineterminator="\n")


def summary(table, **labelled):
    """Lines of pandas' statistics, each under its label."""
    rows = table[["mass", "eggs"]].agg(list(labelled.values())).round(3)
    return lines(rows.set_axis(list(labelled)).reset_index())


def assert_asks(read, body, rows, data):
    """The message names just these rows, and both of its remedies work."""
    content = "site,mass,eggs\n" + body
    with pytest.raises(lk.InputError, match=re.escape(f"skip_rows={rows} to")):
        read(content)
    assert values(read(content, skip_rows=rows)) == values(data)
    assert len(read(content, skip_rows=[])) == len(data) + len(rows)


@pytest.mark.parametrize("gap", ["", "\n", ",,\n"])
@pytest.mark.parametrize(
    "labelled",
    [
        {"Mean": "mean", "SD": "std", "Minimum": "min", "Maximum": "max"},
        {"Anzahl": "count", "Zentralwert": "median", "Mittel": "mean", "Fehler": "sem"},
        {"Pienin": "min", "Suurin": "max"},
        {"合計": "sum"},
        {"": "mean"},
        {"Spread": "var"},
    ],
)
def test_summaries_are_known_by_their_values(read, gap, labelled):
    data, first = nests(), 32 + bool(gap)
    rows = list(range(first, first + len(labelled)))
    assert_asks(read, lines(data) + gap + summary(data, **labelled), rows, data)


@pytest.mark.parametrize("label", ["Subtotal", "{} Total", "Razem", "{}", ""])
@pytest.mark.parametrize("statistic", ["sum", "mean"])
@pytest.mark.parametrize("overall", [False, True])
def test_a_summary_under_each_group(read, label, statistic, overall):
    data = nests()
    body = "".join(
        lines(group) + summary(group, **{label.format(site): statistic})
        for site, group in data.groupby("site")
    )
    body += summary(data, Alles=statistic) * overall
    assert_asks(read, body, [17, 33, 34][: 2 + overall], data)


def test_several_statistics_under_each_of_many_groups(read):
    groups = [nests(10, seed) for seed in range(60)]
    body = "".join(lines(g) + summary(g, Mittel="mean", Streuung="std") for g in groups)
    rows = [12 * group + row for group in range(60) for row in (12, 13)]
    assert_asks(read, body, rows, pd.concat(groups))


@pytest.mark.parametrize("word", ["Total", "yhteensä"])
def test_the_totals_of_groups_above_a_grand_total(read, word):
    data = nests()
    groups = [*data.groupby("site"), ("Grand", data)]
    foot = "".join(summary(group, **{f"{site} {word}": "sum"}) for site, group in groups)
    assert_asks(read, lines(data) + foot, [32, 33, 34], data)


@pytest.mark.parametrize(
    ("foot", "rows"),
    [
        ("\nLower CI,47.1,3.9\nUpper CI,52.2,5.3\n", [33, 34]),
        ("\nWeighed\n", [33]),
        ("site,mass,eggs\n", [32]),
    ],
)
def test_other_rows_at_the_foot(read, foot, rows):
    assert_asks(read, lines(nests()) + foot, rows, nests())


def test_skipping_one_row_does_not_pass_the_others(read):
    content = "site,mass,eggs\n,g,n\n" + lines(nests()) + summary(nests(), Total="sum")
    with pytest.raises(lk.InputError, match=r"skip_rows=\[2, 33\].*keep_rows=\[33\]"):
        read(content, skip_rows=[2])
    assert values(read(content, skip_rows=[2, 33])) == values(nests())
    assert read(content, skip_rows=[2], keep_rows=[33])["site"].iloc[-1] == "Total"


@pytest.mark.parametrize(
    "foot",
    [
        "Mean,2.5,5\nStDev,1.3,2.6\n",
        "Avg,2.5,5\nMin,1,2\nMax,4,8\n",
        "Total mass,,21\n",
        "Total,9,21\nNotes\n",
        "Total,9,21\nSource:,me,\n",
        ",10,20\n",
        ",,20\n",
    ],
)
def test_summary_rows_are_not_observations(read, foot):
    content, rows = "g,y,x\na,1,2\na,2,4\nb,3,6\nb,4,8\n" + foot, [6, 7, 8][: foot.count("\n")]
    with pytest.raises(ValueError, match=re.escape(f"skip_rows={rows}")):
        read(content)
    assert values(read(content, skip_rows=rows))["x"] == [2, 4, 6, 8]


def test_a_name_like_a_summary_or_a_chance_sum_is_data(read):
    assert len(read("g,y,x\nAl,1,2\nBo,2,4\nCy,3,6\nDi,4,8\nMax,10,3\n")) == 5


@SEEDED
@given(seed=st.integers(0, 10**6), n=st.integers(8, 60), total=st.booleans())
def test_an_unlabelled_summary_is_found_in_any_table(read, seed, n, total):
    data = pd.DataFrame(np.random.default_rng(seed).normal(50, 9, (n, 3)).round(2))
    foot = data.agg(["sum"] if total else ["mean", "std"])
    rows = list(range(n + 2, n + 2 + len(foot)))
    with pytest.raises(lk.InputError, match=re.escape(f"skip_rows={rows}")):
        read("x,y,z\n" + lines(data) + lines(foot))


@pytest.mark.parametrize(
    "body",
    [
        lines(nests().sort_values(["mass", "eggs"])),
        lines(nests()) + summary(nests(), B="max"),
        lines(nests()) + summary(nests(), B="max") * 3,
        "\n".join(lines(nests(4, seed)) for seed in range(5)),
        lines(nests()) + "\n" + lines(nests(3).assign(site="C")),
        "a,1,1\na,1,1\na,2,2\nb,4,4\nb,3,1\nb,2,2\n",
        "a,150,10\na,170,10\na,150,30\na,170,30\na,160,20\n",
        "a,2,0\nb,2,3\nc,2,\nd,1,\ne,2,1\nf,2,1\ng,2,\nh,2,5\n",
        "RI,1,5\nSC,4,2\nSD,3,8\n",
    ],
    ids=[
        "sorted",
        "maximum",
        "maxima",
        "blocks",
        "new group",
        "small",
        "centre point",
        "gaps",
        "states",
    ],
)
def test_ordinary_rows_are_read(read, body):
    assert len(read("site,mass,eggs\n" + body)) == len(body.split())


@SEEDED
@given(seed=st.integers(0, 10**6), n=st.integers(3, 40), k=st.integers(1, 6), sort=st.booleans())
def test_small_whole_numbers_are_read(read, seed, n, k, sort):
    cells = np.random.default_rng(seed).integers(0, 6, (n, k))
    cells = np.sort(cells, axis=0) if sort else cells
    table = read(pd.DataFrame(cells).add_prefix("v").to_csv(index=False))
    assert table.to_numpy().tolist() == cells.tolist()


def test_published_data_are_read(read):
    sources = [datasets.longley, datasets.stackloss, datasets.grunfeld, datasets.statecrime]
    tables = [source.load_pandas().data for source in sources]
    for data in [*tables, *(load(as_frame=True).frame for load in (load_iris, load_wine))]:
        assert values(read(data.to_csv(index=False))) == values(data)
