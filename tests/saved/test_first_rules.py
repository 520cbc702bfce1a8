"""Results saved under the first rules for units keep their numbers and units."""

import json

import numpy as np
import pytest
from support import ROOT, close, last, pair

import symerr as se

DATA = ROOT / "tests" / "data"
EXPECTED = json.loads((DATA / "first-unit-rules-expected.json").read_text(encoding="utf-8"))
SAVED = se.loads((DATA / "first-unit-rules.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_result_opens_as_it_was_and_can_be_saved_again(name):
    value, u, unit = EXPECTED[name]
    if name == "mass":  # first order is blind to its steps, so the release's u was that of the 1 ± 0.1 alone
        steps = np.floor(np.random.default_rng(0).normal(2495.5, 1.25, 10**6))
        assert (*pair(SAVED[name]), SAVED[name].unit) == (value, close(np.hypot(steps.std(), u), rel=0.005), unit)
        return
    for result in SAVED[name], se.loads(se.dumps({name: SAVED[name]}))[name]:
        assert pair(result) == close((value, u), rel=1e-12) and result.unit == unit


@pytest.mark.parametrize("name", ["pt100", "heat", "extrapolated", "complement", "motor", "current"])
def test_its_model_is_the_old_one(name):
    value, u, _ = EXPECTED[name]
    assert pair(se.monte_carlo(SAVED[name], trials=20_000)) == close((value, u), rel=0.03)
    assert str(se.derive(SAVED[name]))


@pytest.mark.parametrize(
    "text",
    [
        "t = 100 ± 0.01 degC; 100 [ohm]*(1 + 3.9083e-3 [1/degC]*t)",
        "(5 ± 0.1) [Volt]/2 [kOhm]",
        "(5 ± 0.1) [Min] + 2 [Sec]",
        "2*(5 ± 0.1) [thou]",
    ],
)
def test_a_result_of_todays_rules_is_not_taken_for_an_old_one(text):
    result = last(text)
    again = se.loads(se.dumps({"y": result}))["y"]
    assert (pair(again), again.unit) == (pair(result), result.unit)
