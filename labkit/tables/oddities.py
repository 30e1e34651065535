"""Refuse rows that would pass for observations, or put values under the wrong names."""

import math
import re
from collections import Counter
from itertools import compress

import numpy as np
import pandas as pd

from labkit.errors import InputError
from labkit.tables.cells import ANY_MISSING, EITHER_NUMBER, numbers_among
from labkit.tables.layout import Layout
from labkit.tables.parsing import is_blank

TOTAL = r"((grand|sub|overall) ?)?(totals?|sum|mean|average|avg|summe|gesamt|totale|totaal)"
SUMMARY = re.compile(rf"({TOTAL}|median|sd)\.?( *[:(].*)?|total .*", re.IGNORECASE)
# Alone, these could be a state or a name. Under a total or a mean, they are not.
FURTHER = re.compile(r"min|max|s[de]m?|std|st\w*\W*(dev|err).*|var(iance)?|n|count", re.I)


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
    foot = {}
    for number, row in list(zip(ends.index, cells, strict=True))[:0:-1]:
        first, *rest = [cell for cell in row if cell] or [""]
        is_lone = len(row) > 1 and not rest
        is_note = first.endswith(":") or (is_lone and re.search(r"[\s:]", first))
        is_sure = is_note or SUMMARY.fullmatch(first)
        may_follow = FURTHER.fullmatch(first) or (is_lone and first.isalpha())
        if counts[first] > 1 or not (is_sure or may_follow):
            break
        foot[number] = first
        if is_sure:
            found |= foot
    if _ends_in_sums(table):
        found.setdefault(table.index[-1], "the sum of the rows above")
    if found:
        numbers = sorted(map(int, found))
        top = ends.index[0]
        hint = f" If the column names are in row {top}, pass header_row={top}."
        may_be_names = top in found and all(compress(cells[0], cells[-1]))
        raise InputError(
            f"Some rows look like units, totals or notes: "
            f"{', '.join(f'row {n} ({found[n]!r})' for n in numbers)}. "
            f"Pass skip_rows={numbers} to leave them out, or skip_rows=[] if they are data."
            + hint
            * may_be_names
        )


def _ends_in_sums(table: pd.DataFrame) -> bool:
    """Whether the last row adds up the others: in two columns, or in the only one it fills."""
    if len(table) < 5:  # too few to rule out chance
        return False
    numeric = (column.to_numpy() for _, column in table.items() if column.dtype.kind in "if")
    with np.errstate(all="ignore"):
        sums = sum(
            math.isclose(x[-1], np.nansum(x[:-1])) and np.sum(np.abs(x[:-1]) > 0) > 3
            for x in numeric
        )
    filled = sum(pd.notna(cell) and bool(str(cell).strip()) for cell in table.iloc[-1])
    return bool(sums >= 2 or (sums and filled == 1 < table.shape[1]))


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
