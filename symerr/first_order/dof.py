"""Effective degrees of freedom, by Welch–Satterthwaite (JCGM 100, G.4)."""

import math
from contextlib import nullcontext
from functools import reduce
from operator import add

import numpy as np

from symerr.arrays import Numbers
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.matrices import row_dots, sparse
from symerr.first_order.moments import channels_of, row_products
from symerr.first_order.terms import in_passes
from symerr.graph.maps import Selection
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
    """The sum of the squared shares that the rows of some array sources have in the total of these covariances.

    The first of each pair has just those sources, which share a row pool. A batch of rows has one share, whose square
    is divided by its dof over the sources' own.
    """
    pieces, sources = [], [source for own, _ in pairs for source in own.per_row]
    owners = {source.owner for source in sources}
    for own, whole in pairs:
        theirs = channels_of(whole.only([source for source in whole.per_row if source.owner in owners])).per_row
        pieces += [(block, theirs[key]) for key, block in channels_of(own).per_row.items() if key in theirs]
    if not pieces:
        return 0.0
    (first, other), (rows, columns) = pieces[0], pieces[0][0].shape
    if (batches := sources[0].batches) is None and len(pieces) == 1 and first is other:
        return first.fourth_powers()
    labels, dof = batches or (np.arange(columns), np.full(columns, sources[0].dof))
    by_batch = sparse(Selection((columns, dof.size), np.sqrt(sources[0].dof / dof)[labels], labels))
    forms = [form for piece in pieces for block in piece if (form := block.sparse_form()) is not None]
    if len(forms) == 2 * len(pieces):
        shares = reduce(add, [sparse(a) * sparse(b) for a, b in zip(forms[::2], forms[1::2])]) @ by_batch
        return row_dots(shares, shares)
    passes = in_passes(rows, sum([a.cost + b.cost for a, b in pieces]))
    parts = (reduce(add, [a.written(at) * b.written(at) for a, b in pieces]) @ by_batch for at in passes)
    return np.concatenate([row_dots(shares, shares) for shares in parts])
