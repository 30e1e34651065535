"""`read_table`: pandas parses the file, and whatever it would have to guess is settled here."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, choose, listing, whole_number, within_limit
from labkit.tables import cells, files, layout

TOP_ROWS = 100  # enough to find the header, and to see which columns pandas can parse unaided
MOST_CELLS = 100_000_000
# Before 3.1, pandas by default loses the digits of a number such as 0.000000000000000012.
OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
EXACT_FLOATS = {"float_precision": "round_trip"} if OLD_PANDAS else {}


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    header_row: int | None = None,
    skip_rows: int | Iterable[int] | None = None,
    missing: str | Iterable[str] | None = None,
    text: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file as people save it, and ask where it is ambiguous.

    Titles, empty rows, empty columns and the spaces around cells are dropped. Most files need no
    option; when one does, the error names it.

    Parameters
    ----------
    path : str or path
        A file of up to 500 MB and 100 million cells.
    sheet : str, optional
        The sheet's name, if several hold tables.
    sep : str, optional
        The character between cells. Commas, semicolons, tabs and bars are recognised.
    decimal : {".", ","}, optional
        The decimal mark. The other one then sets off thousands.
    encoding : str
        Of a text file, such as ``"cp1252"``.
    header_row : int, optional
        The row of column names, counted from 1 as in a spreadsheet.
    skip_rows : list of int, optional
        Rows to leave out, such as units or totals, counted in the same way.
    missing : list of str, optional
        Spellings of a missing value in any column, such as ``["NA", "-999"]``.
    text : list of str, optional
        Columns to keep as written, in which only an empty cell is missing.

    Returns
    -------
    DataFrame
        Row names, as R writes them, become the index, unless they only count the rows.

    Examples
    --------
    >>> from labkit.datasets import bundled
    >>> read_table(bundled("data") / "snakes-simulated.csv").shape
    (107, 19)
    """
    choose(decimal, [None, ".", ","], "decimal mark")
    skip = {whole_number(number, "Each of skip_rows") for number in _several(skip_rows)}
    absent = {str(word) for word in _several(missing)}
    content, sep, is_workbook = _load(path, sheet, sep, decimal, encoding)
    data = content.encode()
    sep = sep or layout.separator(data)

    if header_row is not None:
        skip |= set(range(1, min(whole_number(header_row, "header_row"), len(data) + 2)))
    top = {
        number: [cell.strip() for cell in row]
        for number, row in islice(layout.rows(data, sep, skip), TOP_ROWS)
    }
    header = min(top, default=0) if header_row or not top else layout.find_header(top)
    body = [row for number, row in top.items() if number > header]
    if not body:
        raise InputError(f"{Path(path).name!r} has no rows of data under a row of column names.")
    names = [" ".join(name.split()) for name in top[header]]
    quoted = sep.join(f'"{name}"' for name in top[header]) + "\n" in content[:100_000]
    # R's write.table has no cell above the row names. With commas, decimals could look the same.
    if (quoted or sep != ",") and all(len(row) == len(names) + 1 and row[-1] for row in body):
        names.insert(0, "")
    # R quotes all text, so its bare NA is missing. A space, stripped later, marks the label "NA".
    outside_quotes = re.sub(r'"[^"]*("|$)', '"', content[:100_000]) if quoted else ""
    from_r = bool(re.search(r'^(?=.*").*\w', outside_quotes, re.MULTILINE))
    if from_r:
        data = data.replace(b'"NA"', b'"NA "')

    width = max(len(names), *map(len, body))
    within_limit(width * data.count(b"\n"), MOST_CELLS, "cells", files.TOO_LARGE)
    names += [""] * (width - len(names))
    as_text = {choose(name, names, "column") for name in _several(text)}
    marks: dict[str, str] = {}
    numeric = []
    for at, column in enumerate(zip_longest(*body, fillvalue="")):
        if names[at] and names[at] not in as_text and (numbers := cells.numbers_among(column)):
            marks |= cells.decimal_marks(numbers)
            numeric.append(at)
    point_is_usual = sep != ";"
    known = decimal or ("".join(marks) if marks else "." if point_is_usual else "")
    if len(known) != 1 or absent - cells.ANY_MISSING:
        numeric = []

    named = max((at + 1 for at, name in enumerate(names) if name), default=0)
    least = 0 if is_workbook else named
    try:
        table = _parse(data, sep, header, skip, width, numeric, known[:1] or ".")
    except pd.errors.ParserError as error:
        layout.refuse_ragged(data, sep, skip, header, least, width)
        raise InputError(f'A " opens a cell and is never closed. {error}') from None
    blank = pd.DataFrame({at: _is_blank(table[at]) for at in table})
    if (empty := blank.all(axis=1)).any():
        # A row of NAs is an observation; one with nothing in it is not.
        filled = [number for number, _ in layout.rows(data, sep)]
        keep = ~empty | table.index.isin(filled)
        table, blank = table[keep], blank[keep]
    if skip_rows is None:
        layout.refuse_other_rows(table)
    if least and blank[least - 1].any():
        layout.refuse_ragged(data, sep, skip, header, least, width)

    used = [at for at in table if names[at] or not blank[at].all()]
    index = _row_names(table[used[0]]) if not names[used[0]] else None
    columns = {}
    for at in used[index is not None :]:
        name, column = names[at], table[at].rename(names[at])
        if not name:
            row = blank[at].idxmin()
            raise InputError(
                f"Column {at + 1} has no name in row {header}, but has {column[row]!r} in row "
                f"{row}. Name it, look for an extra {sep!r} there, or pass header_row= if the "
                "names are in another row."
            )
        if name in columns:
            repeated = [name for name, count in Counter(names).items() if name and count > 1]
            raise InputError(
                f"Several columns are named {listing(repeated)} in row {header}. Rename them, or "
                "pass header_row= if the names are in another row."
            )
        if name in as_text:
            column = pd.Series([cell.strip() or None for cell in column], column.index)
        elif column.dtype == object:
            if not is_workbook and b'"' in data:
                layout.refuse_swallowed_rows(column, sep, named)
            column = cells.convert(
                column,
                decimal=decimal,
                marks=marks,
                point_is_usual=point_is_usual,
                missing=None if missing is None else absent,
                from_r=from_r,
            )
        elif empty.any() and (column % 1 == 0).all() and column.abs().max() < 1e15:
            column = column.astype("int64")  # only the empty rows had made it float
        columns[name] = column
    return pd.DataFrame(columns).set_axis(pd.RangeIndex(len(table)) if index is None else index)


def _several(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def _load(
    path: Any, sheet: str | None, sep: str | None, decimal: str | None, encoding: str
) -> tuple[str, str | None, bool]:
    """The file as text, its separator if that is known, and whether it is a workbook."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"Give the path of a file, not a {type(path).__name__}.")
    if sep is not None and not re.fullmatch(r"[\t !#-~]", str(sep)):
        raise InputError(f"sep must be one character, such as ';' or '\\t', not {sep!r}.")
    file = Path(path).expanduser()
    is_workbook = file.suffix.lower() in files.WORKBOOKS
    try:
        if is_workbook:
            content, sep = files.sheet_text(file, sheet, decimal or "."), ","
        else:
            content = files.plain_text(file, encoding)
    except OSError as error:
        raise InputError(
            f"Could not open {str(path)!r}: {error.strerror or error}. Give the path of a file on "
            f"this computer, in full or starting from {str(Path.cwd())!r}."
        ) from error
    if declared := re.match(r'"?sep=([\t,;|])"?[,;]*\n', content):  # Excel does not count this row
        content, sep = content[declared.end() :], sep or declared[1]
    # macOS may store an accent apart from its letter, which would split a level in two.
    return unicodedata.normalize("NFC", content), sep, is_workbook


def _parse(
    data: bytes, sep: str, header: int, skip: set[int], width: int, numeric: list[int], decimal: str
) -> pd.DataFrame:
    """The rows under the header, indexed by number: plain numbers parsed, all else as written."""
    below = sorted(number for number in skip if number > header)

    def read(numeric: list[int], usecols: list[int] | None = None) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(data),
            sep=sep,
            decimal=decimal if decimal != sep else ".",
            names=range(width),
            index_col=False,
            usecols=usecols,
            skiprows=[*range(header), *(number - 1 for number in below)],
            skip_blank_lines=False,
            skipinitialspace=True,
            dtype=dict.fromkeys(set(range(width)) - set(numeric), object),
            keep_default_na=False,
            na_values=dict.fromkeys(numeric, cells.ANY_MISSING),
            low_memory=False,
            **EXACT_FLOATS,
        )

    table = read(numeric if decimal != sep else [])
    starts = (sep, "\n", '"', " ")  # one search each is several times faster than a [set]
    padded = any(re.search(rf"{re.escape(start)}0\d".encode(), data) for start in starts)
    again = [at for at in numeric if _needs_a_look(table[at], padded)]
    if again:
        table[again] = read([], again)
    numbers = np.arange(header + 1, header + 1 + len(table) + len(below))
    return table.set_axis(numbers[~np.isin(numbers, below)][: len(table)])


def _needs_a_look(column: pd.Series, padded: bool) -> bool:
    """Whether pandas failed to parse a column, or may have turned labels into numbers."""
    if column.dtype.kind not in "if":
        return True
    values = column.to_numpy()
    return not (values > np.floor(values)).any() and (padded or (np.abs(values) >= 1e15).any())


def _is_blank(column: pd.Series) -> pd.Series:
    if column.dtype != object:
        return column.isna()
    return column.isin(["", *filter(str.isspace, column.unique())])


def _row_names(column: pd.Series) -> pd.Index | None:
    """An unnamed first column as an index, if it can be one."""
    labels = [cell.strip() for cell in column]
    if "" in labels or len(set(labels)) < len(labels):
        return None
    counts = labels[0] in ("0", "1") and all(
        label == str(number) for number, label in enumerate(labels, int(labels[0]))
    )
    return pd.RangeIndex(len(labels)) if counts else pd.Index(labels)
