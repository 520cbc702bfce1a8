"""Uncertainties that follow the observed values, though rounding or a factor for each row hides it."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import assert_no_jump, close

import symerr as se

X = np.linspace(0, 10, 60)
MEAN = 10 + 4 * X


def values(fit):
    return [each.value for each in fit.params.values()]


def line(y, u, x=X, **options):
    return se.fit("y = a + b*x", {"x": x, "y": se.measured(y, u)}, **options)


def to_digits(numbers, digits):
    return np.array([float(f"{each:.{digits}g}") for each in numbers])


def with_share(share, rows=60):
    return MEAN[:rows] * np.random.default_rng(0).normal(1, share, rows)


def gamma_line(y, x=X, **options):
    with pytest.warns(sm.tools.sm_exceptions.DomainWarning):
        return sm.GLM(y, sm.add_constant(x), sm.families.Gamma(sm.families.links.Identity()), **options).fit(tol=1e-13)


@pytest.mark.parametrize(("share", "digits"), [(0.05, 2), (0.15, 1)])
def test_a_rounded_share_gives_the_mean_of_the_gamma_family(share, digits):
    y = with_share(share)
    found = line(y, to_digits(share * y, digits)).predict(x=5)
    assert found.value == close(gamma_line(y).params @ [1, 5], abs=0.1 * found.u)


def test_a_few_percentages_are_shares():
    shares = np.resize([0.1, 0.15, 0.2], 60)
    y = with_share(shares)
    assert values(line(y, shares * y)) == close(gamma_line(y, var_weights=shares**-2).params, rel=1e-7)


def test_rates_from_a_few_counting_times_are_fitted_as_their_counts():
    times = np.resize([0.5, 1, 2], 60)
    N = np.random.default_rng(0).poisson(np.exp(3 + X / 10) * times)
    found = se.fit("y = exp(a + b*x)", {"x": X, "y": se.measured(N / times, np.sqrt(N) / times)})
    right = sm.GLM(N, sm.add_constant(X), sm.families.Poisson(), exposure=times).fit(tol=1e-13)
    assert values(found) == close(right.params, rel=1e-7) and found.params["b"].u == close(right.bse[1], rel=1e-6)


def test_rates_that_each_have_their_own_time_are_fitted_as_their_counts():
    times = np.random.default_rng(1).uniform(0.5, 2, 60)
    N = np.random.default_rng(0).poisson(np.exp(3 + X / 10) * times)
    rates = se.measured(N / times, np.sqrt(N) / times)
    right = sm.GLM(N, sm.add_constant(X), sm.families.Poisson(), exposure=times).fit(tol=1e-13)
    assert values(se.fit("y = exp(a + b*x)", {"x": X, "y": rates})) == close(right.params, rel=1e-7)
    N = np.random.default_rng(0).poisson(20 * times)
    assert se.weighted_mean(se.measured(N / times, np.sqrt(N) / times)).value == close(N.sum() / times.sum())


@pytest.mark.parametrize("sign", [1, -1])
def test_a_percentage_of_its_own_in_each_row_leaves_no_bias(sign):
    rng, x = np.random.default_rng(0), np.linspace(0, 10, 2000)
    shares = rng.uniform(0.05, 0.2, x.size)
    y = (10 + 4 * x) * rng.normal(1, shares)
    found, right = line(sign * y, shares * y, x).predict(x=5), gamma_line(y, x, var_weights=shares**-2)
    assert sign * found.value == close(right.params @ [1, 5], abs=0.1 * found.u)
    assert sign * line(sign * y, shares * y, x, weights="observed").predict(x=5).value < 30 - 5 * found.u


def test_a_column_that_was_shifted_and_scaled_follows_as_it_did():
    y = with_share(0.15)
    column = se.measured(y, to_digits(0.15 * y, 1))
    found = se.fit("7 - 3*y = 7 - 3*(a + b*x)", {"x": X, "y": column})
    assert values(found) == close(values(se.fit("y = a + b*x", {"x": X, "y": column})), rel=1e-6)


@pytest.mark.parametrize("rows", [4, 8, 60])
def test_a_share_fades_with_no_jump_as_its_u_are_spoilt(rows):
    y, noise = with_share(0.2, rows), np.random.default_rng(1).normal(size=rows)
    assert_no_jump(lambda size: line(y, 0.2 * y * np.exp(size * noise), X[:rows]).predict(x=0), 0, 0.8)


def test_a_weighted_mean_leaves_the_classical_one_with_no_jump():
    errors = np.array([-1.95, -1.05, -0.65, -0.15, 0.15, 0.65, 1.05, 1.95])

    def mean(share):
        return se.weighted_mean(se.measured(y := 10 * (1 + share * errors), share * y))

    y = 10 + 0.1 * errors
    assert mean(0.01).value == close(np.average(y, weights=y**-2.0)) and mean(0.1).value == close(10)
    assert_no_jump(lambda share: (mean(share) - 10) / share, 0.01, 0.1)


def test_each_label_of_a_weighted_mean_is_judged_apart():
    rng = np.random.default_rng(0)
    y, u = rng.normal(10, 1.5, 40), rng.uniform(1, 2, 40)
    u[::2] = 0.15 * y[::2]
    found = se.weighted_mean(se.measured(y, u), by=np.resize([0, 1], 40))
    assert found.value == close([y[::2].mean(), np.average(y[1::2], weights=u[1::2] ** -2)])


def test_honest_uncertainties_are_almost_always_taken_as_they_are():
    rng = np.random.default_rng(0)
    us = np.round(np.exp(rng.normal(1, 1, (200, 60))) + 0.1, 1)
    assert sum(["fitted value" in line(np.round(rng.normal(MEAN, u), 1), u).weighting for u in us]) <= 4


@pytest.mark.parametrize("digits", [1, 2, 15])
def test_a_u_that_follows_the_true_value_is_taken_as_it_is(digits):
    y, u = with_share(0.15), to_digits(0.15 * MEAN, digits)
    assert values(line(y, u)) == close(sm.WLS(y, sm.add_constant(X), u**-2).fit().params)


def test_yorks_weights_for_pearsons_points_are_taken_as_they_are():
    """With both sides uncertain, the line is that of York and others (2004)."""
    x = np.array([0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4])
    y = np.array([5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5])
    of_x = np.array([1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1])
    of_y = np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500])
    assert values(line(y, of_y**-0.5, se.measured(x, of_x**-0.5))) == close([5.4799, -0.4805], abs=5e-5)
    assert values(line(y, of_y**-0.5, x)) == close(sm.WLS(y, sm.add_constant(x), of_y).fit().params)


def test_groups_and_partitions_find_the_same_law():
    y = with_share(0.15)
    frame = pd.DataFrame({"x": X, "y": y, "u": to_digits(0.15 * y, 1), "run": np.resize([1, 2], 60)})
    model = "y ± u = a + b*x"
    assert values(se.fit(model, dd.from_pandas(frame, npartitions=10))) == close(values(se.fit(model, frame)))
    alone = [se.fit(model, frame, where=f"run == {run}").params["b"].value for run in (1, 2)]
    assert se.fit(model, frame, by="run").params["b"].value == close(alone, rel=1e-6)


def test_nested_fits_are_tested_with_the_weights_of_the_larger():
    y = with_share(0.15)
    data = {"x": X, "y": se.measured(y, to_digits(0.15 * y, 1))}
    smaller, larger = (se.fit(model, data) for model in ("y = a + b*x", "y = a + b*x + c*x**2"))
    c = larger.params["c"]
    assert se.compare(smaller, larger).tests[-1].statistic == close((c.value / c.u) ** 2, rel=1e-6)


def test_a_label_with_no_values_has_no_weighted_mean():
    with pytest.warns(se.SymerrWarning, match="leaves out"):
        found = se.weighted_mean(se.measured([1, np.nan, 3, 4], [1, 2, 1, 3]), by=list("abcc"))
    assert found.value[[0, 2]] == close([1, 3.1]) and np.isnan(found.value[1])
