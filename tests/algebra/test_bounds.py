"""The bound on what first order leaves out must hold, and should not call for needless second looks."""

from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import close

import symerr as se
from symerr.algebra.bounds import bound
from symerr.algebra.derivatives import gradient
from symerr.algebra.folding import FoldingBuilder
from symerr.kernels.operations import stacked
from symerr.sampling import uncertainty

_FORMS = ["({} + {})", "({} - {})", "{}*{}", "{}/({})", "({} + 1j*{})", "{}/({} + 1j*y)", "sqrt({}*{})", "{}*exp({}/4)"]
_FORMULAS = st.recursive(
    st.sampled_from(["x", "y", "z", "(x + 1j*z)", "log(y + z)"]),
    lambda inner: st.builds(str.format, st.sampled_from(_FORMS), inner, inner),
    max_leaves=5,
)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(_FORMULAS, st.sampled_from(["re({})", "im(1/({} + 1j*x))", "re(z/({} + 1j*y)) - x"]), st.booleans())
def test_it_holds_at_every_corner(inner, outer, quick):
    program = se.formula(outer.format(inner) + " + 0*(x + y + z)").model.result.plain.program
    builder = FoldingBuilder()
    inputs, radii = builder.inputs(3), builder.inputs(3)
    (value,) = builder.inline(program, inputs)
    found = [builder.const(0) if at is None else at for at in bound(builder, value, dict(zip(inputs, radii)), quick)]
    whole = builder.finish([*inputs, *radii], [value, *found, *gradient(builder, value, inputs)])
    generator = np.random.default_rng(0)
    centres, spreads = generator.uniform(0.3, 3, (3, 50)), 10 ** generator.uniform(-4, -2, (3, 50))
    centre, radius, remainder, strain, *slopes = stacked(whole, [*centres, *spreads])
    assume((rows := np.isfinite(remainder + radius + sum(slopes)) & (strain < 0.01)).any())
    for corner in product((-1, 1), repeat=3):
        moves = np.array(corner)[:, None] * spreads
        change = stacked(program, list(centres + moves))[0] - centre
        assert (np.abs(change - (slopes * moves).sum(axis=0)) <= 1.15 * remainder + 1e-12)[rows].all()
        assert (np.abs(change) <= 1.02 * radius + 1e-12)[rows].all()


@pytest.mark.parametrize("as_formula", [True, False])
@pytest.mark.parametrize(
    ("text", "values", "share"),
    [
        ("1/(1/(R + 1j*w*L) + 1j*w*C)", {"R": 50.0, "L": 0.01, "C": 2e-6, "w": 4000.0}, 0.01),
        ("r + 1/(1/R + 1j*w*C)", {"r": 10.0, "R": 100.0, "w": 7e3, "C": 1e-6}, 0.05),
        ("a*b/(a + b)", {"a": 50 + 20j, "b": 30 - 40j}, 0.05),
        ("1/(R + 1j*X)", {"R": 1e4, "X": 0.01}, 0.05),
    ],
)
def test_an_ordinary_circuit_gets_no_second_look(text, values, share, as_formula, monkeypatch):
    monkeypatch.setattr(uncertainty, "second_look", lambda *_: pytest.fail("it was looked at again"))
    inputs = {name: se.measured(value, abs(value) * share) for name, value in values.items()}
    found = se.formula(text)(**inputs) if as_formula else eval(text, inputs)
    assert found.value == close(eval(text, dict(values))) and found.u.real > 0 and found.u.imag > 0


def test_a_part_that_is_stationary_still_does():
    found = se.formula("im(1/(1 + 1j*x))")(x=(1, 0.01))
    assert found.method != "linear" and found.u == close(1e-4 / 8**0.5, rel=0.02)


@pytest.mark.parametrize("power", [1024, 1025, -1024, -1025])
def test_high_complex_powers(power):
    z, u = 0.6 + 0.8003j, 1e-7
    for found in (se.measured(z, u) ** power, se.formula(f"z**({power})")(z=(z, u))):
        assert found.value == close(z**power, rel=1e-11)
        assert found.u == close(abs(power * z ** (power - 1)) * u * (1 + 1j), rel=1e-9)
