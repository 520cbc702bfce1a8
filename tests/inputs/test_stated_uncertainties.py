import numpy as np
import pytest
from scipy import stats
from support import close, last, pair, refused

import symerr as se

DIVISORS = {"measured": 1, "lognormal": 1, "rectangular": 3**0.5, "triangular": 6**0.5, "arcsine": 2**0.5}
DIVISORS |= {"resolution": 12**0.5, "certificate": 2}


@pytest.mark.parametrize("name", DIVISORS)
@pytest.mark.parametrize(
    ("width", "unit", "widths"),
    [
        ("2 [%]", "", [1, 4]),
        ("2 [%]", "V", [1, 4]),
        ("2 [%]", "deg", [1, 4]),
        ("2 [%]", "ppm", [1, 4]),
        ("2 [%]", "%", [2, 2]),
        ("20 [ppm]", "", [0.001, 0.004]),
        ("20 [ppm]", "deg", [0.001, 0.004]),
        ("20 [ppm]", "ppm", [20, 20]),
        ("20 [ppb]", "ppm", [0.02, 0.02]),
        ("20 [uV/V]", "V", [0.001, 0.004]),
    ],
)
def test_every_constructor_reads_a_share_alike(name, width, unit, widths):
    options, option = ({"k": 2}, ", k = 2") if name == "certificate" else ({}, "")
    us, after = np.array(widths) / DIVISORS[name], f" [{unit}]" if unit else ""
    columns = [
        getattr(se, name)([50, 200], width, unit=unit, **options),
        getattr(se, name)([50, 200], [width, width], unit=unit, **options),
        last(f"{name}([50, 200], {width}{option}){after}"),
        last(f"{name}([50, 200]{after}, {width}{option})"),
    ]
    for column in columns:
        assert list(column.value) == [50, 200] and column.u == close(us) and column.unit == unit.replace("deg", "°")
    assert pair(last(f"{name}(50, {width}{option}){after}")) == close((50, us[0]))


@pytest.mark.parametrize(
    ("text", "expected", "unit"),
    [
        ("50 ± 2%", (50, 1), ""),
        ("50 ± 2 [%]", (50, 1), ""),
        ("-50 ± 2 [percent]", (-50, 1), ""),
        ("r = 2%; 50 ± r", (50, 1), ""),
        ("50% ± 2%", (50, 2), "%"),
        ("p = 50%; p ± 2%", (50, 2), "%"),
        ("(5 ± 2%)e3", (5000, 100), ""),
        ("50 ± 2% ± 0 [mm]", (50, 1), "mm"),
        ("400 ± 20 ppm", (400, 20), "ppm"),
        ("400 ± 20 [ppm]", (400, 20), "ppm"),
        ("4.1 ± 4 [ppm]", (4.1, 4), "ppm"),
        ("k = 0.5; k ± 20 [ppm]", (0.5, 1e-5), ""),
        ("5 ± 0.2 [mg/kg]", (5, 0.2), "mg/kg"),
    ],
)
def test_the_sign(text, expected, unit):
    result = last(text)
    assert pair(result) == close(expected) and result.unit == unit


@pytest.mark.parametrize("value", [1, 4])
def test_a_factor_with_ppm_after_it_has_two_readings(value):
    assert "share" in refused(last, f"{value} ± 4 [ppm]")


def test_a_share_in_a_pair_and_of_a_new_observation():
    assert pair(se.formula("2*x")(x=(50, "2%"))) == close((100, 2))
    fit = se.fit("y = b*x", {"x": [1, 2, 3], "y": se.measured([10, 20, 30], 1e-9)})
    assert pair(fit.predict_new(x=2, u_new="5%")) == close((20, 1))


@pytest.mark.parametrize(
    "text",
    ["5 +0.2 -0.1", "5 -0.1 +0.2", "-5 +0.2-0.1", "5 +0.2/-0.1", "5 -0.1/+0.2", "5 +2% -1%", "2*(5 +0.2 −0.1) [mm]"],
)
def test_an_asymmetric_uncertainty_is_no_sum(text):
    assert "write asymmetric(" in refused(last, f"x = {text}")


def test_a_sum_is_a_sum_except_where_a_measurement_is_expected():
    assert [last(text).value for text in ("5 + 2 - 1", "5+2-1", "5 +2 +1", "5 + 2/1")] == [6, 6, 8, 7]
    assert se.measured("5+0.2-0.1").value == 5 and "asymmetric" in refused(se.measured, "pi+0.2-0.1")


@pytest.mark.parametrize("dof", [1.5, 2.9, 7, 16.7])
def test_a_stated_interval_is_the_one_that_is_printed_and_drawn(dof):
    x = se.certificate(10, 1, p=0.95, dof=dof)
    assert x.u == close(1 / stats.t.ppf(0.975, dof))
    assert x.interval() == close((9, 11)) and (2 * x).interval() == close((18, 22))
    assert se.certificate([10, 20], 1, p=0.95, dof=dof).expanded() == close([1, 1])
    assert "10.0 ± 1.0" in x.render(expanded=True) and "10.0 ± 1.0" in x.format(style="expanded")
    assert se.monte_carlo(x).interval() == close((9, 11), abs=0.03)


def test_an_effective_dof_is_still_truncated():
    total = se.measured(0, 1, dof=2.5) + se.measured(0, 0.7)
    assert total.dof == close(2.5 * 1.49**2) and total.coverage_factor() == close(stats.t.ppf(0.975, 5))
