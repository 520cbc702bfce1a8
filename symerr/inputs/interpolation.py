"""The language's functions that read between the rows of a table."""

from collections.abc import Callable

import numpy as np

from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.inputs.text import is_text
from symerr.primitives.piecewise_linear import PiecewiseLinear
from symerr.primitives.spline import Spline
from symerr.quantities.labels import aligned_labels, labels_of, with_labels
from symerr.quantities.numpy_functions.operands import alike, quantity
from symerr.quantities.operations import evaluated
from symerr.quantities.quantity import Quantity

MOST_UNCERTAIN_KNOTS = 5000  # every row acts on every other, so memory goes as the square


def _checked(name: str, x: object, xs: object, ys: object) -> tuple[Quantity, Quantity, Quantity]:
    """With x in the table's unit, and the table in rising order."""
    if any(is_text(each) or isinstance(each, tuple) for each in (x, xs, ys)):
        raise SymerrError(f"{name} takes only numbers and quantities")
    (xs, x), ys = alike([xs, x]), quantity(ys)
    if len(xs.shape) != 1 or xs.shape != ys.shape or xs.size < 2:
        hint = f"write {name}(x, xs, ys)"
        raise SymerrError(f"{name} needs a table of two columns of one length, with at least two rows", hint=hint)
    aligned_labels([xs, ys])
    knots, points = np.asarray(xs.value), np.ravel(x.value)
    if (gaps := np.isnan(knots) | np.isnan(ys.value)).any():
        hint = "leave that row out of both columns"
        raise SymerrError(f"the table of {name} has no value at index {gaps.argmax()}", hint=hint)
    if (turns := np.diff(knots) * np.sign(knots[-1] - knots[0]) <= 0).any():
        raise SymerrError(
            f"the table's x must rise throughout or fall throughout, but not after index {turns.argmax()}"
        )
    low, high = knots.min(), knots.max()
    slack = 1e-14 * max(abs(low), abs(high))  # for an end of the table that came in another unit
    if (outside := (points < low - slack) | (points > high + slack)).any():
        table = f"{low:.6g} to {high:.6g} {xs.unit}".rstrip()
        raise SymerrError(f"{name} gets {points[outside][0]:.15g}, which is outside the table, {table}")
    return (x, xs, ys) if knots[0] == low else (x, xs[::-1], ys[::-1])


def _interp(x: object, xs: object, ys: object) -> Quantity:
    points, knots, heights = _checked("interp", x, xs, ys)
    found = evaluated(PiecewiseLinear(unit_of(heights)), [points, knots, heights, heights[0], heights[-1]])
    return with_labels(found, labels_of(points))


def _spline(x: object, xs: object, ys: object) -> Quantity:
    points, knots, heights = _checked("spline", x, xs, ys)
    if knots.size > MOST_UNCERTAIN_KNOTS and (np.any(knots.u) or np.any(heights.u)):
        message = f"a spline through uncertain values takes at most {MOST_UNCERTAIN_KNOTS:,} rows"
        raise SymerrError(message, hint="use interp, or the part of the table that is needed")
    return with_labels(evaluated(Spline(unit_of(heights)), [points, knots, heights]), labels_of(points))


INTERPOLATIONS: dict[str, Callable[..., Quantity]] = {"interp": _interp, "spline": _spline}
