"""Each result here is zero for all inputs, so what is left of it is a solver's error."""

import numpy as np
import pytest
from support import close, last, pair, session

import symerr as se

DECAY = "k = 0.5 ± 0.01; C0 = 8 ± 0.1; solve C' = -k*C, C(0) = C0 for C(t)"


@pytest.mark.parametrize(
    "text",
    [
        f"{DECAY}; k*integral(C(t), t, 0, 1) + C(1) - C0",
        f"{DECAY}; a = C(2); b = C0*exp(-2*k); a - b",
        f"{DECAY}; T = [1, 2, 30]; C(T) - C0*exp(-k*T)",
        f"{DECAY}; T = [1, 2, 3]; sum(C(T)) - C0*sum(exp(-k*T))",
        "a = 3 ± 0.1; solve y' = -y, y(0) = 1 for y(t); a*(y(1) - exp(-1))",
        "a = 3 ± 0.1; solve x'' = -x, x(0) = a, x'(0) = 0 for x(t); x(20.5*pi)",
        "a = 3 ± 0.1; solve y' = a*sin(t), y(0) = 0 for y(t); y(2*pi)",
        "a = 3 ± 0.1; integral(a*sin(t), t, 0, 2*pi)",
        "a = 3 ± 0.1; integral(a/sqrt(1 - t**2), t, -1, 1) - a*pi",
    ],
)
def test_zero_is_within_the_uncertainty(text):
    found = last(text)
    low, high = found.interval()
    assert np.all(np.abs(found.value) <= found.u) and np.all(found.u < 1e-6) and np.all((low <= 0) & (high >= 0))


def test_by_every_route():
    s = session(f"{DECAY}; a = C(2); b = C0*exp(-2*k)")
    found = s["a"] - s["b"]
    assert abs(found.value) < found.u and found.method == "the solver's error"
    assert "fails" not in str(se.check(found)) and "higher order" not in str(se.budget(found))
    assert found.interval()[0] < 0 < found.interval()[1]
    assert pair(s["a"] - s["a"]) == (0, 0)
    gap = se.formula("solve C' = -k*C, C(0) = 8 for C(t); C(1) - 8*exp(-k)")
    value, u = gap.evaluate(k=(np.linspace(0.5, 2, 40), 0.01))
    assert np.all(np.abs(value) < u) and abs(gap(k=(1, 0.01)).value) < gap(k=(1, 0.01)).u


@pytest.mark.parametrize(("u", "method"), [(1e-6, "linear"), (1e-12, "the solver's error"), (0, "linear")])
def test_it_counts_only_beside_a_small_uncertainty(u, method):
    found = last(f"a = 1 ± {u}; solve y' = -y, y(0) = a for y(t); y(1)")
    assert found.method == method and (found.u == close(u / np.e)) == (method == "linear")
