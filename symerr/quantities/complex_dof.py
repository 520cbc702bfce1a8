"""The effective degrees of freedom of a complex result, by Willink and Hall's extension of Welch–Satterthwaite."""

import math

import numpy as np

from symerr.arrays import Numbers
from symerr.first_order.chain_rule import first_order
from symerr.first_order.dof import squared_row_shares
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import row_covariance
from symerr.graph.maps import Selection
from symerr.graph.node import Node
from symerr.graph.sources import Source


@np.errstate(all="ignore")
def pair_dof(real: Node, imag: Node) -> Numbers:
    """Flat. It is the scatter of the whole covariance, over the sum of that of each term divided by its dof."""
    found = first_order(real), first_order(imag)
    pools: dict[int, dict[Source, None]] = {}
    for source in (*found[0].jacobian.sources(), *found[1].jacobian.sources()):
        if source.dof < math.inf:
            pools.setdefault(source.estimate, {})[source] = None
    if not pools:
        return math.inf
    x, y = (each.jacobian.divided(np.hypot(found[0].u, found[1].u)) for each in found)
    inverse: Numbers = 0.0
    for members in pools.values():
        first, own = next(iter(members)), (x.only(members), y.only(members))
        is_by_row = first.pool is None and not isinstance(first.value, float)
        if is_by_row and first.group:
            inverse = inverse + _scatter_of_correlated_rows(*own, x, y) / first.dof
        else:
            inverse = inverse + (_scatter_of_rows(*own) if is_by_row else _scatter(*own, x, y)) / first.dof
    return np.where(inverse == 0, math.inf, np.divide(_scatter(x, y, x, y), inverse))


def _scatter(own_x: Jacobian, own_y: Jacobian, x: Jacobian, y: Jacobian) -> Numbers:
    """The variances of the three entries of a 2 × 2 covariance, added up, if it had one degree of freedom."""
    xx, yy = row_covariance(own_x, x), row_covariance(own_y, y)
    xy = (row_covariance(own_x, y) + row_covariance(own_y, x)) / 2
    return 2 * xx**2 + xx * yy + xy**2 + 2 * yy**2


def _scatter_of_correlated_rows(own_x: Jacobian, own_y: Jacobian, x: Jacobian, y: Jacobian) -> Numbers:
    """The same, summed over the rows of the sources, with xx·yy taken from the square of xx + yy."""
    xx, yy, both = squared_row_shares((own_x, x)), squared_row_shares((own_y, y)), ((own_x, x), (own_y, y))
    return 1.5 * (xx + yy) + squared_row_shares(*both) / 2 + squared_row_shares((own_x, y), (own_y, x)) / 4


def _scatter_of_rows(x: Jacobian, y: Jacobian) -> Numbers:
    """Each row of the source, with weights p and q, adds 2(p⁴ + p²q² + q⁴). Fourth powers alone can give that."""

    def fourth_powers(of_x: float, of_y: float) -> Numbers:
        parts = [(Selection((x.rows, x.rows), weight), part) for weight, part in ((of_x, x), (of_y, y)) if weight]
        return sum([block.fourth_powers() for block in Jacobian.total(x.rows, parts).per_row.values()], 0.0)

    return (
        10 * (fourth_powers(1.0, 0.0) + fourth_powers(0.0, 1.0)) + fourth_powers(1.0, 1.0) + fourth_powers(1.0, -1.0)
    ) / 6
