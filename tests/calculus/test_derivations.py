import pytest
from support import last, refused

import symerr as se

DECAY = "k = 0.5 ± 0.01; C0 = 8 ± 0.1; solve C' = -k*C, C(0) = C0 for C(t)"
SYSTEM = "a = 5 ± 0.01; solve x + y = a, x*y = 6 for x, y start x = 1, y = 4"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("y = derivative(a*sin(x), x); derive y", ["∂y/∂x = -a·sin(x)", "∂y/∂a = cos(x)"]),
        (
            "k = 2 ± 0.1; b = 1 ± 0.01; y = 2*integral(exp(-k*t), t, b, inf); derive y",
            [
                "I_1 = ∫_b^(∞) exp(-k·t) dt",
                "∂I_1/∂k = ∫_b^(∞) -t·exp(-k·t) dt",
                "∂I_1/∂b = -exp(-k·b)",
                "∂y/∂k = 2·∂I_1/∂k",
            ],
        ),
        (f"{SYSTEM}; derive x", ["x·y = 6", "∂x/∂a + ∂y/∂a = 1", "x = 2.000 ± 0.020"]),
        (f"{DECAY}; derive C(2)", ["C(0) = C0", "∂C′/∂k = -k·∂C/∂k − C", "(∂C/∂C0)_t=0 = 1", "y = 2.943 ± 0.069"]),
        ("solve C' = -k*C, C(0) = 1 for C(t); y = C(T); derive y", ["∂y/∂T = C′(T)"]),
        (f"{DECAY}; derive integral(C(t), t, 0, 3)", ["C′ = -k·C", "y = ∫_0³ C(t) dt"]),
        (f"{DECAY}; solve C(s) = 4 for s; derive s", ["C′ = -k·C", "C(s) = 4", "s = 1.386 ± 0.037"]),
        ("derive f(x, y)", ["u²(f) = (∂f/∂x)²·u²(x) + (∂f/∂y)²·u²(y) + 2·∂f/∂x · ∂f/∂y · cov(x, y)"]),
    ],
)
def test_its_lines(text, lines):
    derivation = last(text)
    assert set(lines) <= {line.strip() for line in derivation.render("text").splitlines()}, derivation.render("text")
    assert r"\partial" in derivation.render("latex") and all(map(derivation.render, ("html", "typst", "markdown")))


def test_an_unspecified_function():
    assert "u²(z) = (∂g/∂a)²·u²(a)" in se.derive("z = g(a)").render("text")
    assert "did you mean sqrt" in refused(last, "derive sqr(x)").lower()
    assert "∂y/∂x = 2·x" in last("f(x) = x**2; derive f(x)").render("text")


def test_a_report_sets_out_the_equations_once():
    text = se.report(f"{DECAY}\n{SYSTEM}\nx").render("text")
    assert text.count("C′ = -k·C") == text.count("x·y = 6") == 1 and "C(t) =" not in text
