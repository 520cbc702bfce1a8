import pytest
from support import close, last, refused

import symerr as se
from symerr.units.names import base_of
from symerr.units.vocabulary import TWO_READINGS, known_words


def test_every_word_has_a_symbol_that_reads_back():
    for word in set(known_words()) - set(TWO_READINGS):
        assert base_of(base_of(word).symbol) == base_of(word), word


@pytest.mark.parametrize(
    ("spellings", "unit"),
    [
        ("Volt volts VOLT", "V"),
        ("Bar BAR bars", "bar"),
        ("mBar millibar", "mbar"),
        ("kOhm KOhm kohms kiloohm KΩ", "kΩ"),
        ("MOhm megohm", "MΩ"),
        ("Millimetres millimeter", "mm"),
        ("usec μs us microseconds", "µs"),
        ("Min mins Minutes", "min"),
        ("Celsius degc DegC ºC °c ℃", "°C"),
        ("Degrees Deg º", "°"),
        ("KHz khz", "kHz"),
        ("Kg Kilogram", "kg"),
        ("RPM", "rpm"),
        ("ml Milliliters", "mL"),
        ("Torr", "torr"),
        ("imperial_gallon", "imperial_gal"),
    ],
)
def test_as_people_write_them(spellings, unit):
    assert {se.measured(1, unit=word).unit for word in spellings.split()} == {unit}


@pytest.mark.parametrize(
    "word",
    [
        "cfm",
        "dBi",
        "dBm",
        "Pt",
        "RH",
        "dT",
        "am",
        "PM",
        "at",
        "pt",
        "cp",
        "Gb",
        "Gs",
        "MOHM",
        "pinch",
        "mins2x",
        "R",
        "k",
        "bag",
        "dot",
    ],
)
def test_an_accident_is_no_unit(word):
    assert "not a known unit" in refused(se.measured, 1, unit=word)


@pytest.mark.parametrize("word", [*TWO_READINGS, "a.u."])
def test_a_word_with_two_readings(word):
    assert "two readings" in refused(se.measured, 1, unit=word)


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("998 [kg/m^3]*2 [L]", 1.996, "kg"),
        ("2 [g/cm^3]*3 [mL]", 6, "g"),
        ("2 [M]*3 [mL]", 6, "mmol"),
        ("(2 [Hz]*4 [S])**-1", 0.125, "H"),
        ("1/(2 [kHz]*4 [uF])", 0.125, "kΩ"),
        ("6 [V]/2 [kohm]", 3, "mA"),
        ("2 [kohm]*3 [uF]", 6, "ms"),
        ("1/(2 [ohm]*4 [F])", 0.125, "s⁻¹"),
        ("1/4 [kHz]", 0.25, "ms"),
        ("sqrt(8 [N/m]/2 [kg])", 2, "s⁻¹"),
        ("sqrt(4 [mH]*0.1 [uF])", 2e-5, "s"),
        ("sqrt(8 [J]/2 [kg])", 2, "m/s"),
        ("sqrt(8 [H]/2 [F])", 2, "Ω"),
        ("3 [m]*2 [Hz]*2 [s]", 12, "m"),
        ("6 [m/s]/2 [m]", 3, "s⁻¹"),
        ("6 [L]/2 [km]", 3, "L/km"),
        ("6 [Hz]/2 [s]", 3, "Hz/s"),
        ("2 [kW]*3 [h]", 6, "kW·h"),
        ("2 [N]*3 [m]", 6, "N·m"),
        ("2 [kN]*3 [mm]", 6, "kN·mm"),
        ("2 [mm]*3 [kHz]", 6, "m/s"),
        ("(2 [J*s])**2/(1 [kg]*(1 [nm])**2)", 4e18, "J"),
        ("2 [g]*3 [cm/s^2]", 6, "g·cm/s²"),
        ("600 [rpm]*2 [s]", 20, "turn"),
        ("600 [rpm]/1 [turn]", 600, "min⁻¹"),
        ("600 [rpm]/2 [s]", 300, "rpm/s"),
        ("2*938 [MeV/c^2]", 1876, "MeV/c²"),
    ],
)
def test_products_are_tidied(text, value, unit):
    result = last(text)
    assert (result.value, result.unit) == (close(value), unit)


def test_a_product_is_suggested_only_where_one_could_be_meant():
    for text in ("x = 2 foo", "x = 2 ± 0.1 foo", "x = 2 ± 0.1 m foo"):
        assert "write *foo" in refused(se.Session().run, text)
    elsewhere = [refused(se.Session().run, text) for text in ("2 m -> foo", "2 [foo]", "2 ± 0.1 [foo]")]
    for message in [*elsewhere, refused(se.measured, 2, unit="foo"), refused(se.measured(2).to, "foo")]:
        assert "foo is not a known unit" in message and "multiply" not in message


@pytest.mark.parametrize("text", ["ms^-1", "ms-2", "ms⁻²", "kg ms**-2", "ms^(-1)"])
def test_metres_per_second_or_per_millisecond(text):
    assert "m/s" in (message := refused(se.measured, 1, unit=text)) and "1/ms" in message


@pytest.mark.parametrize("text", ["1/ms", "1/ms²", "1/(ms·V)"])
def test_a_rate_per_millisecond_reads_back(text):
    rate = se.measured(2, 0.1, unit=text)
    assert rate.unit == text and rate.to(rate.unit).value == 2 and se.loads(se.dumps({"k": rate}))["k"].unit == text
    assert "ms" in rate.format(style="latex") and "milli" in rate.format(style="siunitx").replace("ms", "milli")
