import json

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from support import close, last, refused, session

import symerr as se

POLYNOMIALS = ["y = a + b*x", "y = a + b*x + c*x**2", "y = a + b*x + c*x**2 + d*x**3"]
X = np.linspace(0.5, 8, 16)
DECAY = {"x": X, "y": 5 * np.exp(-X / 2) + 1 + np.random.default_rng(0).normal(0, 0.05, 16)}


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(8, 40), st.booleans())
def test_a_chain_against_statsmodels(seed, rows, weighted):
    generator = np.random.default_rng(seed)
    x, u = generator.uniform(0.5, 3, (2, rows))
    u = u if weighted else u**0
    y = generator.normal(x + 0.3 * x**2, u)
    data = {"x": x, "y": se.measured(y, u) if weighted else y}
    fits = [se.fit(model, data, rescale=True) for model in POLYNOMIALS]
    theirs = [sm.WLS(y, np.vander(x, size), u**-2).fit() for size in (2, 3, 4)]
    found = se.compare(fits[2], fits[0], fits[1])
    ordered = [theirs[2], theirs[0], theirs[1]]
    assert found.aic == close([each.aic + 2 for each in ordered])  # statsmodels does not count the scatter
    assert found.bic == close([each.bic + np.log(rows) for each in ordered])
    assert found.aicc == close([each.info_criteria("aicc", dk_params=1) for each in ordered])
    assert [test.p for test in found.tests] == close([theirs[k + 1].compare_f_test(theirs[k])[1] for k in (0, 1)], 1e-6)
    assert found.best is found.fits[np.argmin([each.aic for each in ordered])]


def test_known_uncertainties_give_the_f_test_and_the_likelihood_ratio():
    u = np.linspace(0.1, 0.4, 16)
    y = np.random.default_rng(1).normal(X + 0.01 * X**2, u)
    line, curve = (se.fit(model, {"x": X, "y": se.measured(y, u)}) for model in POLYNOMIALS[:2])
    theirs = [sm.WLS(y, np.vander(X, size), u**-2).fit() for size in (2, 3)]
    found, likelihoods = se.compare(line, curve), [stats.norm.logpdf(y, each.fittedvalues, u).sum() for each in theirs]
    assert found.p == close(theirs[1].compare_f_test(theirs[0])[1], rel=1e-7)
    assert found.tests[1].p == close(stats.chi2.sf(2 * (likelihoods[1] - likelihoods[0]), 1), rel=1e-7)
    assert found.aic == close([4 - 2 * likelihoods[0], 6 - 2 * likelihoods[1]])


def test_nonlinear_fits_against_scipy():
    curves = [lambda x, A, k: A * np.exp(-k * x), lambda x, A, k, c: A * np.exp(-k * x) + c]
    small, large = (np.sum((DECAY["y"] - f(X, *optimize.curve_fit(f, X, DECAY["y"])[0])) ** 2) for f in curves)
    found = se.compare(se.fit("y = A*exp(-k*x)", DECAY), se.fit("y = B*exp(-x/tau) + c", DECAY))
    assert (found.statistic, *found.dof) == close(((small - large) / large * 13, 1, 13), rel=1e-6)


@pytest.mark.parametrize(
    ("smaller", "larger", "is_nested"),
    [
        ("y = A*exp(-k*x) + c", "y = A*exp(-k*x) + B*exp(-m*x)", True),
        ("y = a + b*x", "y = a + b*x**n", True),
        ("y = c", "y = A*exp(-k*x)", True),
        ("y = a + b*x", "y = A*exp(-k*x) + c", True),  # as k goes to zero
        ("y = a + b/x", "y = A*exp(-k*x) + c", False),
        ("y = A*x**n", "y = A*exp(-k*x) + c", False),
        ("y = A*exp(-k*x)", "y = a + b*x + c*x**2 + d*x**3", False),
        ("y = a*log(x)", "y = a + b*x", False),
        ("y = a + b*log(x)", "y = a + b*x", False),
    ],
)
def test_only_nested_fits_are_tested(smaller, larger, is_nested):
    found = se.compare(se.fit(smaller, DECAY), se.fit(larger, DECAY))
    assert len(found.tests) == is_nested and len(found.aic) == 2 and "AICc" in repr(found)
    assert is_nested or "not nested" in refused(lambda: found.p)


def test_other_weights_have_criteria_but_no_test():
    line = se.fit(POLYNOMIALS[0], DECAY)
    found = se.compare(line, se.fit(POLYNOMIALS[1], DECAY | {"y": se.measured(DECAY["y"], X / 10)}))
    assert found.aic[0] == line.aic and "weights differ" in refused(lambda: found.p)


def test_other_rows_are_refused():
    line = se.fit("y = a + b*x", DECAY)
    assert "16 against 15" in refused(se.compare, line, se.fit("y = a*x", {"x": X[1:], "y": DECAY["y"][1:]}))
    assert "differ" in refused(se.compare, line, line, se.fit("log(y) = a*x", DECAY))
    assert "two fits" in refused(se.compare, line) and "two fits" in refused(se.compare, line, 3)


def test_aicc_needs_two_rows_more_than_all_that_is_estimated():
    assert [se.fit("y = a + b*x", {"x": X[:n], "y": DECAY["y"][:n]}).aicc < np.inf for n in (4, 5)] == [False, True]


def test_at_the_prompt():
    script = f"x = {X.tolist()}; y = {DECAY['y'].tolist()}\n"
    script += "".join(f"m{count} = fit {model}\n" for count, model in enumerate(POLYNOMIALS))
    three, two = last(script + "compare m0, m2, m1"), last(script + "compare")
    assert two.p == three.tests[1].p and "Test of m0 against m1" in repr(three)
    assert json.loads(json.dumps(two.to_json()))["p"] == two.p and "tests" in refused(lambda: three.p)
    assert last(script + "m0.aic").value == three.aic[0]
    assert "x is not a fit" in refused(session, script + "compare m0, x")
    assert "two fits" in refused(session, script + "compare m0")


@pytest.mark.parametrize(("bounds", "tests"), [((1, 2), 0), ((0, 2), 1), ((-1, None), 1)])
def test_bounds_can_keep_a_line_from_holding_another(bounds, tests):
    data = {"x": [1, 2, 5, 10, 20, 50], "y": [1.1, 2.05, 5.3, 9.8, 20.9, 49]}
    assert len(se.compare(se.fit("y = b*x", data), se.fit("y = a + b*x", data, bounds={"a": bounds})).tests) == tests
