"""Write out one sheet of a workbook as the text that a CSV file would hold."""

import math
import re
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
from python_calamine import CalamineError, CellError, SheetTypeEnum, load_workbook

from labkit.errors import InputError, choose, listing, within_limit
from labkit.tables import files

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheet(path: Path, sheet: str | None, decimal: str) -> files.Grid:
    """The cells of the sheet that is named, or of the only one with a table."""
    try:
        # Given an open file, calamine goes by its content and not its suffix.
        with path.open("rb") as file:
            is_ods = is_zipfile(path) and _check_archive(path)
            book = load_workbook(file)
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        wanted = names if sheet is None else [choose(sheet, names, "sheet")]
        pages = [book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in wanted]
        page = _only_table(pages)
        size = math.prod(page.end or ())  # calamine's own limit leaves out the empty margin
        within_limit(size, files.MOST_CELLS, "cells", files.TOO_LARGE)
        rows = page.to_python(skip_empty_area=False, preserve_errors=True)
    except (BadZipFile, CalamineError) as error:
        raise InputError(
            f"{path.name!r} is damaged, locked, too large or not a workbook ({error}). "
            "Save the table again as xlsx or CSV."
        ) from error
    cells, widths = files.to_array([_as_text(value, decimal) for value in row] for row in rows)
    filled = np.flatnonzero((cells != "").any(axis=1))
    for (top, left), (bottom, _) in [] if is_ods else page.merged_cell_ranges:
        # A merged cell belongs to each row beside it. What is merged across is only a title.
        beside = filled[filled.searchsorted(top) : filled.searchsorted(bottom, "right")]
        cells[beside, left : left + 1] = cells[top : top + 1, left : left + 1]
    return files.Grid(cells, widths)


def _check_archive(path: Path) -> bool:
    """Refuse what calamine would read as empty cells or zeros. Say whether it is an ods file."""
    with ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        within_limit(unpacked, files.MOST_BYTES, "bytes once unpacked", files.TOO_LARGE)
        parts = {name: archive.read(name) for name in archive.namelist() if name.endswith(".xml")}
    if re.search(rb'rows-spanned="(?!1")\d+"', parts.get("content.xml", b"")):
        raise InputError(f"{path.name!r} has cells merged over several rows. Save it as xlsx.")
    # A script that writes a formula leaves no result, or leaves 0 and asks for a calculation.
    zero = b"0?" if b'fullCalcOnLoad="1"' in parts.get("xl/workbook.xml", b"") else b""
    formula = rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(<v>%b</v>|<v ?/>)?</c>' % zero
    for xml in parts.values():
        if b"</f>" in xml and (unsaved := re.search(formula, xml)):
            raise InputError(
                f"The formula in cell {unsaved[1].decode()} has no saved result. Open "
                f"{path.name!r} in a spreadsheet program, recalculate it and save it."
            )
    return "content.xml" in parts


def _only_table(pages: list[Any]) -> Any:
    """The one sheet that holds more than lines of notes."""

    def is_table(page: Any) -> bool:
        rows = ([value for value in row if value != ""] for row in page.iter_rows())
        return any(row[1:] or not isinstance(row[0], str) for row in rows if row)

    filled = [page for page in pages if page.height]
    tables = list(filter(is_table, filled)) or filled
    if len(tables) > 1:
        raise InputError(
            f"The workbook has several sheets: {listing((page.name for page in tables), 20)}. "
            f"Choose one, as in sheet={tables[0].name!r}."
        )
    return (tables or pages)[0]


def _as_text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        # Written out in full, a large number would pass for an identifier.
        text = repr(value).removesuffix(".0") if abs(value) < 1e15 else f"{value:.16e}"
        return text.replace(".", decimal)
    if isinstance(value, str):
        return files.as_seen(value)
    return value.value if isinstance(value, CellError) else str(value).removesuffix(" 00:00:00")
