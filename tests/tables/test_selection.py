"""The options that say what a file holds."""

import polars as pl
import pytest
from support import close, command, pair, refused, session

import symerr as se

TEXT = "lot,Time (ms),h (m),u_h (cm),note\na,1,2,10,x\nb,3,4,20,y\nTotal,4,6,,\n"


def described(table):
    return {name: (column.value.tolist(), column.unit) for name, column in table.items()}


def test_columns_by_name_bring_their_uncertainties(saved):
    table = se.load(saved(TEXT), columns=["h", "Time"], names=["y", "t"])
    assert described(table) == {"y": ([2, 4], "m"), "t": ([1, 3], "ms")} and table["y"].u == close([0.1, 0.2])
    assert "Not read: lot and note" in str(table)


def test_columns_by_position_are_just_those(saved):
    table = se.load(saved(TEXT), columns=[2, 3])
    assert list(table) == ["Time", "h"] and not table["h"].u.any() and "u_h (cm)" in " ".join(table.notes)


@pytest.mark.parametrize("names", [["lot", "t", "y", "u_y", "note"], ["lot", "t", "y", "note"]])
def test_names_for_each_column_or_each_quantity(saved, names):
    assert se.load(saved(TEXT), names=names)["y"].u == close([0.1, 0.2])


def test_a_file_with_no_header(saved):
    table = se.load(
        saved("1 9 2 0.1\n3 9 4 0.2\n"), columns=[1, 3, 4], names=["t (s)", "U", "u_U"], units=["", "V", "mV"]
    )
    assert described(table) == {"t": ([1, 3], "s"), "U": ([2, 4], "V")} and table["U"].u == close([1e-4, 2e-4])
    assert list(se.load(saved("1 9 2\n3 9 4\n"), columns=[3, 1])) == ["col3", "col1"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1 2 first try\n3 4\n5 6 the gauge slipped again\n", {"columns": [1, 2]}),
        ("run,7\n1,2,err\n3,4,5\n5,6,?!\n", {"columns": [1, 2], "header": 1}),
        ("begin\n1;2\n3;4\n5;6\n", {"header": 1}),
        ("0 0 0\n" * 1500 + "a,b\n1,2\n3,4\n5,6\n", {"header": 1501}),
        ("a,b,,c\n1,2,,7\n3,4,,8\n5,6,,9\n,,,10\n", {"columns": ["a", "b"]}),
    ],
)
def test_an_odd_file_is_read_by_saying_what_it_holds(saved, text, options):
    assert described(se.load(saved(text), names=["t", "x"], **options)) == {"t": ([1, 3, 5], ""), "x": ([2, 4, 6], "")}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"columns": ["time"]}, "did you mean Time?"),
        ({"columns": [6]}, "the table has 5 columns"),
        ({"columns": [0]}, "position"),
        ({"columns": ["h", 3]}, "twice"),
        ({"names": ["a", "b"]}, "2 items, for 5 columns"),
        ({"columns": [2, 3], "names": ["a", "a"]}, "same name"),
        ({"columns": [2], "units": ["wibble"]}, "wibble is not a known unit"),
        ({"units": {"h": "m"}}, "is a list"),
    ],
)
def test_what_does_not_fit_is_refused(saved, options, words):
    assert words in refused(se.load, saved(TEXT), **options)


def test_a_renamed_column_keeps_its_shared_sources(saved, tmp_path):
    se.table(saved("x\n1\n3\n"), "k = 2 ± 0.2; y = k*x", tmp_path / "out.parquet")
    assert pair(se.load(tmp_path / "out.parquet", columns=["y"], names=["z"])["z"].mean()) == close((4, 0.4))


def test_at_the_prompt_and_as_flags(saved, tmp_path):
    path = saved("1,9,2,7\n3,9,4,7\n")
    options = 'columns = [1, 3, 4], names = [t, a, T], delimiter = ",", units = ["s", m s^-2, °C]'
    opened = session(f's = 5; load "data.csv", {options}', directory=tmp_path)
    assert [opened[name].unit for name in "taT"] == ["s", "m/s²", "°C"]
    assert opened.run('load "data.csv"; units = [1, 2 + 3]')[-1].value.tolist() == [1, 5]
    flags = ["--columns", "1,3", "--names", "t,a", "--units", "s,m/s^2"]
    assert command("table", path, "v = a*t", "-o", tmp_path / "out.csv", *flags).returncode == 0
    written = pl.read_csv(tmp_path / "out.csv")
    assert written.columns == ["t [s]", "a [m/s^2]", "v [m/s]", "u_v [m/s]"] and written[:, 2].to_list() == [2, 12]
