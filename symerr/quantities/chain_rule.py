"""A node's u and its sensitivity to its sources, each worked out when first asked for."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from symerr.algebra.derivatives import is_linear
from symerr.errors import SymerrError
from symerr.graph.sources import Source, new_source
from symerr.kernels.careful import expand
from symerr.kernels.operations import LEAST_RELATIVE, LEAST_U, MOST_RELATIVE, Numbers
from symerr.quantities.blind import LINEAR, METHODS, Spread, edge_error, method_of, stand_in_name, unblind
from symerr.quantities.flatten import MOST_ROWS_WRITTEN_OUT, flatten_scalars, values_and_us
from symerr.quantities.graph import UNBUILT, Node, Notes, Operation, Pick, Reduction
from symerr.quantities.moments import are_independent, covariance_matrix, norm
from symerr.quantities.row_chain import settle_rows
from symerr.quantities.sensitivity import Sensitivity
from symerr.quantities.sweep import sweep
from symerr.sampling.distributions import factor_of

_LARGEST_KEPT = 100  # a running sum would otherwise keep a sensitivity as long as itself at every step

# A calculation yields each node whose sensitivity it needs and is sent that, so a long chain needs no recursion.
Work = Generator[Node, Sensitivity, Any]


def uncertainty(node: Node) -> Numbers:
    if node._u is None:
        _drive(_settle(node, need_sensitivity=False))
    return node._u


def method(node: Node) -> str:
    uncertainty(node)
    notes = node._notes
    return LINEAR if notes is None or notes is UNBUILT else notes.method


def sensitivity(node: Node) -> Sensitivity:
    """To first order; where that is blind, a stand-in source carries the u that was found in its place."""
    return _known(node) or _drive(_settle(node, need_sensitivity=True))


def _known(node: Node) -> Sensitivity | None:
    if type(node._origin) is Source:
        return Sensitivity.of(node._origin)
    notes = node._notes
    return None if notes is None or notes is UNBUILT else notes.sensitivity


def _drive(work: Work) -> Any:
    stack: list[Work] = [work]
    answer: Any = None
    while stack:
        try:
            needed = stack[-1].send(answer)
        except StopIteration as finished:
            stack.pop()
            answer = finished.value
        else:
            if (answer := _known(needed)) is None:
                stack.append(_settle(needed, need_sensitivity=True))
    return answer


def _settle(node: Node, need_sensitivity: bool) -> Work:
    if type(node._origin) is not Operation:
        found = yield from _rearranged(node)
        u, how = norm(found), method_of(found)
        if how != LINEAR and type(node._value) is float:
            u, how, found = _careful_scalar(node, MOST_ROWS_WRITTEN_OUT)
    elif type(node._value) is float:
        u, how, found = yield from _scalar(node)
    else:
        u, how, found = yield from settle_rows(node, need_sensitivity)
    if type(node._value) is float:
        if not math.isfinite(u):
            raise SymerrError("this result has no uncertainty: that of a row is missing, or it is too large to hold")
    elif type(u) is float or u.shape != node.shape:
        u = np.where(np.isnan(node._value), np.nan, np.reshape(u, node.shape) if np.ndim(u) else u)
    node._notes = Notes(how, found)
    if node._u is None:
        node._u = u
    return found


def _rearranged(node: Node) -> Work:
    origin, args = node._origin, node.arguments
    if type(origin) is Pick:
        return (yield args[0]).take(origin.rows)
    if type(origin) is Reduction:
        return (yield args[0]).reduced(args[0]._value.size, origin.weights, origin.groups, np.size(node._value))
    parts = []
    for arg in args:
        parts.append((yield arg))
    return Sensitivity.joined(parts, origin.starts)


def _scalar(root: Node) -> Work:
    """One reverse sweep in plain floats; the careful route only if its answer is in doubt."""
    shared, ends, reliable, is_straight = sweep(root)
    found = Sensitivity(shared)
    if ends:
        picked: dict[Node, dict[int, float]] = {}
        for node, adjoint in ends.items():
            if type(node._origin) is Pick:
                rows = picked.setdefault(node._args[0], {})
                rows[node._origin.rows] = rows.get(node._origin.rows, 0.0) + adjoint
                continue
            found.add(known := (yield node), adjoint)
            if len(known.shared) > _LARGEST_KEPT and type(node._origin) is Operation:
                node._notes = Notes(node._notes.method)
        for column, rows in picked.items():
            found.add((yield column).combined(column._value.size, rows), 1.0)
        found = found.compacted()
        if method_of(found) != LINEAR:  # stand-ins know nothing of one another, so go back to the rows behind them
            return _careful_scalar(root, MOST_ROWS_WRITTEN_OUT)
    u, size = norm(found), abs(root._value)
    is_ordinary = size * LEAST_RELATIVE + LEAST_U < u < size * MOST_RELATIVE or (is_straight and LEAST_U < u < math.inf)
    if reliable and (is_ordinary or not (found.shared or found.per_row)):
        return u, LINEAR, found
    return _careful_scalar(root, 0)


def _careful_scalar(root: Node, most_rows: int) -> tuple[float, str, Sensitivity]:
    program, leaves, linearised = flatten_scalars([root], sensitivity, most_rows)
    if not leaves:
        return 0.0, LINEAR, Sensitivity()
    values, us = values_and_us(leaves)
    standardised = [leaf.sensitivity.mapped(lambda weight, u=leaf.u: weight / u) for leaf in leaves]
    found = Sensitivity()
    for each, component in zip(standardised, expand(program, values, us).components[:, 0].tolist()):
        found.add(each, component)
    found = found.compacted()
    linear = norm(found)
    if is_linear(program, range(program.arity)) or linear == math.inf:
        return linear, method_of(found), found
    spread = Spread(values, us, [leaf.shape[0] for leaf in leaves])
    if not are_independent(standardised):
        spread = spread._replace(factor=factor_of(covariance_matrix(standardised, [1] * len(leaves)))[None])
    (u,), (used,) = unblind(program, spread, np.array([root._value]), np.array([linear]))
    if used and linearised and not most_rows:  # a row's curvature may cancel against that of a sum taken as straight
        return _careful_scalar(root, MOST_ROWS_WRITTEN_OUT)
    if math.isnan(u):
        raise edge_error(program, spread, [leaf.name for leaf in leaves])
    if used:
        found = Sensitivity.of(new_source(0.0, float(u), method=METHODS[used], name=stand_in_name(leaves)))
    return float(u), method_of(found), found if u else found.mapped(lambda weight: 0.0 if weight != weight else weight)
