"""Find the table in the text: its separator, its header, and the rows that are not data.

Rows are numbered from 1, as a spreadsheet shows them.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest

import pandas as pd

from labkit.errors import InputError, listing
from labkit.tables.cells import ANY_MISSING, EITHER_NUMBER, numbers_among

Row = list[str]
SUMMARY = re.compile(
    r"((grand|sub|overall) ?)?(totals?|sum|mean|average|median|sd|summe|gesamt|totale|totaal)"
    r"( *[:(].*)?",
    re.IGNORECASE,
)


def rows(data: bytes, sep: str, skip: Collection[int] = ()) -> Iterator[tuple[int, Row]]:
    """The rows that are not empty, with their numbers."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    try:
        for number, row in enumerate(csv.reader(lines, delimiter=sep, skipinitialspace=True), 1):
            if number not in skip and "".join(row).strip():
                yield number, row
    except csv.Error as error:
        raise InputError(f'A cell is too long. Look for a " that is not closed: {error}.') from None


def separator(data: bytes) -> str:
    """The character that cuts the most rows into the same number of cells."""
    start = data[:100_000].decode(errors="ignore").encode()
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


def find_header(top: dict[int, Row]) -> int:
    """The first row that is more than half full. Those above it are titles."""
    filled = {number: sum(map(bool, row)) for number, row in top.items()}
    most = max(filled.values())
    header = next(number for number in top if filled[number] > most / 2)
    columns = zip_longest(*(top[number] for number in top if number >= header), fillvalue="")
    names = [name for name, *cells in columns if name and numbers_among(cells)]
    if names and all(EITHER_NUMBER.fullmatch(name) or name in ANY_MISSING for name in names):
        raise InputError(
            f"Row {header} looks like data, not column names: {listing(top[header])}. Give every "
            f"column a name, or pass the number of the row of names, as in header_row={header}."
        )
    return header


def refuse_ragged(
    data: bytes, sep: str, skip: Collection[int], header: int, least: int, most: int
) -> None:
    """A row with a cell too few or too many has its values under the wrong names."""
    for number, row in rows(data, sep, skip):
        if number > header and not least <= len(row) <= most:
            raise InputError(
                f"Row {number} has {len(row)} cells, not {least or most}: {listing(row)}. Look for "
                f"a lost or extra {sep!r} or quote, or pass skip_rows=[{number}] to leave it out."
            )


def refuse_other_rows(table: pd.DataFrame) -> None:
    """Units under the header, and totals or notes at the foot, would pass for observations."""
    ends = table if len(table) <= 30 else table.iloc[[*range(20), *range(-10, 0)]]
    cells = [["" if pd.isna(c) else str(c).strip() for c in row] for row in ends.to_numpy(object)]
    found = {}
    numeric = [
        first
        for first, *rest in zip(*cells, strict=True)
        if len(numbers_among(rest)) > 1 and first not in ANY_MISSING
    ]
    # Units have no digit in front; a measurement with a slip in it, such as 12.5cm, has.
    units = numeric and not any(re.search(r"^\W*\d|\s\d", cell) for cell in numeric)
    if units and not any(map(EITHER_NUMBER.fullmatch, cells[0])):
        found[ends.index[0]] = numeric[0]
    counts = Counter(cell for row in cells for cell in row)
    for number, row in list(zip(ends.index, cells, strict=True))[:0:-1]:
        first, *rest = [cell for cell in row if cell] or [""]
        is_note = len(row) > 1 and not rest and re.search(r"[\s:]", first)
        if counts[first] > 1 or not (is_note or SUMMARY.fullmatch(first)):
            break
        found[number] = first
    if found:
        numbers = sorted(map(int, found))
        raise InputError(
            f"Some rows look like units, totals or notes: "
            f"{', '.join(f'row {n} ({found[n]!r})' for n in numbers)}. "
            f"Pass skip_rows={numbers} to leave them out, or skip_rows=[] if they are data."
        )


def refuse_swallowed_rows(column: pd.Series, sep: str, width: int) -> None:
    """Between two stray quotes, such as ditto marks, whole rows become the text of one cell."""
    for cell in column.unique():
        if "\n" in cell and cell.count(sep) >= max(width - 1, 1):
            raise InputError(
                f'A " in row {(column == cell).idxmax()} joins several rows into one cell: '
                f"{cell[:40]!r}. Remove it, or pass text=[{column.name!r}] if the cell is right."
            )
