"""Fits with no start."""

import numpy as np
import pytest
from regression.laboratory_models import MODELS, finds_the_minimum

import symerr as se


@pytest.mark.parametrize("name", MODELS)
def test_the_least_minimum_is_found(name):
    assert finds_the_minimum(name, 100)


T = np.linspace(0, 20, 60)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "truth", "other"),
    [
        ("A*exp(-k1*t) + B*exp(-k2*t)", {"A": 5, "k1": 2, "B": 8, "k2": 0.2}, "k1 = 0.2"),
        ("A*exp(-t/t1) + B*exp(-t/t2)", {"A": 5, "t1": 0.5, "B": 8, "t2": 5}, "t2 = 0.5"),
        (
            "A/(1 + ((t - m)/w)**2) + B/(1 + ((t - n)/v)**2)",
            {"A": 5, "m": 6, "w": 1, "B": 8, "n": 14, "v": 1},
            "m = 14",
        ),
        ("A*(exp(-k1*t) - exp(-k2*t))", {"A": 5, "k1": 0.2, "k2": 2}, None),
        ("A*exp(-t/tau)*cos(w*t + phi)", {"A": 1500, "tau": 9, "w": 2, "phi": -1.2}, None),
        ("A*max(T - t, 0)**beta", {"A": 2, "T": 13, "beta": 0.4}, None),
        ("A*sqrt(max(t - T, 0))", {"A": 2, "T": 7}, None),
        ("B + (A - B)/(1 + (m/t)**h)", {"B": 8, "A": 1, "m": 5, "h": 3}, None),
    ],
)
def test_mirror_solutions_are_chosen_by_rule(model, truth, other, seed):
    exact = se.formula(model)(t=T + 0.01, **truth).value
    fit = se.fit(f"y = {model}", {"t": T + 0.01, "y": np.random.default_rng(seed).normal(exact, 1e-5)})
    assert {name: each.value for name, each in fit.params.items()} == pytest.approx(truth, rel=1e-3)
    assert (other or "The same curve") in str(fit) if other else "The same curve" not in str(fit)


def test_a_line_may_break_at_one_of_its_rows():
    x = np.arange(9.0)
    y = np.maximum(x - 4, 0) - 0.3 * (x == 4)
    fit = se.fit("y = a + b*max(x - m, 0)", {"x": x, "y": y})
    right = np.polyfit(np.maximum(x - 4, 0), y, 1)
    assert [each.value for each in fit.params.values()] == pytest.approx([right[1], right[0], 4], abs=1e-5)


@pytest.mark.parametrize("rows", [5_000, 50_000])
def test_a_peak_is_found_whether_all_rows_or_some_give_its_scales(rows):
    x = np.linspace(400e-9, 700e-9, rows)
    y = np.random.default_rng(0).normal(3 * np.exp(-(((x - 589e-9) / 8e-9) ** 2)), 0.01)
    fit = se.fit("y = A*exp(-((x - m)/w)**2)", {"x": x, "y": y})
    assert [fit.params[name].value for name in "Amw"] == pytest.approx([3, 589e-9, 8e-9], rel=3e-3)
