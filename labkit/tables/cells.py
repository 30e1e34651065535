"""Decide what a column of text cells holds: numbers, truth values, dates or labels."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import compress

import numpy as np
import pandas as pd

from labkit.errors import InputError

MISSING = {"", "N/A", "n/a", "N/a", "n.a.", "N.A.", "#N/A", "#NA", "NaN", "<NA>"}
MISSING_OR_LABEL = {"NA", "na", "nan", "NAN", "NULL", "null", "missing", ".", "?", "-", "--", *"–—"}
ANY_MISSING = MISSING | MISSING_OR_LABEL
EXCEL_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"}
TRUTH = {"TRUE": True, "True": True, "true": True, "FALSE": False, "False": False, "false": False}

# By decimal mark. Thousands are set off by the other mark, a space or an apostrophe.
NUMBER = {
    mark: re.compile(
        rf"[-+−–]?(([1-9]\d{{0,2}}([{other}'’ \xa0\u202f]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?|[-+]?[iI]nf(inity)?"
    )
    for mark, other in (".,", ",.")
}
EITHER_NUMBER = re.compile("|".join(pattern.pattern for pattern in NUMBER.values()))
IDENTIFIER = re.compile(r"0\d+|\d{16,}")  # as a number it would lose its zeros or its last digits
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?")


def numbers_among(cells: Collection[str]) -> list[str]:
    """The numbers in a column, or none if it is mostly words."""
    numbers = list(filter(EITHER_NUMBER.fullmatch, cells))
    blanks = sum(map(ANY_MISSING.__contains__, cells)) if numbers else 0
    return numbers if 2 * len(numbers) >= len(cells) - blanks else []


def decimal_marks(numbers: Collection[str]) -> dict[str, str]:
    """Each decimal mark that some number proves, as 12,5 does and 1,234 does not."""
    found = {}
    for mark, other in (".,", ",."):
        for number in numbers:
            if not NUMBER[other].fullmatch(number):
                found[mark] = number
                break
    return found


def convert(
    cells: pd.Series,
    *,
    decimal: str | None,
    marks: dict[str, str],
    point_is_usual: bool,
    missing: set[str] | None,
    from_r: bool,
) -> pd.Series:
    """Convert a column, named and indexed as in the file. Each distinct cell is looked at once."""
    codes, written = pd.factorize(cells.to_numpy())
    levels = [cell.strip() for cell in written]
    codes_given = missing or set()
    present = set(levels) - MISSING - codes_given
    values = present - MISSING_OR_LABEL

    def place(level: str) -> str:
        row = cells.index[np.argmax(codes == levels.index(level))]
        return f"Column {cells.name!r} has {level!r} in row {row}"

    def spread(converted: list, dtype: str | type | None = None) -> pd.Series:
        return pd.Series(converted, dtype=dtype).take(codes).set_axis(cells.index)

    for error in sorted(present & EXCEL_ERRORS):
        raise InputError(
            f"{place(error)}, which is a spreadsheet's error. Correct it, or pass "
            f"missing={sorted({error, *codes_given})} to read it as a missing value."
        )
    if values and values <= TRUTH.keys():
        truths = [TRUTH[level] if level in values else None for level in levels]
        return spread(truths, "boolean" if None in truths else bool)
    if values and all(map(ISO_DATE.fullmatch, values)):
        with suppress(ValueError):  # such as 30 February
            dates = [level if level in values else None for level in levels]
            return spread(list(pd.to_datetime(dates, format="ISO8601")))

    kept = [level in values for level in levels]
    numbers = numbers_among(list(compress(levels, kept)))
    if not numbers and (values or (from_r and "NA " in written)):
        if from_r:
            levels = ["" if cell == "NA" else cell.strip() for cell in written]
        elif missing != set() and not codes_given & MISSING_OR_LABEL & set(levels):
            for word in sorted(present - values - ({"-"} if "+" in values else set())):
                raise InputError(
                    f"{place(word)}, which may be a label or a missing value. Pass "
                    f"missing={sorted({word, *codes_given})} if it is missing, or "
                    f"text=[{cells.name!r}] if a label."
                )
        return spread([level if level in present else None for level in levels])

    whole = all(map(str.isdecimal, numbers))
    if whole and any(map(IDENTIFIER.fullmatch, numbers)):
        return spread([level if level in values else None for level in levels])

    if decimal is None:
        own = decimal_marks(numbers)
        marks = marks | own
        if len(marks) > 1:
            raise InputError(
                f"The file has both a decimal point ({marks['.']!r}) and a decimal comma "
                f"({marks[',']!r}). Correct one, or pass decimal='.' or decimal=','."
            )
        decimal = next(iter(marks), "." if point_is_usual else "")
        for number in [] if own else numbers:
            if set(number) & {".", ","} - {decimal}:
                mark = "," if "," in number else "."
                raise InputError(
                    f"{place(number)}, which may be a decimal or have a mark for thousands. Pass "
                    f"decimal={mark!r} to read it as {number.replace(mark, '.')}, or decimal="
                    f"{'.,'.replace(mark, '')!r} to read it as {number.replace(mark, '')}."
                )
    decimal = decimal or "."
    tidy = str.maketrans(dict.fromkeys(".,'’ \xa0\u202f") | {decimal: ".", "−": "-", "–": "-"})
    plain = {n: n.translate(tidy) for n in numbers if NUMBER[decimal].fullmatch(n)}
    # The code -999 is also written -999.00, in a column with two decimals.
    coded = {float(code) for code in codes_given if re.fullmatch(r"-?\d+(\.\d+)?", code)}
    for number in [n for n in plain if float(plain[n]) in coded] if coded else []:
        values.remove(number)
        del plain[number]
    tidied = [plain.get(level, level) if level in values else None for level in levels]
    if len(plain) < len(values):
        return spread(tidied)  # as text, so that `lm` names the stray cell if the column is used
    parsed = spread([float(number or "nan") for number in tidied], float)
    integers = all(number and re.fullmatch(r"[-+]?\d{1,15}", number) for number in tidied)
    return parsed.astype("int64") if integers else parsed
