"""Labels follow their rows through indexing, sums and pickling."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import close, refused

import symerr as se

SERIES = pd.Series([1.0, 2, 4, 8], list("abcd"))
FRAME = pd.DataFrame([[1.0, 2], [4, 8]], index=["a", "b"], columns=["x", "y"])


@pytest.mark.parametrize("index", [slice(1, 3), slice(None, None, -1), [2, 0], np.array([True, False, True, True])])
def test_picked_rows_keep_their_labels(index):
    picked, alike = se.measured(SERIES, 0.1)[index], SERIES.iloc[index]
    assert list((picked + alike).value) == list(2 * alike) and picked.to_pandas().index.equals(alike.index)
    assert "different indexes" in refused(lambda: picked + alike[::-1])


def test_rows_of_one_index_may_be_paired_by_position():
    x, t = se.measured(SERIES, 0.1), se.measured(2 * SERIES, 0.1)
    assert list(((x[1:] - x[:-1]) / (t[1:] - t[:-1])).value) == [0.5] * 3
    assert "x[:] + x[::-1]" in refused(lambda: x + x[::-1]) and list((x[:] + x[::-1]).value) == [9, 6, 6, 9]
    assert refused(lambda: x[SERIES > 3] + t[SERIES < 3])
    assert refused(lambda: x[:2] + se.measured(SERIES[::-1], 0.1)[:2])


def test_each_axis_of_a_matrix_keeps_its_own():
    cells = se.measured(FRAME, 0.1)
    for part, alike in (cells[0], FRAME.iloc[0]), (cells[:, 1], FRAME.y), (cells.sum(axis=0), FRAME.sum()):
        assert list((part - alike).value) == [0, 0] and refused(np.subtract, part, alike[::-1])
    grid = xr.DataArray([[1.0, 2], [3, 4]], dims=["x", "y"])
    assert "dimension" in refused(lambda: se.measured(grid, 0.1)[:, 0] + grid[0])


@pytest.mark.parametrize("route", [np.cumsum, lambda x: pickle.loads(pickle.dumps(2 * x))])
def test_rows_that_stay_in_place(route):
    found = route(se.measured(SERIES, 0.1))
    assert (found + SERIES).shape == (4,) and "different indexes" in refused(lambda: found + SERIES[::-1])


def test_an_operator_sees_a_two_pi():
    hbar, f = se.constant("hbar"), se.measured(5, 0.1, unit="THz")
    assert (hbar * (2 * np.pi * f)).to("J").value == close(6.62607015e-34 * 5e12)
    rate = pickle.loads(pickle.dumps(se.measured(1, 0.01, unit="eV") / hbar))
    assert "2π" in refused(rate.to, "Hz") and (rate / (2 * np.pi)).to("Hz").value == close(2.417989242e14)
