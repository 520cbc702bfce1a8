"""A quantity's value and its uncertainty, each as an exact number in its unit."""

from typing import Any

from symerr.graph.node import unit_of
from symerr.inputs.constructors import as_quantity, measured
from symerr.quantities.complex import ComplexQuantity


def _u(quantity: Any) -> Any:
    if isinstance(quantity, ComplexQuantity):
        return quantity.by_part(_u)
    quantity = as_quantity(quantity)
    return measured(quantity.u, unit=str(unit_of(quantity).as_difference()))


def _value(quantity: Any) -> Any:
    if isinstance(quantity, ComplexQuantity):
        return quantity.by_part(_value)
    quantity = as_quantity(quantity)
    return measured(quantity.value, unit=quantity.unit)


VALUE_AND_U = {"u": _u, "value": _value}
