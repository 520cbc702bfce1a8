"""The effective degrees of freedom of a complex result, by Willink and Hall's extension of Welch–Satterthwaite."""

import math

import numpy as np

from symerr.arrays import Numbers
from symerr.first_order.chain_rule import first_order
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
            pools.setdefault(source.pool or source, {})[source] = None
    if not pools:
        return math.inf
    x, y = (each.jacobian.divided(np.hypot(found[0].u, found[1].u)) for each in found)
    inverse: Numbers = 0.0
    for members in pools.values():
        first, own = next(iter(members)), (x.only(members), y.only(members))
        is_by_row = first.pool is None and not isinstance(first.value, float)
        inverse = inverse + (_scatter_of_rows(*own) if is_by_row else _scatter(*own, x, y)) / first.dof
    return np.where(inverse == 0, math.inf, np.divide(_scatter(x, y, x, y), inverse))


def _scatter(own_x: Jacobian, own_y: Jacobian, x: Jacobian, y: Jacobian) -> Numbers:
    """The variances of the three entries of a 2 × 2 covariance, added up, if it had one degree of freedom."""
    xx, yy = row_covariance(own_x, x), row_covariance(own_y, y)
    xy = (row_covariance(own_x, y) + row_covariance(own_y, x)) / 2
    return 2 * xx**2 + xx * yy + xy**2 + 2 * yy**2


def _scatter_of_rows(x: Jacobian, y: Jacobian) -> Numbers:
    """Each row of the source, with weights p and q, adds 2(p⁴ + p²q² + q⁴). Fourth powers alone can give that."""

    def fourth_powers(of_x: float, of_y: float) -> Numbers:
        parts = [(Selection((x.rows, x.rows), weight), part) for weight, part in ((of_x, x), (of_y, y)) if weight]
        return sum([block.fourth_powers() for block in Jacobian.total(x.rows, parts).per_row.values()], 0.0)

    return (
        10 * (fourth_powers(1.0, 0.0) + fourth_powers(0.0, 1.0)) + fourth_powers(1.0, 1.0) + fourth_powers(1.0, -1.0)
    ) / 6
