"""Format specifications, against the uncertainties package."""

import re

import numpy as np
import pytest
from support import close, last, pair, refused
from uncertainties import ufloat

import symerr as se

PAIRS = [(0.01234, 0.00056), (-1234.5678, 2.345), (3.14159, 0.0996), (6.0221e23, 3.3e19), (0.2, 31.0), (9.9996, 0.012)]
SPECS = ".1uf +.1uf .2ue .3uE .1u% .2ufS .2ueS .1u%S .2ueP .2ufp .3f +.2f .2e .4g .3 .1% ,.2uf .2eS"


def spelt_alike(text):
    """The two packages differ in their sign for ±, in spaces, and in the padding of exponents."""
    return re.sub(r"(?<=[eE])\+?(-?)0?(?=\d)", r"\1", text.replace("+/-", "±").replace(" ", ""))


@pytest.mark.parametrize("spec", SPECS.split())
def test_as_in_uncertainties(spec):
    for value, u in PAIRS:
        is_whole = ".1u" in spec and u * (100 if "%" in spec else 1) > 9.5  # that package never rounds the units place
        if "e" in spec.lower() or not (value > 1e20 or is_whole):
            expected = spelt_alike(format(ufloat(value, u), spec))
            if "S" in spec:  # where u rounds to nothing, that package writes (0.00)
                expected = re.sub(r"\(0\.0+\)", "(0)", expected)
            assert spelt_alike(format(se.measured(value, u), spec)) == expected


def test_units_arrays_and_padding():
    g = se.measured(9.8104, 0.0531, unit="m/s^2")
    assert f"{g}" == str(g) and f"{g:.1up}" == "(9.81 ± 0.05) m/s²" and f"{g:>+20.1u}" == "   +9.81 ± 0.05 m/s²"
    assert f"{g:.2uL}" == g.format(style="latex") and f"{g: .1uS}" == " 9.81(5) m/s²"
    assert f"{se.measured([1, np.nan], 0.25):.1f}".startswith("[1.0 ± 0.2, nan")
    assert f"{se.measured(50, 2, unit='%'):.1u%}" == f"{se.measured(0.5, 0.02):.1u%}" == "(50 ± 2) %"
    assert f"{se.measured(1234, 56):.1uf}" == "1230 ± 60"
    assert "cannot convert" in refused(format, g, ".1u%")
    assert "cannot format" in refused(format, g, "d") and "digits" in refused(format, g, ".0u")


@pytest.mark.parametrize(
    ("value", "u", "text"),
    [
        (0.01234, 0.00056, "(12.34 ± 0.56)e-3"),
        (47_120, 230, "(47.12 ± 0.23)e3"),
        (999.96, 1.2, "(1.0000 ± 0.0012)e3"),
        (123.4, 1.2, "123.4 ± 1.2"),
        (-4.7e-7, 1.2e-7, "(-470 ± 120)e-9"),
    ],
)
def test_engineering(value, u, text):
    assert se.measured(value, u).format(style="engineering") == text
    assert pair(last(text)) == close((value, u), 1e-3)
