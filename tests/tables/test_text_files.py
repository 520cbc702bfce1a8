"""Text files as people and instruments write them."""

import csv
import io
import re
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import close, refused

import symerr as se
from symerr.tables import blocks, text_rows


def values(table):
    return {name: getattr(column, "value", column).tolist() for name, column in table.items()}


_NOTE = st.lists(st.sampled_from([*',;|\t"#%\n é', "\r\n", "\n#", "1", "2.5", "\n3,4\n", "//"]), max_size=12)


@given(
    st.lists(_NOTE.map(lambda parts: "a" + "".join(parts) + "z"), min_size=2, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    st.sampled_from([16, 2**22]),
)
def test_what_the_csv_module_writes_reads_back(tmp_path_factory, notes, delimiter, end, quoting, size):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    rows = [["x", "note", "y"], *([at + 0.5, note, at] for at, note in enumerate(notes))]
    csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(rows)
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", size)
        found = values(se.load(path))
    assert found == {"x": [at + 0.5 for at in range(len(notes))], "note": notes, "y": list(range(len(notes)))}


@pytest.mark.parametrize("lines", [3, 200, 3000])
def test_lines_are_counted_through_a_long_cell(saved, lines):
    note = "7;8;9\n" * lines + "end"
    assert se.load(saved(f'x,note\n1,"{note}"\n2,b\n'))["note"].tolist() == [note, "b"]
    assert f"line {lines + 4}:" in refused(se.load, saved(f'x,note\n1,"{note}"\n2,b\nl,c\n4,d\n5,e\n'))


def test_lines_are_counted_through_empty_ones(saved):
    for text in ("x\n1\n\n\n2\n3\nl\n4\n", "x y\r1 2\r\r# c\r2 3\r3 4\rl 5\r4 6\r"):
        assert "line 7: 'l'" in refused(se.load, saved(text))


def test_quotation_marks_astray(saved, monkeypatch):
    notes = se.load(saved('x,note\n1,5" tube\n2,"a" b\n3, "c, d" \n4,6" tube\n'))["note"]
    assert notes.tolist() == ['5" tube', '"a" b', "c, d", '6" tube']
    unclosed = saved('x,note\n1,a\n2,"b\n' + "3,c\n" * 100)
    assert "line 3: a quotation mark is not closed" in refused(se.load, unclosed)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50)
    monkeypatch.setattr(text_rows, "MAX_RECORD_BYTES", 100)
    assert "line 3: a quotation mark is not closed" in refused(se.load, unclosed)
    assert "limit" in refused(se.load, saved("x,note\n1,a\n2," + "b" * 200 + "\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("size", [2, 26, 2**22])
def test_the_encoding_may_show_late(saved, monkeypatch, encoding, size):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
    table = se.load(saved("x,note\r\n" + "1,a\r\n" * 30 + "2,5 µm süß\r\nTotal,", encoding))
    assert (table["x"].value.sum(), table["note"][-1]) == (32, "5 µm süß")


@pytest.mark.parametrize(
    "banner",
    [
        "# Written by Gauge 4.1 on 02.03.2020, 11:00:07.",
        "#=====\n# Force curve of the third sample, as measured\n#=====",
        "# Operator: AB",
        "# the data",
        "Operator: AB",
        "# 2020-03-02 11:00",
        "% gain = 2",
        "Gauge v4.1,serial 77",
        "Exported,2020-03-02 11:00",
        "Operator: AB,Room: 4",
    ],
)
@pytest.mark.parametrize("delimiter", [" ", ","])
def test_a_banner_is_not_a_header(saved, banner, delimiter):
    table = se.load(saved(f"{banner}\n0.5{delimiter}1.5\n1.5{delimiter}2.5\n"))
    assert values(table) == {"col1": [0.5, 1.5], "col2": [1.5, 2.5]}
    assert "1 line above the data was left out" in str(table)


@pytest.mark.parametrize(
    ("head", "units"),
    [
        ("in mm;in mm\nh;dh", {"h": "mm", "dh": "mm"}),
        ("mm;mm\nh;L", {"h": "mm", "L": "mm"}),
        ("[s];[m]\nt;h", {"t": "s", "h": "m"}),
        ("ms;cm\nt;h", {"t": "ms", "h": "cm"}),
        ("Ball;Ball\nm;h", {"m": "", "h": ""}),
        ("t;h\nin s;in mm", {"t": "s", "h": "mm"}),
        ("m;s\ng;m", {"m": "g", "s": "m"}),
        ("mA;mB\ng;kg", {"mA": "g", "mB": "kg"}),
        ("t (s);V(t)", {"t": "s", "V": ""}),
        ("d (min);d (max)", {"d": "", "d_2": ""}),
        ("Signal (A);Signal (B)", {"Signal": "", "Signal_2": ""}),
        ("V0.5;mix 1:10", {"V0_5": "", "mix_1_10": ""}),
        ("depth;OD 2024-05-03", {"depth": "", "OD_2024_05_03": ""}),
        ("Na;K", {"Na": "", "K": ""}),
        ("# Columns: t;h", {"t": "", "h": ""}),
    ],
)
def test_names_are_not_units(saved, head, units):
    table = se.load(saved(f"{head}\n12.5;0.1\n13.0;0.2\n"))
    assert {name: column.unit for name, column in table.items()} == units and table.rows == 2


def test_a_title_or_a_setting_is_not_a_header(saved):
    assert list(se.load(saved("Drop test\n1.5,2\n3,4\n"))) == ["col1", "col2"]
    assert list(se.load(saved("Rate,100\n# t,h\n1.5,2\n3,4\n"))) == ["t", "h"]
    assert se.load(saved("# lot,h\na,NA\nb,2\nc,4\n"))["lot"].tolist() == ["a", "b", "c"]


def test_decimal_commas_between_spaces_beside_text(saved):
    assert values(se.load(saved("lot t h\na 0,5 1,25\nb 1,5 2,5\n"))) == {
        "lot": ["a", "b"],
        "t": [0.5, 1.5],
        "h": [1.25, 2.5],
    }
    assert values(se.load(saved("lot t\na 0,5\nb 1,5\n"))) == {"lot": ["a", "b"], "t": [0.5, 1.5]}


def test_decimal_commas_are_no_delimiters(saved):
    assert se.load(saved("lot;x\na;0,5 ± 0,1\nb;1,5 ± 0,2\n"))["x"].u.tolist() == [0.1, 0.2]
    for text in ("0,5\n2\n1,5\n", "0,5\n1,05\n", "# x (m)\n0,5\n1,5\n"):
        assert "two cells or one number" in refused(se.load, saved(text))
        assert list(se.load(saved(text), decimal=",").values())[-1].value[0] == 0.5


def test_settings_beside_the_data(saved):
    table = se.load(saved("Length,4,,0.0,0.5,\nSource,CH1,,1.0,1.5,\nAverage,16,,2.0,2.5,\n,,,3.0,3.5,\n"))
    assert values(table) == {"col4": [0, 1, 2, 3], "col5": [0.5, 1.5, 2.5, 3.5]}
    assert "Not read: col1, col2 and col3" in str(table)
    table = se.load(saved("X,CH1,Start,Increment,\nSequence,V,-1e-3,5e-4\n0,1.5,\n1,2.5,\n"))
    assert values(table) == {"X": [0, 1], "CH1": [1.5, 2.5]} and table["CH1"].unit == "V"
    assert "Not read: Start and Increment" in str(table)


@pytest.mark.parametrize("second", [1, 2, 9])
def test_a_second_run_is_refused_by_its_line_whichever_is_longer(saved, second):
    head = 'MIN=0\t-5\nMAX=2\t5\nDEF="Zeit" t / s\t"Spannung" U / V\n'
    path = saved(head + "0\t0,5\n1\t1,5\n" + head + "0\t2,5\n" * second)
    assert "line 6" in refused(se.load, path)
    assert values(se.load(path, rows=2)) == {"t": [0, 1], "U": [0.5, 1.5]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Title\nRate: 2\nx,y\n1,2\n3,4\n", "2 lines above the data were left out"),
        ("x,y\n1,2\n# a pause\n3,4\n", "A comment was left out on line 3"),
        ("x,y\n1,2 ,# odd\n3,4,\n# a pause\n", "A comment was left out on 2 lines, from line 2"),
        ("x,y\n1,2\n#9,9\n3,4\n#8,8\n", "A row marked as a comment was left out on 2 lines, from line 3"),
        ("```csv\nid,x,y\na,1,2\nb,3,4\n```\n", "From line 5 on"),
        ("x,y\n1,2\n3,4\nTotal,6", "From line 4 on"),
        ("a,b\n7,8\n9,9\n\nSecond\nrun\nx,y\n1,2\n3,4\n5,6\n", "The numbers from line 2 on were left out"),
    ],
)
def test_the_echo_tells_what_was_left_out(saved, text, words):
    table = se.load(saved(text))
    assert table["x"].value[:2].tolist() == [1, 3] and words in " ".join(table.notes)


@pytest.mark.parametrize("row", ["1,2,3", "1,2,,3", '1,2,,"a\nb"', "1\n1,2,3"])
def test_a_cell_beyond_the_last_column_is_refused(saved, row):
    assert "more than the 2 cells" in refused(se.load, saved("x,y\n" + "1,2\n" * 300 + row + "\n1,2\n"))


@given(
    st.lists(st.sampled_from(["", "7", "a", '"b,\nc"']), min_size=1, max_size=3).filter(any),
    st.sampled_from(["2", "b", '"b"']),
    st.sampled_from(["\n", "\r\n", "\n1,2\n", ""]),
)
def test_no_cell_beyond_the_last_column_is_lost(tmp_path_factory, extra, last, end):
    path = tmp_path_factory.getbasetemp() / "long.csv"
    path.write_bytes(("x,y\n" + f"1,{last}\n" * 200 + f"1,{last},{','.join(extra)}{end}").encode())
    assert "line 202 has more" in refused(se.load, path)


def test_sodium(saved):
    path = saved("element,x,y,z\nNa,1,Na,NA\nNa,3,2,NA\n")
    table = se.load(path)
    assert table["element"].tolist() == ["Na", "Na"] and np.isnan([table["y"].value[0], *table["z"].value]).all()
    assert se.table(path, "m = mean(x)", by="element").rows() == [("Na", 2, 0)]


@pytest.mark.parametrize(
    ("text", "value", "u", "unit"),
    [
        ("x,u_x\n50,2%\n200,1.5", [50, 200], [1, 1.5], ""),
        ("x (mm),u_x (mm)\n50,2%\n200,2 %", [50, 200], [1, 4], "mm"),
        ("x,u_x (ppm)\n50,20\n200,20", [50, 200], [0.001, 0.004], ""),
        ("x (V),u_x\n50,20 ppm\n200,2 mV", [50, 200], [0.001, 0.002], "V"),
        ("x (°),u_x (%)\n30,1\n60,1", [30, 60], [0.3, 0.6], "°"),
        ("x (ppm),u_x (%)\n100,2\n50,2", [100, 50], [2, 1], "ppm"),
        ("x (ppm),u_x (ppm)\n400,20\n50,2", [400, 50], [20, 2], "ppm"),
        ("x (%),u_x (%)\n40,2\n50,2", [40, 50], [2, 2], "%"),
        ("x (%),u_x (rel)\n40,2%\n50,0.1", [40, 50], [0.8, 5], "%"),
        ("x (%)\n40 ± 2%\n50 ± 1", [40, 50], [2, 1], "%"),
        ("x\n40% ± 2%\n(50 ± 1) %", [40, 50], [2, 1], "%"),
        ("x\n400 ± 20 ppm\n50 ± 2 ppm", [400, 50], [20, 2], "ppm"),
        ("x (V)\n10 ± 50 ppm\n20 ± 1%", [10, 20], [0.0005, 0.2], "V"),
        ("x\n10 V ± 2%\n20 V ± 5 mV", [10, 20], [0.2, 0.005], "V"),
        ("x\n(1 ± 2%)e3\n(2 ± 0.1)e3", [1000, 2000], [20, 100], ""),
        ("x\n1.5 ± 0.1 V\n500 ± 20 mV", [1.5, 0.5], [0.1, 0.02], "V"),
    ],
)
def test_relative_uncertainties(saved, text, value, u, unit):
    x = se.load(saved(text))["x"]
    assert (x.value.tolist(), x.u.tolist(), x.unit) == (close(value), close(u), unit)


@pytest.mark.parametrize("cell", ["5 +0.2 -0.1", "5+2-1", "5 +2 -1", "5 -0.1 +0.2 mm", "5 (+0.2/-0.1)", "5^{+2}_{-1}"])
@pytest.mark.parametrize("text", ["x\n{0}\n{0}\n", "t (s),x\n1,{0}\n2,{0}\n", "t\tx\n1\t{0}\n2\t4\n3\t6\n"])
def test_an_asymmetric_uncertainty(saved, cell, text):
    text = text.replace("\tx", "\tx (mm)")
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "Cells of x with no uncertainty")
        x = se.load(saved(text.format(cell)))["x"]
    assert (x.value[0], x.u[0]) == close((5, se.measured(cell).u))


_ODD_LINES = ["", "3", "3,", ",", "3,4,", "3,4,5", "3,4,,5", '"3",4', "# c", "3,4 # c", "3,4\r5,6", " 3, 4 ", "NA,4"]
_ODD_LINES += [
    "nan,4",
    "inf,4",
    "3,1e999",
    "3,4x",
    "3;4",
    "3 4,5",
    "0x10,4",
    "1_0,4",
    "3,4\0",
    "–3,4",
    "Total,9",
    "3,4\r",
]


@pytest.mark.parametrize("odd", _ODD_LINES)
@pytest.mark.parametrize(("head", "encoding"), [("x,y\n", "utf-8"), ("", "utf-8-sig"), ("µ\r\nx,y\r\n", "cp1252")])
def test_a_file_of_numbers_reads_at_once_as_it_does_in_blocks(saved, odd, head, encoding):
    def outcome(**options):
        try:
            return repr((values(table := se.load(path, **options)), table.notes))
        except se.SymerrError as error:
            return re.sub(": .* in column", "", str(error))

    for tail in ("", "\n", "\n1,2\n"):
        path = saved(head + "1.5,2\n" * 200 + odd + tail, encoding)
        assert outcome() == outcome(max_rows=1000)


@pytest.mark.parametrize(("end", "encoding"), [("\r", "utf-8"), ("\n", "utf-16"), ("\r\n", "utf-16")])
@pytest.mark.parametrize("text", ["x^2,y\n1,2\n3,4\n", "x\n1\n3\n", "1\n3"])
def test_numbers_in_a_form_that_the_parser_does_not_know(saved, text, end, encoding):
    assert next(iter(values(se.load(saved(text.replace("\n", end), encoding))).values())) == [1, 3]


def test_a_file_of_numbers_is_not_prepared_for_the_parser(saved, monkeypatch):
    monkeypatch.delattr(text_rows, "standard_form")
    assert se.load(saved("Title\r\nx,u_x\r\n" + "1.5,0.25\r\n" * 300))["x"].u.sum() == 75


@pytest.mark.parametrize(
    ("text", "option", "first"),
    [
        ("12,5\n13,1\n", {"decimal": ","}, 12.5),
        ("1,5e3\n2,5e3\n", {"decimal": ","}, 1500),
        ("1.234,5\n2.345,5\n", {"decimal": ","}, 1234.5),
        ("1,5 ± 0,1\n2,5 ± 0,1\n", {"decimal": ","}, 1.5),
        ("1,5 mm\n2,5 mm\n", {"decimal": ","}, 1.5),
        ("1,52(3)\n2,51(4)\n", {"decimal": ","}, 1.52),
        ("12:00:01 1,5\n12:00:02 2,5\n", {"decimal": ","}, 1.5),
        ("1,234.5\n2,345.5\n", {"delimiter": "tab", "decimal": "."}, 1234.5),
        ("1,234,567\n2,345,678\n", {"delimiter": "tab", "decimal": "."}, 1234567),
        ("12 345.6\n13 045.2\n", {"delimiter": "tab"}, 12345.6),
        ("x\n1 200\n2 400\n", {"delimiter": "tab"}, 1200),
    ],
)
def test_cells_or_one_number(saved, text, option, first):
    message = refused(se.load, path := saved(text))
    assert "one number" in message and all(f'{name} = "{value}"' in message for name, value in option.items())
    assert list(values(se.load(path, **option)).values())[-1][0] == first
    assert len(se.load(path, delimiter="," if "," in text else " ")) > 1


@pytest.mark.parametrize("text", ["0,05,1,25\n0,10,2,50\n", "1,5, 2,5\n2,5, 3,7\n", "5 +2 -1\n6 +2 -1\n"])
def test_cells_or_a_form_that_is_not_read(saved, text):
    assert "could be separate cells" in refused(se.load, saved(text))


@pytest.mark.parametrize(
    "text", ["1,5\n2,-5\n", "1, 5\n2, 5\n", "1,5\n2.5,5\n", "1 20\n2 400\n", "1,2,3\n4,5,6\n", "0,1\n0.5,1.5\n1,2.5\n"]
)
def test_what_has_one_reading_needs_no_header(saved, text):
    assert se.load(saved(text)).rows == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "400,500,600\n0.1,0.2,0.3\n0.2,0.3,0.4\n",
        "name,400,500\na,0.2,0.3\nb,0.3,0.4\n",
        ",400,500\n0,0.2,0.3\n1,0.3,0.4\n",
        "0,1\n0.5,1.5\n0.7,2.5\n",
        "a,2019,2020\nb,2018,2021\nc,2017,2022\n",
        "a,NA\nb,2\nc,3\n",
        "1,OVER\n2,3.5\n3,4.5\n",
        "O.5,1.2\n1.0,3.5\n2.0,4.5\n",
        "<0.1\n0.5\n0.7\n",
    ],
)
def test_a_header_or_the_first_row(saved, text):
    assert (
        "line 1" in (message := refused(se.load, saved(text))) and "header = 1" in message and "header = 0" in message
    )
    assert se.load(saved(text), header=1).rows == 2
    if "O" in text or "<" in text:
        assert "line 1" in refused(se.load, saved(text), header=0)
    else:
        assert se.load(saved(text), header=0).rows == 3


def test_a_first_row_stands_apart_beyond_ten_times_the_spread(saved):
    assert se.load(saved("12;13\n1;2\n2;3\n")).rows == 3
    assert "header = 0" in refused(se.load, saved("13;14\n1;2\n2;3\n"))


def test_a_row_of_units_with_no_names(saved):
    assert {name: q.unit for name, q in se.load(saved("[s],[m]\n1.5,2\n3,4\n")).items()} == {"col1": "s", "col2": "m"}


@pytest.mark.parametrize("first", ["about 0.5,12", "０.５,１２", "lost,12.25", "0.5?,12.25,3"])
def test_a_spoilt_first_row_is_no_header(saved, first):
    assert "header = 0" in refused(se.load, saved(first + f"\n1.5{',2' * first.count(',')}" * 3))


def test_numbers_may_name_a_series_of_columns(saved):
    assert se.load(saved("t,0.5,1.5\n1,2,3\n4,5,6\n")).rows == 2


def test_a_cell_that_lacks_the_uncertainty_of_its_neighbours_is_pointed_out(saved):
    with pytest.warns(se.SymerrWarning, match="with no uncertainty, as on line 3"):
        assert se.load(saved("x\n1.2 ± 0.1\n1.3\n1.4 ± 0.1\n"))["x"].u.tolist() == [0.1, 0, 0.1]


def test_a_subtotal_is_not_read_as_data(saved):
    path = saved("lot,x\na,1\na,3\nMean,2\nb,5\nb,7\nMean,6\n")
    assert "line 4 seems to be a summary" in refused(se.load, path)
    assert se.load(path, rows=5)["x"].value.tolist() == [1, 3, 2, 5, 7]
