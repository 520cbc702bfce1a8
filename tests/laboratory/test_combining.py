import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects
from support import close, last, pair, refused

import symerr as se

VALUES, US = np.array([34.3, 32.9, 34.53, 32.42, 31.9, 35.8]), np.array([1.03, 0.69, 0.83, 0.29, 0.4, 0.38])


@pytest.mark.parametrize("method", ["PM", "DL"])
@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_consensus_as_statsmodels_has_it(method, scale):
    right = combine_effects(VALUES, US**2, method_re=method.lower())
    found = se.consensus(se.measured(VALUES * scale, US * scale), method)
    figures = np.array([*pair(found.mean), found.tau]) / scale
    assert (*figures, found.chi2) == close(
        (right.mean_effect_re, right.sd_eff_w_re, right.tau2**0.5, right.q), rel=1e-6
    )


def test_results_that_agree_give_the_weighted_mean():
    x = se.measured(VALUES / 10, US)
    found, mean = se.consensus(x), se.weighted_mean(x)
    assert found.tau == 0 and pair(found.mean) == close(pair(mean))
    assert found.deviations.u == close(np.sqrt(US**2 - mean.u**2))
    assert found.En == close((x.value - mean.value) / (2 * np.sqrt(US**2 - mean.u**2)))


@pytest.mark.parametrize("method", ["PM", "DL"])
@pytest.mark.parametrize("shared", [lambda x: x + se.measured(0, 3), lambda x: x * se.measured(1, 0.1)])
def test_an_error_that_all_share_moves_nothing_but_u(method, shared):
    x = se.measured(VALUES, US)
    alone, found = se.consensus(x, method), se.consensus(shared(x), method)
    assert (found.mean.value, found.tau, found.chi2) == close((alone.mean.value, alone.tau, alone.chi2), rel=1e-7)
    assert found.mean.u == close(shared(alone.mean).u)


def test_participants_by_name_and_one_that_is_missing():
    found = se.consensus({"A": "10.0 ± 0.1 mm", "B": "1.05 ± 0.01 cm"})
    assert list(found.to_frame()["participant"]) == ["A", "B"] and pair(found.mean) == close((10.25, 0.25))
    series = pd.Series([10, np.nan, 10.5], index=list("xyz"))
    found = se.consensus(se.measured(series, 0.1))
    assert list(found.labels) == list("xyz") and found.mean.value == close(10.25) and "y" in found.render()
    assert last("a = 20 ± 0.1 degC; b = 21 ± 0.1 degC; consensus a, b, method = DL").mean.unit == "°C"


@given(st.lists(st.integers(1, 6), min_size=2, max_size=6).filter(lambda sizes: max(sizes) > 1), st.integers(0, 99))
def test_anova_as_scipy_has_it(sizes, seed):
    generator = np.random.default_rng(seed)
    groups = [generator.normal(generator.normal(), 1, size) for size in sizes]
    found = se.anova(np.concatenate(groups), by=np.repeat(range(len(sizes)), sizes))
    assert (found.f.statistic, found.f.p) == close(tuple(stats.f_oneway(*groups)), rel=1e-7)
    assert found.mean.value == close(np.mean([each.mean() for each in groups]), abs=1e-12)


def test_the_variance_between_unequal_groups():
    """Mean squares of 58.8 and 4/3, with a usual size of 2.4."""
    found = se.anova([1, 3, np.nan, 8, 10, 9], by=[1, 1, 1, 2, 2, 2], unit="V")
    assert (found.within**2, found.between**2) == close((4 / 3, (58.8 - 4 / 3) / 2.4))
    assert (*pair(found.mean), found.mean.dof) == close((5.5, 3.5, 1)) and found.mean.unit == "V"


def test_groups_as_lists_of_different_lengths():
    assert se.anova([[1, 3], [8, 10, 9]]).f.statistic == close(58.8 / (4 / 3))


def test_groups_that_agree_by_chance_leave_the_mean_its_uncertainty():
    found = se.anova([[1, 3], [3, 1]])
    assert found.between == 0 and found.mean.u == close((2 / 4) ** 0.5)


def test_many_leading_digits():
    values = 1e12 + np.array([1.0, 3, 5, 7, 10, 12])
    assert se.anova(values, by=list("aabbcc")).f.statistic == close(61 / 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("consensus x[:1] ± 0.1", "at least 2 results"),
        ("consensus 1 ± 0.1", "a column"),
        ("consensus x[:2] ± [0.1, 0]", "index 1 has none"),
        ('consensus x[:2] ± 0.1, method = "ML"', "no method ML"),
        ('consensus x[:2] ± 0.1, labels = ["a"]', "2 results cannot have 1 label"),
        ("a = 1 ± 0.1; consensus a, a", "fully correlated"),
        ("consensus (1 ± 0.1) [m], (1 ± 0.1) [s]", "convert"),
        ("anova x by [1, 1, 1]", "at least 2 groups"),
        ("anova x by [1, 2, 3]", "no group has more than one"),
        ("anova x by [1, 2]", "2 labels for 3 rows"),
        ("anova 0*x by [1, 1, 2]", "all equal"),
        ("anova x", "the group of each reading"),
        ("anova x ± 0.1 by [1, 1, 2]", "uncertainties of their own"),
    ],
)
def test_refusals(text, cause):
    assert cause in refused(last, f"x = [1, 2, 3]; {text}")


@pytest.mark.parametrize("absent", [None, math.nan, ""])
def test_readings_with_no_label_are_no_group(absent):
    labels = [1.0, 1, absent, absent, 2, 2] if absent != "" else [*"aa", "", "", *"bb"]
    for analysis in (se.anova, se.readings):
        for by in (labels, pd.Series(labels)):
            with pytest.raises(se.SymerrError, match="index 2 has no label"):
                analysis([1, 2, 3, 4, 6, 7.0], by=by)
    found = se.anova([1, 2, math.nan, math.nan, 6, 7.0], by=labels)
    assert found.f.statistic == close(stats.f_oneway([1, 2], [6, 7]).statistic)


def test_groups_as_a_mapping_but_not_as_a_frame():
    days = {"Monday": [1, 2, 3], "Friday": [4, 5, 7]}
    assert se.anova(days).f.statistic == close(stats.f_oneway(*days.values()).statistic)
    with pytest.raises(se.SymerrError, match="its rows or its columns"):
        se.anova(pd.DataFrame(days))


def test_participants_in_any_form():
    found = se.consensus({"A": se.measured(1, 0.1, unit="V"), "B": "2000(100) mV"})
    assert (found.mean.value, found.mean.u, found.tau) == close((1.5, 0.5, 0.7))


@pytest.mark.parametrize("span", [0, 3, 12])
def test_the_excess_brings_chi2_down_to_its_dof(span):
    generator = np.random.default_rng(span)
    us, values = 10 ** generator.uniform(-span, 0, 30), generator.normal(0, 3, 30)
    found = se.consensus(se.measured(values, us))
    weights = 1 / (us**2 + found.tau**2)
    assert weights @ (values - found.mean.value) ** 2 == close(29)
    assert found.mean.u == close(weights.sum() ** -0.5) == (1 * found.mean).u


def test_one_participant_far_more_precise_than_the_rest():
    # In the limit, χ² = 100 + 4 about that one, and DerSimonian and Laird's divisor is twice the other weights.
    assert se.consensus(se.measured([1, 2, 3], [1e-9, 0.1, 1]), "DL").tau == close(math.sqrt(102 / 202))
    with pytest.raises(se.SymerrError, match="orders of magnitude"):
        se.consensus(se.measured([1, 2, 3], [1e-120, 1e-120, 1]))


def test_two_consensus_values_of_the_same_results_share_their_scatter():
    results = se.measured([10, 11, 13, 9], 0.4)  # with equal u, both methods give the plain mean
    difference = se.consensus(results).mean - se.consensus(results, "DL").mean
    assert difference.u == pytest.approx(0, abs=1e-6)


def test_a_group_of_one_reading_may_be_a_number():
    assert se.anova({"a": [1, 3], "b": 5}).within == pytest.approx(2**0.5)


@pytest.mark.parametrize("method", ["PM", "DL"])
@pytest.mark.parametrize(("us", "tau"), [([1, 3], 5), ([1, 1, 1], 2), ([0.3, 1, 3], 1), ([0.2, *[1] * 7], 0.5)])
def test_the_interval_of_a_consensus_holds_the_truth(us, tau, method):
    draws = np.random.default_rng(0).normal(0, np.hypot(us, tau), (500, len(us)))
    ends = np.array([se.consensus(se.measured(values, us), method).mean.interval() for values in draws])
    assert np.mean((ends[:, 0] < 0) & (ends[:, 1] > 0)) > 0.915


@pytest.mark.parametrize("step", [0.2, 1 - 1e-9, 1 + 1e-9, 4])
@pytest.mark.parametrize("make", [se.measured, lambda x, u: se.rectangular(x, u * 3**0.5) * 1])
def test_equal_results_have_students_interval_whether_or_not_they_agree(step, make):
    mean = se.consensus(make([-step, 0, step], 1)).mean
    U = stats.t.ppf(0.975, 2) * max(step, 1) / 3**0.5
    assert mean.interval() == close((-U, U)) and se.loads(se.dumps({"m": mean}))["m"].dof == close(2)


def test_a_shared_error_keeps_its_own_dof():
    mean = se.consensus(se.measured([-1, 0, 1], 3**0.5) + se.measured(0, 3)).mean
    assert mean.dof == close(2 * 10**2)


def test_other_results_with_the_same_chi2_have_a_scatter_of_their_own():
    first, second = (se.consensus(se.measured(values, 0.5)).mean for values in ([1, 2, 3], [11, 12, 13]))
    assert (first - second).u == close((2 / 3) ** 0.5)


def test_figures_kept_at_the_prompt():
    text = "x = [10, 11, 12] ± 0.5 mV; consensus x as ref; anova [1, 3, 5, 7] [V] by [1, 1, 2, 2] as days"
    assert pair(last(f"{text}; 2*ref.mean -> uV")) == close((22_000, 2000 / 3**0.5))
    assert last(f"{text}; x - ref.mean - ref.deviations").u == close([0, 0, 0], abs=1e-12)
    assert last(f"{text}; hypot(ref.tau, 0.5 [mV])").value == close(1)
    assert "mean = 11.00 ± 0.58 mV" in last(f"{text}; ref").render()
    assert last(f"{text}; days.between**2 -> V^2").value == close(7)


def test_a_consensus_without_one_participant_shares_the_effects_of_the_others():
    us = np.array([1.03, 0.69, 0.83, 0.29, 0.4, 0.38])
    results = se.measured([34.3, 32.9, 34.53, 32.42, 31.9, 35.8], us)
    whole, part = se.consensus(results), se.consensus(results[1:])
    of_whole, of_part = 1 / (us**2 + whole.tau**2), np.r_[0, 1 / (us[1:] ** 2 + part.tau**2)]
    of_whole, of_part = of_whole / of_whole.sum(), of_part / of_part.sum()
    right = np.linalg.norm([(of_whole - of_part) * us, of_whole * whole.tau - of_part * part.tau])
    again = se.loads(se.dumps({"whole": whole.mean, "part": part.mean}))
    assert [(whole.mean - part.mean).u, (again["whole"] - again["part"]).u] == pytest.approx([right, right])
