"""A formula that is read from a Python function gives what the function itself gives."""

import functools
import math
import random
from dataclasses import dataclass
from math import exp

import numpy as np
import pytest
from scipy import special, stats
from scipy.interpolate import CubicSpline
from support import close

import symerr as se
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.reading import MOST_BRANCHES, formula_of
from symerr.kernels.operations import stacked

POINTS = np.linspace(-3, 3, 49)
CENTRES, SETTINGS = np.array([0.5, 1, 2]), {"rate": 2, "shape": "round"}
calls = 0


@dataclass
class Decay:
    tau: float

    @property
    def rate(self):
        return 1 / self.tau

    def __call__(self, t):
        return self.at(t)

    def at(self, t, *, height=2):
        return height * exp(-self.rate * t)


def in_cases(t):
    if t < -2:
        raise ValueError("too early")
    if 0 < t <= 1 or t == 2:
        return math.log(t, 3)
    return 5 if t > 2 else -t


def series(t, terms=5):
    return sum(t**n / math.factorial(n) for n in range(terms))


def recursive(t, depth=3):
    return math.cos(recursive(t, depth - 1)) if depth else t


def value_or_nan(function, t):
    try:
        return float(function(t))
    except ValueError:
        return math.nan


@pytest.mark.parametrize(
    "function",
    [
        *(math.erf, np.arctan, special.j1, in_cases, series, recursive, Decay(3), Decay(4).at),
        functools.partial(series, terms=3),
        lambda t: 7,
        lambda t: t % 0.7 + t // -0.37 + math.floor(t) + np.sign(t),
        lambda t: max(0, 1 - abs(t), t - 2) + min([t, 1]) + math.hypot(t, 1, 2) + np.clip(t, -1, 2),
        lambda t: np.where((t > 0) & (t < 2) | (t < -2), np.square(t), np.float64(2) ** t),
        lambda t: np.sum(CENTRES * np.exp(-((t - CENTRES) ** 2))) + np.polyval([1, 2, 3], t),
        lambda t: np.dot(np.maximum(t, CENTRES), CENTRES) + sum(t > edge for edge in CENTRES),
        lambda t: np.where(t > CENTRES, t, CENTRES).sum(),
        lambda t: SETTINGS["rate"] * t if SETTINGS["shape"] == "round" else 0,
        lambda t: special.jv(2, t) + special.voigt_profile(t, 1, 0.5) + special.gammaln(t + 4),
    ],
)
def test_the_formula_agrees_with_the_function(function):
    builder = FoldingBuilder()
    inputs = builder.inputs(1)
    program = builder.finish(inputs, builder.inline(formula_of(function, 1), inputs))
    right = [value_or_nan(function, t) for t in POINTS.tolist()]
    with np.errstate(invalid="ignore"):
        assert stacked(program, [POINTS])[0] == pytest.approx(right, rel=1e-12, abs=1e-14, nan_ok=True)


def with_a_fallback(t):
    try:
        return math.sqrt(t)
    except ValueError:
        return 0


def counting(t):
    global calls
    calls += 1
    return t


def iterating(t):
    while t > 1:
        t /= 2
    return t


def importing(t):
    import time

    return t * time.time()


@pytest.mark.parametrize(
    "function",
    [
        *(with_a_fallback, counting, iterating, importing, stats.norm.pdf, np.sinc, functools.cache(series)),
        CubicSpline([0, 1, 2], [0, 1, 0]),
        np.frompyfunc(with_a_fallback, 1, 1),
        lambda t: t if isinstance(t, float) else 0,
        lambda t: t if np.isscalar(t) else 0,
        lambda t: t + random.random(),
        lambda t: np.interp(t, CENTRES, CENTRES),
        lambda t: CENTRES[int(t)],
        lambda t: round(t, 1),
        lambda t: math.floor(t) & 1,
        lambda t: (np.sin(t) > 0) + (np.cos(t) > 0),
        lambda t: abs(t * 1j),
        lambda t: print(t) or t,
    ],
)
def test_a_function_that_may_do_more_has_no_formula(function, capsys):
    assert formula_of(function, 1) is None
    assert not calls and not capsys.readouterr().out


def test_reading_changes_nothing_outside():
    seen, scratch, model = [], np.zeros(1), Decay(1)

    def noting(t):
        seen.append(t)
        scratch[0] = 1
        return t

    def setting(t):
        model.tau = t
        return model(1)

    assert formula_of(noting, 1) and not formula_of(setting, 1)
    assert (seen, scratch[0], model) == ([], 0, Decay(1))


def test_the_limit_on_branches():
    def stairs(count):
        def height(t):
            for edge in range(count - 1):
                if t < edge:
                    return edge
            return count

        return height

    assert stacked(formula_of(stairs(MOST_BRANCHES), 1), [np.array([4.5])])[0] == close([5])
    assert formula_of(stairs(MOST_BRANCHES + 1), 1) is None


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda t: 1 if t == 3 else 2 * t, 3),
        (lambda t: 3 * t if t else 5, 0),
        (lambda t: 3 * t if isinstance(t, float) else 2 * t, 4),
        (lambda t: {1: 5}.get(t, 7) * t, 1),
        (lambda t: t % 2, 3.5),
    ],
)
def test_a_function_is_not_taken_for_what_it_does_with_a_symbol(function, x):
    assert se.formula("f(x)", functions={"f": function})(x=x).value == close(function(float(x)))
