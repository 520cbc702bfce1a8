"""Outside functions, against their derivatives in closed form."""

import cmath
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special
from support import close, pair, refused
from uncertainties import ufloat

import symerr as se


def directly(function, x):
    return se.wrap(function)(x)


def in_a_formula(function, x):
    return se.formula("own(x)", functions={"own": se.wrap(function)})(x=x)


routes = pytest.mark.parametrize("route", [directly, in_a_formula])


@se.wrap
def decorated(x):
    return math.exp(x)


@routes
@pytest.mark.parametrize(
    ("function", "x", "u", "slope", "rel"),
    [
        (math.exp, 1, 0.01, math.e, 1e-7),
        (math.exp, 1, 1e-14, math.e, 1e-7),
        (math.exp, 1e-13, 1e-13, 1, 1e-7),
        (math.log, 1e-30, 1e-32, 1e30, 1e-7),
        (math.sin, 1e6, 1e-3, math.cos(1e6), 1e-6),
        (lambda f: math.exp(-((f - 1e9) ** 2)), 1e9 + 1, 0.001, -2 / math.e, 1e-5),
        (lambda x: float(np.exp(np.float32(x))), 1, 1e-9, math.e, 1e-3),
        (lambda x: optimize.brentq(lambda y: y**3 - x, 0, 9), 8, 0.01, 1 / 12, 1e-5),
        (lambda x: float(np.interp(x, [0, 1, 2], [0, 1, 5])), 1.001, 0.0001, 4, 1e-7),
        (math.erf, 5, 0.001, 2 / math.pi**0.5 * math.exp(-25), 0.02),
        (lambda x: max(x, 0), -1, 0.01, 0, 0),
        (math.floor, 0.5, 0.01, 0, 0),
        (lambda x: 7, 3, 0.1, 0, 0),
    ],
)
def test_slopes(route, function, x, u, slope, rel):
    given = se.measured(x, u)
    assert se.covariance(route(function, given), given)[0, 1] / u**2 == close(slope, rel)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.floats(-8, 8), st.floats(-10, -2), st.floats(0.1, 1.4))
def test_any_scale_of_argument_and_uncertainty(power, share, phase):
    scale = 10**power
    found = directly(lambda x: math.sin(x / scale), se.measured(phase * scale, scale * 10**share))
    assert found.u == close(math.cos(phase) * 10**share, 1e-5)


@routes
@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x + 0.01 * math.sin(1e17 * x), 1),
        (lambda x: round(math.exp(x), 3), 1.1),
        (lambda x: float(x > 1), 1),
        (abs, 0),
        (lambda x: max(x, 0), 0),
        (lambda x: x + 0.05 * abs(x - 1), 1),
        (math.sqrt, 0),
    ],
)
def test_a_derivative_that_does_not_settle(route, function, x):
    assert "does not settle" in refused(lambda: route(function, se.measured(x, 0.001)).u)


@routes
@pytest.mark.parametrize(
    ("function", "x", "u"),
    [(lambda x: x * x, 0, 2**0.5), (lambda x: x**3, 0, 15**0.5), (lambda x: float(x > 1), 0, 0.3654)],
)
def test_where_first_order_is_blind(route, function, x, u):
    assert route(function, se.measured(x, 1)).u == close(u, 0.06)


def test_other_arguments_pass_and_several_results_come_back():
    k, top = se.measured(2, 0.02), se.measured(3, 0.03)
    area, _ = se.wrap(integrate.quad)(lambda t, k: k * t, 0, b=top, args=(k,))
    assert area.value == close(9) and (area - k * top**2 / 2).u < 1e-7
    assert se.wrap(math.hypot)(3, 4) == 5
    assert pair(se.wrap(math.fsum)([k, 1, ufloat(1, 0.02)])) == close((4, 0.02 * 2**0.5))


@pytest.mark.parametrize("rows", [4, 5, 40])
@pytest.mark.parametrize("function", [np.sin, np.cumsum, np.sum, lambda x: x - x.mean(), lambda x: x * np.roll(x, 2)])
def test_arrays(function, rows):
    x = se.measured(np.linspace(1, 2, rows), 0.001) * se.measured(1, 0.001)
    assert np.max((se.wrap(function)(x) - function(x)).u) < 1e-8


def test_a_long_column_takes_few_calls_and_one_that_mixes_is_refused():
    calls, x = [], se.measured(np.linspace(1, 2, 30_000), 0.01)
    found = se.wrap(lambda x: calls.append(1) or special.j0(x))(x)
    assert found.u == close(0.01 * special.j1(x.value), 1e-6) and len(calls) < 100
    assert "too many" in refused(se.wrap(np.cumsum), x)


def test_a_function_may_write_in_its_argument_and_round_off():
    def round_trip(x):
        x *= 2
        return np.fft.irfft(np.fft.rfft(x))

    assert se.wrap(round_trip)(se.measured(np.arange(8.0), 0.1)).u == close(np.full(8, 0.2), 1e-6)


def test_by_row_with_missing_rows_and_rows_outside_the_domain():
    x = se.measured([1, 2, np.nan, 4, 5, 6], 0.01)
    assert "by_row=True" in refused(se.wrap(math.log), x)
    found = se.wrap(math.log, by_row=True)(x, np.full(6, 2.0))
    assert found.u == pytest.approx(0.01 / x.value / math.log(2), nan_ok=True)
    with pytest.warns(se.SymerrWarning, match="log has no value"):
        assert np.isnan(se.wrap(math.log, by_row=True)(se.measured([1, -1], 0.01)).value[1])


def test_units():
    speed = se.wrap(lambda T, h: 331 + 0.6 * T + h, units=["degC", "m"], unit="m/s")
    T, h = se.measured(293.15, 1, unit="K"), se.measured(100, unit="cm")
    for found in (speed(T, h=h), se.formula("c(T, h)", functions={"c": speed})(T=T, h=h)):
        assert pair(found) == close((344, 0.6), 1e-7) and found.unit == "m/s"
    assert "takes plain numbers" in refused(se.wrap(math.exp), T)
    assert "cannot convert" in refused(speed, h, h)
    assert se.wrap(math.sin)(se.measured(30, 1, unit="deg")).value == close(0.5)


def test_monte_carlo_calls_it_again_and_notices_a_change():
    factor = [1]
    found = se.wrap(lambda x: factor[0] * math.exp(x))(se.measured(0, 0.5))
    assert se.monte_carlo(found, 10_000).value == close(math.exp(0.125), 0.02)
    factor[0] = 2
    assert "no longer gives" in refused(se.monte_carlo, found, 1000)


def test_dof_budget_and_copies():
    found = decorated(se.measured(0, 0.01, dof=4, name="x"))
    assert found.dof == close(4) and [row.name for row in se.budget(found).rows] == ["x"]
    assert (pickle.loads(pickle.dumps(found)) - found).u < 1e-12
    assert "cannot be saved" in refused(se.dumps, {"y": found})


def test_bad_results():
    x = se.measured(-1, 0.1)
    assert "log failed" in refused(se.wrap(math.log), x)
    assert "gave nan" in refused(se.wrap(np.log), x)
    for result in (None, "text", x):
        assert "plain numbers" in refused(se.wrap(lambda x, result=result: result), x)
    assert "takes a function" in refused(se.wrap, 3)


def test_a_plain_numeric_function_in_a_formula_a_session_and_a_fit():
    own = {"J0": special.j0, "decay": lambda t, k: math.exp(-k * t)}
    assert se.formula("J0(x)", functions=own)(x=([1, 2], 0.01)).u == close(0.01 * special.j1([1, 2]), 1e-7)
    found = se.formula("decay(2, k)", functions=own)(k=(1, 0.1))
    assert se.second_order(found).u == close(se.second_order(se.formula("exp(-2*k)")(k=(1, 0.1))).u, 1e-4)
    session = se.Session(functions=own)
    data = "t = [0, 1, 2, 3]; y = [2, 1.2, 0.75, 0.44] ± 0.01; "
    session.run(data + "fit y = A*decay(t, k)")
    (plain := se.Session()).run(data + "fit y = A*exp(-k*t)")
    assert pair(session["k"]) == close(pair(plain["k"]), 1e-6)


def test_complex_arguments_and_results():
    z = se.measured(1, 0.01) + 1j * se.measured(2, 0.02)
    miss = se.wrap(cmath.exp)(z) - np.exp(z)
    assert abs(miss.value) < 1e-12 and miss.real.u < 1e-8 > miss.imag.u
    size, angle = se.wrap(cmath.polar)(z)
    assert (size - abs(z)).u < 1e-8 > (angle - np.angle(z)).u
    x = se.measured(np.arange(6.0), 0.1)
    assert se.wrap(np.fft.fft)(x).real.u == close(np.fft.fft(x).real.u, 1e-6)


def test_missing_numbers_pass_through():
    column = se.measured([1, np.nan, 3, 4, 5, 6], 0.1)
    assert math.isnan(se.wrap(math.exp)(column[1]).value)
    assert se.wrap(np.nansum)(column).u == close(0.1 * 5**0.5, 1e-6)
    assert se.wrap(np.square)(column).u == pytest.approx(0.2 * column.value, nan_ok=True)


def test_noise_in_a_small_row_is_not_taken_for_rounding():
    assert "not settle" in refused(se.wrap(lambda x: np.array([x, 1e-9 * round(x, 3)])), se.measured(1.1004, 0.001))


def test_an_exact_argument_needs_no_slope():
    functions, right = {"f": lambda x, n: math.exp(x) * math.floor(n)}, close((3 * math.e, 0.03 * math.e), rel=1e-7)
    formula = se.formula("f(x, n)", functions=functions)
    assert pair(formula(x=(1, 0.01), n=3)) == right
    assert pair(se.Session(functions=functions).run("x = 1 ± 0.01; n = 3; f(x, n)")[-1]) == right
    assert "does not settle" in refused(lambda: formula(x=1, n=(3, 0.01)).u)
