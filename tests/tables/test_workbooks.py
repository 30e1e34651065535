import re
from datetime import datetime
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
import xlwt

import labkit as lk
from labkit.tables import files
from tests.tables.samples import CLEAN, EXPECTED, values

ROWS = [list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]


def workbook(folder, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(folder / "book.XLSX")
    return folder / "book.XLSX"


def ods(folder, rows, attributes=""):
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        stored = "" if kind == "string" else f'office:value="{value}"'
        typed = f'office:value-type="{kind}" {stored}' if value is not None else ""
        text = f"<text:p>{value or ''}</text:p>"
        return f"<table:table-cell {typed} {attributes}>{text}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with ZipFile(folder / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')
    return folder / "book.ods"


def with_result(path, result):
    """Give a workbook's formula the result that a program would have saved."""
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>%d</v>" % result, xml))
    return path


def test_a_workbook_gives_the_same_table(read, tmp_path):
    rows = [["Nests"], [], list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]
    path = workbook(tmp_path, notes=[["Weighed in May"]], data=[[None, *r] for r in rows], spare=[])
    for decimal in (None, ","):
        pd.testing.assert_frame_equal(lk.read_table(path, decimal=decimal), read(CLEAN))


def test_sheets_and_error_cells(tmp_path):
    path = workbook(
        tmp_path, May=[["x", "y"], [1, "#DIV/0!"]], June=[["x"], [datetime(2024, 6, 1)]]
    )
    assert values(lk.read_table(path, sheet="June")) == {"x": [datetime(2024, 6, 1)]}
    for sheet, message in [(None, "sheet='May'"), ("Jun", "from 'June'"), ("May", "#DIV/0!")]:
        with pytest.raises(lk.InputError, match=message):
            lk.read_table(path, sheet=sheet)


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "not a workbook"), ("a.sav", "as CSV")])
def test_other_files(tmp_path, name, message):
    (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises(lk.InputError, match=message):
        lk.read_table(tmp_path / name)
    with pytest.raises(lk.InputError, match="Could not open"):
        lk.read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_CELLS"])
def test_limits(read, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 3)
    with pytest.raises(lk.InputError, match="the limit is 3"):
        read(CLEAN)
    with pytest.raises(lk.InputError, match="the limit is 3"):
        lk.read_table(workbook(tmp_path, data=[["x", "y"], [1, 2]]))


def test_xls_and_ods_give_the_same_table(read, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("nests")
    for at, row in enumerate(ROWS):
        for column, value in enumerate(row):
            sheet.write(at, column, value)
    book.save(tmp_path / "book.xls")
    misnamed = workbook(tmp_path, data=ROWS).rename(tmp_path / "misnamed.xls")
    for path in (tmp_path / "book.xls", ods(tmp_path, ROWS), misnamed):
        pd.testing.assert_frame_equal(lk.read_table(path), read(CLEAN))


@pytest.mark.parametrize(
    "x",
    [
        [1e15, 2],
        [-1.25e22, 1e-17],
        [999_999_999_999_999, 1],
        ["12345678901234567", "12345678901234568"],
        [True, False],
        [datetime(1904, 2, 1), datetime(2024, 2, 1, 10, 30, 5)],
        ["a,\nb", 'the "big" one'],
    ],
)
def test_cells_keep_their_values(tmp_path, x):
    path = workbook(tmp_path, data=[["x", "y"], *zip(x, [1, 2], strict=True)])
    for decimal in (None, ","):
        assert values(lk.read_table(path, decimal=decimal))["x"] == x


def test_an_error_cell_can_be_read_as_missing(tmp_path):
    path = workbook(tmp_path, data=[["x", "y"], ["#REF!", 1], ["#N/A", 2], [3, 3]])
    assert values(lk.read_table(path, missing=["#REF!"]))["x"] == [None, None, 3]


def test_a_merged_cell_belongs_to_each_row_beside_it(tmp_path):
    rows = [["Nests"], ["g", "x"], ["a", 1], [None, 2], ["b", 7], [], [None, 9]]
    path = workbook(tmp_path, merged=["A1:B1", "A3:A4", "A5:A6", "B5:B6", "D20:D21"], data=rows)
    assert values(lk.read_table(path)) == {"g": ["a", "a", "b", None], "x": [1, 2, 7, 9]}
    with pytest.raises(lk.InputError, match="merged over several rows"):
        lk.read_table(ods(tmp_path, ROWS, 'table:number-rows-spanned="2"'))


def test_a_formula_needs_a_saved_result(tmp_path):
    rows = [["x", "y"], [3, "=A2*2"]]
    with pytest.raises(lk.InputError, match="B2 has no saved result"):
        lk.read_table(workbook(tmp_path, data=rows))
    with pytest.raises(lk.InputError, match="B2 has no saved result"):
        lk.read_table(with_result(workbook(tmp_path, data=rows), 0))
    assert values(lk.read_table(with_result(workbook(tmp_path, data=rows), 6)))["y"] == [6]


def test_rows_are_numbered_as_the_sheet_shows_them(tmp_path):
    rows = [[], [], [None, "x", "y"], [None, "mm", "g"], [None, 1, 2], [None, 3, 5]]
    path = workbook(tmp_path, data=rows)
    with pytest.raises(lk.InputError, match=r"skip_rows=\[4\]"):
        lk.read_table(path)
    assert values(lk.read_table(path, skip_rows=[4])) == {"x": [1, 3], "y": [2, 5]}


def test_an_empty_sheet_and_a_cell_in_the_far_corner(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.save(path)
    with pytest.raises(lk.InputError, match="no rows of data"):
        lk.read_table(path)
    for cell in ("XFD1048576", "A1"):
        book.active[cell] = 1
        book.save(path)
        with pytest.raises(lk.InputError, match="limit"):
            lk.read_table(path)
