import contextlib
import csv
import math
import warnings

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import close, command, pair, refused

import symerr as se
from symerr.tables import blocks


@pytest.mark.parametrize(
    "text",
    [
        "t,h\n0.5,1250\n1.5,-4.5\n",
        "t, h\r0.5, 1250\r1.5, -4.5",
        '"t","h"\r\n"0,5","1250"\r\n"1,5","-4,5"\r\n',
        "sep=;\nt;h\n0,5;1.250,0\n1,5;−4,5\n",
        "Drop test,,\n,,\nt,h,\n0.5,1.25e3,\n,,\n1.5,-4.5,\n,,\nMeasured by the night shift,,\n",
        "Rate: 100\nGain: 2\nOffset: 3\nRange: 10\n\nt\th\n0.5\t1 250\n1.5\t-4.5\n",
        "# run 3\n# t  h\n  0.5  1250\n# a pause\n  1.5\t-4.5\n",
        "t h\n--- ---\n0,5 1250\n1,5 -4,5\n",
        ',t,h,note\n0,0.5,1250,"first, ""best""\nof all"\n1,1.5,-4.5,\n',
        "name|t|h\nA|0.5|1250\nB|1.5|-4.5\nTotal|2|1245.5\n",
    ],
)
def test_layouts(saved, text):
    table = se.load(saved(text))
    assert (table["t"].value.tolist(), table["h"].value.tolist()) == ([0.5, 1.5], [1250, -4.5])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,x\nA,1.5\nB,\nC,3.5\nD,4.5\n", [1.5, math.nan, 3.5, 4.5]),
        ("id,x\nA,\nB,NA\nC,3.5\nD,4.5\nsample e,\n", [math.nan, math.nan, 3.5, 4.5, math.nan]),
        ("Title,\nid,x\nA,1\n  \n#2,2\nmax,3\n", [1, 2, 3]),
        ("Rate,100\nid,x\nA,1\nB,2\nMean,1.5\nSEM,0.5\n", [1, 2]),
        ("sample,x\nblank,0.1\n1,1.5\n2,2.5\n3,3.5\n", [0.1, 1.5, 2.5, 3.5]),
        ("n,x\n1,1.5\n#2,9\n3,–2.5\n4,1.2×10^-3\n", [1.5, -2.5, 0.0012]),
        ('note,"x\n(g)"\n"a\nb",1\n5" tube,2\n', [1, 2]),
        ('x, note\n1, "a, b"\n2, "c, d"\n', [1, 2]),
        ('"y" "x"\n"1" 1.5 2.5\n"2" 3.5 4.5\n', [2.5, 4.5]),
        ("Time,x\nhour,C\n1,2\n3,4\n", [2, 4]),
        ("Δt,x\n1,2\n", [2]),
    ],
)
def test_no_row_is_lost_or_invented(saved, text, expected):
    np.testing.assert_array_equal(se.load(saved(text))["x"].value, expected)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("x,y\n1,<0.01\n2,4.1\n3,6.2\n4,8.3\n", 2),
        ("id,x\nA,1.5\nB,err\nC,3.5\nD,4.5\n", 3),
        ("id,y\na,2.1\nb,4.1\nd,n.d.\n", 4),
        ("x  y  z\n1  2  3\n   5  6\n7  8  9\n", 3),
        ("name x y\nsteel ball 1.5 2\nwood 2.5 3\nglass 3.5 4\n", 2),
        ("x;y\n1;1.234\n2;980\n", 2),
    ],
)
def test_an_odd_row_is_refused_by_its_line(saved, text, line):
    assert f"line {line}" in refused(se.load, saved(text))


def test_what_only_looks_like_an_uncertainty(saved):
    with pytest.warns(se.SymerrWarning, match="(U_R|u_x) is a column of its own"):
        table = se.load(saved("R,U_R,x (m),u_x (m/s),T (C),U(T) (k=2),m,u_m (rel)\n1,2,3,4,5,6,7,0.1\n"))
    assert {name: column.u[0] for name, column in table.items()} == close(
        {"R": 0, "U_R": 0, "x": 0, "u_x": 0, "T": 3, "m": 0.7}
    )
    assert table["T"].unit == "°C" and "read as the uncertainty" in refused(se.table, saved("x\n1\n"), "sigma_x = 2*x")


def test_an_uncertainty_in_capitals_is_not_lost_in_silence(saved):
    for header in ("H [M],U_H [M]", "h [m],U H [M]"):
        with pytest.warns(se.SymerrWarning, match="a standard uncertainty is called u_"):
            se.load(saved(f"{header}\n1.2,0.1\n"))
    assert "is in M, but the value is in m" in refused(se.load, saved("h [m],u_h [M]\n1.2,0.1\n"))


def test_a_spreadsheets_numbers_keep_their_digits_and_formats(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    for row in (
        ["y", "x", "u_x (%)", None, None],
        [1.5e-12, 100, 0.02, None, 7],
        ["-", 50, 0.1],
        ["2,5", 10, 0.1],
        [1.234, 1, 0.1],
    ):
        sheet.append([None, *row])
    for cell in sheet["D"]:
        cell.number_format = "0%"
    book.save(tmp_path / "a.xlsx")
    table = se.load(tmp_path / "a.xlsx")
    assert list(table) == ["y", "x"] and table["x"].u == close([2, 5, 1, 0.1])
    np.testing.assert_array_equal(table["y"].value, [1.5e-12, math.nan, 2.5, 1.234])


def test_groups_go_by_the_keys_as_written(saved):
    source = saved("g,h,x,u_x\n007,a,1,1\n7,a,2,1\n007,a,4,2\n10,a,5,1\n10,b,6,1\n")
    found = se.table(source, "m = weighted_mean(x)", by=["g", "h"])
    assert found["g"].to_list() == ["007", "7", "10", "10"] and found["m"].to_list() == close([1.6, 2, 5, 6])


def test_failed_rows_are_counted_over_the_whole_file(saved, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    with pytest.warns(se.SymerrWarning, match="2 results are left empty; the first is on line 302") as caught:
        found = se.table(saved("x,code\n" + ("1,2\n" * 300 + "-1,X9\n") * 2), "y = log(x)")
    assert len(caught) == 1 and found["code"][300] == "X9"


def test_a_frame_of_quantities():
    k = se.measured(1.23456789, 0.1524)
    assert se.table(pd.DataFrame({"x": [k, 2 * k]}), "y = x")["y"].tolist() == [k.value, 2 * k.value]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(saved, encoding):
    table = se.load(saved("Größe (µm);T (°C)\n1,5 ± 0,1;20\n", encoding))
    assert (str(table["Größe"]), table["T"].unit) == ("[1.50 ± 0.10] µm", "°C")


@pytest.mark.parametrize(
    "text",
    [
        "x (m),u_x (cm)\n2,10\n4,20",
        "x [m],u(x) [%]\n2,5\n4,5",
        "x / m,x_err\n2,0.1\n4,0.2",
        "x,±\nm,m\n2,0.1\n4,0.2",
        "x in m\n2.0(1)\n4 ± 5%",
        "x\n2 +/- 0.1 m\n(0.4 ± 0.02)e1 m",
    ],
)
def test_units_and_uncertainties(saved, text):
    (x,) = se.load(saved(text)).values()
    assert (x.name, x.unit, *x.value, *x.u) == ("x", "m", 2, 4, close(0.1), close(0.2))


def test_awkward_headers_and_cells(saved):
    with pytest.warns(se.SymerrWarning, match="ticks/15s is not a known unit"):
        table = se.load(saved("Run #,2nd try,pi,x,x,Flow (ticks/15s)\nA1,1,NA,3,4,5\nB2,2,7,,4,5\n"))
    assert list(table) == ["Run", "_2nd_try", "pi_", "x", "x_2", "Flow"]
    assert table["Run"].tolist() == ["A1", "B2"] and np.isnan([table["pi_"].value[0], table["x"].value[1]]).all()
    assert "read as plain numbers" in str(table)


@pytest.mark.parametrize(
    ("text", "words", "options", "expected"),
    [
        ("a;b\n1,234;1\n2,500;2\n", "line 2: '1,234'", {"decimal": ","}, [1.234, 2.5]),
        ("a\n1,5\n2,5\n", "line 2", {"decimal": ","}, [1.5, 2.5]),
        ("a,b\n1,2\n2,3\n3,4\nl.5,5\n6,7\n", "line 5: 'l.5'", {"rows": 3}, [1, 2, 3]),
        ("a,b\n1,2\n2,3\n\na,b\n5,6\n7,8\n9,1\n", "line 5", {"header": 5}, [5, 7, 9]),
        ("a,b\n1,2\n2,3,5\n", "line 3", {"rows": 1, "header": 1}, [1]),
    ],
)
def test_what_is_ambiguous_names_its_line_and_takes_an_option(saved, text, words, options, expected):
    assert words in refused(se.load, saved(text))
    assert se.load(saved(text), **options)["a"].value.tolist() == expected


def test_spreadsheets_and_parquet(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Drop test"],
        [],
        [None, "t (s)", "h", "u_h"],
        [None, 0.1234567890123, 2, 0.1],
        [None, 1.5, "NA", 0.2],
    ):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    pl.DataFrame({"t (s)": [0.1234567890123, 1.5], "h": [2, None], "u_h": [0.1, 0.2]}).write_parquet(
        tmp_path / "a.parquet"
    )
    for name in ("a.xlsx", "a.parquet"):
        table = se.load(tmp_path / name)
        assert (table["t"].value[0], table["t"].unit, pair(table["h"][0])) == (0.1234567890123, "s", (2, 0.1))
        assert np.isnan(table["h"].value[1])


_PIECES = [
    *["t", "h", "u_h", "(s)", "1", "2.5", "3,5", "1e999", "-1", "±", "NA", "#", '"', "%", "4(1)", "é", "\x00"],
    ",",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\n",
    "\n",
]


@given(
    st.lists(st.sampled_from(_PIECES), max_size=25).map(lambda parts: "".join(parts).encode()) | st.binary(max_size=40)
)
def test_any_file_gives_a_table_or_an_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(data)
    with warnings.catch_warnings(action="ignore", category=se.SymerrWarning), contextlib.suppress(se.SymerrError):
        assert str(se.load(path))


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "parquet"])
def test_a_round_trip_keeps_shared_sources(saved, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    source, out = saved("id,x (m),u_x\n" + "007,10.0,0.5\n" * 100), tmp_path / f"out.{ending}"
    se.table(source, "k = 2 ± 0.02; c = 0 ± 0.1; corr(k, c) = 0.5; y = k*x; z = (1 ± 0.1)*k + c + 0*x/x", out)
    table = se.load(out)
    assert pair(table["y"].mean()) == close((20, math.hypot(0.2, 0.1))) and table["y"].unit == "m"
    assert se.covariance(table["y"][0], table["z"][99])[0, 1] == close(10 * (0.02**2 + 0.001))
    read = {"xlsx": pd.read_excel, "parquet": pd.read_parquet}.get(ending)
    assert (
        read(out, **({"dtype": object} if ending == "xlsx" else {}))["id"][0]
        if read
        else out.read_text("utf-8").splitlines()[1][:3]
    ) == "007"


def test_text_never_becomes_a_formula(saved, tmp_path):
    source = saved("note,x\n=1+1,-1.5\n{=A1},2\n-2+3,3\n@SUM(A1),4\n")
    for name in ("out.csv", "out.xlsx"):
        assert command("table", source, "y = 2*x", "-o", tmp_path / name).returncode == 0
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows[1:]] == ["'=1+1", "{=A1}", "'-2+3", "'@SUM(A1)"] and rows[1][1] == "-1.5"
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]} == {"s"}


def test_a_failure_leaves_the_old_output(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    source, out = saved("x,z\n" + "1,2\n" * 2000 + "oops,2\n1,2\n"), tmp_path / "out.csv"
    out.write_text("old")
    assert "line 2002" in refused(se.table, source, "y = 2*x", out)
    assert "already" in refused(se.table, source, "z = 3*x", out) and "replace" in refused(
        se.table, source, "y = x", source
    )
    assert out.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pl.LazyFrame])
def test_frames_come_back_as_they_came(make):
    frame = make({"lot": ["a", "b", "a"], "x": [1.0, 2.0, 5.0], "u_x": [0.3, 0.1, 0.4]})
    rows = se.table(frame, "y = k*x", constants={"k": (2, 0.2)})
    assert type(rows) is type(frame)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        groups = se.table(rows, "m = mean(y)", by="lot")
    groups = groups.collect() if make is pl.LazyFrame else groups
    assert np.array([groups["m"], groups["u_m"]]) == close(
        np.array([[6, 4], [math.hypot(0.5, 0.6), math.hypot(0.2, 0.4)]])
    )
