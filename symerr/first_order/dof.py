"""Effective degrees of freedom, by Welch–Satterthwaite (JCGM 100, G.4)."""

import math
from contextlib import nullcontext

import numpy as np

from symerr.arrays import Numbers
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.matrices import added, row_dots, sparse
from symerr.first_order.moments import channels_of, row_products
from symerr.first_order.terms import in_passes
from symerr.graph.sources import Source


def effective_dof(jacobian: Jacobian, u: Numbers) -> Numbers:
    """For each row, from its first-order u.

    A pool of sources is one term, whose share of the variance includes its covariances. Outside a pool, each row of an
    array source, or of a row pool, is a term of its own.
    """
    pools: dict[int, list[Source]] = {}
    for source in jacobian.sources():
        if source.dof < math.inf:
            pools.setdefault(source.estimate, []).append(source)
    if not pools:
        return math.inf
    with np.errstate(all="ignore") if jacobian.per_row or jacobian.rows > 1 else nullcontext():
        standardised = jacobian.divided(u)
        whole = channels_of(standardised)
        inverse: Numbers = 0.0
        for members in pools.values():
            first, own = members[0], standardised.only(members)
            if first.pool is None and own.per_row:
                inverse = inverse + squared_row_shares((own, standardised)) / first.dof
            else:
                inverse = inverse + row_products(channels_of(own), whole) ** 2 / first.dof
        only = next(iter(pools.values()))[0].dof  # rounding must not take a whole number of dof below itself
        if isinstance(inverse, float):
            return only if abs(only * inverse - 1) < 1e-9 else 1 / inverse if inverse else math.inf
        return np.where(np.abs(only * inverse - 1) < 1e-9, only, np.divide(1, inverse))


def squared_row_shares(*pairs: tuple[Jacobian, Jacobian]) -> Numbers:
    """Each row of the first one's array sources has a share in a pair's covariance. Those of all the pairs are added,
    and this is the sum of their squares.
    """
    blocks = []
    for own, whole in pairs:
        owners = {source.owner for source in own.per_row}
        theirs = channels_of(whole.only([source for source in whole.per_row if source.owner in owners])).per_row
        blocks += [(block, theirs[key]) for key, block in channels_of(own).per_row.items() if key in theirs]
    if len(blocks) < 2 and all([a is b for a, b in blocks]):
        return blocks[0][0].fourth_powers() if blocks else 0.0
    forms, shape = [block.sparse_form() for pair in blocks for block in pair], blocks[0][0].shape
    if all([form is not None for form in forms]):
        shares = added([(0, sparse(a) * sparse(b)) for a, b in zip(forms[::2], forms[1::2])], shape)
        return row_dots(shares, shares)
    passes = in_passes(shape[0], sum([a.cost + b.cost for a, b in blocks]))
    return np.concatenate([np.square(sum([a.written(at) * b.written(at) for a, b in blocks])).sum(1) for at in passes])
