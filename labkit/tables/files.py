"""Cut a file into a grid of text cells, so that every format is read by the same rules."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from labkit.errors import InputError, within_limit

OTHER_FORMATS = (".xlsb", ".numbers", ".sav", ".dta", ".rds", ".rdata", ".zip")
MOST_BYTES = 500_000_000
MOST_CELLS = 100_000_000
TOO_LARGE = "Read so large a file with pandas."
START = 100_000  # characters; enough to see how cells are separated and quoted
R_MISSING = "<NA>"


@dataclass(frozen=True)
class Grid:
    """Every cell of a file, without the spaces around it, and how the file is written."""

    cells: np.ndarray  # short rows are padded with ""
    widths: np.ndarray  # the number of cells that each row had
    sep: str = ""  # none in a workbook
    quotes_names: bool = False
    from_r: bool = False


def read_text(path: Path, sep: str | None, encoding: str) -> Grid:
    """The cells of a CSV or TSV file."""
    if sep is not None and not re.fullmatch(r"[\t !#-~]", str(sep)):
        raise InputError(f"sep must be one character, such as ';' or '\\t', not {sep!r}.")
    text = _decode(path, encoding)
    if declared := re.match(r'"?sep=([\t,;|])"?[,;]*\n', text):  # Excel does not count this row
        text, sep = text[declared.end() :], sep or declared[1]
    sep = sep or _separator(text[:START])
    within_limit(text.count(sep) + text.count("\n"), MOST_CELLS, "cells", TOO_LARGE)

    between = re.escape(sep)
    quoted_cell = re.compile(rf'(?<![^{between}\n])"(?:[^"]|"")*+"(?![^{between}\n])')
    if '\\"' in text and '"' in quoted_cell.sub("", text):  # R's write.table escapes a quote
        text = text.replace('\\"', '""')
    # R quotes all text and no numbers, so a bare NA is missing and "NA" is a label.
    names = re.search(rf'\A"[^"]*"$|^"[^"]*"({between}"[^"]*")+$', text[:START], re.MULTILINE)
    bare = "".join(text[names.end() : START].split('"')[::2]) if names else ""
    from_r = bool(re.search(r"\d|NA", bare) and not re.search("[a-z]{3}", bare))
    if from_r and "NA" in text:
        pieces = text.split('"')
        pieces[::2] = [re.sub(r"\bNA\b", R_MISSING, piece) for piece in pieces[::2]]
        text = '"'.join(pieces)

    cells, widths = to_array(_rows(text + "\n\n", sep))
    if widths[-1]:  # the empty row just added went into a cell
        raise InputError(f'A " in row {len(widths)} opens a cell and is never closed. Remove it.')
    return Grid(cells, widths, sep, bool(names), from_r)


def to_array(rows: Iterable[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Rows as one padded array, and the length of each."""
    strip = lru_cache(4096)(str.strip)  # cells that repeat then share their memory
    flat: list[str] = []
    lengths = []
    for row in rows:
        flat += map(strip, row)
        lengths.append(len(row))
    widths = np.array(lengths, int)
    width = widths.max(initial=0)
    within_limit(width * len(widths), MOST_CELLS, "cells", TOO_LARGE)
    cells = np.full((len(widths), width), "", object)
    cells[np.arange(width) < widths[:, None]] = np.fromiter(flat, object, len(flat))
    return cells, widths


def as_seen(text: str) -> str:
    """One spelling for text that looks the same, such as é and an e with a separate accent."""
    for unseen in "\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}\N{SOFT HYPHEN}\r":
        text = text.replace(unseen, "")
    return unicodedata.normalize("NFC", text)


def _decode(path: Path, encoding: str) -> str:
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"{path.suffix} files are not read. Save the table as CSV or xlsx.")
    problem = (
        f"{path.name!r} is not {encoding} text. Save it as 'CSV UTF-8', or try encoding='cp1252' "
        "(Excel on Windows), 'mac_roman' (older Macs) or 'utf-16' (Excel's 'Unicode Text')."
    )
    try:
        text = path.read_text(encoding=encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(problem) from error
    if "\0" in text:
        raise InputError(f"The file holds NUL characters, so {problem}")
    return as_seen(text)


def _rows(text: str, sep: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # StringIO takes 4 bytes a letter
    try:
        yield from csv.reader(lines, delimiter=sep, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f'A cell is too long. Look for a " that is not closed: {error}.') from None


def _separator(start: str) -> str:
    """The character that cuts the most rows into the same number of cells."""
    if re.fullmatch(r'[^,;\t\n]+(\n(-?\d+(,\d+)?|NA|"")?)+', start):
        return ";"  # a single column, in which any comma is a decimal mark

    def agreement(sep: str) -> int:
        filled = (row for row in _rows(start, sep) if "".join(row).strip())
        widths = Counter(map(len, islice(filled, 50)))
        uncut = widths.pop(1, 0)
        return max(widths.values()) if widths and widths.total() >= min(uncut, 3) else 0

    best = max("\t;,|", key=agreement)
    if agreement(best):
        return best
    if agreement(" ") and re.search(r'[\d"] +["\d-]|\d .*\n.*\d ', start):
        raise InputError(
            "The file has no commas, semicolons or tabs between its cells. Pass sep=' ' if spaces "
            "separate them, or sep=',' if it has one column."
        )
    return ","
