import datetime

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from support import close, refused

import symerr as se

TOTAL = se.formula("a + b")


def in_a_session(a, b):
    session = se.Session()
    session["a"], session["b"] = a, b
    return session.run("a ± b")


ROUTES = {
    "call": lambda a, b: TOTAL(a=a, b=b),
    "evaluate": lambda a, b: TOTAL.evaluate(a=(a, 0.1), b=b),
    "pair": lambda a, b: TOTAL(a=(a, b), b=1),
    "call on quantities": lambda a, b: TOTAL(a=se.measured(a, 0.1), b=se.measured(b, 0.1)),
    "operator": lambda a, b: np.sqrt(2 * se.measured(a, 0.1)) + b,
    "ufunc": lambda a, b: np.hypot(se.measured(a, 0.1), b),
    "where": lambda a, b: np.where(np.ones(3, bool), se.measured(a, 0.1), b),
    "constructor": se.rectangular,
    "rows of a list": lambda a, b: se.measured([a, b], 0.1),
    "readings": se.readings,
    "correlated": lambda a, b: se.correlated([(a, 0.1), (b, 0.1)], corr=0.5),
    "covariance": lambda a, b: se.covariance((a, 0.1), (b, 0.1), by_row=True),
    "fit": lambda a, b: se.fit("b = k*a", {"a": a, "b": b}),
    "pearson": se.pearson,
    "by": lambda a, b: se.measured(a, 0.1).mean(by=b),
    "weighted by": lambda a, b: se.weighted_mean(se.measured(a, 0.1), by=b),
    "condition": lambda a, b: se.measured(a, 0.1)[b > 15],
    "session": in_a_session,
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize("array", [pd.Series, lambda cells, index: xr.DataArray(cells, {"lot": index})])
def test_rows_are_paired_only_if_their_labels_agree(route, array):
    a = array([1.0, 2, 3.5], list("abc"))
    assert route(a, array([10.0, 20, 30], list("abc"))) is not None
    assert route(a, np.array([10.0, 20, 30])) is not None
    assert "different indexes" in refused(route, a, array([30.0, 20, 10], list("cba")))


def test_dimensions():
    grid = xr.DataArray([[1.0, 2], [3, 4]], dims=["x", "y"])
    assert TOTAL(a=grid, b=grid[0]).value.tolist() == (grid + grid[0]).values.tolist()
    assert "dimension" in refused(TOTAL, a=grid, b=grid.T) and "dimension" in refused(TOTAL, a=grid, b=grid[:, 0])


def test_a_fit_against_a_coordinate():
    data = xr.Dataset({"y": ("t", [2.0, 4, 6])}, {"t": [1.0, 2, 3]})
    assert se.fit("y = v*t", data).params["v"].value == close(2)


def test_a_labelled_matrix():
    values, cov = pd.Series([1.0, 2], ["a", "b"]), pd.DataFrame([[1.0, 0], [0, 4]], ["a", "b"], ["a", "b"])
    assert [each.u for each in se.correlated(values, cov=cov)] == [1, 2]
    assert "different indexes" in refused(se.correlated, values[::-1], cov=cov)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, None], dtype="Int64"),
        pd.Series([1, pd.NA], dtype=object),
        pd.Series([1, None], dtype="double[pyarrow]"),
        pd.array([True, None]),
        pl.Series([1, None]),
        pa.array([1, None]),
        [1, np.ma.masked],
    ],
)
def test_a_null_is_a_missing_row(column):
    assert np.array_equal(se.measured(column, 0.1).value, [1, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([10, 9, None], dtype=object),
        [10, 9.5, float("nan")],
        ["9", 10, None],
        ["None", "A", None],
        [datetime.timedelta(10), datetime.timedelta(9), None],
        pd.Series([2**60 + 1, 2**60, None], dtype="Int64"),
        pd.Series(pd.Categorical(["high", "low", None], ["low", "high"], ordered=True)),
        pl.Series(["high", "low", None], dtype=pl.Enum(["low", "high"])),
        pl.Series([2**60 + 1, 2**60, None]),
        pa.array([10, 9, None]),
        np.ma.array([10, 9, 0], mask=[0, 0, 1]),
    ],
)
def test_labels_sort_by_their_own_type_with_no_label_last(labels):
    assert list(se.measured([1.0, 2, 3], 0.1).mean(by=labels).value) == [2, 1, 3]


def test_dask_partitions_of_unknown_length():
    frame = dd.from_pandas(pd.DataFrame({"x": np.arange(1.0, 7), "y": np.arange(10.0, 70, 10)}), npartitions=2)
    some, backwards = frame[frame.x > 1], frame.y.map_partitions(lambda part: part[::-1])
    assert list(TOTAL(a=some.x, b=some.y).value.compute()) == [22, 33, 44, 55, 66]
    assert TOTAL(a=(some.x, 0.1), b=some.y).mean(by=some.x > 3).value == close([27.5, 55])
    assert "lengths" in refused(TOTAL(a=frame.x, b=frame.y[frame.y.isin([10, 40])]).value.compute)
    assert "indexes" in refused(TOTAL(a=frame.x, b=backwards).mean)
    assert "indexes" in refused(TOTAL(a=frame.x, b=1).mean, by=backwards)
    rows = da.arange(6.0, chunks=3)
    assert "lengths" in refused(TOTAL(a=rows, b=rows[rows % 3 == 0]).sum)
