import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import close, last, refused, session

import symerr as se

LINE = "x = [1, 2, 3, 4, 5]; y = [1, 1, 2, 2, 4]; fit y = a + b*x\n"
ALTERNATIVES = st.sampled_from(["two-sided", "greater", "less"])


@settings(max_examples=15)
@given(st.integers(0, 10**6), ALTERNATIVES)
def test_readings_against_scipy(seed, alternative):
    generator = np.random.default_rng(seed)
    one, other = generator.normal(1, 1, generator.integers(3, 12)), generator.normal(0, 2, 7)
    for found, theirs in [
        (se.test(se.readings(one), 0.5, alternative), stats.ttest_1samp(one, 0.5, alternative=alternative)),
        (
            se.test(se.readings(one), se.readings(other), alternative),
            stats.ttest_ind(one, other, equal_var=False, alternative=alternative),
        ),
    ]:
        assert (found.statistic, *found.dof, found.p) == close((theirs.statistic, theirs.df, theirs.pvalue), rel=1e-7)


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_contrast_against_statsmodels(seed):
    x, z, y = np.random.default_rng(seed).normal(size=(3, 12))
    a, b, c = se.fit("y = a + b*x + c*z", {"x": x, "z": z, "y": y}).params.values()
    theirs = sm.OLS(y, np.column_stack([x**0, x, z])).fit().t_test(([1, 2, -1], 0.3))
    assert se.test(a + 2 * b - c, 0.3).p == close(float(theirs.pvalue), rel=1e-7)


def test_an_input_is_tested_by_its_own_distribution():
    flat = se.rectangular(0, 1)
    assert se.test(flat, 0.9).p == close(0.1) and se.test(flat, 0.9, "greater").p == close(0.95)
    assert se.test(flat, 1.1).p == 0 and "p < 1e-14" in repr(se.test(flat, 1.1))


def test_where_first_order_fails_p_comes_from_draws():
    a, b = se.measured(0, 1), se.measured(0, 1)
    found = se.test(a**2 + b**2, 5, "less")
    assert found.distribution == "sampled" and found.p == close(stats.chi2.sf(5, 2), rel=0.02)
    assert "p <" in repr(se.test(a**2 + b**2, 100))
    assert se.test(se.measured(10, 0.01) ** 2, 100.3).distribution == "z"


def test_a_parameter_keeps_the_t_of_the_summary_in_a_very_nonlinear_fit():
    fit = se.fit("y = V*x/(K + x)", {"x": [1, 2, 3, 4, 5], "y": [1.2, 1.6, 3.1, 3.0, 4.1]})
    assert se.test(fit.params["K"], 1).p == fit.test("K", 1).p


@pytest.mark.parametrize(
    ("claim", "p"),
    [
        ("b", 0.03535284700251733),
        ("b != 0", 0.03535284700251733),
        ("b > 0", 0.017676423501258667),
        ("0 < b", 0.017676423501258667),
        ("b <= 0", 1 - 0.017676423501258667),
        ("a + 3*b = 2", 1),
    ],
)
def test_at_the_prompt(claim, p):
    assert last(f"{LINE}test {claim}").p == close(p)


def test_levels_units_and_names():
    assert last(LINE + "test b > 0").rejected and not last(LINE + "test b > 0, alpha = 1%").rejected
    assert "not significant at the 1% level" in repr(last(LINE + "test b > 0 with alpha = 0.01"))
    assert last("alpha = 2 ± 1; test alpha = 0, alpha = 0.1").statistic == close(2)
    for value in ("1000 [mm]", "1"):
        assert last(f"L = 1.2 ± 0.1 m; test L = {value}").statistic == close(2)
    assert last("T = 20.4 ± 0.2 °C; test T > 293.15 [K]").statistic == close(2)
    assert last("x = [1, 2, 3, 4, 5]; y = [1, 1, 2, 2, 4]; m = fit y = a + b*x; test b = 0").p == close(0.035352847)


def test_refusals():
    x = se.measured(1, 0.1)
    assert "greater" in refused(se.test, x, 0, "larger") and "0.05" in refused(se.test, x, alpha=5)
    assert "column" in refused(se.test, se.measured([1, 2], 0.1)) and "column" in refused(se.test, x, [1, 2])
    assert "no uncertainty" in refused(se.test, x, x) and "no uncertainty" in refused(se.test, 3, 2)
    assert "one comparison" in refused(session, LINE + "test 0 < b < 1")
    assert "missing" in refused(session, "test") and "no option p" in refused(session, LINE + "test b = 0, p = 0.9")


@pytest.mark.parametrize("alternative", ["greater", "less"])
@pytest.mark.parametrize(("k", "n", "due"), [(9, 10, 0.5), (0, 12, 0.3), (20, 20, 0.8), (41, 300, 0.1)])
def test_a_proportion_has_the_exact_binomial_test(k, n, due, alternative):
    theirs = stats.binomtest(k, n, due, alternative).pvalue
    assert se.test(se.proportion(k, n), due, alternative).p == close(theirs)
    assert se.test(se.proportion([1, k], [3, n])[1], due, alternative).p == close(theirs)
    assert se.test(-100 * due, -100 * se.proportion(k, n), alternative).p == close(theirs)


@pytest.mark.parametrize(("seen", "due"), [(3, 7), (0, 3), (12, 5.5)])
def test_a_count_or_a_rate_has_the_exact_poisson_test(seen, due):
    low, high = stats.poisson.cdf(seen, due), stats.poisson.sf(seen - 1, due)
    assert se.test(se.counts(seen), due, "less").p == close(low)
    assert se.test(se.counts(seen), due).p == close(2 * min(low, high))
    assert last(f"rate = counts({seen})/(10 [s]); test rate > {due / 10} [1/s]").p == close(high)


def test_a_count_less_an_uncertain_background_has_no_exact_test():
    assert se.test(se.counts(900), se.measured(800, 40)).p == close(2 * stats.norm.sf(2), rel=0.05)


def test_a_fit_takes_its_parameters_by_name():
    fit = last(LINE)
    for ask in (fit.test, fit.region):
        with pytest.raises(se.SymerrError, match="by its name"):
            ask(fit.params["b"])
