"""Parameters are functions of their rows, and shared sources weight by one rule. The judge is dense algebra."""

import tracemalloc

import numpy as np
import pytest
from scipy.optimize import curve_fit, least_squares
from support import close, pair, refused

import symerr as se

X = np.linspace(1, 5, 12)
NOISE = np.random.default_rng(0).standard_normal(12)
Y = 1 + 2 * X + 0.1 * NOISE
LINE = np.c_[np.ones(12), X]

pytestmark = pytest.mark.filterwarnings("ignore:these results disagree")


def generalised(design, y, covariance):
    weighted = np.linalg.solve(covariance, design)
    inverse = np.linalg.inv(design.T @ weighted)
    return inverse @ weighted.T @ y, np.sqrt(inverse.diagonal())


def assert_parameters(fit, expected, rel=1e-7):
    assert close(np.array(expected), rel=rel) == np.array([pair(each) for each in fit.params.values()]).T


@pytest.mark.parametrize("rows", [12, 500])
def test_residuals_and_the_covariance_with_rows(rows):
    x, us = np.linspace(1, 5, rows), np.linspace(0.1, 0.3, rows)
    y, design = se.measured(1 + 2 * x, us), np.c_[np.ones(rows), x]
    fit, gain = se.fit("y = a + b*x", {"x": x, "y": y}), np.linalg.pinv(design / us[:, None]) / us
    assert se.covariance(fit.params["b"], y)[0, 1:] == close(gain[1] * us**2, abs=1e-15)
    assert (y - fit.predict(x=x)).u == close(np.linalg.norm((np.eye(rows) - design @ gain) * us, axis=1))


def test_fits_of_one_column_share_its_scatter():
    y = se.measured(Y, name="y")
    whole, part = (se.fit("y = a + b*x", {"x": X[rows], "y": y[rows]}) for rows in (slice(None), slice(7)))
    gains = np.linalg.pinv(LINE)[1], np.r_[np.linalg.pinv(LINE[:7])[1], np.zeros(5)]
    assert se.covariance(whole.params["b"], part.params["b"])[0, 1] == close(whole.s * part.s * gains[0] @ gains[1])
    mirrored = se.fit("-y = a + b*x", {"x": X, "y": y})
    assert se.correlation(whole.params["b"], mirrored.params["b"])[0, 1] == close(-1)
    again, other = se.fit("y = a + b*x", {"x": X, "y": Y}), se.fit("z = a + b*x", {"x": X, "z": Y})
    assert se.monte_carlo(again.params["b"] - whole.params["b"], 1000).u < 1e-12
    assert se.correlation(again.params["b"], other.params["b"])[0, 1] == 0


def test_a_rescaled_fit_still_moves_with_its_rows():
    y = se.measured(Y, 0.5)
    rescaled, absolute = (se.fit("y = a + b*x", {"x": X, "y": y}, rescale=each) for each in (True, False))
    b = rescaled.params["b"]
    assert ((2 * b).u, b.dof, se.correlation(b, absolute.params["b"])[0, 1]) == close((2 * b.u, 10, 1))


@pytest.mark.parametrize("rows", [12, 64, 65, 800])
@pytest.mark.parametrize(
    "kind", ["an offset on some", "a blank's mean on some", "an offset for each group", "a constant"]
)
def test_shared_sources_weight_the_rows(rows, kind):
    x, some, groups = np.linspace(0, 1, rows), np.arange(rows) < 0.9 * rows, np.arange(rows) * 3 // rows
    values = 1 + 2 * x + 0.3 * some + 0.1 * np.random.default_rng(rows).standard_normal(rows)
    own, model, data = se.measured(values, 0.1), "y = a + b*x", {"x": x}
    if kind == "a constant":
        model, data, y, shared = "y = a + b*x + c*x**2", {"x": x, "c": (0, 0.5)}, own, 0.5 * x[:, None] ** 2
    elif kind == "an offset for each group":
        y, shared = own + se.measured(np.zeros(3), 0.5)[groups], 0.5 * np.eye(3)[groups]
    else:
        offset = se.measured(0, 0.5) if kind == "an offset on some" else se.measured(np.zeros(100), 5).mean()
        y, shared = own + offset * some, 0.5 * some[:, None]
    covariance = 0.01 * np.eye(rows) + shared @ shared.T
    assert_parameters(se.fit(model, data | {"y": y}), generalised(np.c_[np.ones(rows), x], values, covariance))
    if kind != "a constant":
        assert pair(se.weighted_mean(y)) == close(np.ravel(generalised(np.ones((rows, 1)), values, covariance)))


def test_a_scale_error_on_some_rows_is_taken_at_the_fitted_values():
    some = X < 3
    fit = se.fit("y = a + b*x", {"x": X, "y": se.measured(Y, 0.1) * (1 + se.measured(0, 0.2) * some)})
    values = np.linalg.lstsq(LINE, Y)[0]
    for _ in range(30):
        shared = 0.2 * some * (LINE @ values)
        values, us = generalised(LINE, Y, 0.01 * np.eye(12) + np.outer(shared, shared))
    assert [each.value for each in fit.params.values()] == close(values, rel=1e-6)
    assert [each.u for each in fit.params.values()] == close(us, rel=0.01)


@pytest.mark.parametrize(
    "scaled",
    [
        lambda y, k: k * se.measured(y, 0.1),
        lambda y, k: k * y + se.measured(0 * y, 0.1),
        lambda y, k: np.stack([k * (each - 3) + se.measured(3, 0.1) for each in y]),
        lambda y, k: k * se.measured(y, 0.06) + se.measured(0 * y, 0.08),
    ],
)
def test_a_scale_error_biases_nothing_however_it_is_written(scaled):
    values, k = Y + 0.4 * NOISE, se.measured(1, 0.3)
    fit = se.fit("y = a + b*x", {"x": X, "y": scaled(values, k)})
    assert [each.value for each in fit.params.values()] == close(np.linalg.lstsq(LINE, values)[0], rel=1e-3)
    assert se.weighted_mean(scaled(values[:3], k)).value == close(values[:3].mean(), rel=1e-3)


def test_weighted_means_by_label_with_a_shared_source():
    y = se.measured([10, 11, 5, 7], 0.1) + se.measured(0, 1) * np.array([0.01, 1, 1, 1])
    first = generalised(np.ones((2, 1)), np.array([10, 11]), np.array([[0.0101, 0.01], [0.01, 1.01]]))
    found = se.weighted_mean(y, by=list("aabb"))
    assert (found.value, found.u) == (close([first[0][0], 6]), close([first[1][0], 1.005**0.5]))


def test_a_row_with_only_a_shared_uncertainty():
    y = se.measured(Y, np.r_[0, np.full(11, 0.1)]) + se.measured(0, 0.3) * (X < 3)
    covariance = np.diag(np.r_[0, np.full(11, 0.01)]) + 0.09 * np.outer(X < 3, X < 3)
    assert_parameters(se.fit("y = a + b*x", {"x": X, "y": y}), generalised(LINE, Y, covariance))
    assert "no uncertainty" in refused(se.fit, "y = a + b*x", {"x": X, "y": se.measured(Y, 0.1 * (X > 1))})


@pytest.mark.parametrize("bounds", [None, (0.29, 1)])
def test_monte_carlo_fits_every_trial_again(bounds):
    def decay(x, A, k):
        return A * np.exp(-k * x)

    y, limits = decay(X, 5, 0.3), ([-np.inf, bounds[0]], [np.inf, bounds[1]]) if bounds else (-np.inf, np.inf)
    column = se.measured(y, 0.4)
    k = se.fit("y = A*exp(-k*x)", {"x": X, "y": column}, bounds=bounds and {"k": bounds}).params["k"]
    *rows, found = se.monte_carlo([*column, k], 100)
    trials = np.array([row.samples for row in rows]).T
    refitted = [curve_fit(decay, X, trial, (5, 0.3), bounds=limits, xtol=1e-12, ftol=1e-12)[0][1] for trial in trials]
    assert found.samples == close(refitted, rel=1e-4)


def test_monte_carlo_through_errors_in_variables():
    x, y = se.measured(X, 0.2), se.measured(Y, 0.1)
    *points, found = se.monte_carlo([*x, *y, se.fit("y = a + b*x", {"x": x, "y": y}).params["b"]], 100)
    xs, ys = np.split(np.array([each.samples for each in points]).T, 2, axis=1)

    def slope(x, y):
        return least_squares(lambda p: (y - p[0] - p[1] * x) / np.hypot(0.1, 0.2 * p[1]), (1, 2), xtol=1e-12).x[1]

    assert found.samples == close(list(map(slope, xs, ys)), rel=1e-4)


def test_what_is_derived_from_an_ill_conditioned_fit_keeps_its_digits():
    years = np.arange(1990.0, 2020)
    y = 0.01 * (years - 2000) ** 2 + np.random.default_rng(1).normal(0, 0.1, 30)
    raw, centred = (se.fit(f"y ~ 1, {t}, {t}**2, {t}**3", {"t": years, "y": y}) for t in ("t", "(t - 2005)"))
    assert raw.predict(t=years).u == close(centred.predict(t=years).u, rel=1e-5)
    assert se.monte_carlo(raw.predict(t=2003.0), 50_000).interval() == close(
        centred.predict(t=2003.0).interval(), abs=0.002
    )


def test_budgets_and_exported_code_speak_of_the_parameters():
    fit = se.fit("y = a + b*x", {"x": X, "y": Y})
    ratio = fit.params["a"] / fit.params["b"]
    assert {row.name for row in se.budget(ratio).rows} == {"a", "b", "cov(a,b)"} and "u_a" in se.export(ratio)
    y = se.measured(Y, 0.1, name="y")
    residual = y[0] - se.fit("y = a + b*x", {"x": X, "y": y}).predict(x=X[0])
    assert [(row.name, row.share) for row in se.budget(residual).rows] == [("y", close(1))]


def test_a_large_fit_forms_no_jacobian_by_its_rows_until_one_is_needed():
    x = np.linspace(0, 1, 400_000)
    data, model = {"x": x, "y": np.cos(9 * x)}, "y ~ 1, " + ", ".join(f"x**{k}" for k in range(1, 8))
    str(se.fit(model, {name: column[::1000] for name, column in data.items()}))
    tracemalloc.start()
    fit = se.fit(model, data)
    assert se.check(fit.params["b1"] / fit.params["b2"]).ok and fit.covariance.shape == (8, 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * x.nbytes


def test_an_offset_on_rows_that_happen_to_be_equal_is_no_scale_error():
    """The two pairs have means of 1 ± √0.015 and 2 ± √0.005."""
    y = se.measured([1, 1, 2, 2], 0.1) + se.measured(0, 0.1) * np.array([1, 1, 0, 0])
    assert se.weighted_mean(y).value == close(1.75)
    assert se.fit("y = c + 0*t", {"t": [1, 2, 3, 4], "y": y}).params["c"].value == close(1.75)


def test_a_curve_on_which_the_shared_uncertainty_does_not_exist_is_refused():
    powers = se.measured(np.linspace(100, 200, 400), 0.5) ** se.measured(2, 0.02)
    data = {"t": np.arange(10.0), "y": powers.mean(by=np.arange(400) // 40)}
    assert "the rows share" in refused(se.fit, "y = a + b*t", data)


def test_a_copy_without_its_outlier_is_known_by_its_readings():
    x, y = np.repeat([1.0, 2, 3], 3), np.array([2.1, 1.9, 2.2, 4.1, 3.8, 4.0, 6.1, 5.9, 6.6])
    whole, part, other = (
        se.fit("y = a + b*x", {"x": at, "y": left}).params["b"]
        for at, left in ((x, y), (x[:-1] - 1, y[:-1]), (x, np.r_[y[1:], 6.0]))
    )
    with pytest.raises(se.SymerrError, match="overlapping copies"):
        (whole - part).interval()
    assert (whole - other).u == pytest.approx(np.hypot(whole.u, other.u))


def test_a_complex_column_is_fitted_by_its_parts():
    w, Z = np.arange(1.0, 5), se.measured(np.array([1.02 + 0.49j, 0.97 + 1.01j, 1.01 + 1.52j, 0.99 + 1.98j]), 0.02)
    with pytest.raises(se.SymerrError, match="Z is complex"):
        se.fit("re(Z) = R, im(Z) = w*L", {"w": w, "Z": Z})
    fit = se.fit("X = re(R + 1j*w*L), Y = im(R + 1j*w*L)", {"w": w, "X": Z.real, "Y": Z.imag})
    assert [each.u for each in fit.params.values()] == pytest.approx([0.01, 0.02 / 30**0.5])


def test_a_region_takes_values_with_units():
    region = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": se.measured([1, 1, 2, 2, 4], unit="V")}).region()
    assert region.contains(a="-100 mV", b=0.7) and not region.contains(a="-100 V", b=0.7)


@pytest.mark.parametrize("rows", [12, 1000])
def test_trials_of_two_fits_of_nearly_the_same_rows_share_the_error_of_their_scatter(rows):
    x = np.arange(1.0, rows + 1)
    data = {"x": x, "y": np.random.default_rng(0).normal(2 * x, 0.3)}
    whole, part = (se.fit("y = a + b*x", data, where=f"x {sign} {rows}").params["b"] for sign in ("<=", "<"))
    of_student = ((rows - 2) / (rows - 4)) ** 0.5
    assert se.monte_carlo(whole - part, 20_000).u == close(of_student * (whole - part).u, rel=0.05)
