"""Find the table in the text: its separator, its header and its columns' names.

Rows are numbered from 1, as a spreadsheet shows them.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest

from labkit.errors import InputError, listing, whole_number, within_limit
from labkit.tables.cells import ANY_MISSING, EITHER_NUMBER, numbers_among
from labkit.tables.files import TOO_LARGE

Row = list[str]
TOP_ROWS = 100  # enough to find the header, and to see which columns hold numbers
START = 100_000  # characters; enough to see how cells are separated and quoted
MOST_CELLS = 100_000_000


@dataclass(frozen=True)
class Layout:
    """Where a table lies in a file, and how it is written."""

    data: bytes  # the whole file, in UTF-8
    sep: str
    header: int
    skip: set[int]
    names: list[str]  # "" for a column without one
    top: list[Row]  # the first rows of data
    from_r: bool
    is_workbook: bool

    @property
    def named(self) -> int:
        """The number of columns up to the last one that has a name."""
        return max(at + 1 for at, name in enumerate(self.names) if name)

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Whether any cell may begin as 007 does."""
        starts = (self.sep, "\n", '"', " ")  # a search for each is faster than one for a [set]
        return any(re.search(rf"{re.escape(start)}0\d".encode(), self.data) for start in starts)

    def refuse_ragged(self) -> None:
        """A row with a cell too few or too many has its values under the wrong names."""
        least, most = 0 if self.is_workbook else self.named, len(self.names)
        for number, row in rows(self.data, self.sep, self.skip, regular=range(least, most + 1)):
            if number > self.header:
                raise InputError(
                    f"Row {number} has {len(row)} cells, not {self.named}: {listing(row)}. "
                    f"Look for a lost or extra {self.sep!r} or quote, or pass "
                    f"skip_rows=[{number}] to leave it out."
                )


def find_layout(
    content: str, sep: str | None, header_row: int | None, skip: set[int], is_workbook: bool
) -> Layout:
    """Work out from the top of a file whatever the caller has not said."""
    data = content.encode()
    sep = sep or _separator(data)
    first = 1 if header_row is None else whole_number(header_row, "header_row")
    wanted = ((number, row) for number, row in rows(data, sep, skip) if number >= first)
    top = {number: [cell.strip() for cell in row] for number, row in islice(wanted, TOP_ROWS)}
    header = min(top, default=0) if header_row or not top else _header(top)
    body = [row for number, row in top.items() if number > header]
    if not body:
        raise InputError("The file has no rows of data under a row of column names.")
    names = [" ".join(name.split()) for name in top[header]]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(
            f"Several columns are named {listing(repeated)} in row {header}. Rename them, or "
            "pass header_row= if the names are in another row."
        )

    start = content[:START]
    quoted = sep.join(f'"{name}"' for name in top[header]) + "\n" in start
    # R's write.table has no cell above the row names. With commas, decimals could look the same.
    may_be_short = quoted or sep != ","
    if may_be_short and all(len(row) == len(names) + 1 and row[-1] for row in body):
        names.insert(0, "")
    # R quotes all text and no numbers, so a bare NA is missing and "NA" is a label.
    unquoted = re.sub(r'"[^"]*("|$)', '"', start) if quoted else ""
    from_r = bool(re.search(r'^(?=.*").*\w', unquoted, re.MULTILINE))
    if from_r:
        data = data.replace(b'"NA"', b'"NA "')  # the space outlives the quotes, to tell them apart

    width = max(len(names), *map(len, body))
    within_limit(width * data.count(b"\n"), MOST_CELLS, "cells", TOO_LARGE)
    names += [""] * (width - len(names))
    return Layout(data, sep, header, skip, names, body, from_r, is_workbook)


def rows(
    data: bytes, sep: str, skip: Collection[int] = (), regular: Collection[int] = ()
) -> Iterator[tuple[int, Row]]:
    """The rows with their numbers, less those that are empty or have a `regular` length."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    try:
        for number, row in enumerate(csv.reader(lines, delimiter=sep, skipinitialspace=True), 1):
            if len(row) not in regular and number not in skip and "".join(row).strip():
                yield number, row
    except csv.Error as error:
        raise InputError(f'A cell is too long. Look for a " that is not closed: {error}.') from None


def _separator(data: bytes) -> str:
    """The character that cuts the most rows into the same number of cells."""
    start = data[:START].decode(errors="ignore").encode()
    if re.fullmatch(rb"[^,;\t\n]+(\n(-?\d+(,\d+)?|NA)?)+", start):
        return ";"  # a single column, in which any comma is a decimal mark

    def agreement(sep: str) -> int:
        widths = Counter(len(row) for _, row in islice(rows(start, sep), 50))
        uncut = widths.pop(1, 0)
        return max(widths.values()) if widths and widths.total() >= min(uncut, 3) else 0

    best = max("\t;,|", key=agreement)
    if agreement(best):
        return best
    if agreement(" ") and re.search(rb'[\d"] +["\d-]|\d .*\n.*\d ', start):
        raise InputError(
            "The file has no commas, semicolons or tabs between its cells. Pass sep=' ' if spaces "
            "separate them, or sep=',' if it has one column."
        )
    return ","


def _header(top: dict[int, Row]) -> int:
    """The first row that is more than half full. Those above it are titles."""
    filled = {number: sum(map(bool, row)) for number, row in top.items()}
    most = max(filled.values())
    # A lone column's name has only a blank beside it, above the row names.
    header = next(n for n in top if filled[n] > most / 2 or (most == 2 and not top[n][0]))
    full = next(n for n in top if filled[n] == most)
    if full > header and top[header][0] and _names_under_a_title(top, full):
        header = full
    columns = zip_longest(*(top[number] for number in top if number >= header), fillvalue="")
    names = [name for name, *cells in columns if name and numbers_among(cells)]
    if names and all(EITHER_NUMBER.fullmatch(name) or name in ANY_MISSING for name in names):
        raise InputError(
            f"Row {header} looks like data, not column names: {listing(top[header])}. Give every "
            f"column a name, or pass the number of the row of names, as in header_row={header}."
        )
    return header


def _names_under_a_title(top: dict[int, Row], number: int) -> bool:
    """Whether a row is all words, over two columns of numbers, or over one and after a gap."""
    if any(re.match(r"\W*\d", cell) or cell in ANY_MISSING for cell in top[number] if cell):
        return False
    columns = zip_longest(*(top[n] for n in top if n > number), fillvalue="")
    numeric = sum(bool(numbers_among(cells)) for cells in columns)
    return numeric >= (2 if number - 1 in top else 1)
