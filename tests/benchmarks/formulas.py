"""The formulas that are timed, and each peer's form of them."""

import math

import numpy as np
import sympy

FORMULAS = {
    "sphericity": ("4*pi/(4*pi/3)**(2/3) * V**(2/3)/A", {"V": 96.0, "A": 130.0}),
    "pendulum": ("4*pi**2*L/T**2", {"L": 0.995, "T": 2.001}),
    "Arrhenius": ("A*exp(-Ea/(8.314*T))", {"A": 1e7, "Ea": 52000.0, "T": 310.0}),
    "Snell": ("n*sin(a)/sin(b)", {"n": 1.0003, "a": 0.7, "b": 0.44}),
    "viscometer": ("m*(rb - rm)/(rb - rc)*t", {"m": 4.63, "rb": 2217.0, "rm": 1180.0, "rc": 810.0, "t": 1.67}),
    "van der Waals": ("n*8.314*T/(V - n*b) - a*n**2/V**2", {"n": 2.0, "T": 300.0, "V": 0.01, "b": 4e-5, "a": 0.36}),
    "pipe flow": (
        "sqrt(2*p*d/(r*L))*log(d/e)*(1 + k*v**2) - g*h",
        dict(zip("pdrLekvgh", (2e5, 0.1, 998.0, 25.0, 1e-4, 0.02, 3.0, 9.81, 0.1))),
    ),
}
RELATIVE_U = 0.01


def as_function(text, names, module):
    functions = {name: getattr(module, name) for name in ("exp", "log", "sin", "sqrt")}
    return eval(f"lambda {', '.join(names)}: {text}", {"pi": math.pi, **functions})


def pairs(values):
    return {name: (value, RELATIVE_U * value) for name, value in values.items()}


def columns(values, rows):
    generator = np.random.default_rng(1)
    drawn = {name: value * generator.uniform(0.9, 1.1, rows) for name, value in values.items()}
    return {name: (column, RELATIVE_U * column) for name, column in drawn.items()}


def flat(inputs):
    return [pair[side] for side in (0, 1) for pair in inputs.values()]


def lambdified(text, names, module="numpy"):
    """SymPy's route: a function of the values and then the uncertainties, with shared subexpressions."""
    symbols, us = sympy.symbols(list(names)), sympy.symbols([f"u_{name}" for name in names])
    expression = sympy.sympify(text, dict(zip(names, symbols)))
    u = sympy.sqrt(sum((expression.diff(x) * ux) ** 2 for x, ux in zip(symbols, us)))
    return sympy.lambdify([*symbols, *us], [expression, u], module, cse=True)


def jitted(text, names):
    import jax

    jax.config.update("jax_enable_x64", True)
    function, count = as_function(text, names, jax.numpy), len(names)

    @jax.jit
    def propagate(*arrays):
        value, pullback = jax.vjp(function, *arrays[:count])
        slopes = pullback(jax.numpy.ones_like(value))
        return value, jax.numpy.sqrt(sum((slope * u) ** 2 for slope, u in zip(slopes, arrays[count:])))

    return lambda *arrays: [np.asarray(output) for output in propagate(*arrays)]
