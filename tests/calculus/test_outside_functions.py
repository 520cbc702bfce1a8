"""A function from Python within an integral or a differential equation. Expected values are closed forms."""

import functools
import math
import pickle

import numpy as np
import pytest
from scipy.special import itj0y0, j0, j1
from support import close, pair, refused

import symerr as se

ROOT_PI = math.sqrt(math.pi)
AREA = ROOT_PI / 1e3
UNREAD = "cannot read a formula from f"


def peak(t):
    return math.exp(-1e6 * (t - 3.7) ** 2)


def opaque(function):
    """The same function, behind a call that cannot be read."""
    return functools.lru_cache(0)(function)


def answer(text, function, **options):
    return se.Session(functions={"f": se.wrap(function, **options)}).run(f"k = 1 ± 0.01; {text}")[-1]


@pytest.mark.parametrize("is_read", [True, False])
@pytest.mark.parametrize(
    ("text", "function", "right"),
    [
        ("integral(k*f(t), t, 0, 100)", peak, AREA),
        ("integral(k*f(t), t, 0, 100)", lambda t: math.sin(t) + peak(t), 1 - math.cos(100) + AREA),
        ("integral(k*f(t), t, 0, 10)", lambda t: float(t < math.pi), math.pi),
        ("integral(k*f(exp(-1e6*(t - 3.7)**2)), t, 0, 1e5)", lambda x: x, AREA),
        ("integral(if(t > 200, f(t), k), t, 0, 100)", peak, 100),
        ("integral(k*if(t < 5, f(t), exp(5 - t)), t, 0, inf)", peak, 1 + AREA),
        ("integral(integral(k*f(x)*f(y), x, 0, 10), y, 0, 10)", peak, AREA**2),
        ("solve y' = k*f(t), y(0) = 0 for y(t); y(100)", peak, AREA),
        ("solve y' = k*f(t), y(0) = 0 for y(t); y(100)", lambda t: max(0, 1 - 100 * abs(t - 50)), 0.01),
    ],
)
def test_a_narrow_feature_is_found(text, function, right, is_read):
    found = answer(text, function) if is_read else answer(text, opaque(function), narrowest=0.005)
    assert pair(found) == close((right, right / 100), rel=1e-7)


@pytest.mark.parametrize("library", [math, np])
@pytest.mark.parametrize("width", [1e-2, 1e-5, 1e-7])
@pytest.mark.parametrize("text", ["integral(f(t, k), t, 0, 100)", "solve y' = f(t, k), y(0) = 0 for y(t); y(100)"])
def test_a_peak_on_a_background_at_any_width(text, width, library):
    found = answer(text, lambda t, k: 10 * width + k * library.exp(-(((t - 3.7) / width) ** 2)))
    assert pair(found) == close((width * (1000 + ROOT_PI), width * ROOT_PI / 100), rel=1e-7)


def test_a_peak_far_along_an_endless_range():
    found = answer("integral(f(t), t, 0, inf)", lambda t: math.exp(-t) + math.exp(-((t - 66170) ** 2)))
    assert found.value == close(1 + ROOT_PI)


def test_a_barrier_that_the_solution_passes():
    crossing = "solve x' = 2, y' = f(x), x(0) = 0, y(0) = 0 for x(t), y(t); y({})".format
    assert answer(crossing(5e4), peak).value == close(AREA / 2, rel=1e-7)
    assert answer(crossing(50), opaque(peak), narrowest=0.005).value == close(AREA / 2, rel=1e-7)
    assert answer("solve y' = -f(y), y(0) = 0 for y(t); y(2)", math.sin).value == 0  # it never leaves that point


@pytest.mark.parametrize(
    "text",
    [
        "integral(f(t), t, 0, 1)",
        "integral(derivative(f(t), t), t, 0, 1)",
        "integral(root(y = f(t), y = 1), t, 0, 1)",
        "integral(root(f(y) = t, y = 1), t, 0, 1)",
        "integral(integral(f(x)*y, y, 0, 1), x, 0, 1)",
        "g(x) = 2*f(x); integral(g(t), t, 0, 1)",
        "solve y' = f(t), y(0) = 0 for y(t); y(1)",
        "solve y' = f(y), y(0) = 0 for y(t); y(1)",
    ],
)
def test_a_function_that_cannot_be_read_needs_a_stated_width(text):
    assert UNREAD in refused(answer, text, opaque(peak))


def test_no_width_is_needed_where_the_function_holds_no_variable():
    assert answer("integral(f(k)*t, t, 0, f(0))", opaque(math.exp)).value == close(math.e / 2)


def test_a_function_with_its_derivative():
    def total(*functions):
        return se.formula("integral(f(t), t, 0, b)", functions={"f": functions})(b=(5, 0.001))

    right = close((itj0y0(5)[0], abs(j0(5)) / 1000))
    assert pair(total(j0, lambda x: -j1(x))) == right
    assert pair(total(se.wrap(np.vectorize(j0), narrowest=1), lambda x: -j1(x))) == right
    assert UNREAD in refused(total, opaque(j0), lambda x: -j1(x))


def test_a_function_that_is_read_keeps_its_units():
    power = {"units": ["ms"], "unit": "W"}
    assert answer("integral(f(t), t, 0, 1 [s]) -> J", peak, **power).value == close(AREA / 1000)
    assert "needs a plain number" in refused(answer, "integral(f(t), t, 0, 1 [s])", lambda t: t**2)


def test_a_stated_width_sets_the_spacing():
    pulse = opaque(lambda t: 1 + (3.70001 < t < 3.70005))
    assert answer("integral(f(t), t, 3, 5)", pulse, narrowest=4e-5).value == close(2 + 4e-5, rel=1e-8)
    assert answer("integral(f(t), t, 10, 100)", opaque(peak), narrowest=0.1).value == 0
    for end in ("1e9", "inf"):
        assert "too long to search" in refused(answer, f"integral(f(t), t, 0, {end})", pulse, narrowest=0.001)
    assert pickle.loads(pickle.dumps(se.wrap(peak, narrowest=2))).narrowest == 2
    for width in (0, -1, math.nan, "1 s"):
        assert "positive number" in refused(se.wrap, peak, narrowest=width)


@pytest.mark.parametrize("place", np.random.default_rng(0).uniform(500, 1000, 6))
def test_the_width_holds_for_an_argument_that_moves_unevenly(place):
    pulse = opaque(lambda x: 1 + 1000 * (place < x < place + 0.2))
    found = answer("integral(f(1000*t**60), t, 0, 1)", pulse, narrowest=0.2)
    assert found.value == close(1 + 1000 * (((place + 0.2) / 1000) ** (1 / 60) - (place / 1000) ** (1 / 60)), rel=1e-8)


@pytest.mark.parametrize("text", ["integral(f(t), t, 0, 100)", "solve y' = f(t), y(0) = 0 for y(t); y(100)"])
def test_a_crowd_of_features_is_not_taken_for_noise(text):
    times, heights = np.arange(101), np.random.default_rng(0).uniform(size=101)
    table = answer(text, lambda t: np.interp(t, times, heights), narrowest=1)
    assert table.value == close(np.trapezoid(heights), rel=1e-8)


def test_a_function_of_two_variables():
    def hill(x, y):
        return x * (1 + math.exp(-((y - 11.7) ** 2)))

    text, right = "integral(integral(f(x, y), x, 0, 1), y, 0, 20)", close(10 + ROOT_PI / 2, rel=1e-8)
    assert answer(text, hill).value == right
    assert answer(text, opaque(hill), narrowest=1).value == right


@pytest.mark.parametrize("hidden", [opaque, lambda function: function])
@pytest.mark.parametrize("text", ["integral(f(t), t, 0, 2)", "solve x = f(2), y = x for x, y; y"])
def test_a_new_session_sees_the_data_as_they_are_now(text, hidden):
    settings = {}
    line = hidden(lambda t: settings["slope"] * t)
    for settings["slope"] in (1, 3):
        assert answer(text, line, narrowest=1).value == close(2 * settings["slope"])


def test_a_slow_divergence_is_refused():
    assert "diverges" in refused(answer, "integral(f(t), t, 0, inf)", lambda t: 1 / (1 + t))
    assert "diverges" in refused(answer, "integral(root(y*(1 + t) = 1, y = 1), t, 0, inf)", peak)


def test_a_formula_is_no_function_of_numbers():
    assert "define it in the text" in refused(se.formula, "f(a)", functions={"f": se.formula("x**2")})
