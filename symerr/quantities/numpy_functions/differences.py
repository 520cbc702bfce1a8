"""Functions of neighbouring rows: differences, integrals, interpolation and convolution."""

import math
from typing import Any

import numpy as np

from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.primitives.convolution import Convolution
from symerr.primitives.piecewise_linear import PiecewiseLinear
from symerr.quantities.labels import aligned_labels, labels_of, with_labels
from symerr.quantities.numpy_functions import handles
from symerr.quantities.numpy_functions.operands import alike, along, axes_of, bare, called, quantity
from symerr.quantities.operations import Axes, elementary, evaluated, in_unit, restated, running_sum, total
from symerr.quantities.quantity import Quantity
from symerr.units.unit import conversion, parse_unit

MOST_TAPS_WRITTEN_OUT = 16  # a shorter convolution is a sum of products, of which a trial can take a few rows
_LATER, _EARLIER = slice(1, None), slice(-1)


@handles("diff")
def diff(a: object, n: int = 1, axis: int = -1, prepend: object = None, append: object = None) -> Quantity:
    a = quantity(a)
    (axis,) = axes_of(a, axis)
    if n < 0:
        raise ValueError("the order cannot be negative")
    if n and (prepend is not None or append is not None):
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        a, *ends = alike([a, *(end for end in (prepend, append) if end is not None)])
        ends = [end if end.shape else called("broadcast_to", end, edge) for end in ends]
        ends.insert(int(prepend is not None), a)
        a = called("concatenate", ends, axis)
    for _ in range(min(n, a.shape[axis])):
        a = along(a, axis, _LATER) - along(a, axis, _EARLIER)
    return a


@handles("ediff1d")
def ediff1d(ary: object, to_end: object = None, to_begin: object = None) -> Quantity:
    parts = [part for part in (to_begin, diff(quantity(ary).ravel()), to_end) if part is not None]
    return called("concatenate", parts, None)


def _on_axis(column: Quantity, axis: int, ndim: int) -> Quantity:
    return column.reshape(-1, *[1] * (ndim - 1 - axis))


@handles("trapezoid", "trapz")
def trapezoid(y: object, x: object = None, dx: object = 1.0, axis: int = -1) -> Quantity:
    """Over a missing row it is missing."""
    y = quantity(y)
    (axis,), steps = axes_of(y, axis), quantity(dx)
    if x is not None:
        x = quantity(x)
        aligned_labels([y, x] if y.shape == x.shape else [])
        steps = _on_axis(diff(x), axis, y.ndim) if x.ndim == 1 else diff(x, axis=axis)
    return total((along(y, axis, _LATER) + along(y, axis, _EARLIER)) * steps, axis) / 2


@handles("gradient")
def gradient(f: object, *varargs: object, axis: Axes = None, edge_order: int = 1) -> Any:
    f = quantity(f)
    axes, spacings = axes_of(f, axis), list(map(quantity, varargs or [1.0]))
    if len(spacings) == 1 and not spacings[0].shape:
        spacings *= len(axes)
    if len(spacings) != len(axes) or edge_order not in (1, 2):
        raise ValueError("it takes one spacing for each axis, and an edge_order of 1 or 2")
    found = [_gradient_along(f, spacing, at, edge_order) for spacing, at in zip(spacings, axes)]
    return found[0] if len(found) == 1 else tuple(found)


def _gradient_along(f: Quantity, spacing: Quantity, axis: int, edge_order: int) -> Quantity:
    """The slope of the parabola through each row and its neighbours, from the slopes of the two chords."""
    if (length := f.shape[axis]) <= edge_order or spacing.shape not in ((), (length,)):
        raise ValueError("it needs more rows than edge_order, and a spacing that is one number or one for each row")
    steps = _on_axis(diff(spacing), axis, f.ndim) if spacing.shape else spacing
    chords = diff(f, axis=axis) / steps
    first, last = along(chords, axis, slice(1)), along(chords, axis, slice(-1, None))
    if length == 2:
        return called("concatenate", [first, last], axis)
    share = steps[:-1] / (steps[:-1] + steps[1:]) if steps.shape else quantity(np.full((1,) * f.ndim, 0.5))
    if not steps.shape and edge_order == 1:  # a row's own value drops out, even if it is missing
        inner = (along(f, axis, slice(2, None)) - along(f, axis, slice(-2))) / (2 * steps)
        return called("concatenate", [first, inner, last], axis)
    bends = diff(chords, axis=axis)
    if edge_order == 2:
        first = first - share[:1] * along(bends, axis, slice(1))
        last = last + (1 - share[-1:]) * along(bends, axis, slice(-1, None))
    return called("concatenate", [first, along(chords, axis, _EARLIER) + share * bends, last], axis)


@handles("unwrap")
def unwrap(p: object, discont: float | None = None, axis: int = -1, *, period: object = None) -> Quantity:
    """The period is one turn in the array's own unit, unless it is given."""
    p = quantity(p)
    unit = unit_of(p)
    turn = quantity(math.tau * conversion(parse_unit("rad"), unit)[0] if period is None else period)
    turn = bare(alike([p, turn])[1]) if unit_of(turn) else turn
    steps = diff(bare(p), axis=axis, prepend=along(bare(p), axis, slice(1)))
    turns = called("ceil", abs(steps) / turn - 0.5) * called("sign", steps)
    if discont is not None:
        turns = turns * called("heaviside", abs(steps) - discont, 1.0)
    return restated(bare(p) - running_sum(turns, axis) * turn, unit)


@handles("interp")
def interp(
    x: object, xp: object, fp: object, left: object = None, right: object = None, period: object = None
) -> Quantity:
    """Outside the table is an error, unless `left` or `right` says what holds there."""
    xp, x = alike([xp, x])
    fp, *_ = given = alike([fp, *(end for end in (left, right) if end is not None)])
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size or any(end.shape for end in given[1:]):
        raise SymerrError(f"interp needs a table of two columns of one length, but has {xp.shape} and {fp.shape}")
    aligned_labels([xp, fp])
    if period is not None:
        step = abs(bare(alike([xp, period])[1]))
        x, xp = bare(x) % step, bare(xp) % step
        order = np.tile(np.argsort(xp.value), 3)  # whole turns, since in a trial any row may be the first
        xp, fp = xp[order] + step * np.repeat([-1, 0, 1], xp.size), fp[order]
    knots, points = np.asarray(xp.value), np.ravel(x.value)
    if (falls := ~(np.diff(knots) > 0)).any() or np.isnan(knots).any():
        place = f", but does not after index {falls.argmax()}" if falls.any() else ""
        raise SymerrError(f"interp needs a table whose x rises from row to row{place}", hint="sort it, with no gaps")
    if (is_outside := ((points < knots[0]) & (left is None)) | ((points > knots[-1]) & (right is None))).any():
        raise SymerrError(
            f"interp gets {points[is_outside][0]:.15g}, which is outside the table, {knots[0]:.6g} to {knots[-1]:.6g}",
            hint="to hold the end values, give numpy.interp left=fp[0] and right=fp[-1]",
        )
    ends = [fp[0] if left is None else given[1], fp[-1] if right is None else given[-1]]
    line = PiecewiseLinear(unit_of(fp), runs_on=(left is None, right is None))  # for a trial beyond the table
    return with_labels(evaluated(line, [x, xp, fp, *ends]), labels_of(x))


@handles("convolve")
def convolve(a: object, v: object, mode: str = "full") -> Quantity:
    a, v = sorted(_columns(a, v), key=len, reverse=True)
    return _convolved(a, v, mode, (len(v) - 1) // 2)


@handles("correlate")
def correlate(a: object, v: object, mode: str = "valid") -> Quantity:
    a, v = _columns(a, v)
    if len(a) < len(v):
        return _convolved(v[::-1], a, mode, len(a) // 2)
    return _convolved(a, v[::-1], mode, (len(v) - 1) // 2)


def _columns(*given: object) -> list[Quantity]:
    columns = list(map(quantity, given))
    if any(each.ndim > 1 or not each.size for each in columns):
        raise ValueError("it takes two columns, neither of them empty")
    return [each.ravel() for each in columns]


def _convolved(long: Quantity, short: Quantity, mode: str, first_of_same: int) -> Quantity:
    n, k = len(long), len(short)
    spans = {"full": (0, n + k - 1), "same": (first_of_same, first_of_same + n), "valid": (k - 1, n)}
    if mode not in spans:
        raise ValueError("the mode is full, same or valid")
    first, stop = spans[mode]
    scale = unit_of(long)
    if scale.offset and not unit_of(short) and mode == "valid" and math.isclose(np.sum(short.value), 1):
        return restated(_convolved(bare(long), short, mode, first_of_same), scale)  # a moving mean of °C
    if k > MOST_TAPS_WRITTEN_OUT:
        unit = elementary("mul", (scale, unit_of(short))).unit
        return in_unit(evaluated(Convolution.of([(n,), (k,)], scale * unit_of(short)), [long, short])[first:stop], unit)
    rows = np.arange(first, stop)[:, None] - np.arange(k)
    is_inside = (rows >= 0) & (rows < n)
    weights = 1.0 if is_inside.all() else is_inside.ravel().astype(float)
    return total(long.at_rows(rows.clip(0, n - 1)) * short, 1, weights)
