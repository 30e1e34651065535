"""Refuse rows that would pass for observations, or put values under the wrong names."""

import re
from collections import Counter

import pandas as pd

from labkit.errors import InputError
from labkit.tables.cells import ANY_MISSING, EITHER_NUMBER, numbers_among
from labkit.tables.layout import Layout
from labkit.tables.parsing import is_blank

SUMMARY = re.compile(
    r"((grand|sub|overall) ?)?(totals?|sum|mean|average|median|sd|summe|gesamt|totale|totaal)"
    r"( *[:(].*)?",
    re.IGNORECASE,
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


def refuse_short_rows(layout: Layout, table: pd.DataFrame) -> None:
    """pandas pads a short row with blanks, so the last column shows whether there can be one."""
    if not layout.is_workbook and is_blank(table[layout.named - 1]).any():
        layout.refuse_ragged()


def refuse_swallowed_rows(layout: Layout, column: pd.Series) -> None:
    """Between two stray quotes, such as ditto marks, whole rows become the text of one cell."""
    for cell in column.unique() if b'"' in layout.data and not layout.is_workbook else []:
        if "\n" in cell and cell.count(layout.sep) >= max(layout.named - 1, 1):
            raise InputError(
                f'A " in row {(column == cell).idxmax()} joins several rows into one cell: '
                f"{cell[:40]!r}. Remove it, or pass text=[{column.name!r}] if the cell is right."
            )
