"""Results saved under the first rules for units keep their numbers and units."""

import json

import numpy as np
import pytest
from support import ROOT, close, last, pair, refused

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


def test_the_saved_values_show_which_size_a_mil_had():
    saved = se.loads((DATA / "mil-of-6400-to-the-turn.json").read_text(encoding="utf-8"))
    mil, angle = np.pi / 3200, np.pi / 8  # 400 ± 2 mil, at 1000 ± 5 m
    for each in saved, se.loads(se.dumps(saved)):
        assert each["offset"].u == close(np.hypot(5 * np.sin(angle), 1000 * np.cos(angle) * 2 * mil))
        assert pair(each["degrees"]) == close((22.5, 2 * 360 / 6400)) and each["rows"].u == close([2 * mil] * 2)
        assert pair(each["twice"]) == (800, 4) and each["twice"].unit == "mil"
        assert each["a"].to("deg").value == close(22.5)


def test_a_mil_whose_size_nothing_shows_is_refused():
    assert "6,400 or 64,000" in refused(se.loads, (DATA / "mil-of-unknown-size.json").read_text(encoding="utf-8"))
