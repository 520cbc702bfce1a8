"""Effective degrees of freedom, by Welch–Satterthwaite (JCGM 100, G.4)."""

import math
from contextlib import nullcontext

import numpy as np

from symerr.arrays import Numbers
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import channels_of, row_covariance
from symerr.graph.sources import Source


def effective_dof(jacobian: Jacobian, u: Numbers) -> Numbers:
    """For each row, from its first-order u.

    A pool of sources is one term, whose share of the variance includes its covariances. Outside a pool, each row of an
    array source is a term of its own.
    """
    pools: dict[int, list[Source]] = {}
    for source in jacobian.sources():
        if source.dof < math.inf:
            pools.setdefault(source.pool or source, []).append(source)
    if not pools:
        return math.inf
    with np.errstate(all="ignore") if jacobian.per_row or jacobian.rows > 1 else nullcontext():
        standardised = jacobian.divided(u)
        whole = channels_of(standardised)
        inverse: Numbers = 0.0
        for members in pools.values():
            first = members[0]
            if first.pool is None and first in standardised.per_row:
                inverse = inverse + standardised.per_row[first].fourth_powers() / first.dof
            else:
                inverse = inverse + row_covariance(standardised.only(members), whole) ** 2 / first.dof
        only = next(iter(pools.values()))[0].dof  # rounding must not take a whole number of dof below itself
        if isinstance(inverse, float):
            return only if abs(only * inverse - 1) < 1e-9 else 1 / inverse if inverse else math.inf
        return np.where(np.abs(only * inverse - 1) < 1e-9, only, np.divide(1, inverse))
