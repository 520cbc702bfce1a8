"""Each distribution, by every route that draws it or keeps it. SciPy and closed forms give the right figures."""

import math
import pickle

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from support import close, last, pair, refused

import symerr as se
from symerr.graph.sources import new_source
from symerr.graph.walk import ancestry, sources_of
from symerr.inputs.counting import counts
from symerr.inputs.distributions import asymmetric, curvilinear, disk, ring, trapezoidal
from symerr.sampling.shapes import Form, form_of

LEVELS = np.array([0.025, 0.16, 0.5, 0.7, 0.975])


def curvilinear_quantiles(a, d):
    def below(y):
        return integrate.quad(lambda limit: stats.uniform(-limit, 2 * limit).cdf(y), a - d, a + d)[0] / (2 * d)

    return [optimize.brentq(lambda y, p=p: below(y) - p, -a - d, a + d) for p in LEVELS]


def of(distribution):
    return distribution.std(), distribution.ppf(LEVELS)


Z = stats.norm.ppf(LEVELS)
CASES = {
    "trapezoidal(0, 75, 25)": of(stats.trapezoid(1 / 3, 2 / 3, -75, 150)),
    "trapezoidal(1, 2, 0)": of(stats.triang(0.5, -1, 4)),
    "trapezoidal(1, 2, 2)": of(stats.uniform(-1, 4)),
    "curvilinear(0, 1, 0.5)": (math.sqrt(1 / 3 + 0.25 / 9), curvilinear_quantiles(1, 0.5)),
    "curvilinear(0, 1, 0.999)": (math.sqrt(1 / 3 + 0.999**2 / 9), curvilinear_quantiles(1, 0.999)),
    "curvilinear(0, 1, 0)": of(stats.uniform(-1, 2)),
    "exponential(2)": of(stats.expon(0, 2)),
    "asymmetric(5, 2, 1)": (math.sqrt(2.5 - 1 / math.tau), 5 + Z * np.where(Z > 0, 2, 1)),
    "counts(0)": of(stats.gamma(1)),
    "counts(4)": of(stats.gamma(4)),
    "counts(99)": of(stats.gamma(99)),
    "counts(100)": of(stats.gamma(100)),
    "proportion(2, 10)": of(stats.beta(1.8, 7.2)),
    "proportion(0, 10)": of(stats.beta(1, 10)),
    "proportion(10, 10)": of(stats.beta(10, 1)),
    "re(ring(2))": of(stats.arcsine(-2, 4)),
    "im(disk(2))": of(stats.semicircular(0, 2)),
}
ROUTES = {
    "as made": lambda x: x,
    "pickled": lambda x: pickle.loads(pickle.dumps(x)),
    "saved": lambda x: se.loads(se.dumps({"x": x}))["x"],
}


def quantiles(x):
    return np.quantile(se.monte_carlo(x, 100_000).samples, LEVELS)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("text", CASES)
def test_draws(text, route):
    x, (u, right) = ROUTES[route](last(text)), CASES[text]
    assert x.u == close(u) and quantiles(x) == close(right, abs=0.06 * u)


@pytest.mark.parametrize("text", CASES)
def test_quantiles(text):
    x, (u, right) = last(text), CASES[text]
    source = sources_of(ancestry([x]))[0]
    assert x.value + u * form_of(source).from_normal(Z) == close(right, abs=0.002 * u)
    assert "u" in se.derive(2 * x).render()


def test_the_standard_deviation_behind_an_estimate():
    sigma = se.Quantity.of(new_source(0.6055, 0.6055 / 6**0.5, distribution="inverse_chi", form=(3.0,)))
    right = 0.6055 * np.sqrt(3 / stats.chi2(3).ppf([0.975, 0.025]))
    assert ROUTES["saved"](sigma).interval() == close(right, rel=0.01)
    assert 0.6055 + sigma.u * Form("inverse_chi", (3.0,)).from_normal(Z[[0, -1]]) == close(right)


def test_each_row_has_its_own_shape():
    x = asymmetric([0, 10], [4, 1], [1, 6])
    assert np.ravel((2 * x).interval(0.6827)) == close([-2, 8, 8, 22], abs=0.02)
    assert se.monte_carlo(x[1], 100_000).interval(0.6827) == close((4, 11), abs=0.1)
    assert trapezoidal(0, [3, 3], [0, 3]).u == close([3 / 6**0.5, 3 / 3**0.5])


def test_shaped_inputs_can_be_correlated():
    a, b = se.correlated([trapezoidal(0, 2, 1), counts(3)], corr=0.6)
    assert se.monte_carlo([a, b], 100_000).correlation[0, 1] == close(0.6, abs=0.01)


@pytest.mark.parametrize("route", ROUTES)
def test_the_parts_of_a_ring_or_a_disk_are_drawn_together(route):
    assert se.monte_carlo(abs(ROUTES[route](ring(0.2))), 1000).samples == close(0.2, rel=1e-6)
    assert quantiles(abs(ROUTES[route](disk([1, 3])))[1]) == close(3 * np.sqrt(LEVELS), abs=0.02)


def test_a_mismatch_is_u_shaped():
    mismatch = last("abs(1 - ring(0.2)*ring(0.1))**2")
    assert mismatch.u == close(0.04 / 2**0.5, rel=0.01)
    assert mismatch.interval() == close(1.0004 + stats.arcsine(-0.04, 0.08).ppf([0.025, 0.975]), abs=1e-4)


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("7.4 +0.5 -0.3", (7.4, 0.5, 0.3, "")),
        ("-7.4 -0.3 +0.5 mm", (-7.4, 0.5, 0.3, "mm")),
        ("7.4 (+0.5/-0.3) m/s^2", (7.4, 0.5, 0.3, "m/s^2")),
        ("7.4^{+0.5}_{-0.3}", (7.4, 0.5, 0.3, "")),
        ("(7.4 +0.5 −0.3)e3 K", (7400, 500, 300, "K")),
        ("50 +2% -1% kg", (50, 1, 0.5, "kg")),
    ],
)
def test_an_asymmetric_uncertainty_as_text(text, right):
    found, expected = se.measured(text), asymmetric(*right[:3], unit=right[3])
    assert pair(found) == close(pair(expected)) and found.unit == expected.unit
    assert found.origin.form == close(expected.origin.form)


def test_widths_take_units_and_shares():
    assert last("trapezoidal(10, 200 [mm], 1%) m").u == close(math.sqrt(0.05 / 6))
    assert pair(curvilinear("10 V", "100 mV", "0.5%")) == close((10, math.sqrt(0.01 / 3 + 0.0025 / 9)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trapezoidal(0, 1, 2)", "wider than its base"),
        ("trapezoidal(0, -1, 0)", "negative"),
        ("trapezoidal(0 [m], 1 [m], 1 [s])", "in s"),
        ("trapezoidal(0, [1, 2], [0, 0, 0])", "3"),
        ("curvilinear(0, 1, 2)", "cannot exceed"),
        ("exponential(-2)", "cannot be negative"),
        ("exponential(2 ± 1)", "must be exact"),
        ("asymmetric(5, 0.2, -0.1)", "both sizes"),
        ("uniform(0, 1)", "write rectangular(centre, half_width)"),
        ("Normal(0, 1)", "write measured(value, u)"),
        ("u_shaped(0, 1)", "write arcsine("),
        ("ring(-1)", "cannot be negative"),
    ],
)
def test_refusals(text, cause):
    assert cause in refused(last, text)


def test_a_damaged_shape_is_refused():
    text = se.dumps({"x": trapezoidal(0, 4, 1)}).replace('"form": [0.25]', '"form": [2]').replace("checksum", "other")
    assert "impossible parameters" in refused(se.loads, text)


def test_the_rows_of_a_complex_column_have_dof_of_their_own():
    assert se.measured(np.array([1, 2, 3, 4j]), 0.1, dof=4).mean().real.dof == pytest.approx(16)
