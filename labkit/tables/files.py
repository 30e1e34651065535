"""Turn a file into delimited text, so that workbooks and CSV files are read by the same rules."""

import csv
import io
import re
import unicodedata
import warnings
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from labkit.errors import InputError, choose, listing, within_limit

WORKBOOKS = (".xlsx", ".xlsm")
OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".sav", ".dta", ".rds", ".rdata", ".zip")
MOST_BYTES = 500_000_000
TOO_LARGE = "Read so large a file with pandas."


def load(
    path: Any, sheet: str | None, sep: str | None, decimal: str | None, encoding: str
) -> tuple[str, str | None, bool]:
    """The file as text, its separator if that is known, and whether it is a workbook."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"Give the path of a file, not a {type(path).__name__}.")
    if sep is not None and not re.fullmatch(r"[\t !#-~]", str(sep)):
        raise InputError(f"sep must be one character, such as ';' or '\\t', not {sep!r}.")
    file = Path(path).expanduser()
    is_workbook = file.suffix.lower() in WORKBOOKS
    try:
        if is_workbook:
            content, sep = _sheet_text(file, sheet, decimal or "."), ","
        else:
            content = _plain_text(file, encoding)
    except OSError as error:
        raise InputError(
            f"Could not open {str(path)!r}: {error.strerror or error}. Give the path of a file on "
            f"this computer, in full or starting from {str(Path.cwd())!r}."
        ) from error
    if declared := re.match(r'"?sep=([\t,;|])"?[,;]*\n', content):  # Excel does not count this row
        content, sep = content[declared.end() :], sep or declared[1]
    content = content.replace("\N{ZERO WIDTH SPACE}", "")  # pasted in, and never seen
    # macOS may store an accent apart from its letter, which would split a level in two.
    return unicodedata.normalize("NFC", content), sep, is_workbook


def _plain_text(path: Path, encoding: str) -> str:
    """The text of a CSV or TSV file."""
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"{path.suffix} files are not read. Save the table as CSV or xlsx.")
    within_limit(path.stat().st_size, MOST_BYTES, "bytes", TOO_LARGE)
    problem = (
        f"{path.name!r} is not {encoding} text. Save it as 'CSV UTF-8', or try encoding='cp1252' "
        "(Excel on Windows), 'mac_roman' (older Macs) or 'utf-16' (Excel's 'Unicode Text')."
    )
    try:
        text = path.read_text(encoding=encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(problem) from error
    if "\0" in text:  # pandas would cut a cell short there
        raise InputError(f"The file holds NUL characters, so {problem}")
    return text.removeprefix("\N{BYTE ORDER MARK}")


def _sheet_text(path: Path, sheet: str | None, decimal: str) -> str:
    """One sheet as CSV. Not by `pd.read_excel`, which turns errors such as #REF! into NaN."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
            unpacked = sum(part.file_size for part in ZipFile(file).infolist())
            within_limit(unpacked, MOST_BYTES, "bytes once unpacked", TOO_LARGE)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {page.title: page for page in book.worksheets}
            for page in sheets.values():
                page.reset_dimensions()  # some programs record too small a size
            name = _only_table(sheets) if sheet is None else choose(sheet, sheets, "sheet")
            rows = [[_as_text(value, decimal) for value in row] for row in sheets[name].values]
    except (BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(
            f"{path.name!r} is damaged, locked or not a workbook. Save it again as xlsx or CSV."
        ) from error
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _only_table(sheets: dict[str, Any]) -> str:
    """The one sheet that holds more than lines of notes."""
    tables = [
        name
        for name, page in sheets.items()
        if any(
            sum(1 if isinstance(value, str) else 2 for value in row if value is not None) > 1
            for row in page.values
        )
    ] or [name for name, page in sheets.items() if any(map(any, page.values))]
    if len(tables) > 1:
        raise InputError(
            f"The workbook has several sheets: {listing(tables, 20)}. "
            f"Choose one, as in sheet={tables[0]!r}."
        )
    return (tables or list(sheets))[0]


def _as_text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).replace("\r", "")
