"""Nulls, labels and forks."""

import datetime
import os
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import symerr as se


def test_nulls_stay_nulls():
    cells = {"lot": ["a", None, "a"], "x": [1.0, None, 2.0], "u_x": [0.1, 0.1, None]}
    expected = {**cells, "z": [2, None, 4], "u_z": [0.2, None, None], "u_z@row:x": [0.2, None, None]}
    assert se.table(pl.DataFrame(cells), "z = 2*x").to_dict(as_series=False) == expected
    assert se.table(pa.table(cells), "z = 2*x").to_pydict() == expected
    assert se.table(pd.DataFrame(cells).convert_dtypes(), "z = 2*x")["z"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    "in_order",
    [
        [-1, 9, 10, None],
        [2**60, 2**60 + 1],
        ["9,5", "10,5", "blank", None],
        [datetime.timedelta(days=9), datetime.timedelta(days=10)],
        [datetime.date(999, 1, 1), datetime.date(2020, 1, 1)],
        pl.Series(["low", "high"], dtype=pl.Enum(["low", "high"])),
    ],
)
def test_labels_sort_by_their_own_type(tmp_path, in_order):
    frame = pl.DataFrame({"key": in_order, "x": range(len(in_order))}).reverse()
    frame.write_parquet(tmp_path / "a.parquet")
    is_ordered = frame["key"].dtype == pl.Enum
    in_pandas = frame.to_pandas(use_pyarrow_extension_array=not is_ordered)
    in_pandas = in_pandas.assign(key=in_pandas.key.cat.as_ordered()) if is_ordered else in_pandas
    for data in (frame, in_pandas, tmp_path / "a.parquet"):
        assert list(se.table(data, "m = mean(x)", by="key")["m"]) == list(range(len(in_order)))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_duration_is_in_seconds(make):
    assert list(se.table(make({"t": [datetime.timedelta(minutes=1.5)]}), "y = 2*t")["y [s]"]) == [180]


def test_an_asymmetric_uncertainty_in_a_frame():
    assert se.table(pd.DataFrame({"x": ["5 +0.2 -0.1"]}), "y = x")["u_y"][0] == se.measured("5 +0.2 -0.1").u


FORKED = """
import multiprocessing, warnings, pandas as pd, polars as pl, symerr as se
from symerr.tables import forks
forks._SECONDS_BEFORE_REFUSING = 2
frame, own = pd.DataFrame({"g": list("aab"), "x": [1.0, 2, 3], "y": ["2", "4", "6"]}), pl.DataFrame({"x": [1.0]})
k = se.measured(2, 0.2)

def job():
    found = [se.load("a.csv")["x"].u.tolist(), round(se.fit("y = a*x", frame).params["a"].value, 9)]
    found.append(se.table(frame, "m = mean(twice(x))", by="g", functions={"twice": lambda x: 2*x})["m"].tolist())
    found.append(se.table("a.csv", "y = k*x", constants={"k": k})["y"].to_list())
    with warnings.catch_warnings(record=True) as caught:
        se.table("a.csv", "y = log(x - 2)", "b.parquet", progress=lambda *_: None)
    try:
        se.load("absent.csv")
    except se.SymerrError as error:
        return [*found, len(caught), error.message]

def refusal():
    try:
        se.table(own, "y = x")
    except se.SymerrError as error:
        return error.hint

expected = job()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(job).get(100) == expected, expected
    assert "spawn" in pool.apply_async(refusal).get(100)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_worker_gives_what_its_parent_does(tmp_path):
    (tmp_path / "a.csv").write_text("x,u_x\n1,0.1\n3,0.2\n")
    done = subprocess.run([sys.executable, "-c", FORKED], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "b.parquet"]


def test_a_frame_warns_of_the_headers_that_it_uses_as_a_file_does():
    frame = pd.DataFrame({"m": [1.0, 2], "U_m": 0.1, "price (EUR)": [3.0, 4]})
    with pytest.warns(se.SymerrWarning, match="U_m is a column of its own") as caught:
        se.table(frame, "y = 2*m")
    assert len(caught) == 1
