"""A caller's numbers, checked and turned into floats and float64 arrays."""

import math
from typing import Any

import numpy as np

from symerr.arrays import Numbers
from symerr.errors import SymerrError, shorten
from symerr.graph.node import Node
from symerr.kernels.operations import least
from symerr.quantities.foreign import contents_of
from symerr.quantities.labels import Labels, common_labels, library_of
from symerr.units.unit import PLAIN, Unit, conversion
from symerr.units.widths import absolute_width, unit_of_measurement


def is_complex(given: Any) -> bool:
    """Whether it is a complex number, array or quantity, or a list with one in it."""
    if isinstance(given, Node):
        return False
    if isinstance(given, list | tuple) or (type(given) is np.ndarray and given.dtype == object):
        cells = given if isinstance(given, list | tuple) else given.ravel()
        return not set(map(type, cells)) <= {float, int} and any(map(is_complex, cells))
    if library_of(given) == "pint":
        return is_complex(given.magnitude)
    if isinstance(given, complex) or hasattr(type(given), "holds_complex"):
        return True
    return getattr(getattr(given, "dtype", None), "kind", None) == "c"


def as_numbers(given: object, what: str, copy: bool = True, may_be_missing: bool = False) -> Numbers:
    """A finite float, or an array in which NaN marks a missing row. Without `copy`, an array is not looked through."""
    if type(given) is np.ndarray and not copy and given.ndim and given.dtype == np.float64:
        return given
    if type(given) is not float:
        is_plain = type(given) is np.ndarray and given.dtype == np.float64
        given = np.array(given, order="C") if is_plain else _as_array(given, what)
        if isinstance(given, np.ndarray) and given.ndim:
            if np.count_nonzero(is_infinite := np.isinf(given)):
                raise SymerrError(f"{what} is infinite at index {is_infinite.argmax()}")
            return given
        given = float(given)
    if not math.isfinite(given) and not (may_be_missing and math.isnan(given)):
        raise SymerrError(f"{what} must be a finite number, not {given}")
    return given


def _as_array(given: object, what: str) -> Numbers:
    if not isinstance(given, list | tuple) and is_complex(given):
        hint = "take its real or imaginary part, its magnitude or its angle"
        raise SymerrError(f"{what} must be a real number or an array of them, but is complex", hint=hint)
    given, unit, _ = contents_of(given, what)
    if unit:
        raise SymerrError(f"{what} is a plain number, and cannot be in {unit}")
    if hasattr(given, "std_dev"):
        hint = "convert it with se.from_uncertainties or se.from_pint"
        raise SymerrError(f"{what} has an uncertainty from another library, which would be lost", hint=hint)
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biufO" and given is not None:
            return np.array(array, dtype=float, order="C")
    except (TypeError, ValueError, OverflowError):
        pass
    shown = "too large to hold" if isinstance(given, int) else shorten(repr(given))
    raise SymerrError(f"{what} must be a real number or an array of them, but is {shown}")


def as_measurement(value: object, u: object, name: str | None, copy: bool = True) -> tuple[Numbers, Numbers]:
    """A value, and a u that is one float or is shaped like it."""
    value = as_numbers(value, name or "a value", copy, may_be_missing=True)
    u = as_numbers(u, f"the uncertainty of {name}" if name else "an uncertainty", copy, may_be_missing=True)
    if u < 0 if isinstance(u, float) else copy and u.size and not least(u) >= 0 and (u < 0).any():
        raise SymerrError(
            f"an uncertainty cannot be negative, but {f'u({name})' if name else 'it'} is {np.nanmin(u):g}"
        )
    if not isinstance(u, float) and np.shape(value) != u.shape:
        try:
            value, u = (np.array(each) for each in np.broadcast_arrays(value, u))
        except ValueError:
            sizes = f"{np.size(value)} values but {np.size(u)} uncertainties"
            raise SymerrError(f"{name or 'the input'} has {sizes}") from None
    return value, u


def as_stated(
    value: object, width: object, name: str | None, unit: Unit = PLAIN
) -> tuple[Numbers, Numbers, Unit, Labels]:
    """As `as_measurement`, for a value and a width that may each bring a unit and labels from another library."""
    value, own, labels = contents_of(value, name or "a value")
    width, of_width, width_labels = contents_of(width, f"the uncertainty of {name}" if name else "an uncertainty")
    labels = common_labels([labels, width_labels])
    value, width = as_measurement(value, width, name)
    if own and unit:
        unit = unit.as_difference() if own.difference else unit
        scale, offset = conversion(own, unit)
        value = value * scale + offset
    unit = unit_of_measurement(unit or own, of_width)
    if of_width:
        value, width = as_measurement(value, absolute_width(width, of_width, unit, value), name)
    return value, width, unit, labels


def as_probability(p: object) -> float:
    p = as_numbers(p, "a coverage probability")
    if type(p) is not float or not 0 < p < 1:
        raise SymerrError(f"a coverage probability lies between 0 and 1, not at {p}", hint="for 95%, write 0.95")
    return p


def as_factor(k: object) -> float:
    if type(k := as_numbers(k, "k")) is not float or k <= 0:
        raise SymerrError("k must be one positive number")
    return k


def as_dof(dof: object) -> float:
    if dof is None or (isinstance(dof, float) and dof == math.inf):
        return math.inf
    dof = as_numbers(dof, "dof")
    if type(dof) is not float or dof <= 0:
        raise SymerrError("dof must be one positive number")
    return dof


def as_count(given: object, what: str, least: int, most: int) -> int:
    number = given if isinstance(given, int) else as_numbers(given, what)
    if np.ndim(number) or number != int(number) or not least <= number <= most:
        raise SymerrError(f"{what} must be a whole number from {least:,} to {most:,}")
    return int(number)
