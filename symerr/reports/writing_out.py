"""Means, rows and interpolations as the formulas that a person would write for them, so that they can be derived."""

from functools import cache
from typing import Any

import numpy as np

from symerr.algebra.program import Builder
from symerr.graph.node import unit_of
from symerr.graph.walk import ancestry, named_inputs, rebuilt
from symerr.primitives.elementwise import Operation, beneath_names, is_written_out
from symerr.primitives.linear import Concatenate, Gather, SegmentSum
from symerr.primitives.piecewise_linear import PiecewiseLinear, segments
from symerr.primitives.spline import Spline
from symerr.quantities.quantity import Quantity

_MOST_KNOTS = 200  # a longer spline's value is shown as an input


def written_out(result: Quantity) -> Quantity:
    return _with_interpolations_written_out(_with_row_written_out(_with_means_written_out(result)))


def _row(column: Quantity, place: int, name: str | None) -> Quantity:
    return Quantity.made(float(np.ravel(column.value)[place]), Gather(place, unit_of(column), name), (column,))


def _with_means_written_out(result: Quantity) -> Quantity:
    """A mean of a few separate quantities, as their weighted sum."""
    node = beneath_names(result)
    if (
        type(node.origin) is not SegmentSum
        or type((column := node.arguments[0]).origin) is not Concatenate
        or node.shape
    ):
        return result
    if any(cell.shape for cell in column.arguments):
        return result
    weights = np.broadcast_to(node.origin.sums.weights, column.shape)
    builder = Builder()
    inputs = builder.inputs(len(weights))
    total = builder.total(builder.add("mul", builder.const(float(f"{w:.10g}")), at) for w, at in zip(weights, inputs))
    operation = Operation(builder.finish(inputs, [total]), list(map(unit_of, column.arguments)), result.name)
    return result if operation.unit != unit_of(result) else Quantity.made(result.value, operation, column.arguments)


def _with_row_written_out(result: Quantity) -> Quantity:
    """One row of a column that a formula gives, as that formula of its inputs' rows."""
    node = beneath_names(result)
    if type(node.origin) is not Gather or node.shape or not is_written_out(beneath_names(column := node.arguments[0])):
        return result
    aliases, rows = {each: name for name, each in reversed(named_inputs(column))}, dict[Quantity, Quantity]()
    index = np.unravel_index(node.origin.rows, column.shape)
    for each in ancestry([column], is_written_out):
        own = tuple([int(at) % size for at, size in zip(index[column.ndim - each.ndim :], each.shape)])
        if not each.shape:
            rows[each] = each
        elif is_written_out(each):
            args = tuple([rows[arg] for arg in each.arguments])
            rows[each] = Quantity.made(float(np.asarray(each.value)[own]), each.origin, args)
        else:
            rows[each] = _row(each, int(np.ravel_multi_index(own, each.shape)), aliases.get(each))
    return rows[column].named(result.name) if result.name and result.name.isidentifier() else rows[column]


def _with_interpolations_written_out(result: Quantity) -> Quantity:
    """Each value that is read inside a table, as the line or the cubic between its two neighbours."""
    found = {node for node in ancestry([result], is_written_out) if isinstance(node.origin, PiecewiseLinear | Spline)}
    if not found:
        return result
    aliases = {node: name for name, node in reversed(named_inputs(result))}
    second_derivatives = cache(_second_derivatives)

    @cache  # so that a row which two readings share is one input
    def row(column: Quantity, place: int, symbol: str) -> Quantity:
        return _row(column, place, f"{aliases.get(column, symbol)}_{place}")

    def formula(node: Quantity) -> Quantity | None:
        if node not in found or node.shape:
            return None
        x, xs, ys = node.arguments[:3]
        knots, is_spline = np.asarray(xs.value), isinstance(node.origin, Spline)
        if not knots[0] <= x.value <= knots[-1] or knots.size < 2 or (is_spline and knots.size > _MOST_KNOTS):
            return None
        start = int(segments(np.full((1, 1), x.value), knots[:, None]).item())
        x0, x1 = row(xs, start, "X"), row(xs, start + 1, "X")
        y0, y1 = row(ys, start, "Y"), row(ys, start + 1, "Y")
        share = ((_with_interpolations_written_out(x) - x0) / (x1 - x0)).named("s")
        curve = y0 + (y1 - y0) * share
        for place, weight in ((start, 1 - share), (start + 1, share)) if is_spline else ():
            if 0 < place < knots.size - 1:  # a natural spline is straight at its ends
                curve += row(second_derivatives(xs, ys), place, "M") * (x1 - x0) ** 2 * (weight**3 - weight) / 6
        if unit_of(curve) != unit_of(node) or np.isnan(curve.value):
            return None
        return curve.named(aliases[node]) if node in aliases else curve

    return rebuilt([result], formula)[0]


def _second_derivatives(xs: Any, ys: Any) -> Any:
    """Of the natural spline, at each knot."""
    widths = np.diff(xs)
    matrix = np.diag(2 * (widths[:-1] + widths[1:])) + np.diag(widths[1:-1], 1) + np.diag(widths[1:-1], -1)
    return np.pad(np.linalg.solve(matrix, 6 * np.diff(np.diff(ys) / widths)), 1)
