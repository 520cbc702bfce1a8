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
from symerr.tables import files


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return save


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


_PIECES = [*'t h u_h (s) 1 2.5 3,5 1e999 -1 ± NA # " % 4(1) é \0'.split(), ",", ",", ";", "\t", " ", "\n", "\n", "\n"]


@given(
    st.lists(st.sampled_from(_PIECES), max_size=25).map(lambda parts: "".join(parts).encode()) | st.binary(max_size=40)
)
def test_any_file_gives_a_table_or_an_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(data)
    with contextlib.suppress(se.SymerrError):
        assert str(se.load(path))


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "parquet"])
def test_a_round_trip_keeps_shared_sources(saved, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(files, "_BATCH_CHARACTERS", 500)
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
    monkeypatch.setattr(files, "_BATCH_CHARACTERS", 100)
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
