from labkit.display import Table


def test_rounding_error_does_not_change_how_a_table_prints():
    exact = Table({"share": [0.25, 1.0], "steps": [2.0, 4.0]})
    noisy = Table({"share": [0.25, 1 - 1e-16], "steps": [2 + 4e-16, 4.0]})
    assert repr(noisy) == repr(exact) == "    share steps\n0  0.2500     2\n1  1.0000     4"


def test_a_long_table_prints_its_head_and_says_so():
    printed = repr(Table({"value": range(500)}, note="A note."))
    assert printed.splitlines()[-2:] == ["9     9", "The first 10 of 500 rows. A note."]
