import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import close, last, pair, refused

import symerr as se

GIVEN = """t = 100 ± 0.01 degC; T = 30 ± 0.1 degC; T0 = 20 ± 0.1 degC; F = 50 ± 0.18 degF
A = 3.9083e-3 [1/degC]; B = -5.775e-7 [1/degC^2]; m1 = 1 kg; m2 = 3000 g; c = 4186 J/(kg*K); w = 0.25
"""


@pytest.mark.parametrize(
    ("text", "expected", "unit"),
    [
        ("100 [ohm]*(1 + A*t + B*t**2)", (138.5055, 0.0037928), "Ω"),  # IEC 60751
        ("100 [ohm]*(1 + t*(A + t*B))", (138.5055, 0.0037928), "Ω"),
        ("100 [ohm]*(1 + t*A + t*t*B)", (138.5055, 0.0037928), "Ω"),
        ("m1*T*4186 [J/(kg*degC)]", (125580, 418.6), "J"),
        ("T/(25 [degC/mV])", (1.2, 0.004), "mV"),
        ("m1*c*(T - T0)", (41860, 418.6 * 2**0.5), "J"),
        ("m1*c*T - m1*c*T0", (41860, 418.6 * 2**0.5), "J"),
        ("2*T - T0", (40, 0.05**0.5), "°C"),
        ("-T0 + T", (10, 0.02**0.5), "Δ°C"),
        ("(T + F)/2", (20, 0.005**0.5), "°C"),
        ("T + T0 - F", (40, 0.03**0.5), "°C"),
        ("w*T + (1 - w)*T0", (22.5, math.hypot(0.025, 0.075)), "°C"),
        ("(m1*T + m2*T0)/(m1 + m2)", (22.5, math.hypot(0.025, 0.075)), "°C"),
        ("(m1*c*T + m2*c*T0)/(m1*c + m2*c) -> K", (295.65, math.hypot(0.025, 0.075)), "K"),
        ("k = 2 [J/degC]; (k*T + 3*k*T0)/(4*k) -> K", (295.65, math.hypot(0.025, 0.075)), "K"),
        ("2*(T -> K) - T0 -> K -> degC", (40, 0.05**0.5), "°C"),
    ],
)
def test_a_reading_that_has_one_meaning(text, expected, unit):
    result = last(GIVEN + text)
    assert pair(result) == close(expected) and result.unit == unit


def test_the_platinum_thermometer_below_zero():
    text = "s = -100 degC; 100 [ohm]*(1 + A*s + B*s**2 - 4.183e-12 [1/degC^4]*(s - 100 [degC])*s**3)"
    assert last(GIVEN + text).value == close(60.2558, abs=5e-5)  # IEC 60751


PRODUCTS = """m1*c*T 2*T T/2 -T T**2 A*T**2 A*F 1/T T/T0 (T-T0)/T T/(T-T0) sqrt(T) abs(T) hypot(T,T0) exp(-300[K]/T)
w*T+w*T0 (T+300[K])/2 0.5*T+0.5*F 0.5*T+0.5*(T0->K) sin(T/1[K]) 2**(T/1[K]) max(2*T,T0) 2*T->K"""


@pytest.mark.parametrize("text", PRODUCTS.split())
def test_any_other_product_is_refused_with_both_spellings(text):
    message = refused(last, f"{GIVEN}y = {text}")
    assert "-> K)" in message and "Δ°" in message


@pytest.mark.parametrize("text", ["sum([10, 20] [degC])", "T + T0", "2*(T -> K) - T0 -> degC"])
def test_sums_with_two_readings(text):
    assert "difference" in refused(last, GIVEN + text)


def test_operators_follow_the_same_rules():
    t = se.measured([10.0, 30.0], 0.1, unit="degC")
    assert list((se.measured(2, unit="mV/degC") * t).value) == [20, 60]
    assert 'to("K")' in refused(lambda: 2 * t)
    mean = np.average(t, weights=np.array([3, 1]))
    assert (mean.value, mean.unit) == (close(15), "°C")


@given(st.floats(-2, 3), st.sampled_from(["degC", "degF"]))
def test_a_weighted_mean_is_the_same_on_every_scale(weight, scale):
    a, b = se.measured(300, 1, unit="K").to(scale), se.measured(280, 1, unit="K").to(scale)
    result = se.formula("w*a + (1 - w)*b")(w=weight, a=a, b=b).to("K")
    assert pair(result) == close((280 + 20 * weight, math.hypot(weight, 1 - weight)))


def test_a_derivation_puts_in_the_reading():
    text = str(se.derive(last(GIVEN + "R = 100 [ohm]*(1 + A*t + B*t**2)")))
    assert "138.5055" in text and "373" not in text
    root = last(GIVEN + "R = 138.5055 ± 0.001 ohm; solve 100 [ohm]*(1 + A*s + B*s**2) = R for s start 20 [degC]")
    assert (root.value, root.unit) == (close(100), "°C") and "373" not in str(se.derive(root))


TEMPERATURES = np.array([0.0, 20, 50, 80, 100])


def test_a_calibration_polynomial_is_fitted_per_degree():
    resistance = 100 * (1 + 3.9083e-3 * TEMPERATURES - 5.775e-7 * TEMPERATURES**2)
    data = {"t": se.measured(TEMPERATURES, unit="degC"), "R": se.measured(resistance, 0.001, unit="ohm")}
    fit = se.fit("R = R0*(1 + A*t + B*t**2)", data)
    assert [each.value for each in fit.params.values()] == close([100, 3.9083e-3, -5.775e-7], rel=1e-6)
    assert [each.unit for each in fit.params.values()] == ["Ω", "°C⁻¹", "°C⁻²"]
    assert fit.predict(t="373.15 K").value == close(138.5055) and "counts from 0 °C" in str(fit)
    assert str(se.derive(fit.calibrate([120.0])))


def test_one_thermometer_is_fitted_against_another():
    data = {"t": se.measured(TEMPERATURES, unit="degC"), "true": se.measured(1 + 0.9 * TEMPERATURES, 0.1, unit="degC")}
    fit = se.fit("true = a + b*t", data)
    assert [(each.value, each.unit) for each in fit.params.values()] == [(close(1), "°C"), (close(0.9), "")]
    assert fit.calibrate([46.0]).value == close(50) and str(se.derive(fit.calibrate([46.0])))


@pytest.mark.parametrize(
    "model", ["y = a*exp(-E/T)", "y = a*T**4", "y = a + b*T**4", "y = a*T", "y = a + b*log(T)", "y = a + b*T*2 [1/K]"]
)
def test_a_law_that_could_mean_kelvin_is_not_fitted(model):
    data = {"T": se.measured(TEMPERATURES + 1, unit="degC"), "y": np.array([1, 2, 3, 4.2, 5])}
    assert "-> K" in refused(se.fit, model, data)
    assert se.fit(model.replace("T", "(T -> K)"), data).params
