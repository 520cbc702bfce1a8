"""Structured Jacobians against a dense one, and replay against plain NumPy, on random programs of array operations."""

import math
import tracemalloc

import numpy as np
import pytest
import scipy.sparse  # noqa: F401  (so that loading it is not counted as a job's memory)
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, refused

import symerr as se
from symerr.first_order import blocks, chain_rule, jacobian, matrices, terms


def group_means(x):
    labels = np.arange(len(x)) % 3
    if isinstance(x, se.Quantity):
        return x.mean(by=labels)[labels]
    return np.stack([x[labels == label].mean(0) for label in range(3)])[labels]


def square(x):
    return x.reshape(6, -1)


def line_through(x):
    at = np.linspace(0, 1, len(x))
    if isinstance(x, se.Quantity):  # weights of 1, whatever the uncertainties
        design = np.c_[np.ones(len(x)), at]
        return design @ (np.linalg.pinv(design) @ x)
    return np.polyval(np.polyfit(at, x, 1), at)


# Each takes two columns and a scalar to a column, on quantities and on plain numbers alike.
STEPS = [
    lambda x, y, k: x * y,
    lambda x, y, k: k * x / (1 + y * y),
    lambda x, y, k: x - x.mean() + 2,
    lambda x, y, k: x / y.sum() * len(x),
    lambda x, y, k: (x + np.roll(x, 1)) / 2,
    lambda x, y, k: x[::-1] + y[0] * x[1],
    lambda x, y, k: x[np.arange(len(x)) // 2] + y,
    lambda x, y, k: y + group_means(x),
    lambda x, y, k: np.cumsum(x) / np.arange(1, len(x) + 1),
    lambda x, y, k: np.cumsum(x * y) / np.cumsum(y) + x,
    lambda x, y, k: np.concatenate([x[:1], np.diff(np.cumsum(x)[::-1])]) + 5,
    lambda x, y, k: np.concatenate([np.cumsum(square(x), axis=1).T.reshape(-1)[:-1] / 9, [k]]),
    lambda x, y, k: (square(x) / square(y).mean(0)).reshape(-1) + square(x).mean(1)[0],
    lambda x, y, k: (square(x) @ square(y).T @ square(x)).reshape(-1) / len(x),
    lambda x, y, k: (square(x).T @ np.full((6, 6), 0.1)).reshape(-1) + y,
    lambda x, y, k: (
        np.resize(np.arange(2.0), len(x)) + np.tile((square(x) @ square(x).T).reshape(-1), 4)[: len(x)] / len(x)
    ),
    lambda x, y, k: np.concatenate([np.stack([x[at : at + 5].mean() for at in range(8)]), x[8:]]),
    lambda x, y, k: x - line_through(x) + y,
    lambda x, y, k: np.sort(y) + np.max(square(y), axis=1)[0] * x,
]
programs = st.lists(st.sampled_from(STEPS), min_size=1, max_size=4)


def run(steps, x, y, k):
    for step in steps:
        x = step(x, y, k)
    return x


def case(rows):
    """All values in one vector, with their u. No two y are near enough to trade places."""
    y = np.random.default_rng(1).permutation(np.linspace(1, 2, rows))
    values = np.concatenate([np.random.default_rng(2).uniform(1, 2, rows), y, [1.5]])
    return values, np.linspace(1e-5, 3e-5, values.size)


def dense_factor(steps, values, us):
    def at(point):
        return run(steps, *np.split(point[:-1], 2), point[-1])

    return np.array([(at(values + step) - at(values - step)) / 2 for step in np.diag(us)]).T


def on_quantities(steps, values, us, dof=math.inf):
    columns = [se.measured(*pair, dof=dof) for pair in zip(np.split(values[:-1], 2), np.split(us[:-1], 2))]
    return run(steps, *columns, se.measured(values[-1], us[-1], dof=dof))


def assert_matches_the_dense_jacobian(steps, rows):
    values, us = case(rows)
    factor, found = dense_factor(steps, values, us), on_quantities(steps, values, us, dof=5)
    expected = factor @ factor.T
    assert found.u == close(np.sqrt(expected.diagonal()), rel=1e-5, abs=1e-9)
    np.testing.assert_allclose(se.covariance(found), expected, rtol=1e-4, atol=1e-5 * expected.max())
    rows = expected.diagonal() > 1e-16  # a row in which all cancels has no dof to speak of
    assert found.dof[rows] == close(5 * expected.diagonal()[rows] ** 2 / (factor[rows] ** 4).sum(axis=1), rel=1e-4)
    assert (found.sum() - found[3]).u == close(np.linalg.norm(factor.sum(axis=0) - factor[3]), rel=1e-4, abs=1e-9)


@given(programs, st.sampled_from([12, 60, 66, 120]))
def test_against_a_dense_jacobian(steps, rows):
    assert_matches_the_dense_jacobian(steps, rows)


@settings(max_examples=25)
@given(programs)
@pytest.mark.parametrize(
    "thresholds",
    [
        {"SMALL": 0, "NARROW": 0},
        {"SMALL": 0, "NARROW": 0, "_LARGEST_GRAM": 0, "_CELLS_AT_A_TIME": 500},
        {"SMALL": 0, "_MOST_BASES": 1, "_LONG_ROW": 0, "_WORK_TO_REDO": 0},
        {"SMALL": 0, "_MOST_BASES": 10**6, "_LONG_ROW": 10**6},
    ],
    ids=str,
)
def test_no_threshold_changes_an_answer(thresholds, steps):
    with pytest.MonkeyPatch.context() as patch:
        for module in (blocks, chain_rule, jacobian, matrices, terms):
            for name in thresholds.keys() & vars(module).keys():
                patch.setattr(module, name, thresholds[name])
        assert_matches_the_dense_jacobian(steps, 24)


@settings(max_examples=15)
@given(programs, st.sampled_from([12, 66]), st.sampled_from([se.measured, se.rectangular]))
def test_replay_against_plain_draws(steps, rows, kind):
    values, width, generator = case(rows)[0], 0.08, np.random.default_rng(3)
    noise = generator.standard_normal if kind is se.measured else lambda size: generator.uniform(-1, 1, size)
    trials = values + width * noise((1500, values.size))
    expected = np.array([run(steps, *np.split(each[:-1], 2), each[-1])[[1, -2]] for each in trials]).T
    found = run(steps, *(kind(each, width) for each in (*np.split(values[:-1], 2), values[-1])))
    for sampled, plain in zip(se.monte_carlo([found[1], found[-2]], 6000), expected):
        assert sampled.value == close(plain.mean(), rel=0, abs=0.13 * plain.std() + 1e-12)  # 4.5 standard errors
        assert sampled.u == close(plain.std(), rel=0.12, abs=1e-12)


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def smoothed(y):
    for _ in range(10):
        y = (y[1:] + y[:-1]) / 2
    return y


ROWS = 250_000
BINOMIAL = math.sqrt(math.comb(20, 10)) / 2**10


@pytest.mark.parametrize(
    ("job", "last_u"),
    [
        (np.cumsum, 0.1 * ROWS**0.5),
        (lambda x: np.cumsum(x - x.mean())[: ROWS // 2], 0.05 * ROWS**0.5),
        (lambda x: np.cumsum(x) - x, 0.1 * (ROWS - 1) ** 0.5),
        (lambda x: np.diff(np.cumsum(x)), 0.1),
        (lambda x: np.cumsum((x[1:] + x[:-1]) / 2), 0.1 * (ROWS - 1.5) ** 0.5),
        (smoothed, 0.1 * BINOMIAL),
        (lambda x: x.reshape(500, -1) - x.reshape(500, -1).mean(0), 0.1 * (1 - 1 / 500) ** 0.5),
        (lambda x: np.cumsum(x.reshape(500, -1), axis=0), 0.1 * 500**0.5),
        (lambda x: x.reshape(500, -1) @ x.reshape(500, -1), 0.1 * 100 * (2 * 499 + 4) ** 0.5),
    ],
)
def test_memory_is_that_of_the_job(job, last_u):
    x = se.measured(np.full(ROWS, 100.0), 0.1)
    u, peak = peak_bytes(lambda: job(x).u)
    assert u.flat[-1] == close(last_u, rel=1e-6) and peak < 200 * 8 * ROWS


def test_a_stencil_holds_no_copy_of_its_jacobian_for_each_slice():
    x = se.measured(np.full(ROWS, 100.0), 0.1)
    assert peak_bytes(lambda: smoothed(x).u)[1] < 65 * 8 * ROWS


@pytest.mark.parametrize("rows", [4097, 4098])
def test_a_missing_row_spoils_only_the_rows_of_a_stencil_that_it_reaches(rows):
    x = se.measured(np.where(np.arange(rows) == 9, np.nan, 2.0), 0.01)
    y = (x - x[0]) * x + 1
    u = (y[1:] * y[:-1]).u
    assert np.flatnonzero(np.isnan(u)).tolist() == [8, 9] and u[-1] == close(0.02 * 6**0.5)


def test_a_few_rows_of_a_dear_column_need_only_their_own_u():
    z = np.cumsum(np.cumsum(se.measured(np.ones(200_000), 0.001)))
    expected = 2 * z.value[-1] * 0.001 * np.linalg.norm(np.arange(1.0, 200_001))
    assert ((z[-1] ** 2).u, (z[-2:] ** 2).u[-1]) == close((expected, expected))


@pytest.mark.parametrize("rows", [16, 17, 4096, 4097, 32_768, 32_769])
@pytest.mark.parametrize("terms", [3, 17])
def test_each_route_of_a_column_with_correlated_scalars(rows, terms):
    covariance = 1e-4 * (0.6 + 0.4 * np.eye(terms))
    coefficients, t = se.correlated(np.ones(terms), cov=covariance), np.linspace(0, 1, rows)
    x, basis = se.measured(t, 0.001), np.vander(t, terms, increasing=True)
    found = sum(c * column for c, column in zip(coefficients, basis.T)) + x * x
    np.testing.assert_allclose(found.u**2, np.einsum("ij,jk,ik->i", basis, covariance, basis) + (0.002 * t) ** 2)


@pytest.mark.parametrize("rows", [4096, 4097])
@pytest.mark.parametrize("taken", [1, 4, 5, 9])
def test_single_rows_of_a_column(rows, taken):
    x = 2 * se.measured(np.ones(rows), 0.05)
    total = sum(x[at] for at in range(taken))
    assert (total.u, (total - x[0]).u) == close((0.1 * taken**0.5, 0.1 * (taken - 1) ** 0.5))
    assert (total - x[:taken].sum()).u == 0 and se.covariance(total, x[0])[0, 1] == close(0.01)


def test_a_job_too_large_to_do_exactly_is_refused():
    x = se.measured(np.ones(200_000), 0.1)
    assert "limit is 4,000,000,000" in refused(lambda: np.cumsum(np.cumsum(x)).u)
    assert np.cumsum(np.cumsum(x))[-1].u == close(0.1 * np.linalg.norm(np.arange(1.0, 200_001)))


@pytest.mark.parametrize("rows", [10, 1000])
@pytest.mark.parametrize("size", [1e-190, 1, 1e190])
def test_sums_at_any_magnitude(rows, size):
    x = se.measured(np.full(rows, size), size / 100)
    assert (x - x.mean()).u == close(np.full(rows, size / 100 * (1 - 1 / rows) ** 0.5))
    assert np.cumsum(x).u[-1] == close(size / 100 * rows**0.5)
    assert np.cumsum(x - x.mean()).u[-1] == close(0, abs=1e-12 * size)


@pytest.mark.parametrize("rows", [6, 3000])
def test_the_dof_of_each_row(rows):
    x = se.measured(np.ones(rows), 0.1, dof=4)
    own, other = (1 - 1 / rows) ** 2, rows**-2.0
    assert (x - x.mean()).dof == close(
        np.full(rows, 4 * (own + (rows - 1) * other) ** 2 / (own**2 + (rows - 1) * other**2))
    )
    assert np.cumsum(x).dof == close(4 * np.arange(1, rows + 1))
    assert np.diff(x).dof == close(np.full(rows - 1, 8))
