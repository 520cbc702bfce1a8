"""New nodes from old: row-by-row programs, indexing, sums and columns."""

import math
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from symerr.algebra.program import Builder, single_step
from symerr.errors import SymerrError, SymerrWarning, counted
from symerr.graph.sources import Source
from symerr.kernels.careful import careful_value, domain_error
from symerr.kernels.operations import Numbers
from symerr.kernels.rows import common_shape
from symerr.quantities.angles import refuse_bare_arguments, refuse_bare_rows
from symerr.quantities.graph import Node, Notes, Operation, Pick, Reduction, Stack, unit_of
from symerr.quantities.grouping import groups_of
from symerr.quantities.labels import aligned_labels, with_labels
from symerr.quantities.rows import propagate_rows, values_over_rows
from symerr.units.celsius import Reading
from symerr.units.unit import Unit

N = TypeVar("N", bound=Node)

MAX_STACKED = 5000
MAX_JOINED_CELLS = 100_000_000


def apply(kind: type[N], operation: Operation, args: Sequence[Node], with_u: bool = False) -> N:
    """With `with_u`, columns of independent sources get their value and u in one pass."""
    if operation.meetings:
        refuse_bare_arguments(operation, args)
    values = [arg._value for arg in args]
    if all([type(value) is float for value in values]):
        return kind.made(scalar_value(operation, *values), operation, tuple(args))
    names = [name or arg._origin.name for name, arg in zip(operation.input_names, args)]
    labels = aligned_labels(args)
    shape = common_shape([arg.shape for arg in args], names)
    sources = independent_sources(args) if with_u else None
    if not sources:
        return with_labels(
            kind.made(values_over_rows(operation.program, values, shape), operation, tuple(args)), labels
        )
    us = {position: source.u for position, source in sources.items()}
    distributions = [arg._origin.distribution for arg in args]
    value, u, method, _ = propagate_rows(operation.program, values, us, shape, distributions=distributions)
    node = kind.made(value, operation, tuple(args), u)
    node._notes = Notes(method)
    return with_labels(node, labels)


def independent_sources(args: Sequence[Node]) -> dict[int, Source] | None:
    """The uncertain arguments by position, if every argument is a source and no two are related."""
    if not all([type(arg._origin) is Source for arg in args]):
        return None
    sources = {position: arg._origin for position, arg in enumerate(args) if not arg._origin.is_exact}
    return sources if len({source.owner for source in sources.values()}) == len(sources) else None


def scalar_value(operation: Operation, *values: float) -> float:
    try:
        (value,) = operation.value_of(*values)
    except (ArithmeticError, ValueError):
        value = math.nan
    if not math.isfinite(value) and math.isnan(value := float(careful_value(operation.program, values))):
        raise domain_error(operation.program, values)
    return value


@lru_cache(maxsize=1024)
def elementary(op: str, units: tuple[Unit, ...], data: Any = None, name: str | None = None) -> Operation:
    """One function or operator; or "power", to a constant; or "same", which only gives a name."""
    if op not in ("power", "same"):
        return Operation(single_step(op, len(units), data), units, name)
    builder = Builder()
    base = builder.input()
    result = builder.add("pow", base, builder.const(data)) if op == "power" else base
    return Operation(builder.finish([base], [result]), units, name)


def apply_elementary(op: str, *args: N, data: Any = None, name: str | None = None) -> N:
    return apply(type(args[0]), elementary(op, tuple(map(unit_of, args)), data, name), args)


def in_unit(node: N, unit: Unit) -> N:
    return node if unit_of(node) == unit else apply_elementary("convert", node, data=unit, name=node._origin.name)


def pick(node: N, index: Any) -> N:
    name, value = node._origin.name, node._value
    if type(value) is float:
        raise SymerrError(f"{name or 'this'} is a single number, and has no rows")
    if getattr(index, "dtype", None) == np.bool_:
        aligned_labels([node, index])
    rows: Any
    try:
        if isinstance(index, int | np.integer) and value.ndim == 1:
            rows = range(value.size)[index]
        elif isinstance(index, slice) and value.ndim == 1:
            rows = np.arange(*index.indices(value.size))
        else:
            rows = np.arange(value.size).reshape(value.shape)[index]
    except (IndexError, TypeError, ValueError) as error:
        cause = f"its rows are 0 to {len(value) - 1}" if isinstance(index, int) else str(error)
        raise IndexingError(f"cannot take these rows of {name or 'the column'}: {cause}") from None
    return take(node, rows)


def take(node: N, rows: Any) -> N:
    """An array's rows at these flat positions, in the shape that the positions have."""
    origin, value, notes, u = node._origin, node._value, node._notes, node._u
    if isinstance(rows, np.ndarray) and rows.ndim:
        return node.made(value.reshape(-1)[rows], Pick(rows.ravel(), origin.unit, origin.name), (node,))
    row = int(rows)
    if math.isnan(picked := value.item(row)):
        raise SymerrError(f"{origin.name or 'the column'} has no value at index {row}")
    if u is not None and type(u) is not float:
        u = u.item(row)
    is_known = u is not None and math.isfinite(u) and (notes is None or notes.method == "linear")
    name = origin.name and f"{origin.name}[{row}]"
    return node.made(picked, Pick(row, origin.unit, name), (node,), u if is_known else None)


class IndexingError(SymerrError, IndexError):
    """Also an IndexError, as Python's own sequences raise."""


def reduction(node: N, kind: str, axis: int | None = None, by: Any = None, weights: Numbers = 1.0) -> N:
    """A sum or a mean: of all rows, along an axis, or by label in sorted order. Missing rows are left out."""
    if type(node._value) is float:
        return node
    if kind == "sum" and unit_of(node).offset:
        raise Reading(unit_of(node), None, is_sum=True).refusal()
    aligned_labels([node, by])
    groups, shape = _groups(node.shape, axis, by)
    value, count = node._value.ravel(), math.prod(shape)
    if missing := int(np.isnan(value).sum()):
        weights, value = np.where(np.isnan(value), 0.0, weights), np.nan_to_num(value)
    if missing == value.size:
        raise SymerrError(f"{node._origin.name or 'the column'} has no values to take the {kind} of")
    if missing:
        warnings.warn(f"the {kind} leaves out {counted(missing, 'row')} with no value", SymerrWarning, stacklevel=3)

    def summed(column: Numbers) -> Numbers:
        column = np.broadcast_to(column, value.shape)
        return column.sum() if groups is None else np.bincount(groups, column, count)

    with np.errstate(all="ignore"):
        total = summed(value * weights if np.ndim(weights) else value)
        if kind in ("mean", "weighted_mean"):
            whole = summed(weights) if np.ndim(weights) or groups is not None else value.size
            total, weights = total / whole, np.nan_to_num(weights / (whole if groups is None else whole[groups]))
    if np.isinf(total).any():
        raise SymerrError(f"the {kind} is too large: sizes up to 1.8e308 can be held")
    origin = Reduction(kind, weights if np.ndim(weights) else float(weights), groups, unit_of(node))
    return node.made(float(total) if groups is None else total.reshape(shape), origin, (node,))


def _groups(shape: tuple[int, ...], axis: int | None, by: Any) -> tuple[Numbers | None, tuple[int, ...]]:
    if by is not None:
        groups, count = groups_of(by._value if isinstance(by, Node) else by)
        if groups.shape != shape:
            raise SymerrError(f"there are {groups.size} labels for {math.prod(shape)} rows")
        return groups.ravel(), (count,)
    if axis is not None and not -len(shape) <= axis < len(shape):
        raise SymerrError(f"there is no axis {axis} in an array of shape {shape}")
    if axis is None or len(shape) == 1:
        return None, ()
    kept = tuple(size for at, size in enumerate(shape) if at != axis % len(shape))
    return np.broadcast_to(np.expand_dims(np.arange(math.prod(kept)).reshape(kept), axis), shape).ravel(), kept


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
    origin = Stack.of(parts, unit_of(parts[0]))
    if len(parts) * origin.starts[-1] > MAX_JOINED_CELLS:
        message = f"the number of columns joined, times their rows in all, may be at most {MAX_JOINED_CELLS:,}"
        raise SymerrError(message, hint="join the plain values and uncertainties, and then make one quantity")
    parts = [in_unit(part, origin.unit) for part in parts]
    return parts[0].made(np.concatenate([part._value for part in parts], axis=None), origin, tuple(parts))
