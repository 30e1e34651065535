"""Decide what a column of text cells holds: numbers, truth values, dates or labels."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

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
WELL = re.compile(r"\d+[eE]\d+")
SECTION = re.compile(r"\d+([.,](0|[1-9]\d*))?")
ISO_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?")


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the values in a few cells are numbers."""
    found = [bool(EITHER_NUMBER.fullmatch(cell)) for cell in cells if cell not in ANY_MISSING]
    return any(found) and 2 * sum(found) >= len(found)


class Column:
    """A column's distinct cells, or levels, each looked at once."""

    def __init__(self, name: str, cells: np.ndarray, rows: np.ndarray, missing: set[str]) -> None:
        self.name, self.rows, self.missing = name, rows, missing
        self.codes, self.levels = pd.factorize(cells)
        self.is_value = ~self.among(ANY_MISSING | missing)
        # 12.5 and 37.2 have one shape, so a long column of numbers has few shapes to match.
        joined = re.sub(r"0(?<![\d.,]0)", "\1", "\0".join(self.levels))  # a leading 0 stays
        shapes = joined.translate(str.maketrans("023456789\1．－", "1111111110.-")).split("\0")
        self.shape_codes, self.shapes = pd.factorize(np.array(shapes, object))
        self.reads_with = {mark: self.shaped_like(NUMBER[mark]) for mark in ".,"}
        self.is_number = self.reads_with["."] | self.reads_with[","]
        self.is_numeric = 2 * self.is_number.sum() >= max(self.is_value.sum(), 1)
        self.numbers = np.full(len(self.levels), np.nan)

    def among(self, words: Collection[str]) -> np.ndarray:
        """Which levels are one of the words."""
        return np.fromiter(map(words.__contains__, self.levels), bool, len(self.levels))

    def shaped_like(self, pattern: str | re.Pattern[str]) -> np.ndarray:
        """Which levels are values that match a pattern. Digits but a leading 0 are all alike."""
        matches = np.array(list(map(re.compile(pattern).fullmatch, self.shapes)), bool)
        return matches[self.shape_codes] & self.is_value

    def marks(self) -> dict[str, str]:
        """Each decimal mark that some number proves, as 12,5 does and 1,234 does not."""
        proofs = {mark: self.is_number & ~self.reads_with[other] for mark, other in (".,", ",.")}
        return {mark: self.place(which) for mark, which in proofs.items() if which.any()}

    def parse(self, decimal: str) -> None:
        """Work out `numbers`: NaN for a level that is none."""
        readable = self.reads_with[decimal]
        self.numbers[readable] = _plain(self.levels[readable], decimal)
        # The code -999 is also written -999.00, in a column with two decimals.
        codes = [code for code in self.missing if re.fullmatch(r"-?\d+(\.\d+)?", code)]
        self.is_value &= ~np.isin(self.numbers, np.array(codes, float))
        self.numbers[~self.is_value] = np.nan

    def place(self, which: np.ndarray) -> str:
        """Point to the first of some levels, for a message."""
        at = which.argmax()
        row = self.rows[np.argmax(self.codes == at)]
        return f"Column {self.name!r} has {self.levels[at][:40]!r} in row {row}"

    def labels(self, kept: np.ndarray) -> pd.Series:
        """The cells as text, missing where their level is not kept."""
        return pd.Series(np.where(kept, self.levels, None)[self.codes].tolist())


def decimal_mark(columns: list[Column], usual: str) -> tuple[str, InputError | None]:
    """The likeliest decimal mark, and the question to ask if it is not certain."""
    columns = [column for column in columns if column.is_numeric]
    proved = [column.marks() for column in columns]
    marks = {mark: place for found in proved[::-1] for mark, place in found.items()}
    if len(marks) > 1:
        return ".", InputError(
            f"The file has both a decimal point and a decimal comma. {marks['.']}. {marks[',']}. "
            "Correct one, or say which is a number with decimal='.' or decimal=','."
        )
    decimal = next(iter(marks), usual)
    for column, own in zip(columns, proved, strict=True):
        which = column.is_number & column.shaped_like(f".*[{'.,'.replace(decimal, '')}].*")
        if not own and which.any():
            number = column.levels[which.argmax()]
            mark, other = ",." if "," in number else ".,"
            return decimal or mark, InputError(
                f"{column.place(which)}, which may be a decimal or have a mark for thousands. "
                f"Pass decimal={mark!r} to read it as {number.replace(mark, '.')}, or "
                f"decimal={other!r} to read it as {number.replace(mark, '')}."
            )
    return decimal or ".", None


def convert(
    column: Column, decimal: str, *, is_measured: bool, asks: bool, from_r: bool
) -> pd.Series:
    """A parsed column as the one type that it holds."""
    levels, is_value = column.levels, column.is_value
    values = levels[is_value]
    if not EXCEL_ERRORS.isdisjoint(values):
        errors = is_value & column.among(EXCEL_ERRORS)
        raise InputError(
            f"{column.place(errors)}, which is a spreadsheet's error. Correct it, or pass "
            f"missing={sorted({*levels[errors], *column.missing})} to read it as a missing value."
        )
    if column.is_numeric or not (len(values) or (from_r and "NA" in levels)):
        return _numbers(column, decimal, is_measured)
    if len(values) and all(map(TRUTH.__contains__, values)):
        return column.labels(is_value).map(TRUTH).astype(bool if is_value.all() else "boolean")
    if len(values) and all(map(ISO_DATE.fullmatch, values)):
        with suppress(ValueError):  # such as 30 February
            return pd.to_datetime(column.labels(is_value), format="ISO8601")

    present = ~column.among(MISSING | column.missing)
    doubtful = present & ~is_value & ((levels != "-") | ("+" not in values))
    is_settled = column.among(column.missing & MISSING_OR_LABEL).any()
    if asks and doubtful.any() and not (from_r or is_settled):
        raise InputError(
            f"{column.place(doubtful)}, which may be a label or a missing value. Pass "
            f"missing={sorted({*levels[doubtful], *column.missing})} if it is missing, or "
            f"text=[{column.name!r}] if a label."
        )
    return column.labels(present)


def _numbers(column: Column, decimal: str, is_measured: bool) -> pd.Series:
    is_read = ~np.isnan(column.numbers)
    is_code = column.shaped_like(IDENTIFIER).any() and column.shaped_like(r"\d+")[is_read].all()
    if is_code and not is_measured:
        return column.labels(column.is_value)
    if (column.is_value & ~is_read).any():
        # As text, so that `lm` names the stray cell if the column is used.
        column.levels[is_read] = _plain(column.levels[is_read], decimal)
        return column.labels(column.is_value)
    if not is_measured:
        _refuse_labels_like_numbers(column)
    is_whole = column.shaped_like(f"[^{decimal}eE]+").all() and np.abs(column.numbers).max() < 1e15
    return pd.Series(column.numbers[column.codes], dtype="int64" if is_whole else float)


def _refuse_labels_like_numbers(column: Column) -> None:
    """As numbers, plots 1.1 and 1.10 would be one, and the well 1E2 would be 100."""
    wells, numbers = column.shaped_like(WELL), column.numbers
    doubtful = wells
    if not wells[column.is_value].all():
        # 8 and 8.0 are one number, and no label is written as -1.1 or 1.05.
        may_be_sections = all(map(SECTION.fullmatch, column.levels[column.is_value]))
        doubtful = wells | (may_be_sections & (numbers > np.floor(numbers)))
        doubtful &= doubtful.any() and pd.Series(numbers).duplicated(keep=False).to_numpy()
    if doubtful.any():
        same = " and ".join(column.levels[numbers == numbers[doubtful.argmax()]])
        raise InputError(
            f"{column.place(doubtful)}, which may be a label or a number. Pass "
            f"text=[{column.name!r}] to keep it as written, or numbers=[{column.name!r}] to read "
            f"{same} as {numbers[doubtful.argmax()]:g}."
        )


def _plain(numbers: Collection[str], decimal: str) -> list[str]:
    """Numbers as Python writes them."""
    tidy = dict.fromkeys(".,'’ \xa0\u202f") | {decimal: ".", "．": "."} | dict.fromkeys("−–－", "-")
    return "\n".join(numbers).translate(str.maketrans(tidy)).splitlines()
