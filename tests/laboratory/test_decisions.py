import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import close, last, refused

import symerr as se
from symerr.laboratory import probability


def test_normal_rows_with_limits_of_their_own():
    values, us, limits = np.array([0.2, 0.9, np.nan, 5, 1]), np.array([0.1, 0.2, 1, 0.3, 0]), np.array([1, 1, 1, 2, 1])
    found = se.conformity(se.measured(values, us, unit="V"), -limits, se.measured(1000 * limits, unit="mV"), 1, k=2)
    right = stats.norm.cdf(limits[:4], values[:4], us[:4]) - stats.norm.cdf(-limits[:4], values[:4], us[:4])
    np.testing.assert_allclose(found.probability, [*right, 1], rtol=1e-9)
    assert list(found.accepted) == [True, False, False, False, True] and "missing" in found.render()
    assert found.acceptance[1][:2] == close([0.8, 0.6]) and len(found.to_frame()) == 5


def test_far_tails_keep_their_digits():
    for limits in ((10, 11), (-11, -10)):
        assert se.conformity(se.measured(0, 1), *limits).probability == close(stats.norm.sf(10) - stats.norm.sf(11))


def test_few_readings_give_t():
    assert last("x = readings([1, 2, 3]); conformity x, high = 3").probability == close(stats.t.cdf(3**0.5, 2))
    found = se.conformity(se.readings([1.0, 2, 3, 0, 2], by=list("aaabb")), high=3, guard=1)
    assert found.probability == close([stats.t.cdf(3**0.5, 2), stats.t.cdf(2, 1)])
    assert found.acceptance[1] == close(3 - stats.t.ppf(0.975, [2, 1]) * [3**-0.5, 1])


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("rectangular(0, 1), high = 1.1", 1),
        ("rectangular(0, 1) + rectangular(0, 1), -1, 1.5", 1 - 1 / 8 - 1 / 32),
        ("(0 ± 1)**2, high = 1", stats.chi2.cdf(1, 1)),
        ("exp(0 ± 0.3), low = 1.5", stats.norm.sf(math.log(1.5) / 0.3)),
        ("exponential(1), high = 3", 1 - math.exp(-3)),
        ("hypot(0 ± 1, 0 ± 1), high = 2", 1 - math.exp(-2)),
        ("max([0, 0, 0] ± 1), high = 1", stats.norm.cdf(1) ** 3),
        ("rectangular([0, 0.5, 9], [1, 1, 2]), high = [0.8, 0, 8]", [0.9, 0.25, 0.25]),
        ("5 ± 0.3, low = 4, high = 5.5 ± 0.4", stats.norm.cdf(1) - stats.norm.cdf(-1 / 0.3)),
    ],
)
def test_the_results_own_distribution(text, right):
    assert last(f"conformity {text}").probability == close(right, abs=0.002)


@pytest.mark.parametrize("u", [1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1])
def test_the_answer_is_the_same_with_and_without_draws(u, monkeypatch):
    drawn, by_draws = [], probability._by_draws
    monkeypatch.setattr(probability, "_by_draws", lambda *given: drawn.append(1) or by_draws(*given))
    z = np.array([-2, -0.5, 1.4])
    found = se.conformity(np.exp(se.measured([0, 0, 0], u)), high=np.exp(z * u))
    assert found.probability == close(stats.norm.cdf(z), abs=0.001) and bool(drawn) == (u > 1e-3)


def test_a_long_column_of_nearly_normal_rows_needs_no_draws(monkeypatch):
    monkeypatch.setattr(probability, "_by_draws", None)
    values = np.linspace(0.95, 1.05, 100_000)
    found = se.conformity(se.measured(values, 0.01) * se.measured(np.ones(values.size), 0.01), 0.98, 1.02)
    assert found.probability.max() == close(2 * stats.norm.cdf(2**0.5) - 1, rel=1e-4) and "..." in found.render()


def test_a_limit_that_follows_the_reading():
    assert last("x = 10 ± 1; conformity x, high = 0.5*x + 6").probability == close(stats.norm.cdf(2))


def test_guard_bands():
    x = se.measured(0.85, 0.1)
    assert [se.conformity(x, high=1, guard=guard, k=2).accepted for guard in (0.74, 0.76)] == [True, False]
    assert se.conformity(x, high=0.8, guard=-1).accepted and "none" in se.conformity(x, 0.8, 0.9, 1).render()
    assert last("T = 20 ± 0.5 degC; conformity T, high = 294.15 [K], guard = 1, k = 2").acceptance[1] == close(20)


def by_quadrature(density, u, tolerance, acceptance, reach):
    def accepted(x):
        return stats.norm.cdf(acceptance[1], x, u) - stats.norm.cdf(acceptance[0], x, u)

    def over(chance, low, high):
        low, high = np.clip([low, high], *reach)
        near = [end + step * u for end in acceptance for step in (-9, 0, 9) if low < end + step * u < high]
        return integrate.quad(lambda x: density(x) * chance(x), low, high, points=near or None, epsabs=1e-14)[0]

    outside = over(accepted, -math.inf, tolerance[0]) + over(accepted, tolerance[1], math.inf)
    return outside, over(lambda x: 1 - accepted(x), *tolerance)


@pytest.mark.parametrize(
    ("u", "tolerance", "acceptance"),
    [
        (0.25, (-2, 2), (-2, 2)),
        (0.001, (-1, 3), (-0.999, 2.99)),
        (5, (0, 1), (0, 2)),
        (0.3, (-math.inf, 0), (-math.inf, 0)),
        (0.3, (1, math.inf), (0.5, math.inf)),
    ],
)
def test_global_risks_of_a_normal_process(u, tolerance, acceptance):
    found = se.risk(se.measured(0, 1), u, tolerance, acceptance)
    right = by_quadrature(stats.norm.pdf, u, tolerance, acceptance, (-10, 10))
    assert (found.consumer, found.producer) == close(right, rel=1e-7, abs=1e-14)


def test_global_risks_of_another_process():
    found = se.risk(se.rectangular(0, 1), 0.1, (-0.9, 0.8), (-0.8, 0.7))
    right = by_quadrature(lambda x: 0.5, 0.1, (-0.9, 0.8), (-0.8, 0.7), (-1, 1))
    assert (found.consumer, found.producer) == close(right, rel=1e-3)


@given(st.floats(0.01, 3), st.floats(-1, 1), st.floats(1e-6, 0.04), st.booleans())
def test_the_limits_found_give_the_risk_asked_for(u, centre, wanted, is_two_sided):
    process, tolerance = se.measured(centre, 2), (-1 if is_two_sided else None, 2)
    found = se.risk(process, u, tolerance, consumer=wanted)
    assert se.risk(process, u, tolerance, found.acceptance).consumer == close(wanted, rel=1e-6)


def test_risks_row_by_row_and_in_units():
    found = last("R = 1.5 ± [0.00012, 0.0002] kohm; risk R, u = [40, 20] [mohm], tolerance = [1499.8, 1500.2] [ohm]")
    for row, (spread, u) in enumerate([(0.12, 0.04), (0.2, 0.02)]):
        assert found.consumer[row] == close(se.risk(se.measured(0, spread), u, (-0.2, 0.2)).consumer, rel=1e-7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("conformity x", "needs a limit"),
        ("conformity x, 3, 1", "must be below the high one, but they are 3 and 1"),
        ("conformity x, [0, 5], [4, 4]", "at index 1"),
        ("conformity x, high = 3 [s]", "the high limit is in s, but the result is in m"),
        ("conformity x, high = 3, guard = 1 [m]", "multiple of U"),
        ("conformity x*[1, 2], high = [1, 2, 3]", "3"),
        ("conformity x*1 [deg/m], high = pi/6", "could be in °"),
        ("conformity (x/1 [m] -> %), high = 0.02", "could be in %"),
        ("conformity x, upper = 3", "no option upper"),
        ("risk x, 0.1, [3, 1]", "must be below the high one"),
        ("risk x, 0.1, [1, 3], [2.5, 1.5]", "acceptance limit"),
        ("risk x, 0.1 [s], [1, 3]", "in s"),
        ("risk x, 0, [1, 3]", "must be positive"),
        ("risk 2, 0.1, [1, 3]", "a spread"),
        ("risk x, 0.1", "needs one tolerance"),
        ("risk x, 0.1, [1, 2, 3]", "a pair"),
        ("risk x, 0.1, [1, 3], consumer = 0.5", "only 0.0455 of the items are out of tolerance"),
        ("risk x, 0.1, [1, 3], consumer = 0", "cannot be reached"),
        ("risk x, 0.1, [1, 3], [1, 3], 0.01", "either"),
    ],
)
def test_refusals(text, cause):
    assert cause in refused(last, f"x = 2 ± 0.5 m; {text}")


def test_a_row_with_an_unknown_u_is_not_accepted():
    found = se.conformity(se.measured([1, 2], [0.1, math.nan]), 0, 3)
    assert list(found.accepted) == [True, False] and "1 of 2" in found.render()


def test_rows_keep_their_index():
    found = se.conformity(se.measured(pd.Series([1.0, 5], index=["S1", "S2"]), 0.1), 0, 3)
    assert list(found.to_frame()["row"]) == ["S1", "S2"] and "S2" in found.render()


def test_a_pair_is_not_taken_for_one_uncertain_limit():
    with pytest.raises(se.SymerrError, match="one by one"):
        se.conformity(se.measured(1, 0.1), (0, 2))


@pytest.mark.parametrize("u", [0.3, 0.045, 0.03])
def test_uncertain_limits_that_may_cross(u):
    def density(x):
        return stats.norm.pdf(x, 1, 0.1) * stats.norm.cdf(x, 0.9, u) * stats.norm.sf(x, 1.1, u)

    low, high = se.measured(0.9, u, unit="°C"), se.measured(1.1, u, unit="°C")
    found = se.conformity(se.measured([1, math.nan, 9], 0.1, unit="°C"), low, high).probability
    np.testing.assert_allclose(found, [integrate.quad(density, 0, 2)[0], math.nan, 0], atol=2e-3)


def test_a_zero_count_is_judged_as_it_would_be_alone():
    N, within_one = se.counts([0, 5, 0]), stats.expon.cdf(1)
    for rows in (N, se.counts([0, 0, 0]), N[0], N[::2], se.counts(0)):
        found = se.conformity(rows / se.measured(10, unit="s"), high=0.1)
        assert np.ravel(found.probability)[0] == close(within_one, abs=0.003)
    assert se.conformity(N[::2].sum(), high=1).probability < within_one
    assert se.conformity(N.sum(), high=6).probability == close(stats.gamma.cdf(6, 5), abs=0.003)
    assert se.conformity(se.counts([0, 0, 0]).sum(), high=1).probability == close(within_one, abs=0.003)
    shares = se.conformity(se.proportion([0, 5, 10], 10), 0.05, 0.9).probability
    assert shares[::2] == close(np.diff(stats.beta.cdf([[0.05, 0.9]], [[1], [10]], [[10], [1]])).ravel(), abs=0.003)


@pytest.mark.parametrize("compiled_after", [0, math.inf])
def test_long_columns_with_and_without_compiling(monkeypatch, compiled_after):
    monkeypatch.setattr(probability, "_ROWS_WORTH_COMPILING", compiled_after)
    values = np.linspace(-45, 45, probability._BLOCK + 1001)
    us, highs = np.ones(values.size), np.full(values.size, 2.0)
    values[:4], us[:4], highs[4] = [2, 3, math.nan, 0], [0, 0, 1, math.nan], math.nan
    for low in (-1.0, -math.inf):
        right = stats.norm.cdf(highs - values) - stats.norm.cdf(low - values)
        right = np.where(values < -1, stats.norm.sf(low - values) - stats.norm.sf(highs - values), right)
        right[:4] = 1, 0, math.nan, math.nan
        found = se.conformity(se.measured(values, us), low, highs).probability
        np.testing.assert_allclose(found, right, rtol=1e-11, atol=1e-300)


def test_counts_from_a_table(tmp_path):
    (tmp_path / "in.csv").write_text("N\n0\n5\n3\n")
    se.table(tmp_path / "in.csv", "c = counts(N)", tmp_path / "out.csv")
    found = se.load(tmp_path / "out.csv")["c"]
    assert se.conformity(found[1:], high=2).probability == close(stats.gamma.cdf(2, [5, 3]), abs=0.003)
    with pytest.raises(se.SymerrError, match="no uncertainty in its table"):
        se.conformity(found, high=2)


def test_a_mean_of_readings_is_no_process():
    with pytest.raises(se.SymerrError, match="that of a mean"):
        se.risk(se.readings([1499.9, 1500.1, 1500.0, 1500.2]), 0.04, (1499.8, 1500.2))


def test_draws_cannot_set_limits_for_a_tiny_risk():
    process = se.lognormal(1, 0.3) + se.measured(0, 0.01)
    assert se.risk(process, 0.05, high=2, consumer=1.1e-5).consumer == close(1.1e-5, rel=1e-6)
    with pytest.raises(se.SymerrError, match="cannot show a risk below"):
        se.risk(process, 0.05, high=2, consumer=0.9e-5)


def test_a_risk_that_draws_cannot_see_is_not_shown_as_zero():
    assert "< 0.001 %" in se.risk(se.lognormal(1, 0.2) + se.measured(0, 0.01), 0.1, high=4).render()


_SIGMA = math.sqrt(math.log(1.04))


@pytest.mark.parametrize("u", [1e-5, 0.02, 0.5])
@pytest.mark.parametrize(
    ("process", "items", "high"),
    [
        (se.lognormal(1, 0.2), stats.lognorm(_SIGMA, scale=1.04**-0.5), 3),
        (se.measured(1, 0.2, dof=30), stats.t(30, 1, 0.2), 2.5),
        (se.rectangular([5, 0], [3, 1])[1] * 2, stats.uniform(-2, 4), 1.9),
        (-se.exponential(1) + 30, stats.weibull_max(1, 30), 29),
    ],
)
def test_the_risks_of_one_input_hold_far_into_its_tails(process, items, high, u):
    def misjudged(side):
        span = min(9 * u, abs(items.support()[side > 0] - high))
        return integrate.quad(lambda d: items.pdf(high + side * d) * stats.norm.sf(d / u), 0, span, epsabs=0)[0]

    found = se.risk(process, u, high=high)
    assert (found.consumer, found.producer) == close((misjudged(1), misjudged(-1)), rel=1e-3, abs=1e-14)


def test_risks_as_a_table():
    found = se.risk(se.measured(0, 1, unit="V"), [0.1, 0.25], high=2)
    assert list(found.to_frame()) == ["u [V]", "high [V]", "accept_to [V]", "conforming", "consumer", "producer"]
    assert found.to_frame()["conforming"].tolist() == close([stats.norm.cdf(2)] * 2) and "0.25 V" in found.render()


@pytest.mark.parametrize("dof", [2, 5])
@pytest.mark.parametrize("half_width", [0.5, 0.8, 0.9, 1.2])
def test_the_probability_within_an_interval_is_its_coverage_with_or_without_draws(dof, half_width):
    y = se.measured(0, 1, dof=dof) + se.measured(0, 1) + se.rectangular(0, half_width)
    u = math.sqrt(2 + half_width**2 / 3)
    U = stats.t.ppf(0.975, dof * u**4) * u
    assert se.conformity(y, -U, U).probability == close(0.95, abs=0.003)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("conformity (0.2 ± 0.1) [K], low = -0.5 [degC], high = 0.5 [degC]", "only one seems to be a temperature"),
        ("conformity (20 ± 0.1) [degC], high = 0.5 [K]", "only one seems to be a temperature"),
        ("conformity (68 ± 0.1) [degF], high = 100 [delta_degC]", "only one seems to be a temperature"),
        ("risk (0 ± 0.1) [mK], u = 0.01, high = 0.5 [degF]", "only one seems to be a temperature"),
        ("conformity 1 ± 0.1, high = 1, high = 2", "high is given twice"),
        ("conformity 1 ± 0.1, high = 1, p = 0.9, k = 2", "either"),
    ],
)
def test_limits_and_options_with_two_meanings(text, cause):
    assert cause in refused(last, text)


@pytest.mark.parametrize(
    "text",
    [
        "(70 ± 1) [K], high = -202.15 [degC]",
        "(-203.15 ± 1) [degC], high = 71 [K]",
        "(300 ± 1) [K], high = 27.85 [degC]",
        "(21 ± 1) [degC] - 20 [degC], high = 3.6 [degF]",
    ],
)
def test_limits_on_another_scale_of_temperature(text):
    assert last(f"conformity {text}").probability == close(stats.norm.cdf(1))
