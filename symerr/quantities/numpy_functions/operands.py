"""What the handlers share: arguments as quantities, their units, and their axes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from symerr.arrays import Array, Index, Mask, Shape
from symerr.errors import SymerrError
from symerr.graph.node import Node, unit_of
from symerr.graph.walk import Degree, degrees
from symerr.quantities.angles import refuse_bare_rows
from symerr.quantities.numpy_functions import call
from symerr.quantities.operations import Axes, in_unit, restated
from symerr.quantities.quantity import Quantity, operand
from symerr.units.unit import PLAIN, Unit

MAX_TERMS = 50_000_000


def quantity(given: object) -> Quantity:
    """To NumPy a tuple is an array, and never a (value, u) pair."""
    return given if type(given) is Quantity else operand(_listed(given))


def called(name: str, *args: object) -> Quantity:
    """Another of NumPy's functions, on real quantities."""
    found: Quantity = call(name, args, {})
    return found


def _listed(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        return given
    return list(map(_listed, given)) if {list, tuple} & set(map(type, given)) else list(given)


def is_exact(given: Quantity) -> bool:
    return degrees([given])[given] is Degree.EXACT


def exact_numbers(given: Any, what: str) -> Any:
    """A setting, such as a percentage, which may come as an exact quantity."""
    if not isinstance(given, Node):
        return given
    if not is_exact(found := quantity(given)):
        raise SymerrError(f"{what} must be exact", hint="for the values alone, pass q.value")
    return in_unit(found, PLAIN).value


def bare(given: Quantity) -> Quantity:
    """Its numbers, with their uncertainty and without their unit."""
    return restated(given, PLAIN)


def fits_any_unit(given: Quantity) -> bool:
    """A plain 0 does, as in where(x > 0, x, 0), and so does a missing value."""
    return not unit_of(given) and not np.any(np.nan_to_num(given.value)) and is_exact(given)


def alike(given: Iterable[object]) -> list[Quantity]:
    """As quantities in one unit, which is the first that any of them has."""
    parts = list(map(quantity, given))
    unit: Unit = next(filter(None, map(unit_of, parts)), PLAIN)
    if not unit:
        return parts
    parts = [restated(part, unit) if fits_any_unit(part) else part for part in parts]
    refuse_bare_rows(parts)
    return [in_unit(part, unit) for part in parts]


def values_alike(given: Iterable[Any]) -> list[Any]:
    """Their values in one unit, for a question that goes by value. A plain infinity fits any unit."""
    given = list(given)
    infinities = list(map(_infinities, given))
    finite = [each if found is None else np.where(found, 0.0, each) for each, found in zip(given, infinities)]
    values = [part.value for part in alike(finite)]
    return [v if found is None else np.where(found, each, v) for v, each, found in zip(values, given, infinities)]


def _infinities(given: object) -> Mask | None:
    if not isinstance(given, float | list | tuple | np.floating) and type(given) is not np.ndarray:
        return None
    if isinstance(given, list | tuple) and not all(isinstance(cell, float | int) for cell in given):
        return None
    cells = np.asarray(given)
    return found if cells.dtype.kind == "f" and (found := np.isinf(cells)).any() else None


def present(given: Quantity) -> Mask:
    return ~np.isnan(given.value)


def axes_of(given: Quantity, axis: Axes) -> tuple[int, ...]:
    return tuple(range(given.ndim)) if axis is None else normalize_axis_tuple(axis, given.ndim)


def kept_shape(given: Quantity, axis: Axes, keepdims: bool) -> Shape:
    """Of what is left when these axes are reduced."""
    axes = axes_of(given, axis)
    return tuple([1 if at in axes else size for at, size in enumerate(given.shape) if keepdims or at not in axes])


def lanes(given: Quantity, axis: Axes) -> Quantity:
    """With these axes made into one, which is last."""
    axes = axes_of(given, axis)
    rows = np.moveaxis(numbered(given), axes, range(-len(axes), 0))
    length = math.prod([given.shape[at] for at in axes])
    return given.at_rows(rows.reshape(*kept_shape(given, axis, False), length))


def numbered(given: Quantity) -> Index:
    """The flat position of each row, in its shape."""
    return np.arange(given.size).reshape(given.shape)


def along(given: Quantity, axis: int, part: object) -> Quantity:
    return given[part] if given.ndim == 1 else given[(*[slice(None)] * range(given.ndim)[axis], part)]


def ones_where(mask: object) -> Array:
    return np.asarray(mask, dtype=float)


def require_terms(count: int, what: str) -> None:
    if count > MAX_TERMS:
        raise SymerrError(f"{what} has {count:,} terms, and the limit is {MAX_TERMS:,}", hint="work on it in parts")
