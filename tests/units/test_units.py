import contextlib
import math

import pint
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import close, pair, refused, session

import symerr as se
from symerr.units.names import EVERYDAY, PREFIXES, UNPREFIXED, ask_pint, everyday

REGISTRY = pint.UnitRegistry()


def test_the_everyday_units_are_pints():
    for name in (prefix + stem for prefix in PREFIXES for stem in EVERYDAY):
        assert everyday(name) == ask_pint(name)
    assert {name: ask_pint(name) for name in UNPREFIXED} == UNPREFIXED


@pytest.mark.parametrize(
    ("text", "expected", "unit"),
    [
        ("1 [m] + (50 ± 4) [cm]", (1.5, 0.04), "m"),
        ("5 [m] ± 2 [cm]", (5, 0.02), "m"),
        ("(2 ± 0.1) [m] * 50 [cm]", (1, 0.05), "m²"),
        ("(6 ± 0.3) [V] / 2 [A]", (3, 0.15), "Ω"),
        ("(3 ± 0.1) [m] / 1 [km]", (0.003, 0.0001), ""),
        ("200 * (5 ± 1) [%] -> 1", (10, 2), ""),
        ("2 [m] * (90 ± 1) [deg]", (math.pi, math.pi / 90), "m"),
        ("asin(0.5) -> deg", (30, 0), "°"),
        ("sqrt((4 ± 0.4) [m^2/Hz])", (2, 0.1), "m/Hz^(1/2)"),
        ("12 ± 1 Nm -> J", (12, 1), "J"),
        ("3 ± 1 m s-1 -> km/h", (10.8, 3.6), "km/h"),
        ("1 ± 0.1 G -> uT", (100, 10), "µT"),
        ("35 ± 0.5 deg C -> degF", (95, 0.9), "°F"),
        ("-5 [degC] -> K", (268.15, 0), "K"),
        ("(30 ± 0.5) [degC] - 20 [degC] -> degF", (18, 0.9), "Δ°F"),
        ("300 [K] - 290 [K] -> degC", (10, 0), "Δ°C"),
        ("20 [degC] + 5 [K]", (25, 0), "°C"),
        ("2 [J/K] * ((25 ± 0.5) [degC] -> K)", (596.3, 1), "J"),
        ("0.5 [degC/s] * 10 [s] + 20 [degC]", (25, 0), "°C"),
        ("mean([10, 20] [degC])", (15, 0), "°C"),
        ("(20 [degC] + 30 [degC])/2 -> degC", (25, 0), "°C"),
        ("3000[rpm]/1[turn] -> Hz", (50, 0), "Hz"),
        ("1[kNm^-2] -> Pa", (1000, 0), "Pa"),
        ("10 [V] ± 20 [ppm]", (10, 2e-4), "V"),
        ("2 [ms]/1 [kohm]", (2, 0), "µF"),
        ("max(2 [m], 0, 3 [ft])", (2, 0), "m"),
    ],
)
def test_arithmetic(text, expected, unit):
    result = session(f"y = {text}")["y"]
    assert pair(result) == close(expected) and result.unit == unit


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a = 1 m; b = 2 s; y = 2*(a + b)", "a (m) and b (s)"),
        ("a = 1 m; y = exp(a)", "plain number"),
        ("a = 1 m; n = 2 ± 0.1; y = a**n", "exact"),
        ("y = 1 ± 0.1 m -> s", "cannot convert"),
        ("y = 1 ± 0.1 J/kg K", "ambiguous"),
        ("y = 1 ± 0.1 m**9**9**9", "cannot read"),
        ("y = 1 ± 0.1 metr", "did you mean"),
        ("y = 60 ± 1 rpm -> Hz", "2π"),
        ("y = 3000 min^-1 -> rpm", "2π"),
        ("y = 20[°C] + rectangular(0, 0.2) [degC]", "Δ°C"),
        ("y = 20 [degC] - 5 [K] -> degC", "a temperature or a difference"),
        ("y = 1 [m] ± 0.1 [s]", "uncertainty is in s"),
    ],
)
def test_refusal(text, words):
    assert words in refused(session, text)


@pytest.mark.parametrize("unit", ["dB", "Np", "octave", "decade"])
def test_a_logarithmic_unit_adds_and_converts_to_nothing(unit):
    level = se.measured(3, 0.3, unit=unit) + se.measured(4, 0.4, unit=unit)
    assert pair(level) == close((7, 0.5)) and refused(level.to, "%")


def test_an_exact_name_may_be_an_exponent():
    assert session("n = 3; a = 2 ± 0.1 cm; y = a**n")["y"].unit == "cm³"


@given(
    st.sampled_from(["m", "mm", "ft", "inch"]),
    st.sampled_from(["m", "km", "mile"]),
    st.sampled_from(["s", "ms", "hour"]),
    st.sampled_from(["K", "degC", "degF"]),
    st.sampled_from(["rad", "deg", "arcmin"]),
)
def test_results_do_not_depend_on_the_units_chosen(length, other_length, time, temperature, angle):
    def stated(value, u, si, unit):
        low, high = (REGISTRY.Quantity(each, si).m_as(unit) for each in (value, value + u))
        return se.measured(low, high - low, unit=unit)

    f = se.formula("y = (a + b)*sin(phi)*sqrt(a*b)/t**2 * exp(-300 [K]/(T -> K))")
    si = {"a": (2, 0.02, "m"), "b": (3, 0.05, "m"), "phi": (0.5, 0.01, "rad"), "t": (4, 0.1, "s"), "T": (310, 2, "K")}
    chosen = dict(zip(si, (length, other_length, angle, time, temperature)))
    result = f(**{name: stated(*si[name], chosen[name]) for name in si}).to("J/kg")
    plain = se.formula(f.text.replace(" [K]", "").replace(" -> K", ""))(
        **{name: given[:2] for name, given in si.items()}
    )
    assert pair(result) == close(pair(plain))
    assert se.second_order(result).u == close(se.second_order(plain).u)
    for row in se.budget(result).rows:
        slope = se.measured(row.sensitivity, unit=row.sensitivity_unit) * se.measured(
            row.u, unit=row.unit.replace("°C", "Δ°C").replace("°F", "Δ°F")
        )
        assert abs(slope.to(result.unit).value) == close(row.contribution)


@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    "m",
                    "s",
                    "kg",
                    "K",
                    "°C",
                    "°",
                    "%",
                    "µ",
                    "Ω",
                    "dB",
                    "1",
                    "2",
                    "-1",
                    "0.5",
                    "²",
                    "⁻",
                    "^",
                    "**",
                    "/",
                    "*",
                    "(",
                    ")",
                    "Δ",
                    "e_0",
                    "999",
                ],
                " ",
            ]
        ),
        max_size=7,
    )
)
@example(["m", "*", "m", "999"])
def test_any_unit_text_reads_back_or_is_refused(parts):
    with contextlib.suppress(se.SymerrError):
        quantity = se.measured(1, 0.1, unit="".join(parts))
        try:
            assert se.measured(1, 0.1, unit=quantity.unit).unit == quantity.unit
        except se.SymerrError as error:
            raise AssertionError(quantity.unit) from error
