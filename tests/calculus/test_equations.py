"""Systems, and differential equations. Expected values are closed forms, or SciPy's with other methods."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit
from scipy.special import ellipj, ellipk
from support import close, last, pair, refused, session

import symerr as se

DECAY = "k = 0.5 ± 0.01; C0 = 8 ± 0.1; solve C' = -k*C, C(0) = C0 for C(t)"
CIRCLES = "r = 5 ± 0.002; s = 6.5 ± 0.003; L = 8 ± 0.001"
CIRCLES += "; solve hypot(x, y) = r, hypot(x - L, y) = s for x, y start x = 3, y = 4"


@pytest.mark.parametrize(
    ("text", "closed_form"),
    [
        (f"{CIRCLES}; x", "(r**2 - s**2 + L**2)/(2*L)"),
        (f"{CIRCLES}; y", "sqrt(r**2 - ((r**2 - s**2 + L**2)/(2*L))**2)"),
        ("a = 5 ± 0.01; solve x + y = a, x*y = 6 for x, y; x**2 + y**2", "a**2 - 12"),
        ("K = (1 ± 0.01)e-14; solve h*o = K, h = o + 1e-3 for h, o; h*o", "K"),
        ("d = 5 ± 0.1 m; solve x + y = d, x = 2*y for x, y start x = 1 cm, y = 1 m; x", "2*d/3"),
        (f"{DECAY}; C(2)", "C0*exp(-2*k)"),
        (f"{DECAY}; T = -2 ± 0.01; C(T)", "C0*exp(-k*T)"),
        (f"{DECAY}; C(0)", "C0"),
        (f"{DECAY}; k = 0.5 ± 1e-5; C(100)", "C0*exp(-100*k)"),
        (f"{DECAY}; solve C(s) = 4 for s; s", "log(C0/4)/k"),
        (f"{DECAY}; integral(C(t), t, 0, 3)", "C0*(1 - exp(-3*k))/k"),
        (f"{DECAY}; T = 2; derivative(C(T), T)", "-k*C0*exp(-2*k)"),
        ("a = 1 ± 0.01; solve y'(t) = t*y(t), y(a) = 2 for y(t); y(2)", "2*exp(2 - a**2/2)"),
        ("w = 2 ± 0.01; solve x'' = -w**2*x, x(0) = 1, x'(0) = 0 for x(t); x'(3)", "-w*sin(3*w)"),
        ("q = 2 ± 0.1; solve y' = if(t > 5 and t < 5.01, q, 0), y(0) = 0 for y(t); y(100)", "q/100"),
        ("q = 2 ± 0.1; solve y' = q*max(t - 5, 0), y(0) = 0 for y(t); y(7)", "2*q"),
        ("g = 9.81 ± 0.01 m/s^2; solve x'' = g, x(0) = 0, x'(0) = 0 for x(t); x(2 [s])", "2 [s^2]*g"),
        (
            "m = 2 ± 0.01 kg; solve m*x'' + 8 [N/m]*x = 0, x(0) = 0 m, x'(0) = 3 cm/s for x(t); x(1 [s])",
            "3 [cm/s]*sqrt(m/8 [N/m])*sin(1 [s]*sqrt(8 [N/m]/m))",
        ),
        (
            "k = 0.5 ± 0.01 [1/min]; solve A' = -k*A, B' = -A', A(0) = 2 mol, B(0) = 0 for A(t), B(t); B(120 [s])",
            "2 [mol]*(1 - exp(-k*2 [min]))",
        ),
        (
            "k = 0.1 ± 0.001 [1/s]; solve T' = -k*(T - 20 [°C]), T(0) = 90 °C for T(t); T(10 [s]) - 20 [°C]",
            "70 [K]*exp(-k*10 [s])",
        ),
    ],
)
def test_against_a_closed_form(text, closed_form):
    s = se.Session()
    found, right = s.run(text)[-1], s.run(closed_form)[-1]
    assert pair(found.to(right.unit) if right.unit else found) == close(pair(right), rel=1e-7)
    assert se.correlation(found, right)[0, 1] == close(1)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-12, 12), st.floats(-12, 12), st.floats(0.1, 5))
def test_no_scale_matters(size, time, folds):
    curve = se.formula("solve y' = k*(a - y), y(0) = 0 for y(t); y(T)")
    found = curve(k=10**-time, a=se.measured(10**size, 10**size / 100), T=folds * 10**time)
    assert pair(found) == close(-math.expm1(-folds) * 10**size * np.array([1, 0.01]), rel=1e-8)


def test_a_stiff_system():
    def rates(t, y, k):
        a, b, c = y
        return [-k * a + 1e4 * b * c, k * a - 1e4 * b * c - 3e7 * b**2, 3e7 * b**2]

    low, middle, high = (
        solve_ivp(rates, (0, 40), [1, 0, 0], "Radau", args=(k,), rtol=1e-7, atol=1e-14).y[1, -1]
        for k in (0.0399, 0.04, 0.0401)
    )
    found = last(
        "k = 0.04 ± 0.0001; solve A' = -k*A + 1e4*B*C, B' = -A' - C', C' = 3e7*B**2, A(0) = 1, B(0) = 0, C(0) = 0"
        " for A(t), B(t), C(t); B(40)"
    )
    assert found.value == close(middle, rel=1e-6) and found.u == close((high - low) / 2, rel=1e-3)


@pytest.mark.parametrize("at_once", [7, 2048])
def test_rows_with_their_own_times_and_parameters(at_once, monkeypatch):
    monkeypatch.setattr("symerr.kernels.solvers.differential._PROBLEMS_AT_ONCE", at_once)
    k, times = np.repeat(np.linspace(0.1, at_once**0.1, 10), 3), np.linspace(-2, 5, 30)[::-1]
    found = se.formula("solve C' = -k*C, C(0) = 8 for C(t); C(T)")(k=se.measured(k, 1e-4), T=times)
    assert found.value == close(8 * np.exp(-k * times), rel=1e-8) and found.u == close(
        1e-4 * abs(times) * found.value, rel=1e-8
    )


def test_a_jump_that_the_solution_sets_off():
    v = np.linspace(1, 4, 60)
    found = se.formula("solve y' = if(y < 2, v, 1), y(0) = 0 for y(t); y(4)")(v=v)
    assert found.value == close(6 - 2 / v, rel=1e-7)


def test_rows_before_a_failure_keep_their_values():
    with pytest.warns(se.SymerrWarning, match="2 of 5 rows.*could not be integrated"):
        found = last("a = [1, 1, 1, 0.1, 1]; solve y' = a*y**2, y(0) = 1 for y(t); y([2, 0.5, 0.9, 5, 1.5])")
    assert found.value == pytest.approx([np.nan, 2, 10, 2, np.nan], rel=1e-7, nan_ok=True)


def test_trials_and_second_order():
    s = session(f"{DECAY}; a = C(2); b = C0*exp(-2*k); {CIRCLES}; z = (r**2 - s**2 + L**2)/(2*L)")
    for found, right in ((s["a"], s["b"]), (s["x"], s["z"])):
        assert se.monte_carlo(found, 3000).u == close(se.monte_carlo(right, 3000).u, rel=0.06)
        assert se.second_order(found).u == close(se.second_order(right).u, rel=1e-7)
    assert se.monte_carlo(s["a"] - s["b"] + 1, 3000).u < 1e-8


def test_a_fit_needs_no_start_and_finds_its_units():
    t, y = [0, 1, 2, 3, 4, 6, 8], [10.1, 7.3, 5.5, 4.1, 3.0, 1.66, 0.9]
    right, covariance = curve_fit(lambda t, k, a: a * np.exp(-k * t), t, y, [0.3, 10], xtol=1e-14, ftol=1e-14)
    s = session(f"t = {t} min; y = {y} mol/L; solve C' = -k*C, C(0) = C0 for C(t); fit y = C(t)")
    assert pair(s["k"].to("1/min")) == close((right[0], covariance[0, 0] ** 0.5), rel=1e-5)
    assert s["C0"].unit == "mol/L" and s.run("C(60 [s])")[0].value == close(right[1] * np.exp(-right[0]), rel=1e-6)


def test_they_are_saved_whole():
    s = session(f"{DECAY}; {CIRCLES}; z = C(y)*integral(exp(-k*t), t, x, inf) + derivative(k**2*1 [m]/1 [cm], k)")
    text = se.dumps({"z": s["z"]})
    assert pair(se.loads(text)["z"]) == close(pair(s["z"])) and (se.loads(text)["z"] - s["z"]).u < 1e-12
    damaged = json.dumps(json.loads(text)).replace('"kind": "system"', '"kind": "integral"')
    assert "damaged" in refused(se.loads, damaged)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("solve x**2 + y**2 = -1, x = y for x, y", "no single root"),
        ("solve x + y = 1, 2*x + 2*y = 2 for x, y", "no single root"),
        ("solve x + y = 1 for x, y", "1 equation for 2 unknowns"),
        ("solve x = 1, 2*x = 2 for x, y", "do not hold y"),
        ("solve x = 1, y = 2 for x, x", "twice"),
        ("solve x = 1, y = 2 for x, y start z = 1", "first guesses for x and y"),
        ("solve x = 1, y for x, y", "expected an equation"),
        ("solve y' = y**2, y(0) = 1 for y(t); y(2)", "could not be integrated"),
        ("solve y' = -sqrt(y), y(0) = -1 for y(t); y(2)", "could not be integrated"),
        ("solve y' = 10*(y - sin(t)) + cos(t), y(0) = 0 for y(t); y(4)", "too sensitive"),
        ("solve y' = -y for y(t)", "initial value of y is missing"),
        ("solve y'' = -y, y(0) = 1 for y(t)", "initial value of y' is missing"),
        ("solve y'' = -y, y(0) = 1, y'(1) = 0 for y(t)", "at one point"),
        ("solve y' = -y, y(0) = 1, y'(0) = 0 for y(t)", "one too many"),
        ("solve y' = -y, y(0) = 1 for y", "a function of one name"),
        ("solve y' = -y(t - 1), y(0) = 1 for y(t)", "only be taken at t"),
        ("solve y' = z', y(0) = 1 for y(t)", "z is not among the unknowns"),
        ("solve y'**2 = y, y(0) = 1 for y(t); y(1)", "cannot be solved for y'"),
        ("solve y' = -y, y(0) = 1 for y(t); y(2 [s])", "dimensions differ"),
        (f"{DECAY}; solve y' = C(t), y(0) = 0 for y(t)", "solve them together"),
    ],
)
def test_bad_input(text, cause):
    assert cause in refused(last, text)


def test_an_unstable_equation_is_solved_while_its_errors_are_small():
    assert last("solve y' = 10*(y - sin(t)) + cos(t), y(0) = 0 for y(t); y(1)").value == close(math.sin(1), rel=1e-6)


@pytest.mark.parametrize("others", ["", ", z' = 1, z(0) = 100"])
def test_the_errors_of_an_unstable_equation_are_judged_beside_its_own_solution(others):
    text = f"solve y' = y - 2*exp(-t), y(0) = 1{others} for y(t){', z(t)' * bool(others)}; y({{}})".format
    assert last(text(5)).value == close(math.exp(-5), rel=1e-6)
    assert "too sensitive" in refused(last, text(11))


def test_an_orbit_whose_stretches_begin_where_a_state_passes_zero():
    equations = "x'' = -x/hypot(x, y)**3, y'' = -y/hypot(x, y)**3, x(0) = 0.5, y(0) = 0, x'(0) = 0, y'(0) = sqrt(3)"
    assert last(f"solve {equations} for x(t), y(t); x(40*pi)").value == close(0.5, rel=1e-7)


def test_a_solution_that_dies_away_underflows_to_zero():
    decay = last("solve y' = -y, y(0) = 1 for y(t); y([230, 260, 800])")
    assert decay.value == close([math.exp(-230), 0, 0], rel=1e-7)


def test_a_system_that_fails_defines_nothing():
    s = session("x = 7")
    refused(s.run, "solve x**2 + y**2 = -1, x = y for x, y")
    assert s["x"].value == 7 and "y" not in s


@pytest.fixture
def few_steps(monkeypatch):
    """A solver that creeps along at its first step soon runs out of these."""
    monkeypatch.setattr("symerr.kernels.solvers.differential.MOST_STEPS", 5000)
    monkeypatch.delattr("symerr.kernels.solvers.differential._Stretch._without_memory")


def test_a_draining_tank(few_steps):
    found = last("k = 0.3 ± 0.01; solve h' = -k*sqrt(h), h(0) = 2 ± 0.01 for h(t); h(5)")
    root = math.sqrt(2) - 0.75
    assert pair(found) == close((root**2, root * math.hypot(0.05, 0.01 / math.sqrt(2))), rel=1e-8)


def test_many_pendulums_let_go_from_rest(few_steps):
    angles, g = np.linspace(1.28, 1.32, 300), np.linspace(2.42, 2.38, 300)
    given = se.Session()
    given["a"], given["g"] = angles, g
    found = given.run("solve x'' = -g*sin(x), x(0) = a, x'(0) = 0 for x(t); x(7)")[-1]
    k = np.sin(angles / 2)
    assert found.value == close(2 * np.arcsin(k * ellipj(ellipk(k**2) - 7 * np.sqrt(g), k**2)[0]), rel=1e-8)


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("solve x**3 = 8 ± 0.6 for x; x", (2, 0.05)),
        ("v = [7, 9] ± 0.6; solve x**3 = mean(v) for x; x", (2, 0.05 / math.sqrt(2))),
        ("solve C' = -C, C(0) = 2 ± 0.1 for C(t); solve C(T) = 1 for T; T", (math.log(2), 0.05)),
    ],
)
def test_one_equation_may_hold_measurements_and_statistics_as_a_system_may(text, right):
    assert pair(last(text)) == close(right, rel=1e-7)
