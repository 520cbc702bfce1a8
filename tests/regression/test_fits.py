import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson
from support import MP, close, pair, refused, session

import symerr as se

X, Y = np.arange(1.0, 7), np.array([2.1, 3.9, 6.2, 7.8, 10.1, 12.2])
LINE = {"x": X, "y": Y}


def estimates(fit):
    return np.array([pair(each) for each in fit.params.values()]).T


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(9, 60), st.booleans(), st.booleans())
def test_inference_against_statsmodels(seed, rows, intercept, weighted):
    generator = np.random.default_rng(seed)
    a, b, u = generator.uniform(0.5, 3, (3, rows))
    u = u if weighted else np.ones(rows)
    y = 1 + 2 * a - np.log(b) + generator.normal(0, u)
    design = np.column_stack([np.ones(rows), a, np.log(b), a * b][not intercept :])
    data = {"a": a, "b": b, "y": se.measured(y, u) if weighted else y}
    fit = se.fit(f"y ~ {'1, ' * intercept}a, log(b), a*b", data, rescale=True)
    theirs = sm.WLS(y, design, u**-2).fit()
    assert fit.design(data) == close(design)
    assert estimates(fit) == close(np.array([theirs.params, theirs.bse]), rel=1e-7)
    assert [fit.test(name).p for name in fit.params] == close(theirs.pvalues, rel=1e-6)
    assert [each.interval() for each in fit.params.values()] == close(theirs.conf_int(), rel=1e-6)
    assert fit.covariance == close(theirs.cov_params(), rel=1e-6)
    assert (fit.r2, fit.r2_adjusted, fit.sse) == close((theirs.rsquared, theirs.rsquared_adj, theirs.ssr))
    assert (fit.f.statistic, fit.f.p) == close((theirs.fvalue, theirs.f_pvalue), rel=1e-6)
    found, predicted = fit.rows(), theirs.get_prediction(design, weights=u**-2)
    assert np.transpose(found.mean_interval) == close(predicted.conf_int(), rel=1e-6)
    assert np.transpose(found.prediction_interval) == close(predicted.conf_int(obs=True), rel=1e-6)
    assert np.transpose(fit.predict(a=a, b=b).interval()) == close(predicted.conf_int(), rel=1e-6)
    influence = sm.OLS(y / u, design / u[:, None]).fit().get_influence()
    assert found.leverage == close(influence.hat_matrix_diag)
    assert found.deleted == close(influence.resid_studentized_external, rel=1e-6)
    assert found.cooks_distance == close(influence.cooks_distance[0], rel=1e-6)
    smaller = se.fit(f"y ~ {'1, ' * intercept}a", data, rescale=True)
    expected = theirs.compare_f_test(sm.WLS(y, design[:, : 1 + intercept], u**-2).fit())
    assert se.compare(smaller, fit).p == close(expected[1], rel=1e-6)
    if intercept and not weighted:
        checks = fit.diagnostics().checks
        assert checks["constant variance"].p == close(het_breuschpagan(theirs.resid, design)[1], rel=1e-6)
        assert checks["independence"].statistic == close(durbin_watson(theirs.resid))
        assert checks["collinearity"].statistic == close(max(variance_inflation_factor(design, i) for i in (1, 2, 3)))


@pytest.mark.filterwarnings("ignore::symerr.SymerrWarning")
def test_95_percent_intervals_cover_95_percent():
    generator, x, hits = np.random.default_rng(7), np.linspace(1, 5, 8), []
    for _ in range(1000):
        noise = generator.normal(0, 0.3, 10)
        fit = se.fit("y = a + b*x", {"x": x, "y": 1 + 2 * x + noise[:8]})
        fieller = se.fieller(fit.calibrate([7 + noise[8]]))
        intervals = [fit.params["b"].interval(), fit.predict(x=3).interval(), fit.predict_new(x=3).interval()]
        intervals += [fit.s_interval(), (fieller.low, fieller.high)]
        covered = [low <= true <= high for (low, high), true in zip(intervals, (2, 7, 7 + noise[9], 0.3, 3))]
        hits.append([*covered, fit.region().contains(a=1, b=2), fit.diagnostics(0.05).checks["independence"].ok])
    assert np.mean(hits, axis=0) == close([0.95] * 7, abs=0.025)  # 3.6 standard errors of the share


def test_an_ill_conditioned_polynomial_against_mpmath():
    x = np.linspace(-9, -3, 60)
    y = np.cos(x) + np.random.default_rng(0).normal(0, 0.01, 60)
    fit = se.fit("y ~ 1, " + ", ".join(f"x**{k}" for k in range(1, 11)), {"x": x, "y": y})
    design = MP.matrix([[MP.mpf(each) ** k for k in range(11)] for each in x])
    inverse = (design.T * design) ** -1
    values = inverse * design.T * MP.matrix(y)
    s = MP.norm(design * values - MP.matrix(y)) / 7
    expected = [[float(each) for each in values], [float(s * MP.sqrt(inverse[k, k])) for k in range(11)]]
    assert estimates(fit) == close(np.array(expected), rel=1e-12)
    at = design[30, :]
    assert pair(fit.predict(x=x[30])) == close(
        (float((at * values)[0]), float(s * MP.sqrt((at * inverse * at.T)[0]))), rel=1e-6
    )


def test_many_rows_in_blocks():
    generator = np.random.default_rng(1)
    x, u = generator.uniform(1, 2, (2, 150_001))
    y = 3 - x + generator.normal(0, u)
    theirs = sm.WLS(y, sm.add_constant(x), u**-2).fit(cov_type="fixed scale")
    assert estimates(se.fit("y = a + b*x", {"x": x, "y": (y, u)})) == close(np.array([theirs.params, theirs.bse]))


MODELS = {
    "y = A*exp(-x/tau) + B": {"A": 5, "tau": 2, "B": 1},
    "y = A*exp(-k*x)": {"A": 5, "k": 0.4},
    "y = A*exp(-(x - m)**2/(2*s**2)) + B": {"A": 4, "m": 6.3, "s": 0.5, "B": 1},
    "y = A/(1 + ((x - m)/w)**2)": {"A": 4, "m": 3, "w": 0.6},
    "y = V*x/(K + x)": {"V": 3, "K": 2},
    "y = V*x**n/(K**n + x**n)": {"V": 3, "n": 2.5, "K": 4},
    "y = A/(1 + exp(-k*(x - m)))": {"A": 3, "k": 1.5, "m": 5},
    "y = a*x**b": {"a": 0.2, "b": 1.5},
    "y = A*exp(-x/t1) + B*exp(-x/t2)": {"A": 5, "t1": 0.5, "B": 3, "t2": 6},
    "y = A*exp(-g*x)*cos(w*x + phi)": {"A": 3, "g": 0.2, "w": 4, "phi": 0.5},
}


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1, 1), (1e-9, 1e12), (1e7, 1e-15)])
@pytest.mark.parametrize("model", MODELS)
def test_no_start_is_needed_at_any_scale(model, x_scale, y_scale):
    truth, x = MODELS[model], np.linspace(0.1, 10, 70)

    def curve(x, *values):
        return eval(model[4:], vars(np), {"x": x, **dict(zip(truth, values))})

    y = curve(x, *truth.values()) + np.random.default_rng(2).normal(0, 0.05, x.size)
    best, _ = optimize.curve_fit(curve, x, y, list(truth.values()))
    fit = se.fit(model, {"x": x * x_scale, "y": y * y_scale})
    assert fit.sse / y_scale**2 == close(np.sum((y - curve(x, *best)) ** 2), rel=1e-6)


@pytest.mark.parametrize(("span", "rows", "cycles"), [(1000, 41, 4), (3600, 61, 5), (1e-6, 51, 4), (360, 37, 2)])
def test_a_wave_is_not_aliased(span, rows, cycles):
    t = np.linspace(0, span, rows)
    y = 3 * np.sin(2 * np.pi * cycles * t / span + 1) + np.random.default_rng(3).normal(0, 0.03, rows)
    found = estimates(se.fit("y = A*sin(2*pi*f*t + phi) + c", {"t": t, "y": y}))[0]
    assert found[:3] == close([3, cycles / span, 1], rel=0.02)


def test_known_uncertainties_bounds_and_profile():
    data = {"x": X, "y": se.measured([6.1, 3.5, 2.3, 1.2, 0.9, 0.4], 0.2)}
    values, covariance = optimize.curve_fit(
        lambda x, A, k: A * np.exp(-k * x), X, data["y"].value, (9, 0.5), data["y"].u, absolute_sigma=True
    )
    fit = se.fit("y = A*exp(-k*x)", data)
    assert estimates(fit) == close(np.array([values, np.sqrt(np.diag(covariance))]), rel=1e-5)
    for end in fit.profile("k")["k"]:
        assert se.fit("y = A*exp(-k*x)", {**data, "k": end}).chi2 - fit.chi2 == close(stats.chi2.ppf(0.95, 1), rel=1e-6)
    bounded = se.fit("y = A*exp(-k*x)", data, bounds={"k": (None, 0.3)})
    assert bounded.params["k"].value == close(0.3) and "bound" in str(bounded)


def test_uncertainties_pass_through_the_left_side():
    theirs = sm.WLS(np.log(Y), sm.add_constant(X), (Y / 0.2) ** 2).fit(cov_type="fixed scale")
    fit = se.fit("log(y) = a + b*x", {"x": X, "y": (Y, 0.2)})
    assert estimates(fit) == close(np.array([theirs.params, theirs.bse]))
    predicted = fit.predict(x=2.5)
    back = fit.untransformed(predicted)
    assert (back.value, back.low, back.high) == close(np.exp([predicted.value, *predicted.interval()]))


def test_an_interval_across_a_pole_is_unbounded():
    fit = se.fit("1/y = a + b/x", {"x": [1, 2, 4, 8, 16], "y": [1, 2.6, 3, 12, 9]})
    assert fit.untransformed(fit.predict_new(x=16)).high == math.inf


def test_correlated_rows():
    noise = se.measured(np.zeros(7), 0.1)
    y = Y + noise[1:] + 0.5 * noise[:-1]
    sigma = 0.0125 * np.eye(6) + 0.005 * (np.eye(6, k=1) + np.eye(6, k=-1))
    theirs = sm.GLS(Y, sm.add_constant(X), sigma).fit(cov_type="fixed scale")
    assert estimates(se.fit("y = a + b*x", {"x": X, "y": y})) == close(np.array([theirs.params, theirs.bse]))


def test_errors_in_both_variables_on_a_curve():
    x = X + np.array([0.1, -0.2, 0.05, 0.1, -0.1, 0.15])
    y = 0.5 * X**2 + np.array([0.2, -0.1, 0.3, -0.3, 0.1, 0.2])

    def misfits(unknowns):
        (a, b), places = unknowns[:2], unknowns[2:]
        return np.concatenate([(x - places) / 0.15, (y - a - b * places**2) / 0.25])

    best = optimize.least_squares(misfits, [0, 0.5, *x], xtol=1e-14, ftol=1e-14)
    us = np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))
    fit = se.fit("y = a + b*x**2", {"x": (x, 0.15), "y": (y, 0.25)})
    assert estimates(fit) == close(np.array([best.x[:2], us[:2]]), rel=1e-5) and fit.chi2 == close(2 * best.cost)


def test_intervals_cover_where_x_is_nearly_as_uncertain_as_it_is_spread():
    generator, found = np.random.default_rng(8), []
    true_x = generator.normal(0, 0.6, 400)
    for _ in range(100):
        x, y = generator.normal([true_x, 2 * true_x], 1)
        found.append(pair((fit := se.fit("y = a + b*x", {"x": (x, 1), "y": (y, 1)})).params["b"]))
    slopes, us = np.transpose(found)
    assert np.mean(np.abs(slopes - 2) < 1.96 * us) > 0.88  # the usual formula covers about 0.8
    assert np.median(us) == close(slopes.std(), rel=0.2)
    assert "times those of the usual formula" in str(fit) and "R²" not in str(fit)


def test_shared_sources_reach_the_parameters():
    plain, k = se.fit("y = a + b*x", LINE).params["b"], se.measured(1, 0.05)
    for model, data, power in (
        ("y = a + b*x", {"y": k * Y}, 1),
        ("y = a + b*x", {"x": k * X}, -1),
        ("y = a + b*k*x", {"k": k}, -1),
    ):
        slope = se.fit(model, LINE | data).params["b"]
        assert pair(slope) == close((plain.value, math.hypot(plain.u, 0.05 * plain.value)))
        assert se.fit(model, LINE | data).profile("b")["b"][1] > plain.value * 1.09
        assert pair(slope / k**power) == close(pair(plain))


def test_parameters_get_units():
    s = session(f"t = {X.tolist()} ms; U = {Y.tolist()} V; fit U = a + b*t; fit U = A*exp(t/tau)")
    assert [s[name].unit for name in ("a", "b", "A", "tau")] == ["V", "V/ms", "V", "ms"]
    s.run("fit log(U) = c + n*log(t); at = predict(t = 0.002 s)")
    assert s["at"].value == close(np.polyval(np.polyfit(np.log(X), np.log(Y), 1), math.log(2)))


def test_names_at_the_prompt():
    s = session(f"x = {X.tolist()}; y = {Y.tolist()}; a = 0; fit y = a + b*x")
    assert s["b"].value == close(X @ Y / (X @ X))
    s.run("twice = 2*b; fit y = a + b*(x - mean(x)) for a")
    assert (s["a"].value, s["twice"].value) == close((Y.mean(), 2 * X @ Y / (X @ X)))
    assert s.run("twice = 2*b")[-1].value == close(2 * np.polyfit(X, Y, 1)[0])


def test_missing_rows_and_extrapolation():
    fit = se.fit("y = a + b*x", {"x": [*X, 7, np.nan], "y": [*Y, None, 1]})
    assert (fit.n, fit.left_out, fit.params["b"].value) == close((6, 2, np.polyfit(X, Y, 1)[0]))
    for call in (lambda: fit.predict(x=7), lambda: fit.calibrate([20])):
        with pytest.warns(se.SymerrWarning, match="extrapolates"):
            call()


def test_calibration_on_a_curve():
    fit = se.fit("y = a + b*x + c*x**2", {"x": X, "y": Y**1.5})
    x0 = fit.calibrate([20, 21])
    a, b, c = (each.value for each in fit.params.values())
    assert a + b * x0.value + c * x0.value**2 == close(20.5)
    assert x0.u == close(math.hypot(fit.predict(x=x0.value).u, fit.s / math.sqrt(2)) / (b + 2 * c * x0.value))


@pytest.mark.parametrize("u", [0.1, 0.7])
def test_fiellers_ends_are_where_the_t_test_rejects(u):
    a, b = se.correlated([se.measured(3, 0.4, dof=8), se.measured(1, u, dof=8)], corr=0.3)
    found = se.fieller(2 - 5 * (a / b))
    assert found.bounded == (u == 0.1)
    for end in found.excluded or (found.low, found.high):
        gap = a - (2 - end) / 5 * b
        assert abs(gap.value) / gap.u == close(stats.t.ppf(0.975, 8))


@pytest.mark.parametrize("form", ["-r", "r + 3", "3 + r", "r - 3", "3 - r", "r/4", "r*4", "-(1 - r)/4 + 2"])
def test_fiellers_ends_go_through_a_constant_factor_or_term(form):
    a, b = se.measured(6, 0.5), se.measured(2, 0.5)
    ends = np.roots([4 - (Z := stats.norm.ppf(0.975) / 2) ** 2, -24, 36 - Z**2])
    found, then = se.fieller(se.formula(form)(r=a / b)), se.formula(form)
    assert [found.low, found.high] == close(sorted(then(r=end).value for end in ends))


def test_pearson():
    y = Y + np.array([3, -2, 0, 4, -3, 1])
    ours, theirs = se.pearson(X, y), stats.pearsonr(X, y)
    assert (ours.r, ours.p, *ours.interval()) == close((*theirs, *theirs.confidence_interval()))


@pytest.mark.parametrize(
    ("model", "data", "words"),
    [
        ("y = a + b*x + c*(3*x)", LINE, "b and c"),
        ("y = a*b*x", LINE, "a and b"),
        ("y = a + b*X", LINE, "did you mean x?"),
        ("y = a + b*x + c*y", LINE, "both sides"),
        ("Y = a + b*x", LINE, "did you mean y?"),
        ("y ~ 1, z", LINE, "z is not in the data"),
        ("y = a + b*x", {"x": X}, "define a column named y"),
        ("y = a + b*x", {"x": X[:2], "y": Y[:2]}, "more than 2 rows"),
        ("y = a + b*x", {"x": X, "y": Y[:2]}, "x has 6"),
        ("log(y - 4) = a + b*x", LINE, "row 1 "),
        ("y = a + b/(x - 3)", LINE, "x = 3"),
        ("y = a + b*x", {"x": X, "y": (Y, [0, 1, 1, 1, 1, 1])}, "no uncertainty"),
        ("y = V*x/(K + x)", {"x": X, "y": 2 * X}, "start"),
        ("y = a + b*x", {"x": np.array(list("abcdef")), "y": Y}, "text"),
    ],
)
def test_refusal(model, data, words):
    assert words in refused(se.fit, model, data)


def test_only_nested_fits_of_the_same_data_compare():
    line = se.fit("y = a + b*x", LINE)
    assert "not nested" in refused(lambda: se.compare(se.fit("y = a*log(x)", LINE), line).p)
    assert "differ" in refused(se.compare, se.fit("log(y) = a*x", LINE), line)


def test_the_profile_of_a_line_is_its_interval():
    """One step of the search lands on the end itself, where rounding decides the sign."""
    generator, x = np.random.default_rng(6), np.linspace(1, 2, 20)
    for _ in range(40):
        y = generator.normal(0.5 + x, 0.02)
        found = se.fit("y = a + b*x", {"x": x, "y": y}).profile()
        assert np.array([found["a"], found["b"]]) == close(sm.OLS(y, sm.add_constant(x)).fit().conf_int(), rel=1e-7)
