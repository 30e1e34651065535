"""Find the table in a grid: its header, its columns' names and its rows.

Rows are numbered from 1, as a spreadsheet shows them.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from labkit.errors import InputError, listing, whole_number
from labkit.tables.cells import ANY_MISSING, EITHER_NUMBER, mostly_numbers
from labkit.tables.files import Grid

TOP_ROWS = 100  # enough to find the header


@dataclass(frozen=True)
class Table:
    """The rows under the header that are neither empty nor skipped."""

    header: int
    names: list[str]  # "" for a column without one
    cells: np.ndarray
    rows: np.ndarray  # their numbers
    after_gap: np.ndarray  # whether an empty row lies between each and the one before


def find_table(grid: Grid, header_row: int | None, skip: set[int]) -> Table:
    """Work out from the top of a file whatever the caller has not said."""
    is_filled = (grid.cells != "").any(axis=1)
    if grid.sep and grid.cells.shape[1] == 1 and is_filled.any():
        # In a single column, "" is a missing value, where an empty line is nothing.
        is_filled[is_filled.argmax() :] = grid.widths[is_filled.argmax() :] == 1
    first = 1 if header_row is None else whole_number(header_row, "header_row")
    rows = np.flatnonzero(is_filled) + 1
    rows = rows[(rows >= first) & ~np.isin(rows, list(skip))]
    top = rows[:TOP_ROWS]
    at = 0 if header_row or not len(rows) else _header(grid.cells[top - 1], top)
    if len(rows) <= at + 1:
        raise InputError("The file has no rows of data under a row of column names.")
    header, rows = int(rows[at]), rows[at + 1 :]
    names = [" ".join(name.split()) for name in grid.cells[header - 1]]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(
            f"Several columns are named {listing(repeated)} in row {header}. Rename them, or "
            "pass header_row= if the names are in another row."
        )
    # R's write.table has no cell above the row names. With commas, decimals could look the same.
    body, width = top[at + 1 :] - 1, grid.widths[header - 1]
    may_be_short = grid.quotes_names or grid.sep != ","
    if may_be_short and (grid.widths[body] == width + 1).all() and all(grid.cells[body, width]):
        names = ["", *names[:-1]]
    empty_rows_above = np.cumsum(~is_filled)[rows - 1]
    after_gap = np.diff(empty_rows_above, prepend=empty_rows_above[0]) > 0
    return Table(header, names, grid.cells[rows - 1], rows, after_gap)


def _header(top: np.ndarray, rows: np.ndarray) -> int:
    """The position of the first row that is more than half full. Those above it are titles."""
    filled = (top != "").sum(axis=1)
    most, full = filled.max(), filled.argmax()
    # A lone column's name has only a blank beside it, above the row names.
    at = np.argmax((filled > most / 2) | ((most == 2) & (top[:, 0] == "")))
    if full > at and top[at, 0] and _are_names(top[full:], rows[full] - rows[full - 1] > 1):
        at = full
    names = [name for name, *cells in top[at:].T if name and mostly_numbers(cells[:20])]
    if names and all(EITHER_NUMBER.fullmatch(name) or name in ANY_MISSING for name in names):
        raise InputError(
            f"Row {rows[at]} looks like data, not column names: {listing(top[at])}. Give every "
            f"column a name, or pass the number of the row of names, as in header_row={rows[at]}."
        )
    return int(at)


def _are_names(top: np.ndarray, after_gap: bool) -> bool:
    """Whether the first row is all words, over two columns of numbers, or one and after a gap."""
    if any(re.match(r"\W*\d", cell) or cell in ANY_MISSING for cell in top[0] if cell):
        return False
    return sum(map(mostly_numbers, top[1:].T)) >= (1 if after_gap else 2)
