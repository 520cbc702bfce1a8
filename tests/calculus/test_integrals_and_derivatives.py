"""Expected values are closed forms, or mpmath's."""

import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MP, close, last, pair, refused, session

import symerr as se


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("k = 2 ± 0.1; integral(exp(-k*t), t, 0, inf)", (0.5, 0.025)),
        ("a = 1 ± 0.01; b = 2 ± 0.05; integral(t**3, t, b, a)", (-3.75, math.hypot(0.01, 0.4))),
        ("R = 2 ± 0.01; integral(sqrt(R**2 - t**2), t, -R, R)", (2 * math.pi, 0.02 * math.pi)),
        ("m = 1e3 ± 1; s = 0.01 ± 1e-4; integral(exp(-((t - m)/s)**2), t, -inf, inf)/sqrt(pi)", (0.01, 1e-4)),
        ("kT = (4 ± 0.01)e-21; integral(E*exp(-E/kT), E, 0, inf)", (16e-42, 8e-44)),
        ("integral(t**4*exp(t)/(exp(t) - 1)**2, t, 0, inf)", (4 * math.pi**4 / 15, 0)),
        ("integral(1/sqrt(1 - t**2), t, -1, 1)", (math.pi, 0)),
        ("integral(abs(sin(t)), t, 0, 10)", (7 + math.cos(10), 0)),
        ("integral(exp(-(1e3*log(t/1e6))**2)/t, t, 1, 1e9)", (math.sqrt(math.pi) / 1e3, 0)),
        ("q = 2 ± 0.1; integral(if(t > 5 and t < 5.01, q, 0), t, 0, 100)", (0.02, 0.001)),
        ("a = 2 ± 0.01; integral(integral(a*x*y, y, 0, x), x, 0, 1)", (0.25, 0.00125)),
        ("t = [1, 3]; integral((2 ± 0.1)*t, t, 0, mean(t))", (4, 0.2)),
        ("a = 2 ± 0.1; x = 3 ± 0.1; derivative(a*x**2, x)", (12, math.hypot(0.6, 0.4))),
        ("x = 2 ± 0.1; f(z) = z**3; y = f(x); derivative(derivative(y, x), x)", (12, 0.6)),
        ("x = 2 ± 0.1; y = x**2; g(s) = s*derivative(y, x); g(1); y = x**3; g(1)", (12, 1.2)),
        ("x = 2 ± 0.1; derivative(integral(t*x, t, 0, x), x)", (6, 0.6)),
        ("derivative(a, b) = a - b; x = 2; derivative(5, x)", (3, 0)),
    ],
)
def test_value_and_uncertainty(text, right):
    assert pair(last(text)) == close(right, rel=1e-8)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.floats(0.5, 3), st.floats(-2, 2), st.floats(2.5, 6))
def test_against_mpmath(a, low, high):
    def area(a, high):
        return MP.quad(lambda t: MP.exp(-a * t) / (1 + a * t**2), [low, 0, high])

    with MP.workdps(15):
        right = (
            float(area(a, high)),
            math.hypot(MP.diff(lambda a: area(a, high), a), MP.diff(lambda b: area(a, b), high)),
        )
    area_of = se.formula("integral(exp(-a*t)/(1 + a*t**2), t, low, high)")
    found = area_of(a=se.measured(a, 1e-4), low=low, high=se.measured(high, 1e-4))
    assert (found.value, found.u * 1e4) == close(right, rel=1e-8)


def test_a_formula_follows_its_definitions_too():
    assert pair(se.formula("y = a*x**2; derivative(y, x)")(a=2, x=se.measured(3, 0.1))) == close((12, 0.4))
    assert se.formula("integral(t*k, t, 0, 2)").expr.doit() == 2 * sp.Symbol("k", real=True)


@pytest.mark.parametrize(
    ("text", "right", "unit"),
    [
        ("k = 2 [1/min]; integral(3 [mL/min]*exp(-k*t), t, 0, inf)", 1.5, "mL"),
        ("integral(2 [m/s], t, 30 s, 1 min)", 60, "m"),
        ("n = 3; x = 2 m; derivative(x**n, x)", 12, "m**2"),
        ("T = 25 °C; derivative(0.4 [ohm/K]*(T - 0 [°C]), T)", 0.4, "ohm/K"),
        ("integral(4 [J/K], T, 20 °C, 303.15 K)", 40, "J"),
        ("x = 60°; derivative(sin(x), x)", 0.5, "1/rad"),
    ],
)
def test_units(text, right, unit):
    assert last(text).to(unit).value == close(right)


def test_rows_trials_and_second_order():
    s = session(
        "a = [1, 2, 3] ± 0.1; rows = integral(t**2, t, 0, a); k = 2 ± 0.1; y = integral(exp(-k*t), t, 0, inf); z = 1/k"
    )
    assert s["rows"].value == close(np.array([1, 8, 27]) / 3) and s["rows"].u == close(np.array([0.1, 0.4, 0.9]))
    assert se.monte_carlo(s["y"], 1500).u == close(se.monte_carlo(s["z"], 1500).u)
    assert se.second_order(s["y"]).u == close(se.second_order(s["z"]).u)


def test_a_jump_that_moves_has_no_slope_under_the_sign():
    found = last("a = 0.5 ± 0.01; integral(sign(t - a), t, 0, 2)")
    assert found.method != "linear" and pair(found) == close((1, 0.02), rel=0.02)


@pytest.mark.parametrize(
    ("integrand", "slope"), [("atan2(t - a, -1)", math.atan2(2, -1) + 0.75 * math.pi), ("a + (t - a)/abs(t - a)", 1)]
)
def test_nor_has_a_jump_of_a_function_that_is_not_flat(integrand, slope):
    assert last(f"a = 1 ± 0.01; integral({integrand}, t, 0, 3)").u == close(slope / 100, rel=0.03)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("integral(1/t, t, 0, 1)", "diverges"),
        ("integral(1/t, t, 1, inf)", "diverges"),
        ("integral(1 + 1e-12/t, t, 0, 1)", "diverges"),
        ("integral(exp(t) + 1e-9/(1 - t), t, 0, 1)", "diverges"),
        ("integral(1 + 1e-20/(t - 0.3)**2, t, 0, 1)", "diverges"),
        ("integral(1/t**2, t, -1, 1)", "diverges"),
        ("integral(1/t**1.5, t, 0, 1)", "diverges"),
        ("integral(sin(t), t, 0, inf)", "diverges"),
        ("integral(sqrt(1 - t**2), t, 0, 1.001)", "no value"),
        ("a = 1; derivative(integral(sign(t - a), t, 0, 3), a)", "moves a jump"),
        ("a = 1; derivative(derivative(integral(abs(t - a), t, 0, 3), a), a)", "moves a jump"),
        ("integral(t, t, 1 m, 2 s)", "dimensions differ"),
        ("y = integral(t, 0, 1)", "two limits"),
        ("y = derivative(x**2, 2)", "a formula and a name"),
        ("integral(a, b, c, d) = a", "built in"),
        ("t = 2; v = 3*t; integral(v, t, 0, 1)", "v is computed from t"),
        ("x = [1, 2]; derivative(x - mean(x), x)", "only formulas"),
        ("x = 2; y = x*(2 ± 0.1); derivative(y, x)", "y is not a formula"),
        ("x = 2; y = derivative(y, x)", "circular"),
        ("integral(" * 4 + "t" + ", t, 0, 1)" * 4, "nested too deeply"),
        ("x = 1; " + "derivative(" * 200 + "x" + ", x)" * 200, "nested too deeply"),
    ],
)
def test_bad_input(text, cause):
    assert cause in refused(last, text)
