import math

import numpy as np
import pytest
from support import MP, MPMATH, by_mpmath, close, last, pair, refused

import symerr as se
from symerr.algebra.bounds import bound_program
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import single_step
from symerr.kernels.operations import interpret

POINTS = {
    "sinc": [(1e-9,), (1.99,), (-2.01,), (300.5,)],
    "lgamma": [(1e-3,), (-2.4,), (1e5,)],
    "lambertw": [(-0.36,), (1e-9,), (1e12,)],
    "besselj": [(0, 2.4), (1, 0.01), (2.5, 40), (-0.5, 1), (30, 10)],
    "voigt": [(0.3, 1, 0.5), (9.9, 1, 0.2), (10.1, 1, 0.2), (-1e4, 2, 3), (2, 1e-4, 1), (5, 1, 1e-3)],
}
CASES = [(name, point) for name, points in POINTS.items() for point in points]


@pytest.mark.parametrize(("name", "point"), CASES)
def test_each_slope_against_mpmath(name, point):
    names = "xyz"[: len(point)]
    text = f"{name}({', '.join(names)})"
    for varied in names:
        inputs = {each: (value, 1e-7 * (abs(value) or 1) * (each == varied)) for each, value in zip(names, point)}
        assert pair(se.formula(text)(**inputs)) == close(by_mpmath(text, inputs), rel=1e-8)


@pytest.mark.parametrize(("name", "point"), CASES)
def test_the_bound_holds_what_first_order_misses(name, point):
    program, exact = single_step(name, len(point)), MPMATH[name]
    for at, centre in enumerate(point):

        def along(x, at=at):
            return exact(*point[:at], x, *point[at + 1 :])

        slope = MP.diff(along, centre, h=MP.mpf(10) ** -25)
        for radius in np.array([1e-3, 0.1, 0.5]) * (abs(centre) or 1):
            bound = interpret(bound_program(program, (at,)), list(map(np.float64, (*point, radius))))[1]
            if not np.isnan(bound):
                assert (
                    max(abs(along(MP.mpf(centre) + d) - along(centre) - slope * d) for d in (-radius, radius))
                    < 2 * bound
                )


@pytest.mark.parametrize("point", [(0.3, 1, 0.5), (9.9, 1, 0.2), (10.1, 1, 0.2)])
def test_high_derivatives(point):
    expected = MP.diff(MPMATH["voigt"], point, (2, 0, 1)), MP.diff(MP.sinc, point[0], 3)
    assert (FUNCTIONS["voigt_dgamma"].scalar(2, *point), FUNCTIONS["sinc_dx"].scalar(3, point[0])) == close(
        tuple(map(float, expected)), rel=1e-7
    )


def test_limits_units_and_domains():
    assert last("x = 0 ± 0.01; sinc(x)").u == close(math.sqrt(2) * 1e-4 / 6, rel=1e-3)
    assert pair(last("x = 1 ± 0.001; voigt(x, 0, 1)")) == close((0.5 / math.pi, 0.0005 / math.pi))
    assert pair(last("x = -2 ± 0.001; n = 1; besselj(n, x)")) == close(by_mpmath("besselj(1, x)", {"x": (-2, 0.001)}))
    assert pair(last("x = 8 ± 0.1; log(x, 2)")) == close((3, 0.1 / 8 / math.log(2)))
    assert last("voigt(1 [nm], 500 [pm], 0) -> 1/nm").value == close(math.exp(-2) / (0.5 * math.sqrt(math.tau)))
    assert "dimensions differ" in refused(last, "voigt(1 [nm], 1 [s], 1 [nm])")
    for text, words in [("lambertw(-1)", "-1/e"), ("lgamma(-2)", "whole"), ("voigt(1, -1, 1)", "widths")]:
        assert words in refused(last, text)
    assert "sinc cannot be exported" in refused(se.export, se.formula("sinc(x)"), "c")


@pytest.mark.parametrize("text", ["sinc(x)", "lgamma(x)", "lambertw(x)", "besselj(x, 2*x)", "voigt(x, 1, x)"])
def test_each_has_a_derivation_and_a_second_order(text):
    y = last(f"x = 0.7 ± 0.01; y = {text}")
    assert r"\partial" in se.derive(y).render("latex")
    assert se.second_order(y).u == close(y.u, rel=0.01)
