import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from support import close, last, refused

import symerr as se

DIN = {"x": np.arange(1, 11) / 20, "y": [3060, 3522, 3707, 4280, 5058, 5510, 5703, 6205, 7156, 7178]}


def three(found):
    return found.decision, found.detection, found.quantification


def test_the_example_of_din_32645():
    assert three(se.fit("y = a + b*x", DIN).limits(alpha=0.01)) == close((0.0698, 0.1396, 0.212), abs=1e-4)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([-1e-9, 1, 1e9]), st.sampled_from([1e-9, 1, 1e6]))
def test_a_line_against_the_formulas(seed, readings, slope, size):
    generator = np.random.default_rng(seed)
    x = generator.uniform(0, 10, 9) * size
    y = slope * generator.normal(2 + x / size, 0.2)
    line, spread = stats.linregress(x, y), np.sum((x - x.mean()) ** 2)

    def u(at):
        return (
            line.stderr * spread**0.5 / abs(line.slope) * (1 / readings + 1 / 9 + (at - x.mean()) ** 2 / spread) ** 0.5
        )

    t = stats.t(7).isf
    least = optimize.brentq(lambda at: at - 2 * t(0.01) * u(at), 0, 10 * size, xtol=1e-12 * size)
    found = se.fit("y = a + b*x", {"x": x, "y": y}).limits(0.02, 0.1, k=2, readings=readings)
    assert three(found) == close((t(0.02) * u(0), (t(0.02) + t(0.1)) * u(0), least), rel=1e-6)


def test_a_curve_keeps_its_risks():
    """The blank is above the decision limit, and a sample at the detection limit below it, in 5% of experiments."""
    generator, x, wrong = np.random.default_rng(0), np.linspace(0, 10, 30), []

    def curve(x):
        return 1 + 10 * x / (4 + x)

    for _ in range(40):
        fit = se.fit("y = c + V*x/(K + x)", {"x": x, "y": generator.normal(curve(x), 0.2)}, start={"K": 4})
        found = fit.limits()
        critical = fit.predict(x=found.decision).value
        wrong.append([stats.norm.sf(critical, curve(0), 0.2), stats.norm.cdf(critical, curve(found.detection), 0.2)])
    assert np.mean(wrong, axis=0) == close([0.05, 0.05], abs=0.03)


def test_known_uncertainties_and_other_variables():
    x, z = np.arange(8.0), np.arange(8) % 2
    fit = se.fit("y = b*x + c*x*z", {"x": x, "z": z, "y": se.measured(2 * x + x * z, 0.1 + x / 50)})
    assert "all but one of x and z" in refused(fit.limits) and "u_new" in refused(fit.limits, z=1)
    assert fit.limits(z=1, u_new=0.1).decision == close(stats.norm.isf(0.05) * 0.1 / 3)


def test_limits_beyond_the_standards():
    weak = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 1, 2, 2, 4]}).limits()
    assert weak.quantification == math.inf and "never reached" in repr(weak) and "too low for detection" in repr(weak)
    assert "too low" not in repr(se.fit("y = a + b*x", DIN).limits())


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("y = a + b*log(x)", {}, "no value at x = 0"),
        ("y = a", {}, "one column"),
        ("y = a + b*x", {"alpha": 0.95}, "alpha"),
        ("y = a + b*x", {"readings": 0}, "readings"),
        ("y = a + b*x", {"alfa": 0.01}, "alfa"),
    ],
)
def test_refusals(model, options, cause):
    assert cause in refused(se.fit(model, DIN).limits, **options)


def test_at_the_prompt():
    found = last(
        f"c = {DIN['x'].tolist()} mg/L; A = {DIN['y']}; m = fit A = a + b*c; fit A = k*c; limits m, alpha = 1%"
    )
    assert found.unit == "mg/L" and "0.0698 mg/L" in repr(found)


def test_a_fixed_share_through_the_origin_has_no_limits():
    y = np.array([1.1, 2.05, 5.3, 9.8, 20.9, 49])
    fit = se.fit("y = b*x", {"x": [1, 2, 5, 10, 20, 50], "y": se.measured(y, 0.05 * y)})
    with pytest.raises(se.SymerrError, match="a blank has no scatter"):
        fit.limits()
    assert fit.limits(u_new=0.1).decision == close(stats.norm.isf(0.05) * 0.1 / fit.params["b"].value)


def test_counts_with_no_background_have_curries_limit():
    found = se.fit("counts(N) = b*x", {"x": [1, 2, 5, 10], "N": [4, 5, 16, 29]}).limits()
    assert (found.decision, found.detection) == (0, close(stats.norm.isf(0.05) ** 2 / 3))
