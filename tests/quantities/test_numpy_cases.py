"""NumPy's functions where a plain comparison with NumPy does not reach: gaps, units, objects, trials and bad input."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import close, pair, refused

import symerr as se

NAN = math.nan
GAP = se.measured([6, NAN, 6, 7], 0.3)
LENGTHS = se.measured([1.0, 2, 4, 3], 0.1, unit="m")
TIMES = se.measured([0.0, 1, 2, 4], 0.01, unit="s")
CELSIUS = se.measured([20.0, 22, 25, 21], 0.1, unit="degC")


def test_equality_goes_row_by_row_and_scalars_keep_their_identity():
    counts = se.measured([4.0, 0, 9], [2.0, 0, 3], unit="s")
    assert counts[counts != 0].value.tolist() == [4, 9] and np.count_nonzero(counts) == 2 and 0 in counts
    assert (counts == counts.to("ms")).all() and (np.zeros(3) == counts).tolist() == [False, True, False]
    a, b = se.measured(1, 0.1), se.measured(1, 0.1)
    assert a == a and a != b and len({a, b, counts}) == 3 and counts != "text"
    with pytest.raises(TypeError):
        sorted([a, None])
    assert a < math.inf and (counts > -math.inf).all() and "cannot convert" in refused(lambda: counts > 2)


@pytest.mark.parametrize(
    "function",
    [
        np.std,
        np.median,
        np.max,
        np.trapezoid,
        np.gradient,
        np.cumprod,
        lambda x: np.average(x, weights=np.ones(4)),
        lambda x: x @ np.ones(4),
        lambda x: np.ones((2, 1, 4)) @ x[:, None],
        lambda x: np.convolve(x, [1, 1]),
        lambda x: np.interp([0, 0.5, 2, 2.5], np.arange(4), x),
        lambda x: np.minimum(x[0], x[1]),
        lambda x: x % 4,
    ],
)
def test_a_gap_is_not_passed_over(function):
    found, right = function(GAP), function(GAP.value)
    assert np.allclose(found.value, right, equal_nan=True) and np.array_equal(np.isnan(found.u), np.isnan(right))


def test_missing_scalars_pass_through():
    missing, a = GAP[1], se.measured(2, 0.1)
    for found in (missing + a, 1 / missing, np.log(missing), missing**0, a**NAN, se.formula("x*y")(x=NAN, y=a)):
        assert np.isnan(pair(found)).all() and np.isnan(pair(se.loads(se.dumps({"y": found}))["y"])).all()
    assert np.where([True, False], LENGTHS[:2], NAN).unit == se.measured([LENGTHS[0], NAN]).unit == "m"
    assert pair(np.nansum(GAP * NAN)) == (0, 0)
    assert "is missing" in refused(se.check, missing + a)


def test_an_unknown_uncertainty_stays_unknown():
    column = se.measured([1.0, 2.0], [0.1, NAN])
    for found in (np.sin(se.measured(1, NAN)) + column[0], column.sum(), 2 * column[1]):
        assert math.isfinite(found.value) and math.isnan(found.u)
        assert math.isnan(se.loads(se.dumps({"y": found}))["y"].u) and "unknown" in refused(se.budget, found)
    assert se.budget(2 * column[0]).rows[0].share == 1


@pytest.mark.parametrize(
    ("call", "value", "unit"),
    [
        (lambda: np.std(CELSIUS), 3.5**0.5, "Δ°C"),
        (lambda: np.median(CELSIUS), 21.5, "°C"),
        (lambda: np.average(CELSIUS, weights=LENGTHS), 22.7, "°C"),
        (lambda: np.convolve(CELSIUS, [0.5, 0.5], "valid")[0], 21, "°C"),
        (lambda: np.interp(se.measured(1500, unit="ms"), TIMES, CELSIUS), 23.5, "°C"),
        (lambda: np.var(LENGTHS), 1.25, "m²"),
        (lambda: np.prod(LENGTHS), 24, "m⁴"),
        (lambda: np.gradient(LENGTHS, TIMES)[1], 1.5, "m/s"),
        (lambda: np.einsum("i,i", LENGTHS, TIMES), 22, "m·s"),
        (lambda: np.convolve(np.tile(LENGTHS, 5), np.tile(LENGTHS.to("cm"), 5))[1].to("m^2"), 4, "m²"),
        (lambda: LENGTHS[0] % se.measured(70, unit="cm"), 0.3, "m"),
        (lambda: LENGTHS[0] // se.measured(70, unit="cm"), 1, ""),
        (lambda: np.unwrap(se.measured([350, 5], 1, unit="deg"))[1].to("rad"), math.radians(365), "rad"),
        (lambda: np.polyval([se.measured(2, unit="m/s"), LENGTHS[0]], TIMES[3]), 9, "m"),
    ],
)
def test_units(call, value, unit):
    assert (call().value, call().unit) == (close(value), unit)


def test_object_arrays():
    a, b = se.measured(1, 0.1), se.measured(4, 0.2)
    cells = np.array([a, b])
    assert pair(np.sqrt(cells)[1]) == close((2, 0.05)) and pair(np.mean([a, b])) == close((2.5, 0.05 * 5**0.5))
    assert pair(np.std(cells)) == close((1.5, 0.05 * 5**0.5)) and np.median(cells).value == 2.5
    for matrix in (np.array([[a, b], [b, 1]]), [[a, b], [b, 1]]):
        assert (se.measured(matrix) - se.formula("x")(x=matrix).T).u == close(np.zeros((2, 2)))
        assert pair((matrix * a)[0, 0]) == close((1, 0.2))
    cells -= a
    assert cells.dtype == object and pair(cells[0]) == (0, 0)


def test_the_methods_of_an_array_and_of_a_float():
    x = se.measured([[1.0, 2], [4, 3]], 0.01)
    assert (x.size, x.dtype, x.ravel().shape, x.tolist()[1][0].value, x.item(3).value) == (4, np.float64, (4,), 4, 3)
    assert [x.min().value, x.max().value, x.std().value] == close([1, 4, 1.25**0.5])
    assert x.sum(axis=(0, 1), keepdims=True).shape == (1, 1) and x[0, 0][None].shape == (1,)
    assert pair(round(se.measured(1.234, 0.001), 1)) == (1.2, 0)
    assert list(map(pair, divmod(se.measured(7.5, 0.01), 2))) == [(3, 0), (1.5, 0.01)]
    assert (se.measured(1.0) % 0.1).value == 1.0 % 0.1 and (se.measured(1.0) // 0.1).value == 9


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (lambda x: np.interp(x[0], [0, 1, 2], [0, 1, 0]), [1.0]),
        (lambda x: np.interp(x[0], [0, 1], [0, 0], right=5), [1.0]),
        (lambda x: x[0] // 1, [2.02]),
        (lambda x: np.histogram(x, [0, 1, 2], weights=np.array([3.0, 1]))[0][0], [0.98, 0.5]),
        (lambda x: np.std(x), [1.0, 1, 1]),
    ],
)
def test_where_first_order_is_blind_u_is_that_of_the_trials(function, values):
    draws = np.random.default_rng(0).normal(values, 0.1, (4000, len(values)))
    assert function(se.measured(values, 0.1)).u == close(np.std(list(map(function, draws))), rel=0.05)


def test_each_trial_finds_its_own_median():
    right = np.median(np.random.default_rng(0).normal([1, 1.02, 1.05], 0.1, (100_000, 3)), axis=1).std()
    assert se.monte_carlo(np.median(se.measured([1, 1.02, 1.05], 0.1)), 50_000).u == close(right, rel=0.02)


@pytest.mark.parametrize("taps", [16, 17])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_both_routes_of_a_convolution(taps, mode):
    values = np.random.default_rng(1).uniform(1, 2, 150)
    us = values / 1e4
    for function in (
        lambda x: np.diff(np.convolve(np.diff(x), values[:taps], mode)),
        lambda x: np.convolve(x, x[-taps:], mode)[:100] - x[:100],
        lambda x: np.correlate(x[:taps], x, mode),
    ):
        factor = np.array([function(values + step) - function(values - step) for step in np.diag(us)]).T / 2
        found = function(se.measured(values, us))
        assert found.value == close(function(values)) and found.u == close(np.linalg.norm(factor, axis=1), rel=1e-6)
        assert np.allclose(se.covariance(found), factor @ factor.T, 1e-6, 1e-14)


def test_long_columns_need_no_matrix():
    n = 100_000
    x, at = se.measured(np.sin(np.arange(n)), 0.001), np.arange(float(n))
    assert np.std(x).u == close(0.001 / n**0.5)
    assert np.allclose(np.convolve(x, np.ones(100) / 100, "valid").u, 0.0001)
    assert np.allclose(np.interp(at[1:] - 0.5, at, x).u, 0.001 / 2**0.5)
    assert np.polyfit(at, x, 1).u[0] == close(0.001 / at.std() / n**0.5)


@given(st.lists(st.text("ijk", max_size=3), min_size=1, max_size=3), st.permutations("ijk"), st.integers(0, 3))
def test_any_einsum(inputs, order, kept):
    text = f"{','.join(inputs)}->{''.join(label for label in order[:kept] if label in ''.join(inputs))}"
    rng, scale = np.random.default_rng(0), se.measured(1, 0.001)
    arrays = [rng.uniform(1, 2, ["_ijk".index(label) for label in own]) for own in inputs]
    found, right = np.einsum(text, *[scale * each for each in arrays]), np.einsum(text, *arrays)
    assert found.shape == right.shape and np.allclose(pair(found), [right, right * 0.001 * len(inputs)])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: np.interp(9, np.arange(4), x), "outside the table"),
        (lambda x: np.interp(1, [0, 2, 1, 3], x), "rises"),
        (lambda x: np.copyto(x, 5), "numpy.copyto writes in place"),
        (lambda x: np.add(x, 1, out=np.zeros(4)), "into an array"),
        (lambda x: np.add(x, 1, where=x > 1), "does not take where"),
        (lambda x: np.sum(x, dtype=int), "float64"),
        (lambda x: np.reshape(x, 5), "numpy.reshape"),
        (lambda x: np.percentile(x, 130), "from 0 to 100"),
        (lambda x: np.percentile(x, x[0]), "must be exact"),
        (lambda x: np.std(x[:1], ddof=1), "too few values"),
        (lambda x: np.average(x, weights=[1, -1, 0, 0]), "add up to zero"),
        (lambda x: np.polyfit([0, 0, 1, 1], x, 2), "3 different x"),
        (lambda x: np.polyfit(TIMES, x, 1), "another unit"),
        (lambda x: np.cumprod(LENGTHS), "another unit"),
        (lambda x: x[0] % 0, "division by zero"),
        (lambda x: np.broadcast_to(x[0], (16, 16)) @ np.ones((20_000, 16, 16)), "limit is 50,000,000"),
    ],
)
def test_bad_input(call, words):
    assert words in refused(call, se.measured([1.0, 2, 4, 3], 0.1))


def test_saving_as_text_keeps_the_uncertainty(tmp_path):
    assert "would drop" in refused(np.savetxt, tmp_path / "x.txt", LENGTHS) and not list(tmp_path.iterdir())
    np.savetxt(tmp_path / "x.txt", LENGTHS, fmt="%s", encoding="utf-8")
    assert (tmp_path / "x.txt").read_text("utf-8").splitlines()[0] == "1.00 ± 0.10 m"


@pytest.mark.parametrize("scale", [1e-200, 1e-99, 1e99, 1e200])
def test_a_standard_deviation_of_any_size(scale):
    found = np.std(se.measured([scale, 3 * scale], scale / 10), ddof=1)
    assert pair(found) == close((2**0.5 * scale, scale / 10))
