"""The core's thresholds, each from both sides. Those of a Jacobian's forms are with the tests of Jacobians."""

import math

import numpy as np
import pytest
from scipy import stats
from support import close, refused

import symerr as se
from symerr.first_order import blocks, chain_rule, terms
from symerr.first_order.moments import require_matrix_allowed
from symerr.graph import maps
from symerr.primitives import convolution, fourier, linear
from symerr.quantities import operations
from symerr.sampling import coverage, draws, replay, shapes

X = np.random.default_rng(0).uniform(1, 2, 150)
US = X / 1000


@pytest.mark.parametrize("limit", [0, 10**9])
@pytest.mark.parametrize(
    ("module", "name", "job"),
    [
        (maps, "_CELLS_WORTH_SCIPY", lambda x: np.cumsum(x).reshape(50, 3).sum(axis=1)),
        (terms, "_MOST_MEETINGS", lambda x: np.cumsum(x[1:] + x[:-1]) - x[1:]),
        (linear, "_MOST_DIAGONALS", lambda x: np.diff(np.cumsum(x[2:] - x[:-2] / 3))),
        (convolution, "_MOST_CONVOLUTIONS", lambda x: np.convolve(x[1:] + x[:-1], X[:20])),
        (fourier, "_MOST_DIAGONALS", lambda x: np.fft.fft(x[1:] + x[:-1]).real),
    ],
)
def test_a_quick_route_to_a_variance_agrees_with_the_general_one(module, name, job, limit, monkeypatch):
    monkeypatch.setattr(module, name, limit)
    monkeypatch.setattr(terms, "_CELLS_AT_A_TIME", 1000)
    expected = np.linalg.norm([job(column) for column in np.diag(US)], axis=0)
    assert job(se.measured(X, US)).u == close(expected)


@pytest.mark.parametrize("share", [2e-3, 5e-4, 1e-9])
def test_a_variance_that_cancels_keeps_its_digits(share):
    assert 5e-4**2 < blocks._CANCELLED < 2e-3**2 / 2
    x = se.measured(X, 1)
    assert (np.cumsum(x * (1 + share)) - np.cumsum(x)).u == close(share * np.arange(1, 151) ** 0.5, rel=1e-6)


@pytest.mark.parametrize("work", [0, 2**26])
@pytest.mark.parametrize("share", [5e-4, 1e-4, 1e-5, 1e-8, 0])
def test_it_does_so_too_where_finding_the_rows_again_is_dear(share, work, monkeypatch):
    assert 1e-5**2 < blocks._TOO_FEW_DIGITS < 1e-4**2 / 2
    monkeypatch.setattr(blocks, "_WORK_TO_REDO", work)
    x = se.measured(X, 1)
    found = (np.cumsum(x * (1 + share)) - np.cumsum(x[::-1][::-1])).u
    assert found == close(share * np.arange(1, 151) ** 0.5, rel=1e-6, abs=1e-15)


def test_a_long_column_that_cancels_is_exact_or_refused():
    x = se.measured(np.ones(100_000), 1)
    assert not (np.diff(np.cumsum(x)) - x[1:]).u.any()
    assert "the limit is" in refused(lambda: (np.cumsum(x * (1 + 1e-8)) - np.cumsum(x)).u)


@pytest.mark.parametrize("more", [0, 1])
def test_rows_get_their_second_look_at_once_or_when_it_is_wanted(more):
    rows = operations._MOST_ROWS_LOOKED_AT_UNASKED + more
    assert se.formula("x**2")(x=se.measured(np.zeros(rows), 1)).u == close(np.full(rows, 2**0.5))


@pytest.mark.parametrize("size", [1e-51, 1e-49, 1e49, 1e51, 1e-141, 1e-139, 1e139, 1e141])
def test_a_running_sum_at_each_side_of_being_rescaled(size):
    assert np.cumsum(se.measured(X * size, size)).u == close(size * np.arange(1, 151) ** 0.5)


@pytest.mark.parametrize("size", [1e-101, 1e-99, 1e99, 1e101])
def test_a_chain_of_scalars_at_each_side_of_the_sweeps_range(size):
    assert (se.measured(size, size / 100) * se.measured(2, 0.02) + size).u == close(size * 0.02 * 2**0.5)


def test_a_slope_that_underflows_on_the_way_still_counts():
    tiny = se.measured(0, 1) * 1e300 * 1e-200 * 1e-200
    assert (tiny + se.measured(0, 1e-99)).u == close(math.hypot(1e-100, 1e-99), abs=0)
    assert (1 / se.measured(1e200, 1e198) * 1e150 + se.measured(0, 1e-52)).u == close(2**0.5 * 1e-52, abs=0)


@pytest.mark.parametrize("count", [chain_rule._LARGEST_KEPT, chain_rule._LARGEST_KEPT + 1])
def test_a_jacobian_that_was_dropped_is_found_again(count):
    total = sum(se.measured(1, 0.1) for _ in range(count))
    assert [total.u, (total + 1).u, (2 * total).u] == close(0.1 * count**0.5 * np.array([1, 1, 2]))


@pytest.mark.parametrize("rows", [chain_rule._SHORT_COLUMN, chain_rule._SHORT_COLUMN + 1])
def test_the_tighter_bound_of_a_sum_changes_no_verdict(rows):
    for spread, is_first_order in ((0.36, False), (0.46, True)):
        x = (X[:rows] - X[:rows].mean()) / X[:rows].std() * spread
        expected = math.sqrt((4 * spread**2 + 2 * (1 - 1 / rows) * (not is_first_order)) / rows)
        assert np.var(se.measured(x, 1)).u == close(expected, rel=0.02)


@pytest.mark.parametrize(("other", "is_whole"), [(1e-5, True), (1e-4, False)])
def test_a_whole_number_of_dof_is_restored_only_from_rounding(other, is_whole):
    for value in (1.0, X):
        dof = np.ravel((se.measured(value, 1, dof=4) + se.measured(value, other)).dof)[0]
        assert dof == close(4 * (1 + other**2) ** 2) and (dof == 4) == is_whole


@pytest.mark.parametrize("taken", [9, 10])
def test_few_rows_and_many_are_drawn_alike(taken):
    rows = np.arange(taken)[::-1] * 7
    found = se.monte_carlo((se.rectangular(X, 0.3)[rows] ** 2).sum(), 20_000)
    assert found.value == close(np.sum(X[rows] ** 2 + 0.03), rel=2e-3)


def test_threads_change_no_draw(monkeypatch):
    result, samples = np.exp(se.measured(X, 0.1)).mean(), []
    for work in (0, 10**12):
        monkeypatch.setattr(replay, "_WORK_WORTH_THREADS", work)
        samples.append(se.monte_carlo(result, 3000).samples)
    assert np.array_equal(*samples)


@pytest.mark.parametrize("u", [0.05, 0.07, 0.08, 0.15, 0.4])
@pytest.mark.parametrize("forced", [{"_SURE_SHIFT": 0, "_SURE_SHAPE": -1}, {"_WORK_TO_JUDGE": 2**14}], ids=str)
def test_skipping_draws_changes_no_interval(u, forced, monkeypatch):
    def intervals():
        made = np.exp(se.measured(0, u)), se.rectangular(0, 5 * u) + se.measured(0, 1), 1 / se.measured([1, 2], u / 2)
        return np.concatenate([np.ravel(each.interval()) for each in made])

    expected = intervals()
    for name, limit in forced.items():
        monkeypatch.setattr(coverage, name, limit)
    assert intervals() == close(expected, rel=0.06 if u > 0.1 else 1e-12)


@pytest.mark.parametrize(("outside", "is_refused"), [(0.04, False), (0.06, True)])
def test_the_share_of_draws_that_may_leave_the_domain(outside, is_refused):
    result = se.formula("x**2 + 1e-9*sqrt(y)")(x=(0, 1), y=(stats.norm.isf(outside), 1))
    assert "outside the domain" in refused(lambda: result.u) if is_refused else result.u == close(2**0.5, rel=0.02)


@pytest.mark.parametrize(("cubic", "method"), [(0.001, "second order"), (0.02, "Monte Carlo")])
def test_the_series_and_the_draws_agree_where_one_gives_way_to_the_other(cubic, method):
    x = se.measured(0, 1)
    result = x**2 + cubic * x**3
    assert (result.u, result.method) == (close(math.sqrt(2 + 15 * cubic**2), rel=0.003), method)


@pytest.mark.parametrize(("power", "method"), [(0.3, "Monte Carlo"), (0.7, "the central 68%")])
def test_a_tail_with_a_variance_and_one_without(power, method):
    assert (abs(se.measured(0.3, 3)) ** -power).method == method


def test_the_largest_full_matrix():
    require_matrix_allowed(5000)
    assert "at most 5,000 rows" in refused(se.covariance, se.measured(np.ones(5001), 1))


@pytest.mark.parametrize("choose", [np.max, lambda x: np.sort(x)[-1], lambda x: np.sort(np.stack([x, x]).T, 0)[-1, 1]])
def test_a_tie_does_not_depend_on_the_order_of_its_rows(choose):
    values, us = np.array([1.0, 1, -9]), np.array([0.4, 0.5, 0.1])
    expected = np.random.default_rng(0).normal(values, us, (200_000, 3)).max(axis=1).std()
    for order in ([0, 1, 2], [2, 1, 0]):
        assert choose(se.measured(values[order], us[order])).u == close(expected, rel=0.01)
        nearly_alike = choose(se.measured(values[order], np.array([0.4999, 0.5, 0.1])[order]))
        assert nearly_alike.u == close(0.5 * math.sqrt(1 - 1 / math.pi), rel=0.01)


@pytest.mark.parametrize("rows", [100, 20_000])
@pytest.mark.parametrize(
    ("job", "slopes"),
    [
        (np.median, lambda x: np.array([0.5, 0.5])),
        (lambda x: np.exp(np.median(x)), lambda x: np.exp(np.median(x)) * np.array([0.5, 0.5])),
        (lambda x: se.formula("if(x > 0, x + 0.1, x)")(x=x).sum(), np.ones_like),
        (lambda x: (0.9 * x + 0.1 * (x % 1)).sum(), np.ones_like),
        (lambda x: (x + 0.1 * np.floor(x)).sum(), np.ones_like),
        (lambda x: (x + 0.1 * np.round(x + 0.5)).sum(), np.ones_like),
    ],
)
def test_many_rows_beside_a_choice_do_not_pass_for_curvature(job, slopes, rows):
    values = np.random.default_rng(0).normal(0, 0.01, rows)
    result = job(se.measured(values, 0.1))
    assert (result.u, result.method) == (close(0.1 * np.linalg.norm(slopes(values))), "linear")


@pytest.mark.parametrize("square", [0, 0.25, 0.35, 0.8, 1.2, 1.3, 3])
def test_a_slope_that_misses_most_of_the_spread_is_blind_whatever_the_second_order_term(square):
    x = se.measured(0, 1)
    assert (x + square * x**2 + 2 * x**3).u == close(math.sqrt(73 + 2 * square**2), rel=0.01)


def test_a_variance_that_lies_far_out_in_the_tails():
    x = se.measured(0, 1)
    assert (x**8).u == close(math.sqrt(stats.norm.moment(16) - stats.norm.moment(8) ** 2), rel=0.01)
    assert np.exp(3 * x).u == close(stats.lognorm(3).std(), rel=0.01)
    assert np.exp(9 * x).method == "the central 68%"


@pytest.mark.parametrize("events", [shapes._NEARLY_NORMAL - 1, shapes._NEARLY_NORMAL])
def test_the_quantiles_of_a_count_on_both_sides_of_being_nearly_normal(events):
    normals = np.linspace(-3, 3, 13)
    expected = (stats.gamma(events).ppf(stats.norm.cdf(normals)) - events) / events**0.5
    assert shapes.Form("counts", (events, 0.0)).from_normal(normals) == close(expected, rel=0, abs=0.002)


@pytest.mark.parametrize("size", [2**6, 2**17])
def test_the_size_of_a_block_of_trials_changes_no_distribution(size, monkeypatch):
    monkeypatch.setattr(replay, "_LARGEST_ARRAY", size)
    monkeypatch.setattr(draws, "_PAIRS_AT_A_TIME", size // 4)
    found = se.monte_carlo((se.measured(np.zeros(4), 1) ** 2).sum(), 20_000)
    assert found.interval() == close(stats.chi2(4).interval(0.95), rel=0.06)
