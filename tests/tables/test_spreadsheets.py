import datetime
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
from support import close, refused

import symerr as se
from symerr.tables import sheet_xml


@pytest.fixture
def workbook(tmp_path):
    def save(rows, formats=None, merged=(), change=None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell, code in (formats or {}).items():
            book.active[cell].number_format = code
        for cells in merged:
            book.active.merge_cells(cells)
        if change:
            change(book)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def test_a_format_belongs_to_its_cell(workbook):
    path = workbook([["x", "u_x"], *[[100, 2]] * 2000, [200, 0.03], [300, 3]], {"B2002": "0.0%", "B2003": '0"%"'})
    assert se.load(path)["x"].u[-3:] == close([2, 6, 9])
    path = workbook([["a", "b (%)"], [0.5, 50], [0.25, 0.25]], {"A3": "0%", "B3": "0%"})
    assert [(q.value.tolist(), q.unit) for q in se.load(path).values()] == [([0.5, 0.25], ""), ([50, 25], "%")]


def test_units_in_formats(workbook):
    formats = {"A2": '0.0 "mm"', "A3": '0.0\\ "cm"', "B2": '0 "g"', "C2": '0.0,"kg"', "C3": '0.0,"kg"'}
    table = se.load(workbook([["a", "b", "c"], [5, 1, 1500], [2, 2, 2500]], formats))
    assert [(q.value.tolist(), q.unit) for q in table.values()] == [([5, 20], "mm"), ([1, 2], ""), ([1500, 2500], "")]
    assert se.load(workbook([["id"], [7]], {"A2": '"A"000'}))["id"].unit == ""


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,25", "1,125", 1.125], {}, [1.25, 1.125, 1.125]),
        (["1.250", "1,5", "1.234,5"], {}, [1250, 1.5, 1234.5]),
        (["1,5 ± 0,125", 2.5, "3"], {}, [1.5, 2.5, 3]),
        (["1,5", "2.5", 980], {}, [1.5, 2.5, 980]),
        (["1,234.5", "1,250", 1.125], {}, [1234.5, 1250, 1.125]),
        (["1,125", 1.125, 980], {"decimal": ","}, [1.125, 1.125, 980]),
        (["1,125", 1.125, 980], {"decimal": "."}, [1125, 1.125, 980]),
    ],
)
@pytest.mark.filterwarnings("ignore:Cells of x with no uncertainty")
def test_decimal_commas_in_text_cells(workbook, cells, options, expected):
    assert se.load(workbook([["x"], *zip(cells)]), **options)["x"].value.tolist() == expected


def test_a_true_number_does_not_settle_the_decimal_mark(workbook):
    assert "row 3: '1,125'" in refused(se.load, workbook([["x"], [0.5], ["1,125"]]))
    assert se.load(workbook([["x", "y"], [0.5, "0,5"], ["1,125", 1]]))["x"].value.tolist() == [0.5, 1.125]


def test_merged_cells(workbook):
    rows = [
        ["Title"],
        ["lot", "T", "m"],
        [None, "K", "g"],
        ["a", 300, 1],
        [None, None, 2],
        ["b", 310, 3],
        [],
        [7, 1, 4],
    ]
    table = se.load(workbook(rows, merged=["A1:C1", "A2:A3", "A4:A5", "B4:B5", "A6:A7", "B6:B7", "C6:C7"]))
    assert table["lot"].tolist() == ["a", "a", "b", "7"] and table["T"].value.tolist() == [300, 300, 310, 1]
    assert table["m"].unit == "g" and "merged" in str(table)


def test_hidden_sheets_and_rows(workbook):
    def hide(book):
        book.active.sheet_state = "hidden"
        shown = book.create_sheet("data")
        for row in (["x"], [3], [4]):
            shown.append(row)
        shown.row_dimensions[3].hidden, book.active = True, 1

    path = workbook([["x"], [1], [2]], change=hide)
    assert [se.load(path, sheet=sheet)["x"].value[0] for sheet in (None, 1, "Sheet")] == [3, 3, 1]
    assert "Sheet (hidden)" in str(se.load(path)) and "1 hidden row" in " ".join(se.load(path).notes)


def test_durations_dates_and_times(workbook):
    long, day = datetime.timedelta(hours=25, seconds=1.5), datetime.date(2024, 5, 3)
    rows = [["a", "b (min)", "c (mm:ss)", "day", "clock"], [long, 90 / 86400, 1 / 1440, day, datetime.time(9, 5)]]
    path = workbook(rows, {"B2": "mm:ss.0", "C2": "mm:ss"})
    table = se.load(path)
    found = [(table[name].value[0], table[name].unit) for name in "abc"]
    assert found == [(close(90001.5), "s"), (close(1.5), "min"), (close(60), "s")]
    assert (table["day"][0], table["clock"][0], se.table(path, "z = a")["day"][0]) == ("2024-05-03", "09:05:00", day)


def test_formulas_that_were_never_calculated(workbook, tmp_path):
    rows = [["a", "b"], [1, "=A2*2"], [3, "=A3*2"]]
    assert "row 2" in (message := refused(se.load, workbook(rows))) and "recalculate" in message
    assert se.load(workbook(rows), columns=["a"])["a"].value.tolist() == [1, 3]
    assert se.load(workbook([["a", "b"], [1, 2], [3, 4], ["Total", "=SUM(B2:B3)"]])).rows == 2
    for name, result in ("without.xlsx", 0), ("with.xlsx", 2):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["a", "b"])
            sheet.write(1, 0, 1)
            sheet.write_formula(1, 1, "=A2*2", None, result)
    assert "recalculate" in refused(se.load, tmp_path / "without.xlsx")
    assert se.load(tmp_path / "with.xlsx")["b"].value[0] == 2


def test_what_stands_beside_the_table_is_named(workbook):
    path = workbook([["x", "y"], [1, 2, None, 7], [3, 4], [None, None, None, 8]])
    assert se.load(path).rows == 2 and "Not read: col3 and col4" in str(se.load(path))


def test_other_formats_are_refused(workbook, tmp_path):
    (tmp_path / "a.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    for name in ("a.xls", "a.ods"):
        assert "save it as .xlsx" in refused(se.load, tmp_path / name)
    path = workbook([["x"], [1]])
    path.write_bytes(path.read_bytes()[:-100])
    assert "damaged" in refused(se.load, path)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, change(data) if "worksheets/" in name else data)
    return path


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml,
        lambda xml: xml.replace(b'"', b"'"),
        lambda xml: re.sub(rb' r="(B[0-9]+|[3-5])"', b"", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: xml.replace(b"<c ", b"\n <c "),
    ],
)
@pytest.mark.parametrize("size", [7, 150, 2**20])
def test_cells_are_read_alike_however_their_xml_is_written(workbook, monkeypatch, change, size):
    monkeypatch.setattr(sheet_xml, "BLOCK_BYTES", size)
    lots = ["a", "R&D <2>", " süß ", "b c"]
    rows = [["lot", "x", "u_x"], *([lot, 100.0 * at, 0.5] for at, lot in enumerate(lots, 1))]
    table = se.load(rewritten(workbook(rows, {"C3": "0%"}), change))
    assert table["lot"].tolist() == [lot.strip() for lot in lots]
    assert (table["x"].value.tolist(), table["x"].u.tolist()) == ([100, 200, 300, 400], [0.5, 100, 0.5, 0.5])
