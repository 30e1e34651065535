"""Let pandas cut the rows into cells, and parse the columns that are plainly numbers."""

import csv
import io

import numpy as np
import pandas as pd

from labkit.errors import InputError
from labkit.tables.cells import ANY_MISSING
from labkit.tables.layout import Layout, rows

# Before 3.1, pandas by default loses the digits of a number such as 0.000000000000000012.
OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
EXACT_FLOATS = {"float_precision": "round_trip"} if OLD_PANDAS else {}


def parse(layout: Layout, numeric: list[int], decimal: str) -> pd.DataFrame:
    """The rows under the header, indexed by number. What is not parsed stays as written."""
    body = _body(layout)
    columns = range(len(layout.names))

    def read(numeric: list[int]) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(body),
            sep=layout.sep,
            decimal=decimal,
            names=columns,
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            dtype=dict.fromkeys(set(columns) - set(numeric), object),
            keep_default_na=False,
            na_values=dict.fromkeys(numeric, ANY_MISSING),
            low_memory=False,
            **EXACT_FLOATS,
        )

    try:
        table = read(numeric)
    except pd.errors.ParserError as error:
        layout.refuse_ragged()
        raise InputError(f'A " opens a cell and is never closed. {error}') from None
    plain = [at for at in numeric if not _needs_a_look(table[at], layout)]
    if plain != numeric:
        table = read(plain)
    table.index += layout.header + 1
    return _without_empty_rows(table, layout)


def is_blank(column: pd.Series) -> pd.Series:
    """Which cells of a parsed column hold no value."""
    if column.dtype != object:
        return column.isna()
    return column.isin(["", *filter(str.isspace, column.unique())])


def _body(layout: Layout) -> bytes:
    """What is under the header, with skipped rows emptied. pandas' `skiprows` misreads quotes."""
    file = io.BytesIO(layout.data)
    reader = csv.reader(map(bytes.decode, file), delimiter=layout.sep, skipinitialspace=True)
    pieces, start = [], 0
    for number, _ in zip(range(1, max({layout.header, *layout.skip}) + 1), reader, strict=False):
        if number > layout.header:
            pieces.append(b"\n" if number in layout.skip else layout.data[start : file.tell()])
        start = file.tell()
    return b"".join([*pieces, layout.data[start:]])


def _needs_a_look(column: pd.Series, layout: Layout) -> bool:
    """Whether pandas failed to parse a column, or may have turned labels such as 007 to numbers."""
    values = column.to_numpy()
    if values.dtype.kind not in "if":
        return True
    if (values > np.floor(values)).any():
        return False
    return bool((np.abs(values) >= 1e15).any()) or layout.has_leading_zeros


def _without_empty_rows(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    empty = table.index
    for at in sorted(table, key=lambda at: table[at].dtype == object):  # the quickest first
        empty = empty[is_blank(table[at].loc[empty])]
        if empty.empty:
            return table
    # A row of NAs is an observation; one with nothing in it is not.
    filled = [number for number, _ in rows(layout.data, layout.sep, layout.skip)]
    table = table.drop(empty.difference(filled))
    floats = table.select_dtypes(float)  # some only because of the empty rows
    whole = (floats.round() == floats) & (floats.abs() < 1e15)
    return table.astype(dict.fromkeys(floats.columns[whole.all()], "int64"))
