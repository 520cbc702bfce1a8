import pytest
from support import refused, session


def message(text):
    return refused(session("x = [1, 2, 3]; y = [2, 4, 7]").run, text)


@pytest.mark.parametrize("text", ["z = 2x", "z = 2(x + 1)", "z = x y", "x y", "z = x(y + 1)", "z = rho g h", "(x)(y)"])
def test_a_product_without_its_sign(text):
    assert "to multiply" in message(text)


@pytest.mark.parametrize("text", ["1i", "1i*(2 ± 0.1)"])
def test_an_i_after_a_number_leads_to_j(text):
    assert "write 1j" in message(text)


@pytest.mark.parametrize(
    "text",
    [
        *["z = wobble(x)", "z = wobble(x + 1)", "z = f(x + 1)", "z = J(x, y)", "z = sin x", "z = ln x", "z = log 10"],
        *["z = sin²(x)", "mean x", "tabulate x, y", "fit y = a*x unless x > 2", "budget x per y", "z = x mod 2"],
        *['load "a.csv" into b', "plot x vs y", "monte_carlo x trials 100", "z = [1 2 3]", "z = 1 000"],
    ],
)
def test_a_function_or_a_clause_is_no_product(text):
    assert "multiply" not in message(text)
