"""The R factor is NumPy's by every route."""

import numpy as np
import pytest

from symerr.regression.solvers import triangles


def powers(rows, count):
    return np.vander(np.random.default_rng(0).uniform(1, 2, rows), count, increasing=True).T.copy()


def assert_is_the_r_of(found, columns):
    """Turned by it, the columns are orthonormal, as nearly as their condition allows."""
    sizes = np.abs(columns).max(axis=1)
    expected = np.linalg.qr(columns.T / sizes, mode="r")
    turn = np.linalg.solve(expected.T, (found / sizes).T)
    assert np.array_equal(found, np.triu(found))
    assert abs(abs(turn) - np.eye(len(found))).max() < 1e-15 * np.linalg.cond(expected)


@pytest.mark.parametrize("rows", [5, 2000, 2001, 2048, 30_000])
@pytest.mark.parametrize("scale", [1e-170, 1, 1e170])
def test_on_both_sides_of_a_panel_and_at_any_scale(rows, scale):
    columns = powers(rows, 4) * [[1], [scale], [1], [1]]
    assert_is_the_r_of(triangles.triangle(columns.copy()), columns)


@pytest.mark.parametrize(("count", "is_by_cholesky"), [(3, True), (6, True), (9, False), (12, False)])
def test_cholesky_gives_way_before_it_loses_digits(count, is_by_cholesky):
    columns = powers(5000, count)
    assert (triangles._by_cholesky(columns) is not None) == is_by_cholesky
    assert_is_the_r_of(triangles.triangle(columns.copy()), columns)


@pytest.mark.parametrize(("size", "is_by_cholesky"), [(3, True), (1e4, False), (1e9, False)])
def test_one_ruling_row_that_the_sample_misses(size, is_by_cholesky):
    columns = powers(5000, 4)
    columns[2:, 7] *= size
    assert (triangles._by_cholesky(columns) is not None) == is_by_cholesky
    assert_is_the_r_of(triangles.triangle(columns.copy()), columns)


def test_a_column_that_is_zero_in_the_sample():
    columns = np.vstack([np.arange(5000) == 7, powers(5000, 3)])
    assert_is_the_r_of(triangles.triangle(columns.copy()), columns)


@pytest.mark.parametrize("rows", [20, 5000])
def test_a_missing_cell_spoils_it(rows):
    columns = powers(rows, 3)
    columns[1, 7] = np.nan
    assert np.isnan(triangles.triangle(columns)[-1, -1])
