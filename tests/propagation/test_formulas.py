import copy
import math
import multiprocessing
import pickle
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from support import MP, MPMATH, SPHERICITY, by_mpmath, close, formulas, pair, refused, small_inputs

import symerr as se
from symerr.algebra.functions import BY_SPELLING
from symerr.kernels import rows
from symerr.kernels.threads import cores


def as_rows(inputs, count=3):
    return {name: (np.full(count, float(value)), np.full(count, float(u))) for name, (value, u) in inputs.items()}


def on_rows(f, inputs):
    return tuple(column[-1] for column in f.evaluate(**as_rows(inputs)))


@pytest.fixture
def compiled(monkeypatch):
    """Calls a function with every row kernel compiled by Numba."""

    def call(function, *args):
        with monkeypatch.context() as patch:
            patch.setattr(rows, "_ROWS_WORTH_COMPILING", 0)
            rows.row_kernel.cache_clear()
            try:
                return function(*args)
            finally:
                rows.row_kernel.cache_clear()

    return call


@pytest.mark.parametrize("spelling", [name for name in BY_SPELLING if name not in ("besselj", "voigt")])
def test_each_function_against_mpmath(spelling):
    row = BY_SPELLING[spelling]
    inputs = dict(zip("xy"[: row.arity], [(1.3 if row.name == "acosh" else 0.4, 1e-3), (0.7, 2e-3)]))
    arguments = ", ".join(inputs)
    f, expected = se.formula(f"{spelling}({arguments})"), by_mpmath(f"{row.name}({arguments})", inputs)
    assert pair(f(**inputs)) == close(expected, rel=1e-13)
    assert on_rows(f, inputs) == close(expected, rel=1e-13)
    at = {symbol: inputs[symbol.name][0] for symbol in f.expr.free_symbols}
    printed = math.hypot(*(float(f.partials[name].subs(at)) * u for name, (_, u) in inputs.items()))
    assert (float(f.expr.subs(at)), printed) == close(expected, rel=1e-13)
    if isinstance(row.array, np.ufunc):
        assert pair(row.array(*map(se.measured, inputs.values()))) == close(expected, rel=1e-13)


@given(formulas, small_inputs)
def test_random_formulas_against_mpmath(text, inputs):
    f, expected = se.formula(text), by_mpmath(text, inputs)
    assert pair(f(**inputs)) == close(expected)
    assert pair(f(**{name: se.measured(given) for name, given in inputs.items()})) == close(expected)
    assert on_rows(f, inputs) == close(expected)


@settings(max_examples=20)
@given(formulas, small_inputs, st.floats(-0.9, 0.9))
def test_the_symbolic_variance_gives_the_computed_u(text, inputs, r):
    f = se.formula(text)
    a, b = se.correlated([inputs["a"], inputs["b"]], corr=r)
    at = {name: value for name, (value, _) in inputs.items()} | {f"u({name})": u for name, (_, u) in inputs.items()}
    at |= dict.fromkeys(["cov(a,b)", "cov(b,a)"], r * a.u * b.u)
    variance = f.variance()
    found = variance.xreplace({symbol: sympy.Float(at.get(symbol.name, 0)) for symbol in variance.free_symbols})
    assert math.sqrt(found) == close(f(a=a, b=b, c=inputs["c"]).u, rel=1e-7)


_MAGNITUDES = st.builds(lambda digits, power: digits * 10.0**power, st.floats(1, 9), st.integers(-290, 290))
_EXTREME = ["a*b/c", "a/(b*c)", "sqrt(a*b)/c", "a**3/(b*c**2)", "hypot(a, b)/c", "log(a*b*c)", "cbrt(a*b)*c**-0.25"]
_EXTREME += ["a*b/(a + b)/c", "atan(a/b)*c", "sqrt(a**2 + b**2 + c**2)", "(a*b)**0.3/c", "asinh(a*b)/c"]


@given(st.sampled_from(_EXTREME), _MAGNITUDES, _MAGNITUDES, _MAGNITUDES)
def test_extreme_magnitudes(text, a, b, c):
    inputs = {name: (value, value / 1000) for name, value in zip("abc", (a, b, c))}
    expected = by_mpmath(text, inputs)
    assume(all(1e-300 < abs(each) < 1e300 for each in expected))
    assert pair(se.formula(text)(**inputs)) == close(expected)
    assert on_rows(se.formula(text), inputs) == close(expected)


_WIDE_FORMS = ["({}*{})", "({}/{})", "({} + {})", "sqrt({}*{})", "({}**-1.5*{})", "(log1p({})*{})", "atan2({}, {})"]


@given(
    st.lists(st.tuples(st.sampled_from(_WIDE_FORMS), st.booleans(), _MAGNITUDES, st.booleans()), min_size=3, max_size=5)
)
def test_long_products_at_extreme_magnitudes_with_exact_inputs(steps):
    text, inputs = "a", {"a": (2.0, 0.002)}
    for name, (form, comes_first, value, is_exact) in zip("bcdef", steps):
        text = form.format(name, text) if comes_first else form.format(text, name)
        inputs[name] = value, 0 if is_exact else value / 1000
    expected = by_mpmath(text, inputs)
    assume(all(1e-300 < each < 1e300 for each in expected) and expected[1] > 1e-7 * expected[0])
    assert pair(se.formula(text)(**inputs)) == close(expected)
    assert on_rows(se.formula(text), inputs) == close(expected)


CORNERS = [
    ("x**p", {"x": (0, 0), "p": (0.4, 0.05)}, (0, 0)),
    ("x**p", {"x": (-2, 0.1), "p": (3, 0)}, (-8, 1.2)),
    ("sqrt(a*b) + c", {"a": (0, 0), "b": (2, 0.1), "c": (1, 0.3)}, (1, 0.3)),
    ("a + b", {"a": (1e200, 3e190), "b": (2e200, 4e190)}, (3e200, 5e190)),
    ("a - b", {"a": (1e-200, 3e-201), "b": (1e-200, 4e-201)}, (0, 5e-201)),
    ("1/(exp(x) - 1)", {"x": (400, 0.1)}, (math.exp(-400), math.exp(-400) / 10)),
    ("exp(x)/(1 + exp(x))*y", {"x": (800, 1), "y": (2, 0.1)}, (2, 0.1)),
    ("sqrt(x**2 + y**2)", {"x": (3e-200, 1e-201), "y": (4e-200, 1e-201)}, (5e-200, 1e-201)),
    ("1 + x*y/z*1e100", {"x": (1e-200, 1e-201), "y": (1e-200, 0), "z": (1e-300, 0)}, (2, 0.1)),
    ("1 - cos(x)", {"x": (0, 1e-8)}, (0, 1e-16 / math.sqrt(2))),
    ("tanh(x)", {"x": (20, 1e-6)}, (1, 1e-6 / math.cosh(20) ** 2)),
    ("atan2(y, x)", {"y": (1e-200, 1e-202), "x": (1e-200, 0)}, (math.pi / 4, 0.005)),
    ("atan2(y, x)*1e300", {"y": (1e-200, 1e-202), "x": (1e200, 0)}, (1e-100, 1e-102)),
    ("a*b*c*d", {"a": (1e140, 3e138), "b": (1e140, 0), "c": (1e-170, 4e-172), "d": (1e-170, 0)}, (1e-60, 5e-62)),
    ("min(a, b)", {"a": (1, 1e-3), "b": (49 * 2.0**60, 1e17)}, (1, 1e-3)),
    ("degrees(a*b)/b", {"a": (1e200, 1e198), "b": (1e200, 0)}, (math.degrees(1e200), math.degrees(1e198))),
    ("a*(b*c)", {"a": (1e250, 1e248), "b": (1e-200, 0), "c": (1e-150, 0)}, (1e-100, 1e-102)),
    (
        "k + log1p(a*b)/c",
        {"k": (0, 0), "a": (1e140, 1e137), "b": (1e140, 0), "c": (1e60, 0)},
        (280e-60 * math.log(10), 1e-63),
    ),
    (
        "atan2(a/b*c, d)",
        {"a": (2e-94, 2e-97), "b": (1e230, 0), "c": (1e189, 0), "d": (1e162, 0)},
        (2e-297, 2e-300),
    ),
    ("floor(x) + sign(x)", {"x": (2.5, 0.01)}, (3, 0)),
    ("sin(x)**2 + cos(x)**2 - 1 + 3", {"x": (0, 0.1)}, (3, 0)),
    ("x**2", {"x": (0, 3)}, (0, 9 * math.sqrt(2))),
    ("a*b", {"a": (0, 2), "b": (0, 3)}, (0, 6)),
    (SPHERICITY, {"V": (96, 16.1), "A": (130, 15.8)}, by_mpmath(SPHERICITY[4:], {"V": (96, 16.1), "A": (130, 15.8)})),
]


@pytest.mark.parametrize(("text", "inputs", "expected"), CORNERS)
def test_the_three_back_ends_agree(text, inputs, expected, compiled):
    f = se.formula(text)
    assert f.evaluate(**inputs) == close(expected, rel=1e-12)
    assert on_rows(f, inputs) == close(expected, rel=1e-12)
    assert compiled(on_rows, f, inputs) == close(expected, rel=1e-12)


@pytest.mark.parametrize("rows", [1, 3, 100])
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        *((function, [1e3]) for function in (np.exp, np.expm1, np.sinh, np.cosh)),
        *((np.exp, [exponent]) for exponent in (-730, -1e3)),
        *((np.power, [base, power]) for base in (1e-200, 1e200) for power in (-2.5, 1.58, 2)),
        (np.divide, [1e-200, 1e200]),
        *((np.multiply, [size, size]) for size in (1e-200, 1e200)),
        (np.hypot, [1.7e308, 1.7e308]),
    ],
)
def test_numpy_signals_leaving_the_range_of_floats(function, arguments, rows):
    """The kernels rely on it, and NumPy picks its loops by the processor."""
    with np.errstate(over="raise", under="raise"), pytest.raises(FloatingPointError):
        function(*(np.full(rows, float(argument)) for argument in arguments))


def test_a_slope_that_underflows_between_operators_or_correlated_inputs():
    assert pair(1e-200 / (1e-122 / se.measured(1e99, 1e97))) == close((1e21, 1e19))
    a, c = se.correlated([(1e222, 1e220), (1e-101, 1e-110)], corr=0.5)
    found = se.formula("log(a)*b*c")(a=a, b=np.ones(2), c=c)
    by_a, by_c = 1e-103, 222 * math.log(10) * 1e-110
    assert found.u[0] == close(math.sqrt(by_a**2 + by_c**2 + by_a * by_c))


def test_every_function_compiles(compiled):
    names = {row.name: row.arity for row in BY_SPELLING.values() if row.name != "acosh"}
    text = " + ".join(f"{name}({', '.join('xyx'[:arity])})" for name, arity in names.items()) + " + acosh(1 + x)"
    inputs = {"x": (0.4, 1e-3), "y": (0.7, 2e-3)}
    assert compiled(on_rows, se.formula(text), inputs) == close(by_mpmath(text, inputs))


@pytest.mark.parametrize("count", [3, 2 * rows.BLOCK_ROWS + 5])
def test_compiled_rows_with_nested_library_calls_a_root_and_a_host(count, compiled):
    own = {"cube": (lambda x: x**3, lambda x: 3 * x**2)}
    f = se.formula("exp(sin(x)*k**1.3) + sin(x)*log(1 + exp(x)) + cube(x) + root(w**2 = x, w = 1)", functions=own)
    x = np.linspace(0.5, 2, count)
    value, u = compiled(lambda: f.evaluate(x=(x, 0.01), k=(1.5, 0.02)))
    text = "exp(sin(x)*k**1.3) + sin(x)*log(1 + exp(x)) + x**3 + sqrt(x)"
    for row in (0, count // 2, count - 1):
        assert (value[row], u[row]) == close(by_mpmath(text, {"x": (x[row], 0.01), "k": (1.5, 0.02)}))


@pytest.mark.parametrize("text", ["log(x)", "1/(1/(x + 1)) + x", "sqrt(x)**2", "exp(log(x))", "x**0.3", "log(x)**0"])
def test_rows_outside_the_domain(text, compiled):
    f, x = se.formula(text), (np.array([2.0, -1.0, np.nan, 3.0]), 0.1)
    assert refused(f, x=(-1, 0.1))
    for run in (lambda: f.evaluate(x=x), lambda: pair(f(x=x)), lambda: compiled(lambda: f.evaluate(x=x))):
        with pytest.warns(se.SymerrWarning, match="1 of 4 rows is NaN; the first is at index 1") as caught:
            found = run()
        assert len(caught) == 1 and np.isnan(found).tolist() == [[False, True, True, False]] * 2


@pytest.mark.parametrize(
    ("text", "x", "u"),
    [
        ("cos(x) + 1", (math.pi, 0.1), (1 - math.exp(-0.01)) / math.sqrt(2)),
        ("cos(x)", (0, 3), (1 - math.exp(-9)) / math.sqrt(2)),
        ("sin(x)**2", (math.pi, 0.01), math.sqrt(2) * 1e-4),
        ("abs(x)", (0, 2), 2 * math.sqrt(1 - 2 / math.pi)),
        ("max(x, 0)", (0, 1), math.sqrt(0.5 - 0.5 / math.pi)),
        ("x**3", (0, 1), math.sqrt(15)),
    ],
)
def test_where_first_order_is_blind(text, x, u):
    f = se.formula(text)
    assert f(x=x).u == close(u, rel=0.01) and f(x=x).method != "linear"
    assert on_rows(f, {"x": x})[1] == close(u, rel=0.01)


def test_blindness_with_thousands_of_inputs():
    names = [f"x{index}" for index in range(3000)]
    product = se.formula("*".join(names))(**dict.fromkeys(names, (1, 0.004)))
    moments = [stats.norm(1, 0.004).moment(k) ** 3000 for k in range(5)]
    fourth = sum(math.comb(4, k) * (-1) ** k * moments[k] for k in range(5))
    assert ((product - 1) ** 2).u == close(math.sqrt(fourth - (moments[2] - 1) ** 2), rel=0.1)


def test_covariance_terms_too_long_to_write_are_refused():
    assert "2,000,000 factors" in refused(se.formula("*".join(f"x{index}" for index in range(150))).variance)


def test_blindness_knows_shapes_and_correlations():
    assert (se.rectangular(0, 1) ** 2).u == close(math.sqrt(4 / 45), rel=1e-3)
    a, b = se.correlated([(0, 1), (0, 1)], corr=0.6)
    assert (a * b).u == close(math.sqrt(1.36))
    assert np.hypot(se.measured(0, 1), se.measured(0, 1)).u == close(math.sqrt(2 - math.pi / 2), rel=0.01)
    x = se.measured([1.0, 2.0, 3.0], 0.1)
    assert ((x - x.mean()) ** 2).u[1] == close(math.sqrt(2) * 0.01 * 2 / 3)
    assert (se.measured(np.zeros(4), 1) ** 2).mean().u == close(math.sqrt(2) / 2)
    zeros = se.measured(np.zeros(3), 1)
    assert (a * zeros).sum().u == close(math.sqrt(3)) and (sum(zeros**2) - (zeros**2).sum()).u == 0
    assert np.sqrt((zeros**2).sum()).u == close(stats.chi(3).std(), rel=0.01)
    assert se.correlation(a**2, 3 * a**2)[0, 1] == close(1)
    assert "x = 0 ± 0.04 lies outside" in refused(lambda: se.formula("sqrt(x)")(x=(0, 0.04)).u)


@pytest.mark.parametrize(
    "inputs",
    [
        {"x": (1, -0.1), "y": 1},
        {"x": (np.ones(3), np.array([0.1, -0.1, 0.1])), "y": 1},
        {"x": (math.inf, 1), "y": 1},
        {"x": (1, math.inf), "y": 1},
        {"x": 1},
        {"x": 1, "y": 1, "z": 1},
        {"x": None, "y": 1},
        {"x": (1j, -0.1), "y": 1},
        {"x": (1, 2, 3), "y": 1},
        {"x": "z", "y": 1},
        {"x": 10**400, "y": 1},
        {"x": (np.ones(2), 1), "y": (np.ones(3), 1)},
    ],
)
def test_bad_inputs(inputs):
    f = se.formula("x*y")
    assert f(x=(1, 0.1), y=2).u == 0.2
    assert refused(f, **inputs) and refused(f.evaluate, **inputs)


def test_integer_arrays_and_broadcasting():
    value, u = se.formula("x**3*y").evaluate(x=(np.array([[10**7], [2]]), 1), y=np.array([1, 2]))
    assert value.tolist() == [[1e21, 2e21], [8, 16]] and u.tolist() == [[3e14, 6e14], [12, 24]]


def test_a_root():
    w = MP.lambertw(2).real
    assert pair(se.formula("y = root(y*exp(y) = x)")(x=(2, 0.1))) == close((w, 0.1 * w / (2 * (1 + w))))
    x = np.geomspace(1e-9, 1e9, 19)
    value, u = se.formula("solve log(y) + y = log(x) for y").evaluate(x=(x, x / 100))
    assert value == close([float(MP.lambertw(each).real) for each in x])
    assert u == close(value / (1 + value) / 100)
    assert "no root" in refused(se.formula("y = root(y**2 = x)"), x=-1)
    assert "no root" in refused(se.formula("y = root(x*exp(-y) = 0)"), x=2)


def test_a_formula_is_immutable_and_shares_its_own_sources():
    f = se.formula("k = 2 ± 0.1; y = k*x")
    assert (f(x=1) - pickle.loads(pickle.dumps(f))(x=1)).u == (f(x=1) - copy.deepcopy(f)(x=1)).u == 0
    with pytest.raises(AttributeError):
        f.name = "z"


def test_evaluate_needs_little_beyond_its_outputs():
    x, f = np.linspace(1, 2, 4_000_000), se.formula("y = sin(a)*exp(b)/(a + b)")
    us = x / 100
    tracemalloc.start()
    value, u = f.evaluate(a=(x, us), b=(x, 0.1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * x.nbytes + 3e6 * cores()
    assert (value[-1], u[-1]) == close(by_mpmath("sin(a)*exp(b)/(a + b)", {"a": (2, 0.02), "b": (2, 0.1)}))


def test_threads():
    f, x = se.formula("y = a*x**2"), np.full(200_000, 2.0)
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda a: f.evaluate(a=a, x=(x, 0.1))[1][-1] + f(a=a, x=(2, 0.1)).u, range(1, 60)))
    assert found == close([0.8 * a for a in range(1, 60)])


def _in_child(x):
    se.formula("x**2").evaluate(x=(np.ones(10**6), 0.1))
    return 2 * x, se.measured(1, 0.3)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forks_keep_old_sources_and_make_distinct_new_ones():
    x = se.measured(4, 0.3)
    _in_child(x)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # other tests have started threads
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            (double, a), (_, b) = pool.map_async(_in_child, [x, x], 1).get(60)
    assert (double - 2 * x).u == 0 and (a - b).u == close(0.3 * math.sqrt(2))


def test_the_reference_functions_cover_the_table():
    assert {row.name for row in BY_SPELLING.values()} <= MPMATH.keys()
