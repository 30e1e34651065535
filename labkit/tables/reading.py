"""`read_table`: pandas parses the file, and whatever it would have to guess is settled here."""

from collections.abc import Iterable
from itertools import zip_longest
from os import PathLike
from typing import Any

import pandas as pd

from labkit.errors import InputError, choose, whole_number
from labkit.tables import cells, files, oddities
from labkit.tables.layout import Layout, find_layout
from labkit.tables.parsing import is_blank, parse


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
    content, sep, is_workbook = files.load(path, sheet, sep, decimal, encoding)
    layout = find_layout(content, sep, header_row, skip, is_workbook)
    as_text = {choose(name, layout.names, "column") for name in _several(text)}

    # Columns that begin with numbers go to pandas' fast parser, once the decimal mark is known.
    numeric, marks = _numeric_columns(layout, as_text)
    point_is_usual = layout.sep != ";"
    mark = decimal or "".join(marks) or ("." if point_is_usual else "")
    fast = len(mark) == 1 and mark != layout.sep and absent <= cells.ANY_MISSING
    table = parse(layout, numeric, mark) if fast else parse(layout, [], ".")
    if skip_rows is None:
        oddities.refuse_other_rows(table)
    oddities.refuse_short_rows(layout, table)

    used = [at for at in table if layout.names[at] or not is_blank(table[at]).all()]
    index = None if layout.names[used[0]] else _row_names(table[used[0]])
    columns = {}
    for at in used if index is None else used[1:]:
        name = layout.names[at]
        column = table[at].rename(name)
        if not name:
            row = is_blank(column).idxmin()
            raise InputError(
                f"Column {at + 1} has no name in row {layout.header}, but has {column[row]!r} in "
                f"row {row}. Name it, look for an extra {layout.sep!r} there, or pass header_row= "
                "if the names are in another row."
            )
        if name in as_text:
            column = pd.Series([cell.strip() or None for cell in column], column.index)
        elif column.dtype == object:
            oddities.refuse_swallowed_rows(layout, column)
            column = cells.convert(
                column,
                decimal=decimal,
                marks=marks,
                point_is_usual=point_is_usual,
                missing=None if missing is None else absent,
                from_r=layout.from_r,
            )
        columns[name] = column
    return pd.DataFrame(columns).set_axis(pd.RangeIndex(len(table)) if index is None else index)


def _several(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def _numeric_columns(layout: Layout, as_text: set[str]) -> tuple[list[int], dict[str, str]]:
    """The columns that begin with numbers, and the decimal marks that those numbers prove."""
    numeric = []
    marks: dict[str, str] = {}
    for at, column in enumerate(zip_longest(*layout.top, fillvalue="")):
        name = layout.names[at]
        if name and name not in as_text and (numbers := cells.numbers_among(column)):
            numeric.append(at)
            marks |= cells.decimal_marks(numbers)
    return numeric, marks


def _row_names(column: pd.Series) -> pd.Index | None:
    """An unnamed first column as an index, if it can be one."""
    labels = list(map(str.strip, column.to_numpy()))
    first = int(labels[0] == "1")  # R counts from 1 and pandas from 0
    if labels == list(map(str, range(first, first + len(labels)))):
        return pd.RangeIndex(len(labels))
    return pd.Index(labels) if len(set(labels) - {""}) == len(labels) else None
