import math
import pickle

import numpy as np
import pytest
from support import close, last, pair, refused

import symerr as se
from symerr.inputs.counting import as_counted, counts, proportion


def test_a_count_has_its_root_as_u():
    assert pair(counts(400)) == (400, 20) == pair(last("counts(400)"))
    assert pair(last("mean(counts([0, 1, 0, 3, 5]))")) == close((1.8, 0.6))


@pytest.mark.parametrize("zeros", [0, [0], [0, 0, 0, 0], [0, math.nan, 0]])
def test_nothing_counted_is_not_exact(zeros):
    assert pair(np.nansum(counts(zeros))) == close((0, 1))


def test_proportions():
    assert pair(last("proportion(5, 20)")) == close((0.25, math.sqrt(0.25 * 0.75 / 20)))
    assert proportion([0, 10, 20], 20).u == close([0, math.sqrt(0.25 / 20), 0])
    assert proportion(0, 100).u == close(0.01, rel=0.02) == proportion(100, 100).u


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("counts([3, -1, 2, -4])", "negative, but there is -1 at index 1 and -4 at index 3"),
        ("counts(2.5)", "whole number, but this is 2.5"),
        ("counts(3 ± 1)", "must be exact"),
        ("counts(3 [1/s])", "divide by the time"),
        ("proportion([1, 7], 6)", "more successes than trials, but there is 7 at index 1"),
        ("proportion([0, 1], [0, 2])", "at least one trial"),
        ("proportion([0, 1], [1, 2, 3])", "3"),
    ],
)
def test_what_cannot_have_been_counted(text, cause):
    assert cause in refused(last, text)


@pytest.mark.parametrize("route", [lambda q: q, lambda q: pickle.loads(pickle.dumps(q)), "saved"])
def test_chosen_rows_are_known_to_be_counted(route):
    route = (lambda q: se.loads(se.dumps({"q": q}))["q"]) if route == "saved" else route
    shares = route(proportion([1, 2, 3, 4], [10, 20, 30, 40]).named("p"))
    assert as_counted(shares[1:][::2]).trials.tolist() == [20, 40] and as_counted(shares[2]).trials == 30
    assert as_counted(np.concatenate([shares[:1], shares[3:]])).trials.tolist() == [10, 40]
    events = route(counts([3, 0, 9]))
    assert as_counted(events[events > 1]) == ("counts", None)
    assert as_counted(2 * events) is as_counted(se.measured(4, 2)) is as_counted([1, 2]) is None


def test_a_zero_among_other_counts_has_the_interval_that_it_would_have_alone():
    column, alone = se.counts([0, 5, 0]), se.counts(0).interval()
    assert alone[1] > 3 and column[0].interval() == pytest.approx(alone, abs=0.05)
    assert np.transpose((column / 2).interval())[2] == pytest.approx(np.divide(alone, 2), abs=0.05)
    assert column.sum().u == pytest.approx(5**0.5)


def test_a_zero_that_is_taken_from_a_column_is_a_lone_zero():
    column = se.counts([0, 5])
    assert (column[0].u, (column / 2)[0].u, (column[0] + column[1]).u) == close((1, 0.5, 5**0.5))
    assert se.monte_carlo(column[0], trials=10_000).u == close(1, rel=0.05)


def test_a_weighted_mean_of_counts_or_shares_is_not_pulled_down():
    assert pair(se.weighted_mean(se.counts([9, 25, 33]) / [1, 2, 4])) == close((67 / 7, 67**0.5 / 7))
    y = [8.1, 9.0, 9.4, 9.9, 10.2, 10.7, 11.1, 12.0]
    assert se.weighted_mean(se.measured(y, "15%")).value == close(sum(y) / 8)
    assert se.weighted_mean(se.measured([10, 12], "10%")).value == close((10 + 12 / 1.44) / (1 + 1 / 1.44))


def test_a_zero_is_a_lone_zero_beside_a_term_that_first_order_misses():
    blind = se.measured(0, 0.1) ** 2
    taken, alone = se.counts([0, 5])[0] + blind, se.counts(0) + blind
    assert taken.u == close(1) == alone.u and taken.interval() == close(alone.interval(), abs=0.05)
