import math

import dask.array as da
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


IN_KELVIN = GIVEN + "Tk = 373.15 ± 0.01 K; dT = 100 ± 1 K; R0 = 100 ohm; L = 2 [m]\n"


@pytest.mark.parametrize(
    "text",
    [
        "R0*(1 + A*Tk + B*Tk**2)",
        "R0*Tk*A",
        "x = R0*Tk; x*A",
        "x = Tk**2; B*x",
        "A*(t -> K)",
        "A*373.15 [K]",
        "A*(Tk + dT)",
        "T_cold = 20 K; A*T_cold",
        "Tk/(25 [degC/mV])",
        "1e-3 [1/degF]*Tk",
        "R(x) = R0*(1 + A*x); R(Tk)",
        "x = [10, 300] K; A*mean(x)",
        "derivative(R0*(1 + A*Tk), Tk)",
        "solve R0*(1 + A*s) = 138 [ohm] for s start 300 [K]",
        "x = [300, 320, 340] K; y = [110, 118, 126]; fit y = y0*(1 + A*x)",
    ],
)
def test_a_temperature_in_kelvin_beside_a_coefficient_per_degree(text):
    message = refused(last, IN_KELVIN + text)
    assert "-> deg" in message and "-> Δ°" in message


@pytest.mark.parametrize(
    "text",
    [
        "A*dT",
        "A*L*dT/L",
        "A*(Tk -> degC)",
        "A*(Tk - 273.15 [K])",
        "A*(Tk - 0 [degC])",
        "x = 100 K; A*(x -> Δ°C)",
        "ΔT = 100 K; A*ΔT",
        "T_rise = 100 K; A*T_rise",
        "A*10*10 [K]",
        "Rth = 5 [K/W]; A*(Rth*20 [W])",
    ],
)
def test_a_difference_in_kelvin_beside_a_coefficient_per_degree(text):
    assert last(IN_KELVIN + text).value == close(0.39083)


def test_kelvins_with_no_telling_name_go_by_their_size():
    per_degree, formula = se.measured(2, unit="mV/degC"), se.formula("k*x")
    assert (per_degree * se.measured(73.1, 1, unit="K")).value == close(146.2)
    assert "difference" in refused(lambda: per_degree * se.measured([1, 73.15], 1, unit="K"))
    assert formula(k=per_degree, x="5000 mK").value == close(10) and refused(formula, k=per_degree, x="300 K")
    assert refused(formula.evaluate, k=per_degree, x=se.measured(np.full(100, 300.0), 1, unit="K"))


@pytest.mark.parametrize(
    ("highest", "power", "is_polynomial"),
    [("t**49", 49, True), ("t**50", 50, False), ("t**49*t", 50, True), ("t**49*t*t", 51, False)],
)
def test_the_highest_power_of_a_calibration_polynomial(highest, power, is_polynomial):
    t = np.linspace(0.98, 1.02, 6)
    data = {"t": se.measured(t, unit="degC"), "y": 2 * t ** (power - 1) + 3 * t**power}
    model = f"y = a*t**{power - 2}*t + b*{highest}"
    if is_polynomial:
        assert [each.value for each in se.fit(model, data).params.values()] == close([2, 3], rel=1e-6)
    else:
        assert "-> K" in refused(se.fit, model, data)


def test_kelvins_in_dask_go_by_their_name_alone():
    per_degree, rows = se.measured(2, unit="mV/degC"), da.from_array(np.array([300.0]))
    assert "difference" in refused(lambda: per_degree * se.measured(rows, 1, unit="K"))
    assert (per_degree * se.measured(rows, 1, unit="K", name="dT")).value.compute() == [600]
