import cmath
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MP, close, last, pair, refused, session

import symerr as se

_FUNCTIONS = ["sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh", "conj", "re", "im", "arg"]
_NAMES = {name: getattr(MP, name) for name in _FUNCTIONS} | {"polar": lambda r, phi: r * MP.expj(phi)}
_SET_UP = "a = 0.7 ± 1e-5; b = -1.2 ± 2e-5; z = a + 1j*b; "
_CIRCUIT = "R = 50 ± 0.5 ohm; L = 10 ± 0.2 mH; w = 4000 [1/s]; Z = R + 1j*w*L; "


def assert_as_mpmath(text):
    def at(a, b):
        return MP.mpc(eval(text, dict(_NAMES), {"a": a, "b": b, "z": MP.mpc(a, b)}))

    a, b, step = MP.mpf(0.7), MP.mpf(-1.2), MP.mpf(10) ** -25
    changes = np.array([complex((at(*moved) - at(a, b)) / step) for moved in ((a + step, b), (a, b + step))])
    slopes = np.array([changes.real, changes.imag]) * [1e-5, 2e-5]
    found = last(f"{_SET_UP}{text} + 0j")
    assert found.value == close(complex(at(a, b)))
    assert se.covariance(found) == close(slopes @ slopes.T, rel=1e-6, abs=1e-22)


@pytest.mark.parametrize("function", [*_FUNCTIONS, "abs"])
@pytest.mark.parametrize("argument", ["z", "1j*b", "a + 0j"])
def test_each_function_against_mpmath(function, argument):
    assert_as_mpmath(f"{function}({argument})")


@pytest.mark.parametrize("text", ["z**5", "z**-2", "z**0", "z**a", "2**z", "b**z", "z**z", "polar(a, b)", "1/(2j*a)"])
def test_powers_against_mpmath(text):
    assert_as_mpmath(text)


_TERMS = st.recursive(
    st.sampled_from(["z", "a", "b", "2j", "1j*a", "-z", "conj(z)", "(3 - 4j)"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
    max_leaves=5,
)


@settings(max_examples=20)
@given(_TERMS, _TERMS)
def test_random_arithmetic_against_mpmath(above, below):
    assert_as_mpmath(f"z + {above}/({below} + 9.1)")


@pytest.mark.parametrize(
    ("text", "value", "u"),
    [
        ("3 - 4e0j", 3 - 4j, 0),
        ("2j² + 1j", -4 + 1j, 0),
        ("3.0(1) + 4.0(2)j", 3 + 4j, 0.1 + 0.2j),
        ("(3 + 4j) ± 0.1 ohm", 3 + 4j, 0.1 + 0.1j),
        ("(3 + 4j) ± (0.1 + 0.2j)", 3 + 4j, 0.1 + 0.2j),
        ("(3 + 4j) kohm -> ohm", 3000 + 4000j, 0),
        ("4j ± 0.1", 4j, 0.1 + 0.1j),
        ("j = 2; j + 1j*j", 2 + 2j, 0),
        ("sqrt(-4 + 0j)", 2j, 0),
        ("polar(2 ± 0.1, 30°)", cmath.rect(2, math.pi / 6), cmath.rect(0.1, math.pi / 6)),
        ("x = [1 + 2j, 3, 5 - 8j] ± 0.3; mean(x[abs(x) > 2.6])", 4 - 4j, 0.3 / math.sqrt(2) * (1 + 1j)),
        ("readings([1 + 2j, 3 + 6j])", 2 + 4j, 1 + 2j),
        ("(inv([[1, 1j], [0, 2]]) @ [1, 2])[0]", 1 - 1j, 0),
        ("z = 1 + 2j; if(z == 1 + 2j and z != 1, z, 0)", 1 + 2j, 0),
        ("f(s) = 1/(1 + s); f(1j)", 0.5 - 0.5j, 0),
    ],
)
def test_how_it_is_written(text, value, u):
    assert pair(last(text)) == close((value, u))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sqrt(-1)", "not negative"),
        ("3 + 4i", "3 + 4j"),
        ("3 + 4j ohm", "(3 + 4j) ohm"),
        ("z > 1", "no order"),
        ("erf(z)", "erf does not take complex"),
        ("sd([z, z])", "sd does not take complex"),
        ("polar(z, 1)", "polar does not take complex"),
        ("polar(a)", "magnitude and an angle"),
        ("budget z", "abs(z)"),
        ("export z", "complex"),
        ("z/(0j)", "division by zero"),
        ("4 ± 0.1j", "(4 ± 0.1)j"),
        ("z ± 2%", "several ways"),
        ("1 [m] + 1j*2 [s]", "imaginary part"),
        ("corr(z, a) = 0.5", "not a real quantity"),
        ("cov(z, a)", "complex"),
        ("rectangular(z, 1)", "complex"),
        ("solve y = 1j for y", "complex"),
        ("solve y = abs(z) for y", "complex"),
        ("x = [1, 2, 3]; y = [1, 2, 4]; fit y = 1j*k*x", "complex"),
        ("x = [1, 2, 3]; y = x*z; fit y = k*x", "complex"),
        ("x = [1, 2, 3]; x[z]", "whole number"),
    ],
)
def test_bad_input(text, words):
    assert words in refused(last, _SET_UP + text)


def test_it_is_shown_in_both_forms_and_reads_back():
    s = session(_CIRCUIT)
    shown = s["Z"].render()
    assert shown == "Z = ((50.00 ± 0.50) + (40.00 ± 0.80)j) Ω"
    assert pair(last(shown)) == close(pair(s["Z"]))
    assert s.run("polar(Z)")[0].render() == "polar(Z) = 64.03 ± 0.63 Ω ∠ 0.675 ± 0.011 rad"
    assert "re(Z)" in str(s.run("covariance Z")[0]) and "40.00" in str(s.run("list")[0])


def test_it_stays_live_and_is_saved(tmp_path):
    s = session(_CIRCUIT + 'k = 1; V = k*((3 + 4j) ± 0.1); save "z.json", V; k = 2', directory=tmp_path)
    assert not (s["V"] - 2 * se.loads((tmp_path / "z.json").read_text())["V"]).u
    s.run("corr(R, L) = 0.5")
    assert se.correlation(s["Z"])[0, 1] == close(0.5)
    assert pair(pickle.loads(pickle.dumps(s["Z"]))) == pair(s["Z"])


def test_derivations_begin_with_the_model_as_typed():
    s = session(_CIRCUIT + "size = abs(Z)")
    for subject in (s["size"], se.formula("Z = R + 1j*w*L; size = abs(Z)")):
        text = str(se.derive(subject))
        assert "R + j" in text and "size = abs(Z)" in text and "∂" in text
    for subject in (s.run("1/Z")[0], se.formula("Y = 1/(R + 1j*X)")):
        assert "imaginary part:" in str(se.derive(subject))
    assert r"\mathrm{j}" in se.report(_CIRCUIT + "Y = conj(polar(1, arg(Z)))").render("latex")


def test_formulas_fits_tables_and_code():
    f = se.formula("gain = abs(1/(1 + 1j*w*tau))")
    expected = 5**-0.5, 0.01 * 2 * 5**-1.5 * 2
    scope = {}
    exec(se.export(f, "python"), scope)
    assert f.evaluate(w=2, tau=(1, 0.01)) == scope["gain"](2, 0, 1, 0.01) == close(expected)
    w = np.arange(1.0, 6)
    frame = pd.DataFrame({"w": w, "gain": abs(1 / (1 + 0.3j * w))})
    assert se.fit(f.text, frame).params["tau"].value == close(0.3)
    assert list(se.table(frame[["w"]], "gain = abs(1/(1 + 0.3j*w))")["gain"]) == close(list(frame.gain))
    assert "real numbers" in refused(se.table, frame, "z = 1j*w")
    square = se.formula("z**2")
    assert pair(square(z=(1j, 0.1))) == close((-1, 0.2 + 0.2j)) and square(z=[1j, 2]).value == close([-1, 4])
    assert se.formula("1j*x").expr == sympy.I * sympy.Symbol("x", real=True)
    assert last("solve abs(3 + 1j*y) = 5 for y start 3").value == close(4)


_W = sp.Symbol("w")


@pytest.mark.parametrize(
    "expression",
    [
        sp.I * _W,
        sp.Abs(1 / (1 + sp.I * _W)),
        sp.exp(-sp.I * _W) / 3,
        _W**sp.I,
        sp.I**_W,
        sp.arg(_W - sp.I) + sp.conjugate(_W),
    ],
)
def test_sympys_imaginary_unit(expression):
    assert se.formula(expression)(w=0.7).value == close(complex(expression.subs(_W, 0.7)))
