import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.diagnostic import linear_reset
from support import close, last

import symerr as se

X = [10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5]
ANSCOMBE = [
    (X, [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68], set()),
    (X, [9.14, 8.14, 8.74, 8.77, 9.26, 8.10, 6.13, 3.10, 9.13, 7.26, 4.74], {"curvature"}),
    (X, [7.46, 6.77, 12.74, 7.11, 7.81, 8.84, 6.08, 5.39, 8.15, 6.42, 5.73], {"normality", "influence"}),
    ([8] * 7 + [19] + [8] * 3, [6.58, 5.76, 7.71, 8.84, 8.47, 7.04, 5.25, 12.5, 5.56, 7.91, 6.89], {"influence"}),
]


def failed(model, **data):
    return {name for name, check in se.fit(model, data).diagnostics().checks.items() if not check.ok}


@pytest.mark.parametrize(("x", "y", "faults"), ANSCOMBE)
def test_anscombes_quartet(x, y, faults):
    assert failed("y = a + b*x", x=x, y=y) == faults
    assert failed("y = a + b*x", x=1e6 + np.array(x)[::-1], y=1e-12 * np.array(y)[::-1]) == faults
    assert last(f"x = {x}; y = {y}; m = fit y = a + b*x; diagnostics m").ok == (not faults)


@pytest.mark.parametrize("seed", range(4))
def test_curvature_against_statsmodels(seed):
    generator = np.random.default_rng(seed)
    x = generator.uniform(0, 4, 20)
    y = generator.normal(x + 0.4 * x**2, 0.2)
    theirs = linear_reset(sm.OLS(y, sm.add_constant(x)).fit(), power=2, use_f=True)
    found = se.fit("y = a + b*x", {"x": x, "y": y}).diagnostics().checks["curvature"]
    assert (found.statistic, found.p) == close((theirs.fvalue, theirs.pvalue * (2 - theirs.pvalue)), rel=1e-6)


def test_other_bends_are_seen():
    generator = np.random.default_rng(2)
    x, z = generator.permutation(np.linspace(-2, 2, 30)), generator.uniform(-1, 1, 30)
    noise = generator.normal(0, 0.05, 30)
    assert "curvature" in failed("y = a + b*x", x=x, y=x**2)  # a slope of zero
    assert "curvature" in failed("y = a + b*x", x=x, y=np.tanh(x) + noise)
    assert "curvature" in failed("y = a + b*x + c*x**2", x=x, y=x**2 + x**3 / 10 + noise)
    assert "curvature" in failed("y = a + b*x + c*z", x=x, z=z, y=10 * x + z**2 + noise)
    assert "curvature" in failed("y = A*exp(k*x)", x=x, y=np.exp(x) + 1 + noise)


@pytest.mark.parametrize(
    ("rows", "far", "rules"), [(10, 45, False), (10, 55, True), (200, 2400, False), (200, 2700, True)]
)
def test_a_far_row_rules(rows, far, rules):
    """With 11 rows the odds of its leverage decide, and with 201 its leverage of 0.9."""
    x = np.append(np.arange(1.0, rows + 1), far)
    assert ("influence" in failed("y = a + b*x", x=x, y=x + np.append(np.resize([1, -1, -1, 1], rows), 0))) == rules


def test_an_outlier_rules_only_where_it_moves_the_fit():
    x = np.arange(15.0)
    y = x + np.random.default_rng(0).normal(0, 0.1, 15)
    assert ["influence" in failed("y = a + b*x", x=x, y=y + 3 * (x == at)) for at in (7, 14)] == [False, True]


def test_terms_are_faulted_as_alike_only_across_columns():
    x, (noise, jitter) = np.arange(10.0, 30), np.random.default_rng(3).normal(0, 0.1, (2, 20))
    assert not failed("y = a + b*x + c*x**2", x=x, y=x**2 + noise)
    assert "collinearity" in failed("y = a + b*x + c*z", x=x, z=x + jitter, y=x + noise)


@pytest.mark.parametrize(
    ("model", "x", "curve"),
    [
        ("y = a + b*x", np.arange(11.0), lambda x: x),
        ("y = a + b*x", 2.0 ** np.arange(8), lambda x: x),
        ("y = a + b*x + c*x**2", np.arange(40.0), lambda x: x**2 / 40),
        ("y = A*exp(-k*x) + c", np.arange(12.0), lambda x: 5 * np.exp(-x / 3)),
    ],
)
def test_good_data_rarely_fail(model, x, curve):
    generator = np.random.default_rng(5)
    assert np.mean([bool(failed(model, x=x, y=generator.normal(curve(x), 0.1))) for _ in range(200)]) < 0.08


def test_the_level_can_be_chosen():
    fit = se.fit("y = a + b*x", {"x": ANSCOMBE[0][0], "y": ANSCOMBE[0][1]})
    p = fit.diagnostics().checks["independence"].p
    assert [fit.diagnostics(alpha).checks["independence"].ok for alpha in (0.99 * p, 1.01 * p)] == [True, False]


@pytest.mark.parametrize(("rows", "is_tested"), [(5, False), (6, True)])
def test_the_tests_need_four_dof(rows, is_tested):
    found = se.fit("y = a + b*x", {"x": X[:rows], "y": ANSCOMBE[0][1][:rows]}).diagnostics()
    assert ("curvature" in found.checks) == is_tested != ("too few" in repr(found)) and "influence" in found.checks


def test_a_logistic_fit_is_collinear_only_if_its_columns_are():
    data = sm.datasets.spector.load_pandas().data
    model = "proportion(GRADE, 1) = 1/(1 + exp(-(a + b*GPA + c*TUCE + d*PSI)))"
    check = se.fit(model, data).diagnostics().checks["collinearity"]
    assert check.ok
    assert check.statistic == close(np.linalg.inv(data[["GPA", "TUCE", "PSI"]].corr()).diagonal().max())
    data["TUCE"] += 60 * data["GPA"]
    assert not se.fit(model, data).diagnostics().checks["collinearity"].ok


def test_the_means_of_levels_have_no_inflation():
    fit = se.fit("y = a[g]", {"y": [1, 2, 4, 3, 7, 5], "g": list("aabbcc")})
    assert fit.diagnostics().checks["collinearity"].statistic == 1
