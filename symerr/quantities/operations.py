"""New nodes from old: row-by-row programs, indexing, sums and columns."""

import math
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from symerr.algebra.program import Builder, single_step
from symerr.arrays import Array, Index, Numbers, Shape
from symerr.errors import SymerrError, SymerrWarning, counted
from symerr.graph.maps import Sums, totals_by
from symerr.graph.node import LINEAR, N, Node, unit_of
from symerr.graph.primitive import Primitive
from symerr.graph.walk import as_trial
from symerr.kernels.careful import careful_value, domain_error
from symerr.kernels.propagating import propagate_rows, values_over_rows
from symerr.kernels.rows import common_shape
from symerr.primitives.elementwise import Operation
from symerr.primitives.linear import Concatenate, CumulativeSum, Gather, SegmentSum
from symerr.primitives.matrix import MatrixProduct
from symerr.primitives.selecting import Ranked
from symerr.quantities.angles import refuse_bare_arguments, refuse_bare_rows
from symerr.quantities.grouping import groups_of
from symerr.quantities.labels import aligned_labels, group_labels, labels_along, labels_of, picked_labels, with_labels
from symerr.quantities.meetings import minding_pi, refuse_temperatures
from symerr.sampling.uncertainty import independent_sources, settle
from symerr.units.celsius import Reading
from symerr.units.unit import PLAIN, Unit

Axes: TypeAlias = int | Sequence[int] | None

MAX_STACKED = 5000
_SMALL_MATRIX = 16  # rows
_MOST_ROWS_LOOKED_AT_UNASKED = 1000  # a second look at more waits until their u is wanted, which a mean does not need
MAX_JOINED_CELLS = 100_000_000
_shared_positions: WeakValueDictionary[int, Index] = WeakValueDictionary()


def apply(kind: type[N], operation: Operation, args: Sequence[Node], with_u: bool = False) -> N:
    """With `with_u`, columns of independent sources get their value and u in one pass."""
    if operation.meetings:
        refuse_bare_arguments(operation, args)
    values = [arg.value for arg in args]
    shapes = {value.shape for value in values if not isinstance(value, float)}
    if not shapes:
        is_missing = math.isnan(sum(values))  # min(1, nan) and 1**nan would have a value
        return kind.made(math.nan if is_missing else scalar_value(operation, *values), operation, tuple(args))
    labels = aligned_labels(args)
    if len(shapes) > 1:
        names = [name or arg.origin.name for name, arg in zip(operation.input_names, args)]
        shapes = {common_shape([arg.shape for arg in args], names)}
    if not (with_u and (us := independent_sources(args))):
        value = values_over_rows(operation.program, values, shapes.pop())
        return with_labels(kind.made(value, operation, tuple(args)), labels)
    found = propagate_rows(operation.program, values, us, shapes.pop())
    node = kind.made(found.value, operation, tuple(args))
    if found.doubtful.size <= _MOST_ROWS_LOOKED_AT_UNASKED:
        settle(node, found)
    return with_labels(node, labels)


def scalar_value(operation: Operation, *values: Numbers) -> float:
    try:
        (value,) = operation.value_of(*values)
    except (ArithmeticError, ValueError):
        value = math.nan
    if not math.isfinite(value) and math.isnan(value := float(careful_value(operation.program, values))):
        if any(map(math.isnan, values)):
            return math.nan
        raise domain_error(operation.program, values)
    return value


@lru_cache(maxsize=1024)
def elementary(
    op: str, units: tuple[Unit, ...], data: float | Unit | None = None, name: str | None = None
) -> Operation:
    """One function or operator; or "power", to a constant; or "same", which only gives a name."""
    if op not in ("power", "same"):
        return Operation(single_step(op, len(units), data), units, name)
    builder = Builder()
    base = builder.input()
    result = builder.add("pow", base, builder.const(data)) if isinstance(data, float | int) else base
    return Operation(builder.finish([base], [result]), units, name)


def apply_elementary(op: str, *args: N, data: float | Unit | None = None, name: str | None = None) -> N:
    operation = elementary(op, tuple(map(unit_of, args)), data, name)
    return apply(type(args[0]), minding_pi(operation, args) if op in ("mul", "div") else operation, args)


def in_unit(node: N, unit: Unit) -> N:
    return node if unit_of(node) == unit else apply_elementary("convert", node, data=unit, name=node.origin.name)


def restated(node: N, unit: Unit) -> N:
    """The same numbers in another unit, or in none, with no conversion."""
    if unit_of(node) == unit:
        return node
    return apply(type(node), elementary("unit", (PLAIN,), unit) if unit else elementary("same", (PLAIN,)), [node])


def evaluated(origin: Primitive, args: Sequence[N]) -> N:
    """The node of a primitive whose value is its own replay."""
    values = [as_trial(arg.value) for arg in args]
    with np.errstate(all="ignore"):
        found = origin.replay(values, values)[..., 0]
    if np.isinf(found).any():
        raise SymerrError("the result is too large: sizes up to 1.8e308 can be held")
    return args[0].made(np.array(found, order="C") if found.ndim else float(found), origin, tuple(args))


def at_rows(node: N, rows: Index) -> N:
    """As `take`, but of a scalar too, and the node itself if nothing moves."""
    if rows.shape == node.shape and np.array_equal(rows.ravel(), np.arange(node.size)):
        return node
    return take(node if node.shape else joined([node]), rows)


def pick(node: N, index: Any) -> N:
    name, value = node.origin.name, node.value
    if isinstance(value, float):
        if all(part is None or part is ... for part in (index if type(index) is tuple else [index])):
            return at_rows(node, np.asarray(np.zeros((), dtype=np.intp)[index]))
        raise SymerrError(f"{name or 'this'} is a single number, and has no rows")
    if is_mask := getattr(index, "dtype", None) == np.bool_:
        aligned_labels([node, index])
    rows: Index | int
    try:
        if isinstance(index, int | np.integer) and value.ndim == 1:
            rows = range(value.size)[index]
        elif isinstance(index, slice) and value.ndim == 1:
            start, stop, step = index.indices(value.size)
            if step == 1 and 2 * start < stop:  # as views, since each pass of a stencil is kept
                rows = _positions(stop)[start:stop]
                part = node.made(value[index], Gather(rows, node.origin.unit, name), (node,))
                return with_labels(part, picked_labels(node, rows, False))
            rows = np.arange(start, stop, step)
        else:
            rows = np.arange(value.size).reshape(value.shape)[index]
    except (IndexError, TypeError, ValueError) as error:
        cause = f"its rows are 0 to {len(value) - 1}" if isinstance(index, int) else str(error)
        raise IndexingError(f"cannot take these rows of {name or 'the column'}: {cause}") from None
    return with_labels(take(node, rows), picked_labels(node, rows, is_mask))


def _positions(count: int) -> Index:
    """At least so many, from 0. Slices share them for as long as one is in use."""
    if (positions := _shared_positions.get(size := 1 << count.bit_length())) is None:
        positions = _shared_positions[size] = np.arange(size)
        positions.flags.writeable = False
    return positions


def take(node: N, rows: Index | int) -> N:
    """An array's rows at these flat positions, in the shape that the positions have."""
    origin, value, notes, u = node.origin, np.asarray(node.value), node.notes, node.known_u
    if isinstance(rows, np.ndarray) and rows.ndim:
        return node.made(value.take(rows), Gather(rows, origin.unit, origin.name), (node,))
    picked = value.item(row := int(rows))
    if isinstance(u, np.ndarray):
        u = u.item(row) or None  # whether a row with no u is exact by itself is judged afresh
    is_known = u is not None and math.isfinite(u) and (notes is None or notes.method == LINEAR)
    labels = group_labels(node) if origin.name and labels_of(node) else ()
    name = origin.name and (f'{origin.name}["{labels[row]}"]' if labels else f"{origin.name}[{row}]")
    return node.made(picked, Gather(row, origin.unit, name), (node,), u if is_known else None)


class IndexingError(SymerrError, IndexError):
    """Also an IndexError, as Python's own sequences raise."""


def require_summable(node: N) -> N:
    if unit_of(node).offset:
        raise Reading(unit_of(node), None, is_sum=True).refusal()
    return node


def reduction(node: N, kind: str, axis: Axes = None, by: object = None, weights: Numbers = 1.0) -> N:
    """A sum or a mean: of all rows, along axes, or by label in sorted order. Missing rows are left out."""
    is_missing = np.isnan(np.ravel(node.value))
    if node.shape and is_missing.all():
        raise SymerrError(f"{node.origin.name or 'the column'} has no values to take the {kind} of")
    if node.shape and is_missing.any():
        if missing := int(np.count_nonzero(is_missing * weights)):
            warnings.warn(f"the {kind} leaves out {counted(missing, 'row')} with no value", SymerrWarning, stacklevel=3)
        weights = np.where(is_missing, 0.0, weights)
    return total(node, axis, weights, kind, by)


def total(node: N, axis: Axes = None, weights: Numbers = 1.0, kind: str = "sum", by: object = None) -> N:
    """The same with only the rows of weight zero left out, so that it is missing wherever one of its terms is."""
    if not node.shape:
        return node
    node = require_summable(node) if kind == "sum" else node
    aligned_labels([node, by])
    groups, shape = sums_of(node.shape, axis, by)
    value, count = np.ravel(node.value), math.prod(shape)

    def summed(column: Numbers) -> Array:
        if groups is None:
            return np.asarray(column * value.size if isinstance(column, float) else column.sum())
        return totals_by(groups, np.broadcast_to(column, value.shape), count)

    with np.errstate(all="ignore"):
        sums = summed(value if isinstance(weights, float) else np.where(weights == 0, 0.0, value * weights))
        if kind in ("mean", "weighted_mean"):
            whole = summed(weights)
            sums = sums / whole
            shares = weights / (whole if groups is None else whole[groups])
            weights = np.where(np.isnan(shares), 0.0, shares) if shares.ndim else float(shares) if whole else 0.0
    if np.isinf(sums).any():
        raise SymerrError(f"the {kind} is too large: sizes up to 1.8e308 can be held")
    origin = SegmentSum(kind, Sums((count, value.size), weights, groups), shape, unit_of(node))
    result = node.made(float(sums) if groups is None else sums.reshape(shape), origin, (node,))
    if by is None and shape and labels_of(node):
        summed_over = np.atleast_1d(np.array(axis)) % len(node.shape)
        return with_labels(result, labels_along(node, np.setdiff1d(range(len(node.shape)), summed_over)))
    return result


def sums_of(shape: Shape, axis: Axes, by: object) -> tuple[Index | None, Shape]:
    """The sum to which each row adds, or None if there is only one; and the shape of the sums."""
    if by is not None:
        groups, count = groups_of(by.value if isinstance(by, Node) else by)
        if groups.shape != shape:
            raise SymerrError(f"there are {groups.size} labels for {math.prod(shape)} rows")
        return groups.ravel(), (count,)
    if axis is None:
        return None, ()
    axes = [checked_axis(each, shape) for each in (axis if isinstance(axis, Sequence) else [axis])]
    if len(set(axes)) < len(axes):
        raise SymerrError(f"an axis is repeated in {axis}")
    if not (kept := tuple([size for at, size in enumerate(shape) if at not in axes])):
        return None, ()
    return np.broadcast_to(np.expand_dims(np.arange(math.prod(kept)).reshape(kept), axes), shape).ravel(), kept


def checked_axis(axis: int, shape: Shape) -> int:
    if not (isinstance(axis, int | np.integer) and -len(shape) <= axis < len(shape)):
        raise SymerrError(f"there is no axis {axis} in an array of shape {shape}")
    return int(axis) % len(shape)


def _along(node: N, axis: int | None) -> tuple[N, int]:
    """With no axis, NumPy works on the flattened array."""
    if axis is not None:
        return node, checked_axis(axis, node.shape)
    return node if len(node.shape) == 1 else take(node, np.arange(node.size)) if node.shape else joined([node]), 0


def running_sum(node: N, axis: int | None = None) -> N:
    """From a missing row on, it is missing too."""
    node, axis = _along(require_summable(node), axis)
    with np.errstate(all="ignore"):
        sums = np.cumsum(node.value, axis)
    if np.isinf(sums).any():
        raise SymerrError("the sum is too large: sizes up to 1.8e308 can be held")
    return with_labels(node.made(sums, CumulativeSum(axis, unit_of(node)), (node,)), labels_of(node))


def ranked(node: N, choice: str, axis: int | None = None) -> N:
    """The "min" or the "max", or with "sort" every row."""
    node, axis = _along(node, axis)
    if choice != "sort" and not node.shape[axis]:
        raise SymerrError(f"{node.origin.name or 'the column'} has no values to take the {choice} of")
    return evaluated(Ranked(choice, axis, unit_of(node)), [node])


def has_product_of_its_own(left: Shape, right: Shape) -> bool:
    """Other stacks are multiplied term by term, which keeps their Jacobian sparse but takes memory for every term."""
    return len(left) == 2 == len(right) or (left[:-2] == right[:-2] and min(*left[-2:], right[-1]) > _SMALL_MATRIX)


def matrix_product(left: N, right: N) -> N:
    """As NumPy's matmul, for vectors, matrices and stacks of them."""
    if not (left.shape and right.shape) or left.shape[-1] != right.shape[-2:][0]:
        raise SymerrError(f"arrays of shapes {left.shape} and {right.shape} have no matrix product")
    if len(left.shape) == 1 or len(right.shape) == 1:
        if len(right.shape) == 1:
            return total(apply_elementary("mul", left, right), -1)
        return total(apply_elementary("mul", pick(left, (..., None)), right), -2)
    if len(left.shape) > 2 == len(right.shape) and left.size and min(right.shape) > _SMALL_MATRIX:  # as one tall matrix
        found = matrix_product(take(left, np.arange(left.size).reshape(-1, left.shape[-1])), right)
        return take(found, np.arange(found.size).reshape(*left.shape[:-1], right.shape[1]))
    if not has_product_of_its_own(left.shape, right.shape):
        terms = apply_elementary("mul", pick(left, (..., None)), pick(right, (..., None, slice(None), slice(None))))
        return total(terms, -2)
    product = elementary("mul", (unit_of(left), unit_of(right)))
    refuse_temperatures(product, [left, right])
    with np.errstate(all="ignore"):
        cells = np.asarray(left.value) @ right.value
    if np.isinf(cells).any():
        raise SymerrError("the product is too large: sizes up to 1.8e308 can be held")
    return in_unit(left.made(cells, MatrixProduct(unit_of(left) * unit_of(right)), (left, right)), product.unit)


def require_stackable(rows: int) -> None:
    if rows > MAX_STACKED:
        hint = "give the values and their uncertainties as two arrays"
        raise SymerrError(f"a column made of separate quantities may have at most {MAX_STACKED:,} rows", hint=hint)


def stack(cells: Sequence[N]) -> N:
    """A column of scalars, with their correlations."""
    if any(cell.shape for cell in cells):
        raise SymerrError("each cell of a column must be a single number")
    return joined(cells)


def joined(parts: Sequence[N]) -> N:
    """All their rows as one column, in the unit of the first."""
    require_stackable(len(parts))
    refuse_bare_rows(parts)
    origin = Concatenate.of([part.size for part in parts], unit_of(parts[0]))
    if len(parts) * origin.starts[-1] > MAX_JOINED_CELLS:
        message = f"the number of columns joined, times their rows in all, may be at most {MAX_JOINED_CELLS:,}"
        raise SymerrError(message, hint="join the plain values and uncertainties, and then make one quantity")
    parts = [in_unit(part, origin.unit) for part in parts]
    return parts[0].made(np.concatenate([part.value for part in parts], axis=None), origin, tuple(parts))
