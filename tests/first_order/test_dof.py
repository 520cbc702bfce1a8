"""Degrees of freedom where some rows share an estimate of their scatter."""

import numpy as np
import pytest
from scipy import stats
from support import close, refused

import symerr as se
from symerr.graph.sources import Batches, new_key, new_source


def in_batches(labels, dof):
    batches = Batches(labels, dof)
    return se.Quantity.of(new_source(np.ones(labels.size), 0.1, dof=dof.min(), row_pool=new_key(), batches=batches))


@pytest.mark.parametrize("count", [3, 5000])
def test_each_batch_is_one_term(count):
    labels, dof = np.arange(24 * count) % count, 3.0 + np.arange(count) % 5
    x = in_batches(labels, dof)
    assert x.dof[:count] == close(dof) and x.mean(by=labels).dof == close(dof)
    assert x.sum().dof == close(count**2 / np.sum(1 / dof))
    assert (x - x.mean(by=labels)[labels]).dof[:count] == close(dof)


def test_a_running_sum_through_batches():
    x = in_batches(np.arange(200) // 100, np.array([4.0, 9]))
    assert np.cumsum(x).dof[[99, 199]] == close([4, 4 / (1 / 4 + 1 / 9)])


def test_a_batch_is_drawn_with_one_estimate():
    x = in_batches(np.arange(50) // 25, np.array([3.0, 9]))
    for part, dof in ((x[:25], 3), (x[25:], 9)):
        assert se.monte_carlo(part.sum(), 40_000).interval() == close(stats.t.interval(0.95, dof, 25, 0.5), abs=0.06)


def test_errors_of_data_that_overlap_refuse_to_meet():
    class Data:
        def refuse_overlap(self, others):
            raise se.SymerrError(f"they overlap with {len(others)}")

    a, b = (se.Quantity.of(new_source(np.ones(3), 0.1, observed=Data())) for _ in range(2))
    assert (a + a).u == close(np.full(3, 0.2))
    for job in (lambda: (a + b).u, lambda: se.covariance(a, b), lambda: se.monte_carlo((a - b).sum())):
        assert "overlap with 1" in refused(job)
