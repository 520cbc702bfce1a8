import math

import numpy as np
import pytest
from GTC import reporting
from scipy import stats
from support import close, last, refused

import symerr as se
from symerr.graph.sources import Batches, new_key, new_source
from symerr.laboratory import sobol


def test_a_region_of_normal_results():
    a, b, shared = se.measured(5, 1, unit="m"), se.measured(2, 3, unit="m"), se.measured(0, 2, unit="m")
    found = se.region((a + shared).named("x"), (b - shared).named("y"), p=0.9)
    edge = found.outline() - [[5], [2]]
    assert np.sum(edge * np.linalg.solve([[5, -4], [-4, 13]], edge), axis=0) == close(stats.chi2.ppf(0.9, 2))
    assert found.contains(*(0.99 * edge + [[5], [2]])).all() and not found.contains(*(1.01 * edge + [[5], [2]])).any()
    assert found.contains("500 cm", y=2) and "x and y" in refused(found.contains, 1)
    assert se.region(se.measured([1, 2, 3], 1)).k == close(stats.chi2.ppf(0.95, 3) ** 0.5)


def test_simultaneous_readings_give_hotellings_region():
    z = se.readings([1 + 2j, 2 + 2.5j, 3 + 2j, 2 + 4j, 0.5j])
    assert se.region(z).k ** 2 == close(reporting.k2_factor_sq(4)) == se.region(z * (2 + 1j)).k ** 2
    assert se.region(z).contains(z.value) and "more than 1 dof" in refused(se.region, se.measured([1, 2], 1, dof=0.5))


def test_a_fit_gives_its_own_region():
    fit = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [2.1, 3.9, 6.3, 7.8, 10.1]})
    assert se.region(*fit.params.values()).k ** 2 == close(2 * stats.f.ppf(0.95, 2, 3))


def test_rows_that_share_an_estimate_in_batches():
    batches = Batches(np.array([0, 0, 1, 1]), np.array([3.0, 9.0]))
    x = se.Quantity.of(new_source(np.zeros(4), 1.0, dof=3.0, row_pool=new_key(), batches=batches))
    x = se.loads(se.dumps({"x": x}))["x"]
    assert [se.region(x[at : at + 2]).k ** 2 for at in (0, 2)] == close(2 * stats.f.ppf(0.95, 2, [3, 9]))


def test_separate_estimates_of_scatter():
    draws = np.square(np.random.default_rng(0).standard_t(6, (2, 200_000))).sum(axis=0)
    apart, column = [se.measured(0, 1, dof=6) for _ in "ab"], se.measured([0, 0], 1, dof=6)
    assert se.region(*apart).k == close(se.region(column).k) and np.mean(draws < se.region(column).k ** 2) == close(
        0.95, abs=0.005
    )


@pytest.mark.parametrize(
    "text", ["rectangular(0, 1), rectangular(0, 2)", "exp(a), a + (0 ± 0.2)", "a**2, b", "re(z), im(z)"]
)
def test_a_region_holds_its_probability(text):
    found = last(f"a = 0 ± 0.5; b = 1 ± 1; z = disk(1); region {text}")
    draws = [each.samples for each in se.monte_carlo(list(found.results), 100_000, seed=5)]
    assert found.contains(*draws).mean() == close(0.95, abs=0.004)


ISHIGAMI = "a = rectangular(0, pi); b = rectangular(0, pi); c = rectangular(0, pi); y = sin(a) + 7*sin(b)**2"
ISHIGAMI += " + 0.1*c**4*sin(a)"


@pytest.mark.parametrize("is_replayed", [False, True])
def test_both_routes_give_the_known_indices(is_replayed, monkeypatch):
    if is_replayed:
        monkeypatch.setattr(sobol, "_on_even_draws", lambda *given: None)
    found, room = last(f"{ISHIGAMI}; sobol y"), 0.01 if is_replayed else 0.002
    alone, other, together = (1 + 0.02 * math.pi**4) ** 2 / 2, 49 / 8, 0.01 * math.pi**8 * 8 / 225
    shares = np.array([[alone, other, 0], [alone + together, other, together]]) / (alone + other + together)
    assert found.first == close(dict(zip("abc", shares[0])), abs=room)
    assert found.total == close(dict(zip("abc", shares[1])), abs=room) and "act together" in found.render()


@pytest.mark.parametrize("rows", [3, 63, 65, 500])
def test_a_column_is_one_input(rows):
    x, k = se.measured(np.zeros(rows), rows**-0.5, name="x"), se.measured(0, 2, dof=2, name="k")
    assert se.sobol(x.sum() + k).first == close({"k": 0.8, "x": 0.2}, abs=0.015)


def test_correlated_inputs_are_one():
    found = last("a = 0 ± 1; b = 0 ± 1; corr(a, b) = 0.5; c = 0 ± 1; sobol a + b + c")
    assert found.total == close({"a, b": 0.75, "c": 0.25}, abs=0.01)


def test_a_product_at_zero_is_all_interaction():
    found = last("a = 0 ± 1; b = 0 ± 3; sobol a*b")
    assert found.first == close({"a": 0, "b": 0}, abs=0.01) and found.total == close({"a": 1, "b": 1}, abs=0.01)
    assert "sobol" in last("a = 0 ± 1; b = 0 ± 3; budget a*b").render()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("region a", "take its interval"),
        ("region a, 2*a", "fully correlated"),
        ("region a, 3", "3 is exact"),
        ("region a, a*a, p = 95", "between 0 and 1"),
        ("sobol 2", "does not vary"),
        ("sobol a*[1, 2]", "column"),
        ("sobol 1/a", "no finite variance"),
        ("sobol sqrt(a)", "domain"),
        ("sobol a, trials = 3", "trials"),
    ],
)
def test_refusals(text, cause):
    assert cause in refused(last, f"a = 1 ± 1; {text}")


def test_the_limits_of_size():
    assert len(se.region(se.measured(np.zeros(100), 1)).names) == 100
    assert "from 2 to 100" in refused(se.region, se.measured(np.zeros(101), 1))
    total = sum(se.measured(0, 1) for _ in range(200))
    assert len(se.sobol(total, trials=100).first) == 200
    assert "at most 200" in refused(se.sobol, total + se.measured(0, 1))
    assert "at most 10,000" in refused(se.risk, se.measured(np.zeros(10_001), 1), 0.1, (-1, 1))


def test_a_fits_parameters():
    x = np.arange(8.0)
    params = se.fit("y = a + b*x", {"x": x, "y": 1 + 2 * x + np.sin(3 * x)}).params
    y = params["a"] + 3 * params["b"]
    assert list(se.sobol(y + se.measured(0, 2 * y.u)).total.values()) == close([0.8, 0.2], abs=0.02)
    found = se.region(params)
    assert found.names == ("a", "b") and found.k**2 == close(2 * stats.f.ppf(0.95, 2, 6))
    for wrong in (lambda: found.contains([1, 2], [1, 2, 3]), lambda: found.outline("x")):
        with pytest.raises(se.SymerrError):
            wrong()


@pytest.mark.parametrize("extra", [1e-9, 1e-5, 1e-3])
def test_a_trace_of_another_error_leaves_a_fits_region_as_it_is(extra):
    a, b = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 2.1, 2.9, 4.2, 4.9]}).params.values()
    assert se.region(a + se.measured(0, extra), b).k ** 2 == close(2 * stats.f.ppf(0.95, 2, 3), rel=1e-3)


def test_a_region_of_a_maximum_of_tied_rows_holds_its_probability():
    found = se.region(se.measured(0, 1), np.max(se.measured(np.zeros(50), 1)))
    draws = np.random.default_rng(0).normal(size=(51, 40_000))
    assert found.contains(draws[0], draws[1:].max(axis=0)).mean() == close(0.95, abs=0.01)
