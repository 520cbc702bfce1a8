"""No format specification or style changes a number."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import refused

import symerr as se


@pytest.mark.parametrize("spec", ["012", "0<12", "1>12", "-^20.1u", "012.3f", "e<12", ".>12", "%<12"])
def test_padding_that_reads_as_a_number_is_refused(spec):
    assert "part of the number" in refused(format, se.measured(120, 30), spec)


def test_other_padding():
    assert (f"{se.measured(120, 30):>10}", f"{se.measured(120, 30):*<10}") == ("  120 ± 30", "120 ± 30**")


def test_siunitx_expands_and_says_so():
    length = se.measured(9.81, 0.05, unit="m", dof=9)
    assert length.format(style="siunitx", k=2).startswith(r"\qty{9.81 \pm 0.10}{m}\ensuremath{")
    expanded = length.format(style="siunitx", expanded=True)
    assert r"9.81 \pm 0.11" in expanded and "2.26" in expanded


def test_a_u_beside_a_percentage_has_one_reading():
    share = se.measured(50, 2, unit="%")
    assert f"{share:.1f}" == share.format(style="relative") == "(50.0 ± 2.0) %"


def test_units_keep_their_meaning_in_ascii():
    assert se.measured(5, 1, unit="angstrom").format(1, ascii=True) == "5 +/- 1 angstrom"


def test_decimal_commas_do_not_separate_rows():
    assert se.measured([1, 2], 0.1).format(1, decimal_comma=True) == "[1,0 ± 0,1; 2,0 ± 0,1]"


@given(
    st.floats(-1e12, 1e12).filter(lambda value: abs(value) > 1e-12),
    st.floats(1e-9, 30),
    st.sampled_from(["", "m/s", "%"]),
    st.sampled_from(["plain", "concise", "scientific"]),
    st.sampled_from([None, 2]),
    st.booleans(),
)
def test_what_is_printed_reads_back(value, share, unit, style, k, ascii):
    u = abs(value) * share
    text = se.measured(value, u, unit=unit).format(style=style, k=k, ascii=ascii)
    back = se.Session().run(text.removesuffix(" (k = 2)"))[-1]
    assert back.unit == unit and abs(back.value - value) < 0.06 * u * (k or 1)
    assert back.u == pytest.approx(u * (k or 1), rel=0.06, abs=0)
