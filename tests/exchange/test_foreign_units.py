import astropy.constants
import astropy.units as au
import numpy as np
import pint
import pytest
import xarray as xr
from astropy.nddata import NDDataArray
from astropy.table import MaskedColumn, QTable
from astropy.uncertainty import Distribution
from astropy.utils.masked import Masked
from support import close, pair, refused
from uncertainties import ufloat

import symerr as se

PINT = pint.UnitRegistry()
TOTAL = se.formula("a + b")


@pytest.fixture(params=["astropy", "pint", "xarray"])
def stated(request):
    return {
        "astropy": au.Quantity,
        "pint": PINT.Quantity,
        "xarray": lambda value, unit: xr.DataArray(value, attrs={"units": unit}),
    }[request.param]


def test_a_unit_arrives_on_every_route(stated):
    km, m, rows = stated(1.0, "km"), stated(1.0, "m"), stated(np.array([1.0, 2]), "m")
    assert TOTAL(a=km, b=m).to("m").value == close(1001)
    assert TOTAL.evaluate(a=km, b=rows)[0] == close([1.001, 1.002])
    assert pair(TOTAL(a=(km, m), b=m)) == close((1.001, 0.001))
    assert (se.measured(1, unit="km") + rows).value == close([1.001, 1.002])
    assert np.hypot(se.measured(0, unit="km"), m).value == close(0.001)
    assert pair(se.measured(km, m, unit="m")) == close((1000, 1))
    assert pair(se.rectangular(km, stated(3**0.5, "%"))) == close((1, 0.01))
    assert se.measured([km, m]).value == close([1, 0.001])
    assert se.measured([se.measured(1, unit="km"), m]).value == close([1, 0.001])
    assert se.readings([km, m], unit="m").value == close(500.5)
    fit = se.fit("y = v*t", {"y": stated(np.array([2.0, 4, 6]), "km"), "t": stated(np.array([1.0, 2, 3]), "s")})
    assert fit.params["v"].to("m/s").value == close(2000)
    assert "cannot be in m" in refused(se.certificate, 1, 1, k=m)
    assert "mixes" in refused(se.measured, [km, 2.0])


def test_the_other_library_on_the_left():
    ours = se.measured(1, 0.1, unit="m")
    assert pair((1 * au.km + ours).to("m")) == close((1001, 0.1))
    assert pair((2 * au.km * ours).to("m^2")) == close((2000, 200))
    assert pair((au.km / ours).to("")) == close((1000, 100))
    assert pair(se.from_pint(2 * PINT.km * ours).to("m^2")) == close((2000, 200))


@pytest.mark.parametrize(
    ("unit", "ours"),
    [
        ("km/h", "km/h"),
        ("deg", "°"),
        ("deg_C", "°C"),
        ("AU", "au"),
        ("G", "G"),
        ("ct/s", "count/s"),
        ("solMass", "kg"),
        ("Jy", "kg/s²"),
        ("Ba", "kg/(m·s²)"),
        ("100 m", "m"),
        ("m/km", "m/km"),
        ("Hz(1/2)", "Hz^(1/2)"),
    ],
)
def test_astropys_units(unit, ours):
    found = se.measured(2 * au.Unit(unit))
    theirs = {"°": "deg", "°C": "deg_C", "Hz^(1/2)": unit}.get(ours, ours.replace("·", " "))
    assert found.unit == ours and found.value == close((2 * au.Unit(unit)).to_value(theirs))


def test_masks():
    mask = [False, True, False]
    for column in (
        Masked([1.0, 9, 3] * au.m, mask),
        MaskedColumn([1, 9, 3], mask=mask, unit="m"),
        PINT.Quantity(np.ma.array([1, 9, 3], mask=mask), "m"),
        [1 * PINT.m, None, 3 * PINT.m],
    ):
        found = se.measured(column, 0.1)
        assert np.array_equal(found.value, [1, np.nan, 3], equal_nan=True) and found.unit == "m"
    assert np.isnan(se.measured([np.ma.array([1, 2], mask=[0, 1])]).value).tolist() == [[False, True]]


def test_a_fit_of_astropys_table():
    table = QTable({"t": [1, 2, 3] * au.s, "y": [2, 4, 6] * au.km})
    assert se.fit("y = v*t", table).params["v"].unit == "km/s"


class Tagged(np.ndarray):
    pass


class Wrapper:
    def __array__(self, dtype=None, copy=None):
        return np.ones(2)


@pytest.mark.parametrize(
    "given",
    [
        np.ones(2).view(Tagged),
        np.ma.array(np.ones(2).view(Tagged)),
        Wrapper(),
        [Wrapper()],
        NDDataArray([1.0, 2]),
        Distribution(np.ones((2, 5)) * au.m),
        astropy.constants.G,
        1 * au.ABmag,
        1 * au.adu,
        PINT.Quantity(3, "dBm"),
        xr.DataArray([1.0], attrs={"units": "degrees_north"}),
    ],
    ids=lambda given: type(given).__name__,
)
def test_what_is_not_understood_is_refused(given):
    assert refused(se.measured, given) and refused(TOTAL, a=given, b=given) and refused(TOTAL.evaluate, a=given, b=1)
    assert refused(lambda: se.measured(1, 0.1) * given)


def test_pints_units_cross_by_definition():
    own = pint.UnitRegistry(on_redefinition="ignore")
    for definition in ("smoot = 1.7018 m", "dollar = [money]", "degX = 2 * kelvin; offset: 100", "stone = 5 kg"):
        own.define(definition)
    assert se.from_pint(2 * own.smoot).to("m").value == close(3.4036)
    assert se.from_pint(own.Quantity(10, "degX")).to("K").value == close(120)
    assert se.from_pint(2 * own.stone).to("kg").value == close(10)
    assert se.to_pint(se.measured(1, 0.1, unit="stone"), own).to("kg").n == close(6.35029318)
    assert se.from_pint(3200 * PINT.mil).to("deg").value == close((3200 * PINT.mil).m_as("deg"))
    assert "dollar" in refused(se.from_pint, 2 * own.dollar)


@pytest.mark.parametrize("unit", ["K", "mK", "degC", "degF", "degR"])
def test_a_difference_of_temperatures_stays_one(unit):
    step = se.measured(300, 1, unit="K").to(unit) - se.measured(290, 0, unit="K").to(unit)
    assert pair(se.from_pint(se.to_pint(step)).to("degC")) == close((10, 1))


def test_ufloats_keep_their_correlation_inside_a_list():
    x = ufloat(1, 0.1)
    column = TOTAL(a=[x * PINT.km, 1000 * x * PINT.m], b=0 * PINT.m)
    assert column.u == close([0.1, 0.1]) and (column[0] - column[1]).u == close(0, abs=1e-12)
