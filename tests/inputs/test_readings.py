import math
import statistics

import numpy as np
import pytest
from support import close, last, pair, refused

import symerr as se


def test_each_group_is_as_if_it_stood_alone():
    generator = np.random.default_rng(0)
    labels = generator.permutation(np.repeat(list("dbace"), [2, 5, 3, 5, 2]))
    values = 1e6 + generator.normal(size=labels.size)
    means = se.readings(values, by=labels, unit="V")
    for mean, label in zip(means, "abcde"):
        own = values[labels == label].tolist()
        right = statistics.mean(own), statistics.stdev(own) / len(own) ** 0.5, len(own) - 1
        assert (*pair(mean), mean.dof) == close(right)
    assert means.unit == "V" and np.count_nonzero(se.covariance(means)) == 5


def test_the_rows_of_a_matrix():
    means = last("readings([[1, 2, 3], [10, 14, 12]], axis = 1)")
    assert np.ravel([means.value, means.u, means.dof]) == close([2, 12, 3**-0.5, 2 * 3**-0.5, 2, 2])
    ragged = se.readings(np.array([[1, 2, 3], [10, 14, math.nan], [math.nan] * 3]).T, axis=0)
    assert ragged.u[:2] == close([3**-0.5, 2]) and np.isnan(ragged.value[2])


def test_a_known_standard_deviation():
    mean = last("readings([5.0, 5.4] [V], s = 200 [mV], dof = 40)")
    assert (*pair(mean), mean.dof) == close((5.2, 0.2 / 2**0.5, 40))
    assert pair(se.readings([5.0], s=0.2)) == (5, 0.2) == pair(se.readings(5.0, s=0.2))


def test_groups_share_a_pooled_estimate():
    means = se.readings([1.0, 2, 3, 10, 14, 7], by=list("aaabbc"), s="pooled")
    assert means.u == close(np.sqrt(10 / 3 / np.array([3, 2, 1])))
    assert (means[0] - means[1]).dof == close(3)


@pytest.mark.parametrize("options", [{}, {"by": list("aabb")}, {"by": list("aabb"), "s": "pooled"}])
def test_equal_readings_need_the_resolution(options):
    with pytest.warns(se.SymerrWarning, match="resolution"):
        se.readings([0.1] * 4, **options)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('readings([1, 2, 3], by = ["a", "a", "b"])', 'at least 2 readings of "b"'),
        ("readings([1, 2, 3], by = [1, 2])", "2 labels for 3 rows"),
        ("readings([1, 2, 3], dof = 4)", "dof belongs to a stated s"),
        ("readings([1, 2, 3], s = -1)", "positive"),
        ("readings([[1, 2], [3, 5]])", "axis = 1"),
        ("readings([[1, 2], [3, 5]], axis = 2)", "axis"),
        ('readings([1, 2], by = [1, 2], s = "pooled")', "no group has more than one"),
    ],
)
def test_refusals(text, cause):
    assert cause in refused(last, text)


def test_a_relative_s_is_a_share_of_each_mean():
    assert se.readings([[49, 51], [199, 201]], axis=1, s="2%").u == close(np.array([1, 4]) / 2**0.5)
    assert pair(last("readings([-49, -51] [V], s = 2%)")) == close((-50, 2**-0.5))
    assert '"pooled"' in refused(se.readings, [1, 2], s="Pooled")
