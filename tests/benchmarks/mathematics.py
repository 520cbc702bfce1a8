"""Matrices, transforms and complex formulas."""

from functools import partial

import GTC
import numpy as np

import symerr as se

from .timing import after_a_rest, agree, best, report

SIZE, POINTS = 100, 4096
COMPLEX_FORMULAS = {
    "one-port correction": (
        "(m - b)/(a - c*m)",
        {"m": 0.31 + 0.22j, "a": 0.9 - 0.2j, "b": 0.03 + 0.02j, "c": 0.05 - 0.01j},
    ),
    "reflection": ("(z - z0)/(z + z0)", {"z": 48 + 7j, "z0": 50 + 0.2j}),
    "RLC impedance": ("1/(1/(R + 1j*w*L) + 1j*w*C)", {"R": 50.0, "L": 0.01, "C": 2e-6, "w": 4000.0}),
}


def by_jax(function):
    """The u of each row, from the compiled Jacobian in the mode that suits its shape."""
    import jax

    jax.config.update("jax_enable_x64", True)
    function = partial(function, jax.numpy)

    @jax.jit
    def propagate(values, us):
        value = function(*values)
        differentiate = jax.jacrev if value.size <= sum(each.size for each in values) else jax.jacfwd
        slopes = differentiate(function, tuple(range(len(values))))(*values)
        squares = [((slope * u).reshape(*value.shape, -1) ** 2).sum(-1) for slope, u in zip(slopes, us)]
        return value, jax.numpy.sqrt(sum(squares))

    return lambda values, us: np.asarray(propagate(values, us)[1])


def _against_jax(title, function, values, us, target):
    def ours():
        return function(np, *map(se.measured, values, us)).u

    theirs = partial(by_jax(function), values, us)
    agree(ours(), theirs())
    report(title, {"values and u in, u out": after_a_rest(ours, {"jax.jit": theirs})}, target)


def matrices():
    generator = np.random.default_rng(0)
    a, b = generator.standard_normal((SIZE, SIZE)) + 30 * np.eye(SIZE), generator.standard_normal(SIZE)
    us = [generator.uniform(0.005, 0.015, each.shape) for each in (a, b)]
    _against_jax("A 100 × 100 solve", lambda xp, a, b: xp.linalg.solve(a, b), [a, b], us, "2×")
    _against_jax("A 100 × 100 inverse", lambda xp, a: xp.linalg.inv(a), [a], us[:1], "100×")


def spectrum():
    generator = np.random.default_rng(0)
    signal, u = generator.standard_normal(POINTS), generator.uniform(0.0005, 0.0015, POINTS)
    _against_jax("The magnitudes of a 4,096-point FFT", lambda xp, x: xp.abs(xp.fft.rfft(x)), [signal], [u], "20×")


def _complex_rows(share):
    rows = {}
    for case, (text, values) in COMPLEX_FORMULAS.items():
        inputs, formula = {name: (value, abs(value) * share) for name, value in values.items()}, se.formula(text)
        function = eval(f"lambda {', '.join(values)}: {text}")
        given = [(GTC.ucomplex if isinstance(value, complex) else GTC.ureal, value, u) for value, u in inputs.values()]

        def ours(formula=formula, inputs=inputs):
            return formula(**inputs).u

        def theirs(function=function, given=given):
            return function(*[make(value, u) for make, value, u in given]).u

        agree([ours().real, ours().imag], theirs())
        rows[case] = best(ours), {"GTC": best(theirs)}
    return rows


def complex_formulas():
    report("A complex formula on scalars, with inputs to 0.1%", _complex_rows(0.001), "10×")
    report("The same to 1%", _complex_rows(0.01), "10×")


SECTIONS = [matrices, spectrum, complex_formulas]
