import math

import numpy as np
import pytest
from support import close, last, refused

import symerr as se

X = "x = 30 ± 1 deg; "


@pytest.mark.parametrize(
    "text",
    [
        "90 - x",
        "x + 0.5",
        "max(x, 45)",
        "a = 90; a - x",
        "a = 60 ± 1; sin(2*a + x)",
        "degrees(asin(0.3)) - x",
        "asin(0.3)*180/pi - x",
        "[x, 45]",
        "x/1 [deg] + x",
        "a = [10, 20]; a[0] + x",
    ],
)
def test_a_bare_number_beside_degrees(text):
    assert "could be in deg or rad" in refused(last, X + text)


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        ("90° - x", 60),
        ("pi/2 - x", 60),
        ("a = asin(0.3); 2*a + x", 30 + 2 * math.degrees(math.asin(0.3))),
        ("s = 0.5 ± 0.01; a = asin(s); a + x", 60),
        ("2*pi*50 [Hz]*5 [ms] + x", 120),
        ("1 [m]/2 [m] + x", 30 + math.degrees(0.5)),
        ("max(x, 0)", 30),
        ("1 + 0.5 [rad]", math.degrees(1.5)),
    ],
)
def test_radians_beside_degrees(text, degrees):
    assert last(f"{X}{text} -> deg").value == close(degrees)


def test_operators_on_degrees():
    x = se.measured(30, 1, unit="deg")
    assert "deg or rad" in refused(lambda: 90 - x) and "deg or rad" in refused(lambda: x > 45)
    assert x > 0 and (np.pi / 2 - x).value == close(np.pi / 3)
    assert (2 * np.arcsin(se.measured(0.5, 0.01)) - x).to("deg").value == close(30)


@pytest.mark.parametrize(("factor", "is_radians"), [(49, True), (50, False)])
def test_a_large_multiple_of_radians_could_be_degrees(factor, is_radians):
    text = f"{X}{factor}*asin(0.01) + x"
    assert last(text).value > 1 if is_radians else "deg or rad" in refused(last, text)


def test_what_is_given_to_a_column_in_degrees():
    angles = np.linspace(0, 80, 9)
    data = {"t": se.measured(angles, unit="deg"), "y": se.measured(3 * np.cos(np.radians(angles)), 0.01)}
    fit, arcsine = se.fit("y = A*cos(t)", data), np.arcsin(se.measured(0.5, 0.001))
    for angle in (30, (30, 1), "30°", arcsine, np.degrees(arcsine), np.pi / 6, "pi/6", "atan(3**-0.5)"):
        assert fit.predict(t=angle).value == close(3 * 0.75**0.5)
    assert "deg or rad" in refused(fit.predict, t=arcsine * 57.2958)
    assert "deg or rad" in refused(se.fit, "y = A*sin(90 - t)", data)
    assert "deg or rad" in refused(se.fit, "y = A*sin(right - t)", data | {"right": 90})


@pytest.mark.parametrize(
    "text",
    [
        "600 [rpm/V] -> Hz/V",
        "5 [rad/(s*T)] -> MHz/T",
        "5 [Hz/V] + 5 [rad/(s*V)]",
        "50 [Hz]/600 [rpm] -> 1",
        "2*pi*3000 [rpm]*2 [N*m] -> W",
        "2 [mm]*3 [turn] -> mm",
        'constant("h")*5 [rad/s] -> J',
        'constant("proton gyromag. ratio") -> MHz/T',
        'constant("electron gyromag. ratio")*1 [T] -> GHz',
    ],
)
def test_no_two_pi_is_gained_or_lost(text):
    assert "2π" in refused(last, text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("600 [rpm/V]/1 [turn] -> Hz/V", 10),
        ("(3000 [rpm] -> rad/s)*2 [N*m] -> W", 200 * math.pi),
        ("sin(15 [rpm]*1 [s])", 1),
        ("pi -> turn", 0.5),
        ("1 [deg/Hz] -> rad/kHz", 1000 * math.pi / 180),
        ("1 [J/m^2] -> W/(m^2*sr*Hz)", 1),
        ('constant("proton gyromag. ratio")/1 [turn] -> MHz/T', 42.577478),  # CODATA
    ],
)
def test_what_counts_cycles_plainly(text, value):
    assert last(text).value == close(value, rel=1e-7)


def test_a_float_is_a_multiple_of_pi_only_where_its_digits_can_show_it():
    x = se.measured(30, 1, unit="deg")
    assert (318 * np.pi + x).value == close(318 * np.pi + np.pi / 6)
    assert "deg or rad" in refused(lambda: 319 * np.pi + x) and "deg or rad" in refused(lambda: 3.14159 + x)


QUANTUM = """E = 1 ± 0.01 eV; hbar = constant("hbar"); h = constant("h"); c = constant("c"); me = constant("m_e")
gamma_p = constant("proton gyromag. ratio"); f = 5 ± 0.1 THz; w = 5 ± 0.1 rad/s; r = 2 [m]; B = 1 [T]
"""
HERTZ_PER_EV, EV_SECONDS = 2.417989242e14, 6.582119569e-16  # CODATA


@pytest.mark.parametrize(
    "text",
    [
        "E/hbar -> Hz",
        "1/hbar*E -> THz",
        "me*c**2/hbar -> Hz",
        "E/(hbar -> eV*s) -> Hz",
        'E/constant("reduced Planck constant in eV s") -> Hz',
        'c/constant("reduced Compton wavelength") -> Hz',
        'constant("mu_B")*B/hbar -> GHz',
        'gamma_p*constant("mu_0")*5 [A/m] -> Hz',
        "hbar/(me*r**2) -> Hz",
        "hbar**2/(me*r**2)/hbar -> Hz",
        "h*f/hbar -> Hz",
        "hbar/E -> 1/Hz",
        "hbar*f -> eV",
        "E/h -> rad/s",
        "w*r/3 [m] -> Hz",
        "5 [1/s] + w -> Hz",
        "5 [Hz] + E/hbar",
        "sqrt((E/hbar)**2 + 4 [1/s^2]) -> Hz",
        "mean([1, 2] [eV]/hbar) -> Hz",
        "2*pi*3000 [rpm] -> rad/s",
    ],
)
def test_radians_that_a_unit_does_not_show(text):
    assert "2π" in refused(last, QUANTUM + text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("E/h -> Hz", HERTZ_PER_EV),
        ("E/hbar -> rad/s", 1 / EV_SECONDS),
        ("E/hbar -> rpm", 60 * HERTZ_PER_EV),
        ("E/hbar -> 1/s -> Hz", 1 / EV_SECONDS),
        ("E/(2*pi*hbar) -> Hz", HERTZ_PER_EV),
        ("1/(2*pi)*(E/hbar) -> Hz", HERTZ_PER_EV),
        ("E/hbar/1 [turn] -> Hz", HERTZ_PER_EV),
        ("hbar/E -> s", EV_SECONDS),
        ("hbar*w -> eV", 5 * EV_SECONDS),
        ("hbar*5 [1/s] -> eV", 5 * EV_SECONDS),
        ("h/(2*pi)*w -> eV", 5 * EV_SECONDS),
        ("omega = 2*pi*f; hbar*omega -> eV", 5e12 / HERTZ_PER_EV),
        ("hbar*f*2*pi -> eV", 5e12 / HERTZ_PER_EV),
        ("2*pi*f -> rad/s", 1e13 * math.pi),
        ("2*pi*f*1 [nH] -> kohm", 10 * math.pi),
        ("X = 2*pi*f*1 [nH]; X/(2*pi*2 [nH]) -> THz", 2.5),
        ("v = 2*pi*f*r; v/f -> m", 4 * math.pi),
        ("pi/2*f -> THz", 2.5 * math.pi),
        ("w/(2*pi) -> Hz", 2.5 / math.pi),
        ("h/hbar", 2 * math.pi),
        ("gamma_p*hbar*B/h -> MHz", 42.577478),
        ("3 [m/s]/(r*0.5 [rad]) -> Hz", 3),
    ],
)
def test_what_has_its_two_pi_in_place(text, value):
    assert last(QUANTUM + text).value == close(value, rel=1e-7)


def test_implied_radians_are_not_shown():
    units = [last(QUANTUM + text).unit for text in ("hbar", "hbar**2/(me*r**2)", "hbar/(me*c)", "w*r", "hbar*w")]
    assert units == ["J·s", "J", "m", "m/s", "J"]
