"""Jobs on long columns whose u is beyond one pass of first order, each beside the same figure by hand in NumPy."""

import numpy as np
from scipy.special import ndtr

import symerr as se

from .timing import agree, best, report


def _floor_by_hand(values, u):
    """At most the steps on either side are within reach."""
    part = values - np.floor(values)
    down, up = ndtr(-part / u), ndtr((part - 1) / u)
    return np.sqrt(up + down - (up - down) ** 2)


def beyond_one_pass(rows=10**6):
    values, u = np.random.default_rng(0).normal(10, 0.2, rows), 0.2
    jobs = {
        "variance": (np.var, lambda: 2 * u * values.std() / rows**0.5),
        "floor": (np.floor, lambda: _floor_by_hand(values, u)),
    }
    timed = {}
    for case, (job, by_hand) in jobs.items():

        def ours(job=job):
            return job(se.measured(values, u)).u

        agree(ours(), by_hand(), rtol=1e-3)
        timed[case] = best(ours, 3), {"by hand": best(by_hand, 3)}
    report(f"The u of a function of {rows:,} rows", timed, "linear time")


SECTIONS = [beyond_one_pass]
