"""NumPy's functions on quantities. Each keeps the correlations, since it is made of indexing and arithmetic."""

from collections.abc import Callable
from typing import Any

import numpy as np

from symerr.errors import SymerrError
from symerr.graph.node import Node, unit_of
from symerr.quantities.labels import aligned_labels
from symerr.quantities.operations import apply_elementary, joined, ranked, require_stackable, running_sum, take

Operand = Callable[[Any], Any]  # makes a quantity of a number, an array or a list

_OF_ONE_ARRAY = "ravel reshape transpose swapaxes moveaxis squeeze expand_dims broadcast_to copy diagonal"
_OF_ONE_ARRAY += " flip fliplr flipud roll repeat tile take take_along_axis delete"
_OF_A_LIST = ("concatenate", "stack", "hstack", "vstack", "column_stack")
# Functions that only move rows about, with the positions of the arguments that hold the rows.
_REARRANGING = {**dict.fromkeys(_OF_ONE_ARRAY.split(), (0,)), "append": (0, 1), "insert": (0, 2), "where": (1, 2)}
_OF_THE_VALUES = ("shape", "ndim", "size", "argmin", "argmax", "argsort")


def call(function: Any, args: tuple[Any, ...], options: dict[str, Any], operand: Operand) -> Any:
    name = function.__name__
    if options.get("out") is not None:
        raise SymerrError("a quantity cannot be written into an array")
    if name.removeprefix("nan") in _OF_THE_VALUES and args:
        return function(operand(args[0]).value, *args[1:], **options)
    if name in (*_OF_A_LIST, *_REARRANGING):
        others = [arg for at, arg in enumerate(args) if at not in _REARRANGING.get(name, (0,))]
        if any(isinstance(each, Node) for each in (*others, *options.values())):
            raise SymerrError(f"numpy.{name} takes quantities only as its arrays, and not by keyword")
    if name == "where" or (name in ("stack", "vstack", "column_stack") and args):
        aligned_labels(args if name == "where" else args[0])
    if name in _OF_A_LIST and args:
        return _rearranged(lambda *rows: function(rows, *args[1:], **options), list(map(operand, args[0])))
    if name in _REARRANGING and len(args) > _REARRANGING[name][-1]:
        positions = _REARRANGING[name]

        def on_rows(*rows: Any) -> Any:
            replaced = dict(zip(positions, rows))
            return function(*(replaced.get(at, arg) for at, arg in enumerate(args)), **options)

        return _rearranged(on_rows, [operand(args[at]) for at in positions])
    if name in _COMPOSED and args and (found := _COMPOSED[name](operand(args[0]), *args[1:], **options)) is not None:
        return found
    found = function(*map(_as_objects, args), **options)
    is_cells = isinstance(found, np.ndarray) and found.dtype == object and found.ndim
    return operand(found.ravel()).reshape(found.shape) if is_cells else found


def _rearranged(function: Callable[..., Any], parts: list[Any]) -> Any:
    """The function is run on the rows' numbers. A plain 0 fits any unit, as in where(x > 0, x, 0)."""
    unit = next(filter(None, map(unit_of, parts)), None)
    parts = [apply_elementary("unit", p, data=unit) if unit and not p.unit and _is_zero(p) else p for p in parts]
    whole = joined(parts) if len(parts) > 1 or not parts[0].shape else parts[0]
    ends = np.cumsum([np.size(part.value) for part in parts])
    numbered = np.split(np.arange(ends[-1]), ends[:-1])
    chosen = function(*(rows.reshape(part.shape) for rows, part in zip(numbered, parts)))
    return whole if np.array_equal(chosen, np.arange(ends[-1]).reshape(whole.shape)) else take(whole, chosen)


def _is_zero(quantity: Any) -> bool:
    return not (np.any(quantity.value) or np.any(quantity.u))


def _as_objects(given: Any) -> Any:
    """For any other function: an array of single quantities, which suits only a short one."""
    if isinstance(given, list | tuple):
        return type(given)(map(_as_objects, given))
    if not isinstance(given, Node):
        return given
    require_stackable(np.size(given.value))
    cells = np.empty(np.size(given.value), dtype=object)
    for row in range(cells.size):
        cells[row] = take(given, row) if given.shape else given
    return cells.reshape(given.shape)


def _along(array: Any, axis: int, part: slice) -> Any:
    return array[part] if array.ndim == 1 else array[(*[slice(None)] * range(array.ndim)[axis], part)]


def _diff(array: Any, n: int = 1, axis: int = -1, **ends: Any) -> Any:
    for _ in range(n):
        array = _along(array, axis, slice(1, None)) - _along(array, axis, slice(-1))
    return None if ends else array


def _cumsum(array: Any, axis: int | None = None, **more: Any) -> Any:
    return None if more else running_sum(array, axis)


def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    if y.ndim != 1:
        return None
    return ((y[1:] + y[:-1]) * (dx if x is None else np.diff(x))).sum() / 2


def _average(array: Any, axis: int | None = None, weights: Any = None, **more: Any) -> Any:
    if more or (weights is not None and np.shape(weights) != array.shape):
        return None
    if weights is not None and unit_of(array).offset:  # °C cannot be weighted one row at a time
        return _average(array.to("K"), axis, weights).to(unit_of(array))
    return array.mean(axis) if weights is None else (array * weights).sum(axis) / np.sum(weights, axis)


def _extreme(choice: str, skips_missing: bool = False) -> Callable[..., Any]:
    def chosen(array: Any, axis: int | None = None, **more: Any) -> Any:
        if skips_missing and np.isnan(array.value).any():
            if axis is not None and array.ndim > 1:
                return None
            array = take(array, np.flatnonzero(~np.isnan(array.value)))
        return None if more else ranked(array, choice, axis)

    return chosen


def _sort(array: Any, axis: int | None = -1, **any_algorithm: Any) -> Any:
    return ranked(array, "sort", axis)


# Each gives None for a form of the call that it leaves to the general route.
_COMPOSED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["sum", "nansum"], lambda array, *more, **options: array.sum(*more, **options)),
    **dict.fromkeys(["mean", "nanmean"], lambda array, *more, **options: array.mean(*more, **options)),
    **dict.fromkeys(["min", "amin"], _extreme("min")),
    **dict.fromkeys(["max", "amax"], _extreme("max")),
    "nanmin": _extreme("min", skips_missing=True),
    "nanmax": _extreme("max", skips_missing=True),
    "dot": lambda array, other: array @ other if 0 < array.ndim < 3 and 0 < np.ndim(other) < 3 else None,
    "diff": _diff,
    "cumsum": _cumsum,
    "trapezoid": _trapezoid,
    "average": _average,
    "sort": _sort,
}
