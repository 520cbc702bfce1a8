import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import close, last, pair, refused, session

import symerr as se

_COMPARED = st.builds("{} {} {}".format, *map(st.sampled_from, ("xy1", ["<", "<=", ">", ">=", "==", "!="], "xy2")))
_CONDITIONS = st.recursive(
    _COMPARED | st.builds("0 < {}".format, _COMPARED),
    lambda inner: st.builds(str.format, st.sampled_from(["{} and {}", "{} or {}", "not {}", "({})"]), inner, inner),
    max_leaves=4,
)


@given(_CONDITIONS, st.integers(0, 3), st.integers(0, 3))
def test_conditions_are_pythons(text, x, y):
    f = se.formula(f"if({text}, 5, 7) + 0*x*y")
    assert f(x=x, y=y).value == f(x=[x, x], y=y).value[1] == (5 if eval(text) else 7)


@pytest.mark.parametrize(
    "untaken",
    ["sqrt(x)", "log(x)*x", "1/(x + 4)", "asin(x)", "acosh(x)", "x**0.3", "x**x", "(-2)**(x/3)", "abs(x + 4)",
     "gamma(x)", "exp(-1000*x)", "x/0", "sqrt(-1)", "lambertw(x)", "voigt(x, x, 1)", "besselj(0.5, x)",
     "if(x < 1, log(x), sqrt(x))"],
)  # fmt: skip
def test_the_branch_not_taken_raises_no_error(untaken):
    for text in (f"if(x > 0, {untaken}, 2*x)", f"if(x <= 0, 2*x, {untaken})", f"if(x > 0 and {untaken} > 0, 1, 2*x)"):
        f = se.formula(text)
        assert pair(f(x=(-4, 0.1))) == close((-8, 0.2))
    assert np.transpose(f.evaluate(x=(np.array([-4.0, -4]), 0.1))) == close(np.array([[-8, 0.2]] * 2))
    assert last(f"f(x) = if(x > 0, {untaken}, 2*x); f(-4)").value == -8


@pytest.mark.parametrize(
    ("before", "solved"),
    [
        ("", "root(y**2 = x, y = 1)"),
        ("", "integral(sqrt(x)*exp(-t), t, 0, inf)"),
        ("", "integral(0.5/sqrt(t), t, 0, x)"),
        ("", "if(x < 9, integral(root(y**2 = x, y = 1), t, 0, 1), 0)"),
        ("solve y' = 0.5/sqrt(t), y(1) = 1 for y(t); ", "y(x)"),
    ],
)
def test_nor_does_a_solver_in_it(before, solved):
    f = se.formula(f"{before}if(x > 0, {solved}, 2*x)")
    assert pair(f(x=(-4, 0.1))) == close((-8, 0.2))
    assert np.array(pair(f(x=([-4, 4], 0.1)))) == close(np.array([[-8, 2], [0.2, 0.025]]), rel=1e-8)
    refused(last, f"{before}x = -4; if(x < 0, {solved}, 1)")


@pytest.mark.parametrize("given", [math.sqrt, (np.vectorize(math.sqrt), lambda x: 0.5 / np.sqrt(x))])
def test_nor_does_a_hosts_function(given):
    f = se.formula("if(x > 0, g(x), 2*x)", functions={"g": given})
    assert pair(f(x=(-4, 0.1))) == close((-8, 0.2))
    assert np.array(pair(f(x=([-4, 4], 0.1)))) == close(np.array([[-8, 2], [0.2, 0.025]]), rel=1e-6)


@pytest.mark.parametrize("function", ["interp", "spline"])
def test_a_table_is_not_read_outside_the_branch(function):
    table = "xs = [0, 1, 2] m; ys = [1, 3, 5]; x = [-1, 0.5, 7] ± 0.01 m; "
    for text in (
        "if(x < 0, 0, if(x < 2 m, 2*{}(x, xs, ys), 9))",
        "f(t) = {}(t, xs, ys); if(0 < x < 2 m, 2*f(x), 9*(x > 0))",
    ):
        assert np.array(pair(last(table + text.format(function)))) == close(np.array([[0, 4, 9], [0, 0.04, 0]]))
    assert "outside" in refused(last, f"{table}if(x > 0, {function}(x, xs, ys), 0)")


def test_the_branch_taken_still_does():
    assert "not negative" in refused(last, "x = -4 ± 0.1; if(x < 0, sqrt(x), 1)")
    assert "not negative" in refused(last, "if(1 > 0, sqrt(-1), 1)")
    assert "not negative" in refused(last, "x = -4 ± 0.1; if(x > 0, sqrt(x), 1) + sqrt(x)")


def test_each_row_takes_its_own_branch():
    found = se.formula("if(x > 0, sqrt(x), 2*x)")(x=([4, -4, np.nan], 0.1))
    np.testing.assert_allclose(pair(found), [[2, -8, np.nan], [0.025, 0.2, np.nan]])


def test_monte_carlo_decides_in_each_trial():
    y = last("x = 0.5 ± 1; if(x > 0, sqrt(x), -1)")
    expected = stats.norm(0.5).expect(np.sqrt, lb=0) - stats.norm.cdf(-0.5)
    assert se.monte_carlo(y, trials=100_000).value == close(expected, abs=0.01)


def test_a_step_within_reach_is_not_certain():
    p = stats.norm.cdf(0.5)
    assert last("x = 2.05 ± 0.1; if(x > 2, 10, 0)").u == close(10 * math.sqrt(p * (1 - p)), rel=0.03)
    assert pair(last("x = 3 ± 0.1; if(x > 2, 10, 0)")) == (10, 0)


def test_a_long_chain_of_ifs_stays_small():
    lines = [f"y{i + 1} = if(y{i} > 0, sqrt(y{i}), log(-y{i}))" for i in range(40)]
    assert se.formula("\n".join(lines))(y0=4).value == close(4 ** (0.5**40))


def test_units():
    assert last("T = 20 ± 0.1 °C; if(T > 300 K, 1 km, 5 m) -> m").value == close(5)
    assert last("L = 120 ± 1 cm; if(L > 1 m, L, 0)").unit == "cm"
    assert "cannot compare" in refused(last, "L = 1 m; L > 2 s")
    assert "cannot choose" in refused(last, "L = 1 m; if(L > 0, L, 2 s)")
    assert "your m" in refused(last, "m = 3; L = 1 [m]; L > 2 m")


def test_a_new_word_takes_no_name():
    s = session("and = 2; or = 3; not = 4; if = 5; count = 6; y = and*or + not - if + count; z = not + 1")
    assert (s["y"].value, s["z"].value) == (11, 5)
    assert s.run("and and or")[0].value == 1 and s.run("not and")[0].value == 0
    assert len(s.run("or = 3 ± 1; budget or; interval or with k = 2")) == 2
    s.run("f(x) = sinc(x); a = sinc(0); b = f(0); sinc(x) = x + 7; sd(x) = 2*x; if(x) = -x")
    assert (s["a"].value, s["b"].value, s.run("sd(if(2))")[0].value) == (7, 7, -4)
    assert se.formula("voigt(x)", functions={"voigt": lambda x: 2 * x})(x=2).value == 4
    assert "built-in" in refused(session, "mean(x) = x")


def test_a_piecewise_model_is_fitted():
    t = np.arange(10.0)
    data = {"t": se.measured(t, unit="s"), "y": se.measured(np.where(t < 4.5, 1, 1 + 2 * (t - 4.5)), 0.1, unit="m")}
    fit = se.fit("y = if(t < t0, a, a + b*(t - t0))", data, start={"t0": 3.3})
    assert [fit.params[name].value for name in ("t0", "a", "b")] == close([4.5, 1, 2], rel=1e-6)
    assert [fit.params[name].unit for name in ("t0", "a", "b")] == ["s", "m", "m/s"]


def test_it_is_derived_saved_and_exported():
    y = last("x = -4 ± 0.1; y = if(x > 0, sqrt(x), 2*x)")
    assert "y = 2" in str(se.derive(y)) and "branch" in str(se.derive(y))
    assert "4.00 ± 0.10" in str(last("x = 4 ± 0.1; derive (x < 0 and log(-x) < 9)*x + x"))
    f = se.formula("y = if(x >= 0 and not x == 9, sqrt(x), 2*x)")
    assert "if(x ≥ 0 and not (x = 9)" in str(se.derive(f)) and r"\ge" in se.derive(f).render("latex")
    (x,) = f.expr.free_symbols
    assert (f.expr.subs(x, -4), f.partials["x"].subs(x, 4.0)) == (-8, 0.25)
    assert pair(se.loads(se.dumps({"y": y}))["y"]) == pair(pickle.loads(pickle.dumps(y))) == close((-8, 0.2))
    scope = {}
    exec(se.export(f, "python"), scope)
    assert (*scope["y"](-4, 0.1), *scope["y"](4, 0.1)) == close((-8, 0.2, 2, 0.025))
