"""Limits as people give them, in the unit of the result that they bound."""

import math

import numpy as np

from symerr.arrays import Numbers
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.inputs.given import as_quantity
from symerr.quantities.operations import in_unit, restated
from symerr.quantities.quantity import Quantity
from symerr.units.unit import described

_COLD, _MILD = 73.15, 200.0  # K


def in_unit_of_result(given: object, result: Quantity, what: str) -> Quantity:
    """A bare number is in that unit already, unless it could be a plain number too, as beside % or degrees."""
    quantity, unit = as_quantity(given), unit_of(result)
    if not (own := unit_of(quantity)):
        if unit.scale != 1 and not unit.dimension and np.any(quantity.value):
            hint = f"give it a unit, as in 5 [{unit}]"
            raise SymerrError(f"{what} could be in {unit}, as the result is, or a plain number", hint=hint)
        return restated(quantity, unit)
    if own.dimension != unit.dimension:
        raise SymerrError(f"{what} is in {own}, but the result is {'in ' * bool(unit)}{described(unit)}")
    if bool(own.offset) != bool(unit.offset):
        _require_one_kind(quantity, result, what)
    return in_unit(quantity, unit)


def _require_one_kind(given: Quantity, result: Quantity, what: str) -> None:
    """Of two, one is in °C or °F. An error of 0.2 K may well be held against 0.5 °C, but that is not 273.65 K."""
    if unit_of(result).difference:  # then the other is read as one
        return
    reading, other = (given, result) if unit_of(given).offset else (result, given)
    is_small = np.any(np.abs(other.value) * unit_of(other).scale < _COLD)
    if unit_of(other).difference or (is_small and np.any(reading.to("K").value > _MILD)):
        message = f"{what} is in {given.unit} and the result in {result.unit}, and only one seems to be a temperature"
        raise SymerrError(message, hint=f"give {what} in {result.unit}")


def as_limit(given: object, result: Quantity, what: str, absent: float) -> Quantity | None:
    """None, or the infinity that is `absent`, means no limit."""
    if given is None or (isinstance(given, float) and given == absent):
        return None
    limit = in_unit_of_result(given, result, what)
    if not limit.shape and math.isnan(limit.value):
        raise SymerrError(f"{what} has no value")
    return limit


def require_in_order(low: Numbers, high: Numbers, what: str = "limit") -> None:
    if np.any(is_wrong := np.greater_equal(low, high)):
        row = int(np.argmax(is_wrong))
        first, second = (np.broadcast_to(each, np.shape(is_wrong)).item(row) for each in (low, high))
        where = f" at index {row}" if np.ndim(is_wrong) else ""
        message = f"the low {what} must be below the high one, but they are {first:.12g} and {second:.12g}{where}"
        raise SymerrError(message, hint="give them in the order low, high")
