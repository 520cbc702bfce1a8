"""What several test files share: short helpers, and random formulas with mpmath as their judge."""

import subprocess
import sys
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import strategies as st

import symerr as se

ROOT = Path(__file__).parent.parent
SPHERICITY = "S = 4*pi/(4*pi/3)**(2/3) * V**(2/3)/A"


def close(expected, rel=1e-9, abs=0.0):
    return pytest.approx(expected, rel=rel, abs=abs)


def pair(quantity):
    return quantity.value, quantity.u


def session(text, **options):
    opened = se.Session(**options)
    opened.run(text)
    return opened


def last(text):
    return se.Session().run(text)[-1]


def refused(call, *args, **keywords):
    with pytest.raises(se.SymerrError) as caught:
        call(*args, **keywords)
    return str(caught.value)


def command(*args, stdin="", **options):
    arguments = [sys.executable, "-m", "symerr", *map(str, args)]
    return subprocess.run(arguments, input=stdin, capture_output=True, encoding="utf-8", timeout=120, **options)


MP = mpmath.mp.clone()
MP.dps = 60
_SAME_NAME = "sqrt exp expm1 log log10 log1p sign floor ceil hypot erf erfc gamma sin cos tan asin acos atan atan2"
MPMATH = {name: getattr(MP, name) for name in f"{_SAME_NAME} sinh cosh tanh asinh acosh atanh radians degrees".split()}
MPMATH |= {"log2": lambda x: MP.log(x, 2), "cbrt": lambda x: MP.sign(x) * MP.cbrt(abs(x)), "pi": MP.pi}
MPMATH |= {"abs": abs, "min": min, "max": max, "sinc": MP.sinc, "lambertw": MP.lambertw, "besselj": MP.besselj}
MPMATH |= {"lgamma": lambda x: MP.log(abs(MP.gamma(x)))}


def _voigt(x, sigma, gamma):
    z = MP.mpc(x, gamma) / (sigma * MP.sqrt(2))
    return (MP.exp(-z * z) * MP.erfc(-1j * z)).real / (sigma * MP.sqrt(2 * MP.pi))


MPMATH["voigt"] = _voigt


def by_mpmath(text, inputs):
    """The value and first-order u of Python text, by central differences at 60 digits."""

    def at(**moved):
        values = {name: MP.mpf(value) for name, (value, _) in inputs.items()}
        return eval(text, dict(MPMATH), values | moved)

    parts = []
    for name, (value, u) in inputs.items():
        step = MP.mpf(abs(value) or 1) * MP.mpf(10) ** -22
        parts.append((at(**{name: value + step}) - at(**{name: value - step})) / (2 * step) * u)
    return float(at()), float(MP.norm(parts))


# Each form maps positive numbers to positive ones of a moderate size, so every formula has a value.
_FORMS = ["({} + {})", "({}*{})", "({}/{})", "({}**2 + {})", "sqrt({} + {})", "({}**(2/3)/{})", "hypot({}, {})"]
_FORMS += ["log1p({}*{})", "exp(tanh({}) - atan({}))", "(2 + sin({} - {}))", "(1 + {})**erf({})", "atan2({}, {})"]
_FORMS += ["(cbrt({})*{}**-1)", "(3 - cos({})*tanh({}))", "(1 + ({} - {})**2)"]
_LEAVES = st.sampled_from(["a", "b", "c", "a", "b", "c", "2.5", "pi", "3"])


def _joined(parts):
    return st.builds(str.format, st.sampled_from(_FORMS), parts, parts)


formulas = _joined(st.recursive(_LEAVES, _joined, max_leaves=4)).map(lambda text: f"{text}*a + b/(7*c)")
small_inputs = st.fixed_dictionaries({name: st.tuples(st.floats(0.5, 3), st.floats(1e-4, 1e-3)) for name in "abc"})


def assert_no_jump(result_at, start, stop):
    """Where the answer moves most, steps a twentieth as long move it less than a fifth as far."""
    largest = []
    for _ in range(3):
        places = np.linspace(start, stop, 21)
        steps = abs(np.diff([(each.value, each.u) for each in map(result_at, places)], axis=0)).max(axis=1)
        largest.append(steps.max())
        start, stop = places[steps.argmax() :][:2]
    assert 0 < largest[2] < largest[1] / 5
