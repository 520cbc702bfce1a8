import pandas as pd
import pytest
import xarray as xr
from support import close, pair, refused, session

import symerr as se


def reopened(quantity):
    return se.loads(se.dumps({"x": quantity}))["x"]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.Index(["a", "b", None]),
        pd.Index([0.5, 1.0, float("nan")]),
        pd.date_range("2020-01-01", periods=3, tz="UTC"),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    ],
)
def test_an_index_is_saved(index):
    series = pd.Series([1.0, 2, 4], index)
    found = reopened(2 * se.measured(series, 0.1))
    assert list((found + series).value) == [3, 6, 12] == list((reopened(found) + series).value)
    assert "different indexes" in refused(lambda: found + series[::-1])
    assert "different indexes" in refused(lambda: found + reopened(se.measured(series[::-1], 0.1)))


def test_dimensions_and_groups_are_saved():
    grid = xr.DataArray([[1.0, 2], [3, 4]], dims=["x", "y"])
    assert "dimension" in refused(lambda: reopened(se.measured(grid, 0.1)) + grid.T)
    means = session('m = mean([1, 3, 8] ± 1, by = ["Zn", "Zn", "Cu"])')["m"]
    assert "Cu" in str(reopened(means).blocks())


def test_implied_radians_are_saved():
    assert "2π" in refused(reopened(se.measured(1, 0.01, unit="eV") / se.constant("hbar")).to, "Hz")
    assert "2π" in refused((se.measured(1, unit="J") / reopened(se.constant("hbar"))).to, "Hz")
    product = se.constant("hbar") * se.measured(5, 0.1, unit="THz")
    assert pair(reopened(product)) == close(pair(product)) and reopened(product).unit == product.unit
