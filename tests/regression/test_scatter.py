import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import close, last, pair, refused

import symerr as se


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["equal", "weighted", "correlated"]))
def test_lack_of_fit_against_statsmodels(seed, kind):
    generator = np.random.default_rng(seed)
    x, z = generator.integers(0, 4, 24).astype(float), generator.integers(0, 2, 24).astype(float)
    u, day = generator.uniform(0.5, 2, 24) ** (kind != "equal"), np.arange(24) % 3 == 0
    y = generator.normal(x**2 / 3 + z, u)
    drift = (kind == "correlated") * 0.7 * day
    left = y if kind == "equal" else se.measured(y, u) + drift * se.measured(0, 1)
    covariance, places = np.diag(u**2) + np.outer(drift, drift), 2 * x + z
    means = sm.GLS(y, 1.0 * (places[:, None] == np.unique(places)), covariance).fit()
    theirs = means.compare_f_test(sm.GLS(y, np.column_stack([x**0, x, z]), covariance).fit())
    found = se.fit("y = a + b*x + c*z", {"x": x, "z": z, "y": left}).lack_of_fit()
    assert (found.statistic, found.p, found.dof[0]) == close(theirs, rel=1e-6)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2, 3, 4], [1, 2, 4, 4], "needs replicates"),
        ([1, 1, 2, 2], [1, 2, 4, 4], "only 2 places"),
        ([1, 1, 2, 2, 3, 3], [1, 1, 2, 2, 4, 4], "agree exactly"),
    ],
)
def test_lack_of_fit_is_refused(x, y, cause):
    assert cause in refused(se.fit("y = a + b*x", {"x": x, "y": y}).lack_of_fit)


@pytest.mark.parametrize("rows", [4, 12, 200])
def test_sigma_has_its_chi_squared_distribution(rows):
    x, y = np.random.default_rng(rows).normal(size=(2, rows))
    fit, dof = se.fit("y = a + b*x", {"x": x, "y": se.measured(y, unit="V")}), rows - 2
    s = sm.OLS(y, sm.add_constant(x)).fit().scale ** 0.5
    assert pair(fit.sigma) == close((s, s / (2 * dof) ** 0.5)) and fit.sigma.unit == "V"
    assert fit.sigma.interval() == close(s * np.sqrt(dof / stats.chi2.isf([0.025, 0.975], dof)), rel=0.015)
    assert se.test(fit.sigma, 0.9, "greater").p == close(stats.chi2.sf(dof * s**2 / 0.81, dof), rel=1e-7)
    assert se.loads(se.dumps({"s": fit.sigma}))["s"].interval() == close(fit.sigma.interval(), rel=0.005)


def test_at_the_prompt():
    script = "x = [1, 1, 2, 2, 3, 3]; y = [1, 2, 4, 5, 5, 6]; m = fit y = a + b*x; fit y = c*x\n"
    assert last(script + "lack_of_fit m").statistic == close(8 / 3) and last(script + "lack_of_fit").dof == (2, 3)
    assert last(script + "m.sigma - m.sigma").u == 0


@pytest.mark.parametrize(("bend", "least", "most"), [(0, 0, 0.04), (0.3, 0.95, 1)])
def test_means_of_few_readings_are_warned_of_only_where_they_scatter_too_much(bend, least, most):
    generator, x, warned = np.random.default_rng(0), np.arange(8.0), []
    for _ in range(100):
        readings = generator.normal(x + bend * x**2, 0.2 + x / 10, (3, 8))
        fit = se.fit("y = a + b*x", {"x": x, "y": se.readings(readings, axis=0)})
        warned.append("than the stated uncertainties allow" in repr(fit))
    assert least <= np.mean(warned) <= most


def test_correlated_rows_at_too_many_places_are_refused():
    x = np.arange(12_000) // 2 * 1.0
    y = se.measured(x + np.resize([0.1, -0.1, 0], x.size), 0.1) + (x % 2) * se.measured(0, 1)
    assert "at most" in refused(se.fit("y = a + b*x", {"x": x, "y": y}).lack_of_fit)
