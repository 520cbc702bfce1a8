"""How far a result bends with the sources that its rows share. No mean over the rows makes that smaller."""

from collections.abc import Callable, Container, Iterator
from functools import partial

import numpy as np

from symerr.arrays import Array
from symerr.first_order.chain_rule import first_order, jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.graph.sources import Source, key_for, new_source
from symerr.graph.walk import Degree, degrees, rebuilt
from symerr.primitives.elementwise import Operation
from symerr.primitives.lost_curvature import LostCurvature
from symerr.quantities.quantity import Quantity
from symerr.sampling.uncertainty import beyond_first_order
from symerr.tables.parts import Parts, Variable

_ROUNDING = 1e-6  # of u, which is 1e-12 of the variance
_PATTERNS = 3
# In u. The short ones show an odd function, and the long ones a kink within 4 u on either side, whatever the pace.
_STEPS = (3.0, -1.5, -3.0, 0.25, 7.0, -7.0)
_MARGIN = _STEPS[0] - _STEPS[1]

PartsOf = Callable[[Jacobian], Parts | None]


@np.errstate(all="ignore")
def shared_curvature(result: Quantity, of_rows: Container[int], parts_of: PartsOf) -> Array | None:
    """A signed bound for each row, or None if it is straight. `of_rows` has the owners of the rows' own sources.

    It is NaN in a row whose u already holds some of that curvature, which would pass for the row's own.
    """
    (common,) = rebuilt([result], partial(_held, of_rows))
    if degrees([common])[common] is not Degree.CURVED:
        return None
    u, bound = np.ravel(result.u), first_order(common).scatter + np.zeros(result.size)
    bends = _bends(common, parts_of)
    bend = next(bends)
    seen, rounding = abs(bend), 1e-9 * bound + 1e-13 * abs(np.ravel(common.value))
    # The bound does not know of what cancels, as k does in k*x/k, so it stands only as far as a probe bears it out.
    while (seen < bound).any() and (further := next(bends, None)) is not None:
        seen, bend = np.maximum(seen, abs(further)), np.where(abs(bend) < rounding, further, bend)
    size = np.where(seen < rounding, 0.0, np.fmin(bound, seen))
    if (has_no_bound := ~np.isfinite(bound) & ~np.isnan(u)).any():
        size = np.where(has_no_bound, np.fmax(beyond_first_order(common), seen / _MARGIN), size)
    size = np.fmin(size, u)  # the row's own second look found no more
    is_lost = (beyond_first_order(result) > 0) & (size > _ROUNDING * u)
    return np.where(is_lost, np.nan, np.where(bend < 0, -size, size))


def _bends(common: Quantity, parts_of: PartsOf) -> Iterator[Array]:
    """How far the slopes of chords along one line differ. A parabola's first is `_MARGIN` times its rise at u."""
    for pattern in range(_PATTERNS):
        slopes: list[Array] = []
        for step in _STEPS:
            (moved,) = rebuilt([common], partial(_moved, parts_of, pattern, step))
            slope = np.ravel((moved.value - common.value) / step)
            yield from (earlier - slope for earlier in slopes)
            slopes.append(slope)


def _exact(node: Quantity, change: float | None = None) -> Quantity:
    return Quantity.of(new_source(node.value if change is None else node.value + change, 0.0, unit=node.origin.unit))


def _held(of_rows: Container[int], node: Quantity) -> Quantity | None:
    return _exact(node) if isinstance(node.origin, Source) and node.origin.owner in of_rows else None


def _moved(parts_of: PartsOf, pattern: int, step: float, node: Quantity) -> Quantity | None:
    """A single number, as it is when each of the table's shared variables has taken so many steps."""
    if node.shape or isinstance(node.origin, Operation):
        return None
    if isinstance(node.origin, LostCurvature):
        return _exact(node, step**2)
    parts = parts_of(jacobian(node)) or {}
    paces = [weight * _pace(part, pattern) for part, weight in parts.items() if isinstance(part, Variable)]
    return _exact(node, step * np.asarray(sum(paces)).item()) if paces else node


def _pace(variable: Variable, pattern: int) -> float:
    """About 1 or -1, and different for each variable, so that neither their ratio nor their sum stands still."""
    chance = key_for(pattern, int(variable.key or 0), variable.member) % 1000 / 1000
    return chance + 0.7 if chance < 0.5 else -chance - 0.2
