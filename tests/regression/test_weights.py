"""Likelihoods, weights and the robust loss, against statsmodels and SciPy."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import brentq, minimize, minimize_scalar
from support import assert_no_jump

import symerr as se

seeds = pytest.mark.parametrize("seed", range(3))
LOGIT = "proportion(k, n) = 1/(1 + exp(-(a + b*x)))"


def pairs(fit):
    return np.array([(each.value, each.u) for each in fit.estimates.values()])


def theirs(found):
    return np.transpose([found.params, found.bse])


def glm(y, x, family, **options):
    return sm.GLM(y, sm.add_constant(x), family, **options).fit(tol=1e-13)


@seeds
@pytest.mark.parametrize("rows", [15, 10_000, 10_001, 50_000, 50_001])
def test_counts_against_statsmodels(seed, rows):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 4, rows)
    N = rng.poisson(np.exp(3 - x))
    found, right = se.fit("counts(N) = exp(a + b*x)", {"x": x, "N": N}), glm(N, x, sm.families.Poisson())
    assert pairs(found) == pytest.approx(theirs(right), rel=1e-4 if rows > 10_000 else 1e-8)
    assert (found.deviance, found.aic, found.chi2) == pytest.approx(
        (right.deviance, right.aic, right.pearson_chi2), rel=1e-4
    )
    assert found.covariance == pytest.approx(right.cov_params(), rel=1e-4)


def test_a_step_so_steep_that_only_all_the_rows_overlap():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 200_000)
    k = rng.binomial(1, stats.logistic.cdf(1000 * (x - 5)))
    near = abs(x - 5) < 0.05  # the other rows add nothing to the likelihood
    right = sm.Logit(k[near], sm.add_constant(x[near])).fit(disp=False)
    assert pairs(se.fit(LOGIT, {"x": x, "k": k, "n": 1})) == pytest.approx(theirs(right), rel=1e-3)


@pytest.mark.parametrize(
    "left", ["counts(N)/dt", "(N ± sqrt(N))/dt", "(N ± sqrt(max(N, 1)))/dt", "(counts(N) + 5*dt)/dt - 5"]
)
def test_counts_over_unequal_times(left):
    rng = np.random.default_rng(0)
    x, dt = np.linspace(0, 4, 30), rng.uniform(1, 3, 30)
    N = rng.poisson(np.exp(2 - x) * dt)
    found = se.Session()
    found["x"], found["dt"], found["N"] = x, dt, N
    (fit,) = found.run(f"rate = {left}; fit rate = exp(a + b*x)")
    right = glm(N, x, sm.families.Poisson(), exposure=dt)
    assert (N == 0).any() and pairs(fit) == pytest.approx(theirs(right))
    assert fit.covariance == pytest.approx(right.cov_params())


def test_a_root_that_was_rounded_or_given_row_by_row_is_still_a_root():
    x, N = np.arange(12.0), np.array([210, 130, 95, 61, 44, 25, 19, 9, 11, 4, 3, 2.0])
    right = theirs(glm(N, x, sm.families.Poisson()))
    rounded = se.measured(N, [float(f"{u:.2g}") for u in np.sqrt(N)])
    for left in (rounded, [se.measured(each, each**0.5) for each in N]):
        found = se.fit("N = exp(a + b*x)", {"x": x, "N": left})
        assert pairs(found) == pytest.approx(right) and found.family == "poisson"
        assert np.diag(found.covariance) ** 0.5 == pytest.approx(right[:, 1])


@pytest.mark.parametrize(
    ("share", "most", "is_share"), [(0.3, 1.09, True), (0.3, 1.11, False), (0.02, 1.011, True), (0.02, 1.013, False)]
)
def test_a_share_is_known_to_its_rounding_and_beyond_chance(share, most, is_share):
    y = np.array([1.1, 1.9, 4.2, 7.7, 16.5])
    data = {"x": [1, 2, 4, 8, 16], "y": se.measured(y, share * y * [1, 1, most, 1, 1])}
    assert ("fixed share" in se.fit("y = a + b*x", data).weighting) == is_share


def test_a_u_that_is_set_by_x_is_taken_as_it_is():
    x = np.arange(1.0, 9)
    y = np.random.default_rng(0).normal(2 * x, 0.02 * x)
    right = sm.WLS(y, sm.add_constant(x), x**-2).fit()
    assert pairs(se.fit("y = a + b*x", {"x": x, "y": se.measured(y, 0.02 * x)}))[:, 0] == pytest.approx(right.params)


def test_net_counts_with_the_root_of_the_gross_are_counts():
    x, N = np.arange(9.0), np.array([31, 22, 13, 12, 9, 4, 0, 3, 2])
    found = se.fit("y = A*exp(-k*x)", {"x": x, "y": se.measured((N - 2) / 10, np.sqrt(N) / 10)})
    assert pairs(found) == pytest.approx(pairs(se.fit("counts(N) = 10*A*exp(-k*x) + 2", {"x": x, "N": N})))


def test_a_new_row_may_be_given_its_weight():
    x, n = np.arange(1.0, 7), np.array([1, 4, 2, 3, 1, 4])
    y = np.random.default_rng(0).normal(2 * x, n**-0.5)
    found, right = se.fit("y = b*x", {"x": x, "y": y, "n": n}, weights="n"), sm.WLS(y, x, n).fit()
    assert found.predict_new(x=3, n=4).interval() == pytest.approx(
        right.get_prediction([3], weights=[4]).conf_int(obs=True)[0]
    )
    assert found.calibrate([3 * right.params[0]], n=4).u == pytest.approx(
        found.predict_new(x=3, n=4).u / right.params[0]
    )
    with pytest.raises(se.SymerrError, match="one sample"):
        found.calibrate([[1, 2], [3, 4]], n=1)


@seeds
def test_a_fixed_share_against_the_gamma_family(seed):
    rng, x = np.random.default_rng(seed), np.linspace(0, 3, 20)
    y = np.exp(1 + x) * rng.normal(1, 0.1, 20)
    right = glm(y, x, sm.families.Gamma(sm.families.links.Log()))
    assert pairs(se.fit("y = exp(a + b*x)", {"x": x, "y": y}, weights="1/fitted**2")) == pytest.approx(theirs(right))
    data = {"x": x, "y": se.measured(y, "10%")}
    stated = se.fit("y = exp(a + b*x)", data)
    assert pairs(stated) == pytest.approx(theirs(right) * [1, 0.1 / right.scale**0.5])
    assert pairs(se.fit("y = exp(a + b*x)", data, rescale=True)) == pytest.approx(theirs(right))
    mean = stated.predict(x=2)
    assert stated.predict_new(x=2).u == pytest.approx(np.hypot(mean.u, 0.1 * mean.value))
    classical = sm.WLS(y, sm.add_constant(x), y**-2).fit()
    assert pairs(se.fit("y = a + b*x", data, weights="observed"))[:, 0] == pytest.approx(classical.params)


@seeds
def test_relative_weights_against_statsmodels(seed):
    rng, x = np.random.default_rng(seed), np.linspace(1, 9, 15)
    y = rng.normal(1 + 2 * x, 0.1 * x)
    found, right = se.fit("y = a + b*x", {"x": x, "y": y}, weights="1/x**2"), sm.WLS(y, sm.add_constant(x), x**-2).fit()
    assert pairs(found) == pytest.approx(theirs(right)) and found.covariance == pytest.approx(right.cov_params())
    assert found.log_likelihood == pytest.approx(right.llf)
    new = right.get_prediction([[1, 4]], weights=[1 / 16])
    assert found.predict_new(x=4).interval() == pytest.approx(new.conf_int(obs=True)[0])
    x0 = found.calibrate([9.0])
    assert x0.u == pytest.approx(found.predict_new(x=x0.value).u / right.params[1])


@pytest.mark.parametrize("scale", [1e-145, 1e145])
def test_a_share_at_any_size(scale):
    y = np.array([1.1, 1.9, 4.2, 7.7, 16.5])
    found, right = (
        se.fit("y = a + b*x", {"x": [1, 2, 4, 8, 16], "y": se.measured(y * each, "10%")}) for each in (scale, 1)
    )
    assert pairs(found) / scale == pytest.approx(pairs(right))


def test_weights_beside_stated_uncertainties_carry_them_through():
    x, us = np.arange(1.0, 7), np.array([0.1, 0.3, 0.2, 0.5, 0.1, 0.4])
    found = se.fit("y = a + b*x", {"x": x, "y": se.measured(2 * x, us)}, weights="1/x")
    gain = np.linalg.pinv(sm.add_constant(x) / np.sqrt(x)[:, None]) / np.sqrt(x)
    assert pairs(found)[:, 1] == pytest.approx(np.linalg.norm(gain * us, axis=1))


@seeds
@pytest.mark.parametrize("most", [1, 30])
def test_proportions_against_statsmodels(seed, most):
    rng, x = np.random.default_rng(seed), np.linspace(-4, 4, 40)
    n = rng.integers(1, most + 1, 40)
    k = rng.binomial(n, stats.logistic.cdf(0.3 + x))
    found, right = se.fit(LOGIT, {"x": x, "k": k, "n": n}), glm(np.c_[k, n - k], x, sm.families.Binomial())
    assert pairs(found) == pytest.approx(theirs(right)) and found.covariance == pytest.approx(right.cov_params())
    assert (found.deviance, found.log_likelihood) == pytest.approx((right.deviance, right.llf))


@pytest.mark.parametrize("digits", ["1001111111110000000100000101001001010001", "0001" + "0" * 36])
def test_outcomes_that_are_not_quite_separated(digits):
    x, k = np.linspace(0, 2, 40), np.array(list(map(float, digits)))
    assert pairs(se.fit(LOGIT, {"x": x, "k": k, "n": 1})) == pytest.approx(theirs(glm(k, x, sm.families.Binomial())))


def test_the_profile_of_counts_follows_the_likelihood():
    x, N = np.arange(8.0), np.array([9, 7, 3, 4, 1, 0, 1, 0])
    fit = se.fit("counts(N) = A*exp(-k*x)", {"x": x, "N": N})

    def excess(k):
        shape = np.exp(-k * x)
        return 2 * (fit.log_likelihood - stats.poisson.logpmf(N, shape * N.sum() / shape.sum()).sum()) - stats.chi2.ppf(
            0.95, 1
        )

    k = fit.params["k"]
    right = np.array([brentq(excess, 0.01, k.value), brentq(excess, k.value, 3)])
    assert fit.profile("k")["k"] == pytest.approx(right, rel=1e-6)
    assert fit.profile(np.log(2) / k) == pytest.approx(np.log(2) / right[::-1], rel=1e-6)


def test_the_profile_of_counts_over_an_uncertain_background():
    x, N = np.arange(12.0), np.array([31, 22, 13, 12, 9, 4, 6, 3, 2, 4, 3, 2])
    fit = se.fit("counts(N) = A*exp(-k*x) + B", {"x": x, "N": N, "B": se.measured(2, 0.4)})

    def least(k):
        def deviance(p):
            return ((p[1] - 2) / 0.4) ** 2 - 2 * stats.poisson.logpmf(N, p[0] * np.exp(-k * x) + p[1]).sum()

        return minimize(deviance, (30, 2)).fun

    best = minimize_scalar(least, (0.3, 0.4))
    right = [brentq(lambda k: least(k) - best.fun - stats.chi2.ppf(0.95, 1), best.x, end) for end in (0.1, 1)]
    assert fit.profile("k")["k"] == pytest.approx(right, abs=0.1 * fit.params["k"].u)


def test_trials_of_counts_are_weighted_afresh():
    """Then the likeliest constant rate is the plain mean of a trial, whatever weights the fit itself had."""
    x, N = np.arange(1.0, 7), se.counts([12, 19, 33, 38, 52, 61])
    slope = se.fit("N = b*x", {"x": x, "N": N}).params["b"]
    assert (slope.value, slope.u) == pytest.approx((215 / 21, 215**0.5 / 21))
    again = se.loads(se.dumps({"b": slope}))["b"]
    assert se.monte_carlo(again, 4000).u == pytest.approx(slope.u, rel=0.04)


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_distant_pole_leaves_a_calibration_its_first_order(seed):
    x, g = np.repeat([0.5, 1, 2, 4, 8, 16.0], 4), np.array(["a", "b"] * 12)
    N = np.random.default_rng(seed).poisson(np.where(g == "a", 50, 70) * x / (2 + x))
    fit = se.fit("counts(N) = V[g]*x/(K + x)", {"x": x, "g": g, "N": N})
    found, (V, _, K) = fit.calibrate([30], g="a"), pairs(fit)[:, 0]
    assert found.u == pytest.approx(fit.predict_new(x=found.value, g="a").u * (K + found.value) ** 2 / (V * K))


def test_counts_of_one_column_are_the_same_counts_in_every_fit():
    data = {"x": np.arange(8.0), "N": [90, 70, 39, 41, 19, 12, 11, 0]}
    first, second = (se.fit("counts(N) = A*exp(-k*x)", data).params["k"] for _ in range(2))
    assert (first - second).u == pytest.approx(0, abs=1e-12)


@seeds
def test_a_robust_fit_against_statsmodels(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 40)
    y = 1 + 2 * x + rng.standard_t(2, 40)
    found, right = (
        se.fit("y = a + b*x", {"x": x, "y": y}, robust=True),
        sm.RLM(y, sm.add_constant(x)).fit(tol=1e-14, conv="coefs"),
    )
    assert pairs(found) == pytest.approx(theirs(right), rel=1e-6) and found.s == pytest.approx(right.scale)
    assert found.covariance == pytest.approx(right.cov_params(), rel=1e-5)
    assert se.monte_carlo(found.params["b"], 2000).u == pytest.approx(right.bse[1], rel=0.2)


def test_a_robust_fit_that_settles_slowly():
    x, y = np.repeat([0, 1, 2, 5, 10.0], 2), [1.03, 1.03, 1.918, 1.986, 2.963, 3.032, 5.727, 6.141, 11.235, 10.714]
    right = sm.RLM(y, sm.add_constant(x)).fit(maxiter=3000, tol=1e-13, conv="coefs")
    assert pairs(se.fit("y = a + b*x", {"x": x, "y": y}, robust=True)) == pytest.approx(theirs(right), rel=1e-5)


def test_a_robust_curve_passes_its_outliers():
    t = np.linspace(0, 5, 30)
    y = np.random.default_rng(0).normal(4 * np.exp(-t), 0.02) + 3 * (np.arange(30) % 11 == 7)
    assert pairs(se.fit("y = A*exp(-k*t)", {"t": t, "y": y}, robust=True))[:, 0] == pytest.approx([4, 1], rel=0.02)


X = [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("model", "data", "options", "cause"),
    [
        ("counts(N) = a*x", {"N": [1, 2, -3, 4, 5, 6]}, {}, "negative.*-3 at index 2"),
        (LOGIT, {"k": [0, 1, 2, 3, 6, 5], "n": 5}, {}, "more successes.*index 4"),
        (LOGIT, {"k": [0, 0, 0, 5, 5, 5], "n": 5}, {}, "separated in the rows at index 0, 1, 2"),
        (LOGIT, {"k": [0, 0, 2, 5, 5, 5], "n": 5}, {}, "separated in the rows at index 0, 1, 3"),
        ("proportion(k, n) = a + b*x", {"k": [0, 0, 1, 5, 5, 5], "n": 5}, {}, "outside 0 to 1|separated"),
        (
            "counts(N) = exp(a[g])",
            {"N": [3, 4, 2, 0, 0, 0], "g": list("pppqqq")},
            {},
            "nothing was counted in every row of g q",
        ),
        ("counts(N) = a + b*x", {"N": [9, 6, 2, 0, 0, 0]}, {}, "negative|nothing was counted"),
        ("y = a*x", {"y": X}, {"weights": "x - 2"}, "positive.*rows at index 0 and 1"),
        ("y = a + b*x", {"y": [-2, -1, 0.5, 1, 2, 3]}, {"weights": "fitted"}, "positive"),
        ("y = a + b*x", {"y": se.measured(np.arange(6.0), "10%")}, {}, "row 1.*has no uncertainty"),
        ("y = a*x", {"y": se.measured(1e-155 * np.array(X), "10%")}, {}, "too far from 1"),
        ("y = a*x", {"y": X}, {"weights": "1/z"}, "z is not in the data"),
        ("counts(N) = a*x", {"N": X}, {"robust": True}, "no robust form"),
        ("y = a + b*log(x - 1)**c", {"y": X}, {}, "row 1"),
    ],
)
def test_bad_input(model, data, options, cause):
    with pytest.raises(se.SymerrError, match=cause):
        se.fit(model, {"x": X} | data, **options)


def test_a_background_that_is_held_at_zero():
    x, N = np.arange(12.0), [40, 22, 11, 7, 2, 1, 0, 0, 0, 0, 0, 0]
    found = se.fit("counts(N) = A*exp(-k*x) + B", {"x": x, "N": N}, bounds={"B": (0, None)})
    right = glm(N, x, sm.families.Poisson()).params
    assert pairs(found)[:, 0] == pytest.approx([np.exp(right[0]), -right[1], 0], abs=1e-5)


def test_a_dose_of_zero_is_a_limit_or_an_error():
    x, y = np.array([0, 0.1, 0.3, 1, 3, 10]), np.array([1, 10, 22, 51, 74, 92.0])
    fit = se.fit("y = a + b/(1 + (e/x)**h)", {"x": x, "y": y})
    near = se.fit("y = a + b/(1 + (e/x)**h)", {"x": np.maximum(x, 1e-20), "y": y})
    assert pairs(fit) == pytest.approx(pairs(near))
    assert (fit.predict(x=0).value, fit.predict(x=0).u) == pytest.approx(tuple(pairs(fit)[0]))
    with pytest.raises(se.SymerrError, match="row 1"):
        se.fit("y = a + b*log(x/e) + e*x", {"x": x, "y": y})


@seeds
def test_each_point_goes_to_its_likeliest_place(seed):
    """Beside a narrow peak, a point may belong on either flank or on the floor."""
    rng, true = np.random.default_rng(seed), np.linspace(-2, 2, 25)

    def curve(x, A, s):
        return A * np.exp(-((x / s) ** 2))

    x, y = rng.normal(true, 0.2), rng.normal(curve(true, 5, 0.5), 0.1)
    places = x[:, None] + np.linspace(-1, 1, 4001)

    def chi2(values):
        return (
            (((places - x[:, None]) / 0.2) ** 2 + ((curve(places, *values) - y[:, None]) / 0.1) ** 2).min(axis=1).sum()
        )

    right = minimize(chi2, (5, 0.5), method="Nelder-Mead")
    found = se.fit("y = A*exp(-(x/s)**2)", {"x": se.measured(x, 0.2), "y": se.measured(y, 0.1)})
    assert found.chi2 == pytest.approx(right.fun, rel=2e-3)
    assert pairs(found)[:, 0] == pytest.approx(right.x, rel=5e-3)


@pytest.mark.parametrize("seed", range(4))
def test_points_settle_beneath_the_crests_of_a_wave(seed):
    rng, x = np.random.default_rng(seed), np.linspace(0, 10, 40)
    data = {"x": se.measured(rng.normal(x, 0.05), 0.05), "y": se.measured(rng.normal(3 * np.sin(2 * x + 1), 0.1), 0.1)}
    found = pairs(se.fit("y = A*sin(w*x + p)", data, start={"A": 3, "w": 2, "p": 1}))
    assert abs((found[:, 0] - [3, 2, 1]) / found[:, 1]).max() < 3


def test_an_unknown_scatter_beside_an_uncertain_x():
    rng, true = np.random.default_rng(0), np.linspace(1, 10, 12)
    x, y = rng.normal(true, 0.1), rng.normal(2 * true, 0.5)
    found = se.fit("y = a + b*x", {"x": se.measured(x, 0.1), "y": y})

    def chi2(b):
        return np.var(y - b * x) * 12 / (found.s**2 + (0.1 * b) ** 2)

    right = minimize_scalar(chi2, (1, 3))
    assert (found.params["b"].value, right.fun) == pytest.approx((right.x, 10))


def test_a_robust_fit_of_coarse_readings_keeps_a_scatter():
    y = np.array([5, 5, 5, 5, 5, 6, 4, 6, 5, 4.0])
    (mean,) = se.fit("y = a", {"y": y}, robust=True).params.values()
    assert mean.value == pytest.approx(5) and mean.u == pytest.approx(stats.sem(y), rel=0.3)


@pytest.mark.parametrize("offset", [0, 1e6, -3e9])
def test_coarse_readings_keep_their_scatter_far_from_zero(offset):
    y = np.array([5, 5, 5, 5, 5, 6, 6, 6, 5, 5.0])
    assert se.fit("y = a", {"y": y + offset}, robust=True).params["a"].u == pytest.approx(stats.sem(y), rel=0.3)


@pytest.mark.parametrize("outlier", [-999, -99999, 1e6])
def test_a_gross_outlier_does_not_widen_a_robust_fit(outlier):
    x = np.arange(20.0)
    y = np.where(x == 7, outlier, np.random.default_rng(0).normal(1 + 2 * x, 0.001))
    right = sm.RLM(y, sm.add_constant(x)).fit(maxiter=500, tol=1e-14, conv="coefs")
    assert pairs(se.fit("y = a + b*x", {"x": x, "y": y}, robust=True)) == pytest.approx(theirs(right), rel=0.01)


def test_standard_errors_widen_with_no_jump_as_x_gets_noisier():
    rng, true = np.random.default_rng(0), np.linspace(1, 10, 40)
    noise, y = rng.normal(size=40), se.measured(rng.normal(2 * true, 4), 4)

    def fit(u):
        return se.fit("y = a + b*x", {"x": se.measured(true + u * noise, u), "y": y})

    assert "usual formula" not in str(fit(0.2)) and "usual formula" in str(fit(3))
    assert_no_jump(lambda u: fit(u).params["b"], 0.2, 3)
