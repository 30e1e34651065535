"""Compare a number with one typed from a printout, to the digits printed."""

from decimal import Decimal

import numpy as np


def assert_printed(values, printed):
    """`printed` holds a number for each value, or "." where the printout is blank."""
    values, figures = np.ravel(np.array(values, float)), printed.split()
    assert len(values) == len(figures)
    for value, figure in zip(values, figures, strict=True):
        if figure == ".":
            assert np.isnan(value)
        else:
            last_digit = 10.0 ** Decimal(figure).as_tuple().exponent
            assert abs(value - float(figure)) <= 0.5001 * last_digit, f"{value} is not {figure}"
