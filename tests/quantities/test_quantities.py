import math
import pickle
from decimal import Decimal

import numpy as np
import pytest
import uncertainties
from hypothesis import given
from hypothesis import strategies as st
from support import close, pair, refused
from uncertainties import unumpy

import symerr as se

ROWS = 6
LABELS = np.array([0, 1, 0, 2, 1, 0])


def group_means(x):
    if isinstance(x, se.Quantity):
        return x.mean(by=LABELS)[LABELS]
    return np.array([x[label == LABELS].mean() for label in LABELS])


# Each keeps a column a column, and works on an array of ufloats too.
STEPS = [
    lambda x, y, k: x * y,
    lambda x, y, k: x / (k + y * y),
    lambda x, y, k: k * x + 1,
    lambda x, y, k: x - x.mean() + 3,
    lambda x, y, k: x + y.sum() / 7,
    lambda x, y, k: x * 0.5 + x[::-1],
    lambda x, y, k: x[[0, 0, 3, 2, 5, 5]] + y,
    lambda x, y, k: x + y[2] * x[1] / 9,
    lambda x, y, k: y + group_means(x),
    lambda x, y, k: (x[:, None] * y[None, :2]).sum(axis=1) / 5,
    lambda x, y, k: np.concatenate([y[:2], x[3:], [k]]),
    lambda x, y, k: np.concatenate([x, y, x * y, x - x.mean(), x + k] * 3)[1::17],
    lambda x, y, k: np.where(LABELS > 0, x, y * k),
    lambda x, y, k: np.append(np.diff(x), y.mean()) + 9,
    lambda x, y, k: np.cumsum(x) / 4,
    lambda x, y, k: np.roll(x, 2) + np.dot(x, y) / 20,
    lambda x, y, k: np.stack([x, y], axis=1).reshape(2, 6).T[:, 0],
    lambda x, y, k: y + np.trapezoid(x, y) ** 2 / 9 + np.average(x, weights=LABELS),
    lambda x, y, k: y + sum([*x, *x[::-1], *y]) / 18,
    lambda x, y, k: np.convolve(np.tile(x, 3), [0.25, 0.5, 0.25], "valid")[::3],
]


@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=4), st.floats(-0.95, 0.95))
def test_columns_against_the_uncertainties_package(steps, r):
    values, us = np.linspace(1, 2, ROWS), np.linspace(0.01, 0.03, ROWS)
    ours = [*se.correlated([(values, us), (values[::-1] + 1, 0.02)], corr=r), se.measured(1.5, 0.05)]
    rows = [
        uncertainties.correlated_values_norm([(v, u), (4 - v, 0.02)], np.array([[1, r], [r, 1]]))
        for v, u in zip(values, us)
    ]
    theirs = [*np.array(rows).T, uncertainties.ufloat(1.5, 0.05)]
    for step in steps:
        ours[0], theirs[0] = step(*ours), step(*theirs)
    found, expected = pickle.loads(pickle.dumps(ours[0])), theirs[0]
    assert found.u == close(unumpy.std_devs(expected), abs=1e-9)
    product = expected.mean() * expected[1]
    value, u = pair(found.mean() * found[1])
    assert value == close(product.n)
    assert u == close(product.s) if product.s > 1e-12 else u <= 1e-12  # where all cancels, only rounding is left
    matrix = np.array(uncertainties.covariance_matrix([*expected, theirs[2]]))
    assert se.covariance(found, ours[2]) == close(matrix, abs=1e-12)
    total = found.sum()  # exact if the mean has just been taken off
    assert sum(row.share for row in se.budget(total).rows) == close(1 if total.u else 0)
    assert se.loads(se.dumps({"y": found}))["y"].u == close(found.u, abs=1e-9)


def test_a_centred_column_needs_no_matrix():
    n = 2_000_000
    y = se.measured(2, 0.02) * se.measured(np.full(n, 10.0), 0.5)
    assert np.allclose((y - y.mean()).u, math.sqrt(1 - 1 / n), rtol=1e-12, atol=0)


def test_long_chains_need_no_recursion():
    total, column = se.measured(0, 0.1), se.measured([1.0, 3.0], 0.1)
    for _ in range(20_000):
        total = total + se.measured(1.0, 0.1)
    for _ in range(1500):
        column = column[::-1] * 1
    assert pair(pickle.loads(pickle.dumps(total))) == close((20_000, 0.1 * math.sqrt(20_001)))
    assert column.u == close([0.1, 0.1])


def test_a_quantity_owns_its_numbers():
    buffer = np.ones(3)
    x = se.measured(buffer, buffer)
    buffer[:] = 5
    assert x.value.tolist() == x.u.tolist() == [1, 1, 1]
    for array in (x.value, x.u, (2 * x).value, (2 * x).u):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@given(
    st.from_regex(r"-?[0-9]{1,4}(\.[0-9]{1,5})?( ± [0-9]\.[0-9]{1,3}|\+/-[0-9]{1,2}|\([0-9]{1,3}\))", fullmatch=True)
)
def test_the_simplest_texts_read_as_the_grammar_reads_them(text):
    quick, parsed = se.measured(text, name="x"), se.measured(f"({text})", name="x")
    assert (*pair(quick), quick.name) == (*pair(parsed), "x")


def test_python_protocols():
    a, b = se.measured(1, 0.1), se.measured(2, 0.1)
    assert sorted([b, a]) == [a, b] and a < 1.5
    assert pair(sum([a, b])) == pair(np.sum([a, b])) == close((3, 0.1 * math.sqrt(2)))
    assert (np.array([1.0, 2.0]) * a).u == close([0.1, 0.2])
    assert pair(2**a) == close((2, 0.2 * math.log(2)))
    assert [each.value for each in se.measured([a, b])] == [1, 2]
    x = se.measured([1.0, 2.0, 4.0], 0.1)
    assert np.cumsum(x).u == close(0.1 * np.sqrt([1, 2, 3])) and (np.diff(x).sum() - x[2] + x[0]).u == 0
    assert pair((np.array([[1.0, 2, 2]]) @ x)[0]) == close((13, 0.3))
    with pytest.raises(TypeError):
        math.sin(a)


def test_columns_join_with_their_units_and_independence():
    a, b = se.measured([1.0, 2.0, np.nan], 0.1, unit="m"), se.measured([300.0, 400.0], 20, unit="cm")
    both = np.concatenate([a, b])
    assert both.unit == "m" and both.u[[0, 3]] == close([0.1, 0.2]) and np.isnan(both.value[2])
    assert pair(np.where([True, False], b, 0)[0]) == (300, 20)
    assert pair(np.max(b)) == (400, 20) and np.sort(-b).value.tolist() == [-400, -300]
    assert se.monte_carlo(both[3] - b[0] + both[0]).u == close(0.1, rel=0.01)
    assert "cannot convert" in refused(np.append, a, se.measured(1, 0.1, unit="s"))
    assert "only as its arrays" in refused(np.where, b, 1, 2)
    x = np.linspace(0, 1, 12_000)  # too many for a full covariance matrix
    runs = np.concatenate([se.measured(half, 0.1) for half in np.split(2 * x, 2)])
    assert se.fit("y = b*x", {"x": x, "y": runs}).params["b"].u == close(0.1 / np.linalg.norm(x))


def test_long_columns_are_differenced_without_a_matrix():
    steps = np.diff(se.measured(np.arange(1e6), 0.1))
    assert np.allclose(steps.u, 0.1 * math.sqrt(2), rtol=1e-12, atol=0) and steps.sum().u == close(steps.u[0])


def test_groups_of_very_different_sizes_keep_their_uncertainties():
    means = se.measured([1e-200, 1e-200, 1, 1, 1], [3e-201, 4e-201, 0.6, 0.8, np.nan]).mean(by=[0, 0, 1, 1, 2])
    assert means.u[:2] == close([2.5e-201, 0.5]) and np.isnan(means.u[2])


def test_missing_rows_are_left_out_of_a_mean():
    with pytest.warns(se.SymerrWarning, match="1 row"):
        assert pair(se.measured([1, np.nan, 3], [0.3, np.nan, 0.4]).mean()) == close((2, 0.25))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"corr": [[1, 1.2, 0], [1.2, 1, 0], [0, 0, 1]]}, "beyond"),
        ({"corr": np.full((3, 3), -0.8) + 1.8 * np.eye(3)}, "impossible"),
        ({"corr": np.triu(np.ones((3, 3)))}, "symmetric"),
        ({"corr": np.eye(2)}, "3×3"),
        ({"cov": np.eye(3)}, "plain values"),
    ],
)
def test_impossible_matrices(options, words):
    assert words in refused(se.correlated, [(1, 1)] * 3, **options)


def test_a_singular_matrix_is_accepted():
    a, b, c = se.correlated([1, 2, 3], cov=[[1, 2, 0], [2, 4, 0], [0, 0, 0]])
    assert ((2 * a - b).u, c.u) == close((0, 0), abs=1e-15)


@pytest.mark.parametrize(
    ("value", "u", "options", "text"),
    [
        (9.96, 0.96, {"digits": 1}, "10 ± 1"),
        (0.74878, 0.09519, {"digits": 1}, "0.7 ± 0.1"),
        (1.25, 0.125, {}, "1.25 ± 0.12"),
        (2.675, 0.1, {}, "2.67 ± 0.10"),
        (-0.001, 0.5, {}, "0.00 ± 0.50"),
        (4567, 0, {"digits": "pdg"}, "4567 ± 0"),
        (0.827, 0.119, {"digits": "pdg"}, "0.83 ± 0.12"),
        (0.827, 0.367, {"digits": "pdg"}, "0.8 ± 0.4"),
        (0.827, 0.0961, {"digits": "pdg"}, "0.83 ± 0.10"),
        (6.6743e-11, 1.5e-15, {"style": "concise"}, "6.67430(15)e-11"),
        (57.3, 2.4, {"style": "concise"}, "57.3(2.4)"),
        (12345, 678, {"style": "scientific"}, "(1.234 ± 0.068)e4"),
        (5e-324, 5e-324, {}, "(4.9 ± 4.9)e-324"),
        (1234, 56, {"style": "siunitx", "scientific": True}, r"\num{1.234 \pm 0.056 e3}"),
    ],
)
def test_rounding(value, u, options, text):
    assert se.measured(value, u).format(**options) == text


@given(st.floats(-1e300, 1e300), st.floats(1e-12, 10), st.integers(1, 3), st.sampled_from(["plain", "concise"]))
def test_printed_text_reads_back_within_its_last_digit(value, ratio, digits, style):
    u = max(abs(value) * ratio, 1e-290)
    back = se.measured(se.measured(value, u).format(digits, style))
    half_place = 0.5001 * 10.0 ** (Decimal(f"{back.u:.5e}").adjusted() - digits + 1) + 4e-16 * abs(value)
    assert abs(back.value - value) <= half_place and abs(back.u - u) <= half_place


def test_a_shared_factor_cancels_between_a_row_and_the_mean():
    y = np.array([1.0, 2.0, 6.0]) / se.measured(2, 0.02)
    assert pair(y[0] / y.mean()) == close((1 / 3, 0), abs=1e-15)
