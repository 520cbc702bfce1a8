import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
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


def test_lack_of_fit_seldom_faults_pairs_of_single_trials():
    """Taken as χ², the deviance would fault over a third of these."""
    generator, x = np.random.default_rng(0), np.repeat(np.linspace(-2, 2, 40), 2)
    model, start = "proportion(k, 1) = 1/(1 + exp(-a - b*x))", {"a": 0, "b": 1}
    tables = [{"x": x, "k": k} for k in generator.binomial(1, 1 / (1 + np.exp(-x / 2)), (40, 80))]
    assert sum(se.fit(model, table, start=start).lack_of_fit().rejected for table in tables) <= 4
    assert se.fit(model, {"x": x, "k": np.arange(80) // 2 % 2}, start=start).lack_of_fit().rejected


@pytest.mark.parametrize("total", [2, 24, 26, 400])
def test_the_p_of_lack_of_fit_against_simulated_deviances(total):
    off = round(1.2 * total**0.5)
    sums = total + off * np.tile([1, -1], 15)
    data = {"x": np.tile(np.arange(30), 2), "N": np.concatenate([sums // 2, sums - sums // 2])}
    found = se.fit("counts(N) = a + 0*x", data).lack_of_fit()
    draws = np.random.default_rng(1).multinomial(30 * total, np.ones(30) / 30, 40000)
    assert found.p == close(np.mean(2 * special.kl_div(draws, total).sum(axis=1) >= found.statistic), abs=0.006)
