"""What follows for a u from the curvature that a table did not keep."""

import numpy as np

from symerr.arrays import Index, Mask, Numbers
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import first_order, jacobian
from symerr.first_order.moments import norms
from symerr.graph.node import Node
from symerr.graph.sources import Source, new_source
from symerr.graph.walk import ancestry, rebuilt
from symerr.kernels.variance import MOST_REMAINDER
from symerr.primitives.linear import Gather
from symerr.primitives.lost_curvature import LostCurvature
from symerr.sampling.second_look import Looked, Method

_WITHIN_THE_DRAWS = 0.01  # of u; it is how well draws give u
_ROUNDING = 1e-9
_IN_QUADRATURE = 0.1  # of u, which changes the u of a Monte Carlo run as little


def require_second_look_unaffected(node: Node, rows: Index, looked: Looked) -> None:
    """First order stands unless it could be doubled. Any other u must be as good as its draws."""
    _require_within(node, rows, np.where(looked.methods == Method.LINEAR, MOST_REMAINDER, _WITHIN_THE_DRAWS) * looked.u)


def require_trials_unaffected(node: Node) -> None:
    """For Monte Carlo on a single result."""
    if _lost_beneath(node):
        _require_within(node, np.zeros(1, dtype=np.intp), _IN_QUADRATURE * first_order(node).u)


def cancels_with_a_table(node: Node, rows: Index) -> Mask:
    """Whether first order is in doubt only since a loaded result cancels against its own inputs, as in y - a*b.

    A table keeps no curvature in a row's own inputs, so draws would see only one side of it. If the slopes cancel
    wholly in every row, both sides are one function, and first order stands. Any other such result is refused.
    """
    found = first_order(node)
    if not (parts := list(filter(_is_a_part, found.jacobian.per_row))):
        return np.zeros(rows.size, dtype=bool)
    uncancelled = first_order(rebuilt([node], _apart)[0])
    cancels = np.broadcast_to(uncancelled.scatter <= MOST_REMAINDER * uncancelled.u, node.size)[rows]
    if cancels.any() and not _cancels_wholly(node, {part.owner for part in parts}):
        cause = f"this depends on how a loaded result bends with {parts[0].column}"
        hint = "compute this in the step that makes that result, or save the result with dumps"
        raise SymerrError(f"{cause}, and its table could not keep that correlation", hint=hint)
    return cancels


def _is_a_part(source: Source) -> bool:
    """Whether it stands for an input of the same row, in a result that was loaded from a table."""
    return bool(source.column and source.group and not source.observed)


def _apart(node: Node) -> Node | None:
    return node.of(new_source(node.value, 1.0)) if isinstance(node.origin, Source) and _is_a_part(node.origin) else None


def _cancels_wholly(node: Node, owners: set[int]) -> bool:
    while isinstance(node.origin, Gather):  # the rows that were not taken can show that two functions differ
        (node,) = node.arguments
    found = jacobian(node)
    left = norms(found.only([source for source in found.per_row if source.owner in owners]))
    return not (left > _ROUNDING * first_order(rebuilt([node], _apart)[0]).u).any()


def _lost_beneath(node: Node) -> dict[int, LostCurvature]:
    return {each.origin.key: each.origin for each in ancestry([node]) if isinstance(each.origin, LostCurvature)}


def _require_within(node: Node, rows: Index, allowed: Numbers) -> None:
    if not (lost := _lost_beneath(node)):
        return
    tracers = {key: new_source(0.0, 1.0) for key in lost}

    def traced(each: Node) -> Node | None:
        if isinstance(each.origin, LostCurvature):
            return each.made(each.value, tracers[each.origin.key], (), 1.0)
        return None

    reach = norms(jacobian(rebuilt([node], traced)[0]).only(tracers.values()).take(rows))
    rounding = _ROUNDING * np.nan_to_num(np.broadcast_to(first_order(node).scatter, node.size)[rows], posinf=0)
    if (reach > allowed + rounding).any():
        cause = f"this depends on how {next(iter(lost.values())).column} bends with the sources that its rows share"
        hint = "compute this in the step that makes that column, or save the column with dumps"
        raise SymerrError(f"{cause}, and its table could not keep that correlation", hint=hint)
